#include "cmd/bio/rows.h"

#include <ctype.h>

enum {
	COL_WHO,
	COL_WHO_PID,
	COL_PID,
	COL_TID,
	COL_COMM,
	COL_DISK,
	COL_PARTITION,
	COL_OP,
	COL_OP_LETTER,
	COL_SECTOR,
	COL_SECTOR_TEXT,
	COL_BYTES,
	COL_PATTERN_LETTER,
	COL_QUEUE,
	COL_LATENCY,
	COL_PATTERN,
	COL_FLAGS,
	COL_FLAGS_TEXT,
	COL_ERROR,
	COL_ERROR_TEXT,
	COL_FILE,
	COL_FILE_TEXT,
	COL_VIA,
	COL_KIND,
	COL_FILE_IN_FS,
	COL_DELETED,
	COL_SEVERAL_FILES,
	COL_SEVERAL_OWNERS,
	COL_SLICE,
	COLUMNS
};

/* Even without --long, a row that has an error ends with it. */
#define ROWS_ERROR (1 << 3)

static const struct column columns[COLUMNS] = {
	[COL_WHO] = { NULL, "COMM", -14, .clip = 14 },
	[COL_WHO_PID] = { NULL, "PID", -7 },
	[COL_PID] = { "pid" },
	[COL_TID] = { "tid" },
	[COL_COMM] = { "comm" },
	[COL_DISK] = { "disk", "DISK", -9, .role = ROLE_DISK },
	[COL_PARTITION] = { "partition" },
	[COL_OP] = { "op", .role = ROLE_NAME },
	[COL_OP_LETTER] = { NULL, "T", -1 },
	[COL_SECTOR] = { "sector" },
	[COL_SECTOR_TEXT] = { NULL, "SECTOR", -10 },
	[COL_BYTES] = { "bytes", "BYTES", -7 },
	[COL_PATTERN_LETTER] = { NULL, "P", -1, .when = ROWS_PATTERN },
	[COL_QUEUE] = { "queue_ns", "QUE(ms)", 7, .scale = 6, .decimals = 2, .when = ROWS_QUEUE },
	[COL_LATENCY] = { "latency_ns", "LAT(ms)", 7, .scale = 6, .decimals = 2 },
	[COL_PATTERN] = { "pattern" },
	[COL_FLAGS] = { "flags" },
	[COL_FLAGS_TEXT] = { NULL, "FLAGS", -28, .when = ROWS_LONG },
	[COL_ERROR] = { "error" },
	[COL_ERROR_TEXT] = { NULL, "ERROR", -5, .when = ROWS_LONG | ROWS_ERROR },
	[COL_FILE] = { "file" },
	[COL_FILE_TEXT] = { NULL, "FILE", .when = ROWS_LONG },
	[COL_VIA] = { "via" },
	[COL_KIND] = { "kind" },
	[COL_FILE_IN_FS] = { "file_in_fs" },
	[COL_DELETED] = { "deleted" },
	[COL_SEVERAL_FILES] = { "several_files" },
	[COL_SEVERAL_OWNERS] = { "several_owners" },
	[COL_SLICE] = { .role = ROLE_ELAPSED },
};

static const struct {
	const char *name, *letter;
} ops[BIO_OPS] = {
	[BIO_OP_OTHER] = { "other", "O" },
	[BIO_OP_READ] = { "read", "R" },
	[BIO_OP_WRITE] = { "write", "W" },
	[BIO_OP_FLUSH] = { "flush", "F" },
	[BIO_OP_DISCARD] = { "discard", "D" },
	[BIO_OP_WRITE_ZEROES] = { "write_zeroes", "Z" },
	[BIO_OP_SECURE_ERASE] = { "secure_erase", "E" },
	[BIO_OP_ZONE_APPEND] = { "zone_append", "W" },
	[BIO_OP_ZONE_OPEN] = { "zone_open", "O" },
	[BIO_OP_ZONE_CLOSE] = { "zone_close", "O" },
	[BIO_OP_ZONE_FINISH] = { "zone_finish", "O" },
	[BIO_OP_ZONE_RESET] = { "zone_reset", "O" },
	[BIO_OP_ZONE_RESET_ALL] = { "zone_reset_all", "O" },
};

