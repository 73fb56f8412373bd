#include "cmd/exit/findings.h"

#include "core/base/alloc.h"
#include "core/out/frames.h"

#define INDENT "    "

/* The size of the line that begins at `at`, without its newline. */
static size_t line_size(const struct strbuf *text, size_t at)
{
	return (char *)memchr(text->data + at, '\n', text->len - at) - (text->data + at);
}

static void put_heading(struct strbuf *buf, const char *what, const struct exit_thread *thread)
{
	strbuf_printf(buf, "  %s", what);
	if (thread) {
		strbuf_puts(buf, " of thread ");
		strbuf_puts_escaped(buf, thread->comm);
		if (thread->tid)
			strbuf_printf(buf, " [%u]", thread->tid);
	}
	strbuf_puts(buf, ":\n");
}

/* A recursion takes one line. */
static void put_frames(struct strbuf *buf, const framevec *frames, unsigned int style)
{
	_cleanup_(strbuf_deinit) struct strbuf line = {}, next = {};
	size_t times = 0;

	for (size_t i = 0; i <= frames->count; i++, times++) {
		next.len = 0;
		if (i < frames->count)
			frame_put_text(&next, &frames->items[i], style);
		if (times && strcmp(strbuf_str(&line), strbuf_str(&next))) {
			strbuf_printf(buf, INDENT "%s", line.data);
			if (times > 1)
				strbuf_printf(buf, " (%zu times)", times);
			strbuf_putc(buf, '\n');
			times = 0;
		}
		line = TAKE(next, line);
	}
}

static void put_stack(struct strbuf *buf, const struct findings *findings)
{
	const struct stack *stack = findings->stack;
	_cleanup_(freep) char *mark = stack_truncation_mark(stack);

	if (!stack->user.count && !mark)
		return;
	put_heading(buf, "stack", findings->thread);
	if (findings->kernel_tells) {
		put_frames(buf, &stack->kernel, findings->style);
		strbuf_puts(buf, INDENT "--\n");
	}
	put_frames(buf, &stack->user, findings->style);
	if (mark)
		strbuf_printf(buf, INDENT "%s\n", mark);
}

static void put_calls(struct strbuf *buf, const struct findings *findings)
{
	const struct strbuf *calls = findings->calls;

	put_heading(buf, "last calls", findings->thread);
	if (findings->calls_truncated)
		strbuf_printf(buf, INDENT "[truncated: %s]\n", findings->calls_truncated);
	else if (!calls->len)
		strbuf_puts(buf, INDENT "[none since tracing began]\n");
	for (size_t at = 0, size; at < calls->len; at += size) {
		size = line_size(calls, at) + 1;
		strbuf_puts(buf, INDENT);
		strbuf_put(buf, calls->data + at, size);
	}
}

void findings_put_text(struct strbuf *buf, const struct findings *findings)
{
	if (findings->stack)
		put_stack(buf, findings);
	if (findings->calls)
		put_calls(buf, findings);
}

static void put_call_records(struct json *json, const struct strbuf *calls)
{
	json_open_array(json, "last_calls");
	for (size_t at = 0, size; at < calls->len; at += size + 1) {
		size = line_size(calls, at);
		strbuf_puts(json->buf, at ? "," : "");
		strbuf_put(json->buf, calls->data + at, size);
	}
	json_close_array(json);
}

void findings_put_json(struct json *json, const char *key, const void *value)
{
	const struct findings *findings = value;
	const struct exit_thread *thread = findings->thread;

	if (thread) {
		json_open_object(json, key);
		json_uint_if(json, "tid", thread->tid, thread->tid);
		json_string(json, "comm", thread->comm);
		json_close_object(json);
	} else {
		json_string(json, key, NULL);
	}
	if (findings->stack) {
		frames_put_json(json, "kernel", &findings->stack->kernel, findings->style);
		frames_put_json(json, "user", &findings->stack->user, findings->style);
		json_string(json, "truncated", findings->stack->truncated);
	}
	/* Beside text there is only the timeline, and the calls are lines. */
	if (findings->calls && findings->calls_are_records) {
		put_call_records(json, findings->calls);
		json_string(json, "last_calls_truncated", findings->calls_truncated);
	}
}
