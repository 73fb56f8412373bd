#include "cmd/syscalls/print/summary.h"

#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/out/sink.h"

/* With more files or processes than this, the small ones are added up in one row. */
#define GROUPS_MAX 32768
/* For the rule under the last column, which one long path would stretch. */
#define RULE_MAX 32

/* A file or a process. */
struct group {
	struct sys_usage usage;
	size_t place; /* by its first call */
	bool is_large;
	/* Of a process. */
	pid_t pid;
	bool has_ended;
	char comm[COMM_SIZE];

	UT_hash_handle hh;
	char key[]; /* a file's name and a NUL, or a pid */
};

struct sys_summary {
	const struct sys_summary_format *format;
	struct sys_usage totals[ABI_COUNT][SYS_INDEX_LIMIT + 1]; /* the last: unknown calls */
	struct group *groups;
	struct group *others; /* it has no key, and is in no table */
	size_t groups_made, groups_folded;
};

struct row {
	const char *name;
	struct sys_usage total;
	size_t place;	     /* by number */
	struct group *group; /* with --by */
};

typedef VEC(struct row) rowvec;

static const struct {
	const char *title;
	int width;
} columns[SYS_COLUMNS] = {
	[SYS_COLUMN_PERCENT] = { "% time", 6 },
	[SYS_COLUMN_TIME] = { "seconds", 11 },
	[SYS_COLUMN_SHORTEST] = { "shortest", 8 },
	[SYS_COLUMN_LONGEST] = { "longest", 8 },
	[SYS_COLUMN_AVERAGE] = { "usecs/call", 11 },
	[SYS_COLUMN_CALLS] = { "calls", 9 },
	[SYS_COLUMN_ERRORS] = { "errors", 9 },
	[SYS_COLUMN_BYTES] = { "bytes", 13 },
	[SYS_COLUMN_NAME] = { NULL, 16 },
	[SYS_COLUMN_WALL_TIME] = { "wall-total", 11 },
	[SYS_COLUMN_WALL_SHORTEST] = { "wall-min", 8 },
	[SYS_COLUMN_WALL_LONGEST] = { "wall-max", 8 },
	[SYS_COLUMN_WALL_AVERAGE] = { "wall-avg", 11 },
};

struct sys_summary *sys_summary_new(const struct sys_summary_format *format)
{
	struct sys_summary *summary = xnew(struct sys_summary);

	summary->format = format;
	summary->others = xnew(struct group);
	return summary;
}

void sys_summary_free(struct sys_summary *summary)
{
	if (!summary)
		return;
	hash_release(summary->groups, free);
	free(summary->others);
	free(summary);
}

static void merge_net(struct sys_total *sum, struct sys_total net, uint64_t overhead)
{
	net.time -= overhead > net.time / net.calls ? net.time : overhead * net.calls;
	net.shortest -= MIN(net.shortest, overhead);
	net.longest -= MIN(net.longest, overhead);
	sys_total_add(sum, &net);
}

static void merge(struct sys_usage *sum, const struct sys_usage *more, uint64_t overhead)
{
	merge_net(&sum->chosen, more->chosen, overhead);
	merge_net(&sum->wall, more->wall, overhead);
	sum->bytes += more->bytes;
}

void sys_summary_add(struct sys_summary *summary, enum abi abi, uint64_t index,
		     const struct sys_usage *usage)
{
	if (index >= SYS_INDEX_LIMIT || !sys_call_by_index(abi, index))
		index = SYS_INDEX_LIMIT;
	merge(&summary->totals[abi][index], usage, summary->format->overhead);
}

static uint64_t value_of(const struct sys_usage *times, enum sys_column column)
{
	const struct sys_total *total = sys_column_is_wall(column) ? &times->wall : &times->chosen;

	switch (column) {
	case SYS_COLUMN_PERCENT:
	case SYS_COLUMN_TIME:
	case SYS_COLUMN_WALL_TIME:
		return total->time;
	case SYS_COLUMN_SHORTEST:
	case SYS_COLUMN_WALL_SHORTEST:
		return total->shortest;
	case SYS_COLUMN_LONGEST:
	case SYS_COLUMN_WALL_LONGEST:
		return total->longest;
	case SYS_COLUMN_AVERAGE:
	case SYS_COLUMN_WALL_AVERAGE:
		return total->time / total->calls;
	case SYS_COLUMN_CALLS:
		return total->calls;
	case SYS_COLUMN_ERRORS:
		return total->errors;
	case SYS_COLUMN_BYTES:
		return times->bytes;
	default:
		return 0;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	enum sys_column sort = *(const enum sys_column *)context;
	const struct row *a = left, *b = right;
	uint64_t of_a = value_of(&a->total, sort), of_b = value_of(&b->total, sort);

	if (sort == SYS_COLUMN_NAME)
		return strcmp(a->name, b->name) ?: COMPARE(a->place, b->place);
	return COMPARE(of_b, of_a) ?: COMPARE(a->place, b->place);
}

static void sort_rows(rowvec *rows, enum sys_column sort)
{
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, &sort);
}

