#include "cmd/syscalls/bpf/plan.h"

#include "cmd/syscalls/bpf/walks.h"
#include "cmd/syscalls/decode/types.h"

#include <fcntl.h>
#include <sys/uio.h>

_Static_assert(SYS_ROWS == SYS_INDEX_LIMIT + 1 && SYS_ROW_NUMBERS == SYS_NR_LIMIT &&
		       SYS_ROW_ABIS == ABI_COUNT && SYS_REGISTERS == SYS_ARG_SP + 1,
	       "the BPF side lays out its rows as the table does");

struct compiler {
	struct assembler a;
	const struct sys_settings *settings;
	enum abi abi;
	enum plan_phase phase;
	bool full;   /* -v applies */
	bool dumped; /* -e read= or -e write= may want all of the data */
	const struct sys_call *call;
	bool anchored;	    /* the next path has a descriptor for its directory... */
	uint8_t anchor;	    /* ...in this register */
	unsigned int wants; /* of each descriptor: enum file_want */
};

/* Something to capture, in one of the three positions that a type can have. */
struct item {
	void (*compile)(struct compiler *c, const struct type *type, const struct item *item);
	struct place parent; /* the structure that siblings are members of */
	uint8_t reg;	     /* of a parameter; of the address of a pointer's target */
	struct place at;     /* of a member */
	size_t size;	     /* of a member */
};

static void compile_target(struct compiler *c, const struct type *type, const struct item *item);
static void compile_member(struct compiler *c, const struct type *type, const struct item *item);
static void compile_params(struct compiler *c, const struct param *params, unsigned int next);

static bool at_exit(const struct compiler *c)
{
	return c->phase == PHASE_SUCCESS || c->phase == PHASE_FAILURE;
}

/* Amounts */

static struct amount quantity(struct compiler *c, const struct quantity *of, struct place parent)
{
	uint8_t size = of->size[c->abi], reg = REG_ZERO;

	switch (of->from) {
	case FROM_CONST:
		return (struct amount){ REG_ONES, of->value };
	case FROM_ARG:
		reg = of->arg;
		if (size < abi_word(c->abi)) {
			reg = asm_copy_of(&c->a, reg, 0);
			asm_op(&c->a, OP_AND, reg, REG_ZERO, (1ULL << size * 8) - 1);
		}
		break;
	case FROM_RET:
		reg = c->phase == PHASE_SUCCESS ? REG_RET : REG_ZERO;
		break;
	case FROM_FIELD:
		reg = asm_load(&c->a, parent.base, parent.offset + of->offset[c->abi], size);
		break;
	case FROM_DEREF:
		reg = asm_load(&c->a, of->arg, 0, sizeof(uint32_t));
		break;
	default:
		reg = REG_ONES;
	}
	return (struct amount){ reg, NO_LIMIT };
}

/* A type's length, in elements of `each` bytes. */
static struct amount element_count(struct compiler *c, const struct type *type, size_t each,
				   struct place parent)
{
	struct amount count = quantity(c, &type->length, parent);
	unsigned int word = abi_word(c->abi);

	if (type->length.unit == UNIT_BITS)
		count = amount_scaled(&c->a, count, word * 8 - 1, word * 8, word);
	if (type->length.unit != UNIT_ELEMENTS)
		count = amount_scaled(&c->a, count, 0, each, 1);
	return amount_at_most(count, type->max ? type->max / each : NO_LIMIT);
}

/* How much of a string or buffer is read. One byte more shows whether the rest is a NUL, or
 * unmapped. */
static uint64_t byte_limit(const struct compiler *c, const struct type *type)
{
	if (type->flags & TYPE_PATH)
		return PATH_MAX;
	if (type->flags & (TYPE_WHOLE | TYPE_FD_SET) || type->show_data || c->dumped)
		return NO_LIMIT;
	return c->settings->format.string_limit + 1;
}

static uint64_t element_limit(const struct compiler *c, const struct type *type)
{
	if (type->flags & TYPE_WHOLE || type->show_data || c->full || c->dumped)
		return NO_LIMIT;
	/* One more is read, to see whether its address is good. */
	return c->settings->format.string_limit + 1;
}

