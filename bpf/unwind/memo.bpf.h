/*
 * Knowing a stack again without walking it. In one state of one address space, a walk follows from
 * its first registers and the words that it reads, so a hash of those stands for its id. Which
 * words to read is guessed from the last walk that began at the same place. A wrong guess gives a
 * hash that no walk has had.
 */
#pragma once

#include "bpf/unwind/walk.bpf.h"

#define MEMO_TRAILS 256
#define MEMO_IDS 2048
#define MEMO_REGS (1U << UNWIND_SP | 1 << UNWIND_FP | 1 << UNWIND_BASE)

struct memo {
	struct memo_trail {
		__u64 place;
		struct trail trail;
	} trails[MEMO_TRAILS];
	struct memo_id {
		__u64 key, id;
	} ids[MEMO_IDS];
};

/* One for each CPU's own walk, and claimed with it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct memo);
} unwind_memos SEC(".maps");

/* The stacks of a pool's threads lie whole pages apart, so they share their trails. */
static __always_inline __u64 memo_place(const struct walk *walk)
{
	return unwind_mix(unwind_mix(walk->first_pc, 0), walk->first_sp % ARCH_PAGE_MIN);
}

static __always_inline __u64 memo_key(const struct walk *walk, __u64 regs)
{
	__u64 key = unwind_mix(unwind_mix(walk->state, walk->first_pc), walk->first_sp);

	key = unwind_mix(key, bpf_get_current_pid_tgid() >> 32);
	key = unwind_mix(unwind_mix(key, walk->trail_hash), regs);
	key = unwind_mix(key, walk->first_fp & -(regs >> UNWIND_FP & 1));
	return unwind_mix(key, walk->first_base & -(regs >> UNWIND_BASE & 1));
}

struct replay {
	struct walk *walk;
	const struct trail *trail;
};

static long memo_read_word(__u32 index, struct replay *replay)
{
	struct walk *walk = replay->walk;
	__u64 value;

	return !unwind_read(&walk->cursor,
			    walk->first_sp + replay->trail->offsets[index % TRAIL_WORDS] * 8ULL,
			    false, &value);
}

/* After walk_begin(). Returns whether the stack is known, having set the event's id. */
__noinline int memo_recall(struct walk *walk, int position)
{
	struct memo *memo = array_at(&unwind_memos, position);
	const struct memo_trail *guess;
	const struct memo_id *known;
	struct replay replay;
	__u64 place, key;

	if (!walk || !memo)
		return false;
	place = memo_place(walk);
	guess = &memo->trails[place % MEMO_TRAILS];
	if (guess->place != place)
		return false;
	walk_begin_trail(walk);
	replay = (struct replay){ walk, &guess->trail };
	bpf_loop(guess->trail.count, memo_read_word, &replay, 0);
	key = memo_key(walk, guess->trail.regs);
	known = &memo->ids[key % MEMO_IDS];
	walk->event.id = known->id;
	return known->key == key;
}

/* Once the walk's frames have been sent. */
__noinline int memo_keep(struct walk *walk, int position)
{
	struct memo *memo = array_at(&unwind_memos, position);
	struct memo_trail *guess;
	__u64 place, key;

	if (!walk || !memo || !walk_is_plain(walk) || walk->trail.count > TRAIL_WORDS ||
	    walk->trail.regs & ~MEMO_REGS)
		return 0;
	place = memo_place(walk);
	guess = &memo->trails[place % MEMO_TRAILS];
	guess->place = place;
	bpf_probe_read_kernel(&guess->trail, sizeof(guess->trail), &walk->trail);
	key = memo_key(walk, walk->trail.regs);
	memo->ids[key % MEMO_IDS] = (struct memo_id){ key, walk->event.id };
	return 0;
}
