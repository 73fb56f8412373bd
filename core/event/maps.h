/*
 * Reading and changing a BPF map while probes are attached. The arguments are libbpf's.
 *
 * For as long as a task is inside such a call, preempted or not, the kernel skips every kprobe and
 * perf program on its CPU, other tracers' too. So these make the call at real-time priority, where
 * no ordinary task can run in our place.
 */
#pragma once

#include <stdint.h>

int map_lookup(int fd, const void *key, void *value);
int map_lookup_batch(int fd, void *from, void *next, void *keys, void *values, uint32_t *count);
int map_update(int fd, const void *key, const void *value, uint64_t flags);
int map_delete(int fd, const void *key);
