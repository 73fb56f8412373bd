#include "cmd/syscalls/bpf/tracker.h"

#include "cmd/syscalls/bpf/newstack.h"
#include "cmd/syscalls/bpf/threads.h"

/* How long an entry waits for its missing pages, and a signal for an entry that is stashed. */
#define DEFER_MAX_NS (40 * NS_PER_MS)
/* More signals than this do not wait for the end of the call that they came in. */
#define WAITING_SIGNALS_MAX 256
/* A thread keeps no bigger buffer between calls. */
#define KEPT_BUFFER_MAX (64 << 10)

/*
 * A handler that needs other events to come first queues them and returns, and is called
 * with the same record again. Otherwise it takes the record.
 */

struct chunk_list {
	const char *data;
	size_t size;
};

/* Returns false while further parts of the record are to come. */
static bool take_chunks(struct tracker *tracker, struct thread *thread, size_t header_size,
			struct chunk_list *chunks)
{
	const struct record *record = TAKE_PTR(tracker->record);
	const struct sys_record *head = record->data, *parts_head = &thread->parts_head;

	/* The kernel pads a record by less than the alignment of a chunk. */
	*chunks = (struct chunk_list){ (const char *)record->data + header_size,
				       (record->size - header_size) & ~7UL };
	if (likely(!((head->event.flags | parts_head->event.flags) & SYS_MORE))) {
		if (unlikely(thread->parts.data))
			strbuf_deinit(&thread->parts);
		return true;
	}
	if (!(parts_head->event.flags & SYS_MORE) || parts_head->serial != head->serial ||
	    parts_head->event.kind != head->event.kind ||
	    (parts_head->event.flags ^ head->event.flags) & SYS_AGAIN)
		thread->parts.len = 0;
	thread->parts_head = *head;
	strbuf_put(&thread->parts, chunks->data, chunks->size);
	*chunks = (struct chunk_list){ thread->parts.data, thread->parts.len };
	return !(head->event.flags & SYS_MORE);
}

static void open_call(struct tracker *tracker, struct thread *thread,
		      const struct sys_enter_record *record, struct chunk_list chunks)
{
	const struct chunk *entered;

	if (unlikely(thread->chunks.capacity > KEPT_BUFFER_MAX))
		strbuf_deinit(&thread->chunks);
	thread->state = CALL_DEFERRED;
	thread->entry = *record;
	thread->chunks.len = 0;
	strbuf_put(&thread->chunks, chunks.data, chunks.size);
	if (unlikely(record->head.event.flags & SYS_STASHED)) {
		captured_set(&tracker->entry, thread->chunks.data, thread->chunks.len);
		entered = captured_find(&tracker->entry, CHUNK_TIME, 0);
		thread->entry.head.event.time = entered ? entered->key : tracker->time;
		if (thread->signals.count &&
		    thread->signals.items[0].head.event.time < thread->entry.head.event.time)
			thread_queue(tracker, thread, PENDING_SIGNALS);
	}
}

/* What was captured at the entry stays in front, where it is found first. */
static void complete_entry(struct tracker *tracker, struct thread *thread,
			   const struct sys_enter_record *record, struct chunk_list chunks)
{
	_cleanup_(strbuf_deinit) struct strbuf found = {};
	_cleanup_(captured_deinit) struct captured stack = {};

	if (record->head.event.flags & SYS_NEW_STACK) {
		captured_init(&stack, &tracker->context);
		captured_set(&stack, chunks.data, chunks.size);
		captured_set(&tracker->entry, thread->chunks.data, thread->chunks.len);
		tracker->entry.live_tid = 0;
		newstack_recover(&thread->entry, &tracker->entry.view.mem, record, &stack.view.mem,
				 &found);
		chunks = (struct chunk_list){ found.data, found.len };
	} else {
		/* /proc may have shown a later call of the same kind. */
		memcpy(thread->entry.args, record->args, sizeof(record->args));
	}
	strbuf_put(&thread->chunks, chunks.data, chunks.size);
	thread->entry.head.serial = record->head.serial;
}

static bool is_current_call(const struct thread *thread, const struct sys_record *head)
{
	const struct sys_record *entry = &thread->entry.head;

	if (thread->state == CALL_NONE)
		return false;
	/* An entry that was read from /proc has no serial number. */
	return entry->serial ? entry->serial == head->serial :
			       head->event.flags & SYS_LATE && entry->nr == head->nr;
}

