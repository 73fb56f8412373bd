/* A stack as bcc's tools print it: a frame to a line, leaf first. */
#include "core/stack/format/print.h"
#include "core/stack/format/words.h"

#include <inttypes.h>

static void put_lines(struct strbuf *text, const framevec *frames, unsigned int style)
{
	vec_for_each(frame, frames) {
		strbuf_puts(text, "  ");
		frame_put_text(text, frame, style);
		strbuf_putc(text, '\n');
	}
}

static void put_stack(struct strbuf *text, const struct stack *stack,
		      const struct profile_detail *detail)
{
	_cleanup_(freep) char *mark = stack_truncation_mark(stack);

	put_lines(text, &stack->kernel, detail->style);
	if (detail->delimited && stack->kernel.count && stack->user.count)
		strbuf_puts(text, "    --\n");
	put_lines(text, &stack->user, detail->style);
	if (mark)
		strbuf_printf(text, "  %s\n", mark);
}

static void put_block(struct strbuf *text, const struct profile_sample *sample,
		      const struct profile_detail *detail, const char *label)
{
	put_stack(text, &sample->stack, detail);
	if (detail->comms) {
		strbuf_puts(text, "    ");
		words_put_task(text, &sample->key, task_style_of(detail));
		strbuf_putc(text, '\n');
	}
}

static void put_weight(struct strbuf *text, const struct profile_sample *sample,
		       enum profile_unit unit)
{
	const struct profile_key *key = &sample->key;
	const char *plural = sample->count == 1 ? "" : "s";

	words_put_weight(text, sample->weight, unit);
	/* What has grown in place has no new block to show. */
	if (unit == UNIT_NS)
		strbuf_printf(text, " %s, %" PRIu64 " %s%s", state_name(key->state), sample->count,
			      key->state == STATE_RUNNING ? "sample" : "time", plural);
	else if (key->state == STATE_READ || key->state == STATE_WRITTEN)
		strbuf_printf(text, " %s in %" PRIu64 " I/O%s", state_name(key->state),
			      sample->count, plural);
	else if (sample->count)
		strbuf_printf(text, " in %" PRIu64 " block%s", sample->count, plural);
	if (key->state == STATE_EXITED)
		strbuf_puts(text, ", left at exit");
}

static void end_block(struct strbuf *text, const struct profile_sample *sample,
		      const struct profile_detail *detail, int64_t *carry)
{
	strbuf_puts(text, "    ");
	if (detail->unit)
		put_weight(text, sample, detail->unit);
	else
		strbuf_put_uint(text, sample->weight);
	strbuf_putc(text, '\n');
	if (sample->woken) {
		strbuf_puts(text, "    woken by ");
		words_put_waker(text, &sample->waker.key, task_style_of(detail));
		strbuf_putc(text, '\n');
		put_stack(text, &sample->waker.stack, detail);
	}
	strbuf_putc(text, '\n');
}

const struct profile_layout profile_blocks = { put_block, end_block };