/* A register that is 1 if the buffer goes to or comes from a netlink socket, and else 0. */
static uint8_t capture_socket(struct compiler *c, const struct type *type)
{
	uint8_t reg;

	if (!(type->flags & TYPE_SOCKET_DATA))
		return REG_ZERO;
	reg = asm_register(&c->a);
	asm_sized(&c->a, OP_FILE, reg, 0, 0, WANT_NETLINK);
	return reg;
}

/* The limit of a buffer that is shown whole if the call's socket is a netlink one. */
static struct amount data_limit(struct compiler *c, const struct type *type, uint8_t netlink)
{
	uint64_t limit = byte_limit(c, type);
	uint8_t reg;

	if (netlink == REG_ZERO || limit == NO_LIMIT)
		return (struct amount){ REG_ONES, limit };
	reg = asm_copy_of(&c->a, netlink, 0);
	asm_op(&c->a, OP_MULTIPLY, reg, REG_ZERO, UINT32_MAX);
	asm_op(&c->a, OP_ADD, reg, REG_ZERO, limit);
	return (struct amount){ reg, NO_LIMIT };
}

/* Only at the entry: by the exit, a number may stand for another file. */
static void capture_netlink_fds(struct compiler *c, uint8_t netlink, uint8_t address,
				struct amount size, uint32_t end)
{
	if (netlink == REG_ZERO || c->phase != PHASE_ENTER || !c->settings->format.fd_details)
		return;
	asm_jump(&c->a, OP_JUMP_EQUAL, netlink, REG_ZERO, 0, end);
	walk_netlink(&c->a, address, size, c->wants);
}

/* Switches */

static void compile_item(struct compiler *c, const struct type *type, const struct item *item);

static void capture_pid(struct compiler *c, uint8_t reg)
{
	if (c->settings->format.pid_details)
		asm_sized(&c->a, OP_PID, REG_SCRATCH, reg, 0, 0);
}

static void capture_result(struct compiler *c, const struct result *result)
{
	if (result && result->type->flags & TYPE_PID && c->phase == PHASE_SUCCESS)
		capture_pid(c, REG_RET);
	if (result && result->type->flags & TYPE_FD && c->phase == PHASE_SUCCESS)
		asm_capture_fd(&c->a, REG_RET, 0, c->wants);
}

/* The cases come first, then the search for the right one, then what to do without one. */
static void compile_switch(struct compiler *c, const struct type *type, const struct item *item)
{
	_cleanup_(vec_deinitp) VEC(struct asm_case) cases = {};
	uint32_t search = asm_label(&c->a), otherwise = asm_label(&c->a), end = asm_label(&c->a);
	const bool anchored = c->anchored;
	struct asm_scope scope;
	uint8_t selector;

	asm_goto(&c->a, search);
	for (const struct choice *choice = type->cases; choice->type; choice++) {
		uint32_t label;

		if (choice->abis && !(choice->abis & 1 << c->abi))
			continue;
		scope = asm_scope(&c->a);
		label = asm_label(&c->a);
		asm_place(&c->a, label);
		compile_item(c, choice->type, item);
		c->anchored = anchored;
		capture_result(c, choice->result);
		/* A case with nothing to capture is left to the default, which can do no harm. */
		if (asm_end_scope(&c->a, scope)) {
			asm_goto(&c->a, end);
			vec_push(&cases, { choice->value, label });
		}
	}

	asm_place(&c->a, search);
	if (cases.count) {
		unsigned int registers = c->a.registers;

		selector = amount_register(&c->a, quantity(c, &type->length, item->parent));
		if (type->mask)
			asm_op(&c->a, OP_AND, selector, REG_ZERO, type->mask);
		asm_dispatch(&c->a, selector, cases.items, cases.count, otherwise);
		c->a.registers = registers;
	}
	asm_place(&c->a, otherwise);
	compile_item(c, type->target, item);
	asm_place(&c->a, end);
}

