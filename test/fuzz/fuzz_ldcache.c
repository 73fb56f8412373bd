/* The input is an /etc/ld.so.cache. */
#include "cmd/stacks/probe/user/library_cache.h"
#include "core/base/strbuf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(freep) char *copy = memcpy(xcalloc(size + 1, 1), data, size);
	_cleanup_(vec_deinitp) library_cache cache = {};

	library_cache_parse(&cache, copy, size);
	vec_for_each(entry, &cache)
		if (strlen(entry->name) > size || strlen(entry->path) > size)
			abort();
	return 0;
}
