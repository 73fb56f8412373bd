/*
 * Keeping each thread's last calls in the kernel, in place of sending them. A history has two
 * halves. Records are appended to the newer until it has enough calls, and then it takes the place
 * of the older. Blocks are written over and not freed, so a busy thread allocates nothing.
 */
#pragma once

#include "bpf/syscalls/history_wanted.bpf.h"
#include "bpf/syscalls/machine.h"
#include "bpf/syscalls/task.bpf.h"

#define HISTORY_SMALL 160

struct history_key {
	__u64 task;
	__u32 half, block;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct history_key);
	__type(value, char[HISTORY_BLOCK]);
} history_blocks SEC(".maps");

struct history_job {
	void *ctx;
	struct sys_history *history;
	struct capture *capture;
	struct history_key key;
};

/* The map's elements have been made that much larger, which saves each call two lookups. */
static __always_inline struct sys_history *history_of(const struct thread *thread)
{
	return (void *)(thread + 1);
}

/* Store the newer half's last block, whose number this is. If there is no room, begin afresh. */
__noinline int history_store(struct sys_history *history, __u32 number)
{
	struct history_key key = { .task = bpf_get_current_task(), .block = number };
	void *block;

	if (!history)
		return false;
	key.half = history->half;
	block = bpf_map_lookup_elem(&history_blocks, &key);
	if (!block) {
		bpf_map_update_elem(&history_blocks, &key, spill.blank, BPF_NOEXIST);
		block = bpf_map_lookup_elem(&history_blocks, &key);
	}
	if (!block) {
		history->sizes[0] = history->sizes[1] = 0;
		history->has_gap = true;
		return false;
	}
	bpf_probe_read_kernel(block, HISTORY_BLOCK, history->block);
	return true;
}

static __always_inline void history_store_rest(struct sys_history *history)
{
	__u32 size = history->sizes[history->half & 1];

	if (size % HISTORY_BLOCK)
		history_store(history, size / HISTORY_BLOCK);
}

static long history_append_piece(__u32 round, struct history_job *job)
{
	struct sys_history *history = job->history;
	__u32 *size = &history->sizes[history->half & 1];
	__u64 from = history->copied, to = *size % HISTORY_BLOCK, piece = job->capture->used - from;

	if (piece > HISTORY_BLOCK - to)
		piece = HISTORY_BLOCK - to;
	barrier_var(piece);
	if (piece > HISTORY_PIECE)
		piece = HISTORY_PIECE;
	barrier_var(from);
	barrier_var(to);
	if (from > sizeof(job->capture->data) - HISTORY_PIECE || to >= HISTORY_BLOCK)
		return true;
	bpf_probe_read_kernel(history->block + to, piece, job->capture->data + from);
	*size += piece;
	history->copied += piece;
	if (to + piece == HISTORY_BLOCK && !history_store(history, *size / HISTORY_BLOCK - 1))
		return true;
	return history->copied == job->capture->used;
}

/* Most records are this small, and a copy of a fixed size needs neither a loop nor a helper. */
static __always_inline bool history_append_small(struct sys_history *history,
						 const struct capture *capture)
{
	__u32 *size = &history->sizes[history->half & 1];
	__u64 to = *size % HISTORY_BLOCK;

	barrier_var(to);
	if (capture->used > HISTORY_SMALL || to >= HISTORY_BLOCK ||
	    to + capture->used >= HISTORY_BLOCK)
		return false;
	__builtin_memcpy(__builtin_assume_aligned(history->block + to, 8),
			 __builtin_assume_aligned(capture->data, 8), HISTORY_SMALL);
	*size += capture->used;
	return true;
}

/* Global, so that it is verified once. */
__noinline int history_append(struct sys_history *history, struct capture *capture)
{
	struct history_job job = { .history = history, .capture = capture };

	if (!history || !capture)
		return 0;
	if (capture->head.serial - history->first >= config.history) {
		history_store_rest(history);
		history->first = capture->head.serial;
		history->half ^= 1;
		history->sizes[history->half & 1] = 0;
	}
	capture->head.event.time = config.history_times ? bpf_ktime_get_ns() : 0;
	capture->head.event.lost = capture->used;
	if (history_append_small(history, capture))
		return 0;
	history->copied = 0;
	bpf_loop(sizeof(capture->data), history_append_piece, &job, 0);
	return 0;
}

static long history_send_block(__u32 number, struct history_job *job)
{
	struct sys_history_record *record = (void *)job->capture->data;
	__s64 left = (__s64)job->history->sizes[job->key.half & 1] - number * HISTORY_BLOCK;
	struct history_key key = job->key;
	void *block;

	key.block = number;
	block = bpf_map_lookup_elem(&history_blocks, &key);
	if (!block || left <= 0)
		return true;
	record->size = left < HISTORY_BLOCK ? left : HISTORY_BLOCK;
	bpf_probe_read_kernel(record->data, HISTORY_BLOCK, block);
	return !!stream_send(job->ctx, &record->head.event, sizeof(*record) + HISTORY_BLOCK, 0);
}

/* Sends the current task's, through `capture`, whose `head` is set. Returns its size. */
__noinline int history_send(TRACEPOINT_CTX, struct sys_history *history, struct capture *capture)
{
	struct history_job job = { .ctx = ctx, .history = history, .capture = capture };

	if (!history || !capture)
		return 0;
	history_store_rest(history);
	job.key = (struct history_key){ bpf_get_current_task(), history->half, 0 };
	for (int i = 0; i < 2; i++) {
		job.key.half ^= 1;
		bpf_loop(HISTORY_BLOCKS_MAX, history_send_block, &job, 0);
	}
	return history->sizes[0] + history->sizes[1];
}

static __always_inline bool history_is_wanted(void)
{
	__u64 key = bpf_get_current_task();

	return bpf_map_lookup_elem(&history_wanted, &key);
}

/* Each half's blocks are numbered without a gap. */
static long history_free_block(__u32 number, struct history_key *first)
{
	struct history_key key = { first->task, first->half, number };

	return (int)bpf_map_delete_elem(&history_blocks, &key) != 0;
}

/* The current task's. */
__noinline int history_free(void)
{
	struct history_key key = { .task = bpf_get_current_task() };

	bpf_map_delete_elem(&history_wanted, &key.task);
	for (; key.half < 2; key.half++)
		bpf_loop(HISTORY_BLOCKS_MAX, history_free_block, &key, 0);
	return 0;
}