static const struct sys_event *handle_entry(struct tracker *tracker, struct thread *thread)
{
	const struct sys_enter_record *record = tracker->record->data;
	unsigned int flags = record->head.event.flags;
	bool again = flags & SYS_AGAIN && is_current_call(thread, &record->head);
	struct chunk_list chunks;

	if (unlikely(thread->state != CALL_NONE) && !again) {
		/* What /proc showed may be this very call. */
		if (thread->state == CALL_DEFERRED && !thread->entry.head.serial) {
			thread->state = CALL_NONE;
		} else {
			thread_queue(tracker, thread, PENDING_ENTRY | PENDING_LOST_EXIT);
			return NULL;
		}
	}
	if (!take_chunks(tracker, thread, sizeof(*record), &chunks))
		return NULL;
	if (likely(flags & SYS_WHOLE) && !again)
		return thread_whole_event(tracker, thread, record, chunks.data, chunks.size);
	if (unlikely(again))
		complete_entry(tracker, thread, record, chunks);
	else if (!(flags & SYS_AGAIN) || flags & SYS_LATE)
		open_call(tracker, thread, record, chunks);
	if (thread->state != CALL_DEFERRED || flags & SYS_INCOMPLETE || thread->pending)
		return NULL;
	return thread_entry_event(tracker, thread);
}

static const struct sys_event *handle_exit(struct tracker *tracker, struct thread *thread)
{
	const struct sys_exit_record *record = tracker->record->data;
	struct chunk_list chunks;

	if (unlikely(thread->state == CALL_DEFERRED))
		return thread_entry_event(tracker, thread);
	if (!take_chunks(tracker, thread, sizeof(*record), &chunks) ||
	    !is_current_call(thread, &record->head))
		return NULL;
	/* Under ptrace, only the thread that takes a fatal signal would have got this far. */
	if (record->head.event.flags & SYS_KILLED && !thread->dying)
		return NULL;
	captured_set(&tracker->exit, chunks.data, chunks.size);
	return thread_exit_event(tracker, thread, record);
}

/* A signal takes effect between calls, so its line follows that of the call that it came in. */
static void add_signal(struct tracker *tracker, struct thread *thread,
		       const struct sys_task_record *record)
{
	bool early =
		record->head.event.flags & SYS_EARLY || record->head.tid != (uint32_t)thread->tid;

	vec_push(&thread->signals, *record);
	thread->dying |= record->head.event.flags & SYS_FATAL;
	if (!early)
		thread_queue(tracker, thread, PENDING_ENTRY | PENDING_LOST_EXIT | PENDING_SIGNALS);
	else if ((thread->state == CALL_NONE && !tracker->stashes) ||
		 thread->signals.count > WAITING_SIGNALS_MAX)
		thread_queue(tracker, thread, PENDING_ENTRY | PENDING_SIGNALS);
}

static bool is_ended_leader(const struct thread *thread)
{
	return thread->tid == thread->process->pid && thread->process->leader_ended;
}

static void handle_stop(struct tracker *tracker, const struct sys_task_record *record)
{
	for (struct thread *thread = tracker->threads; thread; thread = thread->hh.next)
		if ((uint32_t)thread->process->pid == record->head.pid && !is_ended_leader(thread))
			add_signal(tracker, thread, record);
}

static void handle_end(struct tracker *tracker, struct thread *thread,
		       const struct sys_task_record *record)
{
	pid_t pid = record->head.pid;
	struct process *process;

	HASH_FIND_INT(tracker->processes, &pid, process);
	if (!process)
		return;
	if (record->head.event.flags & SYS_LAST) {
		process->ended = true;
		process->status = record->process_status;
	}
	/* It has made another call since the one that is open. */
	if (thread && thread->entry.head.nr != record->last_call)
		thread_queue(tracker, thread, PENDING_LOST_EXIT);
	/* Signals that wait for a call which never returns would not have been delivered. */
	if (thread && thread->state != CALL_NONE && !thread->dying)
		thread->signals.count = 0;
	if (thread && thread->tid == pid) {
		process->leader_ended = true;
		thread->status = record->value;
		thread_queue(tracker, thread, PENDING_ENTRY | PENDING_SIGNALS);
	} else if (thread) {
		thread_end(tracker, thread, record->value);
	}
	process_end_if_due(tracker, process);
}

