#include "core/stack/format/print.h"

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
	const struct stack *stack;
	unsigned int style;
	const struct entry *entry;
	const struct profile_layout *layout;
};

static void put_stack(struct json *json, const char *key, const void *value)
{
	const struct shown *shown = value;

	frames_put_json(json, key, &shown->stack->kernel, shown->style);
	frames_put_json(json, "user", &shown->stack->user, shown->style);
	json_string(json, "truncated", shown->stack->truncated);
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

void profile_print(const struct profile *profile, const struct profile_layout *layout,
		   struct output *out, uint64_t time)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};
	_cleanup_(vec_deinitp) VEC(struct entry) entries = {};
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	struct table table = { TABLE(out, "stack", columns), .layout = lay_out };
	const struct profile_key *key = &sample.key;

	for (size_t i = 0; i < profile_size(profile); i++) {
		profile_read(profile, i, &sample);
		text.len = 0;
		layout->put(&text, &sample, &profile->detail, out->options.label);
		vec_push(&entries, { i, sample.weight, xstrdup(strbuf_str(&text)) });
	}
	vec_sort(&entries, compare_entries);
	vec_for_each(entry, &entries) {
		const struct shown shown = { &sample.stack, profile->detail.style, entry, layout };

		profile_read(profile, entry->index, &sample);
		table_row(&table, time,
			  (struct cell[]){
				  key->pid ? cell_uint(key->pid) : CELL_NONE,
				  CELL_NONE,
				  cell_chars(profile->detail.comms ? key->comm : NULL, COMM_SIZE),
				  cell_uint(sample.count),
				  cell_nested(&shown),
			  });
		free(entry->text);
	}
}
