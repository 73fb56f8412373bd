#include "symbols/elf/plt.h"

#include "core/arch/arm64/a64.h"

#include <string.h>

/* A stub is [bti c] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add; [autia1716] br x17. */
struct plt_jump plt_decode(const struct elf_file *file, const uint8_t *code, uint64_t addr,
			   uint64_t got)
{
	uint32_t words[PLT_STUB_MAX / A64_SIZE], offset;
	size_t at;
	__u64 page;

	memcpy(words, code, sizeof(words));
	at = a64_is_bti(words[0]);
	if (file->header.e_machine != EM_AARCH64 ||
	    !a64_address(words[at], addr + at * A64_SIZE, &page) ||
	    !a64_load(words[at + 1], &offset) || a64_rn(words[at + 1]) != a64_rd(words[at]))
		return (struct plt_jump){};
	for (at += 2; at < ARRAY_SIZE(words); at++)
		if (a64_flow(words[at]) == A64_JUMP_INDIRECT)
			return (struct plt_jump){ page + offset, (at + 1) * A64_SIZE };
	return (struct plt_jump){};
}

bool plt_is_resolved(uint32_t type)
{
	return type == R_AARCH64_IRELATIVE;
}
