/* Unwinding by a damaged ORC table, frame pointers or frame records, through damaged code and
 * stacks. */
#include "cmd/bt/unwind/unwind.h"
#include "test/fuzz/fuzz_kernel.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t choice = size ? data[size - 1] : 0;
	const struct unwind_options options = { choice >> 2 & 1, true };
	struct flat_mem flat = FLAT_MEM(FUZZ_TEXT, data, size);
	struct backtrace trace = { .task = { .stack = FUZZ_STACK, .saved_sp = FUZZ_STACK } };
	struct kernel kernel;
	union regs regs = {};

	fuzz_kernel_init(&kernel, &flat.mem, choice & 16 ? EM_AARCH64 : EM_X86_64, choice & 3);
	orc_detect(&flat.mem, &kernel.orc, FUZZ_TEXT);
	mem_read(&flat.mem, FUZZ_STACK, &regs, kernel.processor->regs_size);
	unwind_task(&kernel, choice & 8 ? &regs : NULL, &options, &trace);
	assert(trace.frames.count || trace.incomplete || trace.has_user_regs);
	backtrace_deinit(&trace);
	kernel_deinit(&kernel);
	return 0;
}
