/* Which instructions can bear a uprobe. The processor's folder answers. */
#pragma once

#include "symbols/object.h"

/*
 * Move `*addr`, the start of a function, to the first instruction that can
 * safely bear a probe and that runs once a call. False if there is none.
 */
bool user_probe_place(const struct object *object, uint64_t *addr, uint32_t size);
/* Is there a no-op at `addr`? */
bool user_probe_is_marker(const struct object *object, uint64_t addr);
