/* A stack as flamegraph.pl reads it: one line, root first, with semicolons between the frames. */
#include "cmd/stacks/format/print.h"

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

static void put_fields(struct strbuf *text, const framevec *frames, unsigned int style)
{
	for (size_t i = frames->count; i--;) {
		size_t start = text->len;

		frame_put_text(text, &frames->items[i], style);
		end_field(text, start);
	}
}

static void put_folded(struct strbuf *text, const struct profile_sample *sample,
		       const struct profile_detail *detail, const char *label)
{
	const struct stack *stack = &sample->stack;
	_cleanup_(freep) char *mark = stack_truncation_mark(stack);

	if (label)
		put_field(text, label, SIZE_MAX / 2);
	if (detail->comms)
		put_field(text, sample->key.comm, COMM_SIZE);
	if (mark)
		strbuf_printf(text, "%s;", mark);
	put_fields(text, &stack->user, detail->style);
	if (detail->delimited && stack->kernel.count && stack->user.count)
		strbuf_puts(text, "-;");
	put_fields(text, &stack->kernel, detail->style);
	text->len--;
}

const struct profile_layout profile_folded = { put_folded, " ", "\n" };
