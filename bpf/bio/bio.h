/* The events of `ktrace bio`, and the records that --stuck reads while their I/O is in flight. */
#pragma once

#include "bpf/lib/stream.h"

#define BIO_DISK_SIZE 32

enum bio_event_kind {
	BIO_EVENT_IO,	  /* struct bio_event */
	BIO_EVENT_NAME,	  /* struct bio_name */
	BIO_EVENT_SHARES, /* struct bio_shares */
};

enum bio_op {
	BIO_OP_OTHER,
	BIO_OP_READ,
	BIO_OP_WRITE,
	BIO_OP_FLUSH,
	BIO_OP_DISCARD,
	BIO_OP_WRITE_ZEROES,
	BIO_OP_SECURE_ERASE,
	BIO_OP_ZONE_APPEND,
	BIO_OP_ZONE_OPEN,
	BIO_OP_ZONE_CLOSE,
	BIO_OP_ZONE_FINISH,
	BIO_OP_ZONE_RESET,
	BIO_OP_ZONE_RESET_ALL,
	BIO_OPS
};

/* Why there was I/O. */
enum bio_kind {
	BIO_KIND_UNKNOWN,
	BIO_KIND_DATA,	    /* its owner submitted it */
	BIO_KIND_WRITEBACK, /* its owner dirtied the pages */
	BIO_KIND_PRE_TRACE, /* writeback of pages that were dirty when the trace began */
	BIO_KIND_METADATA,
	BIO_KIND_JOURNAL,
	BIO_KIND_SWAP,
	BIO_KIND_LOOP,	 /* a loop device at work on its backing file */
	BIO_KIND_KERNEL, /* anything else from a work queue */
	BIO_KINDS
};

/* In a sum, for the part of a merged request that is somebody else's. */
#define BIO_KIND_MERGED BIO_KINDS

enum bio_flag {
	/* Shown, in this order. */
	BIO_SYNC = 1 << 0,
	BIO_READAHEAD = 1 << 1,
	BIO_PREFLUSH = 1 << 2,
	BIO_FUA = 1 << 3,
	BIO_IMPLIED = 1 << 4, /* a flush that stands in for a write's PREFLUSH or FUA */
	BIO_STACKED = 1 << 5, /* done for a device above, which has a row of its own for it */
	BIO_REQUEUED = 1 << 6,
	BIO_PARTIAL = 1 << 7,

	BIO_SEQUENTIAL = 1 << 8,
	BIO_RANDOM = 1 << 9,

	/* The record's state. */
	BIO_ON_DISK = 1 << 10,	/* it passes -d */
	BIO_VOLUME = 1 << 11,	/* the device takes bios and has no requests */
	BIO_FLUSHING = 1 << 12, /* it may go through the flush machinery */
	BIO_REPORTED = 1 << 13,
};

/* A process. It has no name if there is none, and no ids outside our PID namespace. */
struct bio_owner {
	__u32 pid, tid;
	char comm[COMM_SIZE];
	char process[COMM_SIZE]; /* the main thread's name */
};

/* With --stacks, a stack is an id of bpf/unwind/unwind.h, or one of these. */
#define BIO_STACK_FORGOTTEN 16
#define BIO_STACK_NONE 17	    /* for UNWIND_ID_NONE, where 0 is an empty place */
#define BIO_STACK_LIST (1ULL << 62) /* and a number: the id of a struct bio_shares */

static inline int bio_stack_is_list(__u64 stack)
{
	return stack >> 62 == 1;
}

/* What an I/O is for. It passes down from a volume to the disks below. */
struct bio_cause {
	__u64 file;  /* the id of a struct bio_name, or 0 */
	__u64 stack; /* the owner's, if that is wanted */
	struct bio_owner owner;
	char via[COMM_SIZE];
	__u8 kind;
	__u8 wanted;  /* the owner is in the scope */
	__u8 deleted; /* the file is */
	__u8 unused;
	__u32 flusher; /* the writer whose fsync a journal commit serves, or 0 */
};

struct bio_event {
	struct event event; /* `flags` are enum bio_flag */
	struct bio_cause cause;
	__u64 queued, issued; /* 0 if unknown, or not yet */
	__u64 sector;
	__u32 bytes;
	__u32 owner_bytes, file_bytes; /* less than `bytes` where others' I/O was merged in */
	__u8 op, partition;
	__u16 error; /* an errno */
	char disk[BIO_DISK_SIZE];
};

