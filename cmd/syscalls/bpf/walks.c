#include "cmd/syscalls/bpf/walks.h"

#include "cmd/syscalls/table/netlink/netlink.h"

#include <sys/socket.h>

#include <linux/netlink.h>

/* Of one buffer. Further on, a walk could use up the steps that the rest of its plan needs. */
#define NETLINK_WALK_MAX (64 << 10)

uint8_t asm_load(struct assembler *a, uint8_t base, uint64_t offset, uint8_t size)
{
	uint8_t reg = asm_register(a);

	asm_sized(a, OP_LOAD, reg, base, offset, size);
	return reg;
}

void asm_capture_fd(struct assembler *a, uint8_t reg, int64_t constant, unsigned int wants)
{
	if (wants)
		asm_sized(a, OP_FILE, REG_SCRATCH, reg, constant, wants);
}

struct amount amount_at_most(struct amount amount, uint64_t limit)
{
	return (struct amount){ amount.reg, MIN(amount.limit, limit) };
}

uint8_t amount_register(struct assembler *a, struct amount amount)
{
	uint8_t reg = asm_copy_of(a, REG_ZERO, amount.limit);

	if (amount.reg != REG_ONES)
		asm_op(a, OP_MIN, reg, amount.reg, 0);
	return reg;
}

struct amount amount_scaled(struct assembler *a, struct amount amount, uint64_t add,
			    uint64_t divisor, uint64_t factor)
{
	if (divisor == 1 && factor == 1)
		return amount;
	amount = amount_at_most(amount, UINT32_MAX);
	if (amount.reg != REG_ONES && amount.reg != REG_ZERO) {
		amount.reg = amount_register(a, amount);
		if (add)
			asm_op(a, OP_ADD, amount.reg, REG_ZERO, add);
		if (divisor > 1)
			asm_op(a, OP_DIVIDE, amount.reg, REG_ZERO, divisor);
		if (factor > 1)
			asm_op(a, OP_MULTIPLY, amount.reg, REG_ZERO, factor);
	}
	return (struct amount){ amount.reg, (amount.limit + add) / divisor * factor };
}

struct amount amount_lesser(struct assembler *a, struct amount x, struct amount y)
{
	if (y.reg != REG_ONES) {
		x.reg = amount_register(a, x);
		asm_op(a, OP_MIN, x.reg, y.reg, 0);
	}
	return amount_at_most(x, y.limit);
}

struct amount asm_capture(struct assembler *a, enum plan_code code, uint8_t address,
			  struct amount size, uint32_t on_failure)
{
	if (size.reg == REG_ZERO || !size.limit)
		return size;
	asm_jump(a, code, address, size.reg, size.limit, on_failure);
	return (struct amount){ REG_SCRATCH, size.limit };
}

struct loop loop_begin(struct assembler *a, struct place first, struct amount span)
{
	struct loop loop = { asm_scope(a) };
	uint8_t end = amount_register(a, amount_at_most(span, UINT32_MAX));

	loop.at = asm_copy_of(a, first.base, first.offset);
	loop.top = asm_label(a);
	loop.end = asm_label(a);
	asm_op(a, OP_ADD, end, loop.at, 0);
	asm_place(a, loop.top);
	asm_jump(a, OP_JUMP_BELOW, end, loop.at, 1, loop.end);
	a->loops++;
	return loop;
}

void loop_end(struct assembler *a, const struct loop *loop, uint8_t b, uint64_t constant)
{
	a->loops--;
	asm_op(a, OP_ADD, loop->at, b, constant);
	asm_goto(a, loop->top);
	asm_place(a, loop->end);
	asm_end_scope(a, loop->scope);
}

void walk_fd_set(struct assembler *a, uint8_t address, struct amount size, unsigned int wants)
{
	struct loop bytes = loop_begin(a, (struct place){ address }, size);
	uint8_t bits = asm_load(a, bytes.at, 0, 1), fd = asm_copy_of(a, bytes.at, 0);
	uint32_t top = asm_label(a), clear = asm_label(a), done = asm_label(a);

	asm_op(a, OP_SUBTRACT, fd, address, 0);
	asm_op(a, OP_MULTIPLY, fd, REG_ZERO, 8);
	asm_place(a, top);
	asm_jump(a, OP_JUMP_EQUAL, bits, REG_ZERO, 0, done);
	asm_op(a, OP_SET, REG_SCRATCH, bits, 0);
	asm_op(a, OP_AND, REG_SCRATCH, REG_ZERO, 1);
	asm_jump(a, OP_JUMP_EQUAL, REG_SCRATCH, REG_ZERO, 0, clear);
	asm_capture_fd(a, fd, 0, wants);
	asm_place(a, clear);
	asm_op(a, OP_DIVIDE, bits, REG_ZERO, 2);
	asm_op(a, OP_ADD, fd, REG_ZERO, 1);
	asm_goto(a, top);
	asm_place(a, done);
	loop_end(a, &bytes, REG_ZERO, 1);
}

