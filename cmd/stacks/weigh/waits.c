/* --off-cpu and --wall: the user-space half of bpf/stacks/waits.bpf.h. */
#include "bpf/stacks/waits.h"
#include "cmd/stacks/weigh/contexts.h"
#include "cmd/stacks/weigh/weigher.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/event/maps.h"
#include "core/os/procfs.h"
#include "symbols/unwind/unwinder.h"

#include <bpf/bpf.h>
#include <sys/stat.h>

/*
 * The kernel's buffer has 32 KiB. Where a task's record overflows that, the iterator is run on the
 * task again, and what it took the first time would be lost. So each read asks for less.
 */
#define RECORDS_PER_READ 8
/* Looking for tasks that change cgroups takes at most one part in so many of our time. */
#define MOVES_TIME_SHARE 10

struct waits {
	struct waits_window window;
	struct bpf_link *iterator;
	uint64_t unfit; /* as last told */
	uint64_t moves, next_poll;
};

static struct bpf_map *map_named(const struct weigher *weigher, const char *name)
{
	return bpf_object__find_map_by_name(weigher->obj, name);
}

static void use_tracepoint(const struct weigher *weigher, const char *program, bool used)
{
	bpf_program__set_autoload(bpf_object__find_program_by_name(weigher->obj, program), used);
}

static int waits_configure(struct weigher *weigher)
{
	const struct weighing *weighing = weigher->weighing;
	const struct target *target = &weigher->session->target;
	struct waits_config config = { weighing->min_wait, .states = weighing->states };
	struct waits *waits = weigher->state = xnew(struct waits);
	int err = weighing->wakers ? contexts_find(&config) : 0;
	struct stat cgroup;

	if (err)
		return err;
	if (!fstat(target->cgroup_fd, &cgroup))
		config.cgroup = cgroup.st_ino;
	if (!target->processes.count && procfs_pid_namespace() != INITIAL_PID_NAMESPACE)
		log_note(
			"threads outside this PID namespace are left out. Run ktrace in the host's to see them.");
	waits->window = (struct waits_window){ WAITS_NEVER, WAITS_NEVER };
	use_tracepoint(weigher, "waits_switch", true);
	use_tracepoint(weigher, "waits_wakeup", true);
	use_tracepoint(weigher, "waits_birth", true);
	use_tracepoint(weigher, "waits_waking", weighing->wakers);
	use_tracepoint(weigher, "waits_exec", weighing->states & 1U << STATE_RUNNING);
	use_tracepoint(weigher, "waits_move", config.cgroup);
	probes_use_program(weigher->obj, "waits_visit");
	loader_size_hash(map_named(weigher, "waits_threads"), WAITS_THREADS_MAX);
	if (bpf_map__set_initial_value(map_named(weigher, ".rodata.waits"), &config,
				       sizeof(config)) ||
	    bpf_map__set_initial_value(map_named(weigher, ".data.window"), &waits->window,
				       sizeof(waits->window)))
		return log_errno("cannot set up the probes on the scheduler");
	return 0;
}

static int publish_window(const struct weigher *weigher)
{
	const struct waits *waits = weigher->state;

	if (map_update(bpf_map__fd(map_named(weigher, ".data.window")), &(uint32_t){ 0 },
		       &waits->window, BPF_ANY))
		return log_errno("cannot start or stop the clock");
	return 0;
}

static void hold_found(const struct weigher *weigher, struct wait_record *record)
{
	const struct user_thread thread = { record->user_regs, record->thread_pointer };

	if (weigher->user && record->user_regs.sp)
		record->event.user =
			user_stacks_walk(weigher->user, record->pid, record->tid, &thread);
	stackmap_hold(weigher->map, &record->event);
}

