#include "cmd/bt/paste/writer.h"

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
		if (line_is_frame(&passage->lines.items[i]) && !passage->lines.items[i].doubted)
			return &passage->lines.items[i];
	return NULL;
}

static bool same_name(const struct paste_line *a, const struct paste_line *b)
{
	return a && a->name && b->name && !strcmp(a->name, b->name);
}

static bool in_trace(const struct lane *lane)
{
	return lane->passage && lane->passage->is_trace;
}

static bool is_sure_frame(const struct paste_line *line)
{
	return line->kind == LINE_FRAME && !line->from_crash && !line->doubted;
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

static bool is_message(const struct lane *lane, const struct paste_line *line,
		       const struct paste_line *next)
{
	const bool followed = next && next->kind == LINE_FRAME && !line->is_prose;
	const bool awaited = (lane->headed || in_trace(lane)) && !lane->at_bottom;

	if (lane->last_kind == LINE_LAST_BRANCH)
		return true;
	if (line->label && !has_label(lane->prefix, line->label) &&
	    !(followed && has_label(next->prefix, line->label)))
		return true;
	if (line->needs_trace && line->is_prose && !line->label)
		return true;
	return line->needs_trace && !awaited && !(followed && !next->needs_trace);
}

/* powerpc names an interrupted place, and then gives its registers. */
static bool repeats_interrupt(const struct lane *lane, const struct paste_line *line)
{
	const struct paste_line *before = line->is_register ? last_frame(lane->passage) : NULL;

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
static bool is_only_prefix(const struct lane *lane, const struct paste_line *line)
{
	_cleanup_(freep) char *text = NULL;
	const char *rest;

	if (line->kind != LINE_OTHER || !in_trace(lane) || !lane->prefix ||
	    !lane->prefix[strspn(lane->prefix, BLANKS)])
		return false;
	text = paste_without_numbers(line->text, strlen(line->text));
	rest = after_prefix(text, lane->prefix);
	return rest && strlen(line->text) <= lane->prefix_size + strlen(rest) &&
	       !rest[strspn(rest, BLANKS)];
}

/* Somebody's words between two traces. The registers of an interrupt have blank lines too. */
static bool follows_comment(const struct lane *lane)
{
	const struct paste_line *before = lane->after_paragraph ? last_frame(lane->passage) : NULL;

	return before && before->kind == LINE_FRAME && is_single_spaced(lane->passage);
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
static bool lies_below_bottom(const struct lane *lane, const struct paste_line *line)
{
	const struct paste_line *bottom;
	const char *suffix;

	if (!lane->at_bottom || !line_is_frame(line) || line->from_crash || line->doubted)
		return false;
	/* Before 2.6.25 nothing marks a stale word, such as a pointer to a thread's function. */
	if (line->kind == LINE_FRAME && line->has_offset && !line->offset && !line->from_proc)
		return false;
	bottom = last_frame(lane->passage);
	suffix = bottom && bottom->name ? after_prefix(line->name ?: "", bottom->name) : NULL;
	return !suffix || strcmp(suffix, "_asm");
}

static bool ends_passage(const struct lane *lane, const struct paste_line *line)
{
	const struct passage *passage = lane->passage;

	if (line->kind == LINE_TASK || line->kind == LINE_END || line->kind == LINE_HEADING ||
	    line->kind == LINE_KEPT || line->kind == LINE_LAST_BRANCH ||
	    ends_stack_file(passage, line))
		return true;
	if (line_is_frame(line) && (line->from_crash != passage->from_crash ||
				    line->from_proc != passage->lines.items->from_proc))
		return true;
	if (passage->is_trace && (lane->mixed || passage->flaw == flaw_reversed))
		return line->kind == LINE_CALL_TRACE && !lane->mixed;
	if (line->kind == LINE_FRAME && !line->from_crash &&
	    (lane->last_was_title || follows_comment(lane)))
		return true;
	/*
	 * Until a frame follows it, an interrupted address may be the top of a trace to come. The
	 * kernel repeats its own, but two of crash's are an interrupt within entry code.
	 */
	if (!passage->is_trace)
		return line->kind == LINE_INTERRUPTED && !line->from_crash;
	return line->kind == LINE_CALL_TRACE || line->kind == LINE_START || line->is_register ||
	       lies_below_bottom(lane, line) || (line->is_first && !goes_on_up(passage, line));
}

static bool names_cpu(const struct paste_line *line)
{
	return line->kind == LINE_TASK && !line->from_crash && line->task.cpu >= 0;
}

/* Without caller ids, two reports at once show only by parts that come out of turn. */
static void watch_for_mixing(struct lane *lane, const struct paste_line *line)
{
	const bool other_cpu = names_cpu(line) && lane->has_task && lane->task.cpu >= 0 &&
			       lane->task.cpu != line->task.cpu;
	/* It has said where in the kernel it was, and its frames are still to come. */
	const bool owes_trace = lane->passage && !lane->after_blank;

	if (line->kind == LINE_TASK) {
		lane->unfinished = other_cpu && lane->headed && !lane->at_bottom;
		lane->mixed = other_cpu && !in_trace(lane) && !lane->at_bottom &&
			      (lane->since_task < REPORT_LINES_MIN || owes_trace);
	} else if (line->kind == LINE_CALL_TRACE) {
		lane->mixed &= !lane->at_bottom;
		lane->mixed |= lane->last_kind == LINE_CALL_TRACE ||
			       (lane->last_kind == LINE_STACK && !in_trace(lane));
	} else if (is_sure_frame(line) && !line->from_proc && lane->unfinished) {
		lane->mixed |= !lane->last_was_title &&
			       (!lane->headed || (in_trace(lane) && lies_below_bottom(lane, line)));
	}
}

/* `journalctl -r` begins each trace at its bottom. */
static void watch_for_reversal(struct lane *lane, const struct paste_line *line)
{
	struct passage *passage = lane->passage;

	if (passage && passage->is_trace && is_sure_frame(line) && !line->from_proc &&
	    !lane->headed && !lane->last_was_title && last_frame(passage) == passage->lines.items &&
	    lies_below_bottom(lane, line))
		passage->flaw = flaw_reversed;
}

void lane_close(struct lane *lane)
{
	struct passage *passage = TAKE_PTR(lane->passage);

	if (!passage)
		return;
	passage->writer = NULL;
	if (!passage->is_trace)
		return;
	if (passage->flaw == flaw_mixed || passage->flaw == flaw_reversed)
		passage->task = unknown_task;
	lane->has_task = lane->headed = lane->has_gap = lane->at_bottom = false;
}

void lane_advance(struct lane *lane, struct paste_line *line, const struct paste_line *next)
{
	if (line->kind == LINE_FRAME && !line->from_crash && is_message(lane, line, next)) {
		line->names_code = line->name && !line->is_prose;
		paste_line_demote(line);
	} else if (repeats_interrupt(lane, line)) {
		paste_line_demote(line);
	}
	watch_for_reversal(lane, line);
	watch_for_mixing(lane, line);
	if (!lane->passage)
		return;
	if (ends_passage(lane, line)) {
		/* What looked like a title may be another's message in the midst of the trace. */
		if (in_trace(lane) && lane->headed && !lane->at_bottom && !lane->after_blank)
			lane->last_was_title = false;
		lane_close(lane);
	} else if (lane->passage->lines.count == CANDIDATES_MAX ||
		   lane->passage->bytes > PASSAGE_BYTES_MAX) {
		/* As a rule the trace is long over, and these lines are the rest of the log. */
		if (line_is_frame(line))
			lane->passage->flaw = flaw_too_long;
		lane_close(lane);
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

static void begin_trace(struct lane *lane, struct passage *passage, const struct paste_line *line)
{
	const int stack_of = line->stack_of ?: strstr(line->text, "[<") ? lane->stack_of : 0;

	passage->is_trace = true;
	passage->task = lane->has_task && !line->from_proc ? lane->task : unknown_task;
	if (stack_of && !line->from_crash)
		passage->task = (struct ktask){ .pid = -1, .tid = stack_of, .cpu = -1 };
	passage->lacks_heading =
		!(line->from_crash || line->from_proc || stack_of || lane->headed ||
		  lane->last_was_title || lane->has_task || passage->lines.count);
	lane->stack_of = 0;
}

static void add_frame(struct lane *lane, struct passage *passage, const struct paste_line *line)
{
	passage->from_crash = line->from_crash;
	if (line->kind == LINE_INTERRUPTED && !passage->is_trace)
		return;
	if (!passage->is_trace)
		begin_trace(lane, passage, line);
	if (lane->has_gap && !line->from_crash && !(lane->at_bottom && line->doubted))
		passage->flaw = passage->flaw ?: flaw_gutted;
	if (lane->mixed)
		passage->flaw = flaw_mixed;
	if (!line->doubted)
		lane->at_bottom = is_bottom(line) && line->kind == LINE_FRAME && !line->from_crash;
}

static void note_line(struct lane *lane, const struct paste_line *line)
{
	switch (line->kind) {
	case LINE_TASK:
		lane->task = line->task;
		lane->has_task = true;
		lane->since_task = lane->stack_of = 0;
		lane->headed = lane->has_gap = lane->at_bottom = false;
		break;
	case LINE_CALL_TRACE:
	case LINE_HEADING:
	case LINE_KEPT:
		lane->has_task &= line->kind != LINE_KEPT;
		lane->stack_of = 0;
		lane->headed = true;
		lane->has_gap = lane->at_bottom = false;
		break;
	case LINE_STACK:
		lane->headed |= !in_trace(lane);
		break;
	case LINE_END:
		lane->stack_of = line->stack_of;
		lane->headed = lane->has_gap = lane->unfinished = false;
		lane->at_bottom = true;
		break;
	default:
		lane->has_gap |= (line->kind == LINE_GAP || line->names_code) &&
				 (lane->headed || in_trace(lane));
		lane->since_task += *line->text ? 1 : REPORT_LINES_MIN;
	}
}

void lane_add(struct lane *lane, struct passage *passage, const struct paste_line *line)
{
	const bool blank = is_blank(line) || is_only_prefix(lane, line);

	if (line->kind == LINE_REGISTERS && line->sp)
		complete_exception(passage, line);
	if (line_is_frame(line))
		add_frame(lane, passage, line);
	note_line(lane, line);
	lane->after_blank = blank || (lane->after_blank && !line_is_frame(line));
	if (!blank) {
		lane->after_paragraph = lane->after_blank;
		lane->last_kind = line->kind;
		lane->last_was_title = line->kind == LINE_OTHER && line->label &&
				       !has_label(lane->prefix, line->label);
	}
	if (line->prefix && line->kind != LINE_GAP && line->kind != LINE_NOTE &&
	    line->kind != LINE_END) {
		free(lane->prefix);
		lane->prefix = xstrdup(line->prefix);
		lane->prefix_size = line->prefix_end;
	}
	passage->bytes += strlen(line->text);
	vec_push(&passage->lines, *line);
	if (line_is_frame(passage->lines.items)) {
		lane->passage = passage;
		passage->writer = lane;
	}
}

void lane_free(struct lane *lane)
{
	lane_close(lane);
	free(lane->prefix);
	free(lane);
}
