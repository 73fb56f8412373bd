#include "cmd/bt/unwind/insn.h"
#include "cmd/bt/arm64/operations.h"
#include "cmd/bt/kernel/kernel.h"
#include "core/arch/arm64/a64.h"

#define BR_X16 0xd61f0200

static void decode_add(struct insn *insn, uint32_t word, int64_t addend)
{
	if (a64_rd(word) == A64_FP && a64_rn(word) == A64_SP && addend == (uint16_t)addend) {
		insn->kind = INSN_SET_FRAME;
		insn->offset = addend;
	} else if (a64_rd(word) == A64_SP) {
		insn->growth = -addend;
		insn->kind = a64_rn(word) == A64_SP ? INSN_PLAIN :
			     a64_rn(word) == A64_FP ? INSN_FROM_FRAME :
						      INSN_LOAD_STACK;
	}
}

/* Loads and stores that have the stack pointer as their base. */
static void decode_access(struct insn *insn, uint32_t word)
{
	const bool is_vector = a64_bits(word, 26, 1), loads = !is_vector && a64_bits(word, 22, 1);
	const uint32_t size = a64_bits(word, 30, 2);

	if ((word & 0x3a000000) == 0x28000000) { /* a pair */
		if (a64_bits(word, 23, 1))
			insn->growth = -a64_signed_bits(word, 15, 7) *
				       (4 << (is_vector ? size : size / 2));
		insn->drops_frame =
			loads && (a64_rd(word) == A64_FP || a64_bits(word, 10, 5) == A64_FP);
	} else if ((word & 0x3a000000) == 0x38000000) {
		if ((word & 0x01200400) == 0x400) /* it writes the address back */
			insn->growth = -a64_signed_bits(word, 12, 9);
		insn->drops_frame = loads && a64_rd(word) == A64_FP;
	}
}

/* add or sub of a register, or `and` of a constant. */
static bool computes_sp(uint32_t word)
{
	return a64_rd(word) == A64_SP &&
	       ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000);
}

struct insn arm64_decode(const void *code, size_t size, uint64_t addr)
{
	static const enum insn_kind kinds[] = {
		[A64_CALL] = INSN_CALL,
		[A64_CALL_INDIRECT] = INSN_CALL_INDIRECT,
		[A64_JUMP] = INSN_JUMP,
		[A64_JUMP_IF] = INSN_BRANCH,
		[A64_JUMP_INDIRECT] = INSN_JUMP_INDIRECT,
		[A64_RETURN] = INSN_RETURN,
		[A64_STOP] = INSN_TRAP,
	};
	struct insn insn = { .addr = addr, .length = A64_SIZE };
	uint32_t word = 0;
	__s64 addend;

	if (size >= A64_SIZE)
		memcpy(&word, code, A64_SIZE);
	insn.kind = kinds[a64_flow(word)];
	insn.is_nop = word == A64_NOP;
	if (insn.kind == INSN_CALL || insn.kind == INSN_JUMP || insn.kind == INSN_BRANCH)
		insn.target = a64_target(word, addr);
	else if (a64_add(word, &addend))
		decode_add(&insn, word, addend);
	else if (computes_sp(word))
		insn.kind = INSN_GROW;
	else if (a64_rn(word) == A64_SP)
		decode_access(&insn, word);
	return insn;
}

/* A branch reaches 128 MiB. For more, the loader adds "adrp x16; add x16, x16; br x16". */
uint64_t arm64_pass_veneer(const struct kernel *kernel, uint64_t target)
{
	uint32_t code[3];
	__s64 addend;
	__u64 page;

	if (kernel_read_code(kernel, target, code, sizeof(code)) == sizeof(code) &&
	    code[2] == BR_X16 && a64_address(code[0], target, &page) && a64_add(code[1], &addend))
		return page + addend;
	return target;
}
