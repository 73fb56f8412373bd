#include "cmd/stacks/format/tally.h"

#include "core/base/log.h"
#include "core/out/sink.h"
#include "core/stack/format/words.h"

#include <inttypes.h>

void tally_deinit(struct tally *tally)
{
	vec_deinit(&tally->reasons);
	vec_deinit(&tally->states);
}

static void add_part(partvec *parts, const char *name, uint64_t amount)
{
	vec_for_each(part, parts) {
		if (part->name == name) {
			part->amount += amount;
			return;
		}
	}
	vec_push(parts, { name, amount });
}

static int compare_parts(const void *left, const void *right)
{
	const struct tally_part *a = left, *b = right;

	return COMPARE(b->amount, a->amount) ?: strcmp(a->name, b->name);
}

void tally_add(struct tally *tally, const struct profile *profile)
{
	struct profile_sample sample;

	for (size_t i = 0; i < profile_size(profile); i++) {
		profile_peek(profile, i, &sample);
		tally->events += sample.count;
		tally->weight += sample.weight;
		if (sample.key.state)
			add_part(&tally->states, state_name(sample.key.state), sample.weight);
		if (stack_is_placeholder(&sample.stack))
			continue;
		tally->stacks += sample.count;
		if (sample.stack.truncated)
			add_part(&tally->reasons, sample.stack.truncated, sample.count);
		else
			tally->complete += sample.count;
	}
	vec_sort(&tally->reasons, compare_parts);
	vec_sort(&tally->states, compare_parts);
}

static void put_parts(struct json *json, const char *key, const void *value)
{
	const partvec *parts = value;

	json_open_object(json, key);
	vec_for_each(part, parts)
		json_uint(json, part->name, part->amount);
	json_close_object(json);
}

bool tally_print(const struct tally *tally, struct output *out, uint64_t time)
{
	static const struct column columns[] = {
		{ "events" }, { "complete" }, { "truncated", .nested = put_parts },
		{ "weight" }, { "unit" },     { "states", .nested = put_parts },
	};
	const struct cell cells[] = {
		cell_uint(tally->stacks),
		cell_uint(tally->complete),
		cell_nested(&tally->reasons),
		tally->unit ? cell_uint(tally->weight) : CELL_NONE,
		cell_string(unit_name(tally->unit)),
		tally->unit ? cell_nested(&tally->states) : CELL_NONE,
	};

	return table_row_or_note(&(struct table){ TABLE(out, "summary", columns) }, time, cells);
}

void tally_note_completeness(const struct tally *tally)
{
	_cleanup_(strbuf_deinit) struct strbuf line = {};

	if (!tally->stacks)
		return;
	/* Rounded down, so that 100% means all. */
	strbuf_put_fixed(&line, tally->complete * 1000 / tally->stacks, 1, 1);
	strbuf_printf(&line, "%% of the stacks are complete (%" PRIu64 " of %" PRIu64 " events)",
		      tally->complete, tally->stacks);
	vec_for_each(reason, &tally->reasons)
		strbuf_printf(&line, "%s%s: %" PRIu64,
			      reason == tally->reasons.items ? ". Truncated by " : "; ",
			      reason->name, reason->amount);
	log_note("%s.", strbuf_str(&line));
}

void tally_note_weights(const struct tally *tally)
{
	_cleanup_(strbuf_deinit) struct strbuf line = {};
	bool has_exited = tally->unit == UNIT_BYTES && tally->states.count > 1;

	if (!tally->states.count)
		return;
	if (tally->states.count > 1) {
		words_put_weight(&line, tally->weight, tally->unit);
		strbuf_puts(&line, " in all: ");
	}
	vec_for_each(state, &tally->states) {
		strbuf_puts(&line, state == tally->states.items ? "" : ", ");
		words_put_weight(&line, state->amount, tally->unit);
		strbuf_printf(&line, " %s",
			      state->name == state_name(STATE_EXITED) ? "left at exit" :
									state->name);
	}
	log_note("%s.%s", strbuf_str(&line),
		 has_exited ? " --state live leaves out what was left at exit." : "");
}
