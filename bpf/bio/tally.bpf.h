/*
 * One cause for a row that has several. A request can be made of many bios, and a bio of pages that
 * different processes dirtied. The row names one owner and one file, and says how much is theirs.
 */
#pragma once

#include "bpf/bio/cause.bpf.h"

/* Its square is more bios and pages than a request can have. */
#define TALLY_STEPS_ROOT 256
#define BIO_PATTERN (BIO_SEQUENTIAL | BIO_RANDOM)

/* In flight, by the address of the bio; see bpf/bio/bio.bpf.c. User space sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct bio_io);
} ios SEC(".maps");

struct tally {
	struct bio_cause chosen;
	__u64 queued;  /* the earliest */
	__u64 issued;  /* if a part has been to the driver before: when the first was */
	__u32 pattern; /* that part's flag */
	__u32 owner_bytes, file_bytes, flags;
	bool has_chosen;

	/* What is being counted: a bio, and the next page of it if its file is shared. */
	struct bio_cause cause;
	struct bio_cursor cursor;
	__u64 mapping, next_bio, last_bio;
	__u32 writer;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, TALLY_SLOTS);
	__type(key, __u32);
	__type(value, struct tally);
} tallies SEC(".maps");

/* The first cause is named, unless a later one is in the scope or has an owner and it has not. */
static __always_inline int cause_rank(const struct bio_cause *cause)
{
	return 2 * cause->wanted + (cause->owner.comm[0] != '\0');
}

static __noinline void tally_add(struct tally *tally, __u32 owner_bytes, __u32 file_bytes)
{
	struct bio_cause *cause = &tally->cause, *chosen = &tally->chosen;

	if (!tally->has_chosen || cause_rank(cause) > cause_rank(chosen)) {
		if (cause->file != chosen->file)
			tally->file_bytes = 0;
		tally->owner_bytes = 0;
		tally->has_chosen = true;
		*chosen = *cause;
	}
	if (cause->owner.pid == chosen->owner.pid && cause_rank(cause) == cause_rank(chosen) &&
	    (cause->owner.pid || cause->kind == chosen->kind))
		tally->owner_bytes += owner_bytes;
	if (cause->file == chosen->file)
		tally->file_bytes += file_bytes;
}

static __always_inline void tally_share(const struct bio_cause *cause, __u64 slot, __u32 bytes)
{
	struct bio_share share = bio_share_of(cause, bytes);

	shares_add(slot, &share);
}

/* The stack that dirtied a folio of the bio's file. `tally->cause` has its latest writer. */
static __always_inline void tally_page_stack(struct tally *tally, __u64 slot, struct page *folio,
					     __u32 bytes)
{
	const struct bio_redirtied *earlier = redirtied_find(folio);
	struct bio_cause cause = tally->cause;

	if (earlier) {
		cause_set_dirtier(&cause, earlier->writer);
		cause.stack = earlier->stack;
	} else {
		cause.stack = dirty_stack_of(tally->mapping, (__u64)folio);
	}
	tally_share(&cause, slot, bytes);
}

static __always_inline void tally_page(struct tally *tally, __u64 slot)
{
	__u32 left = tally->cursor.left, writer;
	struct page *folio = cursor_next(&tally->cursor);
	bool is_cached = (__u64)page_mapping(folio) == tally->mapping;

	/* Below dm-crypt the pages are copies, and the cause from above stands. */
	if (is_cached) {
		writer = dirty_writer_of(tally->mapping, (__u64)folio);
		if (writer != tally->writer)
			cause_set_dirtier(&tally->cause, writer);
		tally->writer = writer;
	}
	left -= tally->cursor.left;
	tally_add(tally, left, left);
	if (HAS_STACKS && is_cached)
		tally_page_stack(tally, slot, folio, left);
	else
		tally_share(&tally->cause, slot, left);
}

/* Take up a bio. The record of any but the last has then done its work. */
static __always_inline void tally_bio(struct tally *tally, __u64 slot)
{
	struct bio *bio = (void *)tally->next_bio;
	struct bio_io *io = bpf_map_lookup_elem(&ios, &bio);
	__u32 size;

	tally->next_bio = (__u64)bio == tally->last_bio ? 0 : (__u64)BPF_CORE_READ(bio, bi_next);
	if (!io)
		return;

	tally->cause = io->row.cause;
	tally->flags |= io->row.event.flags;
	if (io->row.queued < tally->queued)
		tally->queued = io->row.queued;
	tally->mapping = io->shared_mapping;
	tally->writer = WRITER_NONE;
	size = BPF_CORE_READ(bio, bi_iter.bi_size);
	if (io->row.issued && !(io->row.event.flags & BIO_VOLUME)) {
		/* It stands for a request that was requeued, and has grown since. */
		if (!tally->issued || io->row.issued < tally->issued) {
			tally->issued = io->row.issued;
			tally->pattern = io->row.event.flags & BIO_PATTERN;
		}
		tally->flags |= BIO_REQUEUED;
		tally_add(tally, io->row.owner_bytes, io->row.file_bytes);
		tally_share(&tally->cause, slot, io->row.bytes);
	} else if (tally->mapping) {
		cursor_start(&tally->cursor, bio);
	} else {
		tally_add(tally, size, size);
		tally_share(&tally->cause, slot, size);
	}
	if ((__u64)bio != tally->last_bio)
		bpf_map_delete_elem(&ios, &bio);
}

__noinline __u64 tally_step(__u64 more, __u64 slot)
{
	struct tally *tally = array_at(&tallies, slot);

	if (!more || !tally)
		return false;
	if (tally->cursor.left)
		tally_page(tally, slot);
	else
		tally_bio(tally, slot);
	return tally->cursor.left || tally->next_bio;
}

DEFINE_LOOP(tally_all, TALLY_STEPS_ROOT, tally_step)

/* Sum up the bios from `first` to `last` in `io`, which is the record of `last`. */
static __always_inline void tally_bios(void *ctx, enum tally_slot slot, struct bio_io *io,
				       struct bio *first, struct bio *last)
{
	struct tally *tally;

	if (first == last && !io->shared_mapping) {
		io->row.owner_bytes = io->row.file_bytes = io->row.bytes;
		return;
	}
	tally = array_at(&tallies, slot);
	if (!tally)
		return;
	tally->has_chosen = false;
	tally->file_bytes = tally->flags = tally->cursor.left = 0;
	tally->queued = io->row.queued;
	tally->issued = tally->pattern = 0;
	tally->next_bio = (__u64)first;
	tally->last_bio = (__u64)last;
	shares_begin(slot);
	tally_all(true, slot);

	io->row.cause = tally->chosen;
	io->row.queued = tally->queued;
	io->row.issued = tally->issued;
	io->row.owner_bytes = tally->owner_bytes;
	io->row.file_bytes = tally->file_bytes;
	io->row.event.flags = (io->row.event.flags & ~BIO_PATTERN) | tally->pattern;
	io->row.event.flags |= tally->flags & (BIO_SYNC | BIO_ON_DISK | BIO_REQUEUED);
	/* A bio that was handed over may yet pass -d, as the disk's. */
	shares_end(ctx, slot, &io->row,
		   io->row.cause.wanted && (io->row.event.flags & BIO_ON_DISK || io->handed.disk) &&
			   bio_counts(&io->row, config.only_device));
}
