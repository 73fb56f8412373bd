#include "cmd/bt/kernel/prepare.h"

#include "cmd/bt/unwind/callsite.h"
#include "core/base/log.h"
#include <elf.h>

#define MODULES_MAX 8192
#define MODULE_SYMBOLS_MAX (8 << 20) /* of all modules together */
#define MODULE_NAME_MAX 64
#define SYMBOL_NAME_MAX 512
#define MOD_INIT_TEXT 4 /* in enum mod_mem_type */

/* Offsets into struct module and struct mod_kallsyms. */
struct module_layout {
	long list, name, kallsyms, orc_count, orc_ips, orc_entries;
	struct {
		long base, size;
	} text[2]; /* the lasting code, and that of the module's start-up */
	long symtab, symbol_count, strtab;
};

static struct module_layout find_layout(struct ktypes *types)
{
	struct module_layout at = {
		.list = ktypes_offset(types, "module", "list"),
		.name = ktypes_offset(types, "module", "name"),
		.kallsyms = ktypes_offset(types, "module", "kallsyms"),
		.orc_count = ktypes_offset(types, "module", "arch.num_orcs"),
		.orc_ips = ktypes_offset(types, "module", "arch.orc_unwind_ip"),
		.orc_entries = ktypes_offset(types, "module", "arch.orc_unwind"),
		.text = { { ktypes_offset(types, "module", "core_layout.base"),
			    ktypes_offset(types, "module", "core_layout.text_size") },
			  { ktypes_offset(types, "module", "init_layout.base"),
			    ktypes_offset(types, "module", "init_layout.text_size") } },
		.symtab = ktypes_offset(types, "mod_kallsyms", "symtab"),
		.symbol_count = ktypes_offset(types, "mod_kallsyms", "num_symtab"),
		.strtab = ktypes_offset(types, "mod_kallsyms", "strtab"),
	};
	long regions = ktypes_offset(types, "module", "mem");

	/* The two layouts became an array of regions in 6.4. */
	for (int i = 0; i < 2 && regions >= 0; i++) {
		at.text[i].base = regions + ktypes_offset(types, "module_memory", "base");
		at.text[i].size = regions + ktypes_offset(types, "module_memory", "size");
		regions += MOD_INIT_TEXT * ktypes_size(types, "module_memory");
	}
	return at;
}

static void add_symbols(struct kernel *kernel, const struct module_layout *at, uint64_t module,
			struct range text, size_t *budget)
{
	struct mem *mem = kernel->data;
	uint64_t table = peek(mem, module + at->kallsyms);
	uint64_t symtab = peek(mem, table + at->symtab), strtab = peek(mem, table + at->strtab);
	uint32_t count = peek_bytes(mem, table + at->symbol_count, 4);
	char owner[MODULE_NAME_MAX], name[SYMBOL_NAME_MAX];
	_cleanup_(freep) Elf64_Sym *symbols = NULL;

