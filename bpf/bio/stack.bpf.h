/*
 * For --stacks: the user stack that dirtied each page, and the stacks of a row that has several.
 * Only bio_stacks.bpf.c has any of this. It is kept apart from the pages' writers, so that the rows
 * are the same however many stacks there are.
 */
#pragma once

#include "bpf/bio/kernel.bpf.h"
#include "bpf/lib/stream.bpf.h"

/* One for each program that counts, because one can interrupt another. */
enum tally_slot {
	TALLY_AT_SUBMIT,
	TALLY_AT_ISSUE,
	TALLY_SLOTS
};

#ifdef WITH_USER_STACKS
#include "bpf/bio/task_work.bpf.h"
#include "bpf/unwind/unwind.bpf.h"

#define HAS_STACKS true
/* So many of a row's latest shares are searched for one to add to. */
#define SHARES_SEARCHED 8

/* User space sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct bio_pages_key);
	__type(value, struct bio_pages);
} page_stacks SEC(".maps");

/* By the folio's address. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, struct bio_redirtied);
} redirtied SEC(".maps");

struct share_list {
	struct bio_shares head;
	struct bio_share items[BIO_SHARES_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, TALLY_SLOTS);
	__type(key, __u32);
	__type(value, struct share_list);
} share_lists SEC(".maps");

static const struct bio_pages no_pages;
__u64 lists_made;

static __always_inline __u64 stack_take(void *ctx, enum scratch_slot slot)
{
	return may_be_in_uring_task_work(ctx, slot) ? UNWIND_ID_NONE :
						      unwind_user_stack(ctx, false);
}

/* The mapping's lock is held, so nothing else changes its entries. */
__noinline int page_stack_put(__u64 mapping, __u32 generation, __u64 folio, __u64 stack)
{
	__u64 index = page_index((void *)folio);
	struct bio_pages_key key = { mapping, index / BIO_PAGES };
	struct bio_pages *pages = bpf_map_lookup_elem(&page_stacks, &key);

	if (!pages || pages->generation != generation) {
		bpf_map_update_elem(&page_stacks, &key, &no_pages, BPF_ANY);
		pages = bpf_map_lookup_elem(&page_stacks, &key);
	}
	if (!pages)
		return 0;
	pages->generation = generation;
	pages->stacks[index % BIO_PAGES] = stack ?: BIO_STACK_NONE;
	return 0;
}

__noinline __u64 page_stack_get(__u64 mapping, __u32 generation, __u64 folio)
{
	__u64 index = page_index((void *)folio);
	struct bio_pages_key key = { mapping, index / BIO_PAGES };
	const struct bio_pages *pages = bpf_map_lookup_elem(&page_stacks, &key);

	if (!pages || pages->generation != generation)
		return BIO_STACK_FORGOTTEN;
	return pages->stacks[index % BIO_PAGES] ?: BIO_STACK_FORGOTTEN;
}

__noinline int redirtied_put(__u64 folio, __u64 stack, __u32 writer)
{
	return bpf_map_update_elem(&redirtied, &folio, &(struct bio_redirtied){ stack, writer },
				   BPF_ANY);
}

__noinline int redirtied_drop(__u64 folio)
{
	return bpf_map_lookup_elem(&redirtied, &folio) && bpf_map_delete_elem(&redirtied, &folio);
}

/* For a folio that is being written. */
static __always_inline const struct bio_redirtied *redirtied_find(struct page *folio)
{
	return page_flags(folio) & PG(dirty) ? bpf_map_lookup_elem(&redirtied, &folio) : NULL;
}

static __always_inline void shares_begin(enum tally_slot slot)
{
	struct share_list *list = array_at(&share_lists, slot);

	if (list)
		list->head.count = 0;
}

static __always_inline bool share_is_of(const struct bio_share *share,
					const struct bio_share *other)
{
	const __u64 *name = (void *)share->process, *other_name = (void *)other->process;

	return share->stack == other->stack && share->kind == other->kind &&
	       name[0] == other_name[0] && name[1] == other_name[1];
}

/* What finds no room is left out, and user space sees that by the sum. */
__noinline int shares_add(__u64 slot, const struct bio_share *more)
{
	struct share_list *list = array_at(&share_lists, slot);
	__u64 count;

	if (!list || !more)
		return 0;
	count = list->head.count;
	for (int i = 1; i <= SHARES_SEARCHED; i++) {
		__u64 at = count - i;

		barrier_var(at);
		if (at < BIO_SHARES_MAX && share_is_of(&list->items[at], more)) {
			list->items[at].bytes += more->bytes;
			return 0;
		}
	}
	if (count < BIO_SHARES_MAX) {
		list->items[count] = *more;
		list->head.count++;
	}
	return 0;
}

/* Give the row its one stack, or else the id of a list, which is sent if the row `counts`. */
static __always_inline void shares_end(void *ctx, enum tally_slot slot, struct bio_event *row,
				       bool counts)
{
	struct share_list *list = array_at(&share_lists, slot);
	struct bio_share own = bio_share_of(&row->cause, row->bytes);
	__u64 count;

	if (!list)
		return;
	count = list->head.count;
	own.stack = list->items[0].stack;
	if (count == 1 && list->items[0].bytes == own.bytes && share_is_of(list->items, &own)) {
		row->cause.stack = own.stack;
		return;
	}
	row->cause.stack = list->head.id = BIO_STACK_LIST | __sync_fetch_and_add(&lists_made, 1);
	list->head.event.kind = BIO_EVENT_SHARES;
	barrier_var(count);
	if (counts && count <= BIO_SHARES_MAX)
		stream_send(ctx, &list->head.event, sizeof(list->head) + count * sizeof(own), 0);
}
#else
#define HAS_STACKS false
#define stack_take(ctx, slot) 0
#define page_stack_put(mapping, generation, folio, stack) ((void)(stack))
#define page_stack_get(mapping, generation, folio) 0
#define redirtied_put(folio, stack, writer) ((void)0)
#define redirtied_drop(folio) ((void)0)
#define redirtied_find(folio) ((const struct bio_redirtied *)NULL)
#define shares_begin(slot) ((void)0)
#define shares_add(slot, more) ((void)(more))
#define shares_end(ctx, slot, row, counts) ((void)(counts))
#endif
