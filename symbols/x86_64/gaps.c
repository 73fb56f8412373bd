#include "symbols/unwind/gaps.h"

#include <string.h>

/* How far into a function its prologue is looked for. */
#define PROLOGUE_REACH 4096
/* Without a symbol, only so far back, and past nothing that could end another function. */
#define NAMELESS_REACH 32
#define CALL_DIRECT 0xe8
#define CALL_DIRECT_SIZE 5

bool gaps_has_set_pointer(struct object *object, uint64_t addr)
{
	/* mov %rsp, %rbp in both encodings. 32-bit code has no 0x48. */
	static const char *const setters[] = { "\x48\x89\xe5", "\x48\x8b\xec" };
	static const char ends[] = "\xc3\xe9\xeb\xcc"; /* ret, two jumps and a trap */
	const struct symbol_range *function = symtab_find(object_symtab(object), addr);
	size_t size = function ? MIN(addr - function->addr, PROLOGUE_REACH) : NAMELESS_REACH;
	size_t skip = elf_file_is_compat(object->file);
	char room[PROLOGUE_REACH], *code = room;

	if (!size ||
	    !elf_file_read(object->file, function ? function->addr : addr - size, code, size))
		return false;
	for (const char *end = ends; !function && *end; end++) {
		char *last = memrchr(code, *end, size);

		size -= last ? last - code : 0;
		code = last ?: code;
	}
	for (size_t i = 0; i < ARRAY_SIZE(setters); i++)
		if (memmem(code, size, setters[i] + skip, strlen(setters[i] + skip)))
			return true;
	return false;
}

uint64_t gaps_direct_callee(struct object *object, uint64_t addr)
{
	uint8_t call[CALL_DIRECT_SIZE];
	int32_t distance;

	if (!elf_file_read(object->file, addr - sizeof(call), call, sizeof(call)) ||
	    *call != CALL_DIRECT)
		return 0;
	memcpy(&distance, call + 1, sizeof(distance));
	return addr + distance;
}
