#include "cmd/stacks/format/print.h"

#include "core/out/sink.h"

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
};

static void put_stack(struct json *json, const char *key, const void *value)
{
	const struct shown *shown = value;
	const struct stack *stack = &shown->sample->stack;

	profile_read(shown->profile, shown->entry->index, shown->sample);
	frames_put_json(json, key, &stack->kernel, shown->profile->detail.style);
	frames_put_json(json, "user", &stack->user, shown->profile->detail.style);
	json_string(json, "truncated", stack->truncated);
}

static const struct column columns[] = {
	{ "pid" }, { "tid" }, { "comm" }, { "count" }, { "kernel", .nested = put_stack },
};

static void lay_out(struct table *table, const struct cell *cells)
{
	const struct shown *shown = cells[table->count - 1].nested;
	struct strbuf *buf = &table->out->buf;

	strbuf_puts(buf, shown->entry->text);
	strbuf_puts(buf, shown->layout->before_weight);
	strbuf_put_uint(buf, shown->entry->weight);
	strbuf_puts(buf, shown->layout->after_weight);
}

static void print_stack(struct table *table, uint64_t time, const struct shown *shown)
{
	const struct profile_key *key = &shown->sample->key;
	const char *comm = shown->profile->detail.comms ? key->comm : NULL;

	profile_peek(shown->profile, shown->entry->index, shown->sample);
	table_row(table, time,
		  (struct cell[]){ key->pid ? cell_uint(key->pid) : CELL_NONE, CELL_NONE,
				   cell_chars(comm, COMM_SIZE), cell_uint(shown->sample->count),
				   cell_nested(shown) });
}

void profile_print(const struct profile *profile, const struct profile_layout *layout,
		   struct output *out, uint64_t time)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};
	_cleanup_(vec_deinitp) VEC(struct entry) entries = {};
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	struct table table = { TABLE(out, "stack", columns), .layout = lay_out };

	for (size_t i = 0; i < profile_size(profile); i++) {
		profile_read(profile, i, &sample);
		text.len = 0;
		layout->put(&text, &sample, &profile->detail, out->options.label);
		vec_push(&entries, { i, sample.weight, xstrdup(strbuf_str(&text)) });
	}
	vec_sort(&entries, compare_entries);
	vec_for_each(entry, &entries) {
		print_stack(&table, time, &(struct shown){ profile, layout, entry, &sample });
		free(entry->text);
	}
}
