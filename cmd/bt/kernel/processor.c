#include "cmd/bt/kernel/processor.h"

extern const struct processor arm64_processor, x86_64_processor;

const struct processor *const processors[] = { &x86_64_processor, &arm64_processor, NULL };

const struct processor *processor_of_elf(unsigned int elf_machine)
{
	const struct processor *const *each = processors;

	while (*each && (*each)->elf_machine != elf_machine)
		each++;
	return *each;
}
