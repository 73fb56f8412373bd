/* What every file of a family needs. Unlike calls.h, this brings in the C library's headers. */
#pragma once

#include "cmd/syscalls/decode/types.h"
#include "cmd/syscalls/decode/walk.h"
#include "core/base/macro.h"

/* Copy what there is of a structure, and clear the rest. */
static inline void load_padded(void *to, size_t room, const void *data, size_t size)
{
	memset(to, 0, room);
	memcpy(to, data, MIN(room, size));
}
