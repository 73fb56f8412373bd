#include "cmd/syscalls/print/colors.h"

#include "core/base/alloc.h"
#include "core/base/text.h"

#include <ctype.h>

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum color {
	PLAIN,
	RED = 31,
	GREEN,
	YELLOW,
	BLUE,
	MAGENTA,
	CYAN,
};

/* Returns the length of the token at `text`. */
static size_t next_token(const char *text, enum color *color)
{
	const char *end = starts_with(text, "/*") ? strstr(text, "*/") : NULL;

	if (end) {
		*color = CYAN;
		return end + strlen("*/") - text;
	}
	if (*text == '"') {
		for (end = text + 1; *end && *end != '"'; end++)
			end += *end == '\\' && end[1];
		*color = MAGENTA;
		return end + !!*end - text;
	}
	*color = isupper((unsigned char)*text) ? BLUE : PLAIN;
	return strspn(text, WORD) ?: 1;
}

void colors_paint(struct strbuf *buf, size_t start, enum line_part part)
{
	_cleanup_(freep) char *text = xstrdup(strbuf_str(buf) + start);
	size_t length;

	buf->len = start;
	for (const char *at = text; *at; at += length) {
		enum color color;

		length = part >= PART_RESULT ? strlen(at) : next_token(at, &color);
		if (part >= PART_RESULT)
			color = part == PART_ERROR ? RED : GREEN;
		else if (part == PART_ENTRY && at == text)
			color = YELLOW;
		if (color)
			strbuf_printf(buf, "\033[%dm", color);
		strbuf_put(buf, at, length);
		strbuf_puts(buf, color ? "\033[0m" : "");
	}
}
