#include "cmd/stacks/report.h"

#include "core/base/log.h"
#include "core/stack/stackmap.h"

#include <inttypes.h>

/* A stack as it is printed, but for its count. */
struct entry {
	const struct profile_stack *stack;
	char *text;
};

struct profile_detail report_detail(const struct stacks_options *options)
{
	return (struct profile_detail){
		.style = options->folded ? options->style & ~FRAME_ADDRESS : options->style,
		.objects = options->common.output.json,
		.pids = !options->folded,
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
	tally_deinit(&report->tally);
	vec_deinit(&report->kernel);
	vec_deinit(&report->user);
}

static void take_in_hand(struct report *report, const struct profile_stack *stack)
{
	report->head = profile_read(report->profile, stack, &report->kernel, &report->user);
}

/* What stands in for the missing frames, to be freed; NULL if there are none. */
static char *describe_gap(const struct report *report)
{
	const char *why = report->head->truncated;

	if (!why)
		return NULL;
	return xasprintf("[%s%s]", why == stackmap_no_stack ? "" : "truncated: ", why);
}

static bool has_delimiter(const struct report *report)
{
	return report->options->delimited && report->kernel.count && report->user.count;
}

static void put_lines(struct strbuf *text, const framevec *frames, unsigned int style)
{
	vec_for_each(frame, frames) {
		strbuf_puts(text, "  ");
		frame_put_text(text, frame, style);
		strbuf_putc(text, '\n');
	}
}

/* All but the count. */
static void put_block(struct strbuf *text, const struct report *report)
{
	_cleanup_(freep) char *gap = describe_gap(report);
	const struct profile_head *head = report->head;

	put_lines(text, &report->kernel, report->options->style);
	if (has_delimiter(report))
		strbuf_puts(text, "    --\n");
	put_lines(text, &report->user, report->options->style);
	if (gap)
		strbuf_printf(text, "  %s\n", gap);
	if (report->options->per_process) {
		strbuf_puts(text, "    ");
		strbuf_put_escaped(text, head->comm, strnlen(head->comm, COMM_SIZE));
		strbuf_printf(text, " [%" PRIu64 "]\n", head->pid);
	}
}

/* End the field that began at `start`. A semicolon inside it would split it in two. */
static void end_field(struct strbuf *text, size_t start)
{
	char *semicolon;

	while ((semicolon = strchr(strbuf_str(text) + start, ';'))) {
		_cleanup_(freep) char *rest = xstrdup(semicolon + 1);

		text->len = start = semicolon - text->data;
		strbuf_printf(text, "\\x3b%s", rest);
	}
	strbuf_putc(text, ';');
}

static void put_field(struct strbuf *text, const char *field, size_t max)
{
	size_t start = text->len;

	strbuf_put_escaped(text, field, strnlen(field, max));
	end_field(text, start);
}

static void put_fields(struct strbuf *text, const framevec *frames, unsigned int style)
{
	for (size_t i = frames->count; i--;) {
		size_t start = text->len;

		frame_put_text(text, &frames->items[i], style);
		end_field(text, start);
	}
}

static void put_folded(struct strbuf *text, const struct report *report)
{
	_cleanup_(freep) char *gap = describe_gap(report);
	const struct profile_head *head = report->head;
	unsigned int style = report->profile->detail.style;

	if (report->out->options.label)
		put_field(text, report->out->options.label, SIZE_MAX / 2);
	if (report->options->per_process)
		put_field(text, head->comm, COMM_SIZE);
	if (gap)
		strbuf_printf(text, "%s;", gap);
	put_fields(text, &report->user, style);
	if (has_delimiter(report))
		strbuf_puts(text, "-;");
	put_fields(text, &report->kernel, style);
	text->len--;
}

static void put_frames(struct json *json, const char *key, const framevec *frames,
		       unsigned int style)
{
	json_open_array(json, key);
	vec_for_each(frame, frames) {
		json_open_object(json, NULL);
		frame_put_json(json, frame, style);
		json_close_object(json);
	}
	json_close_array(json);
}

static void print_record(struct report *report, const struct profile_stack *stack, uint64_t time)
{
	struct json *json = output_record_begin(report->out, "stack", time);
	const struct profile_head *head;

	take_in_hand(report, stack);
	head = report->head;
	json_uint_if(json, "pid", head->pid, head->pid);
	json_null(json, "tid");
	json_bytes(json, "comm", report->options->per_process ? head->comm : NULL,
		   strnlen(head->comm, COMM_SIZE));
	json_uint(json, "count", stack->count);
	put_frames(json, "kernel", &report->kernel, report->options->style);
	put_frames(json, "user", &report->user, report->options->style);
	json_string(json, "truncated", head->truncated);
	output_record_end(report->out);
}

static void print_text(const struct report *report, const struct entry *entry)
{
	struct strbuf *buf = &report->out->buf;

	strbuf_puts(buf, entry->text);
	strbuf_puts(buf, report->options->folded ? " " : "    ");
	strbuf_put_uint(buf, entry->stack->count);
	strbuf_puts(buf, report->options->folded ? "\n" : "\n\n");
	output_commit(report->out);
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

static void draw_frames(const struct report *report, enum flame_kind kind, const framevec *frames)
{
	for (size_t i = frames->count; i--;)
		flamegraph_push(report->graph, kind, &frames->items[i],
				report->options->style & ~FRAME_ADDRESS);
}

static void draw(const struct report *report, uint64_t count)
{
	_cleanup_(freep) char *gap = describe_gap(report);
	const struct profile_head *head = report->head;
	char label[128];

	if (report->options->per_process) {
		snprintf(label, sizeof(label), "%.*s [%" PRIu64 "]", COMM_SIZE, head->comm,
			 head->pid);
		flamegraph_push_label(report->graph, label);
	}
	if (gap)
		flamegraph_push_label(report->graph, gap);
	draw_frames(report, FLAME_USER, &report->user);
	draw_frames(report, FLAME_KERNEL, &report->kernel);
	flamegraph_count(report->graph, count);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->stack->count, b->stack->count) ?: strcmp(a->text, b->text);
}

static void print_stacks(struct report *report, uint64_t time)
{
	_cleanup_(vec_deinitp) VEC(struct entry) entries = {};
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	bool json = report->out->options.json;

	vec_for_each(stack, &report->profile->stacks) {
		take_in_hand(report, stack);
		text.len = 0;
		(report->options->folded ? put_folded : put_block)(&text, report);
		vec_push(&entries, { stack, xstrdup(strbuf_str(&text)) });
	}
	vec_sort(&entries, compare_entries);
	if (!json && !report->options->folded)
		print_heading(report, time);
	vec_for_each(entry, &entries) {
		if (json)
			print_record(report, entry->stack, time);
		else
			print_text(report, entry);
		free(entry->text);
	}
}

/* A flame graph takes the place of the stacks, unless they were asked for in some other way. */
static bool only_draws(const struct stacks_options *options)
{
	const struct output_options *output = &options->common.output;

	return options->flamegraph && !options->folded && !output->json && !output->path;
}

void report_print(struct report *report, uint64_t time)
{
	vec_for_each(stack, &report->profile->stacks) {
		take_in_hand(report, stack);
		tally_add(&report->tally, report->head->truncated, stack->count);
		report->out->events += stack->count;
		if (report->graph)
			draw(report, stack->count);
	}
	if (!only_draws(report->options))
		print_stacks(report, time);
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
