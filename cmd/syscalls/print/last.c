#include "cmd/syscalls/print/last.h"

#include "core/base/alloc.h"

/* An entry's buffer is used again, unless it has held more than this. */
#define KEPT_BUFFER_MAX 4096

struct last *last_new(size_t limit, const struct output_options *options)
{
	struct last *last = xnew(struct last);

	last->out = (struct output){ .options = *options, .in_memory = true };
	last->limit = limit;
	return last;
}

static void ring_clear(struct last_ring *ring)
{
	vec_for_each(entry, &ring->entries)
		strbuf_deinit(&entry->text);
	vec_deinit(&ring->entries);
	ring->oldest = 0;
}

void last_free(struct last *last)
{
	if (!last)
		return;
	ring_clear(&last->calls);
	ring_clear(&last->others);
	output_deinit(&last->out);
	free(last);
}

static const struct last_entry *ring_at(const struct last_ring *ring, size_t index)
{
	size_t count = ring->entries.count;

	return index < count ? &ring->entries.items[(ring->oldest + index) % count] : NULL;
}

/* Returns the order of the entry that had to go, or 0. */
static uint64_t keep(struct last *last, struct last_ring *ring, uint64_t time)
{
	struct last_entry *entry;

	if (ring->entries.count < last->limit) {
		vec_push(&ring->entries, {});
		entry = &ring->entries.items[ring->entries.count - 1];
	} else {
		entry = &ring->entries.items[ring->oldest];
		ring->oldest = (ring->oldest + 1) % last->limit;
	}
	if (entry->text.capacity > KEPT_BUFFER_MAX)
		strbuf_deinit(&entry->text);
	entry->text.len = 0;
	strbuf_put(&entry->text, last->out.buf.data, TAKE(last->out.buf.len, 0));
	entry->time = time;
	return TAKE(entry->order, ++last->order);
}

void last_keep_call(struct last *last, uint64_t time)
{
	last->dropped_order = keep(last, &last->calls, time);
}

void last_keep_other(struct last *last)
{
	if (last->out.buf.len)
		keep(last, &last->others, 0);
}

bool last_has_passed(const struct last *last, uint64_t time)
{
	return last->calls.entries.count == last->limit && ring_at(&last->calls, 0)->time > time;
}

void last_print(struct last *last, struct output *to)
{
	for (size_t calls = 0, others = 0;;) {
		const struct last_entry *call = ring_at(&last->calls, calls);
		const struct last_entry *next = ring_at(&last->others, others);

		if (call && (!next || call->order < next->order)) {
			next = call;
			calls++;
		} else if (next) {
			others++;
		} else {
			break;
		}
		if (next->order < last->dropped_order)
			continue;
		strbuf_put(&to->buf, next->text.data, next->text.len);
		to->events++;
		output_commit(to);
	}
	ring_clear(&last->calls);
	ring_clear(&last->others);
}
