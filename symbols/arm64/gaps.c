#include "symbols/unwind/gaps.h"

#include "symbols/arm64/code.h"

/* How far into a function its prologue is looked for. */
#define PROLOGUE_REACH 4096
/* Without a symbol, only so far back, and past nothing that could end another function. */
#define NAMELESS_REACH 128

static bool sets_pointer(struct code *code, uint64_t addr)
{
	return a64_sets_frame_pointer(code_at(code, addr), &(__s64){ 0 });
}

static bool may_end_function(uint32_t insn)
{
	return !a64_goes_on(a64_flow(insn)) || a64_flow(insn) == A64_CALL;
}

bool gaps_has_set_pointer(struct object *object, uint64_t addr)
{
	const struct symbol_range *function = symtab_find(object_symtab(object), addr);
	struct code code = { object->file };

	addr -= addr % A64_SIZE;
	if (function) {
		for (uint64_t at = 0; at < MIN(addr - function->addr, PROLOGUE_REACH);
		     at += A64_SIZE)
			if (sets_pointer(&code, function->addr + at))
				return true;
		return false;
	}
	for (uint64_t back = A64_SIZE;
	     back <= NAMELESS_REACH && !may_end_function(code_at(&code, addr - back));
	     back += A64_SIZE)
		if (sets_pointer(&code, addr - back))
			return true;
	return false;
}

uint64_t gaps_direct_callee(struct object *object, uint64_t addr)
{
	uint32_t insn;

	addr -= A64_SIZE;
	if (!elf_file_read(object->file, addr, &insn, sizeof(insn)) || a64_flow(insn) != A64_CALL)
		return 0;
	return a64_target(insn, addr);
}
