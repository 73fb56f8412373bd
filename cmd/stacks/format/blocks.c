/* A stack as bcc's tools print it: a frame to a line, leaf first. */
#include "cmd/stacks/format/print.h"

#include <inttypes.h>

static void put_lines(struct strbuf *text, const framevec *frames, unsigned int style)
{
	vec_for_each(frame, frames) {
		strbuf_puts(text, "  ");
		frame_put_text(text, frame, style);
		strbuf_putc(text, '\n');
	}
}

static void put_block(struct strbuf *text, const struct profile_sample *sample,
		      const struct profile_detail *detail, const char *label)
{
	const struct stack *stack = &sample->stack;
	_cleanup_(freep) char *mark = stack_truncation_mark(stack);

	put_lines(text, &stack->kernel, detail->style);
	if (detail->delimited && stack->kernel.count && stack->user.count)
		strbuf_puts(text, "    --\n");
	put_lines(text, &stack->user, detail->style);
	if (mark)
		strbuf_printf(text, "  %s\n", mark);
	if (detail->comms) {
		strbuf_puts(text, "    ");
		strbuf_put_escaped(text, sample->key.comm, strnlen(sample->key.comm, COMM_SIZE));
		strbuf_printf(text, " [%" PRIu32 "]\n", sample->key.pid);
	}
}

const struct profile_layout profile_blocks = { put_block, "    ", "\n\n" };
