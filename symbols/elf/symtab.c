#include "symbols/elf/symtab.h"

#include "symbols/elf/demangle.h"

#include <string.h>

#define VERSION_HIDDEN 0x8000
#define NESTING_MAX 64

static const uint32_t table_types[] = { SHT_DYNSYM, SHT_SYMTAB };

static void forget_ranges(struct symtab *table)
{
	vec_for_each(range, &table->ranges)
		free(range->demangled);
	vec_deinit(&table->ranges);
}

void symtab_deinit(struct symtab *table)
{
	forget_ranges(table);
	vec_deinit(&table->symbols);
	strvec_deinit(&table->strings);
}

static bool string_header(Elf *elf, const GElf_Shdr *symbols, GElf_Shdr *strings)
{
	return gelf_getshdr(elf_getscn(elf, symbols->sh_link), strings) &&
	       strings->sh_type == SHT_STRTAB;
}

static char *read_strings(const struct elf_file *file, const GElf_Shdr *header)
{
	_cleanup_(freep) char *strings = NULL;
	size_t size = header->sh_size;

	if (size > file->size)
		return NULL;
	strings = xmalloc(size + 1);
	if (pread(file->fd, strings, size, header->sh_offset) != (ssize_t)size)
		return NULL;
	strings[size] = '\0';
	for (char *at = strings; (at = memchr(at, '@', strings + size - at));)
		*at = '\0';
	return TAKE_PTR(strings);
}

static bool describe(Elf *elf, const GElf_Sym *raw, bool dynamic, struct symbol *symbol)
{
	uint64_t size = raw->st_size;
	GElf_Shdr home;

	symbol->addr = raw->st_value;
	symbol->type = GELF_ST_TYPE(raw->st_info);
	if (symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC && symbol->type != STT_NOTYPE)
		return false;
	if (raw->st_shndx == SHN_UNDEF || !gelf_getshdr(elf_getscn(elf, raw->st_shndx), &home) ||
	    !(home.sh_flags & SHF_EXECINSTR) || symbol->addr - home.sh_addr >= home.sh_size)
		return false;

	/* With no size, it reaches the next symbol; but an export may have unlisted neighbours. */
	symbol->sized = size;
	if (!size)
		size = dynamic ? 1 : home.sh_addr + home.sh_size - symbol->addr;
	symbol->size = MIN(size, UINT32_MAX);
	if (GELF_ST_BIND(raw->st_info) == STB_LOCAL)
		symbol->standing = SYMBOL_LOCAL;
	else
		symbol->standing = dynamic ? SYMBOL_EXPORTED : SYMBOL_GLOBAL;
	return true;
}

/* Arm's assemblers mark where code and data begin by $x, $d and the like, which name nothing. */
static bool is_mapping_symbol(const struct symbol *symbol)
{
	const char *name = symbol->name;

	return symbol->type == STT_NOTYPE && name[0] == '$' && name[1] &&
	       (!name[2] || name[2] == '.');
}

static void add_table(struct symtab *table, const struct elf_file *file, Elf *elf, uint32_t type)
{
	GElf_Shdr header, names;
	Elf_Data *data = elf_section_data(elf_section_typed(elf, type, &header)), *versions = NULL;
	char *strings;
	GElf_Sym raw;

	if (!data || !string_header(elf, &header, &names))
		return;
	strings = read_strings(file, &names);
	if (!strings)
		return;
	vec_push(&table->strings, strings);
	if (type == SHT_DYNSYM)
		versions = elf_section_data(elf_section_typed(elf, SHT_GNU_versym, &header));
	else
		table->has_full_table = true;

	for (int i = 1; gelf_getsym(data, i, &raw); i++) {
		struct symbol symbol;
		GElf_Versym version;

		if (raw.st_name >= names.sh_size ||
		    !describe(elf, &raw, type == SHT_DYNSYM, &symbol))
			continue;
		symbol.name = strings + raw.st_name;
		if (!*symbol.name || strnlen(symbol.name, SYMBOL_NAME_MAX) == SYMBOL_NAME_MAX ||
		    is_mapping_symbol(&symbol))
			continue;
		if (versions && gelf_getversym(versions, i, &version) && version & VERSION_HIDDEN)
			symbol.standing = SYMBOL_OLD_VERSION;
		vec_push(&table->symbols, symbol);
	}
}

void symtab_add_file(struct symtab *table, const struct elf_file *file)
{
	_cleanup_(elf_endp) Elf *elf = elf_file_begin(file);

	for (size_t i = 0; elf && i < ARRAY_SIZE(table_types); i++)
		add_table(table, file, elf, table_types[i]);
}

/* At one address, the symbol that says most about its extent comes first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->addr, b->addr)	   ?:
		       COMPARE(b->sized, a->sized) ?:
						     COMPARE(b->size, a->size);
}

static struct symbol_range *covering(const struct symtab *table, uint32_t number, uint64_t addr)
{
	for (int steps = 0; number && steps < NESTING_MAX; steps++) {
		struct symbol_range *range = &table->ranges.items[number - 1];

		if (addr - range->addr < range->size)
			return range;
		number = range->outer;
	}
	return NULL;
}

void symtab_seal(struct symtab *table)
{
	const struct symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count;

	forget_ranges(table);
	vec_sort(&table->symbols, compare_symbols);
	for (size_t first = 0, next; first < count; first = next) {
		const struct symbol *symbol = &symbols[first];
		const struct symbol_range *outer =
			covering(table, table->ranges.count, symbol->addr);
		struct symbol_range range = { symbol->addr, symbol->size, first };

		for (next = first; next < count && symbols[next].addr == symbol->addr;)
			next++;
		/* A label inside a function does not rename the rest of it. */
		if (outer && !symbol->sized)
			continue;
		if (outer)
			range.outer = outer - table->ranges.items + 1;
		if (!symbol->sized && next < count)
			range.size = MIN(range.size, symbols[next].addr - symbol->addr);
		vec_push(&table->ranges, range);
	}
}

int symbol_compare_aliases(const struct symbol *a, const struct symbol *b)
{
	if ((a->type == STT_NOTYPE) != (b->type == STT_NOTYPE))
		return a->type == STT_NOTYPE ? 1 : -1;
	if (a->standing != b->standing)
		return a->standing - b->standing;
	if (a->sized != b->sized)
		return b->sized - a->sized;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	return COMPARE(strlen(a->name), strlen(b->name)) ?: strcmp(a->name, b->name);
}

static void choose_name(const struct symtab *table, struct symbol_range *range)
{
	const struct symbol *best = &table->symbols.items[range->first];
	const struct symbol *end = table->symbols.items + table->symbols.count;

	for (const struct symbol *alias = best + 1; alias < end && alias->addr == range->addr;
	     alias++)
		if (symbol_compare_aliases(alias, best) < 0)
			best = alias;
	range->name = best->name;
	range->demangled = demangle(best->name, DEMANGLE_FULL);
}

const struct symbol_range *symtab_find(struct symtab *table, uint64_t addr)
{
	size_t after = partition_point(i, table->ranges.count, table->ranges.items[i].addr <= addr);
	struct symbol_range *range = covering(table, after, addr);

	if (range && !range->name)
		choose_name(table, range);
	return range;
}
