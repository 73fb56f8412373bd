#include "symbols/unwind/tables.h"

#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/base/strbuf.h"
#include "core/base/vec.h"
#include "symbols/runtime/runtime.h"
#include "symbols/unwind/cfi.h"
#include "symbols/unwind/code_rules.h"

#include <sys/resource.h>

/* Code is looked for in this many segments, and within 32 bits of file offset. */
#define SEGMENTS_MAX 64
#define OFFSET_LIMIT (1ULL << 32)
/* The most that an entry point's code takes, where it has no unwind information. */
#define ENTRY_MAX 128

/* Interned first, so that they have these numbers. */
enum {
	INDEX_NONE,
	INDEX_UNSUPPORTED,
	INDEX_OUTERMOST
};

struct segment {
	uint64_t offset, size, addr;
};

struct page_entry {
	uint32_t index;
	UT_hash_handle hh;
	struct unwind_page page;
};

struct table {
	uint32_t object_id;
	UT_hash_handle hh;
	VEC(struct segment) segments;
	uint64_t entry, entry_size;
	struct code_rules *code;
	bool abandoned; /* a page took too long, so what is not made yet stays unsupported */
	struct page_entry *pages;
};

struct rule_entry {
	struct unwind_rule rule;
	uint16_t index;
	UT_hash_handle hh;
};

struct unwind_tables {
	struct table *tables;
	VEC(struct unwind_rule) rules;
	struct rule_entry *rule_indexes;
};

static uint16_t intern_rule(struct unwind_tables *tables, struct unwind_rule rule)
{
	struct rule_entry *entry;

	HASH_FIND(hh, tables->rule_indexes, &rule, sizeof(rule), entry);
	if (entry)
		return entry->index;
	if (tables->rules.count == UNWIND_MAX_RULES)
		return INDEX_UNSUPPORTED;
	entry = xnew(struct rule_entry);
	entry->rule = rule;
	entry->index = tables->rules.count;
	HASH_ADD(hh, tables->rule_indexes, rule, sizeof(rule), entry);
	vec_push(&tables->rules, rule);
	return entry->index;
}

struct unwind_tables *tables_new(void)
{
	struct unwind_tables *tables = xnew(struct unwind_tables);

	intern_rule(tables, (struct unwind_rule){ .kind = RULE_NONE });
	intern_rule(tables, (struct unwind_rule){ .kind = RULE_UNSUPPORTED });
	intern_rule(tables, (struct unwind_rule){ .kind = RULE_OUTERMOST });
	return tables;
}

static void table_free(struct table *table)
{
	hash_release(table->pages, free);
	vec_deinit(&table->segments);
	code_rules_free(table->code);
	free(table);
}

void tables_free(struct unwind_tables *tables)
{
	if (!tables)
		return;
	hash_release(tables->tables, table_free);
	hash_release(tables->rule_indexes, free);
	vec_deinit(&tables->rules);
	free(tables);
}

void tables_forget(struct unwind_tables *tables, uint32_t object_id)
{
	struct table *table;

	HASH_FIND(hh, tables->tables, &object_id, sizeof(object_id), table);
	if (table) {
		HASH_DEL(tables->tables, table);
		table_free(table);
	}
}

static void forget_object(void *tables, uint32_t id)
{
	tables_forget(tables, id);
}

bool tables_trim(struct unwind_tables *tables, struct symbolizer *symbolizer)
{
	return symbolizer_trim(symbolizer, forget_object, tables);
}

const struct unwind_rule *tables_rules(const struct unwind_tables *tables, size_t *count)
{
	*count = tables->rules.count;
	return tables->rules.items;
}

#define BUDGET_NS NS_PER_SEC
#define BUDGET_BYTES (128 << 20)

/*
 * Bounds on what libdw may spend on a piece of unwind information. It replays a function's whole
 * description for each row, and allocates as much as that tells it to, so a small crafted file
 * could take hours or all the memory.
 */
