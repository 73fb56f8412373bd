#include "cmd/syscalls/bpf/uring.h"

#include "bpf/syscalls/uring/uring.h"
#include "core/base/log.h"
#include "core/base/text.h"

#include <linux/io_uring.h>

#define OPERATIONS_ON_DEMAND (1 << 17)
#define OPERATIONS_SET_ASIDE (1 << 14)
#define MULTISHOTS_SHARE 8

/* Each number is an enum sqe_value, as in struct uring_form. */
struct form {
	const struct signature *row;
	uint8_t args[SYS_ARGS]; /* one for each of the row's parameters */
	uint8_t when;		/* SQE_ZERO in an opcode's last form */
	uint8_t multishot, multishot_mask;
};

extern const struct signature call_accept4, call_bind, call_close, call_connect, call_epoll_ctl,
	call_epoll_wait, call_fadvise64, call_fallocate, call_fdatasync, call_fgetxattr,
	call_fsetxattr, call_fsync, call_ftruncate, call_futex_wait, call_futex_waitv,
	call_futex_wake, call_getxattr, call_linkat, call_listen, call_madvise, call_mkdirat,
	call_openat, call_openat2, call_pipe2, call_pread64, call_preadv, call_preadv2,
	call_pwrite64, call_pwritev, call_pwritev2, call_read, call_readv, call_recvfrom,
	call_recvmsg, call_renameat2, call_sendmsg, call_sendto, call_setxattr, call_shutdown,
	call_socket, call_statx, call_symlinkat, call_sync_file_range, call_tee, call_unlinkat,
	call_uring_async_cancel, call_uring_files_update, call_uring_fixed_fd_install,
	call_uring_io_uring_op, call_uring_link_timeout, call_uring_msg_ring, call_uring_nop,
	call_uring_pipe2, call_uring_poll_add, call_uring_poll_remove, call_uring_provide_buffers,
	call_uring_recv_zc, call_uring_remove_buffers, call_uring_splice, call_uring_timeout,
	call_uring_timeout_remove, call_uring_uring_cmd, call_waitid, call_write, call_writev;

/* clang-format off */
#define AS(row, ...) &call_##row, { __VA_ARGS__ }
#define MULTISHOT(value, mask) .multishot = (value), .multishot_mask = (mask)

#define TRANSFER(plain, positioned) \
	{ { AS(plain, SQE_FD, SQE_ADDR, SQE_LEN), SQE_NO_OFFSET }, \
	  { AS(positioned, SQE_FD, SQE_ADDR, SQE_LEN, SQE_OFF) } }
#define VECTOR(plain, positioned, flagged) \
	{ { AS(flagged, SQE_FD, SQE_ADDR, SQE_LEN, SQE_OFF, SQE_FLAGS), SQE_FLAGS }, \
	  { AS(plain, SQE_FD, SQE_ADDR, SQE_LEN), SQE_NO_OFFSET }, \
	  { AS(positioned, SQE_FD, SQE_ADDR, SQE_LEN, SQE_OFF) } }
#define SEND { { AS(sendto, SQE_FD, SQE_ADDR, SQE_LEN, SQE_FLAGS, SQE_OFF, SQE_ADDR_LEN) } }
#define SENDMSG { { AS(sendmsg, SQE_FD, SQE_ADDR, SQE_FLAGS) } }
#define URING_CMD { { AS(uring_uring_cmd, SQE_FD, SQE_OFF, SQE_FLAGS), MULTISHOT(SQE_FLAGS, 0x2) } }

/* The opcodes that Linux 6.1's headers lack. */
enum {
	OP_READ_MULTISHOT = 49, OP_WAITID, OP_FUTEX_WAIT, OP_FUTEX_WAKE, OP_FUTEX_WAITV,
	OP_FIXED_FD_INSTALL, OP_FTRUNCATE, OP_BIND, OP_LISTEN, OP_RECV_ZC, OP_EPOLL_WAIT,
	OP_READV_FIXED, OP_WRITEV_FIXED, OP_PIPE, OP_NOP128, OP_URING_CMD128, OP_UNKNOWN,
};

