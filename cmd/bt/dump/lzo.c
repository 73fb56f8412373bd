/*
 * A stream is runs of literals, and matches that repeat earlier output. Each match brings up to
 * three literals with it. Linux describes the codes in Documentation/staging/lzo.rst.
 */
#include "cmd/bt/dump/lzo.h"

#include <stdint.h>
#include <string.h>

#define FAR 16384

struct lzo {
	const uint8_t *in, *in_end;
	uint8_t *out;
	size_t done, size;
	bool overrun;
};

struct match {
	size_t length, distance; /* a distance of 0 ends the stream */
	size_t literals;
};

static unsigned int next_byte(struct lzo *lzo)
{
	lzo->overrun |= lzo->in == lzo->in_end;
	return lzo->overrun ? 0 : *lzo->in++;
}

/* What does not fit the code's own bits goes on in the next bytes. */
static size_t read_length(struct lzo *lzo, unsigned int code, unsigned int mask)
{
	size_t length = mask;
	unsigned int more;

	if (code & mask)
		return code & mask;
	while (!(more = next_byte(lzo)) && !lzo->overrun)
		length += 255;
	return length + more;
}

/* The lowest codes depend on how many literals came just before. */
static struct match read_match(struct lzo *lzo, unsigned int code, size_t literals)
{
	size_t length, operand;

	if (code >= 64)
		return (struct match){ (code >> 5) + 1, next_byte(lzo) * 8 + (code >> 2 & 7) + 1,
				       code & 3 };
	if (code < 16) {
		operand = next_byte(lzo) * 4 + (code >> 2) + 1;
		return literals > 3 ? (struct match){ 3, operand + 2048, code & 3 } :
				      (struct match){ 2, operand, code & 3 };
	}
	length = read_length(lzo, code, code >= 32 ? 31 : 7) + 2;
	operand = next_byte(lzo);
	operand |= next_byte(lzo) << 8;
	if (code >= 32)
		return (struct match){ length, (operand >> 2) + 1, operand & 3 };
	operand += code & 8 ? FAR << 2 : 0;
	return (struct match){ length, operand >> 2 ? (operand >> 2) + FAR : 0, operand & 3 };
}

static bool copy_literals(struct lzo *lzo, size_t count)
{
	if (count > (size_t)(lzo->in_end - lzo->in) || count > lzo->size - lzo->done)
		return false;
	memcpy(lzo->out + lzo->done, lzo->in, count);
	lzo->in += count;
	lzo->done += count;
	return true;
}

/* It may overlap its own output. */
static bool copy_match(struct lzo *lzo, struct match match)
{
	if (match.distance > lzo->done || match.length > lzo->size - lzo->done)
		return false;
	for (size_t end = lzo->done + match.length; lzo->done < end; lzo->done++)
		lzo->out[lzo->done] = lzo->out[lzo->done - match.distance];
	return true;
}

bool lzo_unpack(const void *in, size_t in_size, void *out, size_t size)
{
	struct lzo lzo = { in, (const uint8_t *)in + in_size, out, 0, size };
	size_t literals = in_size && *lzo.in > 17 ? *lzo.in++ - 17 : 0;

	while (!lzo.overrun && copy_literals(&lzo, literals)) {
		unsigned int code = next_byte(&lzo);
		struct match match;

		if (code < 16 && !literals) {
			literals = read_length(&lzo, code, 15) + 3;
			continue;
		}
		match = read_match(&lzo, code, literals);
		if (!match.distance)
			return !lzo.overrun && lzo.in == lzo.in_end && lzo.done == size;
		if (!copy_match(&lzo, match))
			break;
		literals = match.literals;
	}
	return false;
}
