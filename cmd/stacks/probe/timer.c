/* Timers on every CPU, for sampling. */
#include "bpf/stacks/timer.h"
#include "cmd/stacks/probe/probe.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/event/loader.h"
#include "core/out/status.h"

#include <bpf/libbpf.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>

#define TALLY "tally_timer"
/* The period of an idle timer that takes no samples. */
#define BEAT_NS (20 * NS_PER_MS)

struct cpu_timers {
	int fds[TIMER_ROLES]; /* negative while the CPU is off line */
	uint64_t known;	      /* when that was last seen, or they were opened */
};

struct timers {
	struct timer_config config;
	uint64_t periods[TIMER_ROLES];
	struct timebase timebase;
	int program, count, open;
	volatile struct timer_cpu *shared;
	struct cpu_timers *cpus;
	uint64_t next_check;
	uint64_t throttled_told, skipped_told; /* in samples */
	uint64_t returning;		       /* in ns */
};

static int timer_resolve(struct probes *probes)
{
	vec_push(&probes->sites, { .name = xstrdup("cpu-clock") });
	return 0;
}

static int timer_configure(struct probes *probes, struct bpf_object *obj)
{
	struct timers *timers = probes->state = xnew(struct timers);
	uint64_t period = NS_PER_SEC / probes->request.frequency;
	bool everything = target_is_everything(probes->target);
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	timers->config = (struct timer_config){ period, tick.tv_nsec, everything };
	if (getrandom(&timers->config.tag, sizeof(timers->config.tag), GRND_INSECURE) < 0)
		return log_errno("cannot set the timers");
	timers->periods[TIMER_BUSY] = period;
	timers->periods[TIMER_IDLE] = everything ? period : BEAT_NS;
	timers->count = libbpf_num_possible_cpus();
	probes_use_program(obj, "on_timer");
	probes_use_program(obj, TALLY);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "timer_cpus"), timers->count);
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(obj, ".rodata.timer"),
				       &timers->config, sizeof(timers->config)))
		return log_errno("cannot set the timers");
	return 0;
}

static void close_cpu(struct timers *timers, int cpu)
{
	struct cpu_timers *own = &timers->cpus[cpu];

	timers->open -= own->fds[TIMER_BUSY] >= 0;
	for (int role = 0; role < TIMER_ROLES; role++) {
		closep(&own->fds[role]);
		own->fds[role] = -1;
		timers->shared[cpu].throttled[role] = 0;
	}
}

/* -ENODEV for a CPU that is off line. */
static int open_cpu(struct timers *timers, int cpu)
{
	struct cpu_timers *own = &timers->cpus[cpu];

	own->known = timebase_now(&timers->timebase);
	for (int role = 0; role < TIMER_ROLES; role++) {
		struct perf_event_attr attr = {
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_CPU_CLOCK,
			.config2 = timers->config.tag,
			.sample_period = timers->periods[role],
			.disabled = true,
			.exclude_idle = role == TIMER_BUSY,
		};
		int fd = own->fds[role] = perf_open(&attr, -1, cpu);

		timers->open += role == TIMER_BUSY && fd >= 0;
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, timers->program) ||
		    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)) {
			int err = fd < 0 ? fd : -errno;

			close_cpu(timers, cpu);
			return err;
		}
	}
	return 0;
}

static int timer_attach(struct probes *probes, struct bpf_object *obj)
{
	struct timers *timers = probes->state;
	int err = tracepoint_attach(obj, bpf_object__find_program_by_name(obj, TALLY),
				    "hrtimer_expire_exit", &probes->fds);

	if (err)
		return log_error(err, "cannot watch the timers: %s. See 'ktrace doctor'.",
				 strerror(-err));
	timebase_init(&timers->timebase);
	timers->program = probes_program_fd(obj, "on_timer");
	timers->shared =
		loader_map_memory(obj, "timer_cpus", timers->count * sizeof(*timers->shared));
	if (!timers->shared)
		return log_errno("cannot set up the timers");
	timers->cpus = xcalloc(timers->count, sizeof(*timers->cpus));
	for (int cpu = 0; cpu < timers->count; cpu++)
		timers->cpus[cpu] = (struct cpu_timers){ .fds = { -1, -1 } };
	for (int cpu = 0; cpu < timers->count; cpu++) {
		err = open_cpu(timers, cpu);
		if (err && err != -ENODEV)
			return log_error(
				err,
				"the kernel refused a timer on CPU %d: %s. See 'ktrace doctor'.",
				cpu, strerror(-err));
	}
	probes->attached = 1;
	return 0;
}

