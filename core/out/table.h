/* Flat rows, described once by their columns and printed as aligned text or as JSON records. */
#pragma once

#include "core/out/output.h"

struct column {
	const char *key;   /* in JSON; NULL if the column is text only */
	const char *title; /* in text; NULL if the column is JSON only */
	int8_t width;	   /* as in printf: negative aligns left */
	uint8_t clip;	   /* in text, at most this many bytes of a string */
	/* In text a number is divided by 10^scale and shown with `decimals` places. */
	uint8_t scale, decimals;
	bool json_scaled;  /* JSON divides it too, keeping every digit */
	uint8_t members;   /* a JSON object, made of this many columns that follow */
	unsigned int when; /* in text only if one of these bits is in the table's `shown` */
};

enum cell_kind {
	CELL_UNKNOWN, /* null in JSON, "-" in text */
	CELL_INT,
	CELL_UINT,
	CELL_ADDRESS,
	CELL_BOOL,
	CELL_TEXT,
	CELL_LIST,   /* strings, each ended by a NUL: an array in JSON, quoted words in text */
	CELL_OBJECT, /* the members of this column are known */
};

struct cell {
	enum cell_kind kind;
	uint32_t size;
	union {
		int64_t sint;
		uint64_t uint;
		const char *text;
	};
};

#define CELL_NONE ((struct cell){ .kind = CELL_UNKNOWN })
#define cell_int(value) ((struct cell){ .kind = CELL_INT, .sint = (value) })
#define cell_uint(value) ((struct cell){ .kind = CELL_UINT, .uint = (value) })
#define cell_address(value) ((struct cell){ .kind = CELL_ADDRESS, .uint = (value) })
#define cell_bool(value) ((struct cell){ .kind = CELL_BOOL, .uint = !!(value) })
#define cell_object(known) ((struct cell){ .kind = (known) ? CELL_OBJECT : CELL_UNKNOWN })

/* For all three, NULL is unknown. */
static inline struct cell cell_list(const char *strings, size_t size)
{
	return strings ? (struct cell){ CELL_LIST, size, .text = strings } : CELL_NONE;
}

static inline struct cell cell_chars(const char *text, size_t max)
{
	return text ? (struct cell){ CELL_TEXT, strnlen(text, max), .text = text } : CELL_NONE;
}

static inline struct cell cell_string(const char *text)
{
	return text ? (struct cell){ CELL_TEXT, strlen(text), .text = text } : CELL_NONE;
}

/* The column that leads each text row, before the label. */
enum table_time {
	TABLE_TIME_NONE,
	TABLE_TIME_ELAPSED, /* seconds since the first row */
	TABLE_TIME_LOCAL,
	TABLE_TIME_UTC,
};

#define TABLE_COLUMNS_MAX 32

/* A column's `"key":`, spelt once, at a size that one fixed copy moves. */
struct table_key {
	char text[31];
	uint8_t size;
};

/* Fill in the first group of members and leave the rest zero. */
struct table {
	struct output *out;
	const char *type; /* of the JSON records */
	const struct column *columns;
	size_t count;
	unsigned int shown;
	enum table_time time;

	uint64_t first_time;
	uint64_t cached_second;
	char cached_clock[16];
	struct table_key keys[TABLE_COLUMNS_MAX];
};

/* The line of titles; nothing in JSON. */
void table_header(struct table *table);
/* One cell per column, at the time of day `time`. The row is committed. */
void table_row(struct table *table, uint64_t time, const struct cell *cells);