struct budget {
	uint64_t wall_deadline, cpu_deadline;
	struct rlimit data_limit; /* to go back to */
};

/* What RLIMIT_DATA counts, and a little more; 0 if unknown. */
static uint64_t data_size(void)
{
	_cleanup_(strbuf_deinit) struct strbuf sizes = {};
	uint64_t pages = 0;
	char *at;

	if (strbuf_read_file(&sizes, "/proc/self/statm", 256))
		return 0;
	at = strbuf_str(&sizes);
	for (int field = 0; field < 6; field++)
		pages = strtoull(at, &at, 10);
	return pages * getpagesize();
}

/* Until budget_end(), this process can allocate only a little more than it has. */
static struct budget budget_begin(void)
{
	struct budget budget = { clock_ns(CLOCK_MONOTONIC_COARSE) + BUDGET_NS,
				 clock_ns(CLOCK_THREAD_CPUTIME_ID) + BUDGET_NS };
	uint64_t used = data_size();
	struct rlimit limit;

	getrlimit(RLIMIT_DATA, &limit);
	budget.data_limit = limit;
	limit.rlim_cur = MIN(limit.rlim_cur, used + BUDGET_BYTES);
	if (used)
		setrlimit(RLIMIT_DATA, &limit);
	return budget;
}

static void budget_end(struct budget *budget)
{
	setrlimit(RLIMIT_DATA, &budget->data_limit);
}

/* The first clock is the cheap one. */
static bool budget_time_is_up(const struct budget *budget)
{
	return clock_ns(CLOCK_MONOTONIC_COARSE) > budget->wall_deadline &&
	       clock_ns(CLOCK_THREAD_CPUTIME_ID) > budget->cpu_deadline;
}

/* The dynamic loader's entry point is a short piece of assembly that nothing describes. */
static uint64_t bare_entry_size(struct object *object, uint64_t entry)
{
	_cleanup_(budget_end) struct budget budget = budget_begin();

	for (uint64_t size = 0; entry && size < ENTRY_MAX && !budget_time_is_up(&budget); size++)
		if (cfi_find_rule(object, entry + size, &(uint64_t){ 0 }).kind != RULE_NONE)
			return size;
	return 0;
}

static void read_layout(struct table *table, struct object *object)
{
	const struct elf_file *file = object->file;

	if (!elf_file_can_run(file))
		return;
	vec_for_each(header, &file->segments)
		if (header->p_type == PT_LOAD && header->p_flags & PF_X &&
		    header->p_offset < OFFSET_LIMIT && table->segments.count < SEGMENTS_MAX)
			vec_push(&table->segments,
				 { header->p_offset,
				   MIN(header->p_filesz, OFFSET_LIMIT - header->p_offset),
				   header->p_vaddr });
	/* Have the sections read now, since they may be larger than a budget. */
	object_cfi(object);
	/* Go's .debug_frame only repeats its own table, and its entry point has a rule. */
	if (object_own_tables(object) && object_runtime(object)->has_layout)
		return;
	object_debug_cfi(object);
	table->entry = file->header.e_entry;
	table->entry_size = bare_entry_size(object, file->header.e_entry);
}

static struct table *table_of(struct unwind_tables *tables, struct object *object)
{
	uint32_t id = object->id;
	struct table *table;

	HASH_FIND(hh, tables->tables, &id, sizeof(id), table);
	if (table)
		return table;
	table = xnew(struct table);
	table->object_id = id;
	table->code = code_rules_new(object);
	read_layout(table, object);
	HASH_ADD(hh, tables->tables, object_id, sizeof(id), table);
	return table;
}

