#include "core/syscalls/bpf/tracker.h"

#include "core/base/hash.h"
#include "core/syscalls/bpf/newstack.h"

/* How long an entry waits for its missing pages. */
#define PATIENCE_NS (40 * NS_PER_MS)
/* More signals than this do not wait for the end of the call that they came in. */
#define WAITING_SIGNALS_MAX 1024
/* A thread keeps no bigger buffer between calls. */
#define KEPT_BUFFER_MAX (64 << 10)

enum call_state {
	CALL_NONE,
	CALL_DEFERRED, /* its entry has yet to be handed out */
	CALL_SHOWN,
};

/* The events that a thread owes before the next record is looked at, in their order. */
enum debt {
	OWES_ATTACH = 1 << 0,
	OWES_ENTRY = 1 << 1,
	OWES_LOST_EXIT = 1 << 2,
	OWES_SIGNALS = 1 << 3,
	OWES_END = 1 << 4,
	OWES_DETACH = 1 << 5,
};

struct process {
	pid_t pid;
	unsigned int threads;
	/* As with wait(), the leader's end is reported last, and with the status of the whole. */
	bool leader_ended, ended;
	int status;
	UT_hash_handle hh;
};

struct thread {
	pid_t tid;
	struct process *process;
	unsigned int debts; /* enum debt */
	int attached_with, status;
	int last_nr; /* for -n */
	char comm[COMM_SIZE + 1];
	bool heard;   /* a record has come from it */
	bool doomed;  /* it has been sent a signal that kills it */
	bool blocked; /* it is still in its call, so /proc has what the entry lacks */

	enum call_state state;
	struct sys_enter_record entry;
	struct strbuf chunks;	  /* of the entry */
	struct sys_record parted; /* the record that `parts` belong to */
	struct strbuf parts;
	VEC(struct sys_task_record) signals; /* and stops */
	size_t signals_shown;
	UT_hash_handle hh;
};

struct tracker {
	struct thread *threads, *recent;
	struct process *processes;
	VEC(pid_t) debtors;
	size_t debtors_paid;
	const struct record *record; /* NULL once it has been dealt with */
	uint64_t time;
	bool wants_comm, wants_ip;

	/* The event that was handed out last, and what it points to. */
	struct sys_event event, blank;
	struct captured entry, exit;
	struct chunk signal_stack;
	char comm[COMM_SIZE + 1];
	uint64_t siginfo[SIGINFO_SIZE / sizeof(uint64_t)];
	struct captured_context context;
};

struct tracker *tracker_new(const struct sys_settings *settings, struct stack_namer *stacks)
{
	struct tracker *tracker = xnew(struct tracker);

	tracker->wants_comm = sys_wants_comm(settings);
	tracker->wants_ip = settings->format.ip;
	tracker->context.files = fdinfo_cache_new();
	tracker->context.stacks = stacks;
	captured_init(&tracker->entry, &tracker->context);
	captured_init(&tracker->exit, &tracker->context);
	tracker->exit.earlier = &tracker->entry;
	tracker->exit.view.stack = NULL;
	return tracker;
}

static void thread_free(struct thread *thread)
{
	strbuf_deinit(&thread->chunks);
	strbuf_deinit(&thread->parts);
	vec_deinit(&thread->signals);
	free(thread);
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	hash_release(tracker->threads, thread_free);
	hash_release(tracker->processes, free);
	vec_deinit(&tracker->debtors);
	captured_deinit(&tracker->entry);
	captured_deinit(&tracker->exit);
	fdinfo_cache_free(tracker->context.files);
	free(tracker);
}

bool tracker_is_empty(const struct tracker *tracker)
{
	return !tracker->threads;
}

/* Threads */

static struct thread *find_thread(struct tracker *tracker, pid_t tid)
{
	if (!tracker->recent || tracker->recent->tid != tid)
		HASH_FIND_BYHASHVALUE(hh, tracker->threads, &tid, sizeof(tid), (unsigned int)tid,
				      tracker->recent);
	return tracker->recent;
}

static void list_thread(struct tracker *tracker, struct thread *thread, pid_t tid)
{
	thread->tid = tid;
	HASH_ADD_BYHASHVALUE(hh, tracker->threads, tid, sizeof(tid), (unsigned int)tid, thread);
}

static void owe(struct tracker *tracker, struct thread *thread, unsigned int debts)
{
	if (!thread->debts)
		vec_push(&tracker->debtors, thread->tid);
	thread->debts |= debts;
}

static struct thread *add_thread(struct tracker *tracker, const struct sys_record *head)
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
	list_thread(tracker, thread, head->tid);
	owe(tracker, thread, OWES_ATTACH);
	return thread;
}

static void end_thread(struct tracker *tracker, struct thread *thread, int status)
{
	thread->status = status;
	owe(tracker, thread, OWES_ENTRY | OWES_SIGNALS | OWES_END);
}

