#include "symbols/elf/ifunc.h"
#include "symbols/elf/dynamic.h"
#include "symbols/x86_64/code.h"

/* The address that an instruction loads, in any of the ways that compilers do that; or 0. */
static uint64_t loaded_address(const struct code_walk *walk, const struct elf_file *file,
			       uint64_t got)
{
	const ZydisDecodedOperand *source = &walk->operands[1];

	if (walk->instruction.mnemonic == ZYDIS_MNEMONIC_LEA)
		return got ? (uint32_t)(got + source->mem.disp.value) :
			     code_walk_relative(walk, source);
	if (walk->instruction.mnemonic == ZYDIS_MNEMONIC_MOV && file->header.e_type == ET_EXEC &&
	    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return source->imm.value.u;
	return 0;
}

void ifunc_decode(const struct elf_file *file, uint64_t addr, size_t size, ifunc_addresses *loaded)
{
	uint64_t got = file->header.e_machine == EM_386 ? dynamic_offset_table(file) : 0;
	struct code_walk walk;

	code_walk_init(&walk, file, addr, size);
	while (code_walk_next(&walk)) {
		uint64_t found = loaded_address(&walk, file, got);

		if (found)
			vec_push(loaded, found);
	}
}
