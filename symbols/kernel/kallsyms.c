#include "symbols/kernel/kallsyms.h"

#include "core/arch/arch.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/strbuf.h"
#include "core/base/vec.h"

#include <bpf/bpf.h>

#define KALLSYMS_TEXT_MAX (512 << 20)
#define CHUNK_BYTES (256 << 10)
#define SEARCHES_BEFORE_INDEX 12

struct kallsyms {
	ksymvec symbols;
	VEC(uint64_t) ends;
	strvec chunks; /* of strings; the last has `room` bytes left at `unused` */
	char *unused;
	size_t room;
	const char *last_module;
	/* By name, made on demand. Each entry is an index plus one; `buckets` is a power of two. */
	uint32_t *first_named, *next_named;
	size_t buckets, searches;
};

struct kallsyms *kallsyms_new(void)
{
	return xnew(struct kallsyms);
}

void kallsyms_free(struct kallsyms *table)
{
	vec_deinit(&table->symbols);
	vec_deinit(&table->ends);
	strvec_deinit(&table->chunks);
	free(table->first_named);
	free(table->next_named);
	free(table);
}

static uint16_t digest_of(const char *name, size_t length)
{
	return length << 8 | (length ? (uint8_t)(name[length - 1] + 7 * name[length / 2]) : 0);
}

static const char *keep(struct kallsyms *table, const char *text, size_t length)
{
	size_t size = length + 1;

	if (size > table->room) {
		table->room = MAX(size, CHUNK_BYTES);
		table->unused = xmalloc(table->room);
		vec_push(&table->chunks, table->unused);
	}
	table->room -= size;
	table->unused += size;
	return memcpy(table->unused - size, text, size);
}

static bool marks_end_of_text(const char *name)
{
	return name[0] == '_' && (!strcmp(name, "_etext") || !strcmp(name, "_einittext"));
}

void kallsyms_add(struct kallsyms *table, uint64_t addr, char type, const char *name,
		  const char *module)
{
	const size_t length = strlen(name);

	/* "$x" and "$d" only tell code from data. */
	if (*name == '$')
		return;
	if (module && (!table->last_module || strcmp(module, table->last_module)))
		table->last_module = keep(table, module, strlen(module));
	/* Until the table is sealed, `size` holds the order of arrival. */
	vec_push(&table->symbols, { .addr = addr,
				    .name = keep(table, name, length),
				    .module = module ? table->last_module : NULL,
				    .size = table->symbols.count,
				    .type = type,
				    .digest = digest_of(name, length) });
}

void kallsyms_add_end(struct kallsyms *table, uint64_t addr)
{
	vec_push(&table->ends, addr);
}

void kallsyms_add_text(struct kallsyms *table, char *text)
{
	/* ADDRESS TYPE NAME[\t[MODULE]] */
	for (char *line; (line = strsep(&text, "\n"));) {
		char *rest, *name, *module;
		uint64_t addr = strtoull(line, &rest, 16);

		if (!addr || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
			continue;
		module = rest + 3;
		name = strsep(&module, "\t \r");
		module = module ? strchr(module, '[') : NULL;
		if (module)
			*strchrnul(++module, ']') = '\0';
		if (*name)
			kallsyms_add(table, addr, rest[1], name, module);
	}
}

/* The kernel lists the name that it prefers first, so arrival breaks a tie. */
static int compare_symbols(const void *left, const void *right)
{
	const struct ksym *a = left, *b = right;

	return COMPARE(a->addr, b->addr) ?: COMPARE(a->size, b->size);
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool same_module(const struct ksym *a, const struct ksym *b)
{
	return a->module == b->module || (a->module && b->module && !strcmp(a->module, b->module));
}

/* The kernel's own symbols arrive in order, so only the modules' need sorting and merging in. */
static void sort_symbols(struct ksym *symbols, size_t count)
{
	_cleanup_(freep) struct ksym *rest = NULL;
	size_t sorted = 1, left;

	while (sorted < count && symbols[sorted - 1].addr <= symbols[sorted].addr)
		sorted++;
	if (sorted >= count)
		return;
	left = count - sorted;
	rest = xmemdup(symbols + sorted, left * sizeof(*rest));
	qsort(rest, left, sizeof(*rest), compare_symbols);
	while (left) {
		if (sorted && symbols[sorted - 1].addr > rest[left - 1].addr)
			symbols[--count] = symbols[--sorted];
		else
			symbols[--count] = rest[--left];
	}
}

void kallsyms_seal(struct kallsyms *table)
{
	struct ksym *symbols = table->symbols.items;
	size_t count = table->symbols.count, next = 0, end = 0;

	sort_symbols(symbols, count);
	vec_sort(&table->ends, compare_addresses);
	for (size_t i = 0; i < count; i++) {
		uint64_t addr = symbols[i].addr, size;

		while (next < count && symbols[next].addr <= addr)
			next++;
		while (end < table->ends.count && table->ends.items[end] <= addr)
			end++;
		size = next < count ? symbols[next].addr - addr : UINT32_MAX;
		if (end < table->ends.count && table->ends.items[end] - addr <= size)
			size = table->ends.items[end] - addr;
		else if (next == count || !same_module(&symbols[i], &symbols[next]))
			/* The last of a region with no end. */
			size = MIN(size, ARCH_PAGE_MIN - addr % ARCH_PAGE_MIN);
		symbols[i].size = marks_end_of_text(symbols[i].name) ? 0 : MIN(size, UINT32_MAX);
	}
}

/* BPF programs are packed with code that has no symbol, so each needs its true length. */
static void add_bpf_ends(struct kallsyms *table)
{
	for (uint32_t id = 0; !bpf_prog_get_next_id(id, &id);) {
		_cleanup_(closep) int fd = bpf_prog_get_fd_by_id(id);
		uint64_t starts[256] = {};
		uint32_t lengths[ARRAY_SIZE(starts)] = {};
		struct bpf_prog_info info = {
			.nr_jited_ksyms = ARRAY_SIZE(starts),
			.nr_jited_func_lens = ARRAY_SIZE(lengths),
			.jited_ksyms = (uintptr_t)starts,
			.jited_func_lens = (uintptr_t)lengths,
		};

		if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(starts) && starts[i]; i++)
			kallsyms_add_end(table, starts[i] + lengths[i]);
	}
}

int kallsyms_add_running(struct kallsyms *table)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	int err = strbuf_read_file(&text, "/proc/kallsyms", KALLSYMS_TEXT_MAX);

	if (err)
		return log_error(
			err,
			"cannot read /proc/kallsyms: %s. Mount /proc, on a kernel built with CONFIG_KALLSYMS.",
			strerror(-err));
	kallsyms_add_text(table, strbuf_str(&text));
	if (!table->symbols.count)
		return log_error(
			-EPERM,
			"the kernel hides its symbols' addresses from this user. Run as root or with CAP_SYSLOG, with the sysctl kernel.kptr_restrict below 2.");
	add_bpf_ends(table);
	return 0;
}

