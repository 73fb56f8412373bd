/* What a bio is for: its owner, its kind and its file, worked out as it is submitted. */
#pragma once

#include "bpf/bio/device.bpf.h"
#include "bpf/bio/dirty.bpf.h"
#include "bpf/bio/fsync.bpf.h"

/* How far before a bio btrfs keeps the private pointer that it took out of it. */
#define BTRFS_PRIVATE_WORDS 12
#define BTRFS_FRONT_PAD 160

/* Who submits a bio. */
struct submitter {
	struct writer writer;
	__u64 task;
	__u64 stack; /* if it was taken before the bio was queued */
};

static __always_inline void cause_set_nobody(struct bio_cause *cause, enum bio_kind kind)
{
	cause->owner = (struct bio_owner){};
	cause->wanted = scope_is_everything();
	cause->kind = kind;
}

/* A kernel thread owns only the I/O that is its own job, such as an NFS server's. */
static __noinline void cause_set(struct bio_cause *cause, const struct writer *writer, int kind)
{
	if (writer->kind == BIO_KIND_LOOP ||
	    (writer->kind != BIO_KIND_DATA && kind == BIO_KIND_DATA)) {
		cause_set_nobody(cause, writer->kind);
	} else if (writer->kind != BIO_KIND_DATA && kind == BIO_KIND_WRITEBACK) {
		/* What a journal has committed is then written to its real place. */
		cause_set_nobody(cause,
				 writer->kind == BIO_KIND_JOURNAL ? BIO_KIND_METADATA : kind);
	} else if (writer->is_kernel && kind != BIO_KIND_DATA && kind != BIO_KIND_WRITEBACK) {
		cause_set_nobody(cause, kind);
	} else {
		cause->owner = writer->owner;
		cause->wanted = writer->wanted;
		cause->kind = kind;
	}
}

/* Returns false if the writer has been forgotten. */
static __noinline bool cause_set_dirtier(struct bio_cause *cause, __u32 id)
{
	const struct writer *writer = bpf_map_lookup_elem(&writers, &id);

	if (writer)
		cause_set(cause, writer, BIO_KIND_WRITEBACK);
	else
		cause_set_nobody(cause,
				 id == WRITER_PRE_TRACE ? BIO_KIND_PRE_TRACE : BIO_KIND_WRITEBACK);
	return writer || id == WRITER_PRE_TRACE;
}

/* A journal is everybody's, but a flush of it belongs to the process that waits for it. */
static __always_inline void cause_give_flush(struct bio_cause *cause)
{
	const struct writer *writer = bpf_map_lookup_elem(&writers, &cause->flusher);

	if (writer) {
		cause->owner = writer->owner;
		cause->wanted = writer->wanted;
	}
}

static __always_inline __u32 journal_flusher(struct bio *bio, const struct writer *submitter)
{
	__u32 id;

	if (submitter->is_kernel)
		return fsync_waiter(part_device(bio_part(bio)));
	id = writer_current_id();
	writer_remember(id);
	return id;
}

static __always_inline struct file *iocb_file(struct file **iocb)
{
	struct file *file = NULL;

	bpf_probe_read_kernel(&file, sizeof(file), iocb);
	return inode_is_file(BPF_CORE_READ(file, f_inode)) ? file : NULL;
}

/* Since 7.3, a read of one extent has no iomap_dio, and what it needs lies just before its bio. */
static __always_inline struct file *simple_read_file(struct bio *bio, __u32 front_pad)
{
	struct iomap_dio_simple *read = (void *)bio - front_pad;
	struct file *file;

	if (!bpf_core_type_exists(struct iomap_dio_simple) ||
	    front_pad != bpf_core_field_offset(read->bio) ||
	    BPF_CORE_READ(read, size) != BPF_CORE_READ(bio, bi_iter.bi_size))
		return NULL;
	file = iocb_file(BPF_CORE_READ(read, iocb));
	return BPF_CORE_READ(file, f_inode, i_dio_count.counter) > 0 ? file : NULL;
}

/* The file, if `pointer` leads to the state of a direct I/O that `task` is submitting. */
__noinline __u64 direct_file_behind(__u64 pointer, __u64 task)
{
	struct iomap_dio *dio = NULL;

	bpf_probe_read_kernel(&dio, sizeof(dio), (void *)pointer);
	if (!dio || (__u64)BPF_CORE_READ(dio, submit.waiter) != task)
		return 0;
	return (__u64)iocb_file(BPF_CORE_READ(dio, iocb));
}

/*
 * No tracepoint of 6.1 names the file of a direct I/O. But iomap, which ext4, xfs and btrfs use,
 * hangs its state on the bio, and that is known by its pointer back to the submitting task.
 */
__noinline __u64 direct_file(__u64 address, __u64 task)
{
	struct bio *bio = (void *)address;
	__u64 file = direct_file_behind((__u64)&bio->bi_private, task);
	__u32 front_pad;

	if (file)
		return file;
	front_pad = BPF_CORE_READ(bio, bi_pool, front_pad);
	if (front_pad < BTRFS_FRONT_PAD)
		return (__u64)simple_read_file(bio, front_pad);
	for (int i = 1; i <= BTRFS_PRIVATE_WORDS && !file; i++)
		file = direct_file_behind(address - i * sizeof(void *), task);
	return file;
}