/* A CPU that goes off line stops its events for good, and with them their clocks. */
static bool is_stopped(int fd)
{
	uint64_t before, after;

	return read(fd, &before, sizeof(before)) <= 0 || read(fd, &after, sizeof(after)) <= 0 ||
	       before == after;
}

static void check_cpu(struct timers *timers, int cpu, uint64_t now)
{
	struct cpu_timers *own = &timers->cpus[cpu];
	uint64_t beat = timers->shared[cpu].beat;

	own->known = MAX(own->known, beat);
	if (own->known + timers->periods[TIMER_IDLE] + BEAT_NS > now)
		return;
	if (is_stopped(own->fds[TIMER_BUSY])) {
		close_cpu(timers, cpu);
		return;
	}
	own->known = now;
	/* So it was throttled, which only this or a tick will end. */
	ioctl(own->fds[TIMER_IDLE], PERF_EVENT_IOC_DISABLE, 0);
	ioctl(own->fds[TIMER_IDLE], PERF_EVENT_IOC_ENABLE, 0);
}

static void timer_poll(struct probes *probes)
{
	struct timers *timers = probes->state;
	uint64_t now = timebase_now(&timers->timebase);
	bool any_back;

	if (now < timers->next_check)
		return;
	timers->next_check = now + BEAT_NS;
	for (int cpu = 0; cpu < timers->count; cpu++)
		if (timers->cpus[cpu].fds[TIMER_BUSY] >= 0)
			check_cpu(timers, cpu, now);
	any_back = timers->open < timers->count && timers->open < sysconf(_SC_NPROCESSORS_ONLN);
	for (int cpu = 0; cpu < timers->count; cpu++) {
		struct cpu_timers *own = &timers->cpus[cpu];
		uint64_t since;

		if (own->fds[TIMER_BUSY] >= 0)
			continue;
		since = TAKE(own->known, now);
		if (any_back && !open_cpu(timers, cpu))
			timers->returning += own->known - since;
	}
}

static const char *timer_tell_losses(struct probes *probes, struct output *out, uint64_t time)
{
	struct timers *timers = probes->state;
	uint64_t period = timers->config.period, unsampled = 0, skipped = 0, throttled;
	uint64_t returning = howmany(TAKE(timers->returning, 0), period);

	for (int cpu = 0; cpu < timers->count; cpu++) {
		unsampled += timers->shared[cpu].unsampled;
		skipped += timers->shared[cpu].skipped;
	}
	skipped -= timers->skipped_told;
	timers->skipped_told += skipped;
	throttled = unsampled / period - timers->throttled_told;
	timers->throttled_told += throttled;
	if (returning)
		output_lost(out, time, returning, "samples, at most, of CPUs that came on line");
	if (throttled)
		output_lost(out, time, throttled, "samples that the kernel throttled");
	if (skipped)
		output_lost(out, time, skipped, "samples that fell inside a BPF tool's work");
	if (timers->throttled_told > timers->skipped_told)
		return "Lower --sample, or raise the sysctl kernel.perf_event_max_sample_rate.";
	if (timers->skipped_told)
		return "The kernel takes no sample inside a kprobe's program or a map's lookup; 'bpftool prog' lists the tools.";
	return returning ? "A CPU is sampled only from a moment after it comes on line." : NULL;
}

static void timer_deinit(struct probes *probes)
{
	struct timers *timers = probes->state;

	for (int cpu = 0; timers->cpus && cpu < timers->count; cpu++)
		close_cpu(timers, cpu);
	if (timers->shared)
		munmap((void *)timers->shared, timers->count * sizeof(*timers->shared));
	free(timers->cpus);
	free(timers);
}

const struct probe_ops probe_timer_ops = {
	.resolve = timer_resolve,
	.configure = timer_configure,
	.attach = timer_attach,
	.poll = timer_poll,
	.tell_losses = timer_tell_losses,
	.deinit = timer_deinit,
};