static void charge_unsampled(const struct weigher *weigher, struct wait_record *record)
{
	struct stack_event *event = &record->event;
	uint64_t words[COMM_SIZE / sizeof(uint64_t)];

	memcpy(words, event->comm, sizeof(words));
	event->event.kind = HOOK_UNSAMPLED;
	event->id =
		hash_mix(hash_mix(hash_mix(event->pid, words[0]), words[1]), ~(uint64_t)event->tid);
	stackmap_hold(weigher->map, event);
	stackmap_charge(weigher->map, event->id, STATE_RUNNING,
			(struct stack_total){ 1, record->unsampled });
}

static void take_record(const struct weigher *weigher, struct wait_record *record)
{
	if (record->is_new)
		hold_found(weigher, record);
	if (record->state != STATE_RUNNING)
		stackmap_charge(weigher->map, record->stack, record->state,
				(struct stack_total){ !!record->waited, record->waited });
	if (record->unsampled)
		charge_unsampled(weigher, record);
}

static int waits_weigh(struct weigher *weigher, bool due)
{
	struct waits *waits = weigher->state;
	struct wait_record records[RECORDS_PER_READ];
	_cleanup_(closep) int fd = -1;
	ssize_t size;
	int err;

	waits->window.settling = due;
	err = publish_window(weigher);
	if (err)
		return err;
	fd = bpf_iter_create(bpf_link__fd(waits->iterator));
	/* The kernel says EAGAIN after a million tasks that were not ours. */
	while (fd >= 0 &&
	       ((size = read(fd, records, sizeof(records))) > 0 || (size && errno == EAGAIN)))
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*records); i++)
			take_record(weigher, &records[i]);
	return fd < 0 || size ? log_errno("cannot list the threads") : 0;
}

/* The clock starts only once the threads that were waiting already have their stacks. */
static int waits_start(struct weigher *weigher)
{
	struct waits *waits = weigher->state;
	int err;

	waits->iterator = bpf_program__attach_iter(
		bpf_object__find_program_by_name(weigher->obj, "waits_visit"), NULL);
	if (!waits->iterator)
		return log_errno("cannot list the threads");
	err = waits_weigh(weigher, false);
	waits->window.start = timebase_now(&weigher->session->timebase);
	return err ?: publish_window(weigher);
}

static void waits_poll(struct weigher *weigher, uint64_t now)
{
	struct waits *waits = weigher->state;
	struct session *session = weigher->session;
	uint64_t known = waits->moves;
	int err;

	if (session->target.cgroup_fd < 0 || now < waits->next_poll)
		return;
	map_lookup(bpf_map__fd(map_named(weigher, ".data.moves")), &(uint32_t){ 0 }, &waits->moves);
	err = waits->moves == known ? 0 : waits_weigh(weigher, false);
	if (err)
		session_stop(session, err);
	waits->next_poll = now + MAX(STREAM_REFRESH_NS / 2,
				     MOVES_TIME_SHARE * (timebase_now(&session->timebase) - now));
}

static void waits_stop(struct weigher *weigher)
{
	struct waits *waits = weigher->state;

	waits->window.end = timebase_now(&weigher->session->timebase);
	publish_window(weigher);
}

static const char *waits_tell_losses(struct weigher *weigher)
{
	struct waits *waits = weigher->state;
	uint64_t told = waits->unfit;

	map_lookup(bpf_map__fd(map_named(weigher, ".data.unfit")), &(uint32_t){ 0 }, &waits->unfit);
	if (waits->unfit == told)
		return NULL;
	output_lost(&weigher->session->out, weigher->map->time, waits->unfit - told,
		    "waits, of threads past the limit of 262144 or for want of memory");
	return "Narrow the scope.";
}

static void waits_deinit(struct weigher *weigher)
{
	struct waits *waits = weigher->state;

	bpf_link__destroy(waits->iterator);
	free(waits);
}

const struct weigher_ops weigher_waits_ops = {
	.configure = waits_configure,
	.start = waits_start,
	.stop = waits_stop,
	.poll = waits_poll,
	.weigh = waits_weigh,
	.tell_losses = waits_tell_losses,
	.deinit = waits_deinit,
};
