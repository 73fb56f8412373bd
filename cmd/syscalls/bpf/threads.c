#include "cmd/syscalls/bpf/threads.h"

/* Threads */

struct thread *thread_find(struct tracker *tracker, pid_t tid)
{
	if (!tracker->recent || tracker->recent->tid != tid)
		HASH_FIND_BYHASHVALUE(hh, tracker->threads, &tid, sizeof(tid), (unsigned int)tid,
				      tracker->recent);
	return tracker->recent;
}

void thread_list(struct tracker *tracker, struct thread *thread, pid_t tid)
{
	thread->tid = tid;
	HASH_ADD_BYHASHVALUE(hh, tracker->threads, tid, sizeof(tid), (unsigned int)tid, thread);
}

void thread_queue(struct tracker *tracker, struct thread *thread, unsigned int events)
{
	if (!thread->pending)
		vec_push(&tracker->queue, thread->tid);
	thread->pending |= events;
}

struct thread *thread_add(struct tracker *tracker, const struct sys_record *head)
{
	struct thread *thread = xnew(struct thread);
	pid_t pid = head->pid;

	HASH_FIND_INT(tracker->processes, &pid, thread->process);
	if (!thread->process) {
		thread->process = xnew(struct process);
		thread->process->pid = pid;
		HASH_ADD_INT(tracker->processes, pid, thread->process);
	}
	thread->process->threads++;
	thread_list(tracker, thread, head->tid);
	thread_queue(tracker, thread, PENDING_ATTACH);
	return thread;
}

void thread_end(struct tracker *tracker, struct thread *thread, int status)
{
	thread->status = status;
	thread_queue(tracker, thread, PENDING_ENTRY | PENDING_SIGNALS | PENDING_END);
}

void process_end_if_due(struct tracker *tracker, struct process *process)
{
	struct thread *leader;

	if (!process->leader_ended || !process->ended || process->threads != 1)
		return;
	leader = thread_find(tracker, process->pid);
	if (leader)
		thread_end(tracker, leader, process->status);
}

void thread_remove(struct tracker *tracker, struct thread *thread)
{
	struct process *process = thread->process;

	HASH_DEL(tracker->threads, thread);
	tracker->recent = NULL;
	if (thread->tid == process->pid)
		process->leader_ended = false;
	strbuf_deinit(&thread->chunks);
	strbuf_deinit(&thread->parts);
	vec_deinit(&thread->signals);
	free(thread);
	if (--process->threads) {
		process_end_if_due(tracker, process);
	} else {
		HASH_DEL(tracker->processes, process);
		operations_clear(&tracker->operations, &process->operations);
		free(process);
	}
}

/* Events */

struct sys_event *thread_event(struct tracker *tracker, const struct thread *thread,
			       enum sys_event_kind kind)
{
	/* Copied, because gcc would clear this much with a string instruction that is slow to
	 * start. */
	tracker->event = tracker->blank;
	tracker->event.kind = kind;
	tracker->event.pid = thread->process->pid;
	tracker->event.tid = thread->tid;
	tracker->event.time = tracker->time;
	tracker->event.nr = thread->last_nr;
	if (tracker->wants_comm)
		tracker->event.comm = memcpy(tracker->comm, thread->comm, COMM_SIZE);
	return &tracker->event;
}

static enum abi record_abi(const struct sys_record *head)
{
	return head->event.flags & SYS_COMPAT ? ABI_COMPAT : ABI_NATIVE;
}

void thread_set_comm(struct thread *thread, const char *comm)
{
	if (comm[0])
		memcpy(thread->comm, comm, COMM_SIZE);
}

static struct sys_event *describe_call(struct tracker *tracker, struct thread *thread,
				       enum sys_event_kind kind, const struct sys_record *call,
				       const struct captured *view)
{
	const struct chunk *chunk;
	struct sys_event *event;

	if (tracker->wants_comm && (chunk = captured_find(view, CHUNK_COMM, COMM_SIZE)))
		thread_set_comm(thread, (const char *)(chunk + 1));
	thread->last_nr = call->nr;
	event = thread_event(tracker, thread, kind);
	if (tracker->wants_ip && (chunk = captured_find(view, CHUNK_IP, 0)))
		event->ip = chunk->key;
	event->abi = record_abi(call);
	event->nr = event->abi == ABI_COMPAT ? (uint32_t)call->nr : (uint64_t)(int64_t)call->nr;
	return event;
}

static struct sys_event *call_event(struct tracker *tracker, struct thread *thread,
				    enum sys_event_kind kind, const struct captured *view)
{
	captured_set(&tracker->entry, thread->chunks.data, thread->chunks.len);
	tracker->entry.live_tid = TAKE(thread->blocked, false) ? thread->tid : 0;
	return describe_call(tracker, thread, kind, &thread->entry.head, view);
}

