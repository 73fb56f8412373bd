/* /etc/ld.so.cache: where glibc's loader finds the libraries that ldconfig has seen. */
#pragma once

#include "core/base/vec.h"

struct cached_library {
	const char *name, *path;
};

typedef VEC(struct cached_library) library_cache;

/* Append the entries, in the loader's order. They point into `data`, which a NUL must follow. */
void library_cache_parse(library_cache *cache, const char *data, size_t size);
