/*
 * The frames of the kernel's log. The symbol is found first, and the line is read outwards from
 * there, so a logger's prefix is whatever is left over on the left.
 */
#include "cmd/bt/paste/words.h"

#define NAME_LENGTH_MAX 512
#define REGISTER_WORDS_MAX 6

/* The part of a line that lies before what has been read. */
struct lead {
	const char *start, *end;
};

static void skip_blanks(struct lead *lead)
{
	while (lead->end > lead->start && isblank((unsigned char)lead->end[-1]))
		lead->end--;
}

static bool take(struct lead *lead, const char *text)
{
	const size_t length = strlen(text);

	skip_blanks(lead);
	if ((size_t)(lead->end - lead->start) < length ||
	    strncasecmp(lead->end - length, text, length))
		return false;
	lead->end -= length;
	return true;
}

/* The last run of letters and digits, which may be empty. */
static struct lead take_name(struct lead *lead)
{
	struct lead name;

	skip_blanks(lead);
	for (name.end = lead->end; lead->end > lead->start && is_name_char(lead->end[-1]);)
		lead->end--;
	name.start = lead->end;
	return name;
}

/* The last run of anything but blanks. */
static struct lead take_field(struct lead *lead)
{
	struct lead field;

	skip_blanks(lead);
	for (field.end = lead->end;
	     lead->end > lead->start && !isblank((unsigned char)lead->end[-1]);)
		lead->end--;
	field.start = lead->end;
	return field;
}

static bool is_word(struct lead word, const char *text)
{
	return take(&word, text) && word.end == word.start;
}

static bool take_word(struct lead *lead, const char *text)
{
	struct lead rest = *lead;

	if (!is_word(take_name(&rest), text))
		return false;
	*lead = rest;
	return true;
}

/* What stands in the square brackets at the end, or NULL. */
static const char *take_brackets(struct lead *lead)
{
	struct lead rest = *lead;
	const char *open =
		take(&rest, "]") ? memrchr(rest.start, '[', rest.end - rest.start) : NULL;

	if (open)
		lead->end = open;
	return open ? open + 1 : NULL;
}

/* "[<ADDRESS>]", which may be hidden, or powerpc's "[ADDRESS]". */
static const char *take_address(struct lead *lead)
{
	struct lead rest = *lead;
	const char *inside = take_brackets(&rest);
	const size_t digits = inside ? strspn(inside, HEX_DIGITS) : 0;

	if (!inside || (*inside != '<' && ((digits != 8 && digits != 16) || inside[digits] != ']')))
		return NULL;
	*lead = rest;
	return inside;
}

char *paste_label(const char *text, const char *end)
{
	struct lead word = take_field(&(struct lead){ text, end });
	char *label;

	if (word.start == word.end ||
	    !(isalnum((unsigned char)word.end[-1]) || strchr(":=,", word.end[-1])) ||
	    take(&word, "]:") || take(&word, "kernel:"))
		return NULL;
	label = paste_without_numbers(word.start, word.end - word.start);
	for (const char *at = label; *at; at++)
		if (isalpha((unsigned char)*at))
			return label;
	free(label);
	return NULL;
}

/* NAME+0xOFFSET/0xSIZE, of which the size may be missing. Returns its end, or NULL. */
static const char *read_offset(struct paste_line *line, const char *plus)
{
	char *end;

	if (!starts_with(plus, "+0x") || !isxdigit((unsigned char)plus[3]))
		return NULL;
	line->offset = strtoull(plus + 1, &end, 16);
	line->size = 0;
	if (starts_with(end, "/0x") && isxdigit((unsigned char)end[3]))
		line->size = strtoull(end + 1, &end, 16);
	else if (*end && !strchr(BLANKS "/", *end))
		return NULL;
	line->has_offset = true;
	return end;
}

/* decode_stacktrace.sh leaves NAME (FILE:LINE...). Returns the end of that, or NULL. */
static const char *read_positions(const char *at)
{
	static const char *const files[] = { ".c:", ".h:", ".S:", ".rs:", "??:" };
	const char *open = at + strspn(at, BLANKS);
	bool is_source = false;
	size_t length;
	int depth = 0;

	if (open == at || *open != '(')
		return NULL;
	length = strcspn(open, BLANKS);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		is_source |= !!memmem(open, length, files[i], strlen(files[i]));
	if (!is_source)
		return NULL;
	for (at = open; *at && (at == open || depth); at++)
		depth += (*at == '(') - (*at == ')');
	return at;
}

/* A name in another's brackets, with whatever follows up to "from": the callee, on 32-bit ARM. */
static bool precedes_caller(const char *end)
{
	const char *from = strstr(end, "from ");

	if (!from)
		return false;
	end += strspn(end, BLANKS ")");
	if (*end == '[')
		end += strcspn(end, "]");
	return end + strspn(end, BLANKS "])") == from;
}

