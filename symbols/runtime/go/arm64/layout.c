/*
 * runtime.systemstack loads the stack pointer twice: from g.m.g0.sched.sp, and on its way back from
 * g.m.curg.sched.sp. Following those loads gives their offsets.
 */
#include "symbols/runtime/go/assembly.h"
#include "symbols/runtime/go/rules.h"

#define LOADS 3
#define MRS_TPIDR_EL0 0xd53bd040

/* The loads that lead to a value from g. */
struct path {
	bool from_g;
	size_t loads;
	uint32_t offsets[LOADS];
};

static void read_code(struct go_table *table, const char *name, go_instructions *code)
{
	struct go_function function;

	if (go_table_find(table, name, GO_ASSEMBLY, &function))
		go_assembly_follow(table, &function, code);
}

static struct path loaded(struct path path, uint32_t offset)
{
	if (!path.from_g || path.loads == LOADS)
		return (struct path){};
	path.offsets[path.loads++] = offset;
	return path;
}

static bool read_switches(struct go_table *table, struct path switches[2])
{
	_cleanup_(vec_deinitp) go_instructions code = {};
	struct path registers[UNWIND_REGS] = { [GO_G].from_g = true };
	size_t count = 0;

	read_code(table, "runtime.systemstack", &code);
	vec_for_each(instruction, &code) {
		uint32_t insn = instruction->effect.insn, operand;

		if (a64_load(insn, &operand)) {
			registers[a64_rd(insn)] = loaded(registers[a64_rn(insn)], operand);
		} else if (a64_move(insn, &operand)) {
			registers[a64_rd(insn)] = registers[operand];
		} else if (instruction->replaces_sp && count < 2) {
			switches[count++] = registers[a64_rn(insn)];
			registers[GO_G] = (struct path){ .from_g = true };
		}
	}
	return count == 2 && switches[0].loads == LOADS && switches[1].loads == LOADS;
}

/* Where in g runtime.morestack stores that register. 0 if it does not. */
static uint32_t saved_at(const go_instructions *morestack, uint32_t reg)
{
	struct a64_access access;

	vec_for_each(instruction, morestack)
		if (a64_access(instruction->effect.insn, &access) && !access.is_load &&
		    a64_rn(instruction->effect.insn) == GO_G && access.regs[0] == reg)
			return access.offset;
	return 0;
}

/* runtime.load_g adds an offset to the thread pointer: a constant, or in a library a word of the
 * GOT. */
static void read_storage(struct go_table *table, struct go_layout *layout)
{
	_cleanup_(vec_deinitp) go_instructions code = {};
	bool has_pointer = false;
	__u64 page = 0, address;

	read_code(table, "runtime.load_g", &code);
	vec_for_each(instruction, &code) {
		uint32_t insn = instruction->effect.insn, offset;

		if (!has_pointer)
			has_pointer = (insn & ~0x1fU) == MRS_TPIDR_EL0;
		else if (a64_address(insn, instruction->addr, &address))
			page = address;
		else if (a64_load(insn, &offset))
			layout->tls_slot = page + offset;
		else if ((insn & 0xdf800000) == 0xd2800000) /* movz, movk */
			layout->tls_offset |= (uint64_t)a64_bits(insn, 5, 16)
					      << 16 * a64_bits(insn, 21, 2);
	}
}

bool go_layout_read(struct go_layout *layout, struct go_table *table)
{
	_cleanup_(vec_deinitp) go_instructions morestack = {};
	struct path switches[2], *out = &switches[0], *back = &switches[1];

	if (!read_switches(table, switches))
		return false;
	read_code(table, "runtime.morestack", &morestack);
	*layout = (struct go_layout){
		.m = back->offsets[0],
		.g0 = out->offsets[1],
		.curg = back->offsets[1],
		.sched_sp = back->offsets[2],
		.sched_pc = saved_at(&morestack, A64_LR),
		.sched_lr = saved_at(&morestack, GO_CALLERS_LR),
	};
	read_storage(table, layout);
	return out->offsets[0] == layout->m && out->offsets[2] == layout->sched_sp &&
	       layout->sched_pc && layout->sched_lr;
}
