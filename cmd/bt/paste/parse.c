#include "cmd/bt/paste/parse.h"

#include "cmd/bt/paste/words.h"

static void split(struct words *words, const char *text)
{
	char *rest = words->copy = xstrdup(text);

	while (words->count < WORDS_MAX &&
	       (words->at[words->count] = strtok_r(rest, BLANKS, &rest)))
		words->count++;
	words->at[words->count] = words->at[words->count + 1] = "";
}

/* "Not tainted 6.1.0-59-amd64 #1", "Linux version 6.1.0-59-amd64", or crash's "RELEASE:". */
static void parse_release(struct paste_line *line, const struct words *words)
{
	const char *release = after(words, "RELEASE:");

	if (strstr(line->text, "Linux version "))
		release = after(words, "version");
	for (size_t i = 1; i < words->count && !*release; i++)
		if (*words->at[i] == '#' && strstr(line->text, "ainted"))
			release = words->at[i - 1];
	if (isdigit((unsigned char)*release) && strchr(release, '.'))
		line->release = xstrndup(release, RELEASE_MAX - 1);
}

static uint64_t mix(uint64_t hash, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = hash * 131 + (unsigned char)text[i];
	return hash;
}

/* "[ T336]" or "[ C1]", and in /dev/kmsg "caller=T336;". */
static uint64_t caller_in(const char *text)
{
	for (const char *at = text; (at = strpbrk(at, "[="));) {
		const char *id = at + 1 + strspn(at + 1, BLANKS);
		const size_t digits = *id == 'T' || *id == 'C' ? strspn(id + 1, DIGITS) : 0;

		if (digits && id[1 + digits] && strchr(*at == '[' ? "]" : ";,", id[1 + digits]))
			return mix(0, id, 1 + digits);
		at = id;
	}
	return 0;
}

static const char *find_stack_file(const char *text)
{
	for (const char *file = text; (file = strstr(file, "/stack")); file++) {
		const char next = file[strlen("/stack")];

		if (!is_name_char(next) && next != '/' && next != '-')
			return file;
	}
	return NULL;
}

/* 0 unless there is just one, as in a command, a heading of `head` or a prefix of `grep`. */
static int stack_file_in(const char *text)
{
	const char *file = find_stack_file(text), *id = file;

	if (!file || find_stack_file(file + 1))
		return 0;
	while (id > text && isdigit((unsigned char)id[-1]))
		id--;
	return id > text && id[-1] == '/' ? MAX(id_in(id), 0) : 0;
}

/* Some loggers give it, with or without the facility, where others give the host. */
static bool is_level(const char *word)
{
	static const char *const levels[] = { "emerg",	 "alert",  "crit", "err",   "error", "warn",
					      "warning", "notice", "info", "debug", NULL };

	return is_one_of(after_prefix(word, "kern.")	     ?:
				 after_prefix(word, "user.") ?:
							       word,
			 levels);
}

/* A name or an IPv4 address, as opposed to a time or a quotation mark. */
static bool is_host(const char *word)
{
	return !strpbrk(word, ":[]") &&
	       (strpbrk(word, LETTERS) || strchr(word, '.') != strrchr(word, '.'));
}

static const char *host_in(const struct words *words)
{
	for (size_t i = 1; i < words->count; i++) {
		if (starts_with(words->at[i], "kernel:")) {
			const char *host = words->at[i - 1 - (i > 1 && is_level(words->at[i - 1]))];

			return is_host(host) && !is_level(host) ? host : "";
		}
	}
	return "";
}

static void parse_source(struct paste_line *line, const struct words *words)
{
	const char *host = host_in(words);

	line->stack_of = stack_file_in(line->text);
	line->source = mix(caller_in(line->text), host, strlen(host));
}

static bool has_one_of(const char *text, const char *const *parts)
{
	for (; *parts; parts++)
		if (strstr(text, *parts))
			return true;
	return false;
}

static bool is_gap(const char *text, const struct words *words, const char *last)
{
	static const char *const marks[] = { "...",   "....",	"[...]",  "(...)",
					     "<...>", "\u2026", "<snip>", "[snip]",
					     "[..]",  "--",	NULL };
	static const char *const losses[] = { "printk messages dropped", " kernel messages",
					      "messages lost", "message repeated", NULL };
	_cleanup_(freep) char *label =
		is_one_of(last, marks) ? paste_label(text, text + (last - words->copy)) : NULL;

	return (is_one_of(last, marks) && (!label || ends_with(label, ":"))) ||
	       has_one_of(text, losses);
}

static bool is_prompt(const struct words *words)
{
	const char *first = words->at[0], *second = words->at[1];

	return !strcmp(first, "$") ||
	       (strchr(first, '@') && (ends_with(first, "$") || ends_with(first, "#") ||
				       ends_with(second, "$") || ends_with(second, "#")));
}

/* Of the sanitizers, lockdep, kmemleak, page_owner and SLUB. Some also name a function. */
static bool heads_kept_stack(const char *text)
{
	static const char *const titles[] = { " by task ", " by interrupt ", " work creation:",
					      "-> #",	   "backtrace:",     "backtrace (crc ",
					      NULL };

	return (ends_with(text, ":") && has_one_of(text, titles)) ||
	       strstr(text, "page last allocated via ") || strstr(text, "BUG: KMSAN: ") ||
	       (strstr(text, " age=") && strstr(text, " cpu=") && strstr(text, " pid="));
}

