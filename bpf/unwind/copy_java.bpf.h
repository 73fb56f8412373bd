/* A JVM frees classes and code, so a copy has to say what its words stood for when it was made. */
#pragma once

#include "bpf/unwind/copy_range.bpf.h"

/* Sets `java_word` to what a JVM's interpreter would need of this word, or 0. */
__noinline int copy_examine_java(struct walk *walk, __u64 addr, __u64 value)
{
	if (!walk)
		return 0;
	value = walk->hotspot.bias ?
			hotspot_copy_word(&walk->hotspot, &walk->java_frame, addr, value) :
			0;
	walk->java_word = value < ARCH_PAGE_MIN || value >> UNWIND_WORD_STEP_SHIFT ? 0 : value;
	return 0;
}

__noinline int copy_note_nmethod(struct walk *walk, __u64 addr)
{
	struct hotspot_vm *vm;
	__u32 id;

	if (!walk)
		return 0;
	vm = &walk->hotspot;
	if (!hotspot_search(vm, addr, false) || !hotspot_is_nmethod(vm, vm->blob))
		return 0;
	id = hotspot_compile_id(vm, vm->blob);
	if (id > walk->newest_nmethod)
		walk->newest_nmethod = id;
	return 0;
}

/* Each register, and then each word. */
static long copy_next_pointer(__u32 index, struct walk **context)
{
	const struct unwind_copy *copy = copy_of(*context);
	__u64 at = index, value;

	barrier_var(at);
	if (at < UNWIND_REGS)
		value = copy->cursor.regs[at];
	else
		value = copy->words[(at - UNWIND_REGS) % UNWIND_COPY_WORDS];
	copy_note_nmethod(*context, value & ((1ULL << UNWIND_WORD_STEP_SHIFT) - 1));
	return 0;
}

/* Once the words are copied. Newer code at the same addresses makes it another stack. */
static __always_inline void copy_date_code(struct walk *walk)
{
	struct walk *context = walk;

	walk->newest_nmethod = 0;
	if (!HOTSPOT_HAS_RULES || !walk->hotspot.bias)
		return;
	copy_note_nmethod(walk, walk->cursor.pc);
	bpf_loop(UNWIND_REGS + copy_of(walk)->word_count, copy_next_pointer, &context, 0);
	walk_mix(walk, walk->newest_nmethod);
	copy_of(walk)->cursor.newest_nmethod = walk->newest_nmethod;
}
