/* The collector of the stacks that bpf/stack/stackmap.bpf.h counts, one interval at a time. */
#pragma once

#include "bpf/stack/stackmap.h"
#include "core/event/session.h"
#include "core/stack/kernel_stack.h"
#include "core/stack/profile.h"
#include "core/stack/user/user_stacks.h"

/* Distinct stacks in one interval. Hits on further ones are counted as lost. */
#define STACKMAP_MAX (1 << 20)

/* Zero may be deinitialised. */
struct stackmap {
	struct profile profile; /* of the last interval */
	uint64_t time;		/* of its end */
	/*
	 * For held stacks. Called before the table is read, to charge what only the caller knows
	 * of. Unless a report is `due`, a charge of nothing will do for a stack that is still in
	 * use.
	 */
	int (*weigh)(void *context, bool due);
	void *context;

	/* The rest is private. */
	struct counted_stack *stacks;
	struct session *session;
	struct user_stacks *user;
	struct kernel_names kernel_names;
	struct kernel_lines kernel_lines;
	struct profile_sample named; /* room for the one that is being added */
	int slot_misses_fd, tables_fd, table_fd;
	uint32_t table_size, table_used;
	bool collecting;
	uint64_t overflow, slot_misses;
};

/* Once the object is loaded. `user`, unless NULL, is given the records that are its own. */
int stackmap_init(struct stackmap *map, struct session *session, struct bpf_object *obj,
		  struct user_stacks *user, struct profile_detail detail,
		  unsigned int symbolizer_flags);
void stackmap_deinit(struct stackmap *map);

/* Each event and side-band record of the object's stream. A failure stops the session. */
void stackmap_feed(struct stackmap *map, const struct record *record);
/* Hold a stack that user space has put together, under the id that it has. */
void stackmap_hold(struct stackmap *map, const struct stack_event *event);
/* Add to the interval's weight of a held stack. One that is not charged for a while is dropped. */
void stackmap_charge(struct stackmap *map, uint64_t stack, enum stack_state state,
		     struct stack_total total);
/* At a tick or after the run: complete `profile`. The caller empties it for the next interval. */
void stackmap_collect(struct stackmap *map);