static enum line_kind kind_of_rest(const char *text, const struct words *words, const char *last)
{
	static const char *const endings[] = { "</TASK>", "---[ end", "crash> ", NULL };

	if (strstr(text, INCOMPLETE_MARK) && ends_with(last, ")"))
		return LINE_NOTE;
	if (strcasestr(text, "Call Trace:"))
		return LINE_CALL_TRACE;
	if (heads_kept_stack(text))
		return LINE_KEPT;
	if (ends_with(last, "Backtrace:") || ends_with(text, "<stack trace>"))
		return LINE_HEADING;
	if (strstr(text, "Breaking-Event-Address:"))
		return LINE_LAST_BRANCH;
	/* pstore cuts a log into parts, "Panic#1 Part2", and numbers them from its end. */
	if (has_one_of(text, endings) || is_prompt(words) || find_stack_file(text) ||
	    (starts_with(last, "Part") && strchr(text, '#')) ||
	    ends_with(last, "0xffffffffffffffff"))
		return LINE_END;
	if (ends_with(last, "<TASK>") || ends_with(last, "<IRQ>") || ends_with(last, "<NMI>"))
		return LINE_STACK;
	if (strstr(text, "ORIG_RAX:") && strstr(text, "CS:"))
		return LINE_REGISTERS;
	if (words->count >= 2 && id_in(last) >= 0 && ends_with(words->at[words->count - 2], ":") &&
	    strchr(words->at[words->count - 2], '/'))
		return LINE_SOURCE;
	return is_gap(text, words, last) ? LINE_GAP : LINE_OTHER;
}

static void parse_rest(struct paste_line *line, const struct words *words)
{
	const char *last = words->count ? words->at[words->count - 1] : "", *heading;

	line->kind = kind_of_rest(line->text, words, last);
	heading = strcasestr(line->text, "Call Trace:");
	if (line->kind != LINE_OTHER) {
		line->prefix_end = heading ? (size_t)(heading - line->text) : strlen(line->text);
	} else if (words->count) {
		if (ends_with(last, ":"))
			line->label = paste_label(line->text, line->text + strlen(line->text));
		line->names_code = (strstr(last, "+0x") || ends_with(last, "+0")) && *last != '<';
		paste_parse_cut_frame(line);
		paste_parse_cut_crash(line, words);
	}
}

/* Take off the mark of an earlier pass, and the white space that would come before a new one. */
static void trim(struct paste_line *line)
{
	const char *renamed = strstr(line->text, RENAMED_MARK);
	size_t length = renamed ? (size_t)(renamed - line->text) : strlen(line->text);

	while (length && isspace((unsigned char)line->text[length - 1]))
		length--;
	if (length >= strlen(UNVERIFIED_MARK) &&
	    starts_with(line->text + length - strlen(UNVERIFIED_MARK), UNVERIFIED_MARK))
		length -= strlen(UNVERIFIED_MARK);
	line->trimmed = TAKE(line->text[length], '\0');
}

static void untrim(struct paste_line *line)
{
	line->text[strlen(line->text)] = TAKE(line->trimmed, '\0');
}

static struct paste_line parse_plain(const char *text)
{
	struct paste_line line = { .text = xstrdup(text) };
	struct words words = {};

	trim(&line);
	split(&words, strstr(line.text, DROPPED_MARK) ? "" : line.text);
	parse_release(&line, &words);
	parse_source(&line, &words);
	if (paste_parse_task(&line, &words))
		line.prefix_end = strlen(line.text);
	else if (!words.count || heads_kept_stack(line.text) ||
		 !(paste_parse_crash(&line, &words) || paste_parse_frame(&line, &words)))
		parse_rest(&line, &words);
	if (line.prefix_end && line.kind != LINE_SOURCE && line.kind != LINE_REGISTERS)
		line.prefix = paste_without_numbers(line.text, line.prefix_end);
	if (!line_is_frame(&line) && !line.number_end)
		untrim(&line);
	free(words.copy);
	return line;
}

/* In JSON, CSV and the like, the line is what the first of its fields that is anything says. */
static bool parse_fields(struct paste_line *line, const char *text)
{
	char *field;

	for (const char *at = text; (field = paste_next_field(&at));) {
		*line = parse_plain(field);
		free(field);
		if (line->kind != LINE_OTHER) {
			free(line->text);
			line->text = xstrdup(text);
			line->number_at = line->number_end = line->marker_end = line->prefix_end =
				0;
			line->trimmed = '\0';
			if (line_is_frame(line))
				trim(line);
			return true;
		}
		paste_line_deinit(line);
	}
	return false;
}

struct paste_line paste_line_parse(const char *text)
{
	struct paste_line line;

	if (paste_has_fields(text) && !strstr(text, DROPPED_MARK) && parse_fields(&line, text))
		return line;
	return parse_plain(text);
}

void paste_line_demote(struct paste_line *line)
{
	untrim(line);
	line->kind = LINE_OTHER;
	line->is_register = false;
	free(TAKE_PTR(line->label));
	free(TAKE_PTR(line->prefix));
}

void paste_line_deinit(struct paste_line *line)
{
	free(line->text);
	free(line->name);
	free(line->module);
	free(line->release);
	free(line->callee);
	free(line->label);
	free(line->prefix);
}
