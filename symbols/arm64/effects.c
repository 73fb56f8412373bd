#include "symbols/arm64/effects.h"

#include "core/arch/arm64/a64.h"

static const struct effects_value unknown;

struct effects effects_none(void)
{
	return (struct effects){
		.regs = { { VALUE_SUM, A64_FP }, { VALUE_SUM, A64_LR }, { VALUE_SUM, A64_SP } }
	};
}

static struct effects_value get(const struct effects *effects, uint32_t reg)
{
	return reg < A64_FP ? unknown : effects->regs[reg - A64_FP];
}

static void set(struct effects *effects, uint32_t reg, struct effects_value value)
{
	if (reg >= A64_FP)
		effects->regs[reg - A64_FP] = value;
}

static struct effects_value plus(struct effects_value value, int64_t addend)
{
	value.offset += addend;
	return value.kind == VALUE_SUM ? value : unknown;
}

static bool is_unchanged(struct effects_value value, uint8_t reg)
{
	return value.kind == VALUE_SUM && value.reg == reg && !value.offset;
}

static struct effects_value load(const struct effects *effects, struct effects_value addr)
{
	if (addr.kind != VALUE_SUM)
		return unknown;
	for (unsigned int i = effects->store_count; i--;) {
		/* Nothing says how far apart two registers point. */
		if (effects->stores[i].addr.reg != addr.reg)
			return unknown;
		if (effects->stores[i].addr.offset == addr.offset)
			return effects->stores[i].value;
	}
	addr.kind = VALUE_SLOT;
	return addr;
}

static void store(struct effects *effects, struct effects_value addr, struct effects_value value)
{
	if (addr.kind != VALUE_SUM || effects->store_count == EFFECTS_STORES) {
		effects->is_lost = true;
		return;
	}
	effects->stores[effects->store_count].addr = addr;
	effects->stores[effects->store_count++].value = value;
}

static void add_access(struct effects *effects, uint32_t insn, const struct a64_access *access)
{
	struct effects_value base = get(effects, a64_rn(insn));

	for (unsigned int i = 0; i < access->count; i++) {
		struct effects_value addr = plus(base, access->offset + i * 8);
		uint32_t reg = access->regs[i];

		if (reg != A64_FP && reg != A64_LR)
			continue;
		if (access->is_load)
			set(effects, reg, access->is_wide ? load(effects, addr) : unknown);
		else if (access->is_wide)
			store(effects, addr, get(effects, reg));
	}
	if (access->moves_base)
		set(effects, a64_rn(insn), plus(base, access->moves_base));
}

/* Loads and stores of vector structures, and stores of tags. */
static bool may_move_base(uint32_t insn)
{
	return (insn & 0xbe800000) == 0x0c800000 || (insn & 0xff200400) == 0xd9200400;
}

void effects_add(struct effects *effects, uint32_t insn)
{
	uint32_t rd = a64_rd(insn);
	struct a64_access access;
	__s64 addend;

	if (a64_is_call(insn))
		set(effects, A64_LR, unknown);
	else if (a64_add(insn, &addend))
		set(effects, rd, plus(get(effects, a64_rn(insn)), addend));
	else if (a64_access(insn, &access))
		add_access(effects, insn, &access);
	else if (may_move_base(insn))
		set(effects, a64_rn(insn), unknown);
	else if (a64_may_write_rd(insn))
		set(effects, rd, unknown);
}

static struct unwind_place undo_place(const struct effects *effects, struct unwind_place place,
				      struct effects_value cfa)
{
	struct effects_value value = unknown;
	int64_t offset;

	if (place.how == PLACE_IN_REG)
		value = get(effects, place.reg);
	else if (place.how == PLACE_AT_CFA)
		value = load(effects, plus(cfa, place.offset));
	else if (place.how == PLACE_AT_REG)
		value = load(effects, plus(get(effects, place.reg), place.offset));
	if (is_unchanged(value, value.reg))
		return (struct unwind_place){ .how = PLACE_IN_REG, .reg = value.reg };
	if (value.kind != VALUE_SLOT)
		return (struct unwind_place){};
	offset = value.offset - cfa.offset;
	if (value.reg == cfa.reg && offset == (__s16)offset)
		return (struct unwind_place){ offset, PLACE_AT_CFA };
	if (value.offset == (__s16)value.offset)
		return (struct unwind_place){ value.offset, PLACE_AT_REG, value.reg };
	return (struct unwind_place){};
}

bool effects_undo(const struct effects *effects, struct unwind_rule *rule)
{
	struct effects_value cfa = plus(get(effects, rule->reg), rule->offset);
	struct unwind_rule before = {
		.kind = RULE_OFFSET,
		.reg = cfa.reg,
		.offset = cfa.offset,
		.ra = undo_place(effects, rule->ra, cfa),
		.fp = undo_place(effects, rule->fp, cfa),
	};

	if (effects->is_lost || rule->kind != RULE_OFFSET || rule->signal || !cfa.kind ||
	    cfa.offset < 0 || cfa.offset != before.offset || !before.ra.how || !before.fp.how)
		return false;
	*rule = before;
	return true;
}

static struct unwind_place redo_place(const struct effects *effects, uint8_t reg)
{
	struct effects_value now = get(effects, reg);

	for (unsigned int i = 0; i < effects->store_count; i++) {
		struct effects_value addr = effects->stores[i].addr;

		if (is_unchanged(effects->stores[i].value, reg) && addr.reg == A64_SP &&
		    addr.offset == (__s16)addr.offset)
			return (struct unwind_place){ addr.offset, PLACE_AT_CFA };
	}
	return is_unchanged(now, reg) ? (struct unwind_place){ .how = PLACE_IN_REG, .reg = reg } :
					(struct unwind_place){};
}

bool effects_from_entry(const struct effects *effects, struct unwind_rule *rule)
{
	uint8_t reg = get(effects, A64_SP).kind ? A64_SP : A64_FP;
	struct effects_value base = get(effects, reg);

	*rule = (struct unwind_rule){
		.kind = RULE_OFFSET,
		.reg = reg,
		.offset = -base.offset,
		.ra = redo_place(effects, A64_LR),
		.fp = redo_place(effects, A64_FP),
	};
	return !effects->is_lost && base.kind == VALUE_SUM && base.reg == A64_SP &&
	       rule->offset > 0 && rule->ra.how && rule->fp.how;
}
