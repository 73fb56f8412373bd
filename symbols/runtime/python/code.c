#include "symbols/runtime/python/code.h"

#include "core/base/strbuf.h"

#include <unistr.h>

#define INSTRUCTION_SIZE 2
/* Python keeps each byte of a file's name that is not UTF-8 as this plus the byte. */
#define ESCAPED_BYTE 0xdc00
#define NO_LINE_3_10 (-128)

/* The kinds of entry in a table of locations. Those below these keep the line. */
enum {
	ENTRY_ONE_LINE = 10, /* and the next two, for a line that is one or two further on */
	ENTRY_NO_COLUMNS = 13,
	ENTRY_LONG,
	ENTRY_NO_LINE,
};

static char *to_utf8(const struct python_text *text)
{
	size_t size = MIN(text->size, PYTHON_TEXT_MAX);
	struct strbuf utf8 = {};

	for (size_t at = 0; at + text->width <= size; at += text->width) {
		uint8_t bytes[6];
		ucs4_t c = 0;
		int length;

		memcpy(&c, (const char *)text->words + at, text->width);
		length = u8_uctomb(bytes, c, sizeof(bytes));
		if (length > 0)
			strbuf_put(&utf8, bytes, length);
		else if (c - ESCAPED_BYTE - 0x80 < 0x80)
			strbuf_putc(&utf8, (char)(c - ESCAPED_BYTE));
		else
			strbuf_puts(&utf8, "\ufffd");
	}
	if (text->size > size)
		strbuf_puts(&utf8, "...");
	return strbuf_str(&utf8);
}

struct table {
	const uint8_t *at, *end;
	uint32_t position, line;
	bool is_cut;
	struct method *method;
};

/* The next `size` bytes of instructions are on this line. */
static void add_span(struct table *table, uint32_t size, uint32_t line)
{
	typeof(table->method->lines) *lines = &table->method->lines;

	if (size && (!lines->count || lines->items[lines->count - 1].line != line))
		vec_push(lines, { table->position, line });
	table->position += size;
}

/* Pairs of a length and a step in lines. Before 3.10 the step follows the span. */
static void read_pair(struct table *table, bool steps_first)
{
	uint32_t size = table->at[0];
	int step = table->at[1] - (table->at[1] & 0x80 ? 0x100 : 0);

	table->at += 2;
	if (steps_first && step == NO_LINE_3_10) {
		add_span(table, size, 0);
		return;
	}
	add_span(table, size, table->line + (steps_first ? step : 0));
	table->line += step;
}

/* Six bits to a byte, the lowest first, and the sign in the lowest of all. */
static uint32_t read_step(struct table *table)
{
	uint32_t value = 0, byte = 0x40;

	for (unsigned int shift = 0; byte & 0x40 && shift < 32 && table->at < table->end;
	     shift += 6) {
		byte = *table->at++;
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has the top bit set. */
static void read_location(struct table *table)
{
	unsigned int first = *table->at++, kind = first >> 3 & 15;

	if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG)
		table->line += read_step(table);
	else if (kind >= ENTRY_ONE_LINE && kind < ENTRY_NO_COLUMNS)
		table->line += kind - ENTRY_ONE_LINE;
	while (table->at < table->end && !(*table->at & 0x80))
		table->at++;
	/* The end of a table that was cut may fall within an entry. */
	if (table->at < table->end || !table->is_cut)
		add_span(table, ((first & 7) + 1) * INSTRUCTION_SIZE,
			 kind == ENTRY_NO_LINE ? 0 : table->line);
}

static void read_lines(struct method *method, const struct python_code *code)
{
	struct table table = { .at = code->lines,
			       .end = code->lines + code->lines_size,
			       .line = code->first_line,
			       .is_cut = code->lines_size == PYTHON_LINES_MAX,
			       .method = method };

	if (code->line_format == PYTHON_LINES_LOCATIONS)
		while (table.at < table.end)
			read_location(&table);
	else
		while (table.end - table.at >= 2)
			read_pair(&table, code->line_format == PYTHON_LINES_3_10);
	/* The oldest format has no entry for the last span. */
	add_span(&table, 1,
		 code->line_format == PYTHON_LINES_LNOTAB && !table.is_cut ? table.line : 0);
}

struct method *python_code_describe(const struct python_code *code)
{
	struct method *method = xnew(struct method);

	method->id = code->head.id;
	method->language = LANGUAGE_PYTHON;
	method->name = to_utf8(&code->name);
	method->file = to_utf8(&code->file);
	if (code->line_format != PYTHON_LINES_NONE)
		read_lines(method, code);
	return method;
}
