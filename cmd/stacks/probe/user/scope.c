#include "cmd/stacks/probe/user/scope.h"

#include "bpf/stacks/scope.h"
#include "cmd/stacks/probe/probe.h"
#include "cmd/stacks/probe/user/watcher.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/event/cgroup.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <sys/stat.h>

/* Each hit searches the list of perf events. With more than these, probe every process. */
#define TASK_EVENTS_MAX 4096
/* Uncovering a live process visits all that map the file, once a site, and holds up forks. */
#define VISITS_MAX 4096
/* Events that members which have gone may leave behind, before all are opened anew. */
#define STALE_EVENTS 256
#define RING_SIZE (256 << 10)
/* Placing breakpoints holds up every other opening, so it waits for a burst of arrivals to end. */
#define SETTLE_MS 20
#define SETTLE_MAX_NS (200 * NS_PER_MS)
/* A cgroup that was empty counts as started once it has had a member for this long. */
#define START_MS 1000
#define EVERY_TASK (-1)

struct task_event {
	pid_t tid; /* to be closed when this task ends; 0 for one that its descendants need */
	int fd;
};

typedef VEC(struct task_event) eventvec;

struct user_scope {
	const struct target *target;
	struct scope_config config;
	pid_t anchor;
	VEC(uint32_t) events;
	size_t spread,
		skipped; /* of those: how many the tasks have, and are not to be given again */
	fdvec held, everywhere;
	eventvec tasks;
	size_t renew_at; /* for a cgroup: a count of those */
	bool given_up;	 /* the probes stay everywhere */

	struct ring_buffer *ring;
	struct watcher watcher;
	pthread_mutex_t lock;  /* for all of this, once the watcher runs */
	uint64_t unsettled;    /* since when a task has lacked breakpoints in what it had mapped */
	uint64_t clones_until; /* when the last task that could be swapped got its own event */
	int64_t clock_offset;
	unsigned int late;
};

static void list_tasks(const struct target *target, pidvec *tids)
{
	_cleanup_(vec_deinitp) pidvec pids = {};

	target_list_processes(target, &pids);
	vec_for_each(pid, &pids)
		procfs_list_threads(*pid, tids);
	if (!target->processes.count)
		cgroup_list_threads(target->cgroup_fd, tids);
}

int user_scope_check(const struct target *target, size_t sites)
{
	_cleanup_(vec_deinitp) pidvec tids = {};
	size_t processes = 0;

	if (target_is_everything(target))
		return -EINVAL;
	list_tasks(target, &tids);
	vec_for_each(tid, &tids) {
		if (!*tid || *tid == getpid())
			return -EINVAL;
		processes += tids.count < TASK_EVENTS_MAX && procfs_process_of(*tid) == *tid;
	}
	if (tids.count < TASK_EVENTS_MAX && (processes < 2 || processes * sites <= VISITS_MAX))
		return 0;
	return -E2BIG;
}

/*
 * At a switch between two tasks with the same inherited events, the kernel swaps them. The one that
 * exits first then takes the other's breakpoints with it. From 6.12 (commit 7e8b255650fc) it allows
 * events that are inherited and sample their own count, and does not swap those.
 */
static struct perf_event_attr unswappable(struct perf_event_attr attr)
{
	attr.inherit = true;
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	return attr;
}

static bool kernel_swaps(void)
{
	struct perf_event_attr attr =
		unswappable((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						      .config = PERF_COUNT_SW_DUMMY,
						      .exclude_kernel = true });
	_cleanup_(closep) int fd = perf_open(&attr, 0, -1);

	return fd < 0;
}

static const struct watch {
	const char *program, *tracepoint;
} watches[] = {
	{ "scope_exec", "sched_process_exec" },
	{ "scope_fork", "sched_process_fork" },
	{ "scope_move", "cgroup_attach_task" },
	{ "scope_exit", "sched_process_exit" },
};

static bool needs_watch(const struct user_scope *scope, const struct watch *watch)
{
	const struct scope_config *config = &scope->config;
	const bool needed[] = { true, config->cgroup || config->swaps, config->cgroup,
				config->swaps };

	return needed[watch - watches];
}

struct user_scope *user_scope_new(struct bpf_object *obj, const struct target *target, pid_t anchor)
{
	struct user_scope *scope = xnew(struct user_scope);
	struct stat cgroup = {};

	if (!target->processes.count)
		fstat(target->cgroup_fd, &cgroup);
	*scope = (struct user_scope){
		.clock_offset = clock_namespace_offset(CLOCK_MONOTONIC),
		.target = target,
		.config = { cgroup.st_ino, target->follows || cgroup.st_ino, kernel_swaps() },
		.anchor = anchor,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	bpf_map__set_initial_value(bpf_object__find_map_by_name(obj, ".rodata.scope"),
				   &scope->config, sizeof(scope->config));
	bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "scope_events"), RING_SIZE);
	for (const struct watch *watch = watches; watch < watches + ARRAY_SIZE(watches); watch++)
		if (needs_watch(scope, watch))
			probes_use_program(obj, watch->program);
	return scope;
}

