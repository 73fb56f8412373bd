/* A stack as flamegraph.pl reads it: one line, root first, with semicolons between the frames. */
#include "cmd/stacks/format/print.h"
#include "core/base/clock.h"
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

static void put_frame(struct strbuf *text, const struct frame *frame, unsigned int style)
{
	size_t start = text->len;

	frame_put_text(text, frame, style);
	end_field(text, start);
}

static void put_mark(struct strbuf *text, char *mark)
{
	if (mark)
		strbuf_printf(text, "%s;", mark);
	free(mark);
}

static void put_delimiter(struct strbuf *text, const struct stack *stack,
			  const struct profile_detail *detail)
{
	if (detail->delimited && stack->kernel.count && stack->user.count)
		strbuf_puts(text, "-;");
}

/* Leaf first, so that it meets the leaf of the stack that it woke. */
static void put_waker(struct strbuf *text, const struct profile_waker *waker,
		      const struct profile_detail *detail)
{
	size_t start;

	strbuf_puts(text, "--;");
	vec_for_each(frame, &waker->stack.kernel)
		put_frame(text, frame, detail->style);
	put_delimiter(text, &waker->stack, detail);
	vec_for_each(frame, &waker->stack.user)
		put_frame(text, frame, detail->style);
	put_mark(text, stack_truncation_mark(&waker->stack));
	start = text->len;
	words_put_waker(text, &waker->key, TASK_NAME);
	end_field(text, start);
}

static void put_folded(struct strbuf *text, const struct profile_sample *sample,
		       const struct profile_detail *detail, const char *label)
{
	const struct stack *stack = &sample->stack;

	if (label)
		put_field(text, label, SIZE_MAX / 2);
	if (detail->comms)
		put_field(text, sample->key.comm, COMM_SIZE);
	put_mark(text, key_state_mark(&sample->key));
	put_mark(text, stack_truncation_mark(stack));
	for (size_t i = stack->user.count; i--;)
		put_frame(text, &stack->user.items[i], detail->style);
	put_delimiter(text, stack, detail);
	for (size_t i = stack->kernel.count; i--;)
		put_frame(text, &stack->kernel.items[i], detail->style);
	if (sample->waker.key.state)
		put_waker(text, &sample->waker, detail);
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
