/*
 * runtime.systemstack loads the stack pointer twice: from g.m.g0.sched.sp, and on its way back from
 * g.m.curg.sched.sp. Following those loads gives their offsets, and the place of g itself.
 */
#include "symbols/runtime/go/assembly.h"
#include "symbols/runtime/go/rules.h"

#define LOADS 3

struct value {
	enum {
		VALUE_UNKNOWN,
		VALUE_TLS_OFFSET,
		VALUE_FROM_G,
	} kind;
	int64_t tls_offset;
	uint64_t tls_slot;
	size_t loads; /* after that of g */
	uint32_t offsets[LOADS];
};

static struct value load(const struct code_walk *walk, const struct value *registers)
{
	const ZydisDecodedOperand *from = &walk->operands[1];
	int base = go_register(from->mem.base);
	struct value value = base < 0 ? (struct value){} : registers[base];

	if (from->mem.base == ZYDIS_REGISTER_RIP)
		return (struct value){ VALUE_TLS_OFFSET,
				       .tls_slot = code_walk_relative(walk, from) };
	if (from->mem.segment == ZYDIS_REGISTER_FS &&
	    (base < 0 || value.kind == VALUE_TLS_OFFSET)) {
		value.kind = VALUE_FROM_G;
		value.tls_offset += from->mem.disp.value;
		return value;
	}
	if (value.kind != VALUE_FROM_G || value.loads == LOADS)
		return (struct value){};
	value.offsets[value.loads++] = from->mem.disp.value;
	return value;
}

static struct value moved(const struct code_walk *walk, const struct value *registers)
{
	const ZydisDecodedOperand *from = &walk->operands[1];
	int source = go_register_operand(from);

	if (from->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return load(walk, registers);
	if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return (struct value){ VALUE_TLS_OFFSET, .tls_offset = (int32_t)from->imm.value.s };
	return source < 0 ? (struct value){} : registers[source];
}

static bool read_switches(struct go_table *table, struct value switches[2])
{
	struct value registers[UNWIND_REGS] = {};
	struct go_function function;
	struct code_walk walk;
	size_t count = 0;

	if (!go_table_find(table, "runtime.systemstack", GO_WRITES_SP, &function))
		return false;
	code_walk_init(&walk, go_table_file(table), function.addr, function.size);
	while (count < 2 && code_walk_next(&walk)) {
		int to = go_register_operand(&walk.operands[0]);

		if (walk.instruction.mnemonic != ZYDIS_MNEMONIC_MOV || to < 0)
			continue;
		registers[to] = moved(&walk, registers);
		if (to == UNWIND_SP)
			switches[count++] = TAKE(registers[to], (struct value){});
	}
	return count == 2 && switches[0].loads == LOADS && switches[1].loads == LOADS;
}

/* Its first two stores are those of sched.pc and sched.sp. */
static bool read_saves(struct go_table *table, uint32_t offsets[2])
{
	struct go_function function;
	struct code_walk walk;
	size_t count = 0;

	if (!go_table_find(table, GO_SAVE_FUNCTION, GO_ASSEMBLY, &function))
		return false;
	code_walk_init(&walk, go_table_file(table), function.addr, function.size);
	while (count < 2 && code_walk_next(&walk))
		if (walk.instruction.mnemonic == ZYDIS_MNEMONIC_MOV &&
		    walk.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    walk.operands[0].mem.base == ZYDIS_REGISTER_R14)
			offsets[count++] = walk.operands[0].mem.disp.value;
	return count == 2;
}

bool go_layout_read(struct go_layout *layout, struct go_table *table)
{
	struct value switches[2], *out = &switches[0], *back = &switches[1];
	uint32_t saves[2];

	if (!read_switches(table, switches) || !read_saves(table, saves))
		return false;
	*layout = (struct go_layout){
		.tls_slot = back->tls_slot,
		.tls_offset = back->tls_offset,
		.m = back->offsets[0],
		.g0 = out->offsets[1],
		.curg = back->offsets[1],
		.sched_sp = back->offsets[2],
		.sched_pc = saves[0],
	};
	return out->offsets[0] == layout->m && out->offsets[2] == layout->sched_sp &&
	       saves[1] == layout->sched_sp;
}