static const struct {
	const char *name, *label;
} kinds[] = {
	[BIO_KIND_UNKNOWN] = { NULL, "[unknown]" },
	[BIO_KIND_DATA] = { "data", "[unknown]" },
	[BIO_KIND_WRITEBACK] = { "writeback", "[writeback]" },
	[BIO_KIND_PRE_TRACE] = { "pre-trace", "[pre-trace]" },
	[BIO_KIND_METADATA] = { "metadata", "[metadata]" },
	[BIO_KIND_JOURNAL] = { "journal", "[journal]" },
	[BIO_KIND_SWAP] = { "swap", "[swap]" },
	[BIO_KIND_LOOP] = { "loop", "[loop]" },
	[BIO_KIND_KERNEL] = { "kernel", "[kernel]" },
	[BIO_KIND_MERGED] = { "merged", "[merged]" },
};

/* The low bits of enum bio_flag. */
static const char *const flag_names[] = { "sync",    "readahead", "preflush", "fua",
					  "implied", "stacked",	  "requeued", "partial" };

const char *kind_name(unsigned int kind)
{
	return kinds[kind].name;
}

const char *kind_label(unsigned int kind)
{
	return kinds[kind].label;
}

void file_describe(struct strbuf *text, const char *path, const char *in_fs, bool deleted)
{
	text->len = 0;
	strbuf_puts(text, path ? "" : "...");
	strbuf_puts(text, path ?: in_fs);
	strbuf_puts(text, deleted ? " (deleted)" : "");
}

void rows_init(struct rows *rows, struct output *out, unsigned int shown, enum table_time time)
{
	*rows = (struct rows){ .table = { TABLE(out, NULL, columns), .shown = shown,
					  .time = time } };
}

void rows_deinit(struct rows *rows)
{
	strbuf_deinit(&rows->flags);
	strbuf_deinit(&rows->flags_text);
	strbuf_deinit(&rows->file);
	strbuf_deinit(&rows->partition);
}

static struct cell cell_comm(const char comm[COMM_SIZE])
{
	return comm[0] ? cell_chars(comm, COMM_SIZE) : CELL_NONE;
}

static struct cell cell_pattern(const struct bio_event *io, const char *sequential,
				const char *random)
{
	if (io->event.flags & BIO_SEQUENTIAL)
		return cell_string(sequential);
	return io->event.flags & BIO_RANDOM ? cell_string(random) : CELL_NONE;
}

/* vda1, but nvme0n1p1. */
static struct cell cell_partition(struct strbuf *name, const struct bio_event *io)
{
	if (!io->partition)
		return CELL_NONE;
	name->len = 0;
	strbuf_put(name, io->disk, strnlen(io->disk, sizeof(io->disk)));
	strbuf_fill(name, 'p', name->len && isdigit((unsigned char)name->data[name->len - 1]));
	strbuf_put_uint(name, io->partition);
	return cell_chars(name->data, name->len);
}

static void put_flag(struct strbuf *text, const char *name, char end)
{
	strbuf_puts(text, name);
	strbuf_putc(text, end);
}

static void put_flags(struct strbuf *text, const struct bio_event *io, char end)
{
	for (size_t bit = 0; bit < ARRAY_SIZE(flag_names); bit++)
		if (io->event.flags & 1 << bit)
			put_flag(text, flag_names[bit], end);
}

static void fill_keys(struct rows *rows, const struct bio_event *io, const struct file_name *file,
		      struct cell *cells)
{
	const struct bio_owner *owner = &io->cause.owner;

	if (owner->pid) {
		cells[COL_PID] = cell_uint(owner->pid);
		cells[COL_TID] = cell_uint(owner->tid);
	}
	cells[COL_COMM] = cell_comm(owner->comm);
	cells[COL_PARTITION] = cell_partition(&rows->partition, io);
	cells[COL_OP] = cell_string(ops[io->op].name);
	if (io->op != BIO_OP_FLUSH)
		cells[COL_SECTOR] = cell_uint(io->sector);
	cells[COL_PATTERN] = cell_pattern(io, "sequential", "random");
	cells[COL_VIA] = cell_comm(io->cause.via);
	cells[COL_KIND] = cell_string(kind_name(io->cause.kind));
	rows->flags.len = 0;
	put_flags(&rows->flags, io, '\0');
	cells[COL_FLAGS] = cell_list(strbuf_str(&rows->flags), rows->flags.len);
	if (file) {
		cells[COL_FILE] = cell_string(file->path);
		cells[COL_FILE_IN_FS] = cell_string(file->path ? NULL : file->in_fs);
	}
	cells[COL_DELETED] = cell_bool(io->cause.deleted);
	cells[COL_SEVERAL_FILES] = cell_bool(io->file_bytes < io->bytes);
	cells[COL_SEVERAL_OWNERS] = cell_bool(io->owner_bytes < io->bytes);
}

