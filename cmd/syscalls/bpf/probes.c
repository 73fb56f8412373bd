#include "cmd/syscalls/bpf/probes.h"

#include "bpf/syscalls/plan.h"
#include "bpf/syscalls/uring/uring.h"
#include "cmd/syscalls/bpf/dcache.h"
#include "cmd/syscalls/bpf/plan.h"
#include "cmd/syscalls/bpf/throttle.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/event/maps.h"
#include "core/event/spill.h"
#include "core/os/verifier.h"
#include "syscalls.bpf.image.h"
#include "syscalls_counts.bpf.image.h"
#include "syscalls_files.bpf.image.h"
#include "syscalls_lines.bpf.image.h"
#include "syscalls_stacks.bpf.image.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

/* A program that can be held back needs less room than one that cannot. */
#define BUFFER_IF_HOLDING (4 << 20)
#define BUFFER_IF_DROPPING (8 << 20)
#define BUFFER_FOR_WHOLE_DATA (32 << 20)
#define BUFFER_IF_COUNTING (256 << 10)
/* Defaults shrink, down to the floor, so that all CPUs' buffers together fit the budget. */
#define BUFFER_BUDGET (128 << 20)
#define BUFFER_FLOOR (512 << 10)
/* Below this, the eighth that is kept for exits would not hold a path. */
#define BUFFER_MIN (64 << 10)
#define BUFFER_MAX (1 << 30)
#define PART_SIZE_MAX (CAPTURE_PART_MAX - 512)
#define THREADS_ON_DEMAND (1 << 17)
#define THREADS_SET_ASIDE (1 << 14)
#define THREADS_WITH_HISTORY (1 << 16)
#define HISTORY_BLOCKS_SET_ASIDE (1 << 14)
/* Without a stash, an entry is sent at once and the printer drops it. */
#define STASHES_SET_ASIDE (1 << 10)

static bool throttles(const struct sys_settings *settings)
{
	return settings->overflow == SYS_OVERFLOW_DEFAULT ? !!settings->common.target.program :
							    settings->overflow == SYS_OVERFLOW_WAIT;
}

static size_t buffer_size(const struct sys_settings *settings)
{
	size_t size = throttles(settings) ? BUFFER_IF_HOLDING : BUFFER_IF_DROPPING;
	size_t rounded = BUFFER_MIN;

	if (!sys_wants_calls(settings))
		size = BUFFER_IF_COUNTING;
	else if (settings->format.string_limit > size / 256 || settings->format.dump_reads.given ||
		 settings->format.dump_writes.given)
		size = BUFFER_FOR_WHOLE_DATA;
	size = stream_fit_size(size, BUFFER_FLOOR, BUFFER_BUDGET);
	while (rounded < MIN(settings->common.buffer_size ?: size, BUFFER_MAX))
		rounded *= 2;
	return rounded;
}

/* Which results the kernel can filter by itself, or 0. The rest is known only to the printer. */
static unsigned int outcomes(const struct sys_settings *settings)
{
	unsigned int statuses = settings->filter.statuses;

	if (statuses != SYS_SUCCESSFUL && statuses != SYS_FAILED)
		return 0;
	/* --failures must see the search that succeeds in the end. */
	if (settings->failures)
		return 0;
	return statuses == SYS_FAILED ? OUTCOME_FAILURE : OUTCOME_SUCCESS;
}

/* Above this backlog small records are spilled too. A batch cannot be, so batching ends here. */
static uint32_t small_spill_mark(size_t buffer)
{
	return buffer / 8 * 5;
}

/* With -P alone, paths are only compared, and most differ in the length of the last name. */
static bool prefilters(const struct sys_settings *settings)
{
	const struct sys_filter *filter = &settings->filter;

	return filter->paths.count && !filter->trees.count && !filter->fds.given &&
	       !settings->format.fd_details && !sys_names_subjects(settings);
}

static uint64_t name_lengths(const struct sys_filter *filter)
{
	uint64_t lengths = 0;

	vec_for_each(path, &filter->paths)
		lengths |= 1ULL << strlen(basename(*path)) % 64;
	return lengths;
}

