/* What puts weights on the stacks that the kernel holds: time for waits, bytes for blocks. */
#pragma once

#include "cmd/stacks/probe/probe.h"
#include "core/stack/stackmap.h"

struct weigher;

/* What the user asked for. Times are in ns. */
struct weighing {
	uint64_t min_wait, min_age;
	uint32_t states;     /* a bit for each enum stack_state that is wanted */
	uint32_t max_blocks; /* 0 for the default */
	bool wakers;
};

/* Each function logs its own failures. */
struct weigher_ops {
	/* Before loading: make `state`, choose the programs and size the maps. */
	int (*configure)(struct weigher *weigher);
	/* As in struct source_ops. All but `stop` are optional. */
	int (*start)(struct weigher *weigher);
	void (*stop)(struct weigher *weigher);
	void (*poll)(struct weigher *weigher, uint64_t now);
	bool (*event)(struct weigher *weigher, const struct event *event); /* was it its own? */
	/* As `weigh` in struct stackmap. */
	int (*weigh)(struct weigher *weigher, bool due);
	/* Report what was missed since the last call, and return any remedy. */
	const char *(*tell_losses)(struct weigher *weigher);
	void (*deinit)(struct weigher *weigher); /* called if there is a `state` */
};

extern const struct weigher_ops weigher_waits_ops, weigher_leaks_ops;

struct weigher {
	const struct weigher_ops *ops; /* NULL where stacks are only counted */
	const struct weighing *weighing;
	struct session *session;
	struct bpf_object *obj;
	const struct probes *probes;
	struct stackmap *map;
	struct user_stacks *user; /* NULL with -K */
	bool by_interval;
	bool in_full; /* after an interval: charge what can no longer change, not its growth */
	void *state;
};
