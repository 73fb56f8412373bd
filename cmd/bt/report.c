#include "cmd/bt/report.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/out/sink.h"

uint64_t bt_report_time(const struct bt_report *report)
{
	return report->timed ? clock_ns(CLOCK_REALTIME) : OUTPUT_NO_TIME;
}

int bt_report_open(struct bt_report *report, const struct bt_options *options)
{
	int err = output_open(&report->out, &options->common.output, STDOUT_FILENO);

	report->options = options;
	report->profile.detail.style = options->lines ? FRAME_LINES : 0;
	report->timed = !options->core && !options->text;
	if (!err && options->flamegraph)
		err = flamegraph_open(&report->flamegraph, options->flamegraph);
	if (options->lines || options->user)
		report->symbolizer = symbolizer_new(0);
	/* Plain text has nothing to begin with, and the filter may yet refuse its input. */
	if (!err && (!options->text || options->common.output.json))
		output_start(&report->out, bt_report_time(report));
	return err;
}

void bt_report_find_lines(struct bt_report *report, const struct kernel *kernel, bool running)
{
	const struct vmlinux_options wanted = {
		.path = report->options->image,
		.release = running ? NULL : kernel->release,
		.build_id = kernel->build_id,
		.text = kernel->text,
	};

	if (report->options->lines)
		vmlinux_find(&report->vmlinux, report->symbolizer, &wanted);
}

size_t bt_report_expand(const struct bt_report *report, const struct kframe *frame,
			struct frame out[RESOLVE_MAX_FRAMES])
{
	size_t count;

	out[0] = frame->frame;
	if (!report->vmlinux.object || !frame->site || !frame->site->function)
		return 1;
	/* Pasted text has the addresses of another boot, or none. */
	out[0].addr = frame->site->key.addr;
	count = vmlinux_lines(&report->vmlinux, !frame->interrupted, out, RESOLVE_MAX_FRAMES);
	for (size_t i = 0; i < count; i++)
		out[i].addr = frame->frame.addr;
	return count;
}

static void lay_out_panic(struct table *table, const struct cell *cells)
{
	strbuf_puts(&table->out->buf, "PANIC: \"");
	strbuf_put_escaped(&table->out->buf, cells->text, cells->size);
	strbuf_puts(&table->out->buf, "\"\n\n");
}

void bt_report_panic(struct bt_report *report, const struct kernel *kernel, const char *message)
{
	static const struct column columns[] = { { "message" }, { "kernel" } };
	struct table table = { TABLE(&report->out, "panic", columns), .layout = lay_out_panic };

	table_row(&table, OUTPUT_NO_TIME,
		  (struct cell[]){ cell_string(message), cell_string(kernel->release) });
}

void bt_report_count(struct bt_report *report, const struct backtrace *trace,
		     const struct stack *user)
{
	const bool incomplete =
		user ? !!user->truncated : trace->incomplete && !report->options->text;
	const struct profile_key key = {
		.labels = { incomplete ? "[incomplete]" : NULL,
			    !trace->frames.count && !user ? "[no kernel stack]" : NULL },
	};
	struct stack stack = { .user = user ? user->user : (framevec){} };
	struct frame frames[RESOLVE_MAX_FRAMES];

	if (!report->flamegraph)
		return;
	vec_for_each(frame, &trace->frames)
		for (size_t i = 0, count = bt_report_expand(report, frame, frames); i < count; i++)
			vec_push(&stack.kernel, frames[i]);
	profile_add(&report->profile, &(struct profile_sample){ stack, key, 1, 1 });
	vec_deinit(&stack.kernel);
}

int bt_report_trace(struct bt_report *report, const struct backtrace *trace,
		    const struct stack *user, const struct wait *wait)
{
	const struct chain_task *root = wait ? chains_add(report->chains, trace, wait) : NULL;
	_cleanup_(strbuf_deinit) struct strbuf stack = {};

	bt_report_count(report, trace, user);
	report->incomplete += trace->incomplete && !report->options->text;
	record_put_stack(report, &stack, trace, user);
	if (!report->options->group)
		return record_write(report, &trace->task, NULL, wait, stack.data, stack.len);
	group_add(report, &trace->task, &stack, wait, root);
	return 0;
}

int bt_report_finish(struct bt_report *report)
{
	int err;

	groups_write(report);
	if (report->chains)
		roots_write(report);
	err = output_finish(&report->out, bt_report_time(report), "");
	if (report->chains)
		chains_note_limits(report->chains);
	if (report->incomplete)
		log_note("%zu %s incomplete.", report->incomplete,
			 report->incomplete == 1 ? "back trace is" : "back traces are");
	if (err || !report->flamegraph)
		return err;
	profile_finish(&report->profile);
	flamegraph_add(report->flamegraph, &report->profile);
	return flamegraph_write(report->flamegraph, "Kernel back traces", "tasks");
}

void bt_report_deinit(struct bt_report *report)
{
	groups_free(report);
	chains_freep(&report->chains);
	profile_deinit(&report->profile);
	flamegraph_freep(&report->flamegraph);
	symbolizer_freep(&report->symbolizer);
	output_deinit(&report->out);
}
