/*
 * Running a tracepoint's program once for each event, and without being preempted.
 *
 * Up to 6.19 the kernel sees to both. Since tracepoints are guarded by SRCU (commit a46023d5616e,
 * 7.0) a program can be preempted, and until it resumes the kernel skips it for every other task on
 * that CPU. There a TRACEPOINT_PROG() turns preemption off itself, and is not
 * attached at all. Several small relays are, and the first that the kernel runs tail-calls it.
 */
#pragma once

#include "bpf/lib/kernel.bpf.h"
#include "bpf/lib/preempt.h"

const volatile struct preempt_config preempt_config SEC(".rodata.preempt");
struct preempt_counts preempt_counts SEC(".data.preempt");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} relay_targets SEC(".maps");

/*
 * From 6.13 (commit 7d1cd70d4b16) a program's stack is private to its CPU, so a second run that
 * preempts or interrupts the first overwrites it. A program with a tail call keeps the task's
 * stack, even if the call always falls through, as one to this index does.
 */
#define TAIL_CALL_NOWHERE (~0U)

/* For a program that two relays can enter at once. */
static __always_inline void keep_task_stack(void *ctx)
{
	/* An older kernel would refuse a real tail call without its JIT. */
	if (preempt_config.preemptible)
		((typeof(bpf_tail_call))PLACEHOLDER_TAIL_CALL)(ctx, &relay_targets,
							       TAIL_CALL_NOWHERE);
}

static __always_inline void preempt_off(void)
{
	if (preempt_config.preemptible)
		((void (*)(void))PLACEHOLDER_PREEMPT_DISABLE)();
}

/*
 * A switch that has fallen due would happen right here, while the kernel still counts the program
 * as running. With interrupts off it cannot, and it then waits until the program has returned.
 */
static __always_inline void preempt_on(void)
{
	unsigned long flags;

	if (!preempt_config.preemptible)
		return;
	((void (*)(unsigned long *))PLACEHOLDER_IRQ_SAVE)(&flags);
	((void (*)(void))PLACEHOLDER_PREEMPT_ENABLE)();
	((void (*)(unsigned long *))PLACEHOLDER_IRQ_RESTORE)(&flags);
}

