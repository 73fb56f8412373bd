#include "cmd/stacks/probe/user/library_cache.h"

#include <string.h>

#define MAGIC "glibc-ld.so.cache1.1"

struct cache_header {
	char magic[sizeof(MAGIC) - 1];
	uint32_t count, unused[6];
};

/* The strings are given as offsets from the header. */
struct cache_entry {
	uint32_t flags, name, path, unused[3];
};

void library_cache_parse(library_cache *cache, const char *data, size_t size)
{
	/* Before glibc 2.32, a table in an older format came first. */
	const char *start = memmem(data, size, MAGIC, strlen(MAGIC));
	struct cache_header header;
	struct cache_entry entry;

	size = start ? size - (start - data) : 0;
	if (size < sizeof(header))
		return;
	memcpy(&header, start, sizeof(header));
	for (size_t i = 0; i < MIN(header.count, (size - sizeof(header)) / sizeof(entry)); i++) {
		memcpy(&entry, start + sizeof(header) + i * sizeof(entry), sizeof(entry));
		if (entry.name < size && entry.path < size)
			vec_push(cache,
				 (struct cached_library){ start + entry.name, start + entry.path });
	}
}
