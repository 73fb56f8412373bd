#include "core/syscalls/bpf/plan.h"

#include <fcntl.h>
#include <sys/socket.h>

_Static_assert(SYS_ROWS == SYS_INDEX_LIMIT + 1 && SYS_ROW_NUMBERS == SYS_NR_LIMIT &&
		       SYS_ROW_ABIS == ABI_COUNT && SYS_REGISTERS == SYS_ARG_SP + 1,
	       "the BPF side lays out its rows as the table does");

#define NO_LIMIT UINT64_MAX

struct compiler {
	struct assembler a;
	const struct sys_settings *settings;
	enum abi abi;
	enum plan_phase phase;
	bool full;	     /* -v applies */
	bool dumped;	     /* -e read= or -e write= may want all of the data */
	bool anchored;	     /* the next path has a descriptor for its directory */
	unsigned int wants;  /* of each descriptor: enum file_want */
	unsigned int arrays; /* how many of them the current type is inside */
};

/* Where a thing lies in the task's memory. */
struct place {
	uint8_t base; /* a register */
	uint32_t offset;
};

/* A number that is known at run time: the lesser of a register and a constant. */
struct amount {
	uint8_t reg;
	uint64_t limit;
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

static uint8_t load(struct compiler *c, uint8_t base, uint64_t offset, uint8_t size)
{
	uint8_t reg = asm_register(&c->a);

	asm_sized(&c->a, OP_LOAD, reg, base, offset, size);
	return reg;
}

static void capture_fd(struct compiler *c, uint8_t reg, int64_t constant)
{
	if (c->wants)
		asm_sized(&c->a, OP_FILE, REG_SCRATCH, reg, constant, c->wants);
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
		reg = load(c, parent.base, parent.offset + of->offset[c->abi], size);
		break;
	case FROM_DEREF:
		reg = load(c, of->arg, 0, sizeof(uint32_t));
		break;
	default:
		reg = REG_ONES;
	}
	return (struct amount){ reg, NO_LIMIT };
}

static struct amount at_most(struct amount amount, uint64_t limit)
{
	return (struct amount){ amount.reg, MIN(amount.limit, limit) };
}

/* The amount in a register that may be changed. */
static uint8_t amount_register(struct compiler *c, struct amount amount)
{
	uint8_t reg = asm_copy_of(&c->a, REG_ZERO, amount.limit);

	if (amount.reg != REG_ONES)
		asm_op(&c->a, OP_MIN, reg, amount.reg, 0);
	return reg;
}

/* (amount + `add`) / `divisor` * `factor`, for amounts that fit 32 bits. More is never shown. */
static struct amount scaled(struct compiler *c, struct amount amount, uint64_t add,
			    uint64_t divisor, uint64_t factor)
{
	if (divisor == 1 && factor == 1)
		return amount;
	amount = at_most(amount, UINT32_MAX);
	if (amount.reg != REG_ONES && amount.reg != REG_ZERO) {
		amount.reg = amount_register(c, amount);
		if (add)
			asm_op(&c->a, OP_ADD, amount.reg, REG_ZERO, add);
		if (divisor > 1)
			asm_op(&c->a, OP_DIVIDE, amount.reg, REG_ZERO, divisor);
		if (factor > 1)
			asm_op(&c->a, OP_MULTIPLY, amount.reg, REG_ZERO, factor);
	}
	return (struct amount){ amount.reg, (amount.limit + add) / divisor * factor };
}

/* A type's length, in elements of `each` bytes. */
static struct amount element_count(struct compiler *c, const struct type *type, size_t each,
				   struct place parent)
{
	struct amount count = quantity(c, &type->length, parent);
	unsigned int word = abi_word(c->abi);

	if (type->length.unit == UNIT_BITS)
		count = scaled(c, count, word * 8 - 1, word * 8, word);
	if (type->length.unit != UNIT_ELEMENTS)
		count = scaled(c, count, 0, each, 1);
	return at_most(count, type->max ? type->max / each : NO_LIMIT);
}

/* How much of a string or buffer is read. One byte more shows whether the rest is just a NUL. */
static uint64_t byte_limit(const struct compiler *c, const struct type *type)
{
	if (type->flags & TYPE_PATH)
		return PATH_MAX;
	if (type->flags & (TYPE_WHOLE | TYPE_FD_SET) || type->show_data || c->dumped)
		return NO_LIMIT;
	return c->settings->format.string_limit +
	       (type->kind == KIND_STRING || type->flags & TYPE_TEXT);
}

