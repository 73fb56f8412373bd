#include "cmd/syscalls/print/summary.h"

#include "core/out/sink.h"

struct times {
	struct sys_total chosen, wall;
};

struct sys_summary {
	const struct sys_summary_format *format;
	struct times totals[ABI_COUNT][SYS_INDEX_LIMIT + 1]; /* the last: unknown calls */
};

struct row {
	const char *name;
	struct times total;
	size_t place; /* by number */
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
	[SYS_COLUMN_NAME] = { "syscall", 16 },
	[SYS_COLUMN_WALL_TIME] = { "wall-total", 11 },
	[SYS_COLUMN_WALL_SHORTEST] = { "wall-min", 8 },
	[SYS_COLUMN_WALL_LONGEST] = { "wall-max", 8 },
	[SYS_COLUMN_WALL_AVERAGE] = { "wall-avg", 11 },
};

struct sys_summary *sys_summary_new(const struct sys_summary_format *format)
{
	struct sys_summary *summary = xnew(struct sys_summary);

	summary->format = format;
	return summary;
}

static void merge_net(struct sys_total *sum, struct sys_total net, uint64_t overhead)
{
	net.time -= overhead > net.time / net.calls ? net.time : overhead * net.calls;
	net.shortest -= MIN(net.shortest, overhead);
	net.longest -= MIN(net.longest, overhead);
	sys_total_add(sum, &net);
}

void sys_summary_add(struct sys_summary *summary, enum abi abi, uint64_t index,
		     const struct sys_total *total, const struct sys_total *wall)
{
	if (index >= SYS_INDEX_LIMIT || !sys_call_by_index(abi, index))
		index = SYS_INDEX_LIMIT;
	merge_net(&summary->totals[abi][index].chosen, *total, summary->format->overhead);
	merge_net(&summary->totals[abi][index].wall, *wall, summary->format->overhead);
}

static uint64_t value_of(const struct times *times, enum sys_column column)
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
		return strcmp(a->name, b->name);
	return COMPARE(of_b, of_a) ?: COMPARE(a->place, b->place);
}

static void list_rows(const struct sys_summary *summary, enum abi abi, rowvec *rows)
{
	for (unsigned int index = 0; index <= SYS_INDEX_LIMIT; index++) {
		const struct times *total = &summary->totals[abi][index];

		if (total->chosen.calls)
			vec_push(rows,
				 { index < SYS_INDEX_LIMIT ? sys_call_by_index(abi, index)->name :
							     "unknown",
				   *total, index });
	}
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows,
			(void *)&summary->format->sort);
}

static void write_value(struct strbuf *buf, const struct row *row, enum sys_column column,
			const struct row *sum)
{
	uint64_t value = value_of(&row->total, column);

	if (column == SYS_COLUMN_NAME)
		strbuf_puts(buf, row->name);
	else if (column == SYS_COLUMN_PERCENT && row == sum)
		strbuf_puts(buf, "100.00");
	else if (column == SYS_COLUMN_PERCENT)
		strbuf_printf(buf, "%.2f", 100.0 * value / MAX(sum->total.chosen.time, 1));
	else if (column == SYS_COLUMN_AVERAGE || column == SYS_COLUMN_WALL_AVERAGE)
		strbuf_put_uint(buf, value / NS_PER_US);
	else if (column != SYS_COLUMN_CALLS && column != SYS_COLUMN_ERRORS)
		strbuf_put_fixed(buf, value, 9, 6);
	else if (value)
		strbuf_put_uint(buf, value);
}

struct layout {
	const enum sys_column *order;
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
			strbuf_puts(&layout->cell, columns[*column].title);
		else if (kind == LINE_RULE)
			strbuf_fill(&layout->cell, '-', width);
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
	struct layout layout = { .order = summary->format->columns, .sum.name = "total" };

	vec_for_each(row, rows) {
		sys_total_add(&layout.sum.total.chosen, &row->total.chosen);
		sys_total_add(&layout.sum.total.wall, &row->total.wall);
	}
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

static void print_records(const rowvec *rows, enum abi abi, struct output *out, uint64_t time)
{
	static const struct column keys[] = { { "name" },   { "abi" },	    { "calls" },
					      { "errors" }, { "total_ns" }, { "min_ns" },
					      { "max_ns" } };
	struct table table = { TABLE(out, "summary", keys) };

	vec_for_each(row, rows) {
		const struct sys_total *total = &row->total.chosen;

		table_row(&table, time,
			  (struct cell[]){ cell_string(row->name), cell_string(abi_name(abi)),
					   cell_uint(total->calls), cell_uint(total->errors),
					   cell_uint(total->time), cell_uint(total->shortest),
					   cell_uint(total->longest) });
	}
}

void sys_summary_print(const struct sys_summary *summary, struct output *out, uint64_t time)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		_cleanup_(vec_deinitp) rowvec rows = {};

		list_rows(summary, abi, &rows);
		if (out->options.json) {
			print_records(&rows, abi, out, time);
		} else if (rows.count) {
			if (abi)
				strbuf_printf(&out->buf,
					      "System call usage summary for %u bit mode:\n",
					      8 * abi_word(abi));
			print_table(summary, &rows, &out->buf);
		}
	}
}
