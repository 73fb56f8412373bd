/* The first byte chooses a wildcard or a regular expression, and the rest is the pattern. */
#include "cmd/stacks/probe/pattern.h"
#include "core/base/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(freep) char *text = xstrndup(size ? (const char *)data + 1 : "", size - !!size);
	_cleanup_(pattern_deinit) struct pattern pattern = {};

	if (!pattern_parse(&pattern, text, size && data[0] & 1))
		pattern_matches(&pattern, "std::vector<int>::_M_realloc_insert.isra.0");
	return 0;
}
