#include "symbols/elf/dynamic.h"

#include <string.h>

#define NEEDED_MAX 1024

void dynamic_read(struct dynamic *dynamic, const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(elf_section_typed(file->elf, SHT_DYNAMIC, &header));
	GElf_Dyn entry;

	*dynamic = (struct dynamic){};
	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		const char *text = elf_strptr(file->elf, header.sh_link, entry.d_un.d_val);

		if (entry.d_tag == DT_NEEDED && text && dynamic->needed.count < NEEDED_MAX)
			vec_push(&dynamic->needed, text);
		else if (entry.d_tag == DT_RPATH)
			dynamic->rpath = text;
		else if (entry.d_tag == DT_RUNPATH)
			dynamic->runpath = text;
		else if (entry.d_tag == DT_INIT)
			dynamic->init = entry.d_un.d_ptr;
	}
}

void dynamic_deinit(struct dynamic *dynamic)
{
	vec_deinit(&dynamic->needed);
}

static bool find_symbol(Elf *elf, const char *name, bool defined, GElf_Sym *symbol)
{
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(elf_section_typed(elf, SHT_DYNSYM, &header));
	Elf_Data *names = data ? elf_section_data(elf_getscn(elf, header.sh_link)) : NULL;

	/* Most files lack the name altogether, and that is quicker to see. */
	if (!names || !memmem(names->d_buf, names->d_size, name, strlen(name) + 1))
		return false;
	for (int i = 1; gelf_getsym(data, i, symbol); i++)
		if ((symbol->st_shndx != SHN_UNDEF) == defined &&
		    !strcmp(elf_strptr(elf, header.sh_link, symbol->st_name) ?: "", name))
			return true;
	return false;
}

bool dynamic_imports(const struct elf_file *file, const char *name)
{
	_cleanup_(elf_endp) Elf *elf = elf_file_begin(file);
	GElf_Sym symbol;

	return find_symbol(elf, name, false, &symbol);
}

bool dynamic_exports(Elf *elf, const char *name, GElf_Sym *symbol)
{
	return find_symbol(elf, name, true, symbol);
}

uint64_t dynamic_offset_table(const struct elf_file *file)
{
	GElf_Shdr header;

	if (elf_section_named(file->elf, ".got.plt", &header) ||
	    elf_section_named(file->elf, ".got", &header))
		return header.sh_addr;
	return 0;
}
