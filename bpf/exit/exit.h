/* The event of `ktrace exit`. */
#pragma once

#include "bpf/stack/stackmap.h"

#define EXIT_ARGV_MAX 16384
/* A cgroup's path is cut, and then shown as unknown, past either of these. */
#define EXIT_CGROUP_MAX 2048
#define EXIT_CGROUP_DEPTH 32

/* Fixed at load time, so that the verifier removes what does not apply. */
struct exit_config {
	__u8 failed_only, per_thread, details;
	__u8 has_group_dead; /* sched_process_exit says that the thread is the last: since 6.16 */
	__u8 by_kprobe;	     /* before that, the details come from a kprobe */
	__u8 postmortem;     /* report the thread that ends each process */
	__u8 last_calls;     /* and ask for its history */
};

enum exit_kind {
	EXIT_ROW,     /* struct exit_event */
	EXIT_CULPRIT, /* struct exit_thread: the one that ends its process */
	EXIT_RAISED,  /* struct exit_thread: where the kernel has raised a fatal signal in it */
};

enum exit_origin {
	ORIGIN_UNKNOWN,
	ORIGIN_PROCESS, /* `pid` and `comm` are the sender's */
	ORIGIN_KERNEL,
	ORIGIN_FAULT, /* `pid` and `comm` are the faulting thread's */
	ORIGIN_OOM,
};

/* Where a signal came from or, if it was `caught`, the one that made the process end itself. */
struct exit_signal {
	__u64 address;	   /* of a fault */
	__u64 full_cgroup; /* of an OOM kill: the address of the one at its limit */
	__u64 stack;	   /* of a fault that has a handler: the id of the user stack, or 0 */
	__u32 thread;	   /* the kernel's number for the one that it ends the process through */
	__s32 code;	   /* si_code */
	__u32 pid, uid;
	__u32 exec_id; /* which of the receiver's programs it was sent to */
	__u8 origin, signal, caught, from_itself;
	char comm[COMM_SIZE];
};

struct exit_event {
	struct event event;
	__u64 start_time;
	__u32 pid, tid, ppid, ns_pid, uid;
	__u32 status; /* as from wait() */
	char comm[COMM_SIZE];

	/* The rest is sent only when details are asked for. */
	struct exit_signal signal;
	__u32 id; /* the kernel's number for what the row is of */
	/*
	 * The sizes of the four parts of `data`, 0 where unknown. A cgroup is a list of names,
	 * leaf first, each with its NUL; the last is the root's, which is empty.
	 */
	__u16 cgroup_size, oom_cgroup_size, limit_cgroup_size, argv_size;
	__u16 argv_cut;
	_Alignas(8) char data[]; /* so that it begins where the struct ends */
};

struct exit_thread {
	struct event event;
	__u64 start_time; /* with `id`, as in the row */
	__u64 user;	  /* the id of the user stack */
	__u32 id, pid, tid;
	__u16 hook; /* enum probe_hook */
	__u16 kernel_depth;
	char comm[COMM_SIZE];
	__u64 frames[]; /* the kernel's, leaf first */
};
