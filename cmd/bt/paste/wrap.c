#include "cmd/bt/paste/wrap.h"

#include "cmd/bt/paste/parse.h"
#include "cmd/bt/paste/text.h"

#include <ctype.h>
#include <limits.h>

#define WRAPPED_MAX 1024  /* no line of a trace is longer */
#define TERMINAL_WIDTH 80 /* mailers wrap sooner, and terminals no sooner */
#define PANE_WIDTH 40	  /* but for one that is split */

/* How far a text follows a form: a count of its characters and words, or one of these. */
#define ASTRAY (-1)
#define WHOLE INT_MAX

#define CRASH_HEADER "PID: %d TASK: %x CPU: %d COMMAND: \"%c\""

/*
 * What lines look like behind their prefix, as far as they are read. A space stands for any blanks,
 * %a for an address, %c a task's name, %d and %x numbers, and %w a word.
 */
static const char *const forms[] = {
	CRASH_HEADER,
	"[%a] %w at %a",
	"START: %w at %a",
	"[exception RIP: %w]",
	"[exception RIP: unknown or invalid address]",
	"RIP: %a RSP: %a RFLAGS: %x",
	"CPU: %d PID:",
	"CPU: %d UID: %d PID:",
	"PID: %d Comm: %c Not tainted %w #",
	"PID: %d Comm: %c Tainted:",
	"PID: %d Comm: %c Kdump:",
	"PID: %d at %w %w+0x%x/0x%x",
	"RIP: 0010:",
	"RIP: 0033:",
	"RIP: 0010:[<%x>] [<%x>] %w",
	"RIP [<%x>] %w",
	"IP: [<%x>] %w",
	"pc : %w",
	"lr : %w",
	"ra : %w",
	"PC is at %w",
	"LR is at %w",
	"NIP [%x] %w",
	"LR [%x] %w",
	"--- interrupt: %x at %w",
	"}, at: %w",
	"task:%c state:%w stack:%d pid:%d ppid:",
	"task:%c state:%w stack:%d pid:%d tgid:%d ppid:",
	"task:%c state:%w running task stack:%d pid:%d ppid:",
	"task:%c state:%w running task stack:%d pid:%d tgid:%d ppid:",
	"INFO: task %c:%d blocked for",
	"Call Trace:",
};

static int follow(const char *form, const char *text);

/* `form` begins with the field's letter. */
static int follow_field(const char *form, const char *text)
{
	const size_t least = *form == 'a' ? 2 * sizeof(uint64_t) : 1;
	int best = ASTRAY;
	size_t most;

	text += strspn(text, *form == 'd' ? BLANKS : "");
	if (*form == 'c')
		most = strnlen(text, COMM_SIZE);
	else if (*form == 'w')
		most = strcspn(text, BLANKS);
	else
		most = strspn(text, *form == 'd' ? DIGITS : HEX_DIGITS);
	if (!text[most])
		best = *form == 'w' && most;
	for (size_t length = least; length <= most && best != WHOLE; length++) {
		int rest = follow(form + 1, text + length);

		best = MAX(best, rest == ASTRAY || rest == WHOLE ? rest : rest + (*form == 'w'));
	}
	return best;
}

static int follow(const char *form, const char *text)
{
	int count = 0, rest;

	for (; *form && *form != '%'; form++) {
		if (!*text)
			return count;
		if (*form == ' ' ? !isblank((unsigned char)*text) : *form != *text)
			return ASTRAY;
		text += *form == ' ' ? strspn(text, BLANKS) : 1;
		count += *form != ' ';
	}
	rest = *form ? follow_field(form + 1, text) : WHOLE;
	return rest == ASTRAY || rest == WHOLE ? rest : count + rest;
}

static char *without_trailing_blanks(const char *text)
{
	size_t length = strlen(text);

	while (length && isblank((unsigned char)text[length - 1]))
		length--;
	return xstrndup(text, length);
}

/* A prefix ends in a number or a sign, and a sentence that merely mentions a form in a word. */
static bool continues_sentence(const char *start, const char *at)
{
	const char *end = at;

	while (end > start && isblank((unsigned char)end[-1]))
		end--;
	for (at = end; at > start && isalpha((unsigned char)at[-1]);)
		at--;
	return at < end && (at == start || isblank((unsigned char)at[-1]));
}

/*
 * The most by which `joined` gets further than its beginning, `start`, in a form that this leaves
 * open. ASTRAY if it leaves none open.
 */
static int gain(const char *start, const char *joined)
{
	int best = ASTRAY;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		const char *form = forms[i];

		for (const char *at = start; (at = strchr(at, *form)); at++) {
			int before, after;

			if (strncmp(at, form, strcspn(form, " %")) || continues_sentence(start, at))
				continue;
			before = follow(form, at);
			if (before == ASTRAY || before == WHOLE)
				continue;
			after = follow(form, joined + (at - start));
			best = MAX(best, after == WHOLE ? WHOLE : MAX(after - before, 0));
		}
	}
	return best;
}

static bool fills_terminal(const struct paste_line *line)
{
	return strlen(line->text) >= TERMINAL_WIDTH;
}

/* The kernel's frames have no labels to go by. */
static bool may_be_cut_frame(const struct paste_line *line)
{
	return line_is_frame(line) || line->ends_in_mark || line->ends_in_name ||
	       (line->ends_in_lone_word && fills_terminal(line));
}

/* Quoted-printable mail ends a line of 76 characters with "=". */
static bool has_soft_break(const struct paste_line *line)
{
	const size_t length = strlen(line->text);

	return length >= 73 && length <= 76 && line->text[length - 1] == '=';
}

