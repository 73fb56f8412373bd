/* The instructions of a file, read a block at a time. */
#pragma once

#include "core/arch/arm64/a64.h"
#include "symbols/elf/elffile.h"

#define CODE_BLOCKS 8
#define CODE_BLOCK_WORDS 256

/* Set `file` and leave the rest zero. */
struct code {
	const struct elf_file *file;
	struct code_block {
		uint64_t addr, size;
		uint32_t words[CODE_BLOCK_WORDS];
	} blocks[CODE_BLOCKS];
};

/* 0, which is no instruction, where the file has no A64 code. */
uint32_t code_at(struct code *code, uint64_t addr);
/* Does the instruction before `addr` end an epilogue, so that a jump there is a tail call? */
bool code_follows_epilogue(struct code *code, uint64_t addr);
