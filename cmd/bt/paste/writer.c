#include "cmd/bt/paste/writer.h"

#include "cmd/bt/paste/parse.h"
#include "cmd/bt/unwind/chain.h"

#include <ctype.h>

#define PASSAGE_BYTES_MAX (16 << 20)
#define STACK_BYTES (16 << 10) /* and a stack is aligned to its size */
/* A report has more lines than this after its task's, even if it has no frames. */
#define REPORT_LINES_MIN 4

static const char flaw_mixed[] =
	"several CPUs wrote at once without caller ids to tell them apart, or lines are doubled";
static const char flaw_reversed[] = "the lines are in reverse order";
static const char flaw_gutted[] =
	"lines are missing or garbled, so it may lack frames or join two traces";
static const char flaw_too_long[] = "it is too long to be checked in one piece";

static const struct ktask unknown_task = { .pid = -1, .tid = -1, .cpu = -1 };

/* Where the stacks of tasks begin, on each processor. Interrupts' entries may lie anywhere. */
static bool is_bottom(const struct paste_line *line)
{
	static const char *const starts[] = {
		"entry_SYSCALL_",
		"entry_SYSENTER_",
		"entry_INT80_",
		"asm_int80_",
		"ret_from_fork",
		"ret_from_kernel_",
		"ret_from_syscall",
		"ret_fast_syscall",
		"secondary_startup_64",
		"common_startup_64",
		"system_call_fast",
		"system_call_common",
		"system_call_vect",
		"el0t_64_sync$",
		"el0t_32_sync$",
		"el0_sync$",
		"system_call$",
		"start_kernel_thread",
		"__primary_switched",
		"__secondary_switched",
		"child_rip",
		"syscall_common$",
		"tracesys$",
	};

	for (size_t i = 0; line->name && i < ARRAY_SIZE(starts); i++) {
		const size_t length = strcspn(starts[i], "$");

		if (!strncmp(line->name, starts[i], length) &&
		    (!starts[i][length] || !line->name[length]))
			return true;
	}
	return false;
}

static const struct paste_line *last_frame(const struct passage *passage)
{
	for (size_t i = passage ? passage->lines.count : 0; i--;)
		if (line_is_frame(&passage->lines.items[i]) && !passage->lines.items[i].is_guess)
			return &passage->lines.items[i];
	return NULL;
}

static bool in_trace(const struct writer *writer)
{
	return writer->passage && writer->passage->is_trace;
}

static bool is_sure_frame(const struct paste_line *line)
{
	return line->kind == LINE_FRAME && !line->from_crash && !line->is_guess;
}

static bool has_label(const char *prefix, const char *label)
{
	const size_t length = strlen(label);

	for (const char *at = prefix; at && (at = strstr(at, label)); at++)
		if ((at == prefix || isblank((unsigned char)at[-1])) &&
		    (!isalpha((unsigned char)label[length - 1]) || !at[length] ||
		     isblank((unsigned char)at[length])))
			return true;
	return false;
}

static bool is_message(const struct writer *writer, const struct paste_line *line,
		       const struct paste_line *next)
{
	const bool followed = next && next->kind == LINE_FRAME && !line->is_prose;
	const bool awaited = (writer->headed || in_trace(writer)) && !writer->at_bottom;

	if (writer->last_kind == LINE_LAST_BRANCH)
		return true;
	if (line->label && !has_label(writer->prefix, line->label) &&
	    !(followed && has_label(next->prefix, line->label)))
		return true;
	if (line->needs_trace && line->is_prose && !line->label)
		return true;
	return line->needs_trace && !awaited && !(followed && !next->needs_trace);
}

/* powerpc names an interrupted place, and then gives its registers. */
static bool repeats_interrupt(const struct writer *writer, const struct paste_line *line)
{
	const struct paste_line *before = line->is_register ? last_frame(writer->passage) : NULL;

	return same_name(before, line) && before->kind == LINE_INTERRUPTED && !before->is_register;
}