int kallsyms_load(struct kallsyms **result)
{
	_cleanup_(kallsyms_freep) struct kallsyms *table = kallsyms_new();
	int err = kallsyms_add_running(table);

	if (err)
		return err;
	kallsyms_seal(table);
	*result = TAKE_PTR(table);
	return 0;
}

const ksymvec *kallsyms_all(const struct kallsyms *table)
{
	return &table->symbols;
}

const struct ksym *kallsyms_at(const struct kallsyms *table, uint64_t addr)
{
	const struct ksym *symbols = table->symbols.items;
	size_t low = partition_point(i, table->symbols.count, symbols[i].addr <= addr);

	if (!low--)
		return NULL;
	while (low && symbols[low - 1].addr == symbols[low].addr)
		low--;
	return addr - symbols[low].addr < symbols[low].size ? &symbols[low] : NULL;
}

static const struct ksym *find_from(const struct kallsyms *table, const char *name, size_t first)
{
	const uint16_t digest = digest_of(name, strlen(name));

	for (size_t i = first; i < table->symbols.count; i++) {
		const struct ksym *symbol = &table->symbols.items[i];

		if (symbol->digest == digest && !strcmp(symbol->name, name))
			return symbol;
	}
	return NULL;
}

const struct ksym *kallsyms_find(const struct kallsyms *table, const char *name)
{
	return find_from(table, name, 0);
}

static uint32_t *bucket_of(const struct kallsyms *table, const char *name)
{
	unsigned int hash;

	HASH_VALUE(name, strlen(name), hash);
	return &table->first_named[hash & (table->buckets - 1)];
}

static void index_names(struct kallsyms *table)
{
	for (table->buckets = 1; table->buckets < table->symbols.count;)
		table->buckets *= 2;
	table->first_named = xcalloc(table->buckets, sizeof(uint32_t));
	table->next_named = xcalloc(table->buckets, sizeof(uint32_t));
	for (size_t i = table->symbols.count; i--;) {
		uint32_t *bucket = bucket_of(table, table->symbols.items[i].name);

		table->next_named[i] = *bucket;
		*bucket = i + 1;
	}
}

const struct ksym *kallsyms_next_named(struct kallsyms *table, const char *name,
				       const struct ksym *previous)
{
	const struct ksym *symbols = table->symbols.items;
	uint32_t entry;

	/* The index costs as much as a dozen searches. */
	if (!table->buckets && table->searches++ < SEARCHES_BEFORE_INDEX)
		return find_from(table, name, previous ? previous - symbols + 1 : 0);
	if (!table->buckets)
		index_names(table);
	entry = previous ? table->next_named[previous - symbols] : *bucket_of(table, name);
	while (entry && strcmp(symbols[entry - 1].name, name))
		entry = table->next_named[entry - 1];
	return entry ? &symbols[entry - 1] : NULL;
}

struct frame kallsyms_frame(const struct kallsyms *table, uint64_t addr, bool is_return)
{
	const struct ksym *symbol = kallsyms_at(table, addr - is_return);

	if (!symbol || !ksym_is_code(symbol))
		return (struct frame){ .addr = addr };
	return (struct frame){ .addr = addr,
			       .name = symbol->name,
			       .offset = addr - symbol->addr,
			       .object = symbol->module ?: "kernel" };
}
