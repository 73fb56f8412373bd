#include "core/base/strbuf.h"

#include "core/base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <unictype.h>
#include <unistr.h>
#include <uniwidth.h>

static const uint64_t power_of_ten[] = {
	1ULL,
	10ULL,
	100ULL,
	1000ULL,
	10000ULL,
	100000ULL,
	1000000ULL,
	10000000ULL,
	100000000ULL,
	1000000000ULL,
	10000000000ULL,
	100000000000ULL,
	1000000000000ULL,
	10000000000000ULL,
	100000000000000ULL,
	1000000000000000ULL,
	10000000000000000ULL,
	100000000000000000ULL,
	1000000000000000000ULL,
	10000000000000000000ULL,
};

void strbuf_deinit(struct strbuf *buf)
{
	free(buf->data);
	*buf = (struct strbuf){};
}

void strbuf_grow(struct strbuf *buf, size_t more)
{
	buf->capacity = MAX(buf->capacity * 2, buf->len + more + 64);
	buf->data = xreallocarray(buf->data, buf->capacity, 1);
}

static unsigned int bit_width(uint64_t value)
{
	return 64 - __builtin_clzll(value | 1);
}

static unsigned int decimal_width(uint64_t value)
{
	/* 1233 / 4096 is log10(2), which gives the width or one less. */
	unsigned int width = bit_width(value) * 1233 / 4096;

	return width + ((value | 1) >= power_of_ten[width]);
}

void strbuf_put_padded(struct strbuf *buf, uint64_t value, unsigned int digits)
{
	unsigned int width = MAX(decimal_width(value), digits);
	char *out = strbuf_reserve(buf, width);

	buf->len += width;
	/* Two digits at a time halve the chain of divisions. */
	for (; width >= 2; width -= 2, value /= 100) {
		unsigned int pair = value % 100;

		out[width - 2] = '0' + pair / 10;
		out[width - 1] = '0' + pair % 10;
	}
	if (width)
		*out = '0' + value;
}

void strbuf_put_uint(struct strbuf *buf, uint64_t value)
{
	strbuf_put_padded(buf, value, 1);
}

void strbuf_put_int(struct strbuf *buf, int64_t value)
{
	if (value < 0)
		strbuf_putc(buf, '-');
	strbuf_put_uint(buf, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void strbuf_put_hex(struct strbuf *buf, uint64_t value, unsigned int digits)
{
	unsigned int width = MAX((bit_width(value) + 3) / 4, digits);
	char *out = strbuf_reserve(buf, width);

	buf->len += width;
	for (; width--; value >>= 4)
		out[width] = "0123456789abcdef"[value & 15];
}

void strbuf_put_fixed(struct strbuf *buf, uint64_t value, unsigned int scale, unsigned int decimals)
{
	uint64_t step = power_of_ten[scale - decimals];
	uint64_t rounded = value / step + (value % step >= (step + 1) / 2);
	char *point;

	strbuf_put_padded(buf, rounded, decimals + 1);
	if (!decimals)
		return;
	point = strbuf_reserve(buf, 1) - decimals;
	memmove(point + 1, point, decimals);
	*point = '.';
	buf->len++;
}

/* Returns the width of the escape. */
static size_t put_escape(struct strbuf *buf, uint8_t byte)
{
	static const char letters[] = { ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\\'] = '\\' };

	strbuf_putc(buf, '\\');
	if (byte < sizeof(letters) && letters[byte]) {
		strbuf_putc(buf, letters[byte]);
		return 2;
	}
	strbuf_putc(buf, 'x');
	strbuf_put_hex(buf, byte, 2);
	return 4;
}

static size_t put_text(struct strbuf *buf, const uint8_t *text, size_t size, bool backslash_ok)
{
	const uint32_t invisible = UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf | UC_CATEGORY_MASK_Zl |
				   UC_CATEGORY_MASK_Zp;
	size_t width = 0;

	for (size_t at = 0; at < size;) {
		size_t end = at;
		ucs4_t c;
		int len;

		while (end < size && text[end] >= ' ' && text[end] <= '~' &&
		       (text[end] != '\\' || backslash_ok))
			end++;
		strbuf_put(buf, text + at, end - at);
		width += end - at;
		at = end;
		if (at == size)
			break;

		len = u8_mbtoucr(&c, text + at, size - at);
		if (len > 1 && !uc_is_general_category_withtable(c, invisible)) {
			strbuf_put(buf, text + at, len);
			width += uc_width(c, "UTF-8");
			at += len;
		} else {
			width += put_escape(buf, text[at++]);
		}
	}
	return width;
}

size_t strbuf_put_escaped(struct strbuf *buf, const char *text, size_t size)
{
	return put_text(buf, (const uint8_t *)text, size, false);
}

void strbuf_put_message(struct strbuf *buf, const char *text, size_t size)
{
	put_text(buf, (const uint8_t *)text, size, true);
}

void strbuf_vprintf(struct strbuf *buf, const char *format, va_list args)
{
	_cleanup_(freep) char *text = NULL;
	int len = vasprintf(&text, format, args);

	if (len < 0)
		out_of_memory();
	strbuf_put(buf, text, len);
}

void strbuf_printf(struct strbuf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	strbuf_vprintf(buf, format, args);
	va_end(args);
}

int strbuf_read_fd(struct strbuf *buf, int fd, size_t limit)
{
	const size_t chunk = 64 << 10;

	for (size_t start = buf->len; buf->len - start <= limit;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, strbuf_reserve(buf, chunk), chunk));

		if (got <= 0)
			return got ? -errno : 0;
		buf->len += got;
	}
	return -EFBIG;
}

int strbuf_read_file(struct strbuf *buf, const char *path, size_t limit)
{
	_cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : strbuf_read_fd(buf, fd, limit);
}