static const struct form forms[URING_OPCODES][URING_FORMS] = {
	[IORING_OP_NOP] = { { AS(uring_nop, SQE_ZERO) } },
	[IORING_OP_READV] = VECTOR(readv, preadv, preadv2),
	[IORING_OP_WRITEV] = VECTOR(writev, pwritev, pwritev2),
	[IORING_OP_FSYNC] =
		{ { AS(fdatasync, SQE_FD), SQE_FLAGS },
		  { AS(fsync, SQE_FD) } },
	[IORING_OP_READ_FIXED] = TRANSFER(read, pread64),
	[IORING_OP_WRITE_FIXED] = TRANSFER(write, pwrite64),
	[IORING_OP_POLL_ADD] =
		{ { AS(uring_poll_add, SQE_FD, SQE_FLAGS, SQE_LEN),
		    MULTISHOT(SQE_LEN, IORING_POLL_ADD_MULTI) } },
	[IORING_OP_POLL_REMOVE] = { { AS(uring_poll_remove, SQE_ADDR, SQE_LEN) } },
	[IORING_OP_SYNC_FILE_RANGE] =
		{ { AS(sync_file_range, SQE_FD, SQE_OFF, SQE_LEN, SQE_FLAGS) } },
	[IORING_OP_SENDMSG] = SENDMSG,
	[IORING_OP_RECVMSG] =
		{ { AS(recvmsg, SQE_FD, SQE_ADDR, SQE_FLAGS),
		    MULTISHOT(SQE_IOPRIO, IORING_RECV_MULTISHOT) } },
	[IORING_OP_TIMEOUT] =
		{ { AS(uring_timeout, SQE_ADDR, SQE_OFF, SQE_FLAGS),
		    MULTISHOT(SQE_FLAGS, 0x40) } },
	[IORING_OP_TIMEOUT_REMOVE] = { { AS(uring_timeout_remove, SQE_FLAGS, SQE_OFF, SQE_ADDR) } },
	[IORING_OP_ACCEPT] =
		{ { AS(accept4, SQE_FD, SQE_ADDR, SQE_FLAGS),
		    MULTISHOT(SQE_IOPRIO, IORING_ACCEPT_MULTISHOT) } },
	[IORING_OP_ASYNC_CANCEL] = { { AS(uring_async_cancel, SQE_FLAGS, SQE_NUMBER, SQE_ADDR) } },
	[IORING_OP_LINK_TIMEOUT] = { { AS(uring_link_timeout, SQE_ADDR, SQE_FLAGS) } },
	[IORING_OP_CONNECT] = { { AS(connect, SQE_FD, SQE_ADDR, SQE_OFF) } },
	[IORING_OP_FALLOCATE] = { { AS(fallocate, SQE_FD, SQE_LEN, SQE_OFF, SQE_ADDR) } },
	[IORING_OP_OPENAT] = { { AS(openat, SQE_FD, SQE_ADDR, SQE_FLAGS, SQE_LEN) } },
	[IORING_OP_CLOSE] = { { AS(close, SQE_CLOSED_FD) } },
	[IORING_OP_FILES_UPDATE] = { { AS(uring_files_update, SQE_ADDR, SQE_LEN, SQE_OFF) } },
	[IORING_OP_STATX] = { { AS(statx, SQE_FD, SQE_ADDR, SQE_FLAGS, SQE_LEN, SQE_OFF) } },
	[IORING_OP_READ] = TRANSFER(read, pread64),
	[IORING_OP_WRITE] = TRANSFER(write, pwrite64),
	[IORING_OP_FADVISE] =
		{ { AS(fadvise64, SQE_FD, SQE_OFF, SQE_ADDR, SQE_FLAGS), SQE_ADDR },
		  { AS(fadvise64, SQE_FD, SQE_OFF, SQE_LEN, SQE_FLAGS) } },
	[IORING_OP_MADVISE] =
		{ { AS(madvise, SQE_ADDR, SQE_OFF, SQE_FLAGS), SQE_OFF },
		  { AS(madvise, SQE_ADDR, SQE_LEN, SQE_FLAGS) } },
	[IORING_OP_SEND] = SEND,
	[IORING_OP_RECV] =
		{ { AS(recvfrom, SQE_FD, SQE_ADDR, SQE_LEN, SQE_FLAGS),
		    MULTISHOT(SQE_IOPRIO, IORING_RECV_MULTISHOT) } },
	[IORING_OP_OPENAT2] = { { AS(openat2, SQE_FD, SQE_ADDR, SQE_OFF, SQE_LEN) } },
	[IORING_OP_EPOLL_CTL] = { { AS(epoll_ctl, SQE_NUMBER, SQE_LEN, SQE_OFF, SQE_ADDR) } },
	[IORING_OP_SPLICE] =
		{ { AS(uring_splice, SQE_SPLICE_FD, SQE_ADDR, SQE_FD, SQE_OFF, SQE_LEN, SQE_SPLICE_FLAGS) } },
	[IORING_OP_PROVIDE_BUFFERS] =
		{ { AS(uring_provide_buffers, SQE_ADDR, SQE_LEN, SQE_NUMBER, SQE_BUF_GROUP, SQE_OFF) } },
	[IORING_OP_REMOVE_BUFFERS] = { { AS(uring_remove_buffers, SQE_NUMBER, SQE_BUF_GROUP) } },
	[IORING_OP_TEE] = { { AS(tee, SQE_SPLICE_FD, SQE_FD, SQE_LEN, SQE_SPLICE_FLAGS) } },
	[IORING_OP_SHUTDOWN] = { { AS(shutdown, SQE_FD, SQE_LEN) } },
	[IORING_OP_RENAMEAT] = { { AS(renameat2, SQE_FD, SQE_ADDR, SQE_LEN, SQE_OFF, SQE_FLAGS) } },
	[IORING_OP_UNLINKAT] = { { AS(unlinkat, SQE_FD, SQE_ADDR, SQE_FLAGS) } },
	[IORING_OP_MKDIRAT] = { { AS(mkdirat, SQE_FD, SQE_ADDR, SQE_LEN) } },
	[IORING_OP_SYMLINKAT] = { { AS(symlinkat, SQE_ADDR, SQE_FD, SQE_OFF) } },
	[IORING_OP_LINKAT] = { { AS(linkat, SQE_FD, SQE_ADDR, SQE_LEN, SQE_OFF, SQE_FLAGS) } },
	[IORING_OP_MSG_RING] =
		{ { AS(uring_msg_ring, SQE_FD, SQE_ADDR, SQE_LEN, SQE_OFF, SQE_FLAGS) } },
	[IORING_OP_FSETXATTR] =
		{ { AS(fsetxattr, SQE_FD, SQE_ADDR, SQE_OFF, SQE_LEN, SQE_FLAGS) } },
	[IORING_OP_SETXATTR] =
		{ { AS(setxattr, SQE_ADDR3, SQE_ADDR, SQE_OFF, SQE_LEN, SQE_FLAGS) } },
	[IORING_OP_FGETXATTR] = { { AS(fgetxattr, SQE_FD, SQE_ADDR, SQE_OFF, SQE_LEN) } },
	[IORING_OP_GETXATTR] = { { AS(getxattr, SQE_ADDR3, SQE_ADDR, SQE_OFF, SQE_LEN) } },
	[IORING_OP_SOCKET] = { { AS(socket, SQE_NUMBER, SQE_OFF, SQE_LEN) } },
	[IORING_OP_URING_CMD] = URING_CMD,
	[IORING_OP_SEND_ZC] = SEND,
	[IORING_OP_SENDMSG_ZC] = SENDMSG,
	[OP_READ_MULTISHOT] =
		{ { AS(read, SQE_FD, SQE_ADDR, SQE_LEN),
		    MULTISHOT(SQE_ONES, 1) } },
	[OP_WAITID] = { { AS(waitid, SQE_LEN, SQE_NUMBER, SQE_OFF, SQE_FILE_INDEX) } },
	[OP_FUTEX_WAIT] = { { AS(futex_wait, SQE_ADDR, SQE_OFF, SQE_ADDR3, SQE_NUMBER) } },
	[OP_FUTEX_WAKE] = { { AS(futex_wake, SQE_ADDR, SQE_ADDR3, SQE_OFF, SQE_NUMBER) } },
	[OP_FUTEX_WAITV] = { { AS(futex_waitv, SQE_ADDR, SQE_LEN) } },
	[OP_FIXED_FD_INSTALL] = { { AS(uring_fixed_fd_install, SQE_FD, SQE_FLAGS) } },
	[OP_FTRUNCATE] = { { AS(ftruncate, SQE_FD, SQE_OFF) } },
	[OP_BIND] = { { AS(bind, SQE_FD, SQE_ADDR, SQE_OFF) } },
	[OP_LISTEN] = { { AS(listen, SQE_FD, SQE_LEN) } },
	[OP_RECV_ZC] =
		{ { AS(uring_recv_zc, SQE_FD, SQE_LEN, SQE_FILE_INDEX),
		    MULTISHOT(SQE_ONES, 1) } },
	[OP_EPOLL_WAIT] = { { AS(epoll_wait, SQE_FD, SQE_ADDR, SQE_LEN, SQE_ONES) } },
	[OP_READV_FIXED] = VECTOR(readv, preadv, preadv2),
	[OP_WRITEV_FIXED] = VECTOR(writev, pwritev, pwritev2),
	[OP_PIPE] =
		{ { AS(uring_pipe2, SQE_ADDR, SQE_FLAGS), SQE_FILE_INDEX },
		  { AS(pipe2, SQE_ADDR, SQE_FLAGS) } },
	[OP_NOP128] = { { AS(uring_nop, SQE_ZERO) } },
	[OP_URING_CMD128] = URING_CMD,
	[OP_UNKNOWN] =
		{ { AS(uring_io_uring_op, SQE_OPCODE, SQE_NUMBER, SQE_OFF, SQE_ADDR, SQE_LEN, SQE_FLAGS) } },
};
/* clang-format on */

