#include "cmd/syscalls/bpf/operations.h"

#include "core/base/hash.h"

#include <linux/io_uring.h>
#include <utlist.h>

struct operation {
	struct uring_record record;    /* the latest */
	struct strbuf entry, exit;     /* their chunks */
	struct operation *prev, *next; /* in `waiting`, unless the first is NULL */
	UT_hash_handle hh;
};

static enum abi abi_of(const struct uring_record *record)
{
	return record->call.head.event.flags & SYS_COMPAT ? ABI_COMPAT : ABI_NATIVE;
}

static bool stands_for(const struct uring_record *record, uint32_t classes)
{
	return sys_call_is(sys_call_by_index(abi_of(record), record->call.head.nr), classes);
}

/* The tables */

static void operation_free(struct operation *op)
{
	if (!op)
		return;
	strbuf_deinit(&op->entry);
	strbuf_deinit(&op->exit);
	free(op);
}

static void stop_waiting(struct operations *self, struct operation *op)
{
	if (op->prev)
		DL_DELETE(self->waiting, op);
	op->prev = NULL;
}

/* It lasts until the next one ends, for the sake of its event. */
static void end_operation(struct operations *self, struct operation **table, struct operation *op)
{
	HASH_DEL(*table, op);
	stop_waiting(self, op);
	operation_free(TAKE(self->ended, op));
}

static struct operation *find_or_add(struct operations *self, struct operation **table,
				     const struct uring_record *record)
{
	struct operation *op;

	HASH_FIND(hh, *table, &record->request, sizeof(record->request), op);
	if (op && op->record.call.head.serial == record->call.head.serial)
		return op;
	/* Its completion was among the records that were lost. */
	if (op)
		end_operation(self, table, op);
	op = xnew(struct operation);
	op->record = *record;
	HASH_ADD(hh, *table, record.request, sizeof(record->request), op);
	DL_APPEND(self->waiting, op);
	return op;
}

/* Chunks. Of two for one address or descriptor, the first is found. */

/*
 * The kernel takes a request's paths and structures as it is submitted, but its data and its fixed
 * files only when it runs. By then the requests before it in a chain may have changed those.
 */
static bool is_taken_late(const struct uring_record *record, const struct chunk *chunk)
{
	if (chunk->kind == CHUNK_FILE || chunk->kind == CHUNK_SOCKET)
		return (int)chunk->key >= FD_FIXED;
	return chunk->kind == CHUNK_MEMORY && stands_for(record, CALL_WRITES) &&
	       !stands_for(record, CALL_MSGHDR) &&
	       !(stands_for(record, CALL_IOVEC) && chunk->key == record->call.args[1]);
}

static void put_late_chunks_first(struct operation *op, const struct captured *again)
{
	struct strbuf merged = {};
	const struct chunk *chunk;

	for (size_t at = 0; (chunk = chunk_at(again, at)); at += CHUNK_SPAN(chunk->size))
		if (is_taken_late(&op->record, chunk))
			chunks_add(&merged, chunk->kind, chunk->key, chunk + 1, chunk->size);
	strbuf_put(&merged, op->entry.data, op->entry.len);
	strbuf_deinit(&op->entry);
	op->entry = merged;
}

/* Events */

static struct sys_event *describe(struct operations *self, const struct operation *op, pid_t tid,
				  enum sys_event_kind kind)
{
	const struct uring_record *record = &op->record;

	self->details = (struct sys_operation){
		.user_data = record->user_data,
		.res = record->res,
		.cqe_flags = record->cqe_flags,
		.opcode = record->opcode,
		.sqe_flags = record->sqe_flags,
		.partial = record->call.head.event.flags & SYS_LATE,
		.terse = record->sqe_flags & IOSQE_BUFFER_SELECT &&
			 stands_for(record, CALL_IOVEC | CALL_MSGHDR),
		.untimed = record->flags & URING_UNTIMED,
	};
	self->event = (struct sys_event){
		.kind = kind,
		.pid = record->call.head.pid,
		.tid = tid,
		.comm = self->wants_comm ? memcpy(self->comm, record->comm, COMM_SIZE) : NULL,
		.time = record->start,
		.abi = abi_of(record),
		.nr = (uint32_t)record->call.head.nr,
		.entry = &self->entry->view,
		.operation = &self->details,
	};
	memcpy(self->event.args, record->call.args, sizeof(self->event.args));
	captured_set(self->entry, op->entry.data, op->entry.len);
	self->entry->live_tid = 0;
	return &self->event;
}

