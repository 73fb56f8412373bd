/*
 * report OPTION...: what `ktrace stacks` shows of the samples on standard input, for test_forms.py.
 * A line is "COUNT WEIGHT STACK", perhaps with a tab and the waker's STACK, and an empty one ends
 * an interval. A STACK is "STATE PID TID COMM;LEAF;...;ROOT", and a frame "NAME[@OBJECT[@OFFSET]]".
 * A language's frame goes on with "@LANGUAGE[@LINE[@inlined]]".
 */
#include "cmd/stacks/report.h"
#include "core/stack/format/words.h"

/* A state or, for a waker, a context. */
static void parse_state(const char *name, struct profile_key *key)
{
	for (int state = STATE_RUNNING; state < STATE_COUNT; state++)
		if (!strcmp(name, state_name(state)))
			key->state = state;
	for (int context = CONTEXT_TASK; context <= CONTEXT_TIMER; context++)
		if (!strcmp(name, context_name(context)))
			key->context = context;
}

static int64_t take_number(char **text, const char *delimiter)
{
	return strtoll(strsep(text, delimiter) ?: "0", NULL, 10);
}

static void parse_language(char *text, struct frame *frame)
{
	const char *language = strsep(&text, "@");

	do
		frame->language++;
	while (strcmp(language_name(frame->language), language));
	frame->line = take_number(&text, "@");
	frame->file = frame->line ? frame->object : NULL;
	frame->inlined = text;
}

static void parse_stack(char *text, struct stack *stack, struct profile_key *key)
{
	parse_state(strsep(&text, " "), key);
	key->pid = take_number(&text, " ");
	key->tid = take_number(&text, " ");
	snprintf(key->comm, sizeof(key->comm), "%s", strsep(&text, ";"));
	stack->truncated = text ? NULL : stack_none;
	for (char *rest; (rest = strsep(&text, ";"));) {
		struct frame frame = { .name = strsep(&rest, "@") };

		frame.name = *frame.name ? frame.name : NULL;
		frame.object = strsep(&rest, "@") ?: "/bin/app";
		frame.addr = frame.offset = frame.object_offset = take_number(&rest, "@");
		if (rest)
			parse_language(rest, &frame);
		vec_push(strcmp(frame.object, "kernel") ? &stack->user : &stack->kernel, frame);
	}
}

static void add_line(struct profile *profile, char *line)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};

	sample.count = take_number(&line, " ");
	sample.weight = take_number(&line, " ");
	parse_stack(strsep(&line, "\t"), &sample.stack, &sample.key);
	sample.woken = line;
	if (line)
		parse_stack(line, &sample.waker.stack, &sample.waker.key);
	profile_add(profile, &sample);
}

static void end_interval(struct report *report, struct profile *profile)
{
	profile_finish(profile);
	report_add(report);
	report_print(report, NS_PER_SEC);
	profile_deinit(profile);
}

int main(int argc, char **argv)
{
	static struct stacks_options options;
	_cleanup_(output_deinit) struct output out = {};
	_cleanup_(report_deinit) struct report report = {};
	_cleanup_(freep) char *line = NULL;
	struct profile profile = {};
	size_t capacity = 0;

	if (argp_parse(&stacks_argp, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, &options) ||
	    output_open(&out, &options.common.output, STDOUT_FILENO) ||
	    report_init(&report, &options, &out, &profile))
		return 1;
	profile.detail = report_detail(&options);
	while (getline(&line, &capacity, stdin) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (*line)
			add_line(&profile, line);
		else
			end_interval(&report, &profile);
	}
	end_interval(&report, &profile);
	return report_finish(&report, NS_PER_SEC) || output_close(&out);
}
