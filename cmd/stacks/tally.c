#include "cmd/stacks/tally.h"

#include "core/base/log.h"
#include "core/out/sink.h"

#include <inttypes.h>

void tally_deinit(struct tally *tally)
{
	vec_deinit(&tally->reasons);
}

static void add_stack(struct tally *tally, const char *truncated, uint64_t count)
{
	tally->total += count;
	if (!truncated) {
		tally->complete += count;
		return;
	}
	vec_for_each(reason, &tally->reasons) {
		if (reason->text == truncated) {
			reason->count += count;
			return;
		}
	}
	vec_push(&tally->reasons, { truncated, count });
}

uint64_t tally_add(struct tally *tally, const struct profile *profile)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};
	uint64_t before = tally->total;

	for (size_t i = 0; i < profile_size(profile); i++) {
		profile_read(profile, i, &sample);
		add_stack(tally, sample.stack.truncated, sample.count);
	}
	return tally->total - before;
}

static int compare_reasons(const void *left, const void *right)
{
	const struct tally_reason *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: strcmp(a->text, b->text);
}

static void put_reasons(struct json *json, const char *key, const void *value)
{
	const struct tally *tally = value;

	json_open_object(json, key);
	vec_for_each(reason, &tally->reasons)
		json_uint(json, reason->text, reason->count);
	json_close_object(json);
}

static void print_line(const struct tally *tally)
{
	_cleanup_(strbuf_deinit) struct strbuf line = {};
	/* Rounded down, so that 100% means all. */
	uint64_t per_mille = tally->complete * 1000 / tally->total;

	strbuf_put_fixed(&line, per_mille, 1, 1);
	strbuf_printf(&line, "%% of the stacks are complete (%" PRIu64 " of %" PRIu64 " events)",
		      tally->complete, tally->total);
	vec_for_each(reason, &tally->reasons)
		strbuf_printf(&line, "%s%s: %" PRIu64,
			      reason == tally->reasons.items ? ". Truncated by " : "; ",
			      reason->text, reason->count);
	log_note("%s.", strbuf_str(&line));
}

void tally_print(struct tally *tally, struct output *out, uint64_t time)
{
	static const struct column columns[] = { { "events" },
						 { "complete" },
						 { "truncated", .nested = put_reasons } };
	const struct cell cells[] = { cell_uint(tally->total), cell_uint(tally->complete),
				      cell_nested(tally) };

	vec_sort(&tally->reasons, compare_reasons);
	if (table_row_or_note(&(struct table){ TABLE(out, "summary", columns) }, time, cells) &&
	    tally->total)
		print_line(tally);
}
