#include "symbols/arm64/code.h"

static void read_block(const struct elf_file *file, uint64_t addr, struct code_block *block)
{
	const GElf_Phdr *segment = elf_file_segment_at(file, addr);
	uint64_t start = addr - addr % sizeof(block->words);

	block->size = 0;
	if (!segment || segment->p_vaddr % A64_SIZE || file->header.e_machine != EM_AARCH64)
		return;
	block->addr = MAX(start, segment->p_vaddr);
	block->size = MIN(sizeof(block->words) - (block->addr - start),
			  segment->p_filesz - (block->addr - segment->p_vaddr));
	block->size -= block->size % A64_SIZE;
	if (!elf_file_read(file, block->addr, block->words, block->size))
		block->size = 0;
}

uint32_t code_at(struct code *code, uint64_t addr)
{
	struct code_block *block = &code->blocks[addr / sizeof(block->words) % CODE_BLOCKS];

	if (addr - block->addr >= block->size)
		read_block(code->file, addr, block);
	return addr - block->addr < block->size ? block->words[(addr - block->addr) / A64_SIZE] : 0;
}

bool code_follows_epilogue(struct code *code, uint64_t addr)
{
	uint32_t insn = code_at(code, addr - A64_SIZE);
	struct a64_access access;
	__s64 addend;

	if (insn == A64_AUTIASP || insn == A64_AUTIBSP)
		return true;
	if (a64_rn(insn) != A64_SP)
		return false;
	if (a64_add(insn, &addend))
		return a64_rd(insn) == A64_SP && addend > 0;
	return a64_access(insn, &access) && access.moves_base > 0;
}
