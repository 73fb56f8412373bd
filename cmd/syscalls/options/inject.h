/* The rules of -e inject= and -e fault=. The ptrace engine carries them out. */
#pragma once

#include "cmd/syscalls/options/poke.h"
#include "cmd/syscalls/options/words.h"

struct inject_rule {
	char *text; /* as the user gave it */
	struct call_set calls;
	struct fd_list fds;
	/* Of one task's matching calls to one system call, counted from 1. */
	uint64_t first, last, step;

	bool has_result;
	int64_t result;
	char *substitute; /* the call that is made in its place, or NULL for none */
	int signal;
	bool delays;
	uint64_t enter_delay, exit_delay;
	VEC(struct poke) pokes;
	bool shortens;
	uint64_t short_size;

	uint64_t matched, fired; /* so far, in all tasks */
};

typedef VEC(struct inject_rule *) inject_rules;

/* What may follow the set of calls, each after a colon. */
enum inject_key {
	INJECT_ERROR,
	INJECT_RETVAL,
	INJECT_SIGNAL,
	INJECT_SYSCALL,
	INJECT_DELAY_ENTER,
	INJECT_DELAY_EXIT,
	INJECT_POKE_ENTER,
	INJECT_POKE_EXIT,
	INJECT_SHORT,
	INJECT_FD,
	INJECT_WHEN,
};

extern const struct word inject_keys[];

/* Logs, and returns -EUSAGE. `*result` is to be freed even then. */
int inject_rule_parse(struct inject_rule **result, const char *text, bool fault);
void inject_rule_free(struct inject_rule *rule);

/* Is this call one of the rule's, whatever when= says? */
bool inject_rule_matches(const struct inject_rule *rule, const struct sys_regs *regs);

static inline bool inject_rule_is_due(const struct inject_rule *rule, uint64_t ordinal)
{
	return ordinal >= rule->first && ordinal <= rule->last &&
	       !((ordinal - rule->first) % rule->step);
}

/*
 * For short=: the register with the call's size in bytes or, for CALL_IOVEC, in buffers; for
 * CALL_MSGHDR, with its header. -1 for a call that cannot be shortened.
 */
int inject_size_register(const struct sys_call *call);

/* Once all options are known: refuse a poke through what is no pointer. Returns -EUSAGE. */
int inject_check_pokes(const inject_rules *rules, const struct call_set *traced);
/* Warn of rules that cannot fire; and at the end, of the others that did not. */
void inject_warn_untraced(const inject_rules *rules, const struct call_set *traced);
void inject_warn_unfired(const inject_rules *rules, const struct call_set *traced, bool follow);
