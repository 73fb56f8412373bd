/* A back trace as text, laid out as crash lays it out. */
#include "cmd/bt/paste/line.h"
#include "cmd/bt/registers.h"
#include "cmd/bt/report.h"

static void put_text(struct strbuf *buf, const char *text)
{
	strbuf_put_escaped(buf, text, strlen(text));
}

void print_task(struct strbuf *buf, const struct ktask *task)
{
	strbuf_printf(buf, "PID: %-7d  TASK: %016lx  CPU: %-3d  COMMAND: \"", task->tid, task->addr,
		      task->cpu);
	put_text(buf, task->comm);
	strbuf_puts(buf, "\"\n");
}

void print_number(struct strbuf *buf, size_t number)
{
	strbuf_puts(buf, number < 10 ? " #" : "#");
	strbuf_put_uint(buf, number);
}

static void print_source(struct strbuf *buf, const struct frame *frame)
{
	if (!frame->file)
		return;
	strbuf_puts(buf, "    ");
	put_text(buf, frame->file);
	strbuf_printf(buf, ": %u", frame->line);
	if (frame->inlined) {
		strbuf_puts(buf, " (inlined ");
		put_text(buf, frame->name ?: "code");
		strbuf_putc(buf, ')');
	}
	strbuf_putc(buf, '\n');
}

void print_sources(const struct bt_report *report, struct strbuf *buf, const struct kframe *frame)
{
	struct frame frames[RESOLVE_MAX_FRAMES];

	for (size_t i = 0, count = bt_report_expand(report, frame, frames); i < count; i++)
		print_source(buf, &frames[i]);
}

/* " [SLOT] NAME at ADDRESS [MODULE]" */
static void print_place(const struct bt_report *report, struct strbuf *buf,
			const struct kframe *kframe)
{
	const struct frame *frame = &kframe->frame;

	if (!report->options->group && kframe->slot) {
		put_hex(buf, " [", kframe->slot, 16);
		strbuf_putc(buf, ']');
	}
	strbuf_putc(buf, ' ');
	put_text(buf, frame->name ?: "(unknown)");
	if (frame->addr)
		put_hex(buf, " at ", frame->addr, 16);
	else if (frame->name && !kframe->lacks_offset)
		put_hex(buf, "+0x", frame->offset, 1);
	if (frame->object && strcmp(frame->object, "kernel")) {
		strbuf_puts(buf, " [");
		put_text(buf, frame->object);
		strbuf_putc(buf, ']');
	}
}

static void print_exception(struct strbuf *buf, const struct processor *processor,
			    const struct frame *frame)
{
	strbuf_printf(buf, "    [exception %s: ", (processor ?: processors[0])->ip_name);
	put_text(buf, frame->name ?: "unknown or invalid address");
	if (frame->name && frame->offset) {
		strbuf_putc(buf, '+');
		strbuf_put_uint(buf, frame->offset);
	}
	strbuf_putc(buf, ']');
}

static void print_frame(const struct bt_report *report, struct strbuf *buf,
			const struct backtrace *trace, const struct kframe *frame, size_t *number)
{
	if (frame->interrupted) {
		print_exception(buf, trace->processor, &frame->frame);
	} else {
		print_number(buf, (*number)++);
		print_place(report, buf, frame);
	}
	if (frame->link == LINK_UNVERIFIED)
		strbuf_puts(buf, UNVERIFIED_MARK);
	strbuf_putc(buf, '\n');
	if (frame->saved && !report->options->group)
		trace->processor->put_text(buf, &frame->regs, frame->saved);
	if (report->options->lines)
		print_sources(report, buf, frame);
	if (frame->last_on)
		strbuf_printf(buf, "--- <%s stack> ---\n", frame->last_on);
}

static void print_dropped(const struct bt_report *report, struct strbuf *buf,
			  const struct dropped_word *dropped)
{
	strbuf_puts(buf, " --");
	print_place(report, buf, &dropped->word);
	strbuf_puts(buf, DROPPED_MARK);
	put_text(buf, dropped->reason);
	strbuf_puts(buf, ")\n");
}

void print_incomplete(struct strbuf *buf, const char *why)
{
	if (why)
		strbuf_printf(buf, "    " INCOMPLETE_MARK "%s)\n", why);
}

/* Each process has addresses of its own, so a group goes by names. */
static void print_user_place(const struct bt_report *report, struct strbuf *buf,
			     const struct frame *frame)
{
	strbuf_putc(buf, ' ');
	frame_put_text(buf, frame, frame->language == LANGUAGE_PYTHON ? FRAME_LINES : 0);
	if (frame_is_method(frame))
		return;
	if (!report->options->group)
		put_hex(buf, " at ", frame->addr, 1);
	if (frame->name && frame->object) {
		strbuf_puts(buf, " [");
		put_text(buf, basename(frame->object));
		strbuf_putc(buf, ']');
	}
}

/* Go and Java count an inlined call as a frame, as their own back traces do. */
static void print_user(const struct bt_report *report, struct strbuf *buf, const struct stack *user,
		       size_t number)
{
	size_t inlined = 0;

	strbuf_puts(buf, "--- <user stack> ---\n");
	vec_for_each(frame, &user->user) {
		if (frame->inlined && frame->language == LANGUAGE_NATIVE) {
			inlined++;
			continue;
		}
		print_number(buf, number++);
		print_user_place(report, buf, frame);
		strbuf_putc(buf, '\n');
		for (const struct frame *source = frame - TAKE(inlined, 0); source <= frame;
		     source++)
			if (source->language != LANGUAGE_PYTHON)
				print_source(buf, source);
	}
	print_incomplete(buf, user->truncated);
}

void print_stack(const struct bt_report *report, struct strbuf *buf, const struct backtrace *trace,
		 const struct stack *user)
{
	const bool explain = report->options->explain;
	size_t number = 0, dropped = 0;

	if (trace->task.on_cpu && !trace->frames.count && trace->has_user_regs)
		strbuf_puts(buf, "    (running in user mode)\n");
	else if (trace->task.on_cpu && report->timed && !trace->incomplete)
		strbuf_puts(buf, "    (running)\n");
	else if (!trace->frames.count && !trace->incomplete)
		strbuf_puts(buf, "    (no stack)\n");
	for (size_t i = 0; i <= trace->frames.count; i++) {
		while (explain && dropped < trace->dropped.count &&
		       trace->dropped.items[dropped].before == i)
			print_dropped(report, buf, &trace->dropped.items[dropped++]);
		if (i < trace->frames.count)
			print_frame(report, buf, trace, &trace->frames.items[i], &number);
	}
	print_incomplete(buf, trace->incomplete);
	if (trace->has_user_regs && !report->options->group)
		trace->processor->put_text(buf, &trace->user_regs, REGS_FULL);
	if (user)
		print_user(report, buf, user, number);
}
