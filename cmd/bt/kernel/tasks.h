/* A kernel's tasks, read from its memory. */
#pragma once

#include "bpf/lib/kernel_limits.h"
#include "cmd/bt/kernel/kernel.h"
#include "core/os/procfs.h"

struct ktask {
	uint64_t addr; /* of its task_struct */
	int pid, tid;  /* as the user knows them */
	int own_tid;   /* in the initial PID namespace */
	int cpu;
	char state; /* as ps prints it; 0 if unknown */
	char comm[COMM_SIZE + 1];
	bool on_cpu;
	uint64_t stack;	   /* its lowest address; 0 once it has been freed */
	uint64_t saved_sp; /* where its stack pointer is kept: a page further on, so read on demand
			    */
	uint64_t saved_thread_pointer; /* likewise; 0 if unknown */
	uint64_t switches;
	uint64_t parent; /* its task_struct */
	bool has_children;
	uint64_t graph_returns, hook_returns; /* where tracers keep the true return addresses */
};

typedef VEC(struct ktask) ktaskvec;

/* Offsets into task_struct, unless said otherwise; -1 for what this kernel lacks. */
struct task_layout {
	long tid, pid, comm, state, exit_state, cpu, on_cpu, stack, sp, thread_pointer, leader;
	long voluntary_switches, forced_switches, graph_returns, hook_returns;
	long tasks, signal, thread_node, parent, children;
	long thread_head, thread_count; /* in signal_struct */
};

/* Fails, without logging, if the types lack something essential. */
int task_layout_init(struct task_layout *at, const struct kernel *kernel);

/* Fill in the task at `task->addr`, numbered as in the initial namespace. */
int task_read(const struct kernel *kernel, const struct task_layout *at, struct ktask *task);
/* Read a listed task again, keeping its ids. False if it has gone. */
bool task_refresh(const struct kernel *kernel, const struct task_layout *at, struct ktask *task);

/* The address of init_task, or 0. */
uint64_t tasks_find_init(const struct kernel *kernel, const struct task_layout *at);
/*
 * Append every task that can be reached from `init_task`, but not that one. Returns false if some
 * list was broken or some task unreadable.
 */
bool tasks_walk(const struct kernel *kernel, const struct task_layout *at, uint64_t init_task,
		ktaskvec *tasks);
/* Append just these, without a walk. False if one cannot be found that way. */
bool tasks_find(const struct kernel *kernel, const struct task_layout *at, const pid_t *tids,
		size_t count, ktaskvec *tasks);
/* After a walk that was not whole: append the tasks that can still be found by their ids. */
void tasks_recover(const struct kernel *kernel, const struct task_layout *at, ktaskvec *tasks);
/* Append the id of each process that descends from one in `pids`, by the tasks' `parent`. */
void tasks_add_descendants(const ktaskvec *tasks, pidvec *pids);
/* 0 if it is not known. */
unsigned int task_count_threads(const struct kernel *kernel, const struct task_layout *at,
				const struct ktask *task);
/* By process, then thread; the idle tasks by CPU. */
void tasks_sort(ktaskvec *tasks);

/*
 * The return address in whose place a tracer may have put `word`. `slot` is what tracers know it
 * by: where it lies or, with frame records, the frame pointer of the function that it leads back
 * to.
 */
uint64_t task_return_address(const struct kernel *kernel, const struct ktask *task, uint64_t slot,
			     uint64_t word);