static void compile_item(struct compiler *c, const struct type *type, const struct item *item)
{
	struct asm_scope scope = asm_scope(&c->a);

	if (type->kind == KIND_SWITCH)
		compile_switch(c, type, item);
	else
		item->compile(c, type, item);
	asm_end_scope(&c->a, scope);
}

/* What lies inside memory that has been captured */

static void compile_inside(struct compiler *c, const struct type *type, struct place at,
			   size_t size, struct place parent)
{
	compile_item(c, type, &(struct item){ compile_member, parent, .at = at, .size = size });
}

static void compile_elements(struct compiler *c, const struct type *of, struct place first,
			     struct amount span, struct place parent)
{
	size_t each = type_size(of, c->abi);
	struct loop loop = loop_begin(&c->a, first, span);

	compile_inside(c, of, (struct place){ loop.at }, each, parent);
	loop_end(&c->a, &loop, REG_ZERO, each);
}

/*
 * Ends at the first element that is zero, which is copied too. `of` may be NULL. The array comes
 * before what it points to, so that as much as fits can be shown.
 */
static void compile_terminated(struct compiler *c, const struct type *of, size_t each,
			       uint64_t limit, const struct item *item)
{
	uint32_t top = asm_label(&c->a), last = asm_label(&c->a), end = asm_label(&c->a);
	uint8_t size = asm_copy_of(&c->a, item->reg, -each);
	struct amount copied;

	asm_place(&c->a, top);
	asm_op(&c->a, OP_ADD, size, REG_ZERO, each);
	if (limit != NO_LIMIT)
		asm_jump(&c->a, OP_JUMP_EQUAL, size, item->reg, limit * each, last);
	for (size_t done = 0; done < each; done += sizeof(uint64_t)) {
		asm_sized(&c->a, OP_LOAD, REG_SCRATCH, size, done,
			  MIN(each - done, sizeof(uint64_t)));
		asm_jump(&c->a, OP_JUMP_BELOW, REG_ZERO, REG_SCRATCH, 0, top);
	}
	asm_place(&c->a, last);
	asm_op(&c->a, OP_SUBTRACT, size, item->reg, -each);
	copied = asm_capture(&c->a, OP_COPY, item->reg, (struct amount){ size, NO_LIMIT }, end);
	if (of)
		compile_elements(c, of, (struct place){ item->reg }, copied, item->parent);
	asm_place(&c->a, end);
}

static void compile_pointer(struct compiler *c, const struct type *type, uint8_t address,
			    struct place parent)
{
	const struct item item = { compile_target, parent, address };
	const struct type *target = type->target;

	if (!(type->flags & TYPE_IF_VERBOSE) || c->full)
		compile_item(c, target, &item);
	else if (target->length.from == FROM_TERMINATOR)
		compile_terminated(c, NULL, type_size(target->target, c->abi), NO_LIMIT, &item);
}

static void compile_member(struct compiler *c, const struct type *type, const struct item *item)
{
	struct place at = item->at;

	if (type->kind == KIND_POINTER) {
		/* A 32-bit task's pointer may be in a member of 64 bits. */
		size_t size = item->size == 8 || item->size == 4 ? item->size : type->size[c->abi];

		compile_pointer(c, type, asm_load(&c->a, at.base, at.offset, size), item->parent);
	} else if (type->flags & TYPE_FD) {
		asm_capture_fd(&c->a,
			       asm_load(&c->a, at.base, at.offset, MIN(item->size, sizeof(int))), 0,
			       c->wants);
	} else if (type->flags & TYPE_PID || type == &t_siginfo) {
		size_t offset = type == &t_siginfo ? SIGINFO_PID_AT(c->abi) : 0;

		capture_pid(c, asm_load(&c->a, at.base, at.offset + offset, sizeof(int)));
	} else if (type->kind == KIND_ARRAY) {
		compile_elements(c, type->target, at, (struct amount){ REG_ONES, item->size },
				 item->parent);
	} else if (type->kind == KIND_STRUCT) {
		for (const struct field *field = type->fields; field && field->type; field++)
			if (c->full || !(field->when & IF_VERBOSE))
				compile_inside(c, field->type,
					       (struct place){ at.base,
							       at.offset + field->offset[c->abi] },
					       field->size[c->abi], at);
	}
}

