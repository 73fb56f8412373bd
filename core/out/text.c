#include "core/out/table.h"

#include "core/base/clock.h"

#include <assert.h>

#define ELAPSED_WIDTH 11
#define CLOCK_WIDTH 12
#define LABEL_TITLE "LABEL"

static bool in_text(const struct table *table, const struct column *column)
{
	return column->title && (!column->when || column->when & table->shown);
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

	end_field(buf, start, strbuf_put_escaped(buf, text, strlen(text)), width);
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

void table_header(struct table *table)
{
	struct strbuf *buf = &table->out->buf;
	const char *label = table->out->options.label;
	char title[32] = "TIME-UTC";
	struct tm date;

	if (table->out->options.json)
		return;
	if (table->time == TABLE_TIME_LOCAL)
		strftime(title, sizeof(title), "TIME-%Z", broken_down(table, time(NULL), &date));
	if (table->time == TABLE_TIME_ELAPSED)
		put_field(buf, "TIME(s)", -ELAPSED_WIDTH);
	else if (table->time != TABLE_TIME_NONE)
		put_field(buf, title, -CLOCK_WIDTH);
	if (label) {
		_cleanup_(strbuf_deinit) struct strbuf shown = {};

		put_field(buf, LABEL_TITLE, -(int)strbuf_put_escaped(&shown, label, strlen(label)));
	}
	for (size_t i = 0; i < table->count; i++)
		if (in_text(table, &table->columns[i]))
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

static size_t list_word_len(const struct cell *cell, size_t at)
{
	return strnlen(cell->text + at, cell->size - at);
}

/* Words that a space would not tell apart are put in single quotes. */
static void put_words(struct strbuf *buf, const struct cell *cell)
{
	for (size_t at = 0, len; at < cell->size; at += len + 1) {
		const char *word = cell->text + at, *quote;
		bool quoted;

		len = list_word_len(cell, at);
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

/* Begin a member; its value then goes in as an array's first element would. */
static void put_key(struct json *json, const struct column *column, struct table_key *key)
{
	char *out = strbuf_reserve(json->buf, 1 + sizeof(*key));
	bool comma = TAKE(json->after_value, false);

	if (unlikely(!key->size))
		key->size = snprintf(key->text, sizeof(key->text), "\"%.27s\":", column->key);
	*out = ',';
	memcpy(out + comma, key, sizeof(*key));
	json->buf->len += comma + key->size;
}

static void put_json_cell(struct json *json, const struct column *column, struct table_key *key,
			  const struct cell *cell)
{
	put_key(json, column, key);
	switch (cell->kind) {
	case CELL_UNKNOWN:
		strbuf_puts(json->buf, "null");
		break;
	case CELL_INT:
		strbuf_put_int(json->buf, cell->sint);
		break;
	case CELL_UINT:
		if (column->json_scaled)
			strbuf_put_fixed(json->buf, cell->uint, column->scale, column->scale);
		else
			strbuf_put_uint(json->buf, cell->uint);
		break;
	case CELL_ADDRESS:
		json_hex(json, NULL, cell->uint);
		break;
	case CELL_BOOL:
		if (cell->uint)
			strbuf_puts(json->buf, "true");
		else
			strbuf_puts(json->buf, "false");
		break;
	case CELL_TEXT:
		json_put_quoted(json->buf, cell->text, cell->size);
		break;
	case CELL_LIST:
		json_open_array(json, NULL);
		for (size_t at = 0; at < cell->size; at += list_word_len(cell, at) + 1)
			json_bytes(json, NULL, cell->text + at, list_word_len(cell, at));
		json_close_array(json);
		break;
	case CELL_OBJECT:
		json_open_object(json, NULL);
		for (size_t i = 1; i <= column->members; i++)
			put_json_cell(json, column + i, key + i, cell + i);
		json_close_object(json);
		break;
	}
	json->after_value = true;
}

void table_row(struct table *table, uint64_t time, const struct cell *cells)
{
	struct output *out = table->out;

	if (out->options.json) {
		struct json *json = output_record_begin(out, table->type, time);

		assert(table->count <= TABLE_COLUMNS_MAX);
		for (size_t i = 0; i < table->count; i += 1 + table->columns[i].members)
			if (table->columns[i].key)
				put_json_cell(json, &table->columns[i], &table->keys[i], &cells[i]);
		output_record_end(out);
		return;
	}

	if (table->time != TABLE_TIME_NONE)
		put_time(table, time);
	if (out->options.label)
		put_field(&out->buf, out->options.label, -(int)strlen(LABEL_TITLE));
	for (size_t i = 0; i < table->count; i++)
		if (in_text(table, &table->columns[i]))
			put_text_cell(&out->buf, &table->columns[i], &cells[i]);
	end_line(out);
}