/* In place of SEC(section) int BPF_PROG(name, args...), for a raw tracepoint. */
#define TRACEPOINT_PROG(section, name, args...)                         \
	static __always_inline int name##_run(unsigned long long *ctx); \
	SEC(section) int name(void *ctx)                                \
	{                                                               \
		keep_task_stack(ctx);                                   \
		preempt_off();                                          \
		name##_run(ctx);                                        \
		preempt_on();                                           \
		return 0;                                               \
	}                                                               \
	static __always_inline int BPF_PROG(name##_run, ##args)

/* What was given to tracepoint_attach_tagged(). Only if tracepoints_have_tags(). */
static __always_inline __u8 tracepoint_tag(void *ctx)
{
	return (union relay_cookie){ bpf_get_attach_cookie(ctx) }.tag;
}

/*
 * While an event passes its relays, a mark says which of them saw it last. The last relay clears
 * the mark; if that one is skipped the mark stays. Nothing tells it from the mark of a task that is
 * preempted, whose event would be passed on again without it. So only a very old one is evicted.
 */
#define MARK_WAYS 8
#define MARK_RANK 0x7ULL
#define MARK_AT_EXIT 0x8ULL
#define MARK_TAG (0xffffffffffULL << 4)
#define MARK_JIFFIES_SHIFT 44
/* Half a minute or more. */
#define MARK_LIFE (32768ULL << MARK_JIFFIES_SHIFT)

struct relay_bucket {
	__u64 marks[MARK_WAYS];
};

/* No hash map: its locks have tracepoints of their own. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct relay_bucket);
} relay_marks SEC(".maps");

/* Global, so that it is verified once. */
__noinline int mark_insert(struct relay_bucket *bucket, __u64 mark)
{
	if (!bucket)
		return false;
	for (int i = 0; i < MARK_WAYS; i++)
		if (!bucket->marks[i] && !__sync_val_compare_and_swap(&bucket->marks[i], 0, mark))
			return true;
	for (int i = 0; i < MARK_WAYS; i++) {
		__u64 other = bucket->marks[i];

		/* Either may be the later: we can have been preempted since reading the clock. */
		if (mark - other + MARK_LIFE > 2 * MARK_LIFE &&
		    __sync_val_compare_and_swap(&bucket->marks[i], other, mark) == other)
			return true;
	}
	return false;
}

/*
 * What tells an event from every other in progress: the address of its arguments on a kernel stack.
 * A task's entries and exits alternate, so by sharing one mark each supersedes what the other left.
 */
static __always_inline __u64 relay_key(void *ctx, union relay_cookie cookie)
{
	if (cookie.of_call)
		return bpf_get_current_task();
	/* The verifier makes a number only of the difference of two pointers. */
	return ctx - (void *)&preempt_counts + ((__u64)cookie.target << 48);
}

static __always_inline struct relay_bucket *relay_bucket_of(__u64 key, __u64 *tag)
{
	__u64 hash = key * 0x9e3779b97f4a7c15;

	*tag = (hash ^ hash >> 32) & MARK_TAG;
	return array_at(&relay_marks, hash >> (64 - RELAY_BUCKET_BITS));
}

/* The current task's entry to a call is over, so the next that a relay sees is another. */
static __always_inline void relay_forget_entry(void)
{
	__u64 tag;
	struct relay_bucket *bucket = relay_bucket_of(bpf_get_current_task(), &tag);

	for (int i = 0; bucket && i < MARK_WAYS; i++)
		if ((bucket->marks[i] & (MARK_TAG | MARK_AT_EXIT)) == tag)
			bucket->marks[i] = 0;
}

/* Is the event this relay's to pass on? One that cannot mark it leaves it to the next. */
static __always_inline bool relay_claim(void *ctx, union relay_cookie cookie)
{
	__u64 tag;
	struct relay_bucket *bucket = relay_bucket_of(relay_key(ctx, cookie), &tag);
	__u64 mark = bpf_jiffies64() << MARK_JIFFIES_SHIFT | tag | cookie.at_exit * MARK_AT_EXIT |
		     cookie.rank;
	bool last = cookie.rank == RELAYS - 1;
	__u64 next = last ? 0 : mark;

	if (!bucket)
		return false;
	for (int i = 0; i < MARK_WAYS; i++) {
		__u64 seen = bucket->marks[i];

		if ((seen & MARK_TAG) != tag)
			continue;
		/* Relays run in order: a rank as high as ours is an earlier event's. */
		if ((seen & MARK_RANK) >= cookie.rank || (seen ^ mark) & MARK_AT_EXIT)
			return __sync_val_compare_and_swap(&bucket->marks[i], seen, next) == seen;
		bucket->marks[i] = next;
		return false;
	}
	return last || mark_insert(bucket, mark);
}

/* What each relay runs. It is verified once, and the link's cookie says whom it serves. */
SEC("?raw_tp")
int relay_pass_on(void *ctx)
{
	union relay_cookie cookie = { bpf_get_attach_cookie(ctx) };
	bool claimed = relay_claim(ctx, cookie);

	/* The first relay's misses, less this count, are the events that none has passed on. */
	if (claimed != !cookie.rank)
		__sync_fetch_and_add(&preempt_counts.relayed, claimed ? 1 : -1);
	if (claimed)
		bpf_tail_call(ctx, &relay_targets, cookie.target);
	return 0;
}

/* All alike: the kernel skips by program. */
#define RELAY(rank)                                                \
	SEC("?raw_tp") int relay_##rank(void *ctx)                 \
	{                                                          \
		bpf_tail_call(ctx, &relay_targets, RELAY_PASS_ON); \
		return 0;                                          \
	}

/* clang-format off */
RELAY(0) RELAY(1) RELAY(2) RELAY(3) RELAY(4) RELAY(5) RELAY(6) RELAY(7)
_Static_assert(RELAYS == 8, "one program for each relay");
/* clang-format on */
