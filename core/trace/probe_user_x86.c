/*
 * Many kernels decode the opcode of an AVX instruction as if it had no VEX or EVEX prefix. Probed,
 * vpbroadcastb or vpcmpeqb is then taken for a jump and never runs, which corrupts the program.
 * Others are refused, as is anything with a lock prefix. So the probe goes after such instructions:
 * they touch neither the stack pointer nor the flow of control, and the call is counted all the
 * same.
 */
#include "core/trace/probe_user.h"
#include "symbols/code_x86.h"

#define INSTRUCTION_MAX 15

static bool bears_probe(const ZydisDecodedInstruction *instruction)
{
	return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       !(instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK);
}

bool user_probe_place(const struct object *object, uint64_t *addr, uint32_t size)
{
	struct code_walk walk;
	uint64_t place;

	/* The size of a symbol may be unknown, but its first instruction is whole. */
	code_walk_init(&walk, object->file, *addr, INSTRUCTION_MAX);
	if (code_walk_next(&walk) && bears_probe(&walk.instruction))
		return true;

	code_walk_init(&walk, object->file, *addr, size);
	do {
		if (!code_walk_next(&walk))
			return false;
	} while (!bears_probe(&walk.instruction));
	place = walk.addr;

	/* Inside a loop, the probe would count its turns. */
	do {
		uint64_t target = walk.instruction.meta.branch_type ?
					  code_walk_relative(&walk, walk.operands) :
					  0;

		if (target >= *addr && target <= place && place != *addr)
			return false;
	} while (code_walk_next(&walk));
	*addr = place;
	return true;
}
