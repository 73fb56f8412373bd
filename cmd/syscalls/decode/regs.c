/* From registers to a call and its arguments. */
#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/decode/types.h"
#include "cmd/syscalls/decode/walk.h"
#include "core/base/macro.h"
#include "core/base/mem.h"
#include "core/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

static void unpack(struct sys_regs *regs, const struct sys_call *call)
{
	uint32_t words[SYS_ARGS];

	if (mem_read(regs->mem, regs->args[call->packed_at], words, call->packed_count * 4)) {
		/* socketcall can be shown as itself; the others have only their address to show. */
		regs->args_unread = call == regs->call;
		return;
	}
	for (unsigned int i = 0; i < SYS_ARGS; i++)
		regs->args[i] = i < call->packed_count ? words[i] : 0;
	regs->call = call;
}

void sys_regs_resolve(struct sys_regs *regs)
{
	const struct sys_call *call;

	regs->call = regs->operation ? sys_call_by_index(regs->abi, regs->nr) :
				       sys_call_by_number(regs->abi, regs->nr);
	regs->args_unread = false;
	if (regs->abi != ABI_COMPAT)
		return;
	for (unsigned int i = 0; i < ARRAY_SIZE(regs->args); i++)
		regs->args[i] = (uint32_t)regs->args[i];
	if (!regs->call)
		return;
	call = sys_subcall(regs->abi, regs->call, regs->args[0]);
	if (call->packed_count)
		unpack(regs, call);
	else
		regs->call = call;
}

int sys_regs_error(const struct sys_regs *regs)
{
	int64_t ret = abi_long(regs->abi, regs->ret);

	return ret < 0 && ret >= -ERRNO_MAX ? -ret : 0;
}

static uint64_t batch_bytes(const struct sys_regs *regs)
{
	uint64_t at = regs->args[1] + LAYOUT_OFFSET(regs->abi, mmsghdr, msg_len), bytes = 0;
	uint32_t length;

	for (int i = 0; i < regs->ret && !mem_read(regs->mem, at, &length, sizeof(length)); i++) {
		bytes += length;
		at += LAYOUT_SIZE(regs->abi, mmsghdr);
	}
	return bytes;
}

uint64_t sys_regs_bytes(const struct sys_regs *regs)
{
	if (!sys_call_is(regs->call, CALL_READS | CALL_WRITES | CALL_COPIES) ||
	    sys_regs_error(regs))
		return 0;
	if (sys_call_is(regs->call, CALL_MMSGHDR))
		return regs->mem ? batch_bytes(regs) : 0;
	return starts_with(regs->call->name, "mq_timedsend") ? regs->args[2] : (uint64_t)regs->ret;
}

const char *sys_regs_name(const struct sys_regs *regs, char buf[32])
{
	if (regs->call)
		return regs->call->name;
	snprintf(buf, 32, "syscall_%#" PRIx64, regs->nr);
	return buf;
}

static void add_arguments(const struct sys_regs *regs, const struct param *params,
			  unsigned int next, bool late_comma, struct arguments *arguments)
{
	enum abi abi = regs->abi;

	for (const struct param *param = params; param->type; param++) {
		unsigned int first = param_register(param, abi, next);
		const struct type *type = param->type;
		bool late = late_comma || type->flags & TYPE_LATE_COMMA;
		uint64_t value;

		next = first + type_registers(type, abi);
		while (type->kind == KIND_SWITCH) {
			const struct quantity *by = &type->length;
			const struct choice *choice = switch_find(
				type, abi, low_bytes(regs->args[by->arg], by->size[abi]));

			if (choice && choice->result)
				arguments->result = choice->result;
			type = choice ? choice->type : type->target;
			late |= type->flags & TYPE_LATE_COMMA;
		}
		if (type->kind == KIND_PARAMS)
			add_arguments(regs, type->params, first, late, arguments);
		if (!type_is_value(type) || first > SYS_ARG_SP ||
		    arguments->count == SYS_ARGUMENTS_MAX)
			continue;
		value = regs->args[first];
		if (type_registers(type, abi) == 2 && first < SYS_ARG_SP)
			value |= regs->args[first + 1] << 32;
		arguments->list[arguments->count++] = (struct argument){ param, type, value, late };
	}
}

