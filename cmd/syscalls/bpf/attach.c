#include "cmd/syscalls/bpf/attach.h"

#include "cmd/syscalls/task/tracee.h"
#include "core/event/cgroup.h"
#include "core/os/helper.h"
#include "core/os/procfs.h"

static struct sys_task_record describe(pid_t pid, pid_t tid, uint64_t now)
{
	struct sys_task_record task = { .head = { .event.time = now, .pid = pid, .tid = tid } };

	procfs_comm(tid, task.comm);
	return task;
}

void attach_launched(struct tracker *tracker, pid_t pid, uint64_t now)
{
	struct sys_task_record task = describe(pid, pid, now);

	tracker_attach(tracker, &task, -1, NULL);
}

/* /proc has "NR ARG... SP IP" for a task that sleeps in a call. Reading it disturbs nothing. */
static bool find_blocked_call(const struct sys_settings *settings, struct sys_task_record *task,
			      struct sys_enter_record *call)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	const struct sys_call *known;
	enum abi abi;
	char *at;

	if (!sys_wants_calls(settings) || settings->filter.statuses != SYS_ANY_STATUS ||
	    !strchr("SD", procfs_state(task->head.tid)) ||
	    procfs_read(task->head.tid, "syscall", &text))
		return false;
	*call = (struct sys_enter_record){ task->head };
	call->head.nr = strtol(strbuf_str(&text), &at, 10);
	if (at == text.data || call->head.nr < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(call->args); i++)
		call->args[i] = strtoull(at, &at, 16);
	task->ip = strtoull(at, NULL, 16);
	if (!arch_sleeping_abi(task->head.tid, task->ip, &abi))
		return false;
	call->head.event.flags = abi == ABI_COMPAT ? SYS_COMPAT : 0;

	/* The kernel would send no exit for a call that is not selected. */
	known = sys_call_by_number(abi, call->head.nr);
	return known && call_set_has(&settings->filter.calls, abi,
				     sys_subcall(abi, known, call->args[0])->index);
}

/* The signal that has stopped a process, until its parent has been told; or 0. */
static int stopped_by(pid_t pid)
{
	uint64_t code;

	return procfs_stat(pid, PROCFS_EXIT_CODE, &code) ? 0 : (int)code;
}

void attach_named(struct tracker *tracker, const struct sys_settings *settings, pid_t named,
		  uint64_t now)
{
	_cleanup_(vec_deinitp) pidvec all = {}, tids = {};
	pid_t pid = procfs_process_of(named);

	if (procfs_is_alive(named))
		vec_push(&tids, named);
	if (settings->follow)
		procfs_list_threads(named, &all);
	vec_for_each(other, &all)
		if (*other != named && procfs_is_alive(*other))
			vec_push(&tids, *other);
	vec_for_each(tid, &tids) {
		struct sys_task_record task = describe(pid, *tid, now);
		struct sys_enter_record call;
		bool blocked = find_blocked_call(settings, &task, &call);

		task.value = procfs_state(*tid) == 'T' ? stopped_by(pid) : 0;
		tracker_attach(tracker, &task, tid == tids.items ? (int)tids.count - 1 : -1,
			       blocked ? &call : NULL);
	}
}

void attach_cgroup(struct tracker *tracker, const struct sys_settings *settings, int cgroup_fd,
		   pid_t throttler, uint64_t now)
{
	_cleanup_(vec_deinitp) pidvec tids = {};

	cgroup_list_threads(cgroup_fd, &tids);
	vec_for_each(tid, &tids) {
		struct sys_task_record task = describe(procfs_process_of(*tid), *tid, now);
		struct sys_enter_record call;

		if (*tid != getpid() && *tid != throttler && !helper_has_pid(*tid) &&
		    find_blocked_call(settings, &task, &call))
			tracker_attach(tracker, &task, 0, &call);
	}
}