/* Numbers are not to be relied on: a slot that lies further up the same stack outweighs a "#0". */
static bool goes_on_up(const struct passage *passage, const struct paste_line *line)
{
	for (size_t i = passage->lines.count; i--;) {
		const uint64_t slot = passage->lines.items[i].slot;

		if (slot)
			return slot < line->slot && slot / STACK_BYTES == line->slot / STACK_BYTES;
	}
	return true;
}

/* If not, a blank line means nothing: a mailer or a logger puts one after every line. */
static bool is_single_spaced(const struct passage *passage)
{
	for (size_t i = 1; i < passage->lines.count; i++)
		if (line_is_frame(&passage->lines.items[i - 1]) &&
		    line_is_frame(&passage->lines.items[i]))
			return true;
	return false;
}

static bool is_blank(const struct paste_line *line)
{
	return !line->text[strspn(line->text, BLANKS ">")];
}

/* A line that the kernel left empty still gets the logger's prefix. */
static bool is_only_prefix(const struct writer *writer, const struct paste_line *line)
{
	_cleanup_(freep) char *text = NULL;
	const char *rest;

	if (line->kind != LINE_OTHER || !in_trace(writer) || !writer->prefix ||
	    !writer->prefix[strspn(writer->prefix, BLANKS)])
		return false;
	text = paste_without_numbers(line->text, strlen(line->text));
	rest = after_prefix(text, writer->prefix);
	return rest && strlen(line->text) <= writer->prefix_size + strlen(rest) &&
	       !rest[strspn(rest, BLANKS)];
}

/* Somebody's words between two traces. The registers of an interrupt have blank lines too. */
static bool follows_comment(const struct writer *writer)
{
	const struct paste_line *before =
		writer->after_paragraph ? last_frame(writer->passage) : NULL;

	return before && before->kind == LINE_FRAME && is_single_spaced(writer->passage);
}

/* /proc/PID/stack has nothing but frames. */
static bool ends_stack_file(const struct passage *passage, const struct paste_line *line)
{
	const struct paste_line *lines = passage->lines.items;

	if (!lines->from_proc || line->kind == LINE_GAP || line->kind == LINE_NOTE ||
	    line->names_code)
		return false;
	if (line->kind == LINE_FRAME)
		return line->stack_of != lines->stack_of;
	return !is_blank(line) || is_single_spaced(passage);
}

/* A bottom may have a part in assembly below it, as ret_from_fork has ret_from_fork_asm. */
static bool lies_below_bottom(const struct writer *writer, const struct paste_line *line)
{
	const struct paste_line *bottom;
	const char *suffix;

	if (!writer->at_bottom || !line_is_frame(line) || line->from_crash || line->is_guess)
		return false;
	/* Before 2.6.25 nothing marks a stale word, such as a pointer to a thread's function. */
	if (line->kind == LINE_FRAME && line->has_offset && !line->offset && !line->from_proc)
		return false;
	bottom = last_frame(writer->passage);
	suffix = bottom && bottom->name ? after_prefix(line->name ?: "", bottom->name) : NULL;
	return !suffix || strcmp(suffix, "_asm");
}

static bool ends_passage(const struct writer *writer, const struct paste_line *line)
{
	const struct passage *passage = writer->passage;

	if (line->kind == LINE_TASK || line->kind == LINE_END || line->kind == LINE_HEADING ||
	    line->kind == LINE_KEPT || line->kind == LINE_LAST_BRANCH ||
	    ends_stack_file(passage, line))
		return true;
	if (line_is_frame(line) && (line->from_crash != passage->from_crash ||
				    line->from_proc != passage->lines.items->from_proc))
		return true;
	if (passage->is_trace && (writer->mixed || passage->flaw == flaw_reversed))
		return line->kind == LINE_CALL_TRACE && !writer->mixed;
	if (line->kind == LINE_FRAME && !line->from_crash &&
	    (writer->last_was_title || follows_comment(writer)))
		return true;
	/*
	 * Until a frame follows it, an interrupted address may be the top of a trace to come. The
	 * kernel repeats its own, but two of crash's are an interrupt within entry code.
	 */
	if (!passage->is_trace)
		return line->kind == LINE_INTERRUPTED && !line->from_crash;
	return line->kind == LINE_CALL_TRACE || line->kind == LINE_START || line->is_register ||
	       lies_below_bottom(writer, line) || (line->is_first && !goes_on_up(passage, line));
}

