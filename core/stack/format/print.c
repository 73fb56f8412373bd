#include "core/stack/format/print.h"

#include "core/out/sink.h"
#include "core/stack/format/words.h"

struct entry {
	size_t index; /* in the profile */
	uint64_t weight;
	char *text;
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->weight, b->weight) ?: strcmp(a->text, b->text);
}

/* The stack of a record, for either of its forms. */
struct shown {
	const struct profile *profile;
	const struct profile_layout *layout;
	const struct entry *entry;
	struct profile_sample *sample;
	int64_t *carry;
};

static void put_frames(struct json *json, const struct stack *stack, unsigned int style)
{
	frames_put_json(json, "kernel", &stack->kernel, style);
	frames_put_json(json, "user", &stack->user, style);
	json_string(json, "truncated", stack->truncated);
}

static void put_waker(struct json *json, const struct profile_waker *waker, unsigned int style)
{
	const struct profile_key *key = &waker->key;

	json_open_object(json, "waker");
	json_string(json, "context", context_name(key->context));
	json_uint_if(json, "pid", key->pid, key->pid);
	json_bytes(json, "comm", *key->comm ? key->comm : NULL, strnlen(key->comm, COMM_SIZE));
	put_frames(json, &waker->stack, style);
	json_close_object(json);
}

static void put_stacks(struct json *json, const char *key, const void *value)
{
	const struct shown *shown = value;
	unsigned int style = shown->profile->detail.style;

	profile_read(shown->profile, shown->entry->index, shown->sample);
	put_frames(json, &shown->sample->stack, style);
	if (shown->sample->woken)
		put_waker(json, &shown->sample->waker, style);
	else
		json_null(json, "waker");
}

static const struct column columns[] = {
	{ "pid" },    { "tid" },  { "comm" },  { "count" },
	{ "weight" }, { "unit" }, { "state" }, { "kernel", .nested = put_stacks },
};

static void lay_out(struct table *table, const struct cell *cells)
{
	const struct shown *shown = cells[table->count - 1].nested;
	struct strbuf *buf = &table->out->buf;

	if (shown->sample->woken)
		profile_read(shown->profile, shown->entry->index, shown->sample);
	strbuf_puts(buf, shown->entry->text);
	shown->layout->end(buf, shown->sample, &shown->profile->detail, shown->carry);
}

static void print_stack(struct table *table, uint64_t time, const struct shown *shown)
{
	const struct profile_detail *detail = &shown->profile->detail;
	const struct profile_sample *sample = shown->sample;
	const struct profile_key *key = &sample->key;

	profile_peek(shown->profile, shown->entry->index, shown->sample);
	table_row(table, time,
		  (struct cell[]){ key->pid ? cell_uint(key->pid) : CELL_NONE,
				   detail->tids && key->tid ? cell_uint(key->tid) : CELL_NONE,
				   cell_chars(detail->comms ? key->comm : NULL, COMM_SIZE),
				   cell_uint(sample->count),
				   detail->unit ? cell_uint(sample->weight) : CELL_NONE,
				   cell_string(unit_name(detail->unit)),
				   cell_string(state_name(key->state)), cell_nested(shown) });
}

void profile_print(const struct profile *profile, const struct profile_layout *layout,
		   struct output *out, uint64_t time)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};
	_cleanup_(vec_deinitp) VEC(struct entry) entries = {};
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	struct table table = { TABLE(out, "stack", columns), .layout = lay_out };
	int64_t carry = 0;

	for (size_t i = 0; i < profile_size(profile); i++) {
		profile_read(profile, i, &sample);
		text.len = 0;
		layout->put(&text, &sample, &profile->detail, out->options.label);
		vec_push(&entries, { i, sample.weight, xstrdup(strbuf_str(&text)) });
	}
	vec_sort(&entries, compare_entries);
	vec_for_each(entry, &entries) {
		print_stack(&table, time,
			    &(struct shown){ profile, layout, entry, &sample, &carry });
		free(entry->text);
	}
}
