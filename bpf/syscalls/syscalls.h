/* The BPF engine of `syscalls`: the settings and records that its two sides share. */
#pragma once

#include "bpf/lib/stream.h"
#include "bpf/syscalls/lookup.h"
#include "bpf/syscalls/socket.h"

#include <stdbool.h>

#define SYS_REGISTERS 7 /* six arguments and the stack pointer */

/* Each ABI has this many rows of plans and totals. Its last stands for every unknown number. */
#define SYS_ROWS 609
#define SYS_ROW_NUMBERS 512 /* after these: the calls inside socketcall and ipc, and io_uring's */
#define SYS_ROW_ABIS 2

enum sys_outcome {
	OUTCOME_SUCCESS = 1 << 0,
	OUTCOME_FAILURE = 1 << 1,
};

/* Fixed at load time, so that the verifier removes what does not apply. */
struct sys_config {
	__u64 signals; /* to be reported: bit N - 1 for signal N */
	/* For `prefilters`: a bit for the length, modulo 64, of each basename of -P. */
	__u64 name_lengths;
	__u64 min_ns;	/* calls that take less are not reported */
	__u32 launched; /* the process that we started, or 0 */
	/* Backlogs above which a task is held back (0: never), and new calls are dropped. */
	__u32 throttle_above, drop_above;
	__u32 upper_cpus; /* where the upper half of the throttler's CPUs begins; 0 if it has one */
	__u32 batch_below;   /* the backlog under which quick calls are batched; 0: never */
	__u32 part_size;     /* a record that has grown past this is sent, and another begun */
	__u32 parts;	     /* how many a call may take at entry, and again at exit */
	__u32 stack_plan;    /* where the plan for a program's fresh stack starts */
	__u32 history;	     /* if not 0, each thread keeps this many calls, and sends none */
	__u8 history_times;  /* they will be shown; the clock is a seventh of a call's cost */
	__u8 outcomes;	     /* if not 0, only calls that end so are reported: enum sys_outcome */
	__u8 stashes;	     /* so an entry waits in the kernel for its exit */
	__u8 named_threads;  /* only the threads in the map of that name are traced */
	__u8 counts;	     /* totals in place of records of calls */
	__u8 stages;	     /* a quick call takes one record */
	__u8 cpu_time;	     /* a call's time is what it spent on a CPU */
	__u8 comm, ip, pids; /* what records carry besides memory */
	__u8 looks_up;	     /* and where paths lead */
	__u8 prefilters;     /* a call is reported only if a file's name has such a length */
	__u8 numbers;	     /* a task record has the number of the last call, selected or not */
};

/*
 * The verifier spends nearly as long on code that it removes as on the rest. So the commonest runs
 * have objects that are compiled with these values, and that serve only where they hold.
 */
static inline void sys_assume_lines(struct sys_config *settings)
{
	settings->stages = true;
	settings->counts = settings->cpu_time = settings->stashes = false;
	settings->ip = settings->pids = settings->prefilters = settings->numbers = false;
	settings->min_ns = settings->outcomes = settings->history = 0;
}

static inline void sys_assume_counts(struct sys_config *settings)
{
	settings->counts = true;
	settings->stages = settings->stashes = false;
	settings->ip = settings->pids = settings->prefilters = settings->numbers = false;
	settings->batch_below = settings->history = 0;
}

/* The launched process runs ktrace's code, which is not shown, until its execve succeeds. */
enum launch_state {
	LAUNCH_OVER,
	LAUNCH_PREPARING,
	LAUNCH_IN_EXEC,
};

/* What changes during a run. The user side maps it. */
struct sys_state {
	__u64 root_dentry, root_vfsmount; /* ktrace's own root, where paths start as in /proc */
	struct dcache_table names;
	struct dcache_sample sample;
	/* When a buffer passed `throttle_above`; 0 once the reader has caught up. */
	__u64 behind_since;
	__u32 launch;	       /* enum launch_state */
	__u32 known;	       /* living threads that have been seen */
	__u32 unpaired;	       /* a call has been lost because its entry or exit was missed */
	__u32 threads_full;    /* there was no room for a thread's state */
	__u32 throttler;       /* its pid: like ktrace, it is never traced */
	__u32 rings_used;      /* a traced process has had an io_uring operation */
	__u32 operations_full; /* there was no room for the state of one */
	__u32 skipping;	       /* those in flight whose success gives no CQE */
};

enum sys_record_kind {
	SYS_RECORD_ENTER, /* struct sys_enter_record */
	SYS_RECORD_EXIT,  /* struct sys_exit_record */
	/* These are struct sys_task_record. */
	SYS_RECORD_BORN,
	SYS_RECORD_RENUMBERED, /* by execve; `value` is the former tid */
	SYS_RECORD_ENDED,      /* `value` is the status */
	SYS_RECORD_SIGNAL,
	SYS_RECORD_STOPPED, /* the whole process; `value` is the signal */
	SYS_RECORD_REFUSED, /* its first call in an ABI that is not traced */
	/* These are struct uring_record. */
	SYS_RECORD_SUBMITTED,
	SYS_RECORD_COMPLETED,
};

