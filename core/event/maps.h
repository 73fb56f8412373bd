/*
 * Reading and changing a BPF map while probes are attached. The arguments are libbpf's.
 *
 * For as long as a task is inside such a call, preempted or not, the kernel skips every kprobe and
 * perf program on its CPU, other tracers' too. So these make the call at real-time priority, where
 * no ordinary task can run in our place.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

int map_lookup(int fd, const void *key, void *value);
int map_update(int fd, const void *key, const void *value, uint64_t flags);
int map_delete(int fd, const void *key);
int map_delete_batch(int fd, const void *keys, uint32_t count);

/* Each element of a hash map, a few thousand at a call. `visit` may delete those seen so far. */
int map_for_each(int fd, size_t key_size, size_t value_size,
		 void (*visit)(void *context, const void *key, const void *value), void *context);