/* A thread that calls execve takes the number of its leader, whose end is then never reported. */
static const struct sys_event *handle_renumbering(struct tracker *tracker,
						  const struct sys_task_record *record)
{
	struct thread *leader = thread_find(tracker, record->head.tid);
	struct thread *thread = thread_find(tracker, record->value);

	/* The printer knows the call by the former number. */
	if (thread && thread->state == CALL_DEFERRED && thread != leader)
		return thread_entry_event(tracker, thread);
	tracker->record = NULL;
	if (leader)
		leader->process->leader_ended = leader->process->ended = false;
	if (!thread || thread == leader) {
		if (leader)
			thread_queue(tracker, leader, PENDING_LOST_EXIT);
		return NULL;
	}
	if (leader)
		thread_remove(tracker, leader);
	HASH_DEL(tracker->threads, thread);
	thread_list(tracker, thread, record->head.tid);
	thread_event(tracker, thread, SYS_EV_SUPERSEDED)->former_tid = record->value;
	return &tracker->event;
}

static const struct sys_event *handle_task(struct tracker *tracker, struct thread *thread)
{
	const struct sys_task_record *record = tracker->record->data;
	enum sys_record_kind kind = record->head.event.kind;

	if (kind == SYS_RECORD_RENUMBERED)
		return handle_renumbering(tracker, record);
	tracker->record = NULL;
	if (thread) {
		thread_set_comm(thread, record->comm);
		thread->last_nr = record->head.nr < 0 ? thread->last_nr : record->head.nr;
	}
	if (kind == SYS_RECORD_ENDED)
		handle_end(tracker, thread, record);
	else if (kind == SYS_RECORD_STOPPED)
		handle_stop(tracker, record);
	else if (kind == SYS_RECORD_SIGNAL && thread)
		add_signal(tracker, thread, record);
	else if (kind == SYS_RECORD_REFUSED && thread)
		return thread_event(tracker, thread, SYS_EV_REFUSED);
	return NULL;
}

/* An operation can outlive the thread that submitted it, and then goes with the leader. */
static struct thread *submitter_of(struct tracker *tracker, const struct sys_record *head)
{
	return thread_find(tracker, head->tid) ?: thread_find(tracker, head->pid);
}

static const struct sys_event *handle_operation(struct tracker *tracker)
{
	const struct uring_record *record = tracker->record->data;
	struct thread *thread = submitter_of(tracker, &record->call.head);

	/* The kernel cancels what a process has left, and that was shown with its end. */
	if (!thread &&
	    (record->flags & URING_ELSEWHERE || record->call.head.event.flags & SYS_STASHED)) {
		tracker->record = NULL;
		return NULL;
	}
	if (!thread) {
		thread_set_comm(thread_add(tracker, &record->call.head), record->comm);
		return NULL;
	}
	return operations_feed(&tracker->operations, &thread->process->operations, thread->tid,
			       TAKE_PTR(tracker->record));
}

static const struct sys_event *next_blocked_operation(struct tracker *tracker)
{
	const struct sys_record *head;

	while ((head = operations_next_blocked(&tracker->operations))) {
		const struct thread *thread = submitter_of(tracker, head);

		if (thread)
			return operations_show_blocked(&tracker->operations, thread->tid);
	}
	return NULL;
}

static const struct sys_event *handle_record(struct tracker *tracker)
{
	const struct sys_record *head = tracker->record->data;
	const struct sys_task_record *task = tracker->record->data;
	enum sys_record_kind kind = head->event.kind;
	struct thread *thread = thread_find(tracker, head->tid);

	if (kind >= SYS_RECORD_SUBMITTED)
		return handle_operation(tracker);
	if (unlikely(kind > SYS_RECORD_EXIT) &&
	    (head->event.flags & SYS_UNTRACED || kind == SYS_RECORD_RENUMBERED))
		return handle_task(tracker, NULL);
	if (unlikely(!thread)) {
		thread = thread_add(tracker, head);
		if (kind > SYS_RECORD_EXIT)
			thread_set_comm(thread, task->comm);
		return NULL;
	}
	/* The end of the thread that had this number before was lost. */
	if (unlikely(kind == SYS_RECORD_BORN && thread->seen)) {
		thread_queue(tracker, thread, PENDING_DETACH);
		return NULL;
	}
	thread->seen = true;
	if (kind == SYS_RECORD_ENTER)
		return handle_entry(tracker, thread);
	return kind == SYS_RECORD_EXIT ? handle_exit(tracker, thread) :
					 handle_task(tracker, thread);
}

