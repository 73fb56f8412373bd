#include "cmd/stacks/report.h"

#include "cmd/stacks/format/print.h"
#include "core/base/log.h"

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
	report->tally.unit = report_detail(options).unit;
	if (out_file_is(options->flamegraph, out->options.path ?: OUTPUT_STDOUT))
		return log_usage(
			"the flame graph and the output would both go to %s. Give each its own file.",
			options->flamegraph);
	return options->flamegraph ? flamegraph_open(&report->graph, options->flamegraph) : 0;
}

void report_deinit(struct report *report)
{
	flamegraph_freep(&report->graph);
	tally_deinit(&report->tally);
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
	tally_add(&report->tally, report->profile);
	report->out->events = report->tally.events;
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
	strbuf_printf(buf, "Drew %" PRIu64 " %s in ", report->tally.events, unit);
	strbuf_put_message(buf, options->flamegraph, strlen(options->flamegraph));
	strbuf_puts(buf, ". Open it in a browser.\n");
	return 0;
}

int report_finish(struct report *report, uint64_t time)
{
	struct tally *tally = &report->tally;
	bool completeness = !report->options->kernel_only || tally->reasons.count;

	if ((completeness || tally->unit) && tally_print(tally, report->out, time)) {
		tally_note_weights(tally);
		if (completeness)
			tally_note_completeness(tally);
	}
	return report->graph ? write_graph(report) : 0;
}
