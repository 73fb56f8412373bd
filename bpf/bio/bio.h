/* The events of `ktrace bio`, and the records that --stuck reads while their I/O is in flight. */
#pragma once

#include "bpf/lib/stream.h"

#define BIO_DISK_SIZE 32

enum bio_event_kind {
	BIO_EVENT_IO,	/* struct bio_event */
	BIO_EVENT_NAME, /* struct bio_name */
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

/* What an I/O is for. It passes down from a volume to the disks below. */
struct bio_cause {
	__u64 file; /* the id of a struct bio_name, or 0 */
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

/* The value of the map `ios`. */
struct bio_io {
	struct bio_event row;
	__u64 submitted;
	__u64 shared_mapping; /* the page cache of a file whose pages have several writers */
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

/* How often a table of the kernel side was too small. */
struct bio_overflows {
	__u64 in_flight; /* I/Os that could not be recorded */
	__u64 dirtiers;	 /* writes whose pages' writer had been forgotten */
	__u64 links;	 /* I/Os that met a crowded table in bpf/bio/links.bpf.h */
};

/* Device numbers are in the kernel's own encoding. */
#define BIO_DEVICE(major, minor) ((__u32)(major) << KERNEL_MINOR_BITS | (minor))
#define BIO_MAJOR(device) ((device) >> KERNEL_MINOR_BITS)
#define BIO_MINOR(device) ((device) & ((1U << KERNEL_MINOR_BITS) - 1))