static void fill_long_text(struct rows *rows, const struct bio_event *io,
			   const struct file_name *file, struct cell *cells)
{
	struct strbuf *flags = &rows->flags_text;

	flags->len = 0;
	if (io->cause.kind > BIO_KIND_DATA)
		put_flag(flags, kind_name(io->cause.kind), ',');
	put_flags(flags, io, ',');
	if (io->owner_bytes < io->bytes)
		put_flag(flags, "several-owners", ',');
	if (io->cause.via[0]) {
		strbuf_puts(flags, "via=");
		strbuf_put(flags, io->cause.via, strnlen(io->cause.via, COMM_SIZE));
		strbuf_putc(flags, ',');
	}
	if (flags->len)
		cells[COL_FLAGS_TEXT] = cell_chars(flags->data, flags->len - 1);

	if (!file)
		return;
	file_describe(&rows->file, file->path, file->in_fs, io->cause.deleted);
	strbuf_puts(&rows->file, io->file_bytes < io->bytes ? " (and others)" : "");
	cells[COL_FILE_TEXT] = cell_chars(rows->file.data, rows->file.len);
}

static void fill_text(struct rows *rows, const struct bio_event *io, const struct file_name *file,
		      struct cell *cells)
{
	const struct bio_owner *owner = &io->cause.owner;

	cells[COL_WHO] = owner->comm[0] ? cell_chars(owner->comm, COMM_SIZE) :
					  cell_string(kind_label(io->cause.kind));
	cells[COL_WHO_PID] = cell_uint(owner->pid);
	cells[COL_OP_LETTER] = cell_chars(ops[io->op].letter, 1);
	cells[COL_PATTERN_LETTER] = cell_pattern(io, "S", "R");
	if (rows->table.shown & ROWS_LONG)
		fill_long_text(rows, io, file, cells);
}

void rows_print(struct rows *rows, uint64_t time, const struct bio_event *io,
		const struct file_name *file, bool stuck)
{
	struct table *table = &rows->table;
	struct cell cells[COLUMNS] = {
		[COL_DISK] = cell_chars(io->disk, sizeof(io->disk)),
		[COL_SECTOR_TEXT] = cell_uint(io->op == BIO_OP_FLUSH ? 0 : io->sector),
		[COL_BYTES] = cell_uint(io->bytes),
		[COL_ERROR] = cell_string(io->error ? strerrorname_np(io->error) : NULL),
	};
	uint64_t latency;

	if (io_latency(io, &latency))
		cells[COL_LATENCY] = cell_uint(latency);
	if (!stuck)
		cells[COL_SLICE] = cell_uint(cells[COL_LATENCY].uint);
	cells[COL_ERROR_TEXT] = stuck ? cell_string("STUCK") : cells[COL_ERROR];
	if (io->queued)
		cells[COL_QUEUE] = cell_uint(io->issued - MIN(io->queued, io->issued));
	if (output_wants_keys(&table->out->options))
		fill_keys(rows, io, file, cells);
	if (table_sink(table) == &text_sink)
		fill_text(rows, io, file, cells);
	if (stuck && io->op == BIO_OP_OTHER && !io->queued)
		cells[COL_OP] = cells[COL_OP_LETTER] = cells[COL_SECTOR] = cells[COL_SECTOR_TEXT] =
			cells[COL_BYTES] = CELL_NONE;

	table->type = stuck ? "stuck" : "bio";
	table->shown = (table->shown & ~ROWS_ERROR) | (io->error || stuck ? ROWS_ERROR : 0);
	(rows->only_stuck && !stuck ? table_row_tee : table_row)(table, time, cells);
}
