/* Carrying out injection rules on one task. The view is focused on it at each step. */
#pragma once

#include "cmd/syscalls/options/inject.h"
#include "cmd/syscalls/ptrace/view.h"

/* How often a task has made one system call that matches one rule. */
struct tamper_count {
	const struct inject_rule *rule;
	const struct sys_call *call;
	uint64_t count;
};

/* A long of the task's that short= has changed. */
struct tamper_undo {
	uint64_t addr, value;
};

/* What is done to the present call. */
struct tamper_plan {
	unsigned int marks; /* enum sys_mark */
	int64_t result;
	int signal;
	uint64_t enter_delay, exit_delay;
	struct inject_rule *shortening;
	int changed_register; /* plus one */
	uint64_t register_value;
	struct tamper_undo undo[2];
	unsigned int undo_count;
};

/* Zero is a new task's. */
struct tamper {
	struct tamper_plan plan;
	VEC(struct tamper_count) counts;
	VEC(const struct poke *) exit_pokes;
};

void tamper_deinit(struct tamper *tamper);

/* At entry, before the call is printed: choose the rules, poke, and cancel the call. */
void tamper_enter(struct tamper *tamper, const inject_rules *rules, const struct sys_regs *regs,
		  struct live_view *live);
/* After it is printed, so that the line shows the size that the program asked for. */
void tamper_shorten(struct tamper *tamper, const struct sys_regs *regs, struct live_view *live);
/* At exit: restore what was shortened, poke, and set the result, in `regs` too. */
void tamper_exit(struct tamper *tamper, struct sys_regs *regs, struct live_view *live);

/* Would the program be left in a wrong state if the call's exit were missed? */
static inline bool tamper_needs_exit(const struct tamper *tamper)
{
	return tamper->plan.marks & (SYS_MARK_RESULT | SYS_MARK_SHORT);
}