const struct sys_event *thread_whole_event(struct tracker *tracker, struct thread *thread,
					   const struct sys_enter_record *record,
					   const char *chunks, size_t size)
{
	const struct captured_exit *exit;
	const struct chunk *divider;
	struct sys_event *event;

	captured_set(&tracker->exit, chunks, size);
	divider = captured_find(&tracker->exit, CHUNK_EXIT, sizeof(*exit));
	if (!divider)
		return NULL;
	exit = (const void *)(divider + 1);
	captured_set(&tracker->entry, chunks, (const char *)divider - chunks);
	captured_set(&tracker->exit, exit + 1, chunks + size - (const char *)(exit + 1));
	tracker->entry.live_tid = 0;

	event = describe_call(tracker, thread, SYS_EV_CALL, &record->head, &tracker->entry);
	event->time = record->head.event.time;
	memcpy(event->args, record->args, sizeof(event->args));
	event->entry = &tracker->entry.view;
	event->exit = &tracker->exit.view;
	event->ret = exit->ret;
	event->duration = exit->duration;
	event->cpu_time = exit->cpu_time;
	if (unlikely(thread->signals.count))
		thread_queue(tracker, thread, PENDING_SIGNALS);
	return event;
}

const struct sys_event *thread_entry_event(struct tracker *tracker, struct thread *thread)
{
	struct sys_event *event = call_event(tracker, thread, SYS_EV_ENTER, &tracker->entry);

	thread->state = CALL_SHOWN;
	event->time = thread->entry.head.event.time;
	event->entry = &tracker->entry.view;
	memcpy(event->args, thread->entry.args, sizeof(event->args));
	return event;
}

const struct sys_event *thread_exit_event(struct tracker *tracker, struct thread *thread,
					  const struct sys_exit_record *record)
{
	struct sys_event *event = call_event(tracker, thread, SYS_EV_EXIT, &tracker->exit);

	thread->state = CALL_NONE;
	event->exit = &tracker->exit.view;
	event->unavailable = !record;
	if (record) {
		event->ret = record->ret;
		event->duration = event->time - MIN(thread->entry.head.event.time, event->time);
		event->cpu_time = record->cpu_time;
	}
	if (thread->signals.count)
		thread_queue(tracker, thread, PENDING_SIGNALS);
	return event;
}

static const struct sys_event *signal_event(struct tracker *tracker, struct thread *thread)
{
	struct sys_task_record *record = thread->signals.items;
	struct strbuf *chunks = &tracker->signal_chunks;
	bool stop = record->head.event.kind == SYS_RECORD_STOPPED;
	struct sys_event *event =
		thread_event(tracker, thread, stop ? SYS_EV_STOPPED : SYS_EV_SIGNAL);

	event->abi = record_abi(&record->head);
	event->ip = record->head.tid == (uint32_t)thread->tid ? record->ip : 0;
	event->signal = stop ? (int)record->value : record->siginfo[0];
	if (!stop)
		event->siginfo = memcpy(tracker->siginfo, record->siginfo, sizeof(record->siginfo));
	chunks->len = 0;
	chunks_add(chunks, CHUNK_PID, record->siginfo[SIGINFO_PID_AT(ABI_NATIVE) / 4],
		   &record->sender, sizeof(record->sender));
	if (record->stack)
		chunks_add(chunks, CHUNK_STACK, record->stack, NULL, 0);
	captured_set(&tracker->entry, chunks->data, chunks->len);
	tracker->entry.live_tid = 0;
	event->entry = &tracker->entry.view;
	memmove(record, record + 1, --thread->signals.count * sizeof(*record));
	/* Those that came in a stashed call wait for it. */
	if (thread->signals.count && (thread->state != CALL_DEFERRED ||
				      record->head.event.time < thread->entry.head.event.time))
		thread->pending |= PENDING_SIGNALS;
	return event;
}

/* Take the first of a thread's pending bits. It may need no event after all. */
static const struct sys_event *take_pending(struct tracker *tracker, struct thread *thread)
{
	enum pending first = thread->pending & -thread->pending;
	struct sys_event *event;

	thread->pending &= ~first;
	switch (first) {
	case PENDING_ATTACH:
		event = thread_event(tracker, thread, SYS_EV_ATTACHED);
		event->threads = thread->attached_with;
		return event;
	case PENDING_ENTRY:
		return thread->state == CALL_DEFERRED ? thread_entry_event(tracker, thread) : NULL;
	case PENDING_LOST_EXIT:
		captured_set(&tracker->exit, NULL, 0);
		return thread->state == CALL_SHOWN ? thread_exit_event(tracker, thread, NULL) :
						     NULL;
	case PENDING_SIGNALS:
		return thread->signals.count ? signal_event(tracker, thread) : NULL;
	default:
		if (thread->process->threads == 1 && thread->process->operations) {
			thread->pending |= first;
			return operations_abandon(
				&tracker->operations, &thread->process->operations, thread->tid,
				tracker->time,
				first == PENDING_END ? SYS_UNFINISHED : SYS_DETACHED);
		}
		event = thread_event(tracker, thread,
				     first == PENDING_END ? SYS_EV_ENDED : SYS_EV_DETACHED);
		event->status = thread->status;
		thread_remove(tracker, thread);
		return event;
	}
}

const struct sys_event *threads_next_pending(struct tracker *tracker)
{
	while (tracker->queue_at < tracker->queue.count) {
		struct thread *thread =
			thread_find(tracker, tracker->queue.items[tracker->queue_at]);
		const struct sys_event *event;

		if (!thread || !thread->pending)
			tracker->queue_at++;
		else if ((event = take_pending(tracker, thread)))
			return event;
	}
	tracker->queue_at = tracker->queue.count = 0;
	return NULL;
}
