#include "symbols/elf/ifunc.h"

#include "symbols/arm64/code.h"

#define RESOLVER_MAX 4096
#define REGISTERS 32

/* An address is an adr, or an adrp and an add. */
void ifunc_decode(const struct elf_file *file, uint64_t addr, size_t size, ifunc_addresses *loaded)
{
	__u64 pages[REGISTERS] = {}, value;
	struct code code = { file };
	__s64 addend;

	for (uint64_t at = 0; at < MIN(size, RESOLVER_MAX); at += A64_SIZE) {
		uint32_t insn = code_at(&code, addr + at);

		if (a64_address(insn, addr + at, &value)) {
			pages[a64_rd(insn)] = value;
			if (!(insn >> 31))
				vec_push(loaded, value);
		} else if (a64_add(insn, &addend) && pages[a64_rn(insn)]) {
			vec_push(loaded, pages[a64_rn(insn)] + addend);
		}
	}
}
