/* The state of an operation in flight, and the call that its SQE stands for. */
#pragma once

#include "bpf/syscalls/file.bpf.h"
#include "bpf/syscalls/rows.bpf.h"
#include "bpf/syscalls/uring/uring.h"

#define PF_IO_WORKER 0x10
#define FMODE_PREAD 0x8
#define FD_SEARCH_MAX 4096

const volatile struct uring_config uring SEC(".rodata.uring");

struct operation {
	struct uring_record record;
	struct io_ring_ctx *ring;
	void *mm, *async_data;
	__u64 stashed_at;
	__u32 sq_head; /* after its SQE */
	__u32 file_index, row, plan, settled;
	__u8 form_flags;
	bool dropped; /* it was counted as lost, or is not wanted */
	bool multishot;
};

/* By the request's address: all that are in flight in the traced processes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct operation);
} operations SEC(".maps");

struct multishot_key {
	struct io_ring_ctx *ring;
	__u64 user_data;
};

/* Only the last completion of such a request comes with its address. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct multishot_key);
	__type(value, __u64);
} multishots SEC(".maps");

static __always_inline struct operation *operation_find(__u64 request)
{
	return uring.enabled && state.rings_used ? bpf_map_lookup_elem(&operations, &request) :
						   NULL;
}

static __always_inline bool operation_is_here(const struct operation *op)
{
	return op->mm == BPF_CORE_READ(current_task(), mm);
}

/* From an SQE to a call */

static __always_inline __s64 file_number(int fd, bool fixed)
{
	return fixed && (__u32)fd < FIXED_FILES_MAX ? FD_FIXED + fd : fd;
}

/* Global, like the others below, so that it is verified once. */
__noinline int sqe_has_no_offset(__u64 request, int fd, __u64 offset)
{
	struct file *file = file_of(fd) ?: request_file((void *)request, fd);

	return offset == ~0ULL || (file && !(BPF_CORE_READ(file, f_mode) & FMODE_PREAD));
}

__noinline int sqe_list_values(struct capture *scratch, const struct sqe *sqe, __u64 request)
{
	__u64 *values;

	if (!scratch || !sqe)
		return 0;
	values = scratch->regs;
	values[SQE_ZERO] = 0;
	values[SQE_ONES] = ~0ULL;
	values[SQE_OPCODE] = sqe->opcode;
	values[SQE_IOPRIO] = sqe->ioprio;
	values[SQE_FD] = file_number(sqe->fd, sqe->flags & IOSQE_FIXED_FILE);
	values[SQE_NUMBER] = sqe->fd;
	values[SQE_OFF] = sqe->off;
	values[SQE_ADDR] = sqe->addr;
	values[SQE_LEN] = sqe->len;
	values[SQE_FLAGS] = sqe->op_flags;
	values[SQE_BUF_GROUP] = sqe->buf_group;
	values[SQE_FILE_INDEX] = sqe->file_index;
	values[SQE_ADDR_LEN] = (__u16)sqe->file_index;
	values[SQE_ADDR3] = sqe->addr3;
	values[SQE_NO_OFFSET] = sqe_has_no_offset(request, values[SQE_FD], sqe->off);
	values[SQE_CLOSED_FD] = sqe->file_index ? file_number(sqe->file_index - 1, true) : sqe->fd;
	values[SQE_SPLICE_FD] = file_number(sqe->file_index, sqe->op_flags & SPLICE_F_FD_IN_FIXED);
	values[SQE_SPLICE_FLAGS] = sqe->op_flags & ~SPLICE_F_FD_IN_FIXED;
	return 0;
}

_Static_assert(SQE_VALUES <= (int)PLAN_REGISTERS, "the machine's registers hold the values");

static __always_inline __u64 sqe_value(const struct capture *scratch, __u8 value)
{
	return scratch->regs[value % SQE_VALUES] >> (value & SQE_HIGH) / (SQE_HIGH / 32);
}

__noinline int operation_take_form(struct operation *op, const struct capture *scratch,
				   __u64 compat, __u64 opcode)
{
	const volatile struct uring_form *form;

	if (!op || !scratch)
		return 0;
	if (opcode >= URING_OPCODES)
		opcode = URING_OPCODES - 1;
	barrier_var(opcode);
	form = uring.forms[compat & 1][opcode];
	for (int i = 1; i < URING_FORMS && !sqe_value(scratch, form->when); i++)
		form++;
	for (size_t i = 0; i < sizeof(form->args); i++)
		op->record.call.args[i] = sqe_value(scratch, form->args[i]);
	op->record.call.head.nr = form->index;
	op->record.call.head.event.flags = compat * SYS_COMPAT;
	op->row = compat * SYS_ROWS + form->index;
	op->plan = form->plan;
	op->form_flags = form->flags;
	op->multishot = sqe_value(scratch, form->multishot) & form->multishot_mask;
	return 0;
}

/* What io_uring's own threads do is put down to the leader of their process. */
__noinline int operation_take_task(struct operation *op)
{
	struct task_struct *task = current_task();
	__u32 pid = current_pid(), tid;

	if (!op)
		return 0;
	if (BPF_CORE_READ(task, flags) & PF_IO_WORKER)
		task = BPF_CORE_READ(task, group_leader);
	tid = task_tid(task);
	op->record.call.head.pid = pid;
	op->record.call.head.tid = tid;
	op->mm = BPF_CORE_READ(current_task(), mm);
	op->dropped = !(row_at(op->row)->flags & ROW_WANTED) ||
		      (!thread_is_known(tid) && thread_is_left_out(pid, tid));
	if (config.comm)
		BPF_CORE_READ_STR_INTO(&op->record.comm, task, comm);
	return 0;
}

