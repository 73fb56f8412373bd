/*
 * A type of record, described once by its columns, and one record as a cell for each column.
 * core/out/sink.h takes records to the formats.
 */
#pragma once

#include "core/out/json.h"
#include "core/out/output.h"

/* What a column means to a sink that places records in time. A record needs a thread or a disk. */
enum column_role {
	ROLE_NONE,
	ROLE_PID,
	ROLE_TID,
	ROLE_COMM,
	ROLE_DISK,
	ROLE_NAME,     /* of what happened; by default the record's type */
	ROLE_DURATION, /* in ns, from the record's time on */
	ROLE_ELAPSED,  /* in ns, up to the record's time */
	ROLE_MISSING,  /* a count of records that are missing, anywhere */
	ROLES
};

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
	enum column_role role;
	/* For CELL_NESTED: write the member `key`, and any that belong after it. */
	void (*nested)(struct json *json, const char *key, const void *value);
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
	CELL_NESTED, /* too deep for columns: see `nested` */
	CELL_ABSENT, /* JSON leaves the key out */
};

struct cell {
	enum cell_kind kind;
	uint32_t size;
	union {
		int64_t sint;
		uint64_t uint;
		const char *text;
		const void *nested;
	};
};

#define CELL_NONE ((struct cell){ .kind = CELL_UNKNOWN })
#define CELL_LEFT_OUT ((struct cell){ .kind = CELL_ABSENT })
#define cell_nested(value) ((struct cell){ .kind = CELL_NESTED, .nested = (value) })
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

/* Of the string that begins at offset `at` of a CELL_LIST. */
static inline size_t cell_word_size(const struct cell *cell, size_t at)
{
	return strnlen(cell->text + at, cell->size - at);
}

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
	/* For text that is not in columns: append the record's lines to `out->buf`. */
	void (*layout)(struct table *table, const struct cell *cells);

	uint32_t in_text, in_text_if; /* the columns, for this value of `shown` */
	uint64_t first_time;
	uint64_t cached_second;
	char cached_clock[32];
	struct table_key keys[TABLE_COLUMNS_MAX];
};

/* An initialiser, which other members may follow. */
#define TABLE(output, name, list) \
	.out = (output), .type = (name), .columns = (list), .count = ARRAY_SIZE(list)