static struct sys_config configure(const struct sys_settings *settings, const struct target *target,
				   size_t buffer, size_t spill)
{
	uint32_t part_size = spill ? PART_SIZE_MAX : MIN(buffer / 64, PART_SIZE_MAX);
	/* Of a call's entry, and again of its exit. In the spill it still takes room for stubs. */
	size_t capture_limit = MAX(buffer / 8, MIN(buffer * 8, spill / 16));
	bool stashes = sys_wants_calls(settings) && (outcomes(settings) || settings->filter.min);
	bool stages = sys_wants_calls(settings) && !stashes && !settings->history;
	/* With -k, side-band records would overtake a batch. */
	bool batches = stages && !settings->format.stacks;

	return (struct sys_config){
		.signals = settings->summary.only && !sys_decodes_events(settings) ?
				   0 :
				   settings->filter.signals,
		.launched = target->spawn.pid,
		.throttle_above = throttles(settings) ? buffer / 8 * 3 : 0,
		.drop_above = buffer / 8 * 7,
		.batch_below = batches ? small_spill_mark(buffer) - STREAM_BATCH_MAX : 0,
		.part_size = part_size,
		.parts = settings->history ? 1 : capture_limit / part_size,
		.history = settings->history ? settings->last : 0,
		.history_times = settings->common.output.json,
		.min_ns = settings->filter.min,
		.outcomes = outcomes(settings),
		.stashes = stashes,
		.named_threads = !settings->follow && !settings->common.target.cgroup,
		.counts = !sys_wants_calls(settings),
		.stages = stages,
		.cpu_time = settings->summary.wanted && !settings->summary.wall_clock,
		.comm = sys_wants_comm(settings),
		.ip = settings->format.ip,
		.pids = settings->format.pid_details || settings->format.fd_details,
		.name_lengths = name_lengths(&settings->filter),
		.prefilters = prefilters(settings),
		.looks_up = sys_filters_paths(&settings->filter),
		.numbers = settings->format.number,
		.upper_cpus = throttles(settings) ? throttler_upper_cpus() : 0,
	};
}

static struct bpf_map *map(const struct sys_probes *probes, const char *name)
{
	return bpf_object__find_map_by_name(probes->obj, name);
}

static struct bpf_program *program(const struct sys_probes *probes, const char *name)
{
	return bpf_object__find_program_by_name(probes->obj, name);
}

static void make_room_for_history(const struct sys_probes *probes)
{
	struct bpf_map *threads = map(probes, "threads");

	bpf_map__set_value_size(threads, bpf_map__value_size(threads) + sizeof(struct sys_history));
	loader_size_hash(map(probes, "history_blocks"),
			 loader_capacity(HISTORY_BLOCKS_MAX, HISTORY_BLOCKS_SET_ASIDE));
	/* In a mass kill, all can have been asked for before the first is sent. */
	loader_size_hash(map(probes, "history_wanted"), bpf_map__max_entries(threads));
}

