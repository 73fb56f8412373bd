/* The names that a JIT compiler lists in /tmp/perf-PID.map: "START SIZE name", in hexadecimal. */
#pragma once

#include "core/base/macro.h"
#include "symbols/frame.h"

#define PERF_MAP_MAX (1ULL << 30)

struct perf_map;

struct perf_map *perf_map_new(const char *path);
void perf_map_free(struct perf_map *map);
DEFINE_CLEANUP(struct perf_map *, perf_map_free);

/* The offset from which the next reading needs the file. */
uint64_t perf_map_wants(const struct perf_map *map);
/* Read a file that has changed. False if it was rewritten, and more of it is wanted than before. */
bool perf_map_read(struct perf_map *map, int fd, uint64_t size);

/*
 * Set the name, offset, object and language of `frame` from the last line that covers `addr`, or
 * return false. The strings live as long as the map.
 */
bool perf_map_find(struct perf_map *map, uint64_t addr, struct frame *frame);