/* Where the data of a read or write is, and what that says about it. */
struct source {
	__u64 folio, mapping; /* if it is in a page cache */
	__u64 is_swap;
	__u64 dentry; /* if its file is to be named */
};

/*
 * Direct I/O can be to or from a mapping of some other file, so a page in a cache is not enough:
 * the cache must also be waiting for this very I/O.
 */
static __noinline void source_of(struct source *source, __u64 address, __u32 opf)
{
	bool reads = (opf & REQ_OP_MASK) == REQ_OP(READ);
	struct bio_cursor cursor;
	struct page *folio;
	__u64 flags;

	if (opf & REQ(SWAP)) {
		source->is_swap = true;
		return;
	}
	if (!reads && opf & REQ(IDLE)) /* a direct write */
		return;
	cursor_start(&cursor, (void *)address);
	folio = cursor_next(&cursor);
	flags = page_flags(folio);
	if (reads ? (flags & (PG(locked) | PG(uptodate))) != PG(locked) : !(flags & PG(writeback)))
		return;
	source->is_swap = !!(flags & PG(swapbacked));
	if (!source->is_swap) {
		source->folio = (__u64)folio;
		source->mapping = (__u64)page_mapping(folio);
	}
}

/* jbd2 and the log of xfs both write with these flags, and nothing else does. */
static __always_inline bool is_journal(__u32 opf, const struct writer *submitter)
{
	__u32 flags = REQ(META) | REQ(SYNC) | REQ(IDLE);

	return (opf & flags) == flags || submitter->kind == BIO_KIND_JOURNAL;
}

/* Fill in the owner and the kind. */
static __noinline void cause_find_owner(struct bio_io *io, const struct writer *submitter,
					const struct source *source, __u64 address)
{
	struct bio *bio = (void *)address;
	__u32 opf = BPF_CORE_READ(bio, bi_opf);
	struct bio_cause *cause = &io->row.cause;
	bool writes_back = source->mapping && io->row.op != BIO_OP_READ;

	if (source->is_swap) {
		cause_set(cause, submitter, BIO_KIND_SWAP);
	} else if (writes_back && !(opf & REQ(META))) {
		if (!cause_set_dirtier(cause, dirty_writer_of(source->mapping, source->folio)))
			__sync_fetch_and_add(&state.overflows.dirtiers, 1);
	} else if (is_journal(opf, submitter)) {
		cause_set_nobody(cause, BIO_KIND_JOURNAL);
		if (opf & REQ(PREFLUSH))
			cause->flusher = journal_flusher(bio, submitter);
	} else if (writes_back) {
		cause_set_nobody(cause, BIO_KIND_METADATA);
	} else if (io->row.event.flags & BIO_STACKED && submitter->is_kernel &&
		   submitter->kind == BIO_KIND_DATA && !(opf & REQ(META))) {
		/* A volume's thread works for its users, and has not said for which. */
		cause_set_nobody(cause, BIO_KIND_KERNEL);
	} else {
		cause_set(cause, submitter, opf & REQ(META) ? BIO_KIND_METADATA : BIO_KIND_DATA);
	}
}

/* Fill in all of the cause but the file's id. Leaves in `source` what that takes. */
static __noinline void cause_find(struct bio_io *io, const struct submitter *submitter,
				  struct source *source, __u64 address)
{
	const struct dirty_file *dirty = NULL;
	struct bio *bio = (void *)address;
	__u32 opf = BPF_CORE_READ(bio, bi_opf);
	struct address_space *mapping;
	struct dentry *dentry = NULL;
	struct inode *inode;
	struct file *file;
	__u8 op = io->row.op;

	if (!bio_moves_data(&io->row)) {
		cause_find_owner(io, &submitter->writer, source, address);
		return;
	}

	/* A loop device's direct I/O is on cached pages of the file system inside it. */
	file = config.name_files || submitter->writer.kind == BIO_KIND_LOOP ?
		       (void *)direct_file(address, submitter->task) :
		       NULL;
	if (!file)
		source_of(source, address, opf);
	cause_find_owner(io, &submitter->writer, source, address);
	mapping = (void *)source->mapping;
	if (mapping && op != BIO_OP_READ && !(opf & REQ(META)))
		dirty = bpf_map_lookup_elem(&dirty_files, &mapping);
	if (dirty && (dirty->shared || HAS_STACKS))
		io->shared_mapping = source->mapping;
	if (!config.name_files || !(file || mapping) ||
	    !(io->row.cause.wanted || (dirty && dirty->wanted)))
		return;

	inode = file ? BPF_CORE_READ(file, f_inode) : BPF_CORE_READ(mapping, host);
	if (!inode_is_file(inode))
		return;
	if (file)
		dentry = BPF_CORE_READ(file, f_path.dentry);
	/* Through overlayfs, a file's path is the overlay's. Name the one that is on the disk. */
	if (!dentry || BPF_CORE_READ(dentry, d_inode) != inode)
		dentry = inode_dentry(inode);
	source->dentry = (__u64)dentry;
	io->row.cause.deleted = name_is_deleted(inode, dentry);
	/* umount drops the dentries first, and then writes what is dirty. */
	io->row.cause.file = dirty ? dirty->name : 0;
}
