/* ORC, the x86-64 kernel's unwind tables. They are searched where they lie, and never copied. */
#pragma once

#include "core/base/mem.h"

#include <stdbool.h>

enum orc_format {
	ORC_FORMAT_NONE,
	ORC_FORMAT_4_14, /* three types and an `end` bit, which 6.3 moved */
	ORC_FORMAT_6_4,	 /* five types */
	ORC_FORMAT_7_1,	 /* the same, with the registers renumbered */
};

struct orc_table {
	uint64_t ips, entries; /* the addresses of the two arrays */
	uint32_t count;
	enum orc_format format;
};

enum orc_type {
	ORC_UNDEFINED,
	ORC_END,
	ORC_CALL, /* the frame's address lies just above a return address */
	ORC_REGS, /* it is that of a struct pt_regs */
	ORC_IRET, /* it is that of the five words that the CPU pushes */
};

enum orc_base {
	ORC_BASE_NONE,
	ORC_BASE_FRAME,
	ORC_BASE_SP,
	ORC_BASE_BP,
	ORC_BASE_AT_SP, /* *sp + offset */
	ORC_BASE_AT_BP, /* *(bp + offset) */
	ORC_BASE_AX,
	ORC_BASE_DX,
	ORC_BASE_DI,
	ORC_BASE_R10,
	ORC_BASE_R13,
};

/* How to find the frame's address, and where the caller's bp is saved. */
struct orc_row {
	enum orc_type type;
	enum orc_base frame_base, bp_base;
	int16_t frame_offset, bp_offset;
};

/*
 * The row at a function's first instruction is always "a call, at sp + 8", and each format spells
 * that differently. This also holds for backports, which neither release nor header gives away.
 */
enum orc_format orc_detect(struct mem *mem, const struct orc_table *table, uint64_t function);

/* ORC_UNDEFINED if there is no row, or it cannot be read. */
struct orc_row orc_find(struct mem *mem, const struct orc_table *table, uint64_t addr);

/* The bytes between the stack pointer and the return address; negative if the row does not say. */
static inline int32_t orc_depth(const struct orc_row *row)
{
	return row->type == ORC_CALL && row->frame_base == ORC_BASE_SP ? row->frame_offset - 8 : -1;
}