/* A discard can be of the whole disk, and moves none. */
static inline int bio_moves_data(const struct bio_event *row)
{
	return row->op == BIO_OP_READ || row->op == BIO_OP_WRITE || row->op == BIO_OP_ZONE_APPEND;
}

/* Do the sums have this row? With one device traced, no other stands for I/O from a volume. */
static inline int bio_counts(const struct bio_event *row, __u32 only_device)
{
	return only_device || !(row->event.flags & BIO_STACKED);
}

/* The value of the map `ios`. */
struct bio_io {
	struct bio_event row;
	__u64 submitted;
	__u64 shared_mapping; /* the page cache of a file whose pages may differ in their cause */
	__u32 disk;	      /* its device number */
	__u32 submitter;      /* the kernel's own thread id */
	/* Where a volume has passed the bio itself. `shift` is what that added to its sector. */
	struct {
		__u64 disk, part, shift;
	} handed;
};

/* Sent before the first row with this id. It is not counted as lost if there is no room. */
struct bio_name {
	struct event event;
	__u64 id;
	__u32 device; /* of the file system */
	__u32 size;
	char path[]; /* from the file system's root, with no NUL */
};

/* The bytes of a row that one stack has caused. */
struct bio_share {
	__u64 stack;
	char process[COMM_SIZE];
	__u32 bytes;
	__u32 kind; /* where there is no process; BIO_KIND_MERGED for one outside the scope */
};

static inline struct bio_share bio_share_of(const struct bio_cause *cause, __u32 bytes)
{
	struct bio_share share = { .bytes = bytes };

	if (!cause->owner.comm[0]) {
		share.kind = cause->kind;
	} else if (!cause->wanted) {
		share.kind = BIO_KIND_MERGED;
	} else {
		share.kind = BIO_KIND_DATA;
		/* A list belongs to the row that it was made for. */
		share.stack = bio_stack_is_list(cause->stack) ? BIO_STACK_FORGOTTEN : cause->stack;
		__builtin_memcpy(share.process, cause->owner.process, COMM_SIZE);
	}
	return share;
}

#define BIO_SHARES_MAX 1000

/* Sent before a row that has several stacks. It is not counted as lost if there is no room. */
struct bio_shares {
	struct event event;
	__u64 id, count;
	struct bio_share items[];
};

/* The map `page_stacks`: the stack that dirtied each folio, at the index of its first page. */
#define BIO_PAGES 16

struct bio_pages_key {
	__u64 mapping, number;
};

struct bio_pages {
	__u64 generation; /* the file's, when these were noted */
	__u64 stacks[BIO_PAGES];
};

/* The map `redirtied`: who had dirtied a folio before it was dirtied again during its write. */
struct bio_redirtied {
	__u64 stack, writer;
};

/* How often a table of the kernel side was too small. */
struct bio_overflows {
	__u64 in_flight; /* I/Os that could not be recorded */
	__u64 dirtiers;	 /* writes whose pages' writer had been forgotten */
	__u64 links;	 /* I/Os that met a crowded table in bpf/bio/links.bpf.h */
};

struct bio_config {
	__u64 min_latency;
	__u32 only_device;			 /* a disk or a partition; 0 for all */
	__u32 dirty_files_max, dirty_chunks_max; /* the sizes of those maps */
	__u8 kernel_depth_max;
	__u8 find_pattern, name_files;
	/* Until 5.11 the tracepoints began with the queue; that of requests lost it in 5.10.137
	 * too. */
	__u8 bio_follows_queue, request_follows_queue;
};

struct bio_state {
	struct bio_overflows overflows;
	__u64 missed_ends; /* of the lost events, those whose completion was not seen */
	/* User space advances this when it is about to forget old names, so that they are sent
	 * again. */
	__u32 name_epoch;
	__u32 dirtied_in_scope; /* for the hint at the end */
};

/* Device numbers are in the kernel's own encoding. */
#define BIO_DEVICE(major, minor) ((__u32)(major) << KERNEL_MINOR_BITS | (minor))
#define BIO_MAJOR(device) ((device) >> KERNEL_MINOR_BITS)
#define BIO_MINOR(device) ((device) & ((1U << KERNEL_MINOR_BITS) - 1))