enum sys_record_flag {
	SYS_COMPAT = 1 << 0,
	SYS_MORE = 1 << 1,	  /* further chunks follow in another record */
	SYS_INCOMPLETE = 1 << 2,  /* ENTER: a page was not in memory, so AGAIN will follow */
	SYS_AGAIN = 1 << 3,	  /* ENTER: captured at the exit, for what was missing */
	SYS_LATE = 1 << 4,	  /* with AGAIN: the entry itself was not seen */
	SYS_NEW_STACK = 1 << 5,	  /* with AGAIN: the exec succeeded; see plan_new_stack() */
	SYS_INTERPRETED = 1 << 6, /* with NEW_STACK: the kernel rewrote the start of argv */
	SYS_KILLED = 1 << 7,	  /* EXIT: the task will not see the result */
	SYS_EARLY = 1 << 8,	  /* SIGNAL: seen as it was sent, since it will not be delivered */
	SYS_FATAL = 1 << 9,	  /* with EARLY */
	SYS_LAST = 1 << 10,	  /* ENDED: so has the process, with `process_status` */
	SYS_STASHED = 1 << 11,	  /* ENTER: sent after a wait in the stash; see CHUNK_TIME */
	SYS_UNTRACED = 1 << 12,	  /* of a thread that is left out, but matters to its leader */
	SYS_WHOLE = 1 << 13,	  /* ENTER: it has the exit too; see CHUNK_EXIT */
	SYS_HAS_GAP = 1 << 14,	  /* ENDED: its history lacks records */
	SYS_REFUSED = 1 << 15,	  /* ENDED: and all calls of its last program */
};

struct sys_record {
	struct event event;
	__u32 pid, tid;
	__u32 serial; /* counts the thread's calls */
	__s32 nr;
};

/* Chunks follow each of these two. */
struct sys_enter_record {
	struct sys_record head;
	__u64 args[SYS_REGISTERS];
};

struct sys_exit_record {
	struct sys_record head;
	__s64 ret;
	__u64 cpu_time;
};

#define KERNEL_SIGINFO_SIZE 48

struct captured_pid {
	__u32 own; /* in ktrace's namespace */
	char comm[COMM_SIZE];
};

struct sys_task_record {
	struct sys_record head;
	__u64 ip, stack;
	__u32 value, process_status;
	char comm[COMM_SIZE];
	union {
		__s32 siginfo[KERNEL_SIGINFO_SIZE / 4];
		__s32 last_call; /* ENDED: its number, whether or not it was seen */
	};
	struct captured_pid sender; /* SIGNAL: whom si_pid means */
};

enum chunk_kind {
	CHUNK_MEMORY,  /* the bytes at address `key`, all within one page */
	CHUNK_FAULT,   /* the page of address `key` is not mapped for reading */
	CHUNK_FILE,    /* struct captured_file and the path, for descriptor `key` */
	CHUNK_SOCKET,  /* struct socket_info, for descriptor `key` */
	CHUNK_PID,     /* struct captured_pid, for the id `key` */
	CHUNK_LOOKUP,  /* struct captured_lookup and perhaps a path, for the one at address `key` */
	CHUNK_BACKING, /* struct captured_backing and a path, for the absent page at `key` */
	CHUNK_COMM,
	CHUNK_EXIT, /* struct captured_exit */
	/* `key` is the value. */
	CHUNK_IP,
	CHUNK_STACK,
	CHUNK_TIME,
};

/* Followed by `size` bytes, and padding to a multiple of eight. */
struct chunk {
	__u64 key;
	__u32 size, kind;
};

#define CHUNK_SPAN(size) (sizeof(struct chunk) + (((size) + 7) & ~7UL))

struct captured_file {
	__u32 mode, rdev;      /* the kernel's own encoding of the device */
	__u32 pid;	       /* of a pidfd */
	__u32 path_flags;      /* enum path_flags */
	__u32 mount_namespace; /* of FD_ROOT */
};

struct captured_lookup {
	__u64 link_inode;
	__u64 end; /* enum lookup_end */
};

/* From the chunk's address up to `end`, the task sees what its file holds from `offset` on. */
struct captured_backing {
	__u64 end, offset;
	__u64 inode, changed; /* its ctime, in ns */
	__u64 time;	      /* of the capture */
};

/* In an entry's record, it parts the entry's chunks from the exit's. */
struct captured_exit {
	__s64 ret;
	__u64 duration, cpu_time;
};

/*
 * Each CPU has these to build records in. The kernel runs no program twice at once on a CPU, but
 * where tracepoints can be preempted, one task's entry can come in the middle of another's exit.
 */
enum workspace_use {
	WORK_STAGE,
	WORK_ENTRY, /* while an exit has the staged entry */
	WORK_EXIT,
	WORKSPACES
};

/* See history.bpf.h. With the kernel's header and a thread's state, each fits in 2 KiB. */
#define HISTORY_BLOCK 1536
#define HISTORY_BLOCKS_MAX (1 << 16)
#define HISTORY_PIECE 256
#define HISTORY_BLOCK_KIND 0x100

struct sys_history {
	__u32 half, first; /* the newer half, and the serial number of its first call */
	__u32 sizes[2];
	__u32 has_gap; /* records have been dropped for want of a block */
	__u32 copied;  /* of the record that is being appended */
	/* The last block of the newer half. The verifier cannot tell that no piece overlaps its
	 * end.
	 */
	char block[HISTORY_BLOCK + HISTORY_PIECE];
};

/*
 * A history is sent in these, and then comes its thread's ENDED, whose `stack` is the total size.
 * It is a list of records, each with its own size in `event.lost`.
 */
struct sys_history_record {
	struct sys_record head;
	__u64 size;
	char data[];
};

/* One row of -c on one CPU. */
struct sys_row_total {
	__u64 calls, errors, time, shortest, longest;
};

/*
 * Where a task waits for the throttler: its tid, and one of these. The first slots are for
 * restarts, and keep the bare tid once that is seized. Then each CPU has one, for a task to
 * throttle.
 */
#define RESTART_SLOTS 256
#define SLOT_WAITING (1U << 30)
#define SLOT_CLAIMED (1U << 31)

/* The longest wait for a throttler that is on its way. */
#define THROTTLER_TIMEOUT_NS 20000000

struct throttle_slot {
	__u32 word;
	__u32 padding[15];
};
