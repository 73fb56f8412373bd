/* A tiny kernel whose code, ORC table and stack are the fuzzer's bytes. */
#pragma once

#include "cmd/bt/kernel/kernel.h"
#include "cmd/bt/kernel/prepare.h"
#include "test/unit/flat_mem.h"

#define FUZZ_TEXT 0xffffffff81000000
#define FUZZ_FUNCTION_SIZE 32
#define FUZZ_ORC_IPS (FUZZ_TEXT + 256)
#define FUZZ_ORC_COUNT 16
#define FUZZ_STACK (FUZZ_TEXT + 512)

static inline void fuzz_kernel_init(struct kernel *kernel, struct mem *mem, unsigned int machine,
				    enum orc_format format)
{
	static const char *const names[] = {
		"entry_SYSCALL_64",
		"asm_exc_page_fault",
		"f",
		"f.cold",
		"__pfx_g",
		"g",
		"__x86_return_thunk",
		"__x86_indirect_thunk_rax",
		"_etext",
	};

	*kernel =
		(struct kernel){ mem, mem, kallsyms_new(), .processor = processor_of_elf(machine) };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		kallsyms_add(kernel->symbols, FUZZ_TEXT + i * FUZZ_FUNCTION_SIZE, 't',
			     i || machine == EM_X86_64 ? names[i] : "el0t_64_sync", NULL);
	kernel_prepare(kernel, MODULE_SYMBOLS_KNOWN);
	kernel->entry_text = (struct range){ FUZZ_TEXT, FUZZ_TEXT + 2 * FUZZ_FUNCTION_SIZE };
	kernel->stack_size = 1024;
	kernel->entry_frame_size = 336;
	kernel->entry_record_at = 304;
	if (format)
		kernel->orc = (struct orc_table){ FUZZ_ORC_IPS, FUZZ_ORC_IPS + 4 * FUZZ_ORC_COUNT,
						  FUZZ_ORC_COUNT, format };
}
