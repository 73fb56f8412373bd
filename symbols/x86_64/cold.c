#include "symbols/elf/cold.h"

#include "symbols/x86_64/code.h"

struct code_range cold_part_find(const struct elf_file *file, struct code_range function)
{
	uint64_t size = MIN(function.size, COLD_PART_MAX), done = 0, first = UINT64_MAX, last = 0;
	struct code_walk walk;

	for (uint64_t before = UINT64_MAX; done < size && done != before;) {
		before = done;
		code_walk_init(&walk, file, function.addr + done, size - done);
		while (code_walk_next(&walk)) {
			uint64_t target = code_walk_relative(&walk, walk.operands);

			done += walk.instruction.length;
			if (walk.instruction.meta.category != ZYDIS_CATEGORY_COND_BR ||
			    code_range_has(function, target))
				continue;
			first = MIN(first, target);
			last = MAX(last, target);
		}
	}
	return cold_part_between(first, last);
}
