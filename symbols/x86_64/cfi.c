#include "symbols/x86_64/cfi.h"

#include "core/base/macro.h"

#include <dwarf.h>

#define I386_BX 3
#define I386_SP 4
#define I386_BP 5
#define CONTEXT_OFFSET_MAX 1024

/* A register by the number that rules use; false for one that they do not have. */
static bool take_register(Dwarf_Word number, bool narrow, __u8 *reg)
{
	static const __u8 from_i386[] = { 0, 2, 1, UNWIND_BASE, UNWIND_SP, UNWIND_FP, 4, 5 };

	if (number >= (narrow ? ARRAY_SIZE(from_i386) : UNWIND_REGS))
		return false;
	*reg = narrow ? from_i386[number] : number;
	return true;
}

/* Match "register + offset". */
static bool take_based(const Dwarf_Op *op, bool narrow, __u8 *reg, int64_t *offset)
{
	if (op->atom == DW_OP_bregx) {
		*offset = op->number2;
		return take_register(op->number, narrow, reg);
	}
	*offset = op->number;
	return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 &&
	       take_register(op->atom - DW_OP_breg0, narrow, reg);
}

/* After its base, the linker's expression for a PLT is: + (((ip & 15) >= N) << log2(word)). */
static bool is_plt(const Dwarf_Op *ops, size_t count, bool narrow)
{
	return count == 9 && ops[1].atom == (narrow ? DW_OP_breg8 : DW_OP_breg16) &&
	       ops[2].atom == DW_OP_lit15 && ops[3].atom == DW_OP_and &&
	       ops[4].atom >= DW_OP_lit0 && ops[4].atom <= DW_OP_lit15 && ops[5].atom == DW_OP_ge &&
	       ops[6].atom == (narrow ? DW_OP_lit2 : DW_OP_lit3) && ops[7].atom == DW_OP_shl &&
	       ops[8].atom == DW_OP_plus;
}

static bool take_cfa(Dwarf_Frame *frame, bool narrow, struct unwind_rule *rule)
{
	int64_t offset;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count ||
	    !take_based(ops, narrow, &rule->reg, &offset) || offset != (__s32)offset)
		return false;
	rule->offset = offset;
	if (count == 1) {
		rule->kind = RULE_OFFSET;
	} else if (count == 2 && ops[1].atom == DW_OP_deref) {
		rule->kind = RULE_DEREF;
	} else if (count == 3 && ops[1].atom == DW_OP_deref && ops[2].atom == DW_OP_plus_uconst &&
		   ops[2].number <= INT16_MAX) {
		rule->kind = RULE_DEREF;
		rule->extra = ops[2].number;
	} else if (is_plt(ops, count, narrow)) {
		rule->kind = RULE_PLT;
		rule->extra = ops[4].atom - DW_OP_lit0;
	} else {
		return false;
	}
	return true;
}

static struct unwind_place place_of(const Dwarf_Op *ops, size_t count, bool narrow)
{
	struct unwind_place place = {};
	int64_t offset = 0;

	if (count == 1 && ops[0].atom == DW_OP_regx) {
		if (take_register(ops[0].number, narrow, &place.reg))
			place.how = PLACE_IN_REG;
	} else if (count == 1 && ops[0].atom == DW_OP_call_frame_cfa) {
		place.how = PLACE_AT_CFA;
	} else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa) {
		/* Every expression starts with the CFA on its stack, whether or not it uses it. */
		if (ops[1].atom == DW_OP_plus_uconst) {
			place.how = PLACE_AT_CFA;
			offset = ops[1].number;
		} else if (take_based(&ops[1], narrow, &place.reg, &offset)) {
			place.how = PLACE_AT_REG;
		}
	}
	place.offset = offset;
	return place.how && place.offset == offset ? place : (struct unwind_place){};
}

/*
 * A register that calls preserve. libdw calls %rbx undefined where nothing is said about it, so
 * undefined counts as unchanged.
 */
static struct unwind_place preserved(Dwarf_Frame *frame, int number, bool narrow)
{
	struct unwind_place same = { .how = PLACE_IN_REG };
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return (struct unwind_place){};
	take_register(number, narrow, &same.reg);
	return count ? place_of(ops, count, narrow) : same;
}

/*
 * longjmp, setcontext and some signal trampolines base their frame on a saved context, and restore
 * the stack pointer like any other register. Rewrite such a rule so that its CFA is that pointer.
 */
static bool follow_switch(Dwarf_Frame *frame, bool narrow, struct unwind_rule *rule)
{
	struct unwind_place sp = preserved(frame, narrow ? I386_SP : UNWIND_SP, narrow);
	struct unwind_place *places[] = { &rule->ra, &rule->fp, &rule->base };

	if (sp.how != PLACE_AT_CFA && (sp.how != PLACE_IN_REG || sp.reg == UNWIND_SP))
		return true;
	if (rule->kind != RULE_OFFSET || rule->offset < 0 || rule->offset > CONTEXT_OFFSET_MAX)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (places[i]->how == PLACE_AT_CFA) {
			places[i]->how = PLACE_AT_REG;
			places[i]->reg = rule->reg;
			places[i]->offset += rule->offset;
		}
	}
	if (sp.how == PLACE_IN_REG) {
		rule->reg = sp.reg;
		rule->offset = 0;
	} else {
		rule->kind = RULE_DEREF;
		rule->offset += sp.offset;
	}
	return true;
}

struct unwind_rule cfi_condense(Dwarf_Frame *frame, bool narrow)
{
	const struct unwind_rule unsupported = { .kind = RULE_UNSUPPORTED };
	struct unwind_rule rule = {};
	Dwarf_Op room[3], *ops;
	bool signal;
	size_t count;
	int ra = dwarf_frame_info(frame, NULL, NULL, &signal);

	if (ra < 0 || dwarf_frame_register(frame, ra, room, &ops, &count))
		return unsupported;
	if (!count && ops)
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	rule.ra = place_of(ops, count, narrow);
	if (!rule.ra.how || !take_cfa(frame, narrow, &rule))
		return unsupported;
	rule.fp = preserved(frame, narrow ? I386_BP : UNWIND_FP, narrow);
	rule.base = preserved(frame, narrow ? I386_BX : UNWIND_BASE, narrow);
	rule.signal = signal;
	if ((signal || rule.reg != UNWIND_SP) && !follow_switch(frame, narrow, &rule))
		return unsupported;
	return rule;
}
