#include "symbols/unwind/gaps.h"

#include <string.h>

#define PROLOGUE_SIZE 16

/*
 * A file cannot know where a JIT will put its code, so such a call went to some other function. If
 * that begins with a frame of its own, it was that frame's pointer which led here.
 */
static bool follows_direct_call(struct object *object, uint64_t addr)
{
	uint64_t callee = gaps_direct_callee(object, addr);

	return callee && gaps_has_set_pointer(object, callee + PROLOGUE_SIZE);
}

static bool may_skip(const struct gaps *gaps, struct gap_frame frame)
{
	if (!frame.object)
		return frame.by_pointer && space_jit_omits_pointers(gaps->space);
	if (gaps->left_jit && frame.is_return && follows_direct_call(frame.object, frame.addr))
		return true;
	/* The vDSO has rules wherever it has no frame. */
	return frame.by_pointer && strcmp(frame.object->path, "[vdso]") &&
	       !gaps_has_set_pointer(frame.object, frame.addr - frame.is_return);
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
