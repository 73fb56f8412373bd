/* LZO1X, the default of many distributions' kdump. Its own library is under the GPL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* False unless all of `in` gives exactly `size` bytes. */
bool lzo_unpack(const void *in, size_t in_size, void *out, size_t size);