static void end_leader_if_due(struct tracker *tracker, struct process *process)
{
	struct thread *leader;

	if (!process->leader_ended || !process->ended || process->threads != 1)
		return;
	leader = find_thread(tracker, process->pid);
	if (leader)
		end_thread(tracker, leader, process->status);
}

static void remove_thread(struct tracker *tracker, struct thread *thread)
{
	struct process *process = thread->process;

	HASH_DEL(tracker->threads, thread);
	tracker->recent = NULL;
	if (thread->tid == process->pid)
		process->leader_ended = false;
	thread_free(thread);
	if (--process->threads) {
		end_leader_if_due(tracker, process);
	} else {
		HASH_DEL(tracker->processes, process);
		free(process);
	}
}

/* Events */

static struct sys_event *begin_event(struct tracker *tracker, const struct thread *thread,
				     enum sys_event_kind kind)
{
	/* Copied, because gcc would clear this much with a string instruction that is slow to start. */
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
	return head->event.flags & SYS_I386 ? ABI_I386 : ABI_X86_64;
}

static void set_comm(struct thread *thread, const char *comm)
{
	if (comm[0])
		memcpy(thread->comm, comm, COMM_SIZE);
}

static struct sys_event *call_event(struct tracker *tracker, struct thread *thread,
				    enum sys_event_kind kind, const struct captured *view)
{
	const struct sys_record *call = &thread->entry.head;
	const struct chunk *chunk;
	struct sys_event *event;

	captured_set(&tracker->entry, thread->chunks.data, thread->chunks.len);
	tracker->entry.live_tid = TAKE(thread->blocked, false) ? thread->tid : 0;
	if (tracker->wants_comm && (chunk = captured_find(view, CHUNK_COMM, COMM_SIZE)))
		set_comm(thread, (const char *)(chunk + 1));
	event = begin_event(tracker, thread, kind);
	if (tracker->wants_ip && (chunk = captured_find(view, CHUNK_IP, 0)))
		event->ip = chunk->key;
	event->abi = record_abi(call);
	event->nr = event->abi == ABI_I386 ? (uint32_t)call->nr : (uint64_t)(int64_t)call->nr;
	return event;
}

static const struct sys_event *entry_event(struct tracker *tracker, struct thread *thread)
{
	struct sys_event *event = call_event(tracker, thread, SYS_EV_ENTER, &tracker->entry);

	thread->state = CALL_SHOWN;
	thread->last_nr = thread->entry.head.nr;
	event->time = thread->entry.head.event.time;
	event->entry = &tracker->entry.view;
	memcpy(event->args, thread->entry.args, sizeof(event->args));
	return event;
}

/* `record` is NULL if the exit was lost. The exit's view has been set. */
static const struct sys_event *exit_event(struct tracker *tracker, struct thread *thread,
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
		owe(tracker, thread, OWES_SIGNALS);
	return event;
}

static const struct sys_event *signal_event(struct tracker *tracker, struct thread *thread)
{
	const struct sys_task_record *record = &thread->signals.items[thread->signals_shown++];
	bool stop = record->head.event.kind == SYS_RECORD_STOPPED;
	struct sys_event *event =
		begin_event(tracker, thread, stop ? SYS_EV_STOPPED : SYS_EV_SIGNAL);

	event->abi = record_abi(&record->head);
	event->ip = record->head.tid == (uint32_t)thread->tid ? record->ip : 0;
	event->signal = stop ? (int)record->value : record->siginfo[0];
	if (!stop)
		event->siginfo = memcpy(tracker->siginfo, record->siginfo, sizeof(record->siginfo));
	if (record->stack) {
		tracker->signal_stack = (struct chunk){ record->stack, 0, CHUNK_STACK };
		captured_set(&tracker->entry, &tracker->signal_stack, sizeof(struct chunk));
		event->entry = &tracker->entry.view;
	}
	if (thread->signals_shown == thread->signals.count)
		thread->signals_shown = thread->signals.count = 0;
	else
		thread->debts |= OWES_SIGNALS;
	return event;
}

/* Settle the first of a thread's debts. That may take no event. */
static const struct sys_event *pay(struct tracker *tracker, struct thread *thread)
{
	enum debt debt = thread->debts & -thread->debts;
	struct sys_event *event;

	thread->debts &= ~debt;
	switch (debt) {
	case OWES_ATTACH:
		event = begin_event(tracker, thread, SYS_EV_ATTACHED);
		event->threads = thread->attached_with;
		return event;
	case OWES_ENTRY:
		return thread->state == CALL_DEFERRED ? entry_event(tracker, thread) : NULL;
	case OWES_LOST_EXIT:
		captured_set(&tracker->exit, NULL, 0);
		return thread->state == CALL_SHOWN ? exit_event(tracker, thread, NULL) : NULL;
	case OWES_SIGNALS:
		return thread->signals.count ? signal_event(tracker, thread) : NULL;
	default:
		event = begin_event(tracker, thread,
				    debt == OWES_END ? SYS_EV_ENDED : SYS_EV_DETACHED);
		event->status = thread->status;
		remove_thread(tracker, thread);
		return event;
	}
}