_Static_assert(OP_UNKNOWN == URING_OPCODES - 1, "the last form is for any opcode");

static const struct sys_call *call_of(enum abi abi, const struct signature *row)
{
	sys_for_each_call(call, abi)
		if (call->signature == row && !call->packed_count)
			return call;
	abort();
}

static void place_arguments(const struct form *form, enum abi abi, uint8_t *registers)
{
	const uint8_t *value = form->args;
	unsigned int next = 0;

	for (const struct param *param = form->row->params; param->type; param++, value++) {
		unsigned int first = param_register(param, abi, next);

		next = first + type_registers(param->type, abi);
		for (unsigned int i = first; i < next && i < SYS_ARGS; i++)
			registers[i] = *value | (i > first ? SQE_HIGH : 0);
	}
}

/* Returns whether its call is selected. */
static bool compile_form(const struct form *form, enum abi abi, const struct plans *plans,
			 struct uring_form *to)
{
	const struct sys_call *call = call_of(abi, form->row);
	const struct plan_row *row = &plans->rows[abi * SYS_ROWS + call->index];
	bool reads = sys_call_is(call, CALL_READS);

	*to = (struct uring_form){
		.plan = reads && sys_call_is(call, CALL_IOVEC) ? plans->read_vector[abi] :
								 row->start[PHASE_ENTER],
		.index = call->index,
		.flags = form->row->result->type->flags & TYPE_FD ? FORM_RETURNS_FD : 0,
		.when = form->when ?: SQE_ONES,
		.multishot = form->multishot,
		.multishot_mask = form->multishot_mask,
	};
	if (reads && !sys_call_is(call, CALL_IOVEC | CALL_MSGHDR))
		to->flags |= sys_call_is(call, CLASS_NETWORK) ? FORM_RECEIVES : FORM_READS;
	place_arguments(form, abi, to->args);
	/* Its second parameter is the address together with its length. */
	if (form->row == &call_accept4)
		to->args[2] = SQE_OFF;
	return row->flags & ROW_WANTED;
}