static void list_rows(const struct sys_summary *summary, enum abi abi, rowvec *rows)
{
	for (unsigned int index = 0; index <= SYS_INDEX_LIMIT; index++) {
		const struct sys_usage *total = &summary->totals[abi][index];

		if (total->chosen.calls)
			vec_push(rows,
				 { index < SYS_INDEX_LIMIT ? sys_call_by_index(abi, index)->name :
							     "unknown",
				   *total, index });
	}
}

static void list_groups(const struct sys_summary *summary, rowvec *rows)
{
	for (struct group *group = summary->groups; group; group = group->hh.next)
		vec_push(rows, { summary->format->by == SYS_BY_FILE ? group->key : group->comm,
				 group->usage, group->place, group });
}

static void fold_small_groups(struct sys_summary *summary)
{
	const enum sys_column measures[] = { SYS_COLUMN_TIME, SYS_COLUMN_BYTES, SYS_COLUMN_CALLS,
					     summary->format->sort };
	_cleanup_(vec_deinitp) rowvec rows = {};

	list_groups(summary, &rows);
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++) {
		sort_rows(&rows, measures[i]);
		for (size_t rank = 0; rank < MIN(rows.count, GROUPS_MAX / 8); rank++)
			rows.items[rank].group->is_large = true;
	}
	vec_for_each(row, &rows) {
		if (TAKE(row->group->is_large, false))
			continue;
		merge(&summary->others->usage, &row->total, 0);
		summary->groups_folded++;
		HASH_DEL(summary->groups, row->group);
		free(row->group);
	}
}

static struct group *get_group(struct sys_summary *summary, const void *key, size_t size)
{
	struct group *group;

	HASH_FIND(hh, summary->groups, key, size, group);
	if (group)
		return group;
	if (HASH_COUNT(summary->groups) >= GROUPS_MAX)
		fold_small_groups(summary);
	group = xcalloc(1, sizeof(*group) + size + 1);
	group->place = summary->groups_made++;
	memcpy(group->key, key, size);
	HASH_ADD_KEYPTR(hh, summary->groups, group->key, size, group);
	return group;
}

void sys_summary_add_file(struct sys_summary *summary, const struct strbuf *name,
			  const struct sys_usage *usage)
{
	merge(&get_group(summary, name->data ?: "", name->len)->usage, usage,
	      summary->format->overhead);
}

void sys_summary_add_process(struct sys_summary *summary, pid_t pid, pid_t tid,
			     const char comm[COMM_SIZE], const struct sys_usage *usage)
{
	struct group *group = get_group(summary, &pid, sizeof(pid));

	if (group->has_ended && tid == pid) {
		/* It stays, under a key that no pid has. */
		HASH_DEL(summary->groups, group);
		HASH_ADD(hh, summary->groups, place, sizeof(group->place), group);
		group = get_group(summary, &pid, sizeof(pid));
	}
	if (tid == pid || !group->pid)
		memcpy(group->comm, comm, COMM_SIZE);
	group->pid = pid;
	merge(&group->usage, usage, summary->format->overhead);
}

void sys_summary_end_process(struct sys_summary *summary, pid_t pid)
{
	struct group *group = NULL;

	if (summary->format->by == SYS_BY_PROCESS)
		HASH_FIND(hh, summary->groups, &pid, sizeof(pid), group);
	if (group)
		group->has_ended = true;
}

/* The destination, if the row is that of a copy. */
static const char *second_file(const struct row *row)
{
	size_t size = strlen(row->name);

	return row->group && !row->group->pid && size < row->group->hh.keylen ?
		       row->name + size + 1 :
		       NULL;
}

static void write_name(struct strbuf *buf, const struct row *row)
{
	pid_t pid = row->group ? row->group->pid : 0;

	strbuf_puts_escaped(buf, *row->name || pid ? row->name : "[no file]");
	if (pid)
		strbuf_printf(buf, " [%d]", pid);
	if (second_file(row)) {
		strbuf_puts(buf, " -> ");
		strbuf_puts_escaped(buf, second_file(row));
	}
}

static void write_value(struct strbuf *buf, const struct row *row, enum sys_column column,
			const struct row *sum)
{
	uint64_t value = value_of(&row->total, column);

	if (column == SYS_COLUMN_NAME)
		write_name(buf, row);
	else if (column == SYS_COLUMN_PERCENT && row == sum)
		strbuf_puts(buf, "100.00");
	else if (column == SYS_COLUMN_PERCENT)
		strbuf_printf(buf, "%.2f", 100.0 * value / MAX(sum->total.chosen.time, 1));
	else if (column == SYS_COLUMN_AVERAGE || column == SYS_COLUMN_WALL_AVERAGE)
		strbuf_put_uint(buf, value / NS_PER_US);
	else if (column != SYS_COLUMN_CALLS && column != SYS_COLUMN_ERRORS &&
		 column != SYS_COLUMN_BYTES)
		strbuf_put_fixed(buf, value, 9, 6);
	else if (value)
		strbuf_put_uint(buf, value);
}

