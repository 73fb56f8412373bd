/*
 * Many kernels decode the opcode of an AVX instruction as if it had no VEX or EVEX prefix. Probed,
 * vpbroadcastb or vpcmpeqb is then taken for a jump and never runs, which corrupts the program.
 * Others are refused, as is anything with a lock prefix. So the probe goes after such instructions:
 * they touch neither the stack pointer nor the flow of control, and the call is counted all the
 * same.
 */
#include "cmd/stacks/probe/user/place.h"
#include "symbols/x86_64/code.h"

#include <string.h>

#define INSTRUCTION_MAX 15
#define CS_PREFIX 0x2e

static bool bears_probe(const ZydisDecodedInstruction *instruction)
{
	return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       !(instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK);
}

/* Until 7.x the kernel refuses the segment prefix that pads the longest no-ops. */
static bool is_padded_nop(const struct code_walk *walk)
{
	const ZydisDecodedInstruction *instruction = &walk->instruction;

	return instruction->mnemonic == ZYDIS_MNEMONIC_NOP &&
	       memchr(walk->bytes + (walk->addr - walk->start), CS_PREFIX,
		      instruction->raw.prefix_count);
}

/* Anything else is a stale note, and may be the middle of an instruction. */
bool user_probe_is_marker(const struct object *object, uint64_t addr)
{
	struct code_walk walk;

	for (size_t size = 1; size <= INSTRUCTION_MAX; size++) {
		code_walk_init(&walk, object->file, addr, size);
		if (code_walk_next(&walk))
			return walk.instruction.mnemonic == ZYDIS_MNEMONIC_NOP;
	}
	return false;
}

bool user_probe_place(const struct object *object, uint64_t *addr, uint32_t size)
{
	struct code_walk walk;
	uint64_t place;
	bool as_it_is;

	/* The size of a symbol may be unknown, but its first instruction is whole. */
	code_walk_init(&walk, object->file, *addr, INSTRUCTION_MAX);
	as_it_is = code_walk_next(&walk) && bears_probe(&walk.instruction);
	if (as_it_is && !is_padded_nop(&walk))
		return true;

	code_walk_init(&walk, object->file, *addr, size);
	do {
		if (!code_walk_next(&walk))
			return as_it_is;
	} while (!bears_probe(&walk.instruction) || is_padded_nop(&walk));
	place = walk.addr;

	/* Inside a loop, the probe would count its turns. */
	do {
		uint64_t target = walk.instruction.meta.branch_type ?
					  code_walk_relative(&walk, walk.operands) :
					  0;

		if (target >= *addr && target <= place && place != *addr)
			return as_it_is;
	} while (code_walk_next(&walk));
	*addr = place;
	return true;
}