void walk_rights(struct assembler *a, uint8_t address, struct amount size, unsigned int wants,
		 unsigned int word)
{
	const unsigned int header = word + 2 * sizeof(int);
	struct loop messages = loop_begin(a, (struct place){ address }, size), fds;
	uint8_t length = asm_load(a, messages.at, 0, word),
		kind = asm_load(a, messages.at, word, 8);
	uint32_t rights = asm_label(a), next = asm_label(a);

	asm_op(a, OP_MIN, length, REG_ZERO, UINT16_MAX);
	asm_jump(a, OP_JUMP_BELOW, length, REG_ZERO, header, messages.end);
	asm_op(a, OP_SUBTRACT, length, REG_ZERO, header);
	asm_jump(a, OP_JUMP_EQUAL, kind, REG_ZERO, (uint64_t)SCM_RIGHTS << 32 | SOL_SOCKET, rights);
	asm_goto(a, next);
	asm_place(a, rights);
	fds = loop_begin(a, (struct place){ messages.at, header },
			 (struct amount){ length, NO_LIMIT });
	asm_capture_fd(a, asm_load(a, fds.at, 0, sizeof(int)), 0, wants);
	loop_end(a, &fds, REG_ZERO, sizeof(int));
	asm_place(a, next);
	asm_op(a, OP_ADD, length, REG_ZERO, header + word - 1);
	asm_op(a, OP_AND, length, REG_ZERO, -(uint64_t)word);
	loop_end(a, &messages, length, 0);
}

/* A run of messages or of attributes. Each starts with its length and then its type. */
struct netlink_loop {
	struct loop loop;
	uint8_t length;
	unsigned int width; /* of the length */
};

static struct netlink_loop netlink_loop_begin(struct assembler *a, struct place first,
					      struct amount span, unsigned int width,
					      unsigned int header)
{
	struct netlink_loop items = { loop_begin(a, first, span), .width = width };

	items.length = asm_load(a, items.loop.at, 0, width);
	asm_jump(a, OP_JUMP_BELOW, items.length, REG_ZERO, header, items.loop.end);
	return items;
}

static void netlink_loop_end(struct assembler *a, const struct netlink_loop *items)
{
	asm_op(a, OP_ADD, items->length, REG_ZERO, NLA_ALIGNTO - 1);
	asm_op(a, OP_AND, items->length, REG_ZERO, -(uint64_t)NLA_ALIGNTO);
	loop_end(a, &items->loop, items->length, 0);
}

static void skip_other_types(struct assembler *a, const struct netlink_loop *items,
			     unsigned int first, unsigned int last, uint32_t skip)
{
	asm_sized(a, OP_LOAD, REG_SCRATCH, items->loop.at, items->width, sizeof(uint16_t));
	asm_op(a, OP_AND, REG_SCRATCH, REG_ZERO, NLA_TYPE_MASK);
	/* Below `first`, the difference wraps round. */
	asm_op(a, OP_SUBTRACT, REG_SCRATCH, REG_ZERO, first);
	asm_op(a, OP_DIVIDE, REG_SCRATCH, REG_ZERO, last - first + 1);
	asm_jump(a, OP_JUMP_BELOW, REG_ZERO, REG_SCRATCH, 0, skip);
}

/* A list that nests in itself, as IFLA_PROP_LIST does, holds only names. */
static bool leads_to_fd(const struct attrs *attrs, size_t type)
{
	const struct attr *attr = &attrs->list[type];

	for (size_t i = 0; attr->nested && attr->nested != attrs && i < attr->nested->count; i++)
		if (leads_to_fd(attr->nested, i))
			return true;
	return attr->type && attr->type->flags & TYPE_FD;
}

/* Those of the current item, from `offset` on. Goes to `none` if it is shorter than that. */
static void walk_attrs(struct assembler *a, const struct netlink_loop *outer, uint32_t offset,
		       const struct attrs *attrs, unsigned int wants, uint32_t none)
{
	struct netlink_loop items;

	asm_jump(a, OP_JUMP_BELOW, outer->length, REG_ZERO, offset, none);
	asm_op(a, OP_SET, REG_SCRATCH, outer->length, -(uint64_t)offset);
	items = netlink_loop_begin(a, (struct place){ outer->loop.at, offset },
				   (struct amount){ REG_SCRATCH, NETLINK_WALK_MAX },
				   sizeof(uint16_t), NLA_HDRLEN);
	for (size_t type = 0; type < attrs->count; type++) {
		const struct attrs *nested = attrs->list[type].nested;
		uint32_t skip;

		if (!leads_to_fd(attrs, type))
			continue;
		skip = asm_label(a);
		skip_other_types(a, &items, type, type, skip);
		if (nested) {
			walk_attrs(a, &items, NLA_HDRLEN, nested, wants, skip);
		} else {
			asm_sized(a, OP_LOAD, REG_SCRATCH, items.loop.at, NLA_HDRLEN, sizeof(int));
			asm_capture_fd(a, REG_SCRATCH, 0, wants);
		}
		asm_place(a, skip);
	}
	netlink_loop_end(a, &items);
}

void walk_netlink(struct assembler *a, uint8_t address, struct amount size, unsigned int wants)
{
	const struct netlink_loop items = netlink_loop_begin(a, (struct place){ address },
							     amount_at_most(size, NETLINK_WALK_MAX),
							     sizeof(uint32_t), NLMSG_HDRLEN);

	for (const struct netlink_carrier *carrier = netlink_fd_carriers; carrier->message;
	     carrier++) {
		const struct message *message = carrier->message;
		uint32_t skip = asm_label(a);

		skip_other_types(a, &items, carrier->first, carrier->last, skip);
		walk_attrs(a, &items, NLMSG_SPACE(message->header->size[ABI_NATIVE]),
			   message->attrs, wants, skip);
		asm_place(a, skip);
	}
	netlink_loop_end(a, &items);
}
