#include "symbols/elf/cold.h"

#include "symbols/arm64/code.h"

/* A conditional branch does not reach far, so it is mostly a plain jump that leads to the part. */
struct code_range cold_part_find(const struct elf_file *file, struct code_range function)
{
	uint64_t first = UINT64_MAX, last = 0;
	struct code code = { file };

	for (uint64_t done = 0; done < MIN(function.size, COLD_PART_MAX); done += A64_SIZE) {
		uint64_t addr = function.addr + done;
		uint32_t insn = code_at(&code, addr);
		uint64_t target = a64_target(insn, addr);

		if ((a64_flow(insn) != A64_JUMP && a64_flow(insn) != A64_JUMP_IF) ||
		    code_range_has(function, target) || code_follows_epilogue(&code, addr))
			continue;
		first = MIN(first, target);
		last = MAX(last, target);
	}
	return cold_part_between(first, last);
}