static bool names_cpu(const struct paste_line *line)
{
	return line->kind == LINE_TASK && !line->from_crash && line->task.cpu >= 0;
}

/* Without caller ids, two reports at once show only by parts that come out of turn. */
static void watch_for_mixing(struct writer *writer, const struct paste_line *line)
{
	const bool other_cpu = names_cpu(line) && writer->has_task && writer->task.cpu >= 0 &&
			       writer->task.cpu != line->task.cpu;
	/* It has said where in the kernel it was, and its frames are still to come. */
	const bool owes_trace = writer->passage && !writer->after_blank;

	if (line->kind == LINE_TASK) {
		writer->unfinished = other_cpu && writer->headed && !writer->at_bottom;
		writer->mixed = other_cpu && !in_trace(writer) && !writer->at_bottom &&
				(writer->since_task < REPORT_LINES_MIN || owes_trace);
	} else if (line->kind == LINE_CALL_TRACE) {
		writer->mixed &= !writer->at_bottom;
		writer->mixed |= writer->last_kind == LINE_CALL_TRACE ||
				 (writer->last_kind == LINE_STACK && !in_trace(writer));
	} else if (is_sure_frame(line) && !line->from_proc && writer->unfinished) {
		writer->mixed |=
			!writer->last_was_title &&
			(!writer->headed || (in_trace(writer) && lies_below_bottom(writer, line)));
	}
}

/* `journalctl -r` begins each trace at its bottom. */
static void watch_for_reversal(struct writer *writer, const struct paste_line *line)
{
	struct passage *passage = writer->passage;

	if (passage && passage->is_trace && is_sure_frame(line) && !line->from_proc &&
	    !writer->headed && !writer->last_was_title &&
	    last_frame(passage) == passage->lines.items && lies_below_bottom(writer, line))
		passage->flaw = flaw_reversed;
}

void writer_close(struct writer *writer)
{
	struct passage *passage = TAKE_PTR(writer->passage);

	if (!passage)
		return;
	passage->writer = NULL;
	if (!passage->is_trace)
		return;
	if (passage->flaw == flaw_mixed || passage->flaw == flaw_reversed)
		passage->task = unknown_task;
	writer->has_task = writer->headed = writer->has_gap = writer->at_bottom = false;
}

void writer_advance(struct writer *writer, struct paste_line *line, const struct paste_line *next)
{
	if (line->kind == LINE_FRAME && !line->from_crash && is_message(writer, line, next)) {
		line->names_code = line->name && !line->is_prose;
		paste_line_demote(line);
	} else if (repeats_interrupt(writer, line)) {
		paste_line_demote(line);
	}
	watch_for_reversal(writer, line);
	watch_for_mixing(writer, line);
	if (!writer->passage)
		return;
	if (ends_passage(writer, line)) {
		/* What looked like a title may be another's message in the midst of the trace. */
		if (in_trace(writer) && writer->headed && !writer->at_bottom &&
		    !writer->after_blank)
			writer->last_was_title = false;
		writer_close(writer);
	} else if (writer->passage->lines.count == CANDIDATES_MAX ||
		   writer->passage->bytes > PASSAGE_BYTES_MAX) {
		/* As a rule the trace is long over, and these lines are the rest of the log. */
		if (line_is_frame(line))
			writer->passage->flaw = flaw_too_long;
		writer_close(writer);
	}
}

