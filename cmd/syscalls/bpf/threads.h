/*
 * Inside the tracker: the threads that it knows, and their events. A record can call for several,
 * so they are marked as pending on their thread, and handed out one at a time.
 */
#pragma once

#include "cmd/syscalls/bpf/captured.h"
#include "cmd/syscalls/bpf/operations.h"
#include "core/base/hash.h"

enum call_state {
	CALL_NONE,
	CALL_DEFERRED, /* its entry has yet to be handed out */
	CALL_SHOWN,
};

/* A thread's events that come before the next record is looked at, in their order. */
enum pending {
	PENDING_ATTACH = 1 << 0,
	PENDING_ENTRY = 1 << 1,
	PENDING_LOST_EXIT = 1 << 2,
	PENDING_SIGNALS = 1 << 3,
	PENDING_END = 1 << 4,
	PENDING_DETACH = 1 << 5,
};

struct process {
	pid_t pid;
	unsigned int threads;
	/* As with wait(), the leader's end is reported last, and with the status of the whole. */
	bool leader_ended, ended;
	int status;
	struct operation *operations; /* io_uring's, in flight */
	UT_hash_handle hh;
};

struct thread {
	pid_t tid;
	struct process *process;
	unsigned int pending; /* enum pending */
	int attached_with, status;
	int last_nr; /* for -n */
	char comm[COMM_SIZE + 1];
	bool seen;    /* a record has come from it */
	bool dying;   /* it has been sent a signal that kills it */
	bool blocked; /* it is still in its call, so /proc has what the entry lacks */

	enum call_state state;
	struct sys_enter_record entry;
	struct strbuf chunks;	      /* of the entry */
	struct sys_record parts_head; /* the record that `parts` belong to */
	struct strbuf parts;
	VEC(struct sys_task_record) signals; /* and stops */
	UT_hash_handle hh;
};

struct tracker {
	struct thread *threads, *recent;
	struct process *processes;
	VEC(pid_t) queue; /* the threads that have events pending */
	size_t queue_at;
	const struct record *record; /* NULL once it has been dealt with */
	uint64_t time;
	bool stashes, wants_comm, wants_ip;

	/* The event that was handed out last, and what it points to. */
	struct sys_event event, blank;
	struct captured entry, exit;
	struct strbuf signal_chunks;
	char comm[COMM_SIZE + 1];
	uint64_t siginfo[SIGINFO_SIZE / sizeof(uint64_t)];
	struct captured_context context;
	struct operations operations;
};

struct thread *thread_find(struct tracker *tracker, pid_t tid);
void thread_list(struct tracker *tracker, struct thread *thread, pid_t tid);
void thread_queue(struct tracker *tracker, struct thread *thread, unsigned int events);
struct thread *thread_add(struct tracker *tracker, const struct sys_record *head);
void thread_end(struct tracker *tracker, struct thread *thread, int status);
void process_end_if_due(struct tracker *tracker, struct process *process);
void thread_remove(struct tracker *tracker, struct thread *thread);
struct sys_event *thread_event(struct tracker *tracker, const struct thread *thread,
			       enum sys_event_kind kind);
void thread_set_comm(struct thread *thread, const char *comm);
/* For a record with the flag SYS_WHOLE, which is read where it lies. */
const struct sys_event *thread_whole_event(struct tracker *tracker, struct thread *thread,
					   const struct sys_enter_record *record,
					   const char *chunks, size_t size);
const struct sys_event *thread_entry_event(struct tracker *tracker, struct thread *thread);
/* `record` is NULL if the exit was lost. The exit's view has been set. */
const struct sys_event *thread_exit_event(struct tracker *tracker, struct thread *thread,
					  const struct sys_exit_record *record);
const struct sys_event *threads_next_pending(struct tracker *tracker);