static bool table_address(const struct table *table, uint64_t offset, uint64_t *addr)
{
	vec_for_each(segment, &table->segments) {
		if (offset - segment->offset < segment->size) {
			*addr = segment->addr + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

bool tables_address(struct unwind_tables *tables, struct object *object, uint64_t offset,
		    uint64_t *addr)
{
	return table_address(table_of(tables, object), offset, addr);
}

uint32_t tables_page_count(struct unwind_tables *tables, struct object *object)
{
	struct table *table = table_of(tables, object);
	uint64_t end = 0;

	vec_for_each(segment, &table->segments)
		end = MAX(end, segment->offset + segment->size);
	return howmany(end, UNWIND_PAGE_SIZE);
}

/* The rule at an offset, and for how many bytes it holds. */
static uint16_t rule_at(struct unwind_tables *tables, const struct table *table,
			struct runtime *runtime, uint64_t offset, uint64_t *size)
{
	struct unwind_rule rule;
	uint64_t addr;

	*size = 1;
	if (table->abandoned)
		return INDEX_UNSUPPORTED;
	if (!table_address(table, offset, &addr))
		return INDEX_NONE;
	if (runtime && runtime->ops->find_rule(runtime, addr, &rule, size))
		return intern_rule(tables, rule);
	rule = code_rules_find(table->code, addr, size);
	if (rule.kind != RULE_NONE)
		return intern_rule(tables, rule);
	return addr - table->entry < table->entry_size ? INDEX_OUTERMOST : INDEX_NONE;
}

/*
 * A signal trampoline is returned to without a call, and may end with its system call, so it is
 * looked up a byte before its start and a byte past its end. A row left empty is never found.
 */
static void widen_trampolines(const struct unwind_tables *tables, struct unwind_row *rows,
			      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!tables->rules.items[rows[i].rule].signal)
			continue;
		if (i && rows[i - 1].rule == INDEX_NONE && rows[i - 1].offset < rows[i].offset)
			rows[i].offset--;
		if (i + 1 < count && rows[i + 1].rule == INDEX_NONE)
			rows[i + 1].offset++;
	}
}

static struct page_entry *make_page(struct unwind_tables *tables, struct table *table,
				    struct object *object, uint32_t index)
{
	struct unwind_row rows[UNWIND_PAGE_SIZE];
	struct runtime *runtime = object_own_tables(object);
	struct page_entry *entry;
	_cleanup_(budget_end) struct budget budget = budget_begin();
	size_t count = 0;

	for (uint64_t at = 0, size; at < UNWIND_PAGE_SIZE; at += size) {
		table->abandoned |= budget_time_is_up(&budget);
		uint16_t rule = rule_at(tables, table, runtime,
					(uint64_t)index * UNWIND_PAGE_SIZE + at, &size);

		if (!count || rows[count - 1].rule != rule)
			rows[count++] = (struct unwind_row){ at, rule };
	}
	widen_trampolines(tables, rows, count);
	entry = xmalloc(sizeof(*entry) + count * sizeof(*rows));
	entry->index = index;
	entry->page.count = count;
	memcpy(entry->page.rows, rows, count * sizeof(*rows));
	return entry;
}

const struct unwind_page *tables_page(struct unwind_tables *tables, struct object *object,
				      uint32_t index)
{
	struct table *table = table_of(tables, object);
	struct page_entry *entry;

	HASH_FIND(hh, table->pages, &index, sizeof(index), entry);
	if (!entry) {
		entry = make_page(tables, table, object, index);
		HASH_ADD(hh, table->pages, index, sizeof(index), entry);
	}
	return &entry->page;
}

struct unwind_rule tables_find(struct unwind_tables *tables, struct object *object, uint64_t addr)
{
	const struct unwind_page *page;
	size_t after;
	uint64_t offset;

	if (!object_file_offset(object, addr, &offset) || offset >= OFFSET_LIMIT)
		return tables->rules.items[INDEX_NONE];
	page = tables_page(tables, object, offset / UNWIND_PAGE_SIZE);
	after = partition_point(i, page->count, page->rows[i].offset <= offset % UNWIND_PAGE_SIZE);
	return tables->rules.items[page->rows[after - 1].rule];
}
