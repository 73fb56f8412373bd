/* Numbers as users type them. Each takes the whole of `text` or returns false; none logs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A decimal number from `min` to `max`. */
bool parse_uint(const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* Bytes, with an optional K, M or G (also written KB or KiB), all powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);
/* A count of `unit` nanoseconds that may have a fraction, such as "0.5". */
bool parse_time(const char *text, uint64_t unit, uint64_t *ns);
