#include "cmd/stacks/report.h"

#include "core/base/log.h"
#include "core/stack/format/print.h"
#include "core/stack/format/words.h"

#include <inttypes.h>

#define SUMMARY_FUNCTIONS 5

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
		.exact = options->pprof,
	};
}

int report_init(struct report *report, const struct stacks_options *options, struct output *out,
		const struct profile *profile)
{
	*report = (struct report){ .options = options, .out = out, .profile = profile };
	report->tally.unit = report_detail(options).unit;
	return profile_files_open(&report->files, options->flamegraph, options->pprof,
				  &out->options);
}

void report_deinit(struct report *report)
{
	profile_files_deinit(&report->files);
	top_deinit(&report->top);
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

/* With a file to look at, a summary takes the place of stacks that were not asked for. */
static bool only_sums_up(const struct stacks_options *options)
{
	return (options->flamegraph || options->pprof) && prints_blocks(options) &&
	       !options->common.output.path && !options->top;
}

void report_add(struct report *report)
{
	tally_add(&report->tally, report->profile);
	report->out->events = report->tally.events;
	if (only_sums_up(report->options))
		top_add(&report->top, report->profile);
	profile_files_add(&report->files, report->profile);
}

void report_print(struct report *report, uint64_t time)
{
	const struct stacks_options *options = report->options;
	_cleanup_(top_deinit) struct top top = {};

	if (only_sums_up(options))
		return;
	if (prints_blocks(options))
		print_heading(report, time);
	if (options->top) {
		top_add(&top, report->profile);
		top_print(&top, options->top, report->out, time);
	} else {
		profile_print(report->profile, options->folded ? &profile_folded : &profile_blocks,
			      report->out, time);
	}
}

static char *title_of(const struct stacks_options *options)
{
	switch (options->mode) {
	case MODE_SAMPLE:
		return xasprintf("CPU samples at %u Hz", options->frequency);
	case MODE_OFF_CPU:
		return xstrdup("Time off the CPU");
	case MODE_WALL:
		return xstrdup("Wall time, on and off the CPU");
	case MODE_LEAKS:
		return xstrdup("Memory allocated and not freed");
	default:
		return xasprintf("Stacks that lead to %s", options->pattern);
	}
}

static const char *events_of(const struct stacks_options *options)
{
	static const char *const names[] = {
		[MODE_SAMPLE] = "samples", [MODE_OFF_CPU] = "waits", [MODE_LEAKS] = "blocks"
	};

	return names[options->mode] ?: "events";
}

static int write_files(struct report *report, uint64_t time)
{
	static const char *const weights[] = { [MODE_SAMPLE] = "cpu",
					       [MODE_OFF_CPU] = "off_cpu",
					       [MODE_WALL] = "wall",
					       [MODE_LEAKS] = "inuse_space" };
	const struct stacks_options *options = report->options;
	_cleanup_(freep) char *title = title_of(options);
	const struct pprof_run run = {
		.title = title,
		.events = options->mode == MODE_LEAKS ? "inuse_objects" : events_of(options),
		.weight = weights[options->mode],
		.unit = report->tally.unit,
		.period = options->frequency ? NS_PER_SEC / options->frequency : 0,
		.began = report->out->start_time,
		.ended = time,
	};
	_cleanup_(strbuf_deinit) struct strbuf amount = {};

	if (run.unit)
		words_put_weight(&amount, report->tally.weight, run.unit);
	else
		strbuf_printf(&amount, "%" PRIu64 " %s", report->tally.events, events_of(options));
	return profile_files_write(&report->files, &run, events_of(options),
				   only_sums_up(options) ? &report->out->buf : NULL,
				   strbuf_str(&amount));
}

int report_finish(struct report *report, uint64_t time)
{
	struct tally *tally = &report->tally;
	bool completeness = !report->options->kernel_only || tally->reasons.count;

	if (only_sums_up(report->options) && tally->weight) {
		strbuf_putc(&report->out->buf, '\n');
		top_print(&report->top, SUMMARY_FUNCTIONS, report->out, time);
	}
	if ((completeness || tally->unit) && tally_print(tally, report->out, time)) {
		tally_note_weights(tally);
		if (completeness)
			tally_note_completeness(tally);
	}
	return write_files(report, time);
}
