/* Times as local dates, which the text adds to the numbers. */
#include "cmd/syscalls/decode/sink.h"
#include "core/base/strbuf.h"

#include <time.h>

static bool put_local_time(struct strbuf *out, time_t seconds, uint64_t fraction,
			   unsigned int digits)
{
	char text[64];
	struct tm tm;

	if (!localtime_r(&seconds, &tm))
		return false;
	strbuf_put(out, text, strftime(text, sizeof(text), "%FT%T", &tm));
	if (fraction) {
		strbuf_putc(out, '.');
		strbuf_put_padded(out, fraction, digits);
	}
	strbuf_put(out, text, strftime(text, sizeof(text), "%z", &tm));
	return true;
}

static void put_enclosed(struct decoder *d, const char *open, int64_t seconds, uint64_t fraction,
			 unsigned int digits, const char *close)
{
	size_t start = d->out->len;
	uint64_t whole = 1;

	for (unsigned int i = 0; i < digits; i++)
		whole *= 10;
	if (d->json || (!seconds && !fraction) || fraction >= whole)
		return;
	strbuf_puts(d->out, open);
	if (put_local_time(d->out, seconds, fraction, digits))
		strbuf_puts(d->out, close);
	else
		d->out->len = start;
}

void put_date(struct decoder *d, int64_t seconds, uint64_t fraction, unsigned int digits)
{
	put_enclosed(d, " /* ", seconds, fraction, digits, " */");
}

void put_date_note(struct decoder *d, int64_t seconds)
{
	put_enclosed(d, " (", seconds, 0, 0, ")");
}