static int shape(struct sys_probes *probes, const struct sys_settings *settings,
		 const struct plans *plans)
{
	const struct sys_config *config = &probes->config;
	unsigned int cpus = libbpf_num_possible_cpus();

	bpf_program__set_autoload(program(probes, "on_enter"), true);
	bpf_program__set_autoload(program(probes, "on_exit"), true);
	bpf_program__set_autoload(program(probes, "on_fork"),
				  !config->named_threads && !config->history);
	bpf_program__set_autoload(program(probes, "on_switch"), config->stages);
	bpf_program__set_autoload(program(probes, "on_signal"), config->signals);
	bpf_program__set_autoload(program(probes, "on_signal_sent"), config->signals);
	bpf_program__set_autoload(program(probes, "on_signal_kept"), config->throttle_above);
	bpf_program__set_autoload(program(probes, "learn_root"), sys_wants_calls(settings));
	bpf_program__set_autoload(program(probes, "send_hanging_calls"),
				  config->stashes && settings->filter.statuses == SYS_ANY_STATUS);
	if (config->looks_up)
		bpf_program__set_autoload(program(probes, "sample_name"), true);
	bpf_map__set_max_entries(map(probes, "plan_ops"), plans->ops.count);
	bpf_map__set_max_entries(map(probes, "workspaces"), WORKSPACES * cpus);
	bpf_map__set_max_entries(map(probes, "throttle_slots"), RESTART_SLOTS + cpus);
	bpf_map__set_max_entries(map(probes, "named_threads"),
				 settings->common.target.pids.count + 1);
	loader_size_hash(map(probes, "threads"),
			 loader_capacity(config->history ? THREADS_WITH_HISTORY : THREADS_ON_DEMAND,
					 THREADS_SET_ASIDE));
	if (config->stashes)
		loader_size_hash(map(probes, "stashes"),
				 loader_capacity(THREADS_ON_DEMAND, STASHES_SET_ASIDE));
	if (config->history)
		make_room_for_history(probes);
	if (config->counts)
		bpf_map__set_max_entries(map(probes, "totals"), ARRAY_SIZE(plans->rows));
	if (bpf_map__set_initial_value(map(probes, ".rodata.sys"), config, sizeof(*config)) ||
	    bpf_map__set_initial_value(map(probes, ".rodata.rows"), plans->rows,
				       sizeof(plans->rows)))
		return log_errno("cannot configure the syscall probes");
	return 0;
}

static int name_thread(const struct sys_probes *probes, pid_t tid)
{
	return map_update(bpf_object__find_map_fd_by_name(probes->obj, "named_threads"), &tid,
			  &(bool){ true }, BPF_ANY);
}

static int fill(struct sys_probes *probes, const struct sys_settings *settings,
		const struct plans *plans)
{
	size_t size = plans->ops.count * sizeof(*plans->ops.items);
	void *ops = loader_map_memory(probes->obj, "plan_ops", size);
	int err = 0;

	probes->state = loader_map_memory(probes->obj, ".data.sys", sizeof(*probes->state));
	if (!ops || !probes->state)
		return log_errno("cannot map the syscall probes' memory");
	memcpy(ops, plans->ops.items, size);
	munmap(ops, size);

	if (probes->config.launched) {
		probes->state->launch = LAUNCH_PREPARING;
		err = name_thread(probes, probes->config.launched);
	}
	vec_for_each(tid, &settings->common.target.pids)
		err = err ?: name_thread(probes, *tid);
	if (!err && sys_wants_calls(settings))
		err = bpf_prog_test_run_opts(
			bpf_program__fd(program(probes, "learn_root")),
			&(struct bpf_test_run_opts){ .sz = sizeof(struct bpf_test_run_opts) });
	if (err)
		return log_errno("cannot prepare the syscall probes");
	if (!probes->config.looks_up)
		return 0;
	return dcache_find(probes->state, bpf_program__fd(program(probes, "sample_name")));
}

static int open_stacks(struct sys_probes *probes, const struct target *target,
		       struct stream *stream, const struct sys_settings *settings)
{
	const struct user_stacks_options options = {
		.by_address = true,
		.resolve_flags = settings->format.source_lines ? RESOLVE_LINES : 0,
	};
	int err = user_stacks_open(&probes->stacks, probes->obj, target, stream, &options);

	if (!err)
		user_stacks_expect_program(probes->stacks, settings->common.target.program);
	return err;
}

static bool holds(void (*assume)(struct sys_config *), const struct sys_config *config)
{
	struct sys_config assumed;

	assume(memcpy(&assumed, config, sizeof(assumed)));
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding was copied */
	return !memcmp(&assumed, config, sizeof(assumed));
}

static const struct bpf_image *choose_image(const struct sys_settings *settings,
					    const struct sys_config *config)
{
	if (settings->format.stacks)
		return &syscalls_stacks_image;
	if (sys_wants_fd_paths(settings))
		return &syscalls_files_image;
	if (holds(sys_assume_lines, config))
		return &syscalls_lines_image;
	return holds(sys_assume_counts, config) ? &syscalls_counts_image : &syscalls_image;
}