static const struct sys_event *collect_debts(struct tracker *tracker)
{
	while (tracker->debtors_paid < tracker->debtors.count) {
		struct thread *thread =
			find_thread(tracker, tracker->debtors.items[tracker->debtors_paid]);
		const struct sys_event *event;

		if (!thread || !thread->debts)
			tracker->debtors_paid++;
		else if ((event = pay(tracker, thread)))
			return event;
	}
	tracker->debtors_paid = tracker->debtors.count = 0;
	return NULL;
}

/*
 * Records. A handler that needs other events to come first owes them and returns, and is called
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
	const struct sys_record *head = record->data, *parted = &thread->parted;

	/* The kernel pads a record by less than the alignment of a chunk. */
	*chunks = (struct chunk_list){ (const char *)record->data + header_size,
				       (record->size - header_size) & ~7UL };
	if (likely(!((head->event.flags | parted->event.flags) & SYS_MORE)))
		return true;
	if (!(parted->event.flags & SYS_MORE) || parted->serial != head->serial ||
	    parted->event.kind != head->event.kind ||
	    (parted->event.flags ^ head->event.flags) & SYS_AGAIN)
		thread->parts.len = 0;
	thread->parted = *head;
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
	thread->entry.head.event.time = tracker->time;
	thread->chunks.len = 0;
	strbuf_put(&thread->chunks, chunks.data, chunks.size);
	if (unlikely(thread->parts.capacity > KEPT_BUFFER_MAX))
		strbuf_deinit(&thread->parts);
	if (unlikely(record->head.event.flags & SYS_STASHED)) {
		captured_set(&tracker->entry, thread->chunks.data, thread->chunks.len);
		entered = captured_find(&tracker->entry, CHUNK_TIME, 0);
		thread->entry.head.event.time = entered ? entered->key : tracker->time;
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
			owe(tracker, thread, OWES_ENTRY | OWES_LOST_EXIT);
			return NULL;
		}
	}
	if (!take_chunks(tracker, thread, sizeof(*record), &chunks))
		return NULL;
	if (unlikely(again))
		complete_entry(tracker, thread, record, chunks);
	else if (!(flags & SYS_AGAIN) || flags & SYS_LATE)
		open_call(tracker, thread, record, chunks);
	if (thread->state != CALL_DEFERRED || flags & SYS_INCOMPLETE)
		return NULL;
	return entry_event(tracker, thread);
}

static const struct sys_event *handle_exit(struct tracker *tracker, struct thread *thread)
{
	const struct sys_exit_record *record = tracker->record->data;
	struct chunk_list chunks;

	if (unlikely(thread->state == CALL_DEFERRED))
		return entry_event(tracker, thread);
	if (!take_chunks(tracker, thread, sizeof(*record), &chunks) ||
	    !is_current_call(thread, &record->head))
		return NULL;
	/* Under ptrace, only the thread that takes a fatal signal would have got this far. */
	if (record->head.event.flags & SYS_KILLED && !thread->doomed)
		return NULL;
	captured_set(&tracker->exit, chunks.data, chunks.size);
	return exit_event(tracker, thread, record);
}

/* A signal takes effect between calls, so its line follows that of the call that it came in. */
static void add_signal(struct tracker *tracker, struct thread *thread,
		       const struct sys_task_record *record)
{
	bool early =
		record->head.event.flags & SYS_EARLY || record->head.tid != (uint32_t)thread->tid;

	vec_push(&thread->signals, *record);
	thread->doomed |= record->head.event.flags & SYS_FATAL;
	if (!early)
		owe(tracker, thread, OWES_ENTRY | OWES_LOST_EXIT | OWES_SIGNALS);
	else if (thread->state == CALL_NONE || thread->signals.count > WAITING_SIGNALS_MAX)
		owe(tracker, thread, OWES_ENTRY | OWES_SIGNALS);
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
	/* Signals that wait for a call which never returns would not have been delivered. */
	if (thread && thread->state != CALL_NONE && !thread->doomed)
		thread->signals.count = 0;
	if (thread && thread->tid == pid) {
		process->leader_ended = true;
		thread->status = record->value;
		owe(tracker, thread, OWES_ENTRY | OWES_SIGNALS);
	} else if (thread) {
		end_thread(tracker, thread, record->value);
	}
	end_leader_if_due(tracker, process);
}

