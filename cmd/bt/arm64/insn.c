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

static void decode_stack_access(struct insn *insn, const struct a64_access *access)
{
	insn->growth = -access->moves_base;
	for (uint32_t i = 0; i < access->count; i++)
		insn->drops_frame |= access->is_load && access->regs[i] == A64_FP;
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
	struct a64_access access;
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
	else if (a64_rn(word) == A64_SP && a64_access(word, &access))
		decode_stack_access(&insn, &access);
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
