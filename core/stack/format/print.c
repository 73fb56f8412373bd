#include "core/stack/format/print.h"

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

static void print_record(struct output *out, uint64_t time, const struct profile_sample *sample,
			 const struct profile_detail *detail)
{
	struct json *json = output_record_begin(out, "stack", time);
	const struct profile_key *key = &sample->key;

	json_uint_if(json, "pid", key->pid, key->pid);
	json_null(json, "tid");
	json_bytes(json, "comm", detail->comms ? key->comm : NULL, strnlen(key->comm, COMM_SIZE));
	json_uint(json, "count", sample->count);
	frames_put_json(json, "kernel", &sample->stack.kernel, detail->style);
	frames_put_json(json, "user", &sample->stack.user, detail->style);
	json_string(json, "truncated", sample->stack.truncated);
	output_record_end(out);
}

void profile_print(const struct profile *profile, const struct profile_layout *layout,
		   struct output *out, uint64_t time)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};
	_cleanup_(vec_deinitp) VEC(struct entry) entries = {};
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	for (size_t i = 0; i < profile_size(profile); i++) {
		profile_read(profile, i, &sample);
		text.len = 0;
		layout->put(&text, &sample, &profile->detail, out->options.label);
		vec_push(&entries, { i, sample.weight, xstrdup(strbuf_str(&text)) });
	}
	vec_sort(&entries, compare_entries);
	vec_for_each(entry, &entries) {
		if (out->options.json) {
			profile_read(profile, entry->index, &sample);
			print_record(out, time, &sample, &profile->detail);
		} else {
			strbuf_puts(&out->buf, entry->text);
			strbuf_puts(&out->buf, layout->before_weight);
			strbuf_put_uint(&out->buf, entry->weight);
			strbuf_puts(&out->buf, layout->after_weight);
			output_commit(out);
		}
		free(entry->text);
	}
}
