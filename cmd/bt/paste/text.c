#include "cmd/bt/paste/text.h"

#include "core/base/alloc.h"
#include "core/base/strbuf.h"
#include "core/base/text.h"

#include <ctype.h>

#define PREFIX_MAX 256
#define QUOTES_MAX 16 /* characters, with the blanks between them */

/* ESC, also as `cat -v`, rsyslog and JSON spell it. Returns what follows a whole sequence. */
static const char *after_colour(const char *text)
{
	const char *rest = after_prefix(text, "\033[")	       ?:
				   after_prefix(text, "^[[")   ?:
				   after_prefix(text, "#033[") ?:
								 after_prefix(text, "\\u001b[");

	if (rest)
		rest += strspn(rest, DIGITS ";?");
	return rest ? rest + !!*rest : NULL;
}

/* A carriage return that was spelled out, or quoted-printable's last blank. */
static bool is_spelled_end(const char *text)
{
	return !strcmp(text, "^M") || !strcmp(text, "#015") || !strcmp(text, "=20") ||
	       !strcmp(text, "=0D");
}

/* A character as HTML or quoted-printable mail spells it. Returns what follows, or NULL. */
static const char *after_spelling(const char *text, bool names_code, char *meant)
{
	static const struct {
		const char *text;
		char meant;
		bool ambiguous; /* it may be a value, as in "status=A0" */
	} spellings[] = { { "\xc2\xa0", ' ' },	{ "&nbsp;", ' ' }, { "&lt;", '<' },
			  { "&gt;", '>' },	{ "=C2=A0", ' ' }, { "=A0", ' ', true },
			  { "=09", '\t', true } };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (*text == *spellings[i].text && starts_with(text, spellings[i].text) &&
		    (names_code || !spellings[i].ambiguous)) {
			*meant = spellings[i].meant;
			return text + strlen(spellings[i].text);
		}
	}
	return NULL;
}

char *paste_clean(const char *text, size_t size)
{
	char *copy = xstrndup(text, size), *out = copy;
	const bool names_code = strstr(copy, "+0x");

	for (const char *in = copy, *rest; *in;) {
		if (isalnum((unsigned char)*in) || *in == ' ') {
			*out++ = *in++;
		} else if ((rest = after_colour(in) ?: after_prefix(in, "\xef\xbb\xbf"))) {
			in = rest;
		} else if ((rest = after_spelling(in, names_code, out))) {
			out++;
			in = rest;
		} else if (is_spelled_end(in) && (names_code || *in != '=')) {
			break;
		} else {
			in += names_code && starts_with(in, "\\_");
			*out++ = *in++;
		}
	}
	*out = '\0';
	return copy;
}

char *paste_without_numbers(const char *text, size_t size)
{
	char *copy = xstrndup(text, MIN(size, PREFIX_MAX)), *out = copy;

	for (const char *in = copy, *end; *in; in = end) {
		end = in + MAX(strspn(in, HEX_DIGITS), 1);
		if (in + strspn(in, "abcdefABCDEF") >= end || !isxdigit((unsigned char)*in))
			out = (char *)memmove(out, in, end - in) + (end - in);
	}
	*out = '\0';
	return copy;
}

static const char *after_escaped_newline(const char *text)
{
	return after_prefix(text, "\\r\\n")	   ?:
		       after_prefix(text, "\\n")   ?:
		       after_prefix(text, "\\x0a") ?:
		       after_prefix(text, "#012")  ?:
						     after_prefix(text, "<br>");
}

/* "[   12.345678]" */
static bool is_timestamp(const char *text)
{
	if (*text++ != '[')
		return false;
	text += strspn(text, BLANKS);
	text += strspn(text, DIGITS);
	return *text == '.' && strspn(text + 1, DIGITS) == 6 && text[7] == ']';
}

/* If a line began at `at`, with a timestamp that may be quoted: just past its bracket. */
static const char *after_line_start(const char *text, const char *at)
{
	if (at > text && isblank((unsigned char)at[-1]) && *at == '>')
		for (int i = 0; i < QUOTES_MAX && (*at == '>' || *at == ' '); i++)
			at++;
	return at > text && is_timestamp(at) ? at + 1 : NULL;
}

/* If `text` is at a frame's size, the end of that and of its module. */
static const char *after_frame(const char *text)
{
	if (!(text = after_prefix(text, "/0x")))
		return NULL;
	text += strspn(text, HEX_DIGITS);
	if (starts_with(text, " [") && isalpha((unsigned char)text[2]))
		text += 2 + strspn(text + 2, LETTERS DIGITS "_");
	return text + (*text == ']');
}

char *paste_unfold(char *text)
{
	size_t frames = 0, escapes = 0, stamps = 0;
	struct strbuf lines = {};
	bool by_frames;

	for (const char *at = text; (at = strstr(at, "/0x")); at++)
		frames++;
	if (frames + !!strcasestr(text, "Call Trace:") < 2)
		return text;
	for (const char *at = text; *at; at++) {
		escapes += !!after_escaped_newline(at);
		stamps += is_timestamp(at);
	}
	/* Some messages name two functions, as does a frame of 32-bit ARM. */
	by_frames = !escapes && stamps < 2 && (frames > 2 || strstr(text, "Call Trace:"));
	for (const char *at = text, *next; *at; at = next) {
		if (escapes && (next = after_escaped_newline(at))) {
			strbuf_putc(&lines, '\n');
		} else if (by_frames &&
			   (next = after_frame(at) ?: after_prefix(at, "Call Trace:")) && *next) {
			strbuf_put(&lines, at, next - at);
			strbuf_putc(&lines, '\n');
		} else if (!escapes && stamps >= 2 && (next = after_line_start(text, at))) {
			strbuf_putc(&lines, '\n');
			strbuf_put(&lines, at, next - at);
		} else {
			strbuf_putc(&lines, *at);
			next = at + 1;
		}
	}
	free(text);
	return strbuf_str(&lines);
}

bool paste_has_fields(const char *text)
{
	return text[strspn(text, BLANKS)] == '"' || strstr(text, "\":") || strstr(text, "\" :") ||
	       strstr(text, "=\"") || strstr(text, ",\"") || strstr(text, ";\"");
}

/* `*at` follows a backslash. A trace is ASCII, so any other character may as well be a space. */
static char unescape(const char **at)
{
	const char letter = *(*at)++;
	char digits[5] = {};
	long code;

	if (letter != 'u' || strnlen(*at, 4) < 4)
		return isalpha((unsigned char)letter) ? ' ' : letter;
	code = strtol(memcpy(digits, *at, 4), NULL, 16);
	*at += 4;
	return code > ' ' && code < 0x7f ? (char)code : ' ';
}

char *paste_next_field(const char **at)
{
	const char *in = strchr(*at, '"');
	struct strbuf field = {};

	if (!in)
		return NULL;
	for (in++; *in && *in != '"';) {
		const char c = *in++;

		strbuf_putc(&field, c == '\\' && *in ? unescape(&in) : c);
	}
	*at = in + !!*in;
	return strbuf_str(&field);
}
