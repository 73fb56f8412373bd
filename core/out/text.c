/* The text sink: aligned columns under their titles, or the layout that a table brings. */
#include "core/base/clock.h"
#include "core/out/sink.h"

#define ELAPSED_WIDTH 11
#define CLOCK_WIDTH 12
#define LABEL_TITLE "LABEL"

/* A bit for each column that is in the text. Most are not, so this is worked out once. */
static uint32_t columns_in_text(struct table *table)
{
	if (likely(table->in_text && table->in_text_if == table->shown))
		return table->in_text;
	table->in_text = 0;
	table->in_text_if = table->shown;
	for (size_t i = 0; i < table->count; i++)
		if (table->columns[i].title &&
		    (!table->columns[i].when || table->columns[i].when & table->shown))
			table->in_text |= 1U << i;
	return table->in_text;
}

/* Pad what was written from `start` on, `used` columns wide, and add the separator. */
static void end_field(struct strbuf *buf, size_t start, size_t used, int width)
{
	ssize_t padding = abs(width) - (ssize_t)used;

	if (width > 0 && padding > 0) {
		strbuf_reserve(buf, padding);
		memmove(buf->data + start + padding, buf->data + start, buf->len - start);
		memset(buf->data + start, ' ', padding);
		buf->len += padding;
		padding = 0;
	}
	strbuf_fill(buf, ' ', MAX(padding, 0) + 1);
}

static void put_field(struct strbuf *buf, const char *text, int width)
{
	size_t start = buf->len;

	end_field(buf, start, strbuf_puts_escaped(buf, text), width);
}

static void end_line(struct output *out)
{
	while (out->buf.len && out->buf.data[out->buf.len - 1] == ' ')
		out->buf.len--;
	strbuf_putc(&out->buf, '\n');
	output_commit(out);
}

static struct tm *broken_down(const struct table *table, time_t second, struct tm *date)
{
	return table->time == TABLE_TIME_UTC ? gmtime_r(&second, date) : localtime_r(&second, date);
}

static void text_header(struct table *table)
{
	struct strbuf *buf = &table->out->buf;
	const char *label = table->out->options.label;
	char title[32] = "TIME-UTC";
	struct tm date;

	if (table->time == TABLE_TIME_LOCAL)
		strftime(title, sizeof(title), "TIME-%Z", broken_down(table, time(NULL), &date));
	if (table->time == TABLE_TIME_ELAPSED)
		put_field(buf, "TIME(s)", -ELAPSED_WIDTH);
	else if (table->time != TABLE_TIME_NONE)
		put_field(buf, title, -CLOCK_WIDTH);
	if (label) {
		_cleanup_(strbuf_deinit) struct strbuf shown = {};

		put_field(buf, LABEL_TITLE, -(int)strbuf_puts_escaped(&shown, label));
	}
	for (size_t i = 0; i < table->count; i++)
		if (columns_in_text(table) >> i & 1)
			put_field(buf, table->columns[i].title, table->columns[i].width);
	end_line(table->out);
}

static void put_time(struct table *table, uint64_t time)
{
	struct strbuf *buf = &table->out->buf;
	size_t start = buf->len;
	struct tm date;

	if (table->time == TABLE_TIME_ELAPSED) {
		table->first_time = table->first_time ?: time;
		strbuf_put_fixed(buf, time - MIN(table->first_time, time), 9, 6);
		end_field(buf, start, buf->len - start, -ELAPSED_WIDTH);
		return;
	}
	if (table->cached_second != time / NS_PER_SEC + 1) {
		table->cached_second = time / NS_PER_SEC + 1;
		strftime(table->cached_clock, sizeof(table->cached_clock), "%H:%M:%S.",
			 broken_down(table, time / NS_PER_SEC, &date));
	}
	strbuf_puts(buf, table->cached_clock);
	strbuf_put_padded(buf, time % NS_PER_SEC / NS_PER_MS, 3);
	strbuf_putc(buf, ' ');
}

/* Words that a space would not tell apart are put in single quotes. */
static void put_words(struct strbuf *buf, const struct cell *cell)
{
	for (size_t at = 0, len; at < cell->size; at += len + 1) {
		const char *word = cell->text + at, *quote;
		bool quoted;

		len = cell_word_size(cell, at);
		quoted = !len || memchr(word, ' ', len) || memchr(word, '\'', len);
		strbuf_fill(buf, ' ', at > 0);
		strbuf_fill(buf, '\'', quoted);
		while ((quote = memchr(word, '\'', cell->text + at + len - word))) {
			strbuf_put_escaped(buf, word, quote - word);
			strbuf_puts(buf, "'\\''");
			word = quote + 1;
		}
		strbuf_put_escaped(buf, word, cell->text + at + len - word);
		strbuf_fill(buf, '\'', quoted);
	}
}

/* How much of a string fits its column, without cutting a character in two. */
static size_t clipped_size(const struct column *column, const struct cell *cell)
{
	size_t size = column->clip;

	if (!size || cell->size <= size)
		return cell->size;
	while (size + 3 > column->clip && size > 1 && (cell->text[size] & 0xc0) == 0x80)
		size--;
	return size;
}

static void put_text_cell(struct strbuf *buf, const struct column *column, const struct cell *cell)
{
	size_t start = buf->len;

	switch (cell->kind) {
	case CELL_INT:
		strbuf_put_int(buf, cell->sint);
		break;
	case CELL_UINT:
		if (column->scale)
			strbuf_put_fixed(buf, cell->uint, column->scale, column->decimals);
		else
			strbuf_put_uint(buf, cell->uint);
		break;
	case CELL_ADDRESS:
		strbuf_puts(buf, "0x");
		strbuf_put_hex(buf, cell->uint, 1);
		break;
	case CELL_BOOL:
		strbuf_puts(buf, cell->uint ? "yes" : "no");
		break;
	case CELL_LIST:
		put_words(buf, cell);
		break;
	case CELL_TEXT:
		if (!cell->size)
			break;
		end_field(buf, start,
			  strbuf_put_escaped(buf, cell->text, clipped_size(column, cell)),
			  column->width);
		return;
	default:
		break;
	}
	/* An empty field would shift the rest for a reader that splits at spaces. */
	if (buf->len == start)
		strbuf_putc(buf, '-');
	end_field(buf, start, buf->len - start, column->width);
}

static void text_row(struct sink *sink, struct table *table, uint64_t time,
		     const struct cell *cells)
{
	struct output *out = table->out;

	if (table->layout) {
		table->layout(table, cells);
		output_commit(out);
		return;
	}
	if (table->time != TABLE_TIME_NONE)
		put_time(table, time);
	if (out->options.label)
		put_field(&out->buf, out->options.label, -(int)strlen(LABEL_TITLE));
	for (uint32_t left = columns_in_text(table); left; left &= left - 1)
		put_text_cell(&out->buf, &table->columns[__builtin_ctz(left)],
			      &cells[__builtin_ctz(left)]);
	end_line(out);
}

struct sink text_sink = { .header = text_header, .row = text_row };