/* Returns whether any operation is selected. */
static bool compile_forms(const struct plans *plans, struct uring_config *config)
{
	bool wanted = false;

	for (enum abi abi = 0; abi < ABIS_TRACED; abi++)
		for (unsigned int opcode = 0; opcode < URING_OPCODES; opcode++)
			for (unsigned int i = 0; i < URING_FORMS && forms[opcode][i].row; i++)
				wanted |= compile_form(&forms[opcode][i], abi, plans,
						       &config->forms[abi][opcode][i]);
	return wanted;
}

/* Before 6.0 the tracepoint had other arguments. */
static const char *submission_event(const struct slim_types *types)
{
	if (slim_types_tracepoint_args(types, "io_uring_submit_req"))
		return "io_uring_submit_req";
	if (slim_types_tracepoint_args(types, "io_uring_submit_sqe") == 2)
		return "io_uring_submit_sqe";
	return NULL;
}

static struct bpf_program *program(const struct uring_probes *probes, const char *name)
{
	return bpf_object__find_program_by_name(probes->obj, name);
}

static struct bpf_program *program_for(const struct uring_probes *probes, enum uring_event event)
{
	static const char *const own[URING_EVENTS] = { "on_submit", "on_refusal", "on_complete" };

	return program(probes, probes->tagged ? "on_uring_event" : own[event]);
}