	/* All or none, since the code of a function that is left out would take its neighbour's
	 * name. */
	if (!count || count > *budget)
		return;
	*budget -= count;
	symbols = xcalloc(count, sizeof(*symbols));
	if (mem_read(mem, symtab, symbols, count * sizeof(*symbols)))
		return;
	peek_string(mem, module + at->name, owner, sizeof(owner));
	for (const Elf64_Sym *symbol = symbols + 1; symbol < symbols + count; symbol++) {
		if (!range_has(text, symbol->st_value))
			continue;
		peek_string(mem, strtab + symbol->st_name, name, sizeof(name));
		if (*name && *name != '.')
			kallsyms_add(kernel->symbols, symbol->st_value, 't', name, owner);
		else if (!*name && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
			kallsyms_add_end(kernel->symbols, symbol->st_value);
	}
}

static void add_module(struct kernel *kernel, const struct module_layout *at, uint64_t module,
		       size_t *symbol_budget)
{
	struct mem *mem = kernel->data;
	struct orc_table orc = {};

	if (at->orc_count >= 0)
		orc = (struct orc_table){ peek(mem, module + at->orc_ips),
					  peek(mem, module + at->orc_entries),
					  peek_bytes(mem, module + at->orc_count, 4),
					  kernel->orc.format };
	for (size_t i = 0; i < ARRAY_SIZE(at->text); i++) {
		uint64_t base = peek(mem, module + at->text[i].base);
		struct range text = { base, base + peek_bytes(mem, module + at->text[i].size, 4) };

		if (base < kernel->processor->code_base || text.end <= base)
			continue;
		vec_push(&kernel->modules, { text, orc });
		kallsyms_add_end(kernel->symbols, text.end);
		add_symbols(kernel, at, module, text, symbol_budget);
	}
}

static void add_bpf_symbols(struct kernel *kernel)
{
	_cleanup_(vec_deinitp) addrvec nodes = {};
	uint64_t head = kernel_symbol(kernel, "bpf_kallsyms");
	long link = ktypes_offset(kernel->types, "bpf_ksym", "lnode");
	long start = ktypes_offset(kernel->types, "bpf_ksym", "start");
	long end = ktypes_offset(kernel->types, "bpf_ksym", "end");
	long name_at = ktypes_offset(kernel->types, "bpf_ksym", "name");
	char name[SYMBOL_NAME_MAX];

	if (head && link >= 0)
		kernel_list(kernel, head, &nodes);
	vec_for_each(node, &nodes) {
		uint64_t symbol = *node - link, addr = peek(kernel->data, symbol + start);

		peek_string(kernel->data, symbol + name_at, name, sizeof(name));
		if (addr < kernel->processor->code_base || !*name)
			continue;
		kallsyms_add(kernel->symbols, addr, 't', name, "bpf");
		kallsyms_add_end(kernel->symbols, peek(kernel->data, symbol + end));
	}
}

/* Find their text and ORC tables. What cannot be read is left to the call check. */
static void read_modules(struct kernel *kernel, enum module_symbols symbols)
{
	_cleanup_(vec_deinitp) addrvec nodes = {};
	uint64_t head = kernel_symbol(kernel, "modules");
	size_t symbol_budget = symbols == MODULE_SYMBOLS_READ ? MODULE_SYMBOLS_MAX : 0;
	struct module_layout layout;

	if (symbols == MODULE_SYMBOLS_READ)
		add_bpf_symbols(kernel);
	if (!head)
		return;
	layout = find_layout(kernel->types);
	if (layout.list < 0 || layout.text[0].base < 0)
		return;
	if (!kernel_list(kernel, head, &nodes))
		log_note("the list of modules is damaged, so frames in some may have no name.");
	if (nodes.count > MODULES_MAX)
		log_note("only the first %d modules are read, so frames in others have no name.",
			 MODULES_MAX);
	for (size_t i = 0; i < MIN(nodes.count, MODULES_MAX); i++)
		add_module(kernel, &layout, nodes.items[i] - layout.list, &symbol_budget);
}

static void find_orc(struct kernel *kernel)
{
	struct range ips = kernel_range(kernel, "__start_orc_unwind_ip", "__stop_orc_unwind_ip");

	if (!ips.start || ips.end <= ips.start)
		return;
	kernel->orc = (struct orc_table){
		.ips = ips.start,
		.entries = kernel_symbol(kernel, "__start_orc_unwind"),
		.count = (ips.end - ips.start) / 4,
	};
	kernel->orc.format =
		orc_detect(kernel->code, &kernel->orc, kernel_symbol(kernel, "schedule"));
	if (!kernel->orc.format)
		log_note(
			"the kernel's ORC tables are unreadable or in a form not known here, so the call check works alone.");
}

void kernel_prepare(struct kernel *kernel, enum module_symbols module_symbols)
{
	kernel->text = kernel_symbol(kernel, "_stext");
	kernel->entry_text = kernel_range(kernel, "__entry_text_start", "__entry_text_end");
	kernel->init_text = kernel_range(kernel, "_sinittext", "_einittext");
	kernel->stack_size = kernel_symbol(kernel, "kasan_report") ? 32 << 10 : 16 << 10;
	/* ret_from_fork is assembly until 6.5, and then C that ret_from_fork_asm calls. */
	kernel->fork_return = kernel_symbol(kernel, "ret_from_fork_asm") ?:
				      kernel_symbol(kernel, "ret_from_fork");
	kernel->graph_return = kernel_symbol(kernel, "return_to_handler");
	kernel->hook_return = kernel_symbol(kernel, "arch_rethook_trampoline");
	if (kernel->processor->prepare)
		kernel->processor->prepare(kernel);
	find_orc(kernel);
	if (kernel->data)
		read_modules(kernel, module_symbols);
	kallsyms_seal(kernel->symbols);
}

void kernel_deinit(struct kernel *kernel)
{
	sites_free(kernel);
	functions_free(kernel);
	vec_deinit(&kernel->modules);
	ktypes_free(TAKE_PTR(kernel->types));
	if (kernel->symbols)
		kallsyms_free(TAKE_PTR(kernel->symbols));
}