static const struct sys_event *complete(struct operations *self, struct operation *op, pid_t tid)
{
	struct sys_event *event = describe(self, op, tid, SYS_EV_CALL);
	struct strbuf *chunks = &self->scratch;

	/* The program may have reused its iovecs since it submitted them. */
	chunks->len = 0;
	if (stands_for(&op->record, CALL_IOVEC))
		strbuf_put(chunks, op->entry.data, op->entry.len);
	strbuf_put(chunks, op->exit.data, TAKE(op->exit.len, 0));
	captured_set(self->exit, chunks->data, chunks->len);
	event->exit = &self->exit->view;
	event->ret = op->record.ret;
	event->duration = op->record.duration;
	event->unavailable = op->record.flags & URING_NO_RESULT;
	op->record.start += op->record.duration;
	return event;
}

const struct sys_event *operations_feed(struct operations *self, struct operation **table,
					pid_t tid, const struct record *from)
{
	const struct uring_record *record = from->data;
	const struct captured chunks = { .chunks = (const char *)(record + 1),
					 .size = (from->size - sizeof(*record)) & ~7UL };
	const struct event *head = &record->call.head.event;
	struct operation *op = find_or_add(self, table, record);

	op->record = *record;
	if (head->flags & SYS_AGAIN && record->flags & URING_LINKED)
		put_late_chunks_first(op, &chunks);
	strbuf_put(head->kind == SYS_RECORD_SUBMITTED ? &op->entry : &op->exit, chunks.chunks,
		   chunks.size);
	if (head->kind == SYS_RECORD_SUBMITTED || head->flags & SYS_MORE)
		return NULL;
	if (record->flags & URING_GOES_ON)
		stop_waiting(self, op);
	else
		end_operation(self, table, op);
	return complete(self, op, tid);
}

const struct sys_event *operations_abandon(struct operations *self, struct operation **table,
					   pid_t tid, uint64_t now, enum sys_status why)
{
	struct operation *op = *table;
	struct sys_event *event = describe(self, op, tid, SYS_EV_ENTER);

	end_operation(self, table, op);
	self->details.cqe_flags = 0;
	event->abandoned = why;
	event->duration = now - MIN(now, event->time);
	return event;
}

const struct sys_record *operations_next_blocked(struct operations *self)
{
	struct operation *op = self->waiting;

	if (!op || op->record.start + self->blocked_time > self->now) {
		self->now = 0;
		return NULL;
	}
	stop_waiting(self, op);
	self->blocked = op;
	return &op->record.call.head;
}

const struct sys_event *operations_show_blocked(struct operations *self, pid_t tid)
{
	return describe(self, self->blocked, tid, SYS_EV_ENTER);
}

void operations_clear(struct operations *self, struct operation **table)
{
	while (*table)
		end_operation(self, table, *table);
}

void operations_keep_stacks(const struct operation *table, struct user_stacks *stacks)
{
	for (const struct operation *op = table; op; op = op->hh.next) {
		const struct captured entry = { .chunks = op->entry.data, .size = op->entry.len };
		const struct chunk *id = captured_find(&entry, CHUNK_STACK, 0);

		if (id)
			user_stacks_keep(stacks, id->key);
	}
}

void operations_init(struct operations *self, const struct sys_settings *settings,
		     struct captured *entry, struct captured *exit)
{
	*self = (struct operations){ .blocked_time = sys_blocked_time(&settings->filter),
				     .wants_comm = sys_wants_comm(settings),
				     .entry = entry,
				     .exit = exit };
}

void operations_deinit(struct operations *self)
{
	operation_free(self->ended);
	strbuf_deinit(&self->scratch);
}
