/* A pasted line cut into words, and the parsers of each kind of line that parse.c tries. */
#pragma once

#include "cmd/bt/paste/line.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#define WORDS_MAX 64

/* Each word is as far into `copy` as it is into the line. */
struct words {
	char *copy;
	const char *at[WORDS_MAX + 2]; /* two empty ones follow the last */
	size_t count;
};

static inline bool is_name_char(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '$';
}

/* The word after the first that ends in `label`, or "". */
static inline const char *after(const struct words *words, const char *label)
{
	for (size_t i = 0; i < words->count; i++)
		if (ends_with(words->at[i], label))
			return words->at[i + 1];
	return "";
}

/* A word's worth of hexadecimal digits and then `end`; 0 otherwise. */
static inline uint64_t address(const char *text, const char *end)
{
	size_t digits = strspn(text, HEX_DIGITS);

	return digits >= 8 && digits <= 16 && !strcmp(text + digits, end) ?
		       strtoull(text, NULL, 16) :
		       0;
}

/* -1 if there is none. */
static inline int id_in(const char *text)
{
	text += strspn(text, BLANKS);
	return isdigit((unsigned char)*text) ? (int)MIN(strtoul(text, NULL, 10), INT_MAX) : -1;
}

/* Each returns whether the line is of its kind, and then fills it in. */
bool paste_parse_task(struct paste_line *line, const struct words *words);
bool paste_parse_crash(struct paste_line *line, const struct words *words);
bool paste_parse_frame(struct paste_line *line, const struct words *words);

/* Of a line that is none of them: what it has of a frame that was wrapped, or cut by a pager. */
void paste_parse_cut_crash(struct paste_line *line, const struct words *words);
void paste_parse_cut_frame(struct paste_line *line);

/* The last word before `end`, as a line's `label`. NULL if only a logger would end so. */
char *paste_label(const char *text, const char *end);