int sys_probes_load(struct sys_probes *probes, const struct sys_settings *settings,
		    struct source *source)
{
	const struct target *target = source->target;
	_cleanup_(plans_freep) struct plans *plans = plans_compile(settings);
	bool stacks = settings->format.stacks;
	size_t buffer = buffer_size(settings);
	/* A mass kill sends every history at once, and leaves the reader no CPU. */
	bool spills = settings->history || (throttles(settings) && sys_wants_calls(settings));
	size_t spill = spills ? spill_capacity() : 0;
	int err;

	probes->config = configure(settings, target, buffer, spill);
	probes->config.stack_plan = plans->new_stack;
	verifier_go_parallel();
	probes->obj =
		loader_open(choose_image(settings, &probes->config), source_open_options(source));
	if (!probes->obj)
		return log_errno("cannot open the BPF programs");
	if (stacks)
		user_stacks_configure(probes->obj, target);
	if (spill)
		spill_configure(probes->obj, spill, probes->config.throttle_above ?: buffer / 4,
				small_spill_mark(buffer));

	err = shape(probes, settings, plans) ?:
		      uring_configure(&probes->uring, probes->obj, &probes->config, plans,
				      &source->types);
	err = err ?: source_load(source, probes->obj, buffer, false);
	err = err ?: fill(probes, settings, plans);
	if (!err && probes->config.batch_below)
		stream_set_flusher(source->stream, bpf_program__fd(program(probes, "on_switch")));
	if (err || !stacks)
		return err;
	return open_stacks(probes, target, source->stream, settings);
}

void sys_probes_deinit(struct sys_probes *probes)
{
	user_stacks_free(probes->stacks);
	if (probes->state)
		munmap((void *)probes->state, sizeof(*probes->state));
	bpf_object__close(probes->obj);
}

void sys_probes_send_hanging(struct sys_probes *probes, uint64_t age)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &age, .ctx_size_in = sizeof(age));

	for (const char *const *name = WORDS("send_hanging_calls", "send_hanging_operations");
	     *name; name++)
		if (bpf_program__autoload(program(probes, *name)))
			bpf_prog_test_run_opts(bpf_program__fd(program(probes, *name)), &run);
}

static bool any_known_is_alive(const struct sys_probes *probes)
{
	uint64_t *words = loader_map_memory(probes->obj, "known_threads", TARGET_PID_LIMIT / 8);
	bool alive = !words;

	for (pid_t tid = 0; !alive && tid < TARGET_PID_LIMIT; tid++)
		alive = words[tid / 64] >> tid % 64 & 1 && procfs_is_alive(tid);
	if (words)
		munmap(words, TARGET_PID_LIMIT / 8);
	return alive;
}

/* A thread whose end the kernel has skipped would stay known for ever. */
bool sys_probes_any_alive(struct sys_probes *probes, uint64_t now)
{
	if (probes->state->known && now >= probes->next_liveness_check) {
		struct skipped skipped = tracepoints_skipped(probes->obj);

		probes->next_liveness_check = now + NS_PER_SEC;
		if (skipped.nested + skipped.preempted && !any_known_is_alive(probes))
			probes->state->known = 0;
	}
	return probes->state->known;
}

struct sys_total sys_probes_total(const struct sys_probes *probes, uint32_t row)
{
	size_t cpus = libbpf_num_possible_cpus();
	_cleanup_(freep) struct sys_row_total *each = xcalloc(cpus, sizeof(*each));
	struct sys_total total = {};

	map_lookup(bpf_object__find_map_fd_by_name(probes->obj, "totals"), &row, each);
	for (const struct sys_row_total *cpu = each; cpu < each + cpus; cpu++)
		if (cpu->calls)
			sys_total_add(&total,
				      &(struct sys_total){ cpu->calls, cpu->errors, cpu->time,
							   cpu->shortest, cpu->longest });
	return total;
}
