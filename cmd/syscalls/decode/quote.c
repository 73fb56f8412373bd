/* Bytes as C string literals, the way strace writes them. */
#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/decode/sink.h"
#include "core/base/strbuf.h"
#include "core/out/json.h"

static const char letters[128] = {
	['\t'] = 't', ['\n'] = 'n', ['\v'] = 'v',  ['\f'] = 'f',
	['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\',
};

static bool is_printable(uint8_t c)
{
	return c >= ' ' && c <= '~';
}

static bool is_text(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!is_printable(data[i]) && (data[i] < '\t' || data[i] > '\r'))
			return false;
	return true;
}

static char *escape_hex(char *to, uint8_t c)
{
	*to++ = '\\';
	*to++ = 'x';
	*to++ = "0123456789abcdef"[c >> 4];
	*to++ = "0123456789abcdef"[c & 15];
	return to;
}

/* As few digits as will do, unless the next character would be read as one more. */
static char *escape_octal(char *to, uint8_t c, uint8_t next)
{
	bool all = next >= '0' && next <= '7';

	*to++ = '\\';
	if (all || c >> 6)
		*to++ = '0' + (c >> 6);
	if (all || c >> 3)
		*to++ = '0' + (c >> 3 & 7);
	*to++ = '0' + (c & 7);
	return to;
}

void quote_inside(struct strbuf *out, const void *data, size_t size, enum hex_style style,
		  bool angles)
{
	const uint8_t *bytes = data;
	bool all_hex = style == HEX_ALWAYS || (style == HEX_NON_ASCII && !is_text(bytes, size));
	char *to = strbuf_reserve(out, size * 4);

	for (size_t i = 0; i < size; i++) {
		uint8_t c = bytes[i];

		if (all_hex) {
			to = escape_hex(to, c);
		} else if (c < sizeof(letters) && letters[c]) {
			*to++ = '\\';
			*to++ = letters[c];
		} else if (is_printable(c) && !(angles && (c == '<' || c == '>'))) {
			*to++ = c;
		} else if (style == HEX_NON_ASCII_CHARS) {
			to = escape_hex(to, c);
		} else {
			to = escape_octal(to, c, i + 1 < size ? bytes[i + 1] : 0);
		}
	}
	out->len = to - out->data;
}

void quote_comm(struct strbuf *out, const char *comm, enum hex_style style)
{
	strbuf_putc(out, '<');
	quote_inside(out, comm, strlen(comm), style, true);
	strbuf_putc(out, '>');
}

void put_quoted(struct decoder *d, const void *data, size_t size, unsigned int flags)
{
	struct strbuf *out = sink_value(d);

	if (d->json) {
		json_bytes(&(struct json){ out }, NULL, size ? data : "", size);
		if (flags & QUOTE_CUT)
			sink_mark_cut(d);
		return;
	}
	strbuf_putc(out, '"');
	quote_inside(out, data, size, flags & QUOTE_HEX ? HEX_ALWAYS : d->options->hex, false);
	strbuf_putc(out, '"');
	if (flags & QUOTE_CUT)
		strbuf_puts(out, "...");
}

void put_bytes(struct decoder *d, const void *data, size_t size, unsigned int flags)
{
	size_t limit = d->options->string_limit;

	put_quoted(d, data, MIN(size, limit), flags | (size > limit ? QUOTE_CUT : 0));
}

void put_chars(struct decoder *d, const void *data, size_t size)
{
	size_t len = strnlen(data, size);

	if (size && len == size)
		put_quoted(d, data, size - 1, QUOTE_CUT);
	else
		put_quoted(d, data, len, 0);
}

void put_char(struct decoder *d, uint64_t c)
{
	if (d->json)
		put_uint(d, c);
	else if (c == '\'' || (c < sizeof(letters) && letters[c] && c != '"'))
		strbuf_printf(sink_value(d), "'\\%c'", letters[c] ?: '\'');
	else
		strbuf_printf(sink_value(d), is_printable(c) ? "'%c'" : "'\\x%02x'", (uint8_t)c);
}
