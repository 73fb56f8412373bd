/*
 * Many kernels build the 32-bit vDSO without unwind information. It keeps frame pointers, so it
 * needs rules only where it has no frame: before and in its prologues, and after its epilogues.
 *
 * A compiler puts other instructions, even calls, before and among those of a prologue. So each
 * instruction is judged by the next one on its path that touches the stack.
 */
#include "symbols/unwind/cfi.h"
#include "symbols/unwind/code_rules.h"
#include "symbols/x86_64/code.h"

#define WORD 4
#define PATH_MAX_STEPS 256

struct frameless_span {
	uint64_t addr, size;
	struct unwind_rule rule;
};

typedef VEC(struct frameless_span) frameless_spans;

struct code_rules {
	struct object *object;
	frameless_spans frameless;
};

/* What an instruction shows of the stack just before it. */
enum evidence {
	SHOWS_NOTHING,
	SHOWS_BARE,   /* only the return address is there */
	SHOWS_PUSHED, /* and the caller's frame pointer */
	SHOWS_FRAME,
};

struct step {
	uint64_t addr, size, next;
	enum evidence evidence;
};

typedef VEC(struct step) stepvec;

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister which)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == which;
}

static enum evidence evidence_of(const struct code_walk *walk)
{
	const ZydisDecodedOperand *to = &walk->operands[0], *from = &walk->operands[1];

	switch (walk->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		return SHOWS_BARE;
	case ZYDIS_MNEMONIC_PUSH:
		return is_register(to, ZYDIS_REGISTER_EBP) ? SHOWS_BARE : SHOWS_FRAME;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_LEAVE:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
		return SHOWS_FRAME;
	case ZYDIS_MNEMONIC_MOV:
		if (is_register(to, ZYDIS_REGISTER_EBP) && is_register(from, ZYDIS_REGISTER_ESP))
			return SHOWS_PUSHED;
		break;
	default:
		break;
	}
	return walk->instruction.operand_count_visible && is_register(to, ZYDIS_REGISTER_ESP) ?
		       SHOWS_FRAME :
		       SHOWS_NOTHING;
}

static void read_steps(const struct elf_file *file, const GElf_Shdr *text, stepvec *steps)
{
	struct code_walk walk;

	for (uint64_t at = 0, size; at < text->sh_size; at += size) {
		struct step step = { text->sh_addr + at, 1, .evidence = SHOWS_FRAME };

		code_walk_init(&walk, file, step.addr,
			       MIN(text->sh_size - at, ZYDIS_MAX_INSTRUCTION_LENGTH));
		if (code_walk_next(&walk)) {
			step.size = walk.instruction.length;
			step.evidence = evidence_of(&walk);
			step.next = walk.instruction.mnemonic == ZYDIS_MNEMONIC_JMP ?
					    code_walk_relative(&walk, walk.operands) :
					    step.addr + step.size;
		}
		size = step.size;
		vec_push(steps, step);
	}
}

static int compare_steps(const void *addr, const void *step)
{
	return COMPARE(*(const uint64_t *)addr, ((const struct step *)step)->addr);
}

static enum evidence follow(const stepvec *steps, const struct step *step)
{
	for (int taken = 0; step && taken < PATH_MAX_STEPS; taken++) {
		if (step->evidence)
			return step->evidence;
		step = vec_search(steps, &step->next, compare_steps);
	}
	return SHOWS_NOTHING;
}

static void find_frameless(const struct elf_file *file, frameless_spans *spans)
{
	_cleanup_(vec_deinitp) stepvec steps = {};
	struct unwind_rule rule = {
		.kind = RULE_OFFSET,
		.reg = UNWIND_SP,
		.ra = { .how = PLACE_AT_CFA, .offset = -WORD },
		.fp = { .how = PLACE_IN_REG, .reg = UNWIND_FP },
		.base = { .how = PLACE_IN_REG, .reg = UNWIND_BASE },
	};
	GElf_Shdr text;

	if (!elf_section_named(file->elf, ".text", &text))
		return;
	read_steps(file, &text, &steps);
	vec_for_each(step, &steps) {
		enum evidence evidence = follow(&steps, step);

		rule.offset = evidence == SHOWS_BARE ? WORD : 2 * WORD;
		if (evidence == SHOWS_BARE || evidence == SHOWS_PUSHED)
			vec_push(spans, { step->addr, step->size, rule });
	}
}

struct code_rules *code_rules_new(struct object *object)
{
	struct code_rules *rules = xnew(struct code_rules);

	rules->object = object;
	if (object->is_narrow_vdso)
		find_frameless(object->file, &rules->frameless);
	return rules;
}

void code_rules_free(struct code_rules *rules)
{
	vec_deinit(&rules->frameless);
	free(rules);
}

struct unwind_rule code_rules_find(struct code_rules *rules, uint64_t addr, uint64_t *size)
{
	struct unwind_rule rule = cfi_find_rule(rules->object, addr, size);

	vec_for_each(span, &rules->frameless)
		if (rule.kind == RULE_NONE && addr - span->addr < span->size)
			return span->rule;
	return rule;
}