/* crash gives the address of an exception on the line after its name. */
static void complete_exception(struct passage *passage, const struct paste_line *registers)
{
	for (size_t i = passage->lines.count; i-- && i + 3 > passage->lines.count;) {
		struct paste_line *line = &passage->lines.items[i];

		if (line->kind == LINE_INTERRUPTED && line->from_crash && !line->sp) {
			line->addr = registers->addr;
			line->sp = registers->sp;
		}
	}
}

static void begin_trace(struct writer *writer, struct passage *passage,
			const struct paste_line *line)
{
	const int stack_of = line->stack_of ?: strstr(line->text, "[<") ? writer->stack_of : 0;

	passage->is_trace = true;
	passage->task = writer->has_task && !line->from_proc ? writer->task : unknown_task;
	if (stack_of && !line->from_crash)
		passage->task = (struct ktask){ .pid = -1, .tid = stack_of, .cpu = -1 };
	passage->lacks_heading =
		!(line->from_crash || line->from_proc || stack_of || writer->headed ||
		  writer->last_was_title || writer->has_task || passage->lines.count);
	writer->stack_of = 0;
}

static void add_frame(struct writer *writer, struct passage *passage, const struct paste_line *line)
{
	passage->from_crash = line->from_crash;
	if (line->kind == LINE_INTERRUPTED && !passage->is_trace)
		return;
	if (!passage->is_trace)
		begin_trace(writer, passage, line);
	if (writer->has_gap && !line->from_crash && !(writer->at_bottom && line->is_guess))
		passage->flaw = passage->flaw ?: flaw_gutted;
	if (writer->mixed)
		passage->flaw = flaw_mixed;
	if (!line->is_guess)
		writer->at_bottom =
			is_bottom(line) && line->kind == LINE_FRAME && !line->from_crash;
}

static void note_line(struct writer *writer, const struct paste_line *line)
{
	switch (line->kind) {
	case LINE_TASK:
		writer->task = line->task;
		writer->has_task = true;
		writer->since_task = writer->stack_of = 0;
		writer->headed = writer->has_gap = writer->at_bottom = false;
		break;
	case LINE_CALL_TRACE:
	case LINE_HEADING:
	case LINE_KEPT:
		writer->has_task &= line->kind != LINE_KEPT;
		writer->stack_of = 0;
		writer->headed = true;
		writer->has_gap = writer->at_bottom = false;
		break;
	case LINE_STACK:
		writer->headed |= !in_trace(writer);
		break;
	case LINE_END:
		writer->stack_of = line->stack_of;
		writer->headed = writer->has_gap = writer->unfinished = false;
		writer->at_bottom = true;
		break;
	default:
		writer->has_gap |= (line->kind == LINE_GAP || line->names_code) &&
				   (writer->headed || in_trace(writer));
		writer->since_task += *line->text ? 1 : REPORT_LINES_MIN;
	}
}

void writer_add(struct writer *writer, struct passage *passage, const struct paste_line *line)
{
	const bool blank = is_blank(line) || is_only_prefix(writer, line);

	if (line->kind == LINE_REGISTERS && line->sp)
		complete_exception(passage, line);
	if (line_is_frame(line))
		add_frame(writer, passage, line);
	note_line(writer, line);
	writer->after_blank = blank || (writer->after_blank && !line_is_frame(line));
	if (!blank) {
		writer->after_paragraph = writer->after_blank;
		writer->last_kind = line->kind;
		writer->last_was_title = line->kind == LINE_OTHER && line->label &&
					 !has_label(writer->prefix, line->label);
	}
	if (line->prefix && line->kind != LINE_GAP && line->kind != LINE_NOTE &&
	    line->kind != LINE_END) {
		free(writer->prefix);
		writer->prefix = xstrdup(line->prefix);
		writer->prefix_size = line->prefix_end;
	}
	passage->bytes += strlen(line->text);
	vec_push(&passage->lines, *line);
	if (line_is_frame(passage->lines.items)) {
		writer->passage = passage;
		passage->writer = writer;
	}
}

void writer_free(struct writer *writer)
{
	writer_close(writer);
	free(writer->prefix);
	free(writer);
}