/* A thread that calls execve takes the number of its leader, whose end is then never reported. */
static const struct sys_event *handle_renumbering(struct tracker *tracker,
						  const struct sys_task_record *record)
{
	struct thread *leader = find_thread(tracker, record->head.tid);
	struct thread *thread = find_thread(tracker, record->value);

	/* The printer knows the call by the former number. */
	if (thread && thread->state == CALL_DEFERRED && thread != leader)
		return entry_event(tracker, thread);
	tracker->record = NULL;
	if (leader)
		leader->process->leader_ended = leader->process->ended = false;
	if (!thread || thread == leader) {
		if (leader)
			owe(tracker, leader, OWES_LOST_EXIT);
		return NULL;
	}
	if (leader)
		remove_thread(tracker, leader);
	HASH_DEL(tracker->threads, thread);
	list_thread(tracker, thread, record->head.tid);
	begin_event(tracker, thread, SYS_EV_SUPERSEDED)->former_tid = record->value;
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
		set_comm(thread, record->comm);
		thread->last_nr = record->head.nr < 0 ? thread->last_nr : record->head.nr;
	}
	if (kind == SYS_RECORD_ENDED)
		handle_end(tracker, thread, record);
	else if (kind == SYS_RECORD_STOPPED)
		handle_stop(tracker, record);
	else if (kind == SYS_RECORD_SIGNAL && thread)
		add_signal(tracker, thread, record);
	return NULL;
}

static const struct sys_event *handle_record(struct tracker *tracker)
{
	const struct sys_record *head = tracker->record->data;
	const struct sys_task_record *task = tracker->record->data;
	enum sys_record_kind kind = head->event.kind;
	struct thread *thread = find_thread(tracker, head->tid);

	if (unlikely(kind > SYS_RECORD_EXIT) &&
	    (head->event.flags & SYS_UNTRACED || kind == SYS_RECORD_RENUMBERED))
		return handle_task(tracker, NULL);
	if (unlikely(!thread)) {
		thread = add_thread(tracker, head);
		if (kind > SYS_RECORD_EXIT)
			set_comm(thread, task->comm);
		return NULL;
	}
	/* The end of the thread that had this number before was lost. */
	if (unlikely(kind == SYS_RECORD_BORN && thread->heard)) {
		owe(tracker, thread, OWES_DETACH);
		return NULL;
	}
	thread->heard = true;
	if (kind == SYS_RECORD_ENTER)
		return handle_entry(tracker, thread);
	return kind == SYS_RECORD_EXIT ? handle_exit(tracker, thread) :
					 handle_task(tracker, thread);
}

const struct sys_event *tracker_next(struct tracker *tracker)
{
	const struct sys_event *event = NULL;

	while (!event && (tracker->record || tracker->debtors.count))
		event = unlikely(tracker->debtors.count) ? collect_debts(tracker) :
							   handle_record(tracker);
	return event;
}

void tracker_feed(struct tracker *tracker, const struct record *record)
{
	const struct event *event = record->data;

	if (record->size < sizeof(*event) ||
	    record->size < (event->kind == SYS_RECORD_ENTER ? sizeof(struct sys_enter_record) :
			    event->kind == SYS_RECORD_EXIT  ? sizeof(struct sys_exit_record) :
							      sizeof(struct sys_task_record)))
		return;
	tracker->record = record;
	tracker->time = MAX(tracker->time, record->time);
}

void tracker_attach(struct tracker *tracker, const struct sys_task_record *task, int threads,
		    const struct sys_enter_record *blocked)
{
	struct thread *thread;

	if (find_thread(tracker, task->head.tid))
		return;
	tracker->time = task->head.event.time;
	thread = add_thread(tracker, &task->head);
	thread->attached_with = threads;
	set_comm(thread, task->comm);
	if (blocked) {
		open_call(tracker, thread, blocked, (struct chunk_list){});
		chunks_add(&thread->chunks, CHUNK_IP, task->ip, NULL, 0);
	}
}

void tracker_catch_up(struct tracker *tracker, uint64_t now)
{
	for (struct thread *thread = tracker->threads; thread; thread = thread->hh.next) {
		if (thread->state == CALL_DEFERRED &&
		    thread->entry.head.event.time + PATIENCE_NS < now) {
			thread->blocked = true;
			owe(tracker, thread, OWES_ENTRY);
		}
	}
}

void tracker_leave(struct tracker *tracker, uint64_t now)
{
	tracker->time = MAX(tracker->time, now);
	for (struct thread *thread = tracker->threads; thread; thread = thread->hh.next) {
		thread->blocked = thread->state == CALL_DEFERRED;
		owe(tracker, thread,
		    OWES_ENTRY | OWES_SIGNALS | (is_ended_leader(thread) ? OWES_END : OWES_DETACH));
	}
}
