/* A growing byte buffer, with the formatting that hot paths use in place of stdio. */
#pragma once

#include "core/base/macro.h"

#include <stdarg.h>
#include <string.h>

/* Zero is empty. `data` has no terminator until strbuf_str() adds one. */
struct strbuf {
	char *data;
	size_t len, capacity;
};

void strbuf_deinit(struct strbuf *buf);
void strbuf_grow(struct strbuf *buf, size_t more);

/* Room for `more` bytes at the end; the caller adds what it wrote to `len`. */
static inline char *strbuf_reserve(struct strbuf *buf, size_t more)
{
	if (unlikely(buf->capacity - buf->len <= more))
		strbuf_grow(buf, more);
	return buf->data + buf->len;
}

static inline void strbuf_put(struct strbuf *buf, const void *data, size_t size)
{
	if (!size)
		return;
	memcpy(strbuf_reserve(buf, size), data, size);
	buf->len += size;
}

static inline void strbuf_puts(struct strbuf *buf, const char *text)
{
	strbuf_put(buf, text, strlen(text));
}

static inline void strbuf_putc(struct strbuf *buf, char c)
{
	*strbuf_reserve(buf, 1) = c;
	buf->len++;
}

/* `count` copies of `c`; none if the count is negative. */
static inline void strbuf_fill(struct strbuf *buf, char c, ssize_t count)
{
	if (count <= 0)
		return;
	memset(strbuf_reserve(buf, count), c, count);
	buf->len += count;
}

/* The contents as a C string, valid until the next change. */
static inline char *strbuf_str(struct strbuf *buf)
{
	*strbuf_reserve(buf, 0) = '\0';
	return buf->data;
}

void strbuf_put_uint(struct strbuf *buf, uint64_t value);
void strbuf_put_int(struct strbuf *buf, int64_t value);
/* Decimal and hexadecimal (no 0x), with leading zeros up to `digits`. */
void strbuf_put_padded(struct strbuf *buf, uint64_t value, unsigned int digits);
void strbuf_put_hex(struct strbuf *buf, uint64_t value, unsigned int digits);
/* `value` / 10^`scale`, rounded to `decimals` places: (1500000, 6, 2) gives 1.50. */
void strbuf_put_fixed(struct strbuf *buf, uint64_t value, unsigned int scale,
		      unsigned int decimals);

/*
 * Untrusted bytes as text that is safe on a terminal and stays on one line. Controls, invisible
 * formatting characters and invalid UTF-8 become \n, \t, \r or \xNN, and a backslash is doubled.
 * Returns the width in terminal columns.
 */
size_t strbuf_put_escaped(struct strbuf *buf, const char *text, size_t size);
/* The same, but backslashes stay single: for prose that no program decodes. */
void strbuf_put_message(struct strbuf *buf, const char *text, size_t size);

static inline size_t strbuf_puts_escaped(struct strbuf *buf, const char *text)
{
	return strbuf_put_escaped(buf, text, strlen(text));
}

void strbuf_printf(struct strbuf *buf, const char *format, ...) _printf_(2, 3);
void strbuf_vprintf(struct strbuf *buf, const char *format, va_list args) _printf_(2, 0);

/* Append what is left of `fd`. Returns -EFBIG, having read little more, past `limit` bytes. */
int strbuf_read_fd(struct strbuf *buf, int fd, size_t limit);
/* The same for a trusted path, such as one under /proc or /sys. Neither logs. */
int strbuf_read_file(struct strbuf *buf, const char *path, size_t limit);
