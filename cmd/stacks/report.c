#include "cmd/stacks/report.h"

#include "symbols/unwind/unwinder.h"

/* Stacks that read the same. */
struct group {
	uint64_t count;
	const struct profile_stack *example; /* the commonest, whose first addresses are shown */
	UT_hash_handle hh;
	char text[];
};

/* The kernel cuts a stack at this sysctl too, and does not say so. */
static unsigned int kernel_depth_max(void)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	if (strbuf_read_file(&text, "/proc/sys/kernel/perf_event_max_stack", 32))
		return STACK_DEPTH_MAX;
	return MIN(strtoul(strbuf_str(&text), NULL, 10), STACK_DEPTH_MAX);
}

int report_init(struct report *report, const struct stacks_options *options, struct output *out,
		const struct bpf_object *obj, const struct profile *profile)
{
	*report = (struct report){ .options = options, .out = out, .profile = profile };
	report->kernel_depth_max = kernel_depth_max();
	report->kernel_lines.symbolizer_flags = options->symbolizer_flags;
	kernel_names_init(&report->kernel_names, obj);
	return options->flamegraph ? flamegraph_open(&report->graph, options->flamegraph) : 0;
}

void report_deinit(struct report *report)
{
	flamegraph_freep(&report->graph);
	tally_deinit(&report->tally);
	kernel_names_forget(&report->kernel_names);
	kernel_lines_deinit(&report->kernel_lines);
	vec_deinit(&report->kernel);
	vec_deinit(&report->user);
}

/* Take it in hand. */
static const struct stack_event *resolve(struct report *report, const struct profile_stack *counted)
{
	const struct stack_event *stack = profile_event(report->profile, counted);

	report->kernel.count = report->user.count = 0;
	kernel_stack_resolve(&report->kernel_names, stack->event.kind, stack->frames,
			     stack->kernel_depth, stack->caller, &report->kernel);
	if (report->options->style & FRAME_LINES)
		kernel_stack_add_lines(&report->kernel_lines, stack->event.kind, &report->kernel);

	report->truncated = unwind_end_text(profile_user(report->profile, counted, &report->user));
	if (stack->event.flags & STACK_KERNEL_FAILED)
		report->truncated = "the kernel gave no stack";
	else if (stack->kernel_depth && stack->kernel_depth >= report->kernel_depth_max)
		report->truncated = "kernel stack too deep";
	return stack;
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
static void put_block(struct strbuf *text, const struct report *report,
		      const struct stack_event *stack)
{
	put_lines(text, &report->kernel, report->options->style);
	if (has_delimiter(report))
		strbuf_puts(text, "    --\n");
	put_lines(text, &report->user, report->options->style);
	if (report->truncated)
		strbuf_printf(text, "  [truncated: %s]\n", report->truncated);
	if (report->options->per_process) {
		strbuf_puts(text, "    ");
		strbuf_put_escaped(text, stack->comm, strnlen(stack->comm, COMM_SIZE));
		strbuf_printf(text, " [%u]\n", stack->pid);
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

static void put_folded(struct strbuf *text, const struct report *report,
		       const struct stack_event *stack)
{
	unsigned int style = report->options->style & ~FRAME_ADDRESS;

	if (report->out->options.label)
		put_field(text, report->out->options.label, SIZE_MAX / 2);
	if (report->options->per_process)
		put_field(text, stack->comm, COMM_SIZE);
	if (report->truncated)
		strbuf_printf(text, "[truncated: %s];", report->truncated);
	put_fields(text, &report->user, style);
	if (has_delimiter(report))
		strbuf_puts(text, "-;");
	put_fields(text, &report->kernel, style);
	if (!text->len)
		strbuf_puts(text, "[no stack];");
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

static void print_record(struct report *report, const struct group *group, uint64_t time)
{
	struct json *json = output_record_begin(report->out, "stack", time);
	const struct stack_event *stack = resolve(report, group->example);

	json_uint_if(json, "pid", stack->pid, stack->pid);
	json_null(json, "tid");
	json_bytes(json, "comm", report->options->per_process ? stack->comm : NULL,
		   strnlen(stack->comm, COMM_SIZE));
	json_uint(json, "count", group->count);
	put_frames(json, "kernel", &report->kernel, report->options->style);
	put_frames(json, "user", &report->user, report->options->style);
	json_string(json, "truncated", report->truncated);
	output_record_end(report->out);
}

static void print_text(const struct report *report, const struct group *group)
{
	struct strbuf *buf = &report->out->buf;

	strbuf_puts(buf, group->text);
	strbuf_puts(buf, report->options->folded ? " " : "    ");
	strbuf_put_uint(buf, group->count);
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

static void draw(const struct report *report, const struct stack_event *stack, uint64_t count)
{
	char label[128];

	if (report->options->per_process) {
		snprintf(label, sizeof(label), "%.*s [%u]", COMM_SIZE, stack->comm, stack->pid);
		flamegraph_push_label(report->graph, label);
	}
	if (report->truncated) {
		snprintf(label, sizeof(label), "[truncated: %s]", report->truncated);
		flamegraph_push_label(report->graph, label);
	} else if (!report->user.count && !report->kernel.count) {
		flamegraph_push_label(report->graph, "[no stack]");
	}
	draw_frames(report, FLAME_USER, &report->user);
	draw_frames(report, FLAME_KERNEL, &report->kernel);
	flamegraph_count(report->graph, count);
}

static struct group *merge(struct report *report)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	struct group *groups = NULL, *group;

	vec_for_each(stack, &report->profile->stacks) {
		const struct stack_event *event = resolve(report, stack);

		text.len = 0;
		(report->options->folded ? put_folded : put_block)(&text, report, event);
		HASH_FIND(hh, groups, strbuf_str(&text), text.len, group);
		if (!group) {
			group = xcalloc(1, sizeof(*group) + text.len + 1);
			memcpy(group->text, strbuf_str(&text), text.len);
			HASH_ADD_KEYPTR(hh, groups, group->text, text.len, group);
		}
		if (!group->example || stack->count > group->example->count)
			group->example = stack;
		group->count += stack->count;
		tally_add(&report->tally, report->truncated, stack->count);
		if (report->graph)
			draw(report, event, stack->count);
	}
	return groups;
}

static int compare_groups(const struct group *a, const struct group *b)
{
	return COMPARE(a->count, b->count) ?: strcmp(a->text, b->text);
}

void report_print(struct report *report, uint64_t time)
{
	bool json = report->out->options.json;
	struct group *groups;

	kernel_names_forget(&report->kernel_names);
	groups = merge(report);
	HASH_SORT(groups, compare_groups);
	if (!json && !report->options->folded)
		print_heading(report, time);
	for (const struct group *group = groups; group; group = group->hh.next) {
		if (json)
			print_record(report, group, time);
		else
			print_text(report, group);
		report->out->events += group->count;
	}
	hash_release(groups, free);
}

int report_finish(struct report *report, uint64_t time)
{
	const struct stacks_options *options = report->options;
	_cleanup_(freep) char *title = NULL;

	if (!options->kernel_only || report->tally.complete < report->tally.total)
		tally_print(&report->tally, report->out, time);
	if (!report->graph)
		return 0;
	title = options->pattern ? xasprintf("Stacks that lead to %s", options->pattern) :
				   xasprintf("CPU samples at %u Hz", options->frequency);
	return flamegraph_write(report->graph, title, options->pattern ? "events" : "samples");
}
