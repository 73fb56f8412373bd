#include "symbols/unwind/gaps.h"

#include <string.h>

/* How far into a function its prologue is looked for. */
#define PROLOGUE_REACH 4096
/* Without a symbol, only so far back, and past nothing that could end another function. */
#define NAMELESS_REACH 32
#define PROLOGUE_SIZE 16
#define CALL_DIRECT 0xe8
#define CALL_DIRECT_SIZE 5

/* Does the function point the frame pointer at its own frame before it gets to `addr`? */
static bool has_set_pointer(struct object *object, uint64_t addr)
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

/*
 * A file cannot know where a JIT will put its code, so such a call went to some other function. If
 * that begins with a frame of its own, it was that frame's pointer which led here.
 */
static bool follows_direct_call(struct object *object, uint64_t addr)
{
	uint8_t call[CALL_DIRECT_SIZE];
	int32_t distance;

	if (!elf_file_read(object->file, addr - sizeof(call), call, sizeof(call)) ||
	    *call != CALL_DIRECT)
		return false;
	memcpy(&distance, call + 1, sizeof(distance));
	return has_set_pointer(object, addr + distance + PROLOGUE_SIZE);
}

static bool may_skip(const struct gaps *gaps, struct gap_frame frame)
{
	if (!frame.object)
		return frame.by_pointer && space_jit_omits_pointers(gaps->space);
	if (gaps->left_jit && frame.is_return && follows_direct_call(frame.object, frame.addr))
		return true;
	/* The vDSO has rules wherever it has no frame. */
	return frame.by_pointer && strcmp(frame.object->path, "[vdso]") &&
	       !has_set_pointer(frame.object, frame.addr - frame.is_return);
}

void gaps_examine(struct gaps *gaps, struct gap_frame frame)
{
	if (!gaps->found && may_skip(gaps, frame))
		gaps->found = UNWIND_SKIPPING;
	gaps->left_jit = !frame.object && frame.by_pointer;
}

enum unwind_end gaps_end(const struct gaps *gaps, enum unwind_end end)
{
	return end == UNWIND_COMPLETE ? gaps->found : end;
}
