#include "core/stack/format/words.h"

#include "core/base/clock.h"

#include <inttypes.h>

const char *unit_name(enum profile_unit unit)
{
	static const char *const names[] = { [UNIT_NS] = "ns", [UNIT_BYTES] = "bytes" };

	return names[unit];
}

void words_put_time(struct strbuf *text, uint64_t ns)
{
	if (ns >= NS_PER_SEC)
		strbuf_printf(text, "%.3f s", ns / 1e9);
	else if (ns >= NS_PER_MS)
		strbuf_printf(text, "%.1f ms", ns / 1e6);
	else
		strbuf_printf(text, "%.1f us", ns / 1e3);
}

void words_put_weight(struct strbuf *text, uint64_t weight, enum profile_unit unit)
{
	if (unit == UNIT_NS)
		words_put_time(text, weight);
	else
		strbuf_printf(text, "%" PRIu64 " byte%s", weight, weight == 1 ? "" : "s");
}

const char *state_name(enum stack_state state)
{
	static const char *const names[STATE_COUNT] = {
		[STATE_RUNNING] = "running",   [STATE_RUNNABLE] = "runnable",
		[STATE_SLEEPING] = "sleeping", [STATE_IO] = "io",
		[STATE_BLOCKED] = "blocked",   [STATE_STOPPED] = "stopped",
		[STATE_LIVE] = "live",	       [STATE_EXITED] = "exited",
		[STATE_READ] = "read",	       [STATE_WRITTEN] = "written",
	};

	return names[state];
}

const char *context_name(enum stack_context context)
{
	static const char *const names[] = {
		[CONTEXT_TASK] = "task",
		[CONTEXT_SOFTIRQ] = "softirq",
		[CONTEXT_INTERRUPT] = "interrupt",
		[CONTEXT_TIMER] = "timer",
	};

	return names[context];
}

void words_put_task(struct strbuf *text, const struct profile_key *key, enum task_style style)
{
	strbuf_put_escaped(text, key->comm, strnlen(key->comm, COMM_SIZE));
	if (style == TASK_THREAD && key->tid)
		strbuf_printf(text, " [%" PRIu32 "/%" PRIu32 "]", key->pid, key->tid);
	else if (style != TASK_NAME)
		strbuf_printf(text, " [%" PRIu32 "]", key->pid);
}

void words_put_waker(struct strbuf *text, const struct profile_key *key, enum task_style style)
{
	if (key->context == CONTEXT_TIMER) {
		strbuf_puts(text, "a timer");
	} else if (key->context == CONTEXT_INTERRUPT) {
		strbuf_puts(text, "an interrupt");
	} else {
		strbuf_puts(text, key->context == CONTEXT_SOFTIRQ ? "a softirq in " : "");
		words_put_task(text, key, style);
	}
}