const struct sys_event *tracker_next(struct tracker *tracker)
{
	const struct sys_event *event = NULL;

	while (!event && (tracker->record || tracker->queue.count))
		event = unlikely(tracker->queue.count) ? threads_next_pending(tracker) :
							 handle_record(tracker);
	return unlikely(tracker->operations.now) && !event ? next_blocked_operation(tracker) :
							     event;
}

static size_t record_size(enum sys_record_kind kind)
{
	if (kind == SYS_RECORD_ENTER)
		return sizeof(struct sys_enter_record);
	if (kind == SYS_RECORD_EXIT)
		return sizeof(struct sys_exit_record);
	return kind < SYS_RECORD_SUBMITTED ? sizeof(struct sys_task_record) :
					     sizeof(struct uring_record);
}

void tracker_feed(struct tracker *tracker, const struct record *record)
{
	const struct event *event = record->data;

	if (record->size < sizeof(*event) || record->size < record_size(event->kind))
		return;
	tracker->record = record;
	tracker->time = MAX(tracker->time, record->time);
}

void tracker_attach(struct tracker *tracker, const struct sys_task_record *task, int threads,
		    const struct sys_enter_record *blocked)
{
	struct thread *thread;

	if (thread_find(tracker, task->head.tid))
		return;
	tracker->time = task->head.event.time;
	thread = thread_add(tracker, &task->head);
	thread->attached_with = threads;
	thread_set_comm(thread, task->comm);
	if (task->value) {
		vec_push(&thread->signals, *task);
		thread->signals.items->head.event.kind = SYS_RECORD_STOPPED;
		thread_queue(tracker, thread, PENDING_SIGNALS);
	}
	if (blocked) {
		open_call(tracker, thread, blocked, (struct chunk_list){});
		chunks_add(&thread->chunks, CHUNK_IP, task->ip, NULL, 0);
	}
}

void tracker_catch_up(struct tracker *tracker, uint64_t now)
{
	tracker->operations.now = now;
	for (struct thread *thread = tracker->threads; thread; thread = thread->hh.next) {
		if (thread->state == CALL_DEFERRED &&
		    thread->entry.head.event.time + DEFER_MAX_NS < now) {
			thread->blocked = true;
			thread_queue(tracker, thread, PENDING_ENTRY);
		}
		if (thread->state == CALL_NONE && thread->signals.count &&
		    thread->signals.items[0].head.event.time + DEFER_MAX_NS < now)
			thread_queue(tracker, thread, PENDING_SIGNALS);
	}
}

void tracker_leave(struct tracker *tracker, uint64_t now, bool all_ended)
{
	tracker->time = MAX(tracker->time, now);
	for (struct thread *thread = tracker->threads; thread; thread = thread->hh.next) {
		thread->blocked = thread->state == CALL_DEFERRED;
		thread_queue(tracker, thread, PENDING_ENTRY | PENDING_SIGNALS);
		if (is_ended_leader(thread))
			thread_queue(tracker, thread, PENDING_END);
		else
			thread_queue(tracker, thread,
				     PENDING_DETACH | (all_ended ? PENDING_LOST_EXIT : 0));
	}
}

void tracker_keep_stacks(const struct tracker *tracker)
{
	for (const struct process *process = tracker->processes; process;
	     process = process->hh.next)
		operations_keep_stacks(process->operations, tracker->context.stacks);
}

bool tracker_is_empty(const struct tracker *tracker)
{
	return !tracker->threads;
}

struct tracker *tracker_new(const struct sys_settings *settings, bool stashes,
			    struct user_stacks *stacks)
{
	struct tracker *tracker = xnew(struct tracker);

	tracker->wants_comm = sys_wants_comm(settings);
	tracker->stashes = stashes;
	tracker->wants_ip = settings->format.ip;
	tracker->context.stacks = stacks;
	captured_init(&tracker->entry, &tracker->context);
	captured_init(&tracker->exit, &tracker->context);
	tracker->exit.earlier = &tracker->entry;
	tracker->exit.view.stack = NULL;
	operations_init(&tracker->operations, settings, &tracker->entry, &tracker->exit);
	return tracker;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	while (tracker->threads)
		thread_remove(tracker, tracker->threads);
	operations_deinit(&tracker->operations);
	vec_deinit(&tracker->queue);
	strbuf_deinit(&tracker->signal_chunks);
	captured_deinit(&tracker->entry);
	captured_deinit(&tracker->exit);
	stack_deinit(&tracker->context.stack);
	free(tracker);
}