static uint64_t element_limit(const struct compiler *c, const struct type *type)
{
	if (type->flags & TYPE_WHOLE || type->show_data || c->full || c->dumped)
		return NO_LIMIT;
	/* The first element is read in any case, to see whether the address is good. */
	return MAX(c->settings->format.string_limit, 1);
}

/* The limit of a buffer that is shown whole if the call's socket is a netlink one. */
static struct amount data_limit(struct compiler *c, const struct type *type)
{
	uint64_t limit = byte_limit(c, type);
	uint8_t reg;

	if (!(type->flags & TYPE_SOCKET_DATA))
		return (struct amount){ REG_ONES, limit };
	reg = asm_register(&c->a);
	asm_sized(&c->a, OP_FILE, reg, 0, 0, WANT_NETLINK);
	if (limit == NO_LIMIT)
		return (struct amount){ REG_ONES, limit };
	asm_op(&c->a, OP_MULTIPLY, reg, REG_ZERO, UINT32_MAX);
	asm_op(&c->a, OP_ADD, reg, REG_ZERO, limit);
	return (struct amount){ reg, NO_LIMIT };
}

static struct amount lesser(struct compiler *c, struct amount a, struct amount b)
{
	if (b.reg != REG_ONES) {
		a.reg = amount_register(c, a);
		asm_op(&c->a, OP_MIN, a.reg, b.reg, 0);
	}
	return at_most(a, b.limit);
}

/* Returns how much was copied, for a loop that begins at once: a count may be nonsense. */
static struct amount copy(struct compiler *c, enum plan_code code, uint8_t address,
			  struct amount size, uint32_t on_failure)
{
	if (size.reg == REG_ZERO || !size.limit)
		return size;
	asm_jump(&c->a, code, address, size.reg, size.limit, on_failure);
	return (struct amount){ REG_SCRATCH, size.limit };
}

/* Loops */

struct loop {
	struct asm_scope scope;
	uint8_t at; /* the register that goes through the range */
	uint32_t top, end;
};

static struct loop loop_begin(struct compiler *c, struct place first, struct amount span)
{
	struct loop loop = { asm_scope(&c->a) };
	uint8_t end = amount_register(c, at_most(span, UINT32_MAX));

	loop.at = asm_copy_of(&c->a, first.base, first.offset);
	loop.top = asm_label(&c->a);
	loop.end = asm_label(&c->a);
	asm_op(&c->a, OP_ADD, end, loop.at, 0);
	asm_place(&c->a, loop.top);
	asm_jump(&c->a, OP_JUMP_BELOW, end, loop.at, 1, loop.end);
	c->arrays++;
	return loop;
}

/* Steps by register `b` plus `constant`. A loop that captures nothing is removed. */
static void loop_end(struct compiler *c, const struct loop *loop, uint8_t b, uint64_t constant)
{
	c->arrays--;
	asm_op(&c->a, OP_ADD, loop->at, b, constant);
	asm_goto(&c->a, loop->top);
	asm_place(&c->a, loop->end);
	asm_end_scope(&c->a, loop->scope);
}

/* Switches */

static void compile_item(struct compiler *c, const struct type *type, const struct item *item);

static void capture_result(struct compiler *c, const struct result *result)
{
	if (result && result->type->flags & TYPE_FD && c->phase == PHASE_SUCCESS)
		capture_fd(c, REG_RET, 0);
}

/* The cases come first, then the search for the right one, then what to do without one. */
static void compile_switch(struct compiler *c, const struct type *type, const struct item *item)
{
	_cleanup_(vec_deinitp) VEC(struct asm_case) cases = {};
	uint32_t search = asm_label(&c->a), otherwise = asm_label(&c->a), end = asm_label(&c->a);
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

		selector = amount_register(c, quantity(c, &type->length, item->parent));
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
	struct loop loop = loop_begin(c, first, span);

	compile_inside(c, of, (struct place){ loop.at }, each, parent);
	loop_end(c, &loop, REG_ZERO, each);
}

