#include "symbols/unwind/cfi.h"

#include "core/arch/arch.h"

#include <dwarf.h>

#include ARCH_SYMBOLS(cfi.h)

#define CONTEXT_OFFSET_MAX 1024

/* Match "register + offset". */
static bool take_based(const Dwarf_Op *op, bool narrow, __u8 *reg, int64_t *offset)
{
	if (op->atom == DW_OP_bregx) {
		*offset = op->number2;
		return cfi_take_register(op->number, narrow, reg);
	}
	*offset = op->number;
	return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 &&
	       cfi_take_register(op->atom - DW_OP_breg0, narrow, reg);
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
	} else if (cfi_is_plt(ops, count, narrow)) {
		rule->kind = RULE_PLT;
		rule->extra = ops[4].atom - DW_OP_lit0;
	} else {
		return false;
	}
	return true;
}

/* `rule` has its CFA. */
static struct unwind_place place_of(const Dwarf_Op *ops, size_t count, bool narrow,
				    const struct unwind_rule *rule)
{
	struct unwind_place place = {};
	int64_t offset = 0;

	if (count == 1 && ops[0].atom == DW_OP_regx) {
		if (cfi_take_register(ops[0].number, narrow, &place.reg))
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
	/* The far end of a large frame. */
	if (place.how == PLACE_AT_CFA && offset < INT16_MIN && rule->kind == RULE_OFFSET) {
		place = (struct unwind_place){ .how = PLACE_AT_REG, .reg = rule->reg };
		offset += rule->offset;
	}
	place.offset = offset;
	return place.how && place.offset == offset ? place : (struct unwind_place){};
}

/*
 * A register that calls preserve. libdw calls some undefined where nothing is said about it, so
 * undefined counts as unchanged.
 */
static struct unwind_place preserved(Dwarf_Frame *frame, int number, bool narrow,
				     const struct unwind_rule *rule)
{
	struct unwind_place same = { .how = PLACE_IN_REG };
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return (struct unwind_place){};
	cfi_take_register(number, narrow, &same.reg);
	return count ? place_of(ops, count, narrow, rule) : same;
}

/*
 * longjmp, setcontext and some signal trampolines base their frame on a saved context, and restore
 * the stack pointer like any other register. Rewrite such a rule so that its CFA is that pointer.
 */
static bool follow_switch(Dwarf_Frame *frame, bool narrow, struct unwind_rule *rule)
{
	struct unwind_place sp = preserved(frame, CFI_SP(narrow), narrow, rule);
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

static struct unwind_rule condense(Dwarf_Frame *frame, bool narrow)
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
	if (!take_cfa(frame, narrow, &rule))
		return unsupported;
	rule.ra = place_of(ops, count, narrow, &rule);
	/* It is still in the link register. */
	if (!count && cfi_take_register(ra, narrow, &rule.ra.reg))
		rule.ra.how = PLACE_IN_REG;
	if (!rule.ra.how)
		return unsupported;
	rule.fp = preserved(frame, CFI_FP(narrow), narrow, &rule);
	if (CFI_CALLS_KEEP_BASE || signal)
		rule.base = preserved(frame, CFI_BASE(narrow), narrow, &rule);
	rule.signal = signal;
	if ((signal || rule.reg != UNWIND_SP) && !follow_switch(frame, narrow, &rule))
		return unsupported;
	return rule;
}

/* To be freed. NULL if nothing describes the address. */
static Dwarf_Frame *describe(struct object *object, uint64_t addr)
{
	Dwarf_CFI *cfi = object_cfi(object);
	Dwarf_Frame *frame;

	if (cfi && !dwarf_cfi_addrframe(cfi, addr, &frame))
		return frame;
	cfi = object_debug_cfi(object);
	return cfi && !dwarf_cfi_addrframe(cfi, addr, &frame) ? frame : NULL;
}

struct unwind_rule cfi_find_rule(struct object *object, uint64_t addr, uint64_t *size)
{
	_cleanup_(freep) Dwarf_Frame *frame = describe(object, addr);
	Dwarf_Addr end;

	*size = 1;
	if (!frame)
		return (struct unwind_rule){ .kind = RULE_NONE };
	if (dwarf_frame_info(frame, NULL, &end, NULL) >= 0 && end > addr)
		*size = MIN(end - addr, UNWIND_PAGE_SIZE);
	return condense(frame, elf_file_is_compat(object->file));
}
