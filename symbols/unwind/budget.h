/*
 * Bounds on what libdw may spend on a piece of unwind information. It replays a function's whole
 * description for each row, and allocates as much as that tells it to, so a small crafted file
 * could take hours or all the memory.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

struct budget {
	uint64_t wall_deadline, cpu_deadline;
	struct rlimit data_limit; /* to go back to */
};

/* Until budget_end(), this process can allocate only a little more than it has. */
struct budget budget_begin(void);
void budget_end(struct budget *budget);
bool budget_time_is_up(const struct budget *budget);
