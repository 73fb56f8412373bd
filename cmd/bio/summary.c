#include "cmd/bio/summary.h"

#include "cmd/bio/histogram.h"
#include "cmd/bio/rows.h"
#include "core/base/log.h"

#include <inttypes.h>

/* The histogram's first line ends here, and each further one twice as far. */
#define FIRST_LINE_NS 1024
#define BAR "****************************************"

struct process_key {
	uint32_t pid, kind; /* a kind only in place of a process */
	char name[COMM_SIZE];
};

struct disk_summary {
	char name[BIO_DISK_SIZE];
	struct usage usage;
	uint64_t errors;
	UT_hash_handle hh;
	struct histogram latencies;
};

static void charge(struct usage *usage, const struct bio_event *io, uint32_t ops, uint32_t bytes)
{
	usage->ops += ops;
	if (io->op == BIO_OP_READ)
		usage->read_bytes += bytes;
	else if (bio_moves_data(io))
		usage->write_bytes += bytes;
}

static void add_to_disk(struct io_summary *summary, const struct bio_event *io)
{
	size_t len = strnlen(io->disk, sizeof(io->disk) - 1);
	struct disk_summary *disk;
	uint64_t latency;

	HASH_FIND(hh, summary->disks, io->disk, len, disk);
	if (!disk) {
		disk = xnew(struct disk_summary);
		memcpy(disk->name, io->disk, len);
		HASH_ADD(hh, summary->disks, name, len, disk);
	}
	charge(&disk->usage, io, 1, io->bytes);
	disk->errors += io->error != 0;
	if (io_latency(io, &latency))
		histogram_add(&disk->latencies, latency);
}

static void add_to_process(struct io_summary *summary, const struct bio_event *io)
{
	const struct bio_owner *owner = &io->cause.owner;
	struct process_key key = { .pid = owner->pid, .kind = owner->comm[0] ? 0 : io->cause.kind };

	memcpy(key.name, owner->process, strnlen(owner->process, sizeof(key.name)));
	charge(&topn_entry(&summary->processes, &key, sizeof(key))->usage, io, 1, io->owner_bytes);
	if (io->owner_bytes < io->bytes) {
		key = (struct process_key){ .kind = BIO_KIND_MERGED };
		charge(&topn_entry(&summary->processes, &key, sizeof(key))->usage, io, 0,
		       io->bytes - io->owner_bytes);
	}
}

static void add_to_file(struct io_summary *summary, const struct bio_event *io,
			const struct file_name *file)
{
	const char *merged = kind_label(BIO_KIND_MERGED);
	struct topn_entry *entry;

	file_describe(&summary->text, file->path, file->in_fs, false);
	entry = topn_entry(&summary->files, summary->text.data, summary->text.len);
	entry->marked = io->cause.deleted;
	charge(&entry->usage, io, 1, io->file_bytes);
	if (io->file_bytes < io->bytes)
		charge(&topn_entry(&summary->files, merged, strlen(merged))->usage, io, 0,
		       io->bytes - io->file_bytes);
}

void io_summary_add(struct io_summary *summary, const struct bio_event *io,
		    const struct file_name *file)
{
	add_to_disk(summary, io);
	if (!bio_counts(io, summary->only_device))
		return;
	charge(&summary->total, io, 1, io->bytes);
	add_to_process(summary, io);
	if (file)
		add_to_file(summary, io, file);
}

/* clang-format off */
#define USAGE_COLUMNS \
	{ "ops", "OPS", 9 }, { "bytes", "BYTES", 13 }, \
	{ "read_bytes", "READ", 13 }, { "write_bytes", "WRITTEN", 13 }
#define USAGE_CELLS(usage) \
	cell_uint((usage)->ops), cell_uint(usage_bytes(usage)), \
	cell_uint((usage)->read_bytes), cell_uint((usage)->write_bytes)
#define TIME_COLUMN(key, title, places) { key, title, 10, .scale = 6, .decimals = places }
/* clang-format on */

static struct table begin(struct table table)
{
	strbuf_fill(&table.out->buf, '\n', table_sink(&table) == &text_sink);
	table_header(&table);
	return table;
}

static void print_total(const struct io_summary *summary, struct output *out, uint64_t time)
{
	static const struct column columns[] = { USAGE_COLUMNS, { NULL, "" } };
	struct table table = begin((struct table){ TABLE(out, "summary", columns) });

	table_row(&table, time,
		  (struct cell[]){ USAGE_CELLS(&summary->total), cell_string("total") });
}

static void print_processes(struct io_summary *summary, struct output *out, uint64_t time,
			    size_t count)
{
	static const struct column columns[] = {
		USAGE_COLUMNS, { "pid", "PID", -7 }, { NULL, "COMM" }, { "comm" }, { "kind" },
	};
	struct table table = begin((struct table){ TABLE(out, "summary_process", columns) });
	_cleanup_(vec_deinitp) topn_entryvec top = {};

	topn_list(&summary->processes, count, &top);
	vec_for_each(entry, &top) {
		const struct process_key *key = (void *)(*entry)->key;
		struct cell comm = cell_chars(key->name[0] ? key->name : NULL, COMM_SIZE);
		struct cell label = cell_string(kind_label(key->kind));

		table_row(&table, time,
			  (struct cell[]){ USAGE_CELLS(&(*entry)->usage),
					   key->pid ? cell_uint(key->pid) : CELL_NONE,
					   key->name[0] ? comm : label, comm,
					   cell_string(kind_name(key->kind)) });
	}
}

