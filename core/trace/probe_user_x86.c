/*
 * Many kernels decode the opcode of an AVX instruction as if it had no VEX or EVEX prefix. Probed,
 * vpbroadcastb or vpcmpeqb is then taken for a jump and never runs, which corrupts the program;
 * others are refused. So the probe goes after them: they touch neither the stack pointer nor the
 * flow of control, and the call is counted all the same.
 */
#include "core/trace/probe_user.h"

#define CODE_MAX 4096
#define INSTRUCTION_MAX 15
#define SKIPPED_MAX 256

/* ModRM, SIB and displacement. */
static size_t operand_length(const uint8_t *code)
{
	unsigned int mode = code[0] >> 6, base = code[0] & 7;
	size_t length = 1;

	if (mode == 3)
		return length;
	if (base == 4)
		base = code[length++] & 7;
	return length + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/* The length of a VEX or EVEX instruction; 0 for any other. */
static size_t vector_length(const uint8_t *code)
{
	size_t prefix = code[0] == 0xc5 ? 2 : code[0] == 0xc4 ? 3 : code[0] == 0x62 ? 4 : 0;
	unsigned int map = prefix == 2 ? 1 : code[1] & 7, opcode = code[prefix];
	bool immediate =
		map == 3 || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
					  (opcode >= 0xc4 && opcode <= 0xc6)));

	if (!prefix)
		return 0;
	if (map == 1 && opcode == 0x77) /* vzeroupper */
		return prefix + 1;
	return prefix + 1 + operand_length(code + prefix + 1) + immediate;
}

/* Where the bytes at `at` would jump, if they are a jump; else -1. */
static int64_t jump_target(const uint8_t *code, int64_t at)
{
	int32_t distance;

	if (code[at] == 0xeb || (code[at] & 0xf0) == 0x70)
		return at + 2 + (int8_t)code[at + 1];
	if (code[at] == 0x0f && (code[at + 1] & 0xf0) == 0x80)
		at++;
	else if (code[at] != 0xe9)
		return -1;
	memcpy(&distance, code + at + 1, sizeof(distance));
	return at + 5 + distance;
}

bool user_probe_place(const struct object *object, uint64_t *addr, uint32_t size)
{
	uint8_t code[CODE_MAX + INSTRUCTION_MAX] = {};
	bool starts[SKIPPED_MAX + INSTRUCTION_MAX] = {};
	int64_t place = 0;

	if (!object_read(object, *addr, code, 1) || !vector_length(code))
		return true;
	size = MIN(size, CODE_MAX);
	if (!object_read(object, *addr, code, size))
		return false;
	while (vector_length(code + place)) {
		place += vector_length(code + place);
		if (place >= MIN(size, SKIPPED_MAX))
			return false;
		starts[place] = true;
	}

	/* Inside a loop, the probe would count its turns. */
	for (int64_t at = place; at < size; at++) {
		int64_t target = jump_target(code, at);

		if (target > 0 && target <= place && starts[target])
			return false;
	}
	*addr += place;
	return true;
}
