#include "core/stack/user/processes.h"

#include "core/base/log.h"
#include "core/os/perf_event.h"
#include "core/os/procfs.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ioctl.h>

/* A perf map is not held open, and may be deleted or go out of reach. */
#define PERF_MAP_NS NS_PER_SEC

/* Side-band records, less the time that follows each. */

/* PERF_RECORD_COMM */
struct sideband_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
struct sideband_task {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct processes {
	struct symbolizer *symbolizer;
	struct stream *stream;
	struct process_watcher *watcher;
	fdvec sideband;
	struct process *by_pid;
	struct timebase timebase;
	uint64_t last_id, next_perf_maps;
	bool everyone, follows;
	bool eager; /* or a script could be over before its interpreter has been heard of */
};

static void announce(struct process *process)
{
	process->watcher->changed(process->watcher, process);
}

bool process_reread(struct process *process)
{
	process->stale = false;
	if (!process->pid || space_read_maps(process->space))
		return false;
	announce(process);
	return true;
}

static void follow_perf_map(struct process *process)
{
	if (process->holders > 1)
		space_read_jit_names(process->space);
}

void process_hold(struct process *process)
{
	if (++process->holders == 2)
		follow_perf_map(process);
}

void process_release(struct process *process)
{
	if (--process->holders)
		return;
	space_free(process->space);
	free(process);
}

static struct process *find(const struct processes *processes, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(processes->by_pid, &pid, process);
	return process;
}

static void forget(struct processes *processes, struct process *process)
{
	HASH_DEL(processes->by_pid, process);
	follow_perf_map(process);
	space_end(process->space);
	process->state = PROCESS_FORGOTTEN;
	process_release(process);
}

/* In place of whatever had the pid. */
static struct process *add(struct processes *processes, pid_t pid, struct space *space)
{
	struct process *process = find(processes, pid);

	if (process)
		forget(processes, process);
	process = xnew(struct process);
	*process = (struct process){ .pid = pid, .space = space, .holders = 1 };
	process->id = ++processes->last_id;
	process->watcher = processes->watcher;
	HASH_ADD_INT(processes->by_pid, pid, process);
	announce(process);
	return process;
}

struct process *processes_get(struct processes *processes, pid_t pid)
{
	struct process *process = find(processes, pid);

	if (!process) {
		process = add(processes, pid, space_new(processes->symbolizer, pid));
		process->stale = true;
	}
	if (process->stale && !process_reread(process) && pid)
		process->state = MAX(process->state, PROCESS_ENDING);
	return process;
}

/*
 * Have the kernel report mappings, execs, forks and exits in the stream; again after
 * STREAM_REWIRED. It reports those of every task: events that only the scope inherits would be
 * dropped when it runs a set-id program.
 */
static int sideband_open(struct processes *processes)
{
	fdvec *events = &processes->sideband;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.exclude_kernel = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};

	fds_close(events);
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int ring = stream_sideband_fd(processes->stream, cpu, processes->eager);
		int fd = ring < 0 ? ring : perf_open(&attr, -1, cpu);

		if (fd == -ENODEV)
			continue;
		if (fd >= 0)
			vec_push(events, fd);
		if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring))
			fd = -errno;
		if (fd < 0)
			return log_error(
				fd,
				"cannot follow the mapping of files, which user stacks need (%s). Run as root, or ask for none.",
				strerror(-fd));
	}
	return 0;
}

int processes_open(struct processes **result, struct symbolizer *symbolizer,
		   const struct target *target, struct stream *stream, bool beyond_scope,
		   struct process_watcher *watcher)
{
	struct processes *processes = *result = xnew(struct processes);
	_cleanup_(vec_deinitp) pidvec pids = {};
	int err;

	processes->symbolizer = symbolizer;
	processes->stream = stream;
	processes->watcher = watcher;
	processes->everyone = beyond_scope || !target->processes.count;
	processes->follows = target->follows;
	processes->eager = target->processes.count;
	timebase_init(&processes->timebase);
	err = sideband_open(processes);
	if (err)
		return err;

	/* Now, since a process may be gone by the time that its first event is read. */
	if (!target->processes.count)
		procfs_list_processes(&pids);
	else
		target_list_processes(target, &pids);
	vec_for_each(pid, &pids)
		processes_get(processes, *pid);
	return 0;
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	fds_close(&processes->sideband);
	hash_release(processes->by_pid, process_release);
	free(processes);
}

/* The process that a record speaks of, if it is ours to follow. 0 is outside our namespace. */
static struct process *subject(struct processes *processes, pid_t pid)
{
	if (!pid)
		return NULL;
	return find(processes, pid) ?: processes->everyone ? processes_get(processes, pid) : NULL;
}

static void note_mmap(struct processes *processes, const struct perf_mmap *record)
{
	struct process *process = subject(processes, record->pid);
	const struct mapping_info info = process_mapping_of(record);

	if (process && space_add(process->space, &info))
		announce(process);
}

static void note_exec(struct processes *processes, const struct sideband_comm *record)
{
	struct process *process = subject(processes, record->pid);

	if (process)
		add(processes, process->pid, space_after_exec(process->space));
}

static void note_fork(struct processes *processes, const struct sideband_task *record)
{
	struct process *parent = subject(processes, record->parent_pid);

	if (parent && record->pid && record->pid != record->parent_pid &&
	    (processes->everyone || processes->follows))
		add(processes, record->pid, space_copy(parent->space, record->pid))->stale =
			parent->stale;
}

static void note_exit(struct processes *processes, const struct sideband_task *record)
{
	struct process *process = find(processes, record->pid);

	if (!process || record->tid != record->pid)
		return;
	process->state = MAX(process->state, PROCESS_ENDING);
	follow_perf_map(process);
	space_leave_root(process->space);
}

/* What was lost may have been any process's exec, mapping or exit. */
static void note_loss(struct processes *processes)
{
	for (struct process *process = processes->by_pid; process; process = process->hh.next) {
		process->stale = true;
		process->state = MAX(process->state, PROCESS_ENDING);
	}
}

static void sweep(struct processes *processes, uint64_t time)
{
	struct process *process, *next;

	HASH_ITER(hh, processes->by_pid, process, next) {
		if (process->state == PROCESS_GONE && time > process->gone_by) {
			forget(processes, process);
		} else if (process->state == PROCESS_ENDING && process->pid &&
			   kill(process->pid, 0) && errno == ESRCH) {
			process->state = PROCESS_GONE;
			process->gone_by = timebase_now(&processes->timebase);
		}
	}
}

void processes_feed(struct processes *processes, const struct record *record)
{
	const struct perf_event_header *header = record->data;

	if (header->type == PERF_RECORD_MMAP2)
		note_mmap(processes, record->data);
	else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
		note_exec(processes, record->data);
	else if (header->type == PERF_RECORD_FORK)
		note_fork(processes, record->data);
	else if (header->type == PERF_RECORD_EXIT)
		note_exit(processes, record->data);
	else if (header->type == STREAM_REWIRED) /* a CPU is back on line */
		sideband_open(processes);
	if (header->type == PERF_RECORD_LOST || header->type == STREAM_REWIRED)
		note_loss(processes);
}

void processes_age(struct processes *processes, uint64_t time)
{
	sweep(processes, time);
	if (time < processes->next_perf_maps)
		return;
	processes->next_perf_maps = time + PERF_MAP_NS;
	for (struct process *process = processes->by_pid; process; process = process->hh.next)
		follow_perf_map(process);
}
