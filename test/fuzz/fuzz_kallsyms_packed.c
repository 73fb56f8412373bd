/* The symbol table inside a kernel: searched for, and where a dump says that it is. */
#include "symbols/kernel/kallsyms_packed.h"
#include "test/unit/flat_mem.h"

#define TEXT 0xffffffff81000000
#define TABLE_AT 0xffffffff82000000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(kallsyms_freep) struct kallsyms *table = kallsyms_new();
	struct flat_mem flat = FLAT_MEM(TABLE_AT, data, size);
	struct kallsyms_layout layout;
	uint16_t at[6] = {};

	if (!kallsyms_locate(data, size, TABLE_AT, TEXT, &layout)) {
		mem_read(&flat.mem, TABLE_AT, at, sizeof(at));
		layout = (struct kallsyms_layout){ TABLE_AT + at[0], TABLE_AT + at[1],
						   TABLE_AT + at[2], TABLE_AT + at[3],
						   TABLE_AT + at[4], at[5] ? TABLE_AT + at[5] : 0 };
	}
	kallsyms_add_packed(table, &flat.mem, &layout);
	kallsyms_seal(table);
	return 0;
}
