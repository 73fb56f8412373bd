/*
 * Room beyond the perf buffers, for a program that must lose nothing. Once a buffer has filled to
 * a mark, events go into blocks that are allocated there and then, and leave only a stub in it.
 * A stub takes 40 bytes there, so a buffer of the default size has room for 25,000 or more.
 */
#pragma once

#include "bpf/lib/kernel.bpf.h"
#include "bpf/lib/stream_spill.h"

/* The kernel keeps a few blocks at hand, and gets more in an interrupt that it sends itself. */
#define SPILL_RETRIES 1024

struct spill_state spill SEC(".data.spill") = { .above = ~0U, .small_above = ~0U };

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, char[SPILL_BLOCK]);
} spill_blocks SEC(".maps");

struct spill_job {
	struct spill_stub stub;
	const void *event;
};

struct spill_progress {
	const char *from;
	__u32 key, left;
};

static __always_inline bool spill_is_due(__u32 backlog, __u32 size)
{
	return backlog > spill.above && (size > SPILL_SMALL || backlog > spill.small_above);
}

static long spill_store_block(__u32 round, struct spill_progress *progress)
{
	__u32 key = progress->key;
	void *block;
	__u64 size;

	bpf_map_update_elem(&spill_blocks, &key, spill.blank, BPF_NOEXIST);
	block = bpf_map_lookup_elem(&spill_blocks, &key);
	if (!block)
		return false;
	size = progress->left;
	barrier_var(size);
	if (size > SPILL_BLOCK)
		size = SPILL_BLOCK;
	bpf_probe_read_kernel(block, size, progress->from);
	progress->from += size;
	progress->left -= size;
	progress->key++;
	return !progress->left;
}

static long spill_delete_block(__u32 index, __u32 *first)
{
	__u32 key = *first + index;

	bpf_map_delete_elem(&spill_blocks, &key);
	return false;
}

/* For a stub that the reader will never see. */
__noinline int spill_discard(__u32 first, __u32 size)
{
	bpf_loop(SPILL_BLOCKS(size), spill_delete_block, &first, 0);
	__sync_fetch_and_sub(&spill.used, SPILL_BLOCKS(size));
	return 0;
}

/* Returns whether all of it is stored; if not, discard it. Global, so that it is verified once. */
__noinline int spill_store(struct spill_job *job)
{
	struct spill_progress progress;
	__u32 blocks;

	if (!job)
		return false;
	blocks = SPILL_BLOCKS(job->stub.size);
	job->stub.first = __sync_fetch_and_add(&spill.next, blocks);
	progress = (struct spill_progress){ job->event, job->stub.first, job->stub.size };
	if (__sync_fetch_and_add(&spill.used, blocks) + blocks <= spill.capacity)
		bpf_loop(blocks + SPILL_RETRIES, spill_store_block, &progress, 0);
	return !progress.left;
}

/*
 * The reader runs this for each block. If it were preempted in a bpf() call on the map instead, the
 * kernel would skip every kprobe and perf program on its CPU meanwhile, other tracers' too.
 */
SEC("raw_tp")
int BPF_PROG(spill_take, __u32 number)
{
	__u32 key = number;
	void *block = bpf_map_lookup_elem(&spill_blocks, &key);

	if (!block)
		return false;
	bpf_probe_read_kernel(spill.taken, SPILL_BLOCK, block);
	bpf_map_delete_elem(&spill_blocks, &key);
	return true;
}
