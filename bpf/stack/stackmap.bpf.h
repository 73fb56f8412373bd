/*
 * Counting stacks. The kernel keeps only a count for each stack's 64-bit hash. A hit that finds no
 * count is sent whole, so a full table costs time but loses nothing.
 *
 * A weight is known only later, when a wait has ended. So its stack is held: it is sent in the same
 * way, but not counted, and the weight is then charged to its id.
 */
#pragma once

#include "bpf/lib/stream.bpf.h"
#include "bpf/stack/stackmap.h"

/* Each CPU's, for probes that interrupt each other. The kernel warns if a fourth sends an event. */
#define STACK_SLOTS 3

struct stack_table {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, STACKMAP_FIRST_SIZE);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct stack_total));
};

/* Replacing the table waits for the programs that use it, so no count is read too soon. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct stack_table);
} stack_tables SEC(".maps");

struct stack_slot {
	volatile __u64 claims;
	struct stack_event stack;
	__u64 frames[STACK_DEPTH_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, STACK_SLOTS);
	__type(key, __u32);
	__type(value, struct stack_slot);
} stack_slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, STACK_SPARE_SLOTS);
	__type(key, __u32);
	__type(value, struct stack_slot);
} stack_spare_slots SEC(".maps");

/* Hits that found every slot taken. */
__u64 stack_slot_misses SEC(".data.slots");

static __always_inline struct stack_slot *stack_slot_at(__u32 number)
{
	return number < STACK_SLOTS ? array_at(&stack_slots, number) :
				      array_at(&stack_spare_slots, number - STACK_SLOTS);
}

static __always_inline void stack_slot_release(struct stack_slot *slot)
{
	fence(&slot->claims);
	__sync_fetch_and_add(&slot->claims, -1);
}

/* Returns the number of a slot that is now ours, or -1 having counted the loss. */
__noinline int stack_slot_claim(int preemptible)
{
	for (int i = 0; i < STACK_SLOTS + STACK_SPARE_SLOTS; i++) {
		struct stack_slot *slot = stack_slot_at(i);

		if (!slot || (i >= STACK_SLOTS && !preemptible))
			break;
		__sync_fetch_and_add(&slot->claims, 1);
		/* No store to the slot can pass this branch. */
		if (slot->claims == 1)
			return i;
		stack_slot_release(slot);
	}
	__sync_fetch_and_add(&stack_slot_misses, 1);
	return -1;
}

/* Each step is a bijection of the hash, and spreads every bit of the word over all of it. */
static __always_inline __u64 stack_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
	return hash ^ hash >> 32;
}

__noinline int stack_identify(int number)
{
	struct stack_slot *slot = stack_slot_at(number);
	struct stack_event *stack;
	__u64 hash, depth;

	if (!slot)
		return 0;
	stack = &slot->stack;
	depth = stack->kernel_depth;
	hash = stack_mix(stack->pid | (__u64)stack->kernel_depth << 32 |
				 (__u64)stack->event.flags << 48,
			 stack->caller);
	hash = stack_mix(stack_mix(hash, stack->user),
			 stack->tid | (__u64)stack->context << 32 | (__u64)stack->event.kind << 48);
	hash = stack_mix(stack_mix(hash, ((__u64 *)stack->comm)[0]), ((__u64 *)stack->comm)[1]);
	for (__u64 i = 0; i < STACK_DEPTH_MAX && i < depth; i++)
		hash = stack_mix(hash, slot->frames[i]);
	stack->id = hash;
	return 0;
}

/* Count one hit on the stack in that slot, or only hold it if its flags say so. */
static __always_inline void stack_count(void *ctx, struct stack_slot *slot, int number)
{
	struct stack_event *stack = &slot->stack;
	void *table = array_at(&stack_tables, 0);
	__u64 depth = stack->kernel_depth;
	bool counts = !(stack->event.flags & STACK_HELD);
	struct stack_total *total;

	if (!table || depth > STACK_DEPTH_MAX)
		return;
	stack_identify(number);
	total = bpf_map_lookup_elem(table, &stack->id);
	/* A held stack that finds no room loses only its frames, and is sent at its next hit. */
	if (!total &&
	    !stream_send(ctx, &stack->event, sizeof(*stack) + depth * sizeof(__u64), counts))
		bpf_map_update_elem(table, &stack->id, &(struct stack_total){}, BPF_NOEXIST);
	if (total && counts)
		__sync_fetch_and_add(&total->count, 1);
}

/* Not inlined, since a caller that also unwinds has no room on its stack for the event. */
static __noinline __attribute__((unused)) int stack_charge(void *ctx, __u64 stack, __u64 waker,
							   enum stack_state state, __u64 weight)
{
	struct stack_charge charge = {
		.event.kind = STACK_CHARGE_KIND,
		.id = stack_mix(stack + state, waker),
		.stack = stack,
		.waker = waker,
		.state = state,
		.total = { 1, weight },
	};
	void *table = array_at(&stack_tables, 0);
	struct stack_total *total;

	if (!table)
		return 0;
	total = bpf_map_lookup_elem(table, &charge.id);
	if (total) {
		__sync_fetch_and_add(&total->count, 1);
		__sync_fetch_and_add(&total->weight, weight);
	} else if (!stream_emit(ctx, &charge.event, sizeof(charge))) {
		charge.total = (struct stack_total){};
		bpf_map_update_elem(table, &charge.id, &charge.total, BPF_NOEXIST);
	}
	return 0;
}
