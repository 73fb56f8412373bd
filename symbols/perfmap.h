/* The names that a JIT compiler lists in /tmp/perf-PID.map: "START SIZE name", in hexadecimal. */
#pragma once

#include "core/base/macro.h"
#include "symbols/frame.h"

#define PERF_MAP_MAX (1ULL << 30)

struct perf_map;

/* Takes `fd`. The file is read when a name is first wanted, and again as it grows. */
struct perf_map *perf_map_new(int fd, const char *path);
struct perf_map *perf_map_hold(struct perf_map *map);
void perf_map_release(struct perf_map *map);
DEFINE_CLEANUP(struct perf_map *, perf_map_release);

/*
 * Set the name, offset and object of `frame` from the last line that covers `addr`, or return
 * false. The strings live as long as the map.
 */
bool perf_map_find(struct perf_map *map, uint64_t addr, struct frame *frame);