static const struct param *const address_only = PARAM_LIST((args, t_addr));

void sys_regs_arguments(const struct sys_regs *regs, struct arguments *arguments)
{
	arguments->count = 0;
	arguments->result =
		regs->call && !regs->args_unread ? regs->call->signature->result : &r_int;
	if (regs->call)
		add_arguments(regs,
			      regs->args_unread ? address_only : regs->call->signature->params, 0,
			      false, arguments);
	if (unlikely(regs->operation) && regs->operation->partial && arguments->count)
		arguments->count =
			(arguments->list->type->flags & (TYPE_FD | TYPE_DIRFD)) == TYPE_FD;
}

struct visitor {
	struct decoder *d;
	bool (*visit)(const struct file_ref *, void *);
	void *context;
};

static bool visit_fd(const struct visitor *visitor, int fd)
{
	return fd >= 0 && visitor->visit(&(struct file_ref){ fd }, visitor->context);
}

/* The kernel looks only at the first `count` bits. */
static bool visit_fd_set(const struct visitor *visitor, uint64_t addr, uint64_t size,
			 uint64_t count)
{
	uint8_t bits[256];

	for (uint64_t at = 0; at < size; at += sizeof(bits)) {
		size_t chunk = MIN(size - at, sizeof(bits));

		if (decode_read(visitor->d, addr + at, bits, chunk))
			return false;
		for (size_t bit = 0; bit < chunk * 8 && at * 8 + bit < count; bit++)
			if (bits[bit / 8] & 1 << bit % 8 && visit_fd(visitor, at * 8 + bit))
				return true;
	}
	return false;
}

/* An array of structures that start with a descriptor, as poll's do. */
static bool visit_fd_array(const struct visitor *visitor, uint64_t addr, uint64_t size, size_t each)
{
	int fd;

	for (uint64_t at = 0; at < size; at += each) {
		if (decode_read(visitor->d, addr + at, &fd, sizeof(fd)))
			return false;
		if (visit_fd(visitor, fd))
			return true;
	}
	return false;
}

static bool visit_target(const struct visitor *visitor, const struct type *type, uint64_t addr)
{
	const struct type *of = type->kind == KIND_ARRAY ? type->target : &t_none;

	if (type->flags & TYPE_FD_SET)
		return visit_fd_set(visitor, addr, type_extent(visitor->d, type),
				    (uint32_t)visitor->d->regs->args[type->length.arg]);
	if (of->kind == KIND_STRUCT && of->fields && of->fields[0].type &&
	    of->fields[0].type->flags & TYPE_FD)
		return visit_fd_array(visitor, addr, type_extent(visitor->d, type),
				      type_size(of, visitor->d->regs->abi));
	return false;
}

bool sys_regs_files(const struct sys_regs *regs, bool (*visit)(const struct file_ref *, void *),
		    void *context)
{
	struct decoder d = { .regs = regs };
	const struct visitor visitor = { &d, visit, context };
	char path[PATH_MAX];
	int dir = AT_FDCWD;

	sys_regs_arguments(regs, &d.arguments);
	for (unsigned int i = 0; i < d.arguments.count; i++) {
		const struct type *type = d.arguments.list[i].type;
		uint64_t value = d.arguments.list[i].value;
		ssize_t len;

		if (type->flags & TYPE_DIRFD)
			dir = value;
		if (type->flags & TYPE_FD && visit_fd(&visitor, value))
			return true;
		if (type->kind != KIND_POINTER || type->direction == DIR_OUT)
			continue;
		if (!(type->target->flags & TYPE_PATH)) {
			if (value && visit_target(&visitor, type->target, value))
				return true;
			continue;
		}
		len = value ? read_string(regs->mem, value, path, sizeof(path)) : -EFAULT;
		if (len >= 0 && len < PATH_MAX &&
		    visit(&(struct file_ref){ dir, path, type->target->flags & TYPE_NOFOLLOW,
					      value },
			  context))
			return true;
		dir = AT_FDCWD;
	}
	return false;
}
