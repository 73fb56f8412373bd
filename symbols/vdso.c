#include "symbols/vdso.h"

#include "symbols/elf/elffile.h"

#include <errno.h>
#include <sys/auxv.h>

int vdso_copy_own(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -ENOENT;
	/* The section headers come last. */
	return elf_image_fd(header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
}
