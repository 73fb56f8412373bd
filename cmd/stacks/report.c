#include "cmd/stacks/report.h"

#include "cmd/stacks/format/print.h"
#include "core/base/log.h"
#include "core/out/sink.h"

#include <inttypes.h>

struct profile_detail report_detail(const struct stacks_options *options)
{
	static const enum profile_unit units[] = {
		[MODE_OFF_CPU] = UNIT_NS, [MODE_WALL] = UNIT_NS, [MODE_LEAKS] = UNIT_BYTES
	};

	return (struct profile_detail){
		.unit = units[options->mode],
		.style = options->folded ? options->style & ~FRAME_ADDRESS : options->style,
		.objects = options->common.output.json,
		.comms = options->per_process,
		.pids = !options->folded,
		.tids = options->per_thread,
		.delimited = options->delimited,
	};
}

int report_init(struct report *report, const struct stacks_options *options, struct output *out,
		const struct profile *profile)
{
	*report = (struct report){ .options = options, .out = out, .profile = profile };
	if (out_file_is(options->flamegraph, out->options.path ?: OUTPUT_STDOUT))
		return log_usage(
			"the flame graph and the output would both go to %s. Give each its own file.",
			options->flamegraph);
	return options->flamegraph ? flamegraph_open(&report->graph, options->flamegraph) : 0;
}

void report_deinit(struct report *report)
{
	flamegraph_freep(&report->graph);
	vec_deinit(&report->tally.reasons);
}

static void tally_add(struct tally *tally, const char *truncated, uint64_t count)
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

static void tally_note(const struct tally *tally)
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

/* A record, or for text a line on stderr. */
static void tally_print(struct tally *tally, struct output *out, uint64_t time)
{
	static const struct column columns[] = { { "events" },
						 { "complete" },
						 { "truncated", .nested = put_reasons } };
	const struct cell cells[] = { cell_uint(tally->total), cell_uint(tally->complete),
				      cell_nested(tally) };

	vec_sort(&tally->reasons, compare_reasons);
	if (table_row_or_note(&(struct table){ TABLE(out, "summary", columns) }, time, cells) &&
	    tally->total)
		tally_note(tally);
}

static void print_heading(const struct report *report, uint64_t time)
{
	const char *label = report->out->options.label;
	struct strbuf *buf = &report->out->buf;
	time_t second = time / NS_PER_SEC;
	struct tm local;

	strbuf_putc(buf, '\n');
	if (report->options->timestamp)
		buf->len += strftime(strbuf_reserve(buf, 16), 16, label ? "%T " : "%T\n",
				     localtime_r(&second, &local));
	if (label) {
		strbuf_put_escaped(buf, label, strlen(label));
		strbuf_putc(buf, '\n');
	}
}

/* A flame graph takes the place of the stacks, unless they were asked for in some other way. */
static bool only_draws(const struct stacks_options *options)
{
	return options->flamegraph && prints_blocks(options) && !options->common.output.path;
}

void report_add(struct report *report)
{
	struct profile_sample sample;

	for (size_t i = 0; i < profile_size(report->profile); i++) {
		profile_peek(report->profile, i, &sample);
		if (!stack_is_placeholder(&sample.stack))
			tally_add(&report->tally, sample.stack.truncated, sample.count);
		report->out->events += sample.count;
	}
	if (report->graph)
		flamegraph_add(report->graph, report->profile);
}

void report_print(struct report *report, uint64_t time)
{
	const struct stacks_options *options = report->options;

	if (only_draws(options))
		return;
	if (prints_blocks(options))
		print_heading(report, time);
	profile_print(report->profile, options->folded ? &profile_folded : &profile_blocks,
		      report->out, time);
}

static int write_graph(struct report *report)
{
	const struct stacks_options *options = report->options;
	const char *unit = options->pattern ? "events" : "samples";
	_cleanup_(freep) char *title =
		options->pattern ? xasprintf("Stacks that lead to %s", options->pattern) :
				   xasprintf("CPU samples at %u Hz", options->frequency);
	int err = flamegraph_write(report->graph, title, unit);
	struct strbuf *buf = &report->out->buf;

	if (err || !only_draws(options))
		return err;
	strbuf_printf(buf, "Drew %" PRIu64 " %s in ", report->tally.total, unit);
	strbuf_put_message(buf, options->flamegraph, strlen(options->flamegraph));
	strbuf_puts(buf, ". Open it in a browser.\n");
	return 0;
}

int report_finish(struct report *report, uint64_t time)
{
	if (!report->options->kernel_only || report->tally.complete < report->tally.total)
		tally_print(&report->tally, report->out, time);
	return report->graph ? write_graph(report) : 0;
}
