/* A walk through the instructions of one function in a file. */
#pragma once

#include "symbols/elf/elffile.h"

#include <Zydis/Zydis.h>

/* Of a longer function, only the start is seen. */
#define CODE_MAX 4096

struct code_walk {
	/* The current instruction. */
	uint64_t addr;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

	/* The rest is private. */
	ZydisDecoder decoder;
	uint64_t start;
	size_t size;
	uint8_t bytes[CODE_MAX];
};

void code_walk_init(struct code_walk *walk, const struct elf_file *file, uint64_t addr,
		    size_t size);
/* From an offset in the file, which then stands for the address. */
void code_walk_init_at_offset(struct code_walk *walk, const struct elf_file *file, uint64_t offset,
			      size_t size);
/* Step to the next instruction, at first the first. False at the end, or at what is not code. */
bool code_walk_next(struct code_walk *walk);
/* The address that an operand gives relative to the instruction, as in a jump; 0 if it has none. */
uint64_t code_walk_relative(const struct code_walk *walk, const ZydisDecodedOperand *operand);
