/* Events that found their perf buffer too full. bpf/lib/stream_spill.bpf.h is the other half. */
#pragma once

#include "bpf/lib/stream_spill.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_object;

/* Zero is closed, and empty. */
struct spill {
	struct spill_state *state;
	int take_fd;
};

/* The most that can be spilled at a time on this kernel, in bytes. */
size_t spill_capacity(void);

/*
 * Before loading an object that defines STREAM_SPILLS; without this, nothing is spilled. The
 * marks are as in struct spill_state.
 */
void spill_configure(struct bpf_object *obj, size_t capacity, uint32_t above, uint32_t small_above);
/* After loading any object. On failure errno is set. */
bool spill_open(struct spill *spill, struct bpf_object *obj);
void spill_close(struct spill *spill);

uint32_t spill_bytes(const struct spill *spill);
/* Take a stub's event out. `to` needs room for whole blocks. */
bool spill_take(struct spill *spill, struct spill_stub stub, void *to);
