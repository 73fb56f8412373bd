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

bool key_has_state(const struct profile_key *key, const char *state)
{
	return key->state && !strcmp(key->state, state);
}

char *key_state_mark(const struct profile_key *key)
{
	return key->state && !key_has_state(key, "live") ? xasprintf("[%s]", key->state) : NULL;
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
	if (key_has_state(key, "timer")) {
		strbuf_puts(text, "a timer");
	} else if (key_has_state(key, "interrupt")) {
		strbuf_puts(text, "an interrupt");
	} else {
		strbuf_puts(text, key_has_state(key, "softirq") ? "a softirq in " : "");
		words_put_task(text, key, style);
	}
}
