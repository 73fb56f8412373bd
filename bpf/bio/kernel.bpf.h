/*
 * The block layer and the page cache as `ktrace bio` reads them, with one accessor for each
 * difference between kernels. Old and new members share one declaration: every further type costs
 * libbpf a pass over the kernel's. Devices and partitions are in bpf/bio/device.bpf.h.
 */
#pragma once

#include "bpf/bio/bio.h"
#include "bpf/lib/dentry.bpf.h"
#include "core/arch/arch.h"

#include <linux/stat.h>

#define PAGE_SIZE ((__u32)arch_page_size())
#define SECTOR_SIZE 512

#define PF_IO_WORKER 0x00000010
#define PF_WQ_WORKER 0x00000020
#define PF_LOCAL_THROTTLE 0x00100000

const volatile struct bio_config config SEC(".rodata.bio");
struct bio_state state SEC(".data.bio");

/* Which of a CPU's buffers a program uses, because one can interrupt the other. */
enum scratch_slot {
	SCRATCH_AT_SUBMIT,
	SCRATCH_AT_DIRTY,
	SCRATCH_SLOTS
};

struct CORE_TYPE page {
	unsigned long compound_head, compound_info;
	struct address_space *mapping;
	unsigned long index, __folio_index;
};

struct CORE_TYPE xarray {
	unsigned int xa_flags;
};

struct CORE_TYPE address_space {
	struct inode *host;
	struct xarray i_pages;
};

/* Read whole. Its layout has not changed since bios were introduced. */
struct bio_vec {
	struct page *page;
	__u32 len, offset;
};

struct CORE_TYPE bvec_iter {
	__u64 bi_sector;
	unsigned int bi_size, bi_idx, bi_bvec_done, bi_offset;
};

struct CORE_TYPE bio {
	struct bio *bi_next;
	struct block_device *bi_bdev;
	struct gendisk *bi_disk;
	__u8 bi_partno;
	unsigned int bi_opf;
	unsigned short bi_flags;
	__u8 bi_status;
	struct bvec_iter bi_iter;
	unsigned int __bi_nr_segments;
	void *bi_private;
	struct bio_vec *bi_io_vec;
	struct bio_set *bi_pool;
};

struct CORE_TYPE bio_set {
	unsigned int front_pad;
};

struct CORE_TYPE blk_mq_tags {
	struct request **static_rqs;
};

struct CORE_TYPE blk_mq_hw_ctx {
	struct blk_mq_tags *tags, *sched_tags;
};

struct CORE_TYPE request {
	struct request_queue *q;
	struct gendisk *rq_disk;
	struct blk_mq_hw_ctx *mq_hctx;
	unsigned int cmd_flags;
	int tag, internal_tag;
	unsigned int __data_len;
	__u64 __sector;
	struct bio *bio, *biotail;
	unsigned short nr_phys_segments;
	__u64 start_time_ns, io_start_time_ns;
	void *end_io;
};

struct CORE_TYPE iomap_dio {
	struct file **iocb; /* a struct kiocb, which begins with its file */
	struct CORE_TYPE {
		struct task_struct *waiter;
	} submit;
};

struct CORE_TYPE iomap_dio_simple {
	struct file **iocb;
	unsigned long size;
	struct bio bio;
};

#define REQ_OPS(X)      \
	X(READ)         \
	X(WRITE)        \
	X(FLUSH)        \
	X(DISCARD)      \
	X(SECURE_ERASE) \
	X(WRITE_ZEROES) \
	X(ZONE_APPEND) X(ZONE_OPEN) X(ZONE_CLOSE) X(ZONE_FINISH) X(ZONE_RESET) X(ZONE_RESET_ALL)
#define REQ_OP_NAME(name) REQ_OP_##name,
#define REQ_OPF_NAME(name) REQ_OP_##name##___opf,

enum req_op {
	REQ_OPS(REQ_OP_NAME)
};

/* Its name before 6.0. */
enum req_opf {
	REQ_OPS(REQ_OPF_NAME)
};

enum req_flag_bits {
	__REQ_SYNC,
	__REQ_META,
	__REQ_IDLE,
	__REQ_FUA,
	__REQ_PREFLUSH,
	__REQ_RAHEAD,
	__REQ_SWAP,
};

enum pageflags {
	PG_locked,
	PG_uptodate,
	PG_dirty,
	PG_writeback,
	PG_swapbacked,
};