/* What a pointer leads to */

static void compile_iovec(struct compiler *c, const struct type *type, const struct item *item,
			  uint32_t end)
{
	const unsigned int word = abi_word(c->abi);
	struct amount count = element_count(c, type, 2 * word, item->parent);
	struct amount span =
		amount_scaled(&c->a, amount_at_most(count, element_limit(c, type)), 0, 1, 2 * word);
	const uint8_t netlink = capture_socket(c, type);
	struct amount limit = data_limit(c, type, netlink), copied;
	/* In a batch of messages the return value counts those, not bytes. */
	bool bounded = c->phase == PHASE_SUCCESS && !c->a.loops;
	uint8_t left = bounded ? asm_copy_of(&c->a, REG_RET, 0) : REG_ONES, base, length;
	uint32_t next = asm_label(&c->a);
	struct loop loop;

	span = asm_capture(&c->a, OP_COPY, item->reg, span, end);
	loop = loop_begin(&c->a, (struct place){ item->reg }, span);
	base = asm_load(&c->a, loop.at, 0, word);
	length = asm_load(&c->a, loop.at, word, word);
	if (bounded) {
		asm_op(&c->a, OP_MIN, length, left, 0);
		asm_op(&c->a, OP_SUBTRACT, left, length, 0);
	}
	if (limit.reg != REG_ONES)
		asm_op(&c->a, OP_MIN, length, limit.reg, 0);
	copied = asm_capture(&c->a, OP_COPY, base, (struct amount){ length, limit.limit }, next);
	capture_netlink_fds(c, netlink, base, copied, next);
	asm_place(&c->a, next);
	loop_end(&c->a, &loop, REG_ZERO, 2 * word);
}

static void compile_array(struct compiler *c, const struct type *type, const struct item *item,
			  uint32_t end)
{
	size_t each = type_size(type->target, c->abi);
	const struct field *first = type->target->kind == KIND_STRUCT ? type->target->fields : NULL;
	uint64_t limit = element_limit(c, type);
	struct amount span;

	if (type->length.from == FROM_TERMINATOR) {
		compile_terminated(c, type->target, each, limit, item);
		return;
	}
	/* Filters, and the note on a result, look at every descriptor of a poll(). */
	if (first && first->type && first->type->flags & TYPE_FD)
		limit = NO_LIMIT;
	/* The bytes of a batch are the sum of its messages'. */
	if (c->settings->summary.by && sys_call_is(c->call, CALL_MMSGHDR))
		limit = NO_LIMIT;
	span = amount_scaled(&c->a,
			     amount_at_most(element_count(c, type, each, item->parent), limit), 0,
			     1, each);
	span = asm_capture(&c->a, OP_COPY, item->reg, span, end);
	compile_elements(c, type->target, (struct place){ item->reg }, span, item->parent);
}

static void compile_bytes(struct compiler *c, const struct type *type, const struct item *item,
			  uint32_t end)
{
	const uint8_t netlink = capture_socket(c, type);
	struct type widened = *type;
	struct amount size;

	/* A pointer's hook may show what it does not know as plain bytes, which only -s limits. */
	if (type->max && !type->show_data)
		widened.max = MAX(type->max, c->settings->format.string_limit + sizeof(long));
	size = element_count(c, &widened, 1, item->parent);
	size = amount_lesser(&c->a, size, data_limit(c, type, netlink));
	size = asm_capture(&c->a,
			   type->kind == KIND_STRING && !type->show_data ? OP_STRING : OP_COPY,
			   item->reg, size, end);
	if (type->target)
		compile_inside(c, type->target, (struct place){ item->reg },
			       type->target->size[c->abi], item->parent);
	if (type->flags & TYPE_FD_SET)
		walk_fd_set(&c->a, item->reg, size, c->wants);
	if (type->flags & TYPE_CONTROL)
		walk_rights(&c->a, item->reg, size, c->wants, abi_word(c->abi));
	capture_netlink_fds(c, netlink, item->reg, size, end);
}