/* Without room for its state, the operation is counted as lost. */
__noinline int operation_create(__u64 ring, __u64 request, const struct sqe *sqe)
{
	struct workspace *space = workspace_for(WORK_ENTRY);
	struct operation *op;

	/* Every call on every CPU reads this cache line. */
	if (!state.rings_used)
		state.rings_used = true;
	bpf_map_update_elem(&operations, &request, spill.blank, BPF_ANY);
	op = bpf_map_lookup_elem(&operations, &request);
	if (!op || !space || !sqe) {
		state.operations_full = true;
		stream_count_lost();
		return 0;
	}
	op->ring = (void *)ring;
	op->sq_head = BPF_CORE_READ((struct io_ring_ctx *)ring, cached_sq_head);
	op->async_data = BPF_CORE_READ((struct io_kiocb *)request, async_data);
	op->file_index = sqe->file_index;
	op->record.request = request;
	op->record.user_data = sqe->user_data;
	op->record.opcode = sqe->opcode;
	op->record.sqe_flags = sqe->flags;
	op->record.call.head.serial = op->record.start = bpf_ktime_get_ns();
	sqe_list_values(&space->capture, sqe, request);
	operation_take_form(op, &space->capture, ring_is_compat((void *)ring), sqe->opcode);
	operation_take_task(op);
	if (sqe->flags & IOSQE_CQE_SKIP_SUCCESS)
		__sync_fetch_and_add(&state.skipping, 1);
	return 0;
}

static __always_inline void operation_list_multishot(struct operation *op)
{
	struct multishot_key key = { op->ring, op->record.user_data };

	bpf_map_update_elem(&multishots, &key, &op->record.request, BPF_ANY);
}

__noinline int operation_forget(struct operation *op)
{
	struct multishot_key key;
	__u64 request, *listed;

	if (!op)
		return 0;
	request = op->record.request;
	key = (struct multishot_key){ op->ring, op->record.user_data };
	listed = op->multishot ? bpf_map_lookup_elem(&multishots, &key) : NULL;
	if (listed && *listed == request)
		bpf_map_delete_elem(&multishots, &key);
	if (op->record.sqe_flags & IOSQE_CQE_SKIP_SUCCESS)
		__sync_fetch_and_add(&state.skipping, -1);
	if (config.stashes)
		bpf_map_delete_elem(&stashes, &request);
	bpf_map_delete_elem(&operations, &request);
	return 0;
}

struct fd_search {
	struct file *file;
	int fd;
};

static long try_fd(__u32 fd, struct fd_search *search)
{
	if (file_of(fd) != search->file)
		return false;
	search->fd = fd;
	return true;
}

/* A request does not keep its file's number. */
static __always_inline int request_find_fd(struct io_kiocb *request)
{
	struct fd_search search = { BPF_CORE_READ(request, file), FD_UNKNOWN };

	if (search.file && !(BPF_CORE_READ(request, flags) & IOSQE_FIXED_FILE))
		bpf_loop(FD_SEARCH_MAX, try_fd, &search, 0);
	return search.fd;
}

/* For a request whose SQE is gone: all that stays the same until it is freed. */
static __always_inline void recall_sqe(struct io_kiocb *request, struct sqe *sqe)
{
	*sqe = (struct sqe){ .opcode = BPF_CORE_READ(request, opcode),
			     .flags = BPF_CORE_READ(request, flags) & IOSQE_ALL,
			     .fd = request_find_fd(request),
			     .off = ~0ULL,
			     .user_data = BPF_CORE_READ(request, cqe.user_data) };
	if (sqe->opcode == IORING_OP_ACCEPT)
		sqe->file_index = BPF_CORE_READ((struct io_accept *)request, file_slot);
}

/* One whose SQE was changed too early is left to be found at its completion. */
__noinline int operation_submit(__u64 request)
{
	struct io_ring_ctx *ring = BPF_CORE_READ((struct io_kiocb *)request, ctx);
	struct operation *op;
	struct sqe sqe;

	if (!request_read_sqe((void *)request, &sqe))
		return 0;
	operation_create((__u64)ring, request, &sqe);
	op = operation_find(request);
	if (!op)
		return 0;
	if (op->multishot)
		operation_list_multishot(op);
	if (BPF_CORE_READ(ring, submit_state.link.head) || sqe.flags & IOSQE_IO_DRAIN)
		op->record.flags |= URING_LINKED;
	return 0;
}

/*
 * For a completion whose submission was not seen. `request` is 0 if more are to come. Returns the
 * operation's key in `key`.
 */
__noinline int operation_adopt(__u64 ring, __u64 request, __u64 user_data, __u64 *key)
{
	struct io_kiocb *found =
		request ? (void *)request : ring_find_poll((void *)ring, user_data);
	struct sqe sqe = { .opcode = URING_OPCODE_UNKNOWN, .user_data = user_data };
	struct operation *op;

	if (!key)
		return 0;
	*key = (__u64)found ?: ring;
	/* There was no room to list it, or it has been given another user_data. */
	if (operation_find(*key))
		return 0;
	if (found)
		recall_sqe(found, &sqe);
	operation_create(ring, *key, &sqe);
	op = operation_find(*key);
	if (!op)
		return 0;
	op->record.call.head.event.flags |= SYS_LATE | SYS_INCOMPLETE;
	op->record.flags |= URING_UNTIMED;
	op->multishot = found && !request;
	if (op->multishot)
		operation_list_multishot(op);
	return 0;
}
