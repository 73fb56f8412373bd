#include "cmd/bt/x86_64/orc.h"

struct orc_entry {
	int16_t frame_offset, bp_offset;
	uint8_t bases; /* the frame's in the low half, bp's in the high */
	uint8_t flags;
};

static const enum orc_base old_bases[16] = {
	[1] = ORC_BASE_FRAME, [2] = ORC_BASE_DX,  [3] = ORC_BASE_DI,  [4] = ORC_BASE_BP,
	[5] = ORC_BASE_SP,    [6] = ORC_BASE_R10, [7] = ORC_BASE_R13, [8] = ORC_BASE_AT_BP,
	[9] = ORC_BASE_AT_SP, [10] = ORC_BASE_AX,
};

static const enum orc_base new_bases[16] = {
	[1] = ORC_BASE_AX,    [2] = ORC_BASE_DX,     [3] = ORC_BASE_SP,	 [4] = ORC_BASE_BP,
	[5] = ORC_BASE_DI,    [6] = ORC_BASE_R10,    [7] = ORC_BASE_R13, [8] = ORC_BASE_FRAME,
	[9] = ORC_BASE_AT_SP, [10] = ORC_BASE_AT_BP,
};

static struct orc_row decode(const struct orc_entry *entry, enum orc_format format)
{
	static const enum orc_type old_types[4] = { ORC_CALL, ORC_REGS, ORC_IRET };
	static const enum orc_type new_types[8] = { ORC_UNDEFINED, ORC_END, ORC_CALL, ORC_REGS,
						    ORC_IRET };
	const enum orc_base *bases = format == ORC_FORMAT_7_1 ? new_bases : old_bases;
	struct orc_row row = {
		.type = new_types[entry->flags & 7],
		.frame_base = bases[entry->bases & 15],
		.bp_base = bases[entry->bases >> 4],
		.frame_offset = entry->frame_offset,
		.bp_offset = entry->bp_offset,
	};

	if (format == ORC_FORMAT_4_14 && row.frame_base)
		row.type = old_types[entry->flags & 3];
	else if (format == ORC_FORMAT_4_14)
		row.type = entry->flags & 0xc ? ORC_END : ORC_UNDEFINED;
	return row;
}

/* The last entry that starts at or below `addr`. Each start counts from its own address. */
static bool find_entry(struct mem *mem, const struct orc_table *table, uint64_t addr,
		       struct orc_entry *entry)
{
	uint64_t low = 0, high = table->count;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2, at = table->ips + middle * 4;
		int32_t offset;

		if (mem_read(mem, at, &offset, sizeof(offset)))
			return false;
		if (at + offset <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low &&
	       !mem_read(mem, table->entries + (low - 1) * sizeof(*entry), entry, sizeof(*entry));
}

enum orc_format orc_detect(struct mem *mem, const struct orc_table *table, uint64_t function)
{
	struct orc_entry entry;

	if (!find_entry(mem, table, function, &entry))
		return ORC_FORMAT_NONE;
	for (enum orc_format format = ORC_FORMAT_4_14; format <= ORC_FORMAT_7_1; format++) {
		struct orc_row row = decode(&entry, format);

		if (row.type == ORC_CALL && row.frame_base == ORC_BASE_SP && row.frame_offset == 8)
			return format;
	}
	return ORC_FORMAT_NONE;
}

struct orc_row orc_find(struct mem *mem, const struct orc_table *table, uint64_t addr)
{
	struct orc_entry entry;

	if (!table->format || !find_entry(mem, table, addr, &entry))
		return (struct orc_row){};
	return decode(&entry, table->format);
}