/* The code that the line names. Returns where the name begins and sets `*end`, or returns NULL. */
static const char *find_symbol(struct paste_line *line, const char **end)
{
	const char *at = line->text;

	for (int names = 0; *at && names < 4 * WORDS_MAX; names++) {
		const char *name;

		while (*at && !is_name_char(*at))
			at++;
		for (name = at; is_name_char(*at);)
			at++;
		if (starts_with(name, "0x") && !at[strspn(at, BLANKS ")")] &&
		    name + 2 + strspn(name + 2, HEX_DIGITS) == at) {
			line->addr = strtoull(name, NULL, 16);
			*end = at;
			return name;
		}
		if (isdigit((unsigned char)*name) || at == name || at - name > NAME_LENGTH_MAX)
			continue;
		*end = read_offset(line, at) ?: read_positions(at);
		if (*end && !precedes_caller(*end)) {
			line->name = xstrndup(name, at - name);
			return name;
		}
		line->has_offset = false;
		line->offset = line->size = 0;
	}
	return NULL;
}

/* A module, source positions, and the marks of some processors. False if there is more. */
static bool read_notes(struct paste_line *line, const char *at)
{
	const char *word = at + strspn(at, BLANKS);
	size_t length = strspn(word, LETTERS DIGITS "_-");

	line->unreliable = strstr(at, "(unreliable)");
	line->from_counter = strstr(at, " (P)");
	line->from_link = strstr(at, " (L)") || strstr(at, " (LK)");
	/* The decoder's modules have lost their brackets. */
	if (!line->has_offset && length && !word[length + strspn(word + length, BLANKS)]) {
		line->module = xstrndup(word, length);
		return true;
	}
	for (; *(at += strspn(at, BLANKS)); at += length) {
		length = strcspn(at, *at == '[' ? "]" : *at == '(' ? ")" : BLANKS);
		if (*at == '[' && is_name_char(at[1]) && !line->module)
			line->module = xstrndup(at + 1, strcspn(at + 1, "]" BLANKS));
		if (*at == '[' || *at == '(')
			length += !!at[length];
		else if (*at != '<' && !memchr(at, ':', length) && strcspn(at, LETTERS) < length)
			return false;
	}
	return true;
}

static bool is_any(struct lead word, const char *const *texts)
{
	for (; *texts; texts++)
		if (is_word(word, *texts))
			return true;
	return false;
}

/* Is the symbol the value of a register, as after "pc : ", "NIP [ADDRESS] " or "LR is at "? */
static bool read_register(struct paste_line *line, struct lead lead)
{
	static const char *const counters[] = { "pc", "epc", "NIP", "PSW", "ERA", "TPC", NULL };
	static const char *const links[] = { "lr", "ra", "RPC", "I7", "IP", "RIP", NULL };
	static const char *const fillers[] = { "", "is", "at", NULL };
	struct lead word = {};

	for (int i = 0; i < REGISTER_WORDS_MAX; i++) {
		while (take(&lead, ":") || take(&lead, "=") || take(&lead, "<") ||
		       take(&lead, "(") || take_address(&lead))
			;
		word = take_name(&lead);
		if (word.start + strspn(word.start, HEX_DIGITS) < word.end &&
		    !is_any(word, fillers))
			break;
	}
	/* These are names of hosts too. */
	if ((is_word(word, "pc") || is_word(word, "ra")) &&
	    word.end[strspn(word.end, BLANKS)] != ':' && !starts_with(word.end, " is "))
		return false;
	if (is_any(word, links) || (is_word(word, "EIP") && strstr(line->text, "SS:ESP"))) {
		line->kind = LINE_LINK;
	} else if (is_word(word, "EIP") ||
		   ((is_word(word, "interrupt") || is_word(word, "exception")) &&
		    take(&lead, "---"))) {
		line->kind = line->name || !line->addr ? LINE_INTERRUPTED : LINE_END;
	} else if (is_any(word, counters)) {
		line->kind = LINE_INTERRUPTED;
		line->is_register = true;
		line->from_counter = starts_with(word.start, "pc :");
	}
	return line->kind != LINE_OTHER;
}

/* 32-bit ARM: "[<ADDRESS>] (CALLEE) from [<ADDRESS>] (CALLER+0x1/0x9)", or just the names. */
static void read_callee(struct paste_line *line, struct lead *lead)
{
	struct lead rest = *lead, name;

	if (!take_word(&rest, "from"))
		return;
	take(&rest, ")");
	take_brackets(&rest);
	name = take_name(&rest);
	while (isdigit((unsigned char)*name.start) && (take(&rest, "/") || take(&rest, "+")))
		name = take_name(&rest);
	if (name.start == name.end || is_word(name, "called"))
		return;
	if (!isdigit((unsigned char)*name.start))
		line->callee = xstrndup(name.start, name.end - name.start);
	take(&rest, "(");
	take_address(&rest);
	*lead = rest;
}

