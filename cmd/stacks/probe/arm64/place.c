/*
 * The kernel steps through a copy of a probed instruction, or emulates it. It refuses those that
 * can bear neither, with one exception: before commit acc450aa0709 it accepts a load of a literal,
 * and oopses when that is hit.
 */
#include "cmd/stacks/probe/user/place.h"

#include "cmd/stacks/probe/user/user.h"
#include "symbols/arm64/code.h"

#define A64_RET 0xd65f03c0
#define COND_LO 3
#define COND_LS 9
#define GO_G 28

/* In instructions. Of a longer function, only the start is seen. */
#define FUNCTION_MAX 1024
#define STACK_CHECK_MAX 8
#define STUB_MAX 6

static bool loads_literal(uint32_t insn)
{
	return (insn & 0x3b000000) == 0x18000000;
}

static bool is_exclusive(uint32_t insn)
{
	return (insn & 0x3f800000) == 0x08000000;
}

static bool is_direct_jump(uint32_t insn)
{
	return a64_flow(insn) == A64_JUMP || a64_flow(insn) == A64_JUMP_IF;
}

static bool is_hint(uint32_t insn)
{
	return (insn & 0xfffff01f) == A64_NOP;
}

static bool bears_probe(uint32_t insn)
{
	enum a64_flow flow = a64_flow(insn);
	bool authenticates = insn >> 25 == 0x6b && a64_bits(insn, 11, 1);
	bool writes_system_register = (insn & 0xfff00000) == 0xd5100000;

	if (is_hint(insn))
		return insn == A64_NOP || a64_is_bti(insn) || insn == A64_PACIASP ||
		       insn == A64_PACIBSP;
	return flow != A64_SYSCALL && flow != A64_STOP && !authenticates &&
	       !writes_system_register && !loads_literal(insn) && !is_exclusive(insn);
}

static bool jumps_into(struct code *code, uint64_t start, uint32_t size, uint64_t last)
{
	for (uint64_t at = start; at - start < size; at += A64_SIZE) {
		uint32_t insn = code_at(code, at);

		if (is_direct_jump(insn) && a64_target(insn, at) - start <= last - start)
			return true;
	}
	return false;
}

/* Nothing but literals is passed over: after an exclusive load, a probe would fail its store. */
bool user_probe_place(const struct object *object, uint64_t *addr, uint32_t size)
{
	struct code code = { object->file };
	uint64_t place = *addr;
	uint32_t insn;

	size = MIN(size, FUNCTION_MAX * A64_SIZE);
	while (loads_literal(insn = code_at(&code, place)) && a64_rd(insn) != A64_LR &&
	       place + A64_SIZE - *addr < size)
		place += A64_SIZE;
	/* Inside a loop, the probe would count its turns. */
	if (place % A64_SIZE || !bears_probe(insn) ||
	    (place != *addr && jumps_into(&code, *addr, size, place)))
		return false;
	*addr = place;
	return true;
}

/* Whatever the kernel can emulate comes after the link register has been stored. */
void user_probe_place_cheaply(const struct object *object, uint64_t *addr, uint32_t size,
			      unsigned int arguments)
{
}

/* The kernel leaves a breakpoint as it is. */
int user_probes_guard_nops(struct probes *probes, const struct object *object, const sitevec *sites)
{
	return 0;
}

bool user_probe_is_marker(const struct object *object, uint64_t addr)
{
	return addr % A64_SIZE == 0 && code_at(&(struct code){ object->file }, addr) == A64_NOP;
}

static bool jumps_if(uint32_t insn, uint32_t condition)
{
	return (insn & 0xff00001f) == (0x54000000 | condition);
}

/* It loads g.stackguard0 or g.stackguard1, does some sums, and goes to morestack by a b.ls. */
uint32_t user_probe_stack_check_size(const struct object *object, uint64_t addr, uint32_t size)
{
	struct code code = { object->file };
	uint32_t insn = code_at(&code, addr), offset;

	if (!a64_load(insn, &offset) || a64_rn(insn) != GO_G || (offset != 16 && offset != 24))
		return 0;
	for (uint32_t at = A64_SIZE; at < MIN(size, STACK_CHECK_MAX * A64_SIZE); at += A64_SIZE) {
		insn = code_at(&code, addr + at);
		if (jumps_if(insn, COND_LS))
			return at + A64_SIZE;
		if (a64_access(insn, &(struct a64_access){}) ||
		    (a64_flow(insn) != A64_NEXT && !jumps_if(insn, COND_LO)))
			break;
	}
	return 0;
}

/* A stub works out an address in the two registers that are set aside for linkers. */
bool user_probe_is_stub(const struct object *object, uint64_t addr)
{
	struct code code = { object->file };

	for (uint64_t i = 0; i < STUB_MAX; i++) {
		uint32_t insn = code_at(&code, addr + i * A64_SIZE);

		if (a64_flow(insn) != A64_NEXT)
			return a64_flow(insn) == A64_JUMP_INDIRECT;
		if (!is_hint(insn) && a64_rd(insn) != 16 && a64_rd(insn) != 17)
			break;
	}
	return false;
}

struct instruction user_probe_decode(const struct object *object, uint64_t addr)
{
	static const enum instruction_kind kinds[] = {
		[A64_NEXT] = INSTRUCTION_PLAIN,	   [A64_JUMP_IF] = INSTRUCTION_PLAIN,
		[A64_JUMP] = INSTRUCTION_JUMP,	   [A64_JUMP_INDIRECT] = INSTRUCTION_UNKNOWN,
		[A64_CALL] = INSTRUCTION_CALL,	   [A64_CALL_INDIRECT] = INSTRUCTION_CALL,
		[A64_SYSCALL] = INSTRUCTION_CALL,  [A64_STOP] = INSTRUCTION_STOP,
		[A64_RETURN] = INSTRUCTION_RETURN,
	};
	uint32_t insn = code_at(&(struct code){ object->file }, addr);

	/* One that authenticates can bear no probe. */
	if (a64_flow(insn) == A64_RETURN && insn != A64_RET)
		return (struct instruction){ addr };
	return (struct instruction){ addr, A64_SIZE, kinds[a64_flow(insn)],
				     is_direct_jump(insn) ? a64_target(insn, addr) : 0 };
}
