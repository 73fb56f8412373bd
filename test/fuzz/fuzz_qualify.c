/*
 * Qualifying expressions, one on each line, as several -e would give them: up to the first bad one.
 */
#include "cmd/syscalls/options/qualify.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(freep) char *text = xstrndup((const char *)data, size);
	struct sys_settings settings = {};

	sys_settings_init(&settings);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (qualify_expression(&settings, line))
			break;
	sys_settings_deinit(&settings);
	return 0;
}