/* NULL unless that gives a line of a trace. */
static char *across_soft_break(const struct paste_line *line, const struct paste_line *next)
{
	char *joined = xasprintf("%.*s%s", (int)strlen(line->text) - 1, line->text, next->text);
	_cleanup_(freep) char *clean = paste_clean(joined, strlen(joined));
	_cleanup_(paste_line_deinit) struct paste_line whole = paste_line_parse(clean);

	free(joined);
	return whole.kind == LINE_OTHER ? NULL : TAKE_PTR(clean);
}

bool paste_may_go_on(const struct paste_line *line)
{
	_cleanup_(freep) char *start = NULL;

	if (line->kind == LINE_END || strlen(line->text) > WRAPPED_MAX)
		return false;
	if (may_be_cut_frame(line) || has_soft_break(line) || strchr(line->text, '?') ||
	    (line->ends_in_lone_word && strchr(line->text, '_')))
		return true;
	start = without_trailing_blanks(line->text);
	return gain(start, start) != ASTRAY;
}

/* Whether `joined` is the frame that `line` begins, with more of it than `line` has. */
static bool completes_frame(const struct paste_line *line, const char *joined)
{
	_cleanup_(paste_line_deinit) struct paste_line whole = paste_line_parse(joined);

	if (!line_is_frame(line))
		return line_is_frame(&whole);
	if (whole.kind != line->kind)
		return false;
	return !whole.name != !line->name || whole.size != line->size ||
	       strcmp(whole.module ?: "", line->module ?: "");
}

static bool is_only_module(const char *text)
{
	const char *end = text + strcspn(text, "]" BLANKS);

	return *text == '[' && isalpha((unsigned char)text[1]) && *end == ']' &&
	       !end[1 + strspn(end + 1, BLANKS)];
}

/* A line of its own would have the prefix that made the last one so long. */
static bool is_fragment(const char *text)
{
	text += strcspn(text, BLANKS);
	return !*text || is_only_module(text + strspn(text, BLANKS));
}

static bool may_end_within_frame(const struct paste_line *line, const struct paste_line *next)
{
	if (line->name && line_is_frame(next))
		return false;
	if (fills_terminal(line))
		return may_be_cut_frame(line);
	if (strlen(line->text) < PANE_WIDTH)
		return false;
	if (!line_is_frame(line))
		return line->ends_in_name;
	return !line->module && strchr(BLANKS, next->text[strspn(next->text, DIGITS "abcdefx/")]);
}

/* decode_stacktrace.sh gives long lists of them, in parentheses after the name. */
static bool goes_on_with_positions(const struct paste_line *line, const struct paste_line *next,
				   const char *rest)
{
	_cleanup_(freep) char *joined = xasprintf("%s %s", line->text, rest);
	int depth = 0;

	if (next->kind != LINE_OTHER || line->from_crash)
		return false;
	if (!line_is_frame(line) || !line->name)
		return *rest == '(' && completes_frame(line, joined);
	for (const char *at = line->text; *at; at++)
		depth += (*at == '(') - (*at == ')');
	return depth > 0 && !line->has_offset && *rest;
}

/* Old kernels write the "?" by itself, and a logger may give the name a prefix of its own. */
static bool marks_as_guess(const struct paste_line *line, const struct paste_line *next)
{
	_cleanup_(freep) char *text = NULL;
	const char *rest;

	if (line->ends_in_mark)
		return true;
	if (line->kind != LINE_OTHER || next->kind != LINE_FRAME || !next->prefix)
		return false;
	text = paste_without_numbers(line->text, strlen(line->text));
	rest = after_prefix(text, next->prefix);
	return rest && strchr(rest, '?') && !rest[strspn(rest, BLANKS "?")];
}

bool paste_join(struct paste_line *line, const struct paste_line *next)
{
	_cleanup_(freep) char *start = NULL, *rest = NULL, *spaced = NULL, *glued = NULL;
	_cleanup_(freep) char *unbroken = NULL;
	const bool flush_left = !strchr("> \t", *next->text);
	const bool may_glue = fills_terminal(line) && flush_left;
	const bool marks_next = marks_as_guess(line, next);
	const char *joined = NULL, *unquoted = next->text;
	int by_space, by_glue;

	if (strlen(next->text) > WRAPPED_MAX)
		return false;
	start = without_trailing_blanks(line->text);
	if (marks_next && next->kind == LINE_FRAME)
		unquoted += next->prefix_end;
	rest = without_trailing_blanks(unquoted + strspn(unquoted, ">" BLANKS));
	if (follow(CRASH_HEADER, rest) == WHOLE)
		return false;
	spaced = xasprintf("%s %s", start, rest);
	glued = xasprintf("%s%s", line->text, next->text);
	by_space = *rest ? gain(start, spaced) : 0;
	by_glue = may_glue ? gain(start, glued) : 0;
	if (has_soft_break(line) && (unbroken = across_soft_break(line, next)))
		joined = unbroken;
	else if (by_space > 0 || by_glue > 0)
		joined = by_glue >= by_space ? glued : spaced;
	else if (flush_left && may_end_within_frame(line, next) && is_fragment(rest) &&
		 completes_frame(line, glued))
		joined = glued;
	else if (marks_next ? !next->is_guess && completes_frame(line, spaced) :
			      is_only_module(rest) && !strstr(line->text, rest) &&
				      completes_frame(line, spaced))
		joined = spaced;
	else if (goes_on_with_positions(line, next, rest))
		joined = spaced;
	if (!joined)
		return false;
	paste_line_deinit(line);
	*line = paste_line_parse(joined);
	return true;
}