static void print_files(struct io_summary *summary, struct output *out, uint64_t time, size_t count)
{
	static const struct column columns[] = {
		USAGE_COLUMNS, { NULL, "FILE" }, { "file" }, { "file_in_fs" }, { "deleted" },
	};
	struct table table = begin((struct table){ TABLE(out, "summary_file", columns) });
	_cleanup_(vec_deinitp) topn_entryvec top = {};

	topn_list(&summary->files, count, &top);
	vec_for_each(entry, &top) {
		const char *key = (*entry)->key;

		file_describe(&summary->text, key, NULL, (*entry)->marked);
		table_row(&table, time,
			  (struct cell[]){ USAGE_CELLS(&(*entry)->usage),
					   cell_string(strbuf_str(&summary->text)),
					   cell_string(key[0] == '/' ? key : NULL),
					   cell_string(key[0] == '.' ? strchr(key, '/') : NULL),
					   cell_bool((*entry)->marked) });
	}
}

static struct cell cell_percentile(const struct histogram *histogram, unsigned int percent)
{
	return histogram->count ? cell_uint(histogram_percentile(histogram, percent)) : CELL_NONE;
}

static void print_disks(const struct io_summary *summary, struct output *out, uint64_t time)
{
	static const struct column columns[] = {
		USAGE_COLUMNS,
		{ "disk", "DISK", -9 },
		{ "errors", "ERRORS", 6 },
		TIME_COLUMN("p50_ns", "P50(ms)", 2),
		TIME_COLUMN("p99_ns", "P99(ms)", 2),
		TIME_COLUMN("max_ns", "MAX(ms)", 2),
	};
	struct table table = begin((struct table){ TABLE(out, "summary_disk", columns) });

	for (const struct disk_summary *disk = summary->disks; disk; disk = disk->hh.next)
		table_row(&table, time,
			  (struct cell[]){ USAGE_CELLS(&disk->usage), cell_string(disk->name),
					   cell_uint(disk->errors),
					   cell_percentile(&disk->latencies, 50),
					   cell_percentile(&disk->latencies, 99),
					   cell_percentile(&disk->latencies, 100) });
}

static uint64_t line_end(uint64_t from)
{
	return 2 * from ?: FIRST_LINE_NS;
}

static void print_histogram(const struct disk_summary *disk, struct output *out, uint64_t time)
{
	static const struct column columns[] = {
		{ "disk", "DISK", -9 },
		TIME_COLUMN("from_ns", "FROM(ms)", 3),
		TIME_COLUMN("to_ns", "TO(ms)", 3),
		{ "ops", "OPS", 9 },
		{ NULL, "" },
	};
	struct table table = begin((struct table){ TABLE(out, "summary_latency", columns) });
	const struct histogram *latencies = &disk->latencies;
	uint64_t first = 0, most = 1;

	while (!histogram_between(latencies, first, line_end(first)))
		first = line_end(first);
	for (uint64_t from = first; from <= latencies->max; from = line_end(from))
		most = MAX(most, histogram_between(latencies, from, line_end(from)));
	for (uint64_t from = first; from <= latencies->max; from = line_end(from)) {
		uint64_t ops = histogram_between(latencies, from, line_end(from));

		table_row(&table, time,
			  (struct cell[]){
				  cell_string(disk->name), cell_uint(from),
				  cell_uint(line_end(from)), cell_uint(ops),
				  cell_chars("|" BAR, 1 + howmany(ops * strlen(BAR), most)) });
	}
}

static int by_name(const struct disk_summary *a, const struct disk_summary *b)
{
	return strverscmp(a->name, b->name);
}

static void mention_evicted(const struct topn *topn, const char *what)
{
	if (topn->evicted)
		log_note(
			"there were more than %d %s, so %" PRIu64
			" small ones were dropped on the way. Their figures may be too low; the total is right.",
			TOPN_LIMIT, what, topn->evicted);
}

void io_summary_print(struct io_summary *summary, struct output *out, uint64_t time, size_t top)
{
	HASH_SORT(summary->disks, by_name);
	print_total(summary, out, time);
	print_processes(summary, out, time, top);
	print_files(summary, out, time, top);
	print_disks(summary, out, time);
	for (const struct disk_summary *disk = summary->disks; disk; disk = disk->hh.next)
		if (disk->latencies.count)
			print_histogram(disk, out, time);
	mention_evicted(&summary->processes, "processes");
	mention_evicted(&summary->files, "files");
}

void io_summary_deinit(struct io_summary *summary)
{
	topn_deinit(&summary->processes);
	topn_deinit(&summary->files);
	hash_release(summary->disks, free);
	strbuf_deinit(&summary->text);
}
