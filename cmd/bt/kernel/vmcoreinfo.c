#include "cmd/bt/kernel/vmcoreinfo.h"

#include "core/base/alloc.h"

#include <string.h>

const char *vmcoreinfo_find(const char *info, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = info; at && (at = strstr(at, key)); at++)
		if ((at == info || at[-1] == '\n') && at[length] == '=')
			return at + length + 1;
	return NULL;
}

uint64_t vmcoreinfo_symbol(const char *info, const char *name)
{
	_cleanup_(freep) char *key = xasprintf("SYMBOL(%s)", name);

	return strtoull(vmcoreinfo_find(info, key) ?: "", NULL, 16);
}

uint64_t vmcoreinfo_number(const char *info, const char *key)
{
	return strtoull(vmcoreinfo_find(info, key) ?: "", NULL, 0);
}
