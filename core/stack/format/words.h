/* How the formats put a sample's weight, state, task and waker into words. */
#pragma once

#include "core/stack/profile.h"

/* "ns" or "bytes"; NULL for UNIT_NONE. */
const char *unit_name(enum profile_unit unit);
/* In us, ms or s, whichever fits: "600.9 ms". */
void words_put_time(struct strbuf *text, uint64_t ns);
/* A time, or an exact number of bytes. */
void words_put_weight(struct strbuf *text, uint64_t weight, enum profile_unit unit);

/* NULL for STATE_NONE. */
const char *state_name(enum stack_state state);
const char *context_name(enum stack_context context);

enum task_style {
	TASK_NAME,    /* curl */
	TASK_PROCESS, /* curl [9] */
	TASK_THREAD,  /* curl [9/12] */
};

static inline enum task_style task_style_of(const struct profile_detail *detail)
{
	if (detail->names_only)
		return TASK_NAME;
	return detail->tids ? TASK_THREAD : TASK_PROCESS;
}

/* Both escape the task's name. */
void words_put_task(struct strbuf *text, const struct profile_key *key, enum task_style style);
/* What follows "woken by": a task, "a timer", "an interrupt" or "a softirq in" a task. */
void words_put_waker(struct strbuf *text, const struct profile_key *key, enum task_style style);