/*
 * With `enable_on_exec` the kernel covers only what the task maps from now on, which takes no
 * time. Without, it first visits every process that has the file.
 */
static struct perf_event_attr quick_attr(uint32_t event)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
					 .config = event,
					 .enable_on_exec = true };
}

static int open_thoroughly(uint32_t event, pid_t pid)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = event };

	return perf_open(&attr, pid, pid == EVERY_TASK ? sched_getcpu() : -1);
}

/* A visit for our own sake brings every covered process up to date. */
static int settle_event(uint32_t event)
{
	_cleanup_(closep) int fd = open_thoroughly(event, 0);

	return MIN(fd, 0);
}

int user_scope_add(struct user_scope *scope, uint32_t event, int program, uint64_t cookie)
{
	struct perf_event_attr attr = quick_attr(event);
	_cleanup_(closep) int fd = perf_open(&attr, scope->anchor, -1);
	int err = fd < 0 ? fd : settle_event(event);

	/* The program belongs to the tracefs event, for as long as this one is open. */
	err = err ?: probes_set_program(&scope->held, fd, program, cookie);
	if (err)
		return err;
	vec_push(&scope->held, TAKE_FD(fd));
	pthread_mutex_lock(&scope->lock);
	vec_push(&scope->events, event);
	pthread_mutex_unlock(&scope->lock);
	return 0;
}

static int widen(struct user_scope *scope)
{
	while (scope->everywhere.count < scope->events.count) {
		int fd = open_thoroughly(scope->events.items[scope->everywhere.count], EVERY_TASK);

		if (fd < 0)
			return fd;
		vec_push(&scope->everywhere, fd);
	}
	return 0;
}

static void close_tasks(eventvec *tasks)
{
	vec_for_each(task, tasks)
		close(task->fd);
	vec_deinit(tasks);
}

/* Right counts come before the speed of other processes. */
static void give_up(struct user_scope *scope)
{
	scope->given_up = true;
	if (widen(scope))
		scope->late++;
	else
		close_tasks(&scope->tasks);
}

static void open_for_task(struct user_scope *scope, pid_t tid, bool inherited)
{
	for (size_t i = scope->skipped; i < scope->events.count; i++) {
		struct perf_event_attr attr = quick_attr(scope->events.items[i]);
		int fd;

		if (scope->given_up)
			return;
		if (inherited && !scope->config.swaps)
			attr = unswappable(attr);
		attr.inherit = inherited;
		attr.inherit_thread = inherited && !scope->config.follows;
		fd = tid && scope->tasks.count < TASK_EVENTS_MAX ? perf_open(&attr, tid, -1) :
								   -EMFILE;
		if (fd >= 0)
			vec_push(&scope->tasks, { inherited ? 0 : tid, fd });
		else if (fd != -ESRCH)
			give_up(scope);
	}
}

/* Where events are swapped, each task also gets one of its own, which puts an end to that. */
static void cover(struct user_scope *scope, pid_t tid)
{
	open_for_task(scope, tid, true);
	if (scope->config.swaps)
		open_for_task(scope, tid, false);
}

static void forget_task(struct user_scope *scope, pid_t tid)
{
	for (size_t i = scope->tasks.count; tid && i--;) {
		if (scope->tasks.items[i].tid == tid) {
			close(scope->tasks.items[i].fd);
			scope->tasks.items[i] = scope->tasks.items[--scope->tasks.count];
		}
	}
}

static void note_gap(struct user_scope *scope)
{
	if (scope->everywhere.count)
		return;
	scope->late++;
	scope->unsettled = scope->unsettled ?: clock_ns(CLOCK_MONOTONIC);
}

static int take_event(void *context, void *data, size_t size)
{
	_cleanup_(vec_deinitp) pidvec threads = {};
	const struct scope_event *event = data;
	struct user_scope *scope = context;

	/* A clone that has gone may have taken another task's breakpoints with it. */
	if (event->dropped || event->change == SCOPE_ARRIVED ||
	    (event->change == SCOPE_GONE && event->time < scope->clones_until))
		note_gap(scope);
	if (event->dropped)
		give_up(scope);
	if (event->change == SCOPE_BORN) {
		open_for_task(scope, event->tid, false);
	} else if (event->change == SCOPE_CLONED) {
		open_for_task(scope, event->tid, false);
		scope->clones_until = clock_ns(CLOCK_MONOTONIC) - scope->clock_offset;
	} else if (event->change == SCOPE_ARRIVED) {
		cover(scope, event->tid);
		procfs_list_threads(event->tid, &threads);
		vec_for_each(tid, &threads)
			if (*tid != (pid_t)event->tid)
				cover(scope, *tid);
	} else {
		forget_task(scope, event->tid);
	}
	return 0;
}

static void settle(struct user_scope *scope)
{
	scope->unsettled = 0;
	vec_for_each(event, &scope->events)
		settle_event(*event);
}