/* A structure or a number. */
static struct amount extent(struct compiler *c, const struct type *type, struct place parent)
{
	size_t known = type->size[c->abi];

	if (!type->length.from)
		return (struct amount){ REG_ONES, known };
	return amount_at_most(element_count(c, type, 1, parent),
			      type->max || !known ? NO_LIMIT : known);
}

static void compile_target(struct compiler *c, const struct type *type, const struct item *item)
{
	uint32_t end = asm_label(&c->a);

	switch (type->kind) {
	case KIND_NONE:
		break;
	case KIND_STRING:
	case KIND_BYTES:
		compile_bytes(c, type, item, end);
		break;
	case KIND_ARRAY:
		compile_array(c, type, item, end);
		break;
	case KIND_IOVEC:
		compile_iovec(c, type, item, end);
		break;
	default:
		asm_capture(&c->a, OP_COPY, item->reg, extent(c, type, item->parent), end);
		compile_inside(c, type, (struct place){ item->reg }, type->size[c->abi],
			       item->parent);
		if (type->kind == KIND_STRUCT && type->target)
			compile_item(c, type->target,
				     &(struct item){
					     compile_target,
					     { item->reg },
					     asm_copy_of(&c->a, item->reg, type->size[c->abi]) });
	}
	asm_place(&c->a, end);
}

/* The target alone, without what it points to. */
static void compile_shallow(struct compiler *c, const struct type *type, const struct item *item)
{
	uint32_t end = asm_label(&c->a);
	size_t each = type->kind == KIND_ARRAY ? type_size(type->target, c->abi) :
		      type->kind == KIND_IOVEC ? 2 * abi_word(c->abi) :
						 0;

	asm_capture(&c->a, OP_COPY, item->reg,
		    each ? amount_scaled(&c->a, element_count(c, type, each, item->parent), 0, 1,
					 each) :
			   extent(c, type, item->parent),
		    end);
	asm_place(&c->a, end);
}

/* Parameters */

static bool is_read_now(const struct compiler *c, const struct type *pointer)
{
	enum direction direction = pointer->direction;

	switch (c->phase) {
	case PHASE_ENTER:
		return direction != DIR_OUT;
	case PHASE_AGAIN:
		return direction == DIR_IN || direction == DIR_IN_AGAIN;
	case PHASE_SUCCESS:
		return direction != DIR_IN || pointer->target->length.from == FROM_RET;
	default:
		return pointer->flags & TYPE_ON_ERROR;
	}
}

/* After these, a path would be looked up from another place than it was. */
static bool changes_directory(const struct sys_call *call)
{
	return !strcmp(call->name, "chdir") || !strcmp(call->name, "chroot") ||
	       !strcmp(call->name, "pivot_root");
}

static void capture_lookup(struct compiler *c, const struct type *type, uint8_t path, uint8_t dir)
{
	unsigned int how = (type->flags & TYPE_NOFOLLOW ? LOOKUP_NOFOLLOW : 0) |
			   (c->phase == PHASE_AGAIN ? LOOKUP_LAST_TRY : 0);

	asm_sized(&c->a, OP_LOOKUP, dir, path, 0, how);
}

/* Filters and --failures need to know where a path starts from, and filters where it leads. */
static void capture_place(struct compiler *c, const struct type *type, uint8_t path)
{
	const struct sys_settings *settings = c->settings;
	bool anchored = TAKE(c->anchored, false);
	uint32_t absolute = asm_label(&c->a);

	if (at_exit(c) || !(sys_names_subjects(settings) || sys_filters_paths(&settings->filter)))
		return;
	if (!anchored) {
		asm_jump(&c->a, OP_JUMP_EQUAL, asm_load(&c->a, path, 0, 1), REG_ZERO, '/',
			 absolute);
		asm_capture_fd(&c->a, REG_ZERO, AT_FDCWD, c->wants);
		asm_place(&c->a, absolute);
	}
	if (sys_filters_paths(&settings->filter) &&
	    !(c->phase == PHASE_AGAIN && changes_directory(c->call)))
		capture_lookup(c, type, path,
			       anchored ? c->anchor : asm_copy_of(&c->a, REG_ZERO, AT_FDCWD));
}

