#include "cmd/bt/paste/paste.h"

#include "cmd/bt/paste/parse.h"
#include "cmd/bt/paste/text.h"
#include "cmd/bt/paste/wrap.h"
#include "cmd/bt/paste/writer.h"

#define MAGIC_BYTES 16
#define WRITERS_MAX 512
/* A trace is over once others have written this many lines since its last, or this many bytes. */
#define SILENCE_LINES 2048
#define WAITING_BYTES_MAX (32 << 20)

static void drop_first(struct paste *paste)
{
	struct passage *passage = TAKE(paste->first, paste->first->next);

	paste->waiting_bytes -= passage->bytes;
	vec_for_each(line, &passage->lines)
		paste_line_deinit(line);
	vec_deinit(&passage->lines);
	free(passage);
}

static int hand_over(struct paste *paste)
{
	int err = 0;

	while (paste->first && !err) {
		struct writer *writer = paste->first->writer;

		if (writer && paste->lines - writer->last_line < SILENCE_LINES &&
		    paste->waiting_bytes < WAITING_BYTES_MAX)
			break;
		if (writer)
			writer_close(writer);
		err = paste->take(paste->context, paste->first);
		drop_first(paste);
	}
	return err;
}

/* A line that names no writer is taken for the last one's, as the rest of a wrapped line is. */
static struct writer *writer_of(struct paste *paste, uint64_t source)
{
	struct writer **writers = paste->writers.items, *writer;
	size_t count = paste->writers.count, at = count;

	while (at && source && writers[at - 1]->source != source)
		at--;
	if (at) {
		writer = writers[--at];
	} else {
		writer = xnew(struct writer);
		writer->source = source;
		if (count < WRITERS_MAX) {
			vec_push(&paste->writers, writer);
			return writer;
		}
		writer_free(writers[0]);
	}
	memmove(writers + at, writers + at + 1, (count - at - 1) * sizeof(struct writer *));
	return writers[count - 1] = writer;
}

static struct passage *new_passage(struct paste *paste)
{
	struct passage *passage = xnew(struct passage);

	memcpy(passage->release, paste->release, RELEASE_MAX);
	*(paste->first ? &paste->last->next : &paste->first) = passage;
	return paste->last = passage;
}

static int take_pending(struct paste *paste, const struct paste_line *next)
{
	struct paste_line line = TAKE(paste->pending, (struct paste_line){});
	struct writer *writer = writer_of(paste, line.source);

	if (line.release)
		snprintf(paste->release, sizeof(paste->release), "%s", line.release);
	writer->last_line = ++paste->lines;
	writer_advance(writer, &line, next);
	paste->waiting_bytes += strlen(line.text);
	writer_add(writer, writer->passage ?: new_passage(paste), &line);
	return hand_over(paste);
}

static int take_line(struct paste *paste, const char *text)
{
	struct paste_line line = paste_line_parse(text);
	int err = 0;

	if (paste->pending.text && paste_join(&paste->pending, &line)) {
		paste_line_deinit(&line);
	} else {
		err = paste->pending.text ? take_pending(paste, &line) : 0;
		paste->pending = line;
	}
	return err ?: paste_may_go_on(&paste->pending) ? 0 : take_pending(paste, NULL);
}

static int take_partial(struct paste *paste)
{
	_cleanup_(freep) char *text =
		paste_unfold(paste_clean(strbuf_str(&paste->partial), paste->partial.len));
	int err = 0;

	paste->partial.len = 0;
	for (char *rest = text; rest && !err;)
		err = take_line(paste, strsep(&rest, "\n"));
	return err;
}

int paste_feed(struct paste *paste, const char *bytes, size_t size)
{
	int err = 0;

	for (size_t i = 0; i < size && !err; i++) {
		/* A terminal's log of a serial console ends lines with CR CR LF. */
		bool line_ended = paste->after_cr && (bytes[i] == '\n' || bytes[i] == '\r');

		/* A crash leaves runs of NULs in a log, but not in its first few bytes. */
		if (!bytes[i] && paste->seen && paste->seen < MAGIC_BYTES)
			return -EILSEQ;
		if (!bytes[i])
			continue;
		paste->seen++;
		if (bytes[i] != '\r' && bytes[i] != '\n')
			strbuf_putc(&paste->partial, bytes[i]);
		else if (!line_ended)
			err = take_partial(paste);
		paste->after_cr = bytes[i] == '\r';
		if (paste->partial.len > PASTE_LINE_MAX)
			return -E2BIG;
	}
	return err;
}

int paste_finish(struct paste *paste)
{
	int err = paste->partial.len ? take_partial(paste) : 0;

	if (!err && paste->pending.text)
		err = take_pending(paste, NULL);
	vec_for_each(writer, &paste->writers)
		writer_close(*writer);
	return err ?: hand_over(paste);
}

void paste_deinit(struct paste *paste)
{
	vec_for_each(writer, &paste->writers)
		writer_free(*writer);
	vec_deinit(&paste->writers);
	while (paste->first)
		drop_first(paste);
	paste_line_deinit(&paste->pending);
	strbuf_deinit(&paste->partial);
}