static bool has_members(const struct user_scope *scope)
{
	_cleanup_(vec_deinitp) pidvec tids = {};

	list_tasks(scope->target, &tids);
	return tids.count;
}

/* So as to miss none of an empty cgroup's first program, the probes are everywhere until then. */
static void watch_start(struct user_scope *scope, uint64_t *since)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	*since = has_members(scope) ? *since ?: now : 0;
	if (*since && now - *since >= START_MS * NS_PER_MS)
		fds_close(&scope->everywhere);
}

/* A new task inherits from one that is covered, but not from one that we had yet to reach. */
static void cover_members(struct user_scope *scope)
{
	_cleanup_(vec_deinitp) pidvec covered = {};
	size_t before;

	do {
		_cleanup_(vec_deinitp) pidvec tids = {};

		before = covered.count;
		list_tasks(scope->target, &tids);
		vec_for_each(tid, &tids) {
			if (before &&
			    bsearch(tid, covered.items, before, sizeof(*tid), compare_pids))
				continue;
			cover(scope, *tid);
			vec_push(&covered, *tid);
		}
		vec_sort(&covered, compare_pids);
	} while (covered.count > before && !scope->given_up);
	scope->renew_at = 2 * scope->tasks.count + STALE_EVENTS;
}

/* Nothing says when the last heir of an event has gone, and closing it takes it from them all. */
static void renew(struct user_scope *scope)
{
	eventvec former = TAKE(scope->tasks, (eventvec){});

	cover_members(scope);
	close_tasks(&former);
}

/* It races with the exec that mostly follows an arrival. */
static void *watch_scope(void *context)
{
	struct user_scope *scope = context;
	struct pollfd sources[] = { { ring_buffer__epoll_fd(scope->ring), POLLIN },
				    { scope->watcher.stop, POLLIN } };
	uint64_t populated = 0;

	watcher_be_urgent(true);
	pthread_mutex_lock(&scope->lock);
	while (!sources[1].revents) {
		bool starting = scope->everywhere.count && !scope->given_up;
		int ready, timeout = scope->unsettled	   ? SETTLE_MS :
				     populated && starting ? START_MS / 4 :
							     -1;

		pthread_mutex_unlock(&scope->lock);
		ready = poll(sources, ARRAY_SIZE(sources), timeout);
		pthread_mutex_lock(&scope->lock);
		ring_buffer__consume(scope->ring);
		if (scope->config.cgroup && scope->tasks.count > scope->renew_at)
			renew(scope);
		if (starting && !scope->given_up)
			watch_start(scope, &populated);
		if (scope->unsettled &&
		    (!ready || clock_ns(CLOCK_MONOTONIC) - scope->unsettled > SETTLE_MAX_NS)) {
			watcher_be_urgent(false);
			settle(scope);
			watcher_be_urgent(true);
		}
	}
	pthread_mutex_unlock(&scope->lock);
	return NULL;
}

int user_scope_start(struct user_scope *scope, struct bpf_object *obj)
{
	const struct target *target = scope->target;
	int err = 0;

	scope->ring = ring_buffer__new(bpf_object__find_map_fd_by_name(obj, "scope_events"),
				       take_event, scope, NULL);
	if (!scope->ring)
		return -errno;
	for (const struct watch *watch = watches; watch < watches + ARRAY_SIZE(watches); watch++) {
		if (needs_watch(scope, watch))
			err = tracepoint_attach(
				obj, bpf_object__find_program_by_name(obj, watch->program),
				watch->tracepoint, &scope->held);
		if (err)
			return err;
	}
	cover_members(scope);
	scope->spread = scope->events.count;
	ring_buffer__consume(scope->ring);
	/* A launched program has yet to map anything. */
	if (scope->config.cgroup && !scope->tasks.count)
		err = widen(scope);
	else if (target->processes.count != 1 || !target->spawn.pid)
		settle(scope);
	scope->late = scope->given_up && scope->everywhere.count < scope->events.count;
	return err ?: watcher_start(&scope->watcher, watch_scope, scope);
}

void user_scope_spread(struct user_scope *scope)
{
	pthread_mutex_lock(&scope->lock);
	scope->skipped = TAKE(scope->spread, scope->events.count);
	cover_members(scope);
	scope->skipped = 0;
	if (scope->everywhere.count && widen(scope))
		scope->late++;
	settle(scope);
	pthread_mutex_unlock(&scope->lock);
}

void user_scope_free(struct user_scope *scope)
{
	if (!scope)
		return;
	watcher_stop(&scope->watcher);
	if (scope->late)
		log_note(
			"%u times a process had to be given the probe while it ran, as on entering the cgroup, starting a set-id program or, before Linux 6.12, forking at birth. Calls in those milliseconds may be missing; a run without a scope counts all.",
			scope->late);
	if (scope->given_up)
		log_note(
			"the scope grew so fast that the probes went into every process with that file.");
	ring_buffer__free(scope->ring);
	close_tasks(&scope->tasks);
	fds_close(&scope->everywhere);
	fds_close(&scope->held);
	vec_deinit(&scope->events);
	free(scope);
}
