/* The JSON Lines sink: an object on a line for each record. docs/json.md has the conventions. */
#include "core/base/clock.h"
#include "core/out/sink.h"

#include <assert.h>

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
	if (unlikely(cell->kind >= CELL_NESTED)) {
		if (cell->kind == CELL_NESTED)
			column->nested(json, column->key, cell->nested);
		return;
	}
	put_key(json, column, key);
	switch (cell->kind) {
	default:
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
		json_bool(json, NULL, cell->uint);
		break;
	case CELL_TEXT:
		json_put_quoted(json->buf, cell->text, cell->size);
		break;
	case CELL_LIST:
		json_open_array(json, NULL);
		for (size_t at = 0; at < cell->size; at += cell_word_size(cell, at) + 1)
			json_bytes(json, NULL, cell->text + at, cell_word_size(cell, at));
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

void json_put_cells(struct json *json, struct table *table, const struct cell *cells)
{
	const struct column *columns = table->columns;
	const size_t count = table->count;

	assert(count <= TABLE_COLUMNS_MAX);
	for (size_t i = 0; i < count; i++) {
		if (!columns[i].key)
			continue;
		put_json_cell(json, &columns[i], &table->keys[i], &cells[i]);
		i += columns[i].members;
	}
}

static void put_rfc3339(struct strbuf *buf, struct table *table, uint64_t time)
{
	time_t second = time / NS_PER_SEC;
	struct tm date;

	if (TAKE(table->cached_second, second + 1) != (uint64_t)second + 1)
		strftime(table->cached_clock, sizeof(table->cached_clock), "\"%Y-%m-%dT%H:%M:%S.",
			 gmtime_r(&second, &date));
	strbuf_puts(buf, table->cached_clock);
	strbuf_put_padded(buf, time % NS_PER_SEC, 9);
	strbuf_puts(buf, "Z\"");
}

static void json_row(struct sink *sink, struct table *table, uint64_t time,
		     const struct cell *cells)
{
	struct output *out = table->out;
	struct json json = { &out->buf, .after_value = true };

	/* The time comes first, so that sort(1) merges the outputs of several runs. */
	strbuf_puts(&out->buf, "{\"time\":");
	if (time == OUTPUT_NO_TIME)
		strbuf_puts(&out->buf, "null");
	else
		put_rfc3339(&out->buf, table, time);
	strbuf_puts(&out->buf, ",\"type\":\"");
	strbuf_puts(&out->buf, table->type);
	strbuf_putc(&out->buf, '"');
	if (out->options.label)
		json_string(&json, "label", out->options.label);
	json_put_cells(&json, table, cells);
	strbuf_puts(&out->buf, "}\n");
	output_commit(out);
}

struct sink json_lines_sink = { .row = json_row };