/* What the kernel itself puts before a frame's name. Returns whether there is any of it. */
static bool read_marks(struct paste_line *line, struct lead *lead)
{
	struct lead rest = *lead;
	const char *addr;

	line->is_guess =
		take(&rest, "?") && (rest.end == rest.start || !is_name_char(rest.end[-1]));
	if (line->is_guess || take(&rest, "("))
		*lead = rest;
	line->is_guess |= line->from_link;
	addr = take_address(lead);
	/* powerpc gives the stack pointer too, which no logger's number can be taken for. */
	if (addr && (*addr == '<' || take_address(lead)) && line->name)
		line->addr = strtoull(addr + (*addr == '<'), NULL, 16);
	line->from_proc = addr && (starts_with(addr, "<0>") || line->stack_of);
	line->unreliable |= addr && take(lead, "("); /* s390 */
	read_callee(line, lead);
	skip_blanks(lead);
	return line->is_guess || addr;
}

/* Old kernels put "<IRQ>" and "<EOI>" on the next frame's line. */
static void read_stack_name(struct paste_line *line, struct lead *lead)
{
	struct lead rest = *lead, name;

	if (!take(&rest, ">"))
		return;
	take(&rest, ">");
	name = take_name(&rest);
	if (name.start < name.end && isupper((unsigned char)*name.start))
		line->marker_end = lead->end - lead->start;
}

/* A place that a message gives: after "at", "at:", "at (COUNT):" or "at FILE:LINE". */
static bool follows_at(struct lead lead)
{
	const struct lead last = take_field(&lead);
	const char *colon = memrchr(last.start, ':', last.end - last.start);

	if (is_word(last, "at") || is_word(last, "at:"))
		return true;
	if (!colon || !is_word(take_field(&lead), "at"))
		return false;
	return *last.start == '(' ||
	       (isdigit((unsigned char)colon[1]) && !isdigit((unsigned char)*last.start));
}

/* Messages name functions too, so say what else must hold for this line to be a frame. */
static void set_conditions(struct paste_line *line, struct lead lead, const char *name, bool marked)
{
	static const char *const joiners[] = { "at", "is", "in", "by", "to", "from", "for", NULL };
	struct lead rest = lead;
	/* The kernel indents a frame, which leaves two blanks after a logger's label. */
	const bool indented = name - lead.end >= 2 && take(&rest, ":");

	if (follows_at(lead)) {
		line->is_prose = line->needs_trace = true;
	} else if (!marked && !indented) {
		line->label = paste_label(lead.start, lead.end);
		line->is_prose = is_any(take_name(&rest), joiners);
	}
	line->is_prose |= line->label && !line->name;
	/* That is a pointer to a function, as a rule. */
	line->is_prose |= line->has_offset && !line->offset && !marked;
	line->needs_trace |= !line->name || (line->has_offset && !line->size);
	line->prefix_end = lead.end - lead.start;
}

/* Before 2.6.27, x86-64 puts ":MODULE:" between the address and the name. */
static void read_leading_module(struct paste_line *line, struct lead *lead)
{
	struct lead rest = *lead, field = take_field(&rest), before = rest;

	take(&before, "?");
	if (field.end != lead->end || field.end - field.start < 3 || *field.start != ':' ||
	    field.end[-1] != ':' || line->module || !take_address(&before))
		return;
	line->module = xstrndup(field.start + 1, field.end - field.start - 2);
	*lead = rest;
}

/* x86 gives a segment, by which user mode shows. Without one, it only repeats itself. */
static void read_rip(struct paste_line *line, const char *value)
{
	line->kind = strtoul(value, NULL, 16) & 3 ? LINE_END : LINE_INTERRUPTED;
	if (line->name)
		line->addr = 0;
}

bool paste_parse_frame(struct paste_line *line, const struct words *words)
{
	const char *pc = after(words, "RIP:"), *end = "", *name;
	struct lead lead = { line->text };
	bool plain;

	/* syzkaller gives inlined calls lines of their own. */
	if (ends_with(line->text, "[inline]"))
		return false;
	name = find_symbol(line, &end);
	plain = name && read_notes(line, end);
	lead.end = name ?: line->text;
	read_leading_module(line, &lead);
	if (strspn(pc, HEX_DIGITS) == 4 && pc[4] == ':') {
		read_rip(line, pc);
		return true;
	}
	if (!name)
		return false;
	if (read_register(line, lead))
		return true;
	if (!line->name && (line->addr < KERNEL_HALF || line->addr == UINT64_MAX ||
			    (name > line->text && !isblank((unsigned char)name[-1]))))
		return false;
	line->kind = LINE_FRAME;
	line->needs_trace = !plain;
	plain = read_marks(line, &lead);
	read_stack_name(line, &lead);
	set_conditions(line, lead, name, plain);
	return true;
}

void paste_parse_cut_frame(struct paste_line *line)
{
	struct lead lead = { line->text, line->text + strlen(line->text) };
	const struct lead last = take_field(&lead);
	_cleanup_(freep) char *label = NULL;
	const char *word = last.start;

	line->ends_in_name = (isalpha((unsigned char)*word) || *word == '_') &&
			     (take(&(struct lead){ lead.start, word }, "?") ||
			      (word - lead.start > 2 && starts_with(word - 2, "  ")));
	label = paste_label(lead.start, lead.end);
	line->ends_in_lone_word = !label || ends_with(label, ":") || line->ends_in_name;
	line->ends_in_mark = line->ends_in_lone_word && is_word(last, "?");
}
