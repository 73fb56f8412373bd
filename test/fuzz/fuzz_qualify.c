/* Qualifying expressions, one on each line, as several -e would give them. */
#include "core/syscalls/qualify.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(freep) char *text = xstrndup((const char *)data, size);
	struct sys_settings settings = {};

	/* Nested repetition makes regcomp() take any amount of time and memory. */
	if (strchr(text, '/') && strpbrk(text, "{+\\"))
		return 0;
	sys_settings_init(&settings);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		qualify_expression(&settings, line);
	sys_settings_deinit(&settings);
	return 0;
}