#define REQ_OP_MASK 0xff
/* The numbers from here on have always been kept for the drivers' own commands. */
#define REQ_OP_PASSTHROUGH 32
#define REQ_OP(name)                                               \
	(bpf_core_type_exists(enum req_op) ?                       \
		 bpf_core_enum_value(enum req_op, REQ_OP_##name) : \
		 bpf_core_enum_value(enum req_opf, REQ_OP_##name##___opf))
#define REQ(name) (1U << bpf_core_enum_value(enum req_flag_bits, __REQ_##name))
#define PG(name) (1UL << bpf_core_enum_value(enum pageflags, PG_##name))

/* Commands for the driver, such as SMART queries, are not I/O: diskstats leaves them out too. */
static __always_inline bool op_is_passthrough(__u32 opf)
{
	return (opf & REQ_OP_MASK) >= REQ_OP_PASSTHROUGH;
}

__noinline int op_of(__u32 opf, __u32 bytes)
{
	__u32 op = opf & REQ_OP_MASK;

	if (op == REQ_OP(READ))
		return BIO_OP_READ;
	/* To ask for a flush is to write nothing with PREFLUSH. */
	if (op == REQ_OP(WRITE))
		return bytes ? BIO_OP_WRITE : BIO_OP_FLUSH;
#define TRY(name)               \
	if (op == REQ_OP(name)) \
	return BIO_OP_##name
	TRY(FLUSH);
	TRY(DISCARD);
	TRY(WRITE_ZEROES);
	TRY(SECURE_ERASE);
	TRY(ZONE_APPEND);
	TRY(ZONE_OPEN);
	TRY(ZONE_CLOSE);
	TRY(ZONE_FINISH);
	TRY(ZONE_RESET);
	TRY(ZONE_RESET_ALL);
#undef TRY
	return BIO_OP_OTHER;
}

__noinline int flags_of(__u32 opf)
{
	return (opf & REQ(SYNC) ? BIO_SYNC : 0) | (opf & REQ(RAHEAD) ? BIO_READAHEAD : 0) |
	       (opf & REQ(PREFLUSH) ? BIO_PREFLUSH : 0) | (opf & REQ(FUA) ? BIO_FUA : 0);
}

/* A blk_status_t is a macro, so not in the BTF. 6.10 dropped number 14 as it added zone plugs. */
static __always_inline __u16 errno_of(__u8 status)
{
	static const __u8 errnos[] = {
		0,	 EOPNOTSUPP,   ETIMEDOUT, ENOSPC, ENOLINK, EREMOTEIO, EBADE,
		ENODATA, EILSEQ,       ENOMEM,	  EIO,	  EREMCHG, EAGAIN,    EBUSY,
		EBUSY,	 ETOOMANYREFS, EOVERFLOW, ENODEV, ETIME,   EIO,	      EINVAL
	};
	__u64 index = status;

	if (index >= 14 && bpf_core_field_exists(struct bio, __bi_nr_segments))
		index++;
	barrier_var(index);
	return index < sizeof(errnos) ? errnos[index] : EIO;
}

/* block_rq_complete passed a negative errno before 5.16, and a blk_status_t since. */
static __always_inline __u16 errno_of_request(int error)
{
	return error < 0 ? -error : errno_of(error);
}

/* The barriers keep each offset a constant, as the verifier demands. */
static __always_inline __u64 block_argument(const __u64 *ctx, bool follows_queue, int index)
{
	__u64 value;

	if (follows_queue) {
		value = ctx[index + 1];
		barrier_var(value);
	} else {
		value = ctx[index];
		barrier_var(value);
	}
	return value;
}

/* A write whose data is done has no bytes left either, but it keeps its count of segments. */
static __always_inline bool request_asks_only_flush(struct request *rq)
{
	return (BPF_CORE_READ(rq, cmd_flags) & REQ_OP_MASK) == REQ_OP(WRITE) &&
	       !BPF_CORE_READ(rq, nr_phys_segments);
}

/* The command that flushes the cache is a request of the kernel's own, made for waiting ones. */
static __always_inline bool request_is_flush_command(struct request *rq)
{
	return (BPF_CORE_READ(rq, cmd_flags) & REQ_OP_MASK) == REQ_OP(FLUSH) &&
	       !BPF_CORE_READ(rq, biotail);
}

/* The waiting request that a flush was made for, whose tag it borrows. */
static __always_inline struct request *flush_leader(struct request *flush)
{
	struct blk_mq_hw_ctx *hctx = BPF_CORE_READ(flush, mq_hctx);
	struct blk_mq_tags *tags = BPF_CORE_READ(hctx, sched_tags);
	int tag = BPF_CORE_READ(flush, internal_tag);
	struct request *leader = NULL;

	if (tag < 0) {
		tags = BPF_CORE_READ(hctx, tags);
		tag = BPF_CORE_READ(flush, tag);
	}
	bpf_probe_read_kernel(&leader, sizeof(leader), BPF_CORE_READ(tags, static_rqs) + tag);
	return leader;
}

/* A tail page holds the address of its folio's head or, in some builds since 7.1, a mask for it. */
static __always_inline struct page *page_head(struct page *page)
{
	__u64 link = bpf_core_field_exists(page->compound_head) ?
			     BPF_CORE_READ(page, compound_head) :
			     BPF_CORE_READ(page, compound_info);

	if (!(link & 1))
		return page;
	return (void *)(link >> 32 == ~0U ? (__u64)page & link : link - 1);
}

/* They come first, under a type that has changed. */
static __always_inline __u64 page_flags(struct page *page)
{
	__u64 flags = 0;

	bpf_probe_read_kernel(&flags, sizeof(flags), page);
	return flags;
}

static __always_inline __u64 page_index(struct page *page)
{
	if (bpf_core_field_exists(page->index))
		return BPF_CORE_READ(page, index);
	return BPF_CORE_READ(page, __folio_index);
}

/* NULL for anonymous memory, which has a tag in the low bits. */
static __always_inline struct address_space *page_mapping(struct page *page)
{
	struct address_space *mapping = BPF_CORE_READ(page, mapping);

	return (__u64)mapping & 3 ? NULL : mapping;
}

/* Is any page dirty or being written? The marks for both are above the lock and GFP flags. */
static __always_inline bool mapping_is_busy(struct address_space *mapping)
{
	return BPF_CORE_READ(mapping, i_pages.xa_flags) >> 16;
}

static __always_inline bool inode_is_file(struct inode *inode)
{
	return S_ISREG(BPF_CORE_READ(inode, i_mode));
}

/* One of its names, if any is cached. The union around the link lost its own name in 7.1. */
static __always_inline struct dentry *inode_dentry(struct inode *inode)
{
	void *link = BPF_CORE_READ(inode, i_dentry.first);
	struct dentry *dentry = link - (bpf_core_field_exists(struct dentry, d_u) ?
						bpf_core_field_offset(struct dentry, d_u) :
						bpf_core_field_offset(struct dentry, d_alias));

	return link && BPF_CORE_READ(dentry, d_inode) == inode ? dentry : NULL;
}

/* A position in a bio's memory. */
struct bio_cursor {
	__u64 vec; /* the address of a struct bio_vec */
	__u32 done, left;
};

static __always_inline void cursor_start(struct bio_cursor *cursor, struct bio *bio)
{
	cursor->vec = (__u64)(BPF_CORE_READ(bio, bi_io_vec) + BPF_CORE_READ(bio, bi_iter.bi_idx));
	cursor->done = bpf_core_field_exists(bio->bi_iter.bi_bvec_done) ?
			       BPF_CORE_READ(bio, bi_iter.bi_bvec_done) :
			       BPF_CORE_READ(bio, bi_iter.bi_offset);
	cursor->left = BPF_CORE_READ(bio, bi_iter.bi_size);
}

/* Step over one page, or the part of it that the bio has. Returns the head of its folio. */
static __always_inline struct page *cursor_next(struct bio_cursor *cursor)
{
	struct bio_vec vec = {};
	__u32 offset, step;

	bpf_probe_read_kernel(&vec, sizeof(vec), (void *)cursor->vec);
	offset = vec.offset + cursor->done;
	step = PAGE_SIZE - offset % PAGE_SIZE;
	cursor->done += step;
	if (cursor->done >= vec.len) {
		step -= cursor->done - vec.len;
		cursor->vec += sizeof(vec);
		cursor->done = 0;
	}
	cursor->left -= step && step < cursor->left ? step : cursor->left;
	return page_head((void *)vec.page + offset / PAGE_SIZE * bpf_core_type_size(struct page));
}
