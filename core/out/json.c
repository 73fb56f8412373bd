#include "core/out/json.h"

#include <unistr.h>

/* Keys are too short for strlen() and memcpy() to pay for their calls. */
void json_key(struct json *json, const char *key)
{
	char *start = strbuf_reserve(json->buf, JSON_KEY_MAX + strlen(",\"\":")), *out = start;

	if (TAKE(json->after_value, true))
		*out++ = ',';
	if (key) {
		*out++ = '"';
		for (size_t i = 0; i < JSON_KEY_MAX && key[i]; i++)
			*out++ = key[i];
		*out++ = '"';
		*out++ = ':';
	}
	json->buf->len += out - start;
}

static void open_group(struct json *json, const char *key, char bracket)
{
	json_key(json, key);
	strbuf_putc(json->buf, bracket);
	json->after_value = false;
}

static void close_group(struct json *json, char bracket)
{
	strbuf_putc(json->buf, bracket);
	json->after_value = true;
}

void json_open_object(struct json *json, const char *key)
{
	open_group(json, key, '{');
}

void json_close_object(struct json *json)
{
	close_group(json, '}');
}

void json_open_array(struct json *json, const char *key)
{
	open_group(json, key, '[');
}

void json_close_array(struct json *json)
{
	close_group(json, ']');
}

void json_null(struct json *json, const char *key)
{
	json_key(json, key);
	strbuf_puts(json->buf, "null");
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_key(json, key);
	strbuf_puts(json->buf, value ? "true" : "false");
}

void json_int(struct json *json, const char *key, int64_t value)
{
	json_key(json, key);
	strbuf_put_int(json->buf, value);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	json_key(json, key);
	strbuf_put_uint(json->buf, value);
}

void json_uint_if(struct json *json, const char *key, uint64_t value, bool known)
{
	if (known)
		json_uint(json, key, value);
	else
		json_null(json, key);
}

void json_hex(struct json *json, const char *key, uint64_t value)
{
	json_key(json, key);
	strbuf_puts(json->buf, "\"0x");
	strbuf_put_hex(json->buf, value, 1);
	strbuf_putc(json->buf, '"');
}

void json_hex_if(struct json *json, const char *key, uint64_t value, bool known)
{
	if (known)
		json_hex(json, key, value);
	else
		json_null(json, key);
}

static void put_escape(struct strbuf *buf, ucs4_t c)
{
	static const char letters[] = {
		['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\',
	};

	strbuf_putc(buf, '\\');
	if (c < sizeof(letters) && letters[c]) {
		strbuf_putc(buf, letters[c]);
	} else {
		strbuf_putc(buf, 'u');
		strbuf_put_hex(buf, c, 4);
	}
}

/* JSON is read on terminals too: controls, line separators and direction marks are escaped. */
static bool is_inert(ucs4_t c)
{
	return c >= 0xa0 && !(c >= 0x2028 && c <= 0x202e) && !(c >= 0x2066 && c <= 0x2069);
}

static const bool is_plain[256] = { [' ' ... '!'] = true,
				    ['#' ... '['] = true,
				    [']' ... '~'] = true };

void json_put_quoted(struct strbuf *buf, const void *data, size_t size)
{
	const uint8_t *text = data, *end = text + size;
	char *out = strbuf_reserve(buf, size + 2);

	*out++ = '"';
	for (;;) {
		ucs4_t c;
		int len;

		while (text < end && is_plain[*text])
			*out++ = *text++;
		if (text == end)
			break;

		buf->len = out - buf->data;
		len = u8_mbtoucr(&c, text, end - text);
		if (len < 0)
			put_escape(buf, 0xdc00 | *text);
		else if (is_inert(c))
			strbuf_put(buf, text, len);
		else
			put_escape(buf, c);
		text += MAX(len, 1);
		out = strbuf_reserve(buf, end - text + 1);
	}
	*out++ = '"';
	buf->len = out - buf->data;
}

void json_bytes(struct json *json, const char *key, const void *data, size_t size)
{
	if (!data) {
		json_null(json, key);
		return;
	}
	json_key(json, key);
	json_put_quoted(json->buf, data, size);
}

void json_string(struct json *json, const char *key, const char *text)
{
	json_bytes(json, key, text, text ? strlen(text) : 0);
}
