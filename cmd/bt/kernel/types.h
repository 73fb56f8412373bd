/* Where the members of the kernel's structures lie, from BTF or else from DWARF. */
#pragma once

#include "core/base/mem.h"

struct ktypes;

/* Each returns NULL if there are no types there. The descriptor is borrowed. */
struct ktypes *ktypes_from_btf(struct mem *mem, uint64_t start, uint64_t end);
struct ktypes *ktypes_from_dwarf(int fd);
struct ktypes *ktypes_from_running(void);
void ktypes_free(struct ktypes *types);

/* In bytes, or -1 if there is no such thing or `types` is NULL. A path is like "thread.sp". */
long ktypes_offset(struct ktypes *types, const char *structure, const char *path);
long ktypes_size(struct ktypes *types, const char *structure);
