#include "symbols/elf/ifunc.h"

#include <dwarf.h>
#include <string.h>

#define RESOLVERS_MAX 1024

/* The size of the function that .eh_frame_hdr lists as starting at `addr`, or 0. */
static uint32_t unwind_entry_size(const struct elf_file *file, uint64_t addr)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	struct {
		uint8_t encodings[4];
		uint32_t frames, count;
	} header;
	struct {
		int32_t start, fde;
	} entry;
	struct {
		int32_t length, cie, start;
		uint32_t size;
	} fde;
	uint64_t base, table, index;

	if (!segment || !elf_file_read(file, segment->p_vaddr, &header, sizeof(header)) ||
	    memcmp(header.encodings, usual, sizeof(usual)))
		return 0;
	base = segment->p_vaddr;
	table = base + sizeof(header);
	index = partition_point(
		i, header.count,
		elf_file_read(file, table + i * sizeof(entry), &entry, sizeof(entry)) &&
			base + entry.start < addr);
	if (index == header.count ||
	    !elf_file_read(file, table + index * sizeof(entry), &entry, sizeof(entry)) ||
	    base + entry.start != addr || !elf_file_read(file, base + entry.fde, &fde, sizeof(fde)))
		return 0;
	return base + entry.fde + offsetof(typeof(fde), start) + fde.start == addr ? fde.size : 0;
}

static void offer(const struct elf_file *file, struct symtab *table, uint64_t addr,
		  ifunc_choices *choices)
{
	const GElf_Phdr *segment = elf_file_segment_at(file, addr);
	const struct symbol_range *range;
	uint32_t size;

	if (!segment || !(segment->p_flags & PF_X))
		return;
	vec_for_each(choice, choices)
		if (choice->addr == addr)
			return;
	range = symtab_find(table, addr);
	size = range && range->addr == addr ? range->size : unwind_entry_size(file, addr);
	if (size)
		vec_push(choices, (struct ifunc_choice){ addr, size });
}

void ifunc_find_choices(const struct elf_file *file, struct symtab *table,
			const struct symbol *resolver, ifunc_choices *choices)
{
	const struct symbol_range *range = symtab_find(table, resolver->addr);
	_cleanup_(vec_deinitp) ifunc_addresses loaded = {};

	if (range)
		ifunc_decode(file, resolver->addr, range->addr + range->size - resolver->addr,
			     &loaded);
	vec_for_each(addr, &loaded)
		offer(file, table, *addr, choices);
}

void ifunc_name_choices(const struct elf_file *file, struct symtab *table)
{
	_cleanup_(vec_deinitp) VEC(struct symbol) found = {};
	_cleanup_(vec_deinitp) ifunc_choices choices = {};
	size_t resolvers = 0;

	vec_for_each(symbol, &table->symbols) {
		if (symbol->type != STT_GNU_IFUNC || ++resolvers > RESOLVERS_MAX)
			continue;
		choices.count = 0;
		ifunc_find_choices(file, table, symbol, &choices);
		vec_for_each(choice, &choices)
			if (!symtab_find(table, choice->addr))
				vec_push(&found,
					 (struct symbol){ choice->addr, symbol->name, choice->size,
							  STT_FUNC, SYMBOL_CHOICE, true });
	}
	if (!found.count)
		return;
	vec_for_each(symbol, &found)
		vec_push(&table->symbols, *symbol);
	symtab_seal(table);
}