/* Ends at the first element that is zero, which is copied too. `of` may be NULL. */
static void compile_terminated(struct compiler *c, const struct type *of, size_t each,
			       uint64_t limit, const struct item *item)
{
	uint32_t top = asm_label(&c->a), last = asm_label(&c->a), end = asm_label(&c->a);
	uint8_t at = asm_copy_of(&c->a, item->reg, 0), value = asm_register(&c->a);

	asm_place(&c->a, top);
	if (limit != NO_LIMIT)
		asm_jump(&c->a, OP_JUMP_EQUAL, at, item->reg, limit * each, last);
	asm_op(&c->a, OP_SET, value, REG_ZERO, 0);
	for (size_t done = 0; done < each; done += sizeof(uint64_t)) {
		asm_sized(&c->a, OP_LOAD, REG_SCRATCH, at, done,
			  MIN(each - done, sizeof(uint64_t)));
		asm_op(&c->a, OP_MIN, REG_SCRATCH, REG_ZERO, 1);
		asm_op(&c->a, OP_ADD, value, REG_SCRATCH, 0);
	}
	asm_jump(&c->a, OP_JUMP_EQUAL, value, REG_ZERO, 0, last);
	if (of)
		compile_inside(c, of, (struct place){ at }, each, item->parent);
	asm_op(&c->a, OP_ADD, at, REG_ZERO, each);
	asm_goto(&c->a, top);

	asm_place(&c->a, last);
	asm_op(&c->a, OP_SUBTRACT, at, item->reg, -each);
	copy(c, OP_COPY, item->reg, (struct amount){ at, NO_LIMIT }, end);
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

		compile_pointer(c, type, load(c, at.base, at.offset, size), item->parent);
	} else if (type->flags & TYPE_FD) {
		capture_fd(c, load(c, at.base, at.offset, MIN(item->size, sizeof(int))), 0);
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

static void compile_fd_set(struct compiler *c, uint8_t address, struct amount size)
{
	struct loop bytes = loop_begin(c, (struct place){ address }, size);
	uint8_t bits = load(c, bytes.at, 0, 1), fd = asm_copy_of(&c->a, bytes.at, 0);
	uint32_t top = asm_label(&c->a), clear = asm_label(&c->a), done = asm_label(&c->a);

	asm_op(&c->a, OP_SUBTRACT, fd, address, 0);
	asm_op(&c->a, OP_MULTIPLY, fd, REG_ZERO, 8);
	asm_place(&c->a, top);
	asm_jump(&c->a, OP_JUMP_EQUAL, bits, REG_ZERO, 0, done);
	asm_op(&c->a, OP_SET, REG_SCRATCH, bits, 0);
	asm_op(&c->a, OP_AND, REG_SCRATCH, REG_ZERO, 1);
	asm_jump(&c->a, OP_JUMP_EQUAL, REG_SCRATCH, REG_ZERO, 0, clear);
	capture_fd(c, fd, 0);
	asm_place(&c->a, clear);
	asm_op(&c->a, OP_DIVIDE, bits, REG_ZERO, 2);
	asm_op(&c->a, OP_ADD, fd, REG_ZERO, 1);
	asm_goto(&c->a, top);
	asm_place(&c->a, done);
	loop_end(c, &bytes, REG_ZERO, 1);
}

/* The descriptors that control messages pass. Each has its length, level and type, then data. */
static void compile_rights(struct compiler *c, uint8_t address, struct amount size)
{
	const unsigned int word = abi_word(c->abi), header = word + 2 * sizeof(int);
	struct loop messages = loop_begin(c, (struct place){ address }, size), fds;
	uint8_t length = load(c, messages.at, 0, word), kind = load(c, messages.at, word, 8);
	uint32_t rights = asm_label(&c->a), next = asm_label(&c->a);

	asm_op(&c->a, OP_MIN, length, REG_ZERO, UINT16_MAX);
	asm_jump(&c->a, OP_JUMP_BELOW, length, REG_ZERO, header, messages.end);
	asm_op(&c->a, OP_SUBTRACT, length, REG_ZERO, header);
	asm_jump(&c->a, OP_JUMP_EQUAL, kind, REG_ZERO, (uint64_t)SCM_RIGHTS << 32 | SOL_SOCKET,
		 rights);
	asm_goto(&c->a, next);
	asm_place(&c->a, rights);
	fds = loop_begin(c, (struct place){ messages.at, header },
			 (struct amount){ length, NO_LIMIT });
	capture_fd(c, load(c, fds.at, 0, sizeof(int)), 0);
	loop_end(c, &fds, REG_ZERO, sizeof(int));
	asm_place(&c->a, next);
	asm_op(&c->a, OP_ADD, length, REG_ZERO, header + word - 1);
	asm_op(&c->a, OP_AND, length, REG_ZERO, -(uint64_t)word);
	loop_end(c, &messages, length, 0);
}

/* What a pointer leads to */

static void compile_iovec(struct compiler *c, const struct type *type, const struct item *item,
			  uint32_t end)
{
	const unsigned int word = abi_word(c->abi);
	struct amount count = element_count(c, type, 2 * word, item->parent);
	struct amount span = scaled(c, at_most(count, element_limit(c, type)), 0, 1, 2 * word);
	struct amount limit = data_limit(c, type);
	/* In a batch of messages the return value counts those, not bytes. */
	bool bounded = c->phase == PHASE_SUCCESS && !c->arrays;
	uint8_t left = bounded ? asm_copy_of(&c->a, REG_RET, 0) : REG_ONES, base, length;
	uint32_t next = asm_label(&c->a);
	struct loop loop;

	span = copy(c, OP_COPY, item->reg, span, end);
	loop = loop_begin(c, (struct place){ item->reg }, span);
	base = load(c, loop.at, 0, word);
	length = load(c, loop.at, word, word);
	if (bounded) {
		asm_op(&c->a, OP_MIN, length, left, 0);
		asm_op(&c->a, OP_SUBTRACT, left, length, 0);
	}
	if (limit.reg != REG_ONES)
		asm_op(&c->a, OP_MIN, length, limit.reg, 0);
	copy(c, OP_COPY, base, (struct amount){ length, limit.limit }, next);
	asm_place(&c->a, next);
	loop_end(c, &loop, REG_ZERO, 2 * word);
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
	span = scaled(c, at_most(element_count(c, type, each, item->parent), limit), 0, 1, each);
	span = copy(c, OP_COPY, item->reg, span, end);
	compile_elements(c, type->target, (struct place){ item->reg }, span, item->parent);
}

static void compile_bytes(struct compiler *c, const struct type *type, const struct item *item,
			  uint32_t end)
{
	struct type widened = *type;
	struct amount size;

	/* A pointer's hook may show what it does not know as plain bytes, which only -s limits. */
	if (type->max && !type->show_data)
		widened.max = MAX(type->max, c->settings->format.string_limit + sizeof(long));
	size = element_count(c, &widened, 1, item->parent);
	size = lesser(c, size, data_limit(c, type));
	size = copy(c, type->kind == KIND_STRING && !type->show_data ? OP_STRING : OP_COPY,
		    item->reg, size, end);
	if (type->flags & TYPE_FD_SET)
		compile_fd_set(c, item->reg, size);
	if (type->flags & TYPE_CONTROL)
		compile_rights(c, item->reg, size);
}

/* A structure or a number. */
static struct amount extent(struct compiler *c, const struct type *type, struct place parent)
{
	size_t known = type->size[c->abi];

	if (!type->length.from)
		return (struct amount){ REG_ONES, known };
	return at_most(element_count(c, type, 1, parent), type->max || !known ? NO_LIMIT : known);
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
		copy(c, OP_COPY, item->reg, extent(c, type, item->parent), end);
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

	copy(c, OP_COPY, item->reg,
	     each ? scaled(c, element_count(c, type, each, item->parent), 0, 1, each) :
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

/* Filters need the directory that a relative path starts from. */
static void capture_directory(struct compiler *c, uint8_t path)
{
	uint32_t absolute = asm_label(&c->a);

	if (TAKE(c->anchored, false) || at_exit(c) ||
	    !(c->settings->failures || sys_filters_files(&c->settings->filter)))
		return;
	asm_jump(&c->a, OP_JUMP_EQUAL, load(c, path, 0, 1), REG_ZERO, '/', absolute);
	capture_fd(c, REG_ZERO, AT_FDCWD);
	asm_place(&c->a, absolute);
}

static void compile_param(struct compiler *c, const struct type *type, const struct item *item)
{
	if (type->kind == KIND_PARAMS) {
		compile_params(c, type->params, item->reg);
	} else if (item->reg > SYS_ARG_SP) {
		return;
	} else if (type->flags & TYPE_FD) {
		c->anchored = type->flags & TYPE_DIRFD;
		if (!at_exit(c))
			capture_fd(c, item->reg, 0);
	} else if (type->kind != KIND_POINTER || !is_read_now(c, type)) {
		return;
	} else if (type->direction == DIR_UPDATE && !at_exit(c)) {
		compile_item(c, type->target, &(struct item){ compile_shallow, .reg = item->reg });
	} else {
		if (type->target->flags & TYPE_PATH)
			capture_directory(c, item->reg);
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
		copy(c, OP_COPY, block, (struct amount){ REG_ONES, call->packed_count * word },
		     end);
	for (unsigned int i = 0; i < call->packed_count; i++)
		asm_sized(&c->a, OP_LOAD, i, block, i * word, word);
}

static uint32_t compile_call(struct compiler *c, const struct sys_call *call, enum plan_phase phase)
{
	struct asm_scope scope = asm_scope(&c->a);
	uint32_t end = asm_label(&c->a);

	c->phase = phase;
	c->anchored = false;
	if (call->packed_count)
		unpack_arguments(c, call, end);
	compile_params(c, call->signature->params, 0);
	capture_result(c, call->signature->result);
	asm_place(&c->a, end);
	return asm_finish(&c->a, scope);
}

static unsigned int row_flags(const struct sys_call *call)
{
	static const struct {
		const char *name;
		unsigned int flags;
	} special[] = {
		{ "clone", ROW_FORKS },
		{ "clone3", ROW_FORKS },
		{ "fork", ROW_FORKS },
		{ "vfork", ROW_FORKS },
		{ "execve", ROW_EXECS | ROW_RENUMBERED },
		{ "execveat", ROW_EXECS },
	};

	for (size_t i = 0; call->signature->classes & CLASS_PROCESS && i < ARRAY_SIZE(special); i++)
		if (!strcmp(call->name, special[i].name))
			return special[i].flags;
	return call->signature->classes & CALL_NEVER_FAILS ? ROW_NEVER_FAILS : 0;
}

static void compile_row(struct compiler *c, unsigned int index, struct plan_row *row)
{
	const struct sys_format *format = &c->settings->format;
	const struct sys_call *call =
		index < SYS_INDEX_LIMIT ? sys_call_by_index(c->abi, index) : NULL;
	bool wanted = call_set_has(&c->settings->filter.calls, c->abi,
				   index < SYS_NR_LIMIT || call ? index : CALL_SET_SIZE);

	/* A return from a signal leaves the number -1, which is an unknown one. */
	row->flags = (wanted ? ROW_WANTED : 0) | (call ? row_flags(call) : 0) |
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

	copy(c, OP_STRING, 3, (struct amount){ REG_ONES, PATH_MAX }, end);
	for (uint8_t start = 0; start <= 2; start += 2) {
		uint8_t size = asm_copy_of(&c->a, start + 1, 0);

		asm_op(&c->a, OP_SUBTRACT, size, start, 0);
		copy(c, OP_COPY, start, (struct amount){ size, NO_LIMIT }, end);
	}
	asm_place(&c->a, end);
	return asm_finish(&c->a, scope);
}

struct plans *plans_compile(const struct sys_settings *settings)
{
	unsigned int details = settings->format.fd_details;
	struct plans *plans = xnew(struct plans);
	struct compiler c = { .a.ops = &plans->ops, .settings = settings };

	if (sys_wants_fd_paths(settings))
		c.wants = WANT_PATH | (details & FDINFO_PIDFD ? WANT_PID : 0) |
			  (details & FDINFO_SOCKET ? WANT_SOCKET : 0);
	asm_op(&c.a, OP_END, 0, 0, 0);
	for (c.abi = 0; c.abi < ABI_COUNT; c.abi++)
		for (unsigned int index = 0; index < SYS_ROWS; index++)
			compile_row(&c, index, &plans->rows[c.abi * SYS_ROWS + index]);
	plans->new_stack = compile_new_stack(&c);
	vec_deinit(&c.a.labels);
	return plans;
}

void plans_free(struct plans *plans)
{
	vec_deinit(&plans->ops);
	free(plans);
}
