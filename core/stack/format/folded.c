/* A stack as flamegraph.pl reads it: one line, root first, with semicolons between the frames. */
#include "core/base/clock.h"
#include "core/stack/format/fold.h"
#include "core/stack/format/print.h"
#include "core/stack/format/words.h"

/* End the field that began at `start`. A semicolon inside it would split it in two. */
static void end_field(struct strbuf *text, size_t start)
{
	char *semicolon;

	while ((semicolon = strchr(strbuf_str(text) + start, ';'))) {
		_cleanup_(freep) char *rest = xstrdup(semicolon + 1);

		text->len = start = semicolon - text->data;
		strbuf_printf(text, "\\x3b%s", rest);
	}
	strbuf_putc(text, ';');
}

static void put_field(struct strbuf *text, const char *field, size_t max)
{
	size_t start = text->len;

	strbuf_put_escaped(text, field, strnlen(field, max));
	end_field(text, start);
}

struct line {
	struct strbuf *text;
	const struct profile_detail *detail;
};

static void put_layer(void *context, const struct profile_sample *sample, const struct layer *layer)
{
	const struct line *line = context;
	size_t start = line->text->len;

	if (layer->kind == LAYER_DELIMITER && !line->detail->delimited)
		return;
	if (layer->frame)
		frame_put_text(line->text, layer->frame, line->detail->style);
	else if (layer->kind == LAYER_WAKER)
		words_put_waker(line->text, &sample->waker.key, TASK_NAME);
	else
		strbuf_puts(line->text, layer->text);
	end_field(line->text, start);
}

static void put_folded(struct strbuf *text, const struct profile_sample *sample,
		       const struct profile_detail *detail, const char *label)
{
	if (label)
		put_field(text, label, SIZE_MAX / 2);
	if (detail->comms)
		put_field(text, sample->key.comm, COMM_SIZE);
	fold_sample(sample, put_layer, &(struct line){ text, detail });
	text->len--;
}

/* Up or down, whichever keeps the sum of the lines true, but never down to nothing. */
static uint64_t round_to_us(uint64_t ns, int64_t *carry)
{
	uint64_t us = ns / NS_PER_US;

	*carry += ns % NS_PER_US;
	if (ns % NS_PER_US && (!us || *carry >= (int64_t)NS_PER_US / 2)) {
		*carry -= NS_PER_US;
		us++;
	}
	return us;
}

static void end_folded(struct strbuf *text, const struct profile_sample *sample,
		       const struct profile_detail *detail, int64_t *carry)
{
	strbuf_putc(text, ' ');
	strbuf_put_uint(text, detail->unit == UNIT_NS ? round_to_us(sample->weight, carry) :
							sample->weight);
	strbuf_putc(text, '\n');
}

const struct profile_layout profile_folded = { put_folded, end_folded };