struct layout {
	const enum sys_column *order;
	const char *name_title;
	int widths[SYS_COLUMNS];
	struct row sum;
	struct strbuf cell;
};

enum line_kind {
	LINE_TITLES,
	LINE_RULE,
	LINE_ROW,
};

static void widen(struct layout *layout, const struct row *row)
{
	for (const enum sys_column *column = layout->order; *column; column++) {
		layout->cell.len = 0;
		write_value(&layout->cell, row, *column, &layout->sum);
		layout->widths[*column] = MAX(layout->widths[*column],
					      MAX(columns[*column].width, (int)layout->cell.len));
	}
}

static void write_line(struct strbuf *buf, struct layout *layout, enum line_kind kind,
		       const struct row *row)
{
	for (const enum sys_column *column = layout->order; *column; column++) {
		int width = layout->widths[*column];

		layout->cell.len = 0;
		if (kind == LINE_TITLES)
			strbuf_puts(&layout->cell, columns[*column].title ?: layout->name_title);
		else if (kind == LINE_RULE)
			strbuf_fill(&layout->cell, '-', column[1] ? width : MIN(width, RULE_MAX));
		else
			write_value(&layout->cell, row, *column, &layout->sum);
		if (*column == SYS_COLUMN_NAME)
			width = column[1] ? -width : 0;
		strbuf_printf(buf, "%*s%c", width, strbuf_str(&layout->cell),
			      column[1] ? ' ' : '\n');
	}
}

static void print_table(const struct sys_summary *summary, const rowvec *rows, struct strbuf *buf)
{
	static const char *const titles[] = {
		[SYS_BY_CALL] = "syscall", [SYS_BY_FILE] = "file", [SYS_BY_PROCESS] = "process"
	};
	struct layout layout = { summary->format->columns, titles[summary->format->by],
				 .sum.name = "total" };

	vec_for_each(row, rows)
		merge(&layout.sum.total, &row->total, 0);
	vec_for_each(row, rows)
		widen(&layout, row);
	widen(&layout, &layout.sum);

	write_line(buf, &layout, LINE_TITLES, NULL);
	write_line(buf, &layout, LINE_RULE, NULL);
	vec_for_each(row, rows)
		write_line(buf, &layout, LINE_ROW, row);
	write_line(buf, &layout, LINE_RULE, NULL);
	write_line(buf, &layout, LINE_ROW, &layout.sum);
	strbuf_deinit(&layout.cell);
}

static void print_records(const rowvec *rows, enum sys_summary_by by, enum abi abi,
			  struct output *out, uint64_t time)
{
	static const struct column keys[] = {
		{ "name" },   { "abi" },   { "calls" }, { "errors" },  { "total_ns" }, { "min_ns" },
		{ "max_ns" }, { "bytes" }, { "file" },	{ "to_file" }, { "pid" },      { "comm" },
	};
	struct table table = { TABLE(out, "summary", keys) };

	vec_for_each(row, rows) {
		const struct sys_total *total = &row->total.chosen;
		const struct group *group = row->group;
		pid_t pid = group ? group->pid : 0;

		table_row(&table, time,
			  (struct cell[]){
				  cell_string(group ? NULL : row->name),
				  cell_string(group ? NULL : abi_name(abi)),
				  cell_uint(total->calls), cell_uint(total->errors),
				  cell_uint(total->time), cell_uint(total->shortest),
				  cell_uint(total->longest),
				  group ? cell_uint(row->total.bytes) : CELL_NONE,
				  cell_string(by == SYS_BY_FILE && *row->name ? row->name : NULL),
				  cell_string(second_file(row)), pid ? cell_uint(pid) : CELL_NONE,
				  cell_string(by == SYS_BY_PROCESS ? row->name : NULL) });
	}
}

void sys_summary_print(struct sys_summary *summary, struct output *out, uint64_t time)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		_cleanup_(vec_deinitp) rowvec rows = {};

		list_rows(summary, abi, &rows);
		/* Files and processes are the same for every ABI. */
		if (!abi)
			list_groups(summary, &rows);
		if (!abi && summary->groups_folded)
			vec_push(&rows,
				 { "[others]", summary->others->usage, SIZE_MAX, summary->others });
		sort_rows(&rows, summary->format->sort);
		if (out->options.json) {
			print_records(&rows, summary->format->by, abi, out, time);
		} else if (rows.count) {
			if (abi)
				strbuf_printf(&out->buf,
					      "System call usage summary for %u bit mode:\n",
					      8 * abi_word(abi));
			print_table(summary, &rows, &out->buf);
		}
	}
	if (summary->groups_folded && !out->options.json && !output_flush(out))
		log_note(
			"there were more than %d rows, so %zu small ones went into [others]. One that came up again has only its later calls.",
			GROUPS_MAX, summary->groups_folded);
}