static void shape(const struct uring_probes *probes)
{
	uint32_t capacity = loader_capacity(OPERATIONS_ON_DEMAND, OPERATIONS_SET_ASIDE);

	for (enum uring_event event = 0; event < URING_EVENTS; event++)
		bpf_program__set_autoload(program_for(probes, event), true);
	bpf_program__set_autoload(program(probes, "on_new_ring"), true);
	bpf_program__set_autoload(program(probes, "send_hanging_operations"),
				  bpf_program__autoload(program(probes, "send_hanging_calls")));
	loader_size_hash(bpf_object__find_map_by_name(probes->obj, "operations"), capacity);
	loader_size_hash(bpf_object__find_map_by_name(probes->obj, "multishots"),
			 capacity / MULTISHOTS_SHARE);
}

static int set_constants(const struct uring_probes *probes, const char *section, const void *data,
			 size_t size)
{
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(probes->obj, section), data,
				       size))
		return log_errno("cannot configure the probes for io_uring");
	return 0;
}

static int report_ring_calls(const struct uring_probes *probes, struct plans *plans)
{
	for (enum abi abi = 0; abi < ABIS_TRACED; abi++)
		sys_for_each_call(call, abi)
			if (sys_call_is(call, CALL_SUBMITS))
				plans->rows[abi * SYS_ROWS + call->index].flags |= ROW_WANTED;
	return set_constants(probes, ".rodata.rows", plans->rows, sizeof(plans->rows));
}

int uring_configure(struct uring_probes *probes, struct bpf_object *obj,
		    const struct sys_config *sys, struct plans *plans, struct slim_types *types)
{
	struct uring_config config = { .enabled = true };
	int err;

	probes->obj = obj;
	if (sys->history || !compile_forms(plans, &config))
		return 0;
	err = slim_types_read_kernel(types);
	if (err)
		return err;
	probes->submission_event = submission_event(types);
	if (!probes->submission_event) {
		probes->lack = "cannot be seen on this kernel. They need Linux 6.0.";
		return sys->counts ? 0 : report_ring_calls(probes, plans);
	}
	config.enter_number = sys_call_by_name(ABI_NATIVE, "io_uring_enter")->index;
	config.passes_cqe = slim_types_tracepoint_args(types, "io_uring_complete") == 3;
	probes->tagged = tracepoints_have_tags(types);
	shape(probes);
	return set_constants(probes, ".rodata.uring", &config, sizeof(config));
}

int uring_attach(const struct uring_probes *probes, struct links *links)
{
	const char *names[URING_EVENTS] = { probes->submission_event, "io_uring_req_failed",
					    "io_uring_complete" };
	int err = 0;

	for (enum uring_event event = 0; probes->submission_event && event < URING_EVENTS; event++)
		err = err   ?:
			      loader_attach_to(probes->obj, program_for(probes, event),
					       names[event], probes->tagged ? event : 0, links);
	return err;
}
