#include "symbols/elf/plt.h"

#include <string.h>

#define STUB_SIZE 16

/* A stub is [endbr] [bnd] jmp *SLOT. */
struct plt_jump plt_decode(const struct elf_file *file, const uint8_t *code, uint64_t addr,
			   uint64_t got)
{
	size_t at = memcmp(code, "\xf3\x0f\x1e", 3) ? 0 : 4;
	bool wide = file->header.e_machine == EM_X86_64;
	struct plt_jump jump = { .size = STUB_SIZE };
	int32_t operand;

	at += code[at] == 0xf2;
	memcpy(&operand, code + at + 2, sizeof(operand));
	if (!memcmp(code + at, "\xff\x25", 2))
		jump.slot = wide ? addr + at + 6 + operand : (uint32_t)operand;
	else if (!wide && !memcmp(code + at, "\xff\xa3", 2))
		jump.slot = got + operand;
	return jump;
}

bool plt_is_resolved(uint32_t type)
{
	return type == R_X86_64_IRELATIVE;
}
