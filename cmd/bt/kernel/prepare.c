#include "cmd/bt/kernel/prepare.h"

#include "cmd/bt/unwind/callsite.h"
#include "core/base/log.h"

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
	find_orc(kernel);
	if (kernel->data)
		modules_read(kernel, module_symbols);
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