static void compile_param(struct compiler *c, const struct type *type, const struct item *item)
{
	if (type->kind == KIND_PARAMS) {
		compile_params(c, type->params, item->reg);
	} else if (item->reg > SYS_ARG_SP) {
		return;
	} else if (type->flags & TYPE_FD) {
		c->anchored = type->flags & TYPE_DIRFD;
		c->anchor = item->reg;
		if (!at_exit(c))
			asm_capture_fd(&c->a, item->reg, 0, c->wants);
	} else if (type->flags & TYPE_FOREIGN && c->wants && !at_exit(c)) {
		if (type->flags & TYPE_PID)
			asm_op(&c->a, OP_PID, REG_SCRATCH, item->reg, 0);
		else
			asm_capture_fd(&c->a, item->reg, 0, c->wants);
	} else if (type->flags & TYPE_PID) {
		if (!at_exit(c))
			capture_pid(c, item->reg);
	} else if (type->kind != KIND_POINTER || !is_read_now(c, type)) {
		return;
	} else if (type->direction == DIR_UPDATE && !at_exit(c)) {
		compile_item(c, type->target, &(struct item){ compile_shallow, .reg = item->reg });
	} else {
		if (type->target->flags & TYPE_PATH)
			capture_place(c, type->target, item->reg);
		compile_pointer(c, type, item->reg, item->parent);
	}
}

static void compile_params(struct compiler *c, const struct param *params, unsigned int next)
{
	for (const struct param *param = params; param->type; param++) {
		unsigned int first = param_register(param, c->abi, next);

		compile_item(c, param->type, &(struct item){ compile_param, { REG_ZERO }, first });
		next = first + type_registers(param->type, c->abi);
	}
}

/* Calls */

static void unpack_arguments(struct compiler *c, const struct sys_call *call, uint32_t end)
{
	const unsigned int word = abi_word(c->abi);
	uint8_t block = asm_copy_of(&c->a, call->packed_at, 0);

	if (!at_exit(c))
		asm_capture(&c->a, OP_COPY, block,
			    (struct amount){ REG_ONES, call->packed_count * word }, end);
	for (unsigned int i = 0; i < call->packed_count; i++)
		asm_sized(&c->a, OP_LOAD, i, block, i * word, word);
}

static uint32_t compile_call(struct compiler *c, const struct sys_call *call, enum plan_phase phase)
{
	struct asm_scope scope = asm_scope(&c->a);
	uint32_t end = asm_label(&c->a);

	c->call = call;
	c->phase = phase;
	c->anchored = false;
	if (sys_names_subjects(c->settings) && phase <= PHASE_AGAIN &&
	    (sys_call_is(call, CLASS_FILE) || sys_call_is(call, CLASS_NETWORK)))
		asm_capture_fd(&c->a, REG_ZERO, FD_ROOT, c->wants);
	/* A Unix socket's path may be relative. */
	if (sys_names_subjects(c->settings) && phase <= PHASE_AGAIN &&
	    !strcmp(call->name, "connect"))
		asm_capture_fd(&c->a, REG_ZERO, AT_FDCWD, c->wants);
	if (call->packed_count)
		unpack_arguments(c, call, end);
	compile_params(c, call->signature->params, 0);
	capture_result(c, call->signature->result);
	asm_place(&c->a, end);
	return asm_finish(&c->a, scope);
}

static unsigned int row_flags(const struct sys_call *call)
{
	if (sys_call_is(call, CALL_FORKS))
		return ROW_FORKS;
	if (sys_call_is(call, CALL_WRITES))
		return ROW_SENDS;
	if (sys_call_is(call, CALL_READS) && sys_call_is(call, CLASS_NETWORK))
		return sys_call_is(call, CALL_MSGHDR) ? ROW_RECEIVES_MESSAGE : ROW_RECEIVES;
	if (!sys_call_is(call, CALL_EXECS))
		return 0;
	/* Every exec that succeeds leaves execve's number. */
	return ROW_EXECS | (strcmp(call->name, "execve") ? 0 : ROW_RENUMBERED);
}

