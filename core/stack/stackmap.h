/* The collector of the stacks that bpf/stack/stackmap.bpf.h counts, one interval at a time. */
#pragma once

#include "bpf/stack/stackmap.h"
#include "cmd/stacks/probe/probe.h"
#include "core/event/session.h"
#include "core/stack/kernel_stack.h"
#include "core/stack/profile.h"
#include "core/stack/user/user_stacks.h"

/* Distinct stacks in one interval. Hits on further ones are counted as lost. */
#define STACKMAP_MAX (1 << 20)

/* The reason why a stack with no frame at all is not complete. */
extern const char stackmap_no_stack[];

/* Zero may be deinitialised. */
struct stackmap {
	struct profile profile; /* of the last interval */
	uint64_t time;		/* of its end */

	/* The rest is private. */
	struct stack *stacks;
	struct session *session;
	struct probes *probes;
	struct user_stacks *user;
	struct kernel_names kernel_names;
	struct kernel_lines kernel_lines;
	framevec kernel; /* of the stack in hand */
	unsigned int kernel_depth_max;
	int slot_misses_fd, tables_fd, table_fd;
	uint32_t table_size, table_used;
	uint64_t overflow, slot_misses;
};

/* After session_load(). `user`, unless NULL, is given the records that are its own. */
int stackmap_init(struct stackmap *map, struct session *session, struct bpf_object *obj,
		  struct probes *probes, struct user_stacks *user, struct profile_detail detail);
void stackmap_deinit(struct stackmap *map);

/* Run the session to the end of an interval. Returns SESSION_TICK, SESSION_END or an errno. */
int stackmap_collect(struct stackmap *map);
