#include "symbols/kallsyms.h"

#include "core/base/log.h"
#include "core/base/strbuf.h"
#include "core/base/vec.h"

#include <bpf/bpf.h>
#include <obstack.h>

#define KALLSYMS_TEXT_MAX (512 << 20)
#define PAGE 4096

struct kallsyms {
	VEC(struct ksym) symbols;
	VEC(uint64_t) ends;
	struct obstack strings;
	const char *last_module;
};

struct kallsyms *kallsyms_new(void)
{
	struct kallsyms *table = xnew(struct kallsyms);

	obstack_specify_allocation(&table->strings, 256 << 10, 1, xmalloc, free);
	return table;
}

void kallsyms_free(struct kallsyms *table)
{
	vec_deinit(&table->symbols);
	vec_deinit(&table->ends);
	obstack_free(&table->strings, NULL);
	free(table);
}

static const char *keep(struct kallsyms *table, const char *text)
{
	return obstack_copy0(&table->strings, text, strlen(text));
}

static bool marks_end_of_text(const char *name)
{
	return name[0] == '_' && (!strcmp(name, "_etext") || !strcmp(name, "_einittext"));
}

void kallsyms_add(struct kallsyms *table, uint64_t addr, char type, const char *name,
		  const char *module)
{
	if (module && (!table->last_module || strcmp(module, table->last_module)))
		table->last_module = keep(table, module);
	/* Until the table is sealed, `size` holds the order of arrival. */
	vec_push(&table->symbols, { .addr = addr,
				    .name = keep(table, name),
				    .module = module ? table->last_module : NULL,
				    .size = table->symbols.count,
				    .type = type });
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

void kallsyms_seal(struct kallsyms *table)
{
	struct ksym *symbols = table->symbols.items;
	size_t count = table->symbols.count, next = 0, end = 0;

	vec_sort(&table->symbols, compare_symbols);
	vec_sort(&table->ends, compare_addresses);
	for (size_t i = 0; i < count; i++) {
		uint64_t addr = symbols[i].addr, size;

		while (next < count && symbols[next].addr <= addr)
			next++;
		while (end < table->ends.count && table->ends.items[end] <= addr)
			end++;
		/* The last symbol of a region is trusted to the end of its page only. */
		size = next < count ? symbols[next].addr - addr : PAGE;
		if (next == count || !same_module(&symbols[i], &symbols[next]))
			size = MIN(size, PAGE - addr % PAGE);
		if (end < table->ends.count)
			size = MIN(size, table->ends.items[end] - addr);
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

int kallsyms_load(struct kallsyms **result)
{
	_cleanup_(kallsyms_freep) struct kallsyms *table = kallsyms_new();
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
	kallsyms_seal(table);
	*result = TAKE_PTR(table);
	return 0;
}

const struct ksym *kallsyms_all(const struct kallsyms *table, size_t *count)
{
	*count = table->symbols.count;
	return table->symbols.items;
}

const struct ksym *kallsyms_at(const struct kallsyms *table, uint64_t addr)
{
	const struct ksym *symbols = table->symbols.items;
	size_t low = 0, high = table->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].addr <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low--)
		return NULL;
	while (low && symbols[low - 1].addr == symbols[low].addr)
		low--;
	return addr - symbols[low].addr < symbols[low].size ? &symbols[low] : NULL;
}

const struct ksym *kallsyms_find(const struct kallsyms *table, const char *name)
{
	vec_for_each(symbol, &table->symbols)
		if (!strcmp(symbol->name, name))
			return symbol;
	return NULL;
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