static void compile_row(struct compiler *c, unsigned int index, struct plan_row *row)
{
	const struct sys_format *format = &c->settings->format;
	const struct sys_call *call =
		index < SYS_INDEX_LIMIT ? sys_call_by_index(c->abi, index) : NULL;
	bool wanted = call_set_has(&c->settings->filter.calls, c->abi,
				   index < SYS_NR_LIMIT || call ? index : CALL_SET_SIZE);

	/* The exec that starts a refused program ends as if it were a call of that program's. */
	if (c->abi >= ABIS_TRACED) {
		row->flags = ROW_RENUMBERED;
		return;
	}
	/* A return from a signal leaves the number -1, which is an unknown one. */
	row->flags = (wanted ? ROW_WANTED : 0) | (call ? row_flags(call) : 0) |
		     (call && !sys_call_is(call, CALL_NO_RESTART) ? ROW_RESTARTS : 0) |
		     (index == SYS_INDEX_LIMIT ? ROW_RENUMBERED : 0);
	row->subcalls = call ? call->subcalls : 0;
	if (!call || !wanted || !sys_wants_calls(c->settings))
		return;

	c->full = !call_set_has(&format->abbrev, c->abi, index);
	c->dumped = (call->signature->classes & CALL_READS && format->dump_reads.given) ||
		    (call->signature->classes & CALL_WRITES && format->dump_writes.given);
	for (enum plan_phase phase = 0; phase < PLAN_PHASES; phase++)
		row->start[phase] = compile_call(c, call, phase);
}

static uint32_t compile_new_stack(struct compiler *c)
{
	struct asm_scope scope = asm_scope(&c->a);
	uint32_t end = asm_label(&c->a);

	asm_capture(&c->a, OP_STRING, 3, (struct amount){ REG_ONES, PATH_MAX }, end);
	for (uint8_t start = 0; start <= 2; start += 2) {
		uint8_t size = asm_copy_of(&c->a, start + 1, 0);

		asm_op(&c->a, OP_SUBTRACT, size, start, 0);
		asm_capture(&c->a, OP_COPY, start, (struct amount){ size, NO_LIMIT }, end);
	}
	asm_place(&c->a, end);
	return asm_finish(&c->a, scope);
}

static uint32_t compile_read_vector(struct compiler *c)
{
	struct asm_scope scope = asm_scope(&c->a);

	asm_capture_fd(&c->a, 0, 0, c->wants);
	compile_shallow(c, &IOVEC(ARG32(2), .max = IOV_MAX * sizeof(struct iovec)),
			&(struct item){ .reg = 1 });
	return asm_finish(&c->a, scope);
}

struct plans *plans_compile(const struct sys_settings *settings)
{
	unsigned int details = settings->format.fd_details;
	struct plans *plans = xnew(struct plans);
	struct compiler c = { .a.ops = &plans->ops, .settings = settings };

	if (settings->summary.by == SYS_BY_FILE)
		details |= FDINFO_SOCKET;
	if (sys_wants_fd_paths(settings))
		c.wants = WANT_PATH | (details & FDINFO_PIDFD ? WANT_PID : 0) |
			  (details & FDINFO_SOCKET ? WANT_SOCKET : 0);
	asm_op(&c.a, OP_END, 0, 0, 0);
	for (c.abi = 0; c.abi < ABI_COUNT; c.abi++) {
		for (unsigned int index = 0; index < SYS_ROWS; index++)
			compile_row(&c, index, &plans->rows[c.abi * SYS_ROWS + index]);
		plans->read_vector[c.abi] = compile_read_vector(&c);
	}
	plans->new_stack = compile_new_stack(&c);
	vec_deinit(&c.a.labels);
	return plans;
}

void plans_free(struct plans *plans)
{
	vec_deinit(&plans->ops);
	free(plans);
}
