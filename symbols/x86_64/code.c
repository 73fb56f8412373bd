#include "symbols/x86_64/code.h"

void code_walk_init(struct code_walk *walk, const struct elf_file *file, uint64_t addr, size_t size)
{
	bool wide = file->header.e_machine == EM_X86_64;

	ZydisDecoderInit(&walk->decoder,
			 wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	walk->start = walk->addr = addr;
	walk->instruction.length = 0;
	walk->size = MIN(size, CODE_MAX);
	if ((!wide && file->header.e_machine != EM_386) ||
	    !elf_file_read(file, addr, walk->bytes, walk->size))
		walk->size = 0;
}

void code_walk_init_at_offset(struct code_walk *walk, const struct elf_file *file, uint64_t offset,
			      size_t size)
{
	ssize_t got;

	code_walk_init(walk, file, offset, 0);
	got = pread(file->fd, walk->bytes, MIN(size, CODE_MAX), offset);
	walk->size = MAX(got, 0);
}

bool code_walk_next(struct code_walk *walk)
{
	size_t at;

	walk->addr += walk->instruction.length;
	at = walk->addr - walk->start;
	return at < walk->size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(
					  &walk->decoder, walk->bytes + at, walk->size - at,
					  &walk->instruction, walk->operands));
}

uint64_t code_walk_relative(const struct code_walk *walk, const ZydisDecodedOperand *operand)
{
	uint64_t next = walk->addr + walk->instruction.length;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
		return next + operand->imm.value.s;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP)
		return next + operand->mem.disp.value;
	return 0;
}
