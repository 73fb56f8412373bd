#include "symbols/elf/plt.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/dynamic.h"

#include <string.h>

/* Linkers make stubs of several sizes, and do not all say which. */
#define STUB_ALIGN 8
#define PLT_MAX (16 << 20)

static const char *const section_names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

struct stub {
	struct symbol_range range;
	uint64_t slot;	 /* the word that it jumps through */
	uint32_t import; /* in .dynsym, or 0 */
	uint64_t resolver;
};

struct plt {
	const struct elf_file *file;
	GElf_Shdr sections[ARRAY_SIZE(section_names)];
	VEC(struct stub) stubs; /* by address */
	bool read;
};

struct plt *plt_new(const struct elf_file *file)
{
	struct plt *plt = xnew(struct plt);

	plt->file = file;
	for (size_t i = 0; i < ARRAY_SIZE(section_names); i++)
		if (!elf_section_named(file->elf, section_names[i], &plt->sections[i]) ||
		    plt->sections[i].sh_size > PLT_MAX)
			plt->sections[i].sh_size = 0;
	return plt;
}

void plt_free(struct plt *plt)
{
	if (!plt)
		return;
	vec_for_each(stub, &plt->stubs) {
		free((char *)stub->range.name);
		free(stub->range.demangled);
	}
	vec_deinit(&plt->stubs);
	free(plt);
}

bool plt_covers(const struct plt *plt, uint64_t addr)
{
	for (size_t i = 0; i < ARRAY_SIZE(plt->sections); i++)
		if (addr - plt->sections[i].sh_addr < plt->sections[i].sh_size)
			return true;
	return false;
}

static void find_stubs(struct plt *plt, const GElf_Shdr *section)
{
	_cleanup_(freep) uint8_t *code = xcalloc(1, section->sh_size + PLT_STUB_MAX);
	uint64_t got = dynamic_offset_table(plt->file), end = section->sh_size;

	if (!elf_file_read(plt->file, section->sh_addr, code, section->sh_size))
		return;
	/* Backwards, since each ends where the next begins. */
	for (size_t i = section->sh_size / STUB_ALIGN; i--;) {
		uint64_t at = i * STUB_ALIGN, addr = section->sh_addr + at;
		struct plt_jump jump = plt_decode(plt->file, code + at, addr, got);

		if (!jump.slot)
			continue;
		vec_push(&plt->stubs,
			 (struct stub){ { addr, MIN(end - at, jump.size) }, jump.slot });
		end = at;
	}
}

static int compare_slots(const void *left, const void *right)
{
	return COMPARE(((const struct stub *)left)->slot, ((const struct stub *)right)->slot);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct stub *a = left, *b = right;

	return COMPARE(a->range.addr, b->range.addr);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *entry)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, entry);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*entry = (GElf_Rela){ plain.r_offset, plain.r_info };
	return true;
}

/* The relocation of a slot says what the loader puts there. */
static void find_targets(struct plt *plt, Elf *elf, const char *section)
{
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(elf_section_named(elf, section, &header));
	GElf_Rela entry;

	for (int i = 0; data && read_relocation(data, i, &entry); i++) {
		struct stub *stub = vec_search(
			&plt->stubs, &(struct stub){ .slot = entry.r_offset }, compare_slots);

		if (!stub)
			continue;
		stub->import = GELF_R_SYM(entry.r_info);
		if (plt_is_resolved(GELF_R_TYPE(entry.r_info)))
			stub->resolver = entry.r_addend;
	}
}

static void read_stubs(struct plt *plt)
{
	static const char *const tables[] = { ".rela.plt", ".rela.dyn", ".rel.plt", ".rel.dyn" };
	_cleanup_(elf_endp) Elf *elf = elf_file_begin(plt->file);

	for (size_t i = 0; elf && i < ARRAY_SIZE(plt->sections); i++)
		find_stubs(plt, &plt->sections[i]);
	vec_sort(&plt->stubs, compare_slots);
	for (size_t i = 0; plt->stubs.count && i < ARRAY_SIZE(tables); i++)
		find_targets(plt, elf, tables[i]);
	vec_sort(&plt->stubs, compare_addresses);
}

static const char *target_name(Elf *elf, struct symtab *table, const struct stub *stub)
{
	const struct symbol_range *range = symtab_find(table, stub->resolver);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!stub->import)
		return stub->resolver && range && range->addr == stub->resolver ? range->name :
										  NULL;
	if (!gelf_getsym(elf_section_data(elf_section_typed(elf, SHT_DYNSYM, &header)),
			 stub->import, &symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void name_stub(struct stub *stub, const char *target)
{
	_cleanup_(freep) char *demangled = NULL;

	if (!target || !*target || strnlen(target, SYMBOL_NAME_MAX) == SYMBOL_NAME_MAX)
		return;
	demangled = demangle(target, DEMANGLE_FULL);
	stub->range.name = xasprintf("%s@plt", target);
	stub->range.demangled = demangled ? xasprintf("%s@plt", demangled) : NULL;
}

const struct symbol_range *plt_find(struct plt *plt, struct symtab *table, uint64_t addr)
{
	struct stub *stub;

	if (!TAKE(plt->read, true))
		read_stubs(plt);
	stub = vec_find_covering(&plt->stubs, range.addr, range.size, addr);
	if (stub && !stub->range.name)
		name_stub(stub, target_name(plt->file->elf, table, stub));
	return stub && stub->range.name ? &stub->range : NULL;
}
