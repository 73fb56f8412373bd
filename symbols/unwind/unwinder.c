#include "symbols/unwind/unwinder.h"

#include "bpf/runtime/go_step.h"
#include "core/arch/arch.h"
#include "symbols/runtime/hotspot/step.h"

#include ARCH_BPF(unwind.h)

struct walk {
	struct unwind_cursor cursor;
	struct mem *mem;
	struct gaps *gaps;
	struct hotspot_walk hotspot;
	bool uncaptured; /* the last read failed for want of a copy */
	bool lacks_file; /* that of the last frame could not be read */
};

UNWIND_INLINE bool unwind_read(struct unwind_cursor *cursor, __u64 addr, bool narrow, __u64 *value)
{
	struct walk *walk = container_of(cursor, struct walk, cursor);
	uint64_t word = 0;
	int err = mem_read(walk->mem, addr, &word, narrow ? 4 : 8);

	walk->uncaptured = err == -ENODATA;
	*value = word;
	return !err;
}

UNWIND_INLINE __u64 go_read(struct unwind_cursor *cursor, __u64 addr)
{
	__u64 value;

	return unwind_read(cursor, addr, false, &value) ? value : 0;
}

/* Before a step that has to do with a goroutine. */
static enum unwind_end prepare_go(struct unwind_cursor *cursor, const struct unwind_rule *rule,
				  const struct mapping *mapping)
{
	const struct runtime *runtime = object_runtime(mapping->object);

	if (!go_enter_runtime(cursor, go_runtime_id(&runtime->layout.go, mapping->bias)))
		return UNWIND_GO_SYSTEM;
	if (go_needs_goroutine(cursor, rule) && runtime->has_layout)
		go_find_goroutine(cursor, &runtime->layout.go, mapping->bias);
	return go_prepare_step(cursor, rule);
}

/* Add the cursor's frame, and move on to its caller. */
static enum unwind_end take_frame(struct unwind_tables *tables, const struct space *space,
				  struct walk *walk, struct user_stack *stack)
{
	struct unwind_cursor *cursor = &walk->cursor;
	uint64_t addr = unwind_address(cursor);
	const struct mapping *mapping = space_find(space, addr);
	struct unwind_rule rule = { .kind = RULE_NONE };
	struct gap_frame frame = {};
	enum unwind_end end;

	if (!mapping && cursor->is_return)
		return unwind_astray(cursor);
	if (stack->count == UNWIND_MAX_FRAMES)
		return UNWIND_TOO_DEEP;
	if (mapping && !mapping->object &&
	    hotspot_take_frame(&walk->hotspot, space, cursor, &rule, stack)) {
		end = unwind_step(cursor, &rule);
		return end != UNWIND_GOING && (walk->uncaptured || walk->hotspot.uncaptured) ?
			       UNWIND_COPY_CUT :
			       end;
	}
	if (mapping && mapping->object) {
		rule = tables_find(tables, mapping->object, addr - mapping->bias);
		frame = (struct gap_frame){ mapping->object, cursor->pc - mapping->bias };
	}
	if (unwind_must_improvise(cursor, &rule))
		unwind_improvise(cursor, &rule);
	/* A handler returns to the first instruction of its trampoline, which made no call. */
	frame.is_return = cursor->is_return && !rule.signal;
	stack->frames[stack->count++] = (struct user_frame){
		.addr = cursor->pc,
		.sp = cursor->regs[UNWIND_SP],
		.object = frame.object,
		.object_addr = frame.addr,
		.flags = frame.is_return ? RESOLVE_RETURN : 0,
	};
	frame.by_pointer = rule.by_pointer;
	gaps_examine(walk->gaps, frame);
	walk->lacks_file = mapping && mapping->path && !mapping->object;
	if (rule.go_step && (end = prepare_go(cursor, &rule, mapping)) != UNWIND_GOING)
		return end;
	end = unwind_step(cursor, &rule);
	return end == UNWIND_UNREADABLE && walk->uncaptured ? UNWIND_COPY_CUT : end;
}

void unwinder_resume(struct unwind_tables *tables, struct gaps *gaps, struct mem *mem,
		     struct mem *live, const struct unwind_cursor *cursor, struct user_stack *stack)
{
	struct walk walk = { .cursor = *cursor, .mem = mem, .gaps = gaps };

	hotspot_walk_init(&walk.hotspot, mem, live);
	do
		stack->end = take_frame(tables, gaps->space, &walk, stack);
	while (stack->end == UNWIND_GOING);
	if (stack->end == UNWIND_NO_RULE && walk.lacks_file)
		stack->end = UNWIND_NO_FILE;
}

/* However many bits the kernel gives an address, a signature lies above the highest code. */
static uint64_t address_mask(const struct space *space)
{
	const mappingvec *code = space_mappings(space);

	return code->count ?
		       UINT64_MAX >> __builtin_clzll((code->items[code->count - 1].end - 1) | 1) :
		       UINT64_MAX;
}

void unwinder_walk(struct unwind_tables *tables, const struct space *space, struct mem *mem,
		   const struct user_thread *thread, struct user_stack *stack)
{
	struct gaps gaps = { space };
	struct unwind_cursor cursor;

	unwind_begin(&cursor, (const __u64 *)&thread->regs);
	cursor.thread_pointer = thread->pointer;
	cursor.address_mask = address_mask(space);
	stack->count = 0;
	if (!UNWIND_WALKS_NARROW && cursor.narrow) {
		stack->end = UNWIND_NARROW;
		return;
	}
	unwinder_resume(tables, &gaps, mem, mem, &cursor, stack);
	stack->end = gaps_end(&gaps, stack->end);
	space_interleave(space,
			 (struct runtime_thread){
				 .mem = mem, .lines = true, .thread_pointer = thread->pointer },
			 stack);
}

const char *unwind_end_text(enum unwind_end end)
{
	static const char *const texts[UNWIND_ENDS] = {
		[UNWIND_TOO_DEEP] = "more than 1024 frames",
		[UNWIND_NO_RULE] = "no unwind information or frame pointer",
		[UNWIND_UNSUPPORTED] = "unsupported unwind information",
		[UNWIND_UNREADABLE] = "unreadable stack memory",
		[UNWIND_BAD_FRAME] = "bad return address",
		[UNWIND_NO_FILE] = "unreadable file",
		[UNWIND_COPY_CUT] = "stack too large to copy",
		[UNWIND_LOST] = "frames lost to a full buffer",
		[UNWIND_NO_MEMORY] = "an exit or exec that has released the stack",
		[UNWIND_NARROW] = ("a 32-bit program, which is not unwound on " ARCH_NAME),
		[UNWIND_SKIPPING] = "frame pointers that may skip frames",
		[UNWIND_GO_SYSTEM] = "a switch to Go's system stack",
		[UNWIND_NO_PYTHON] = "Python frames that could not be read",
		[UNWIND_NO_JAVA] = "Java frames that could not be read",
	};

	_Static_assert(UNWIND_MAX_FRAMES == 1024, "the text above gives the limit");
	return texts[end];
}
