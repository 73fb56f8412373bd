/* The host's step through HotSpot's code, as bpf/runtime/hotspot.bpf.h is the kernel's. */
#pragma once

#include "symbols/runtime/hotspot/reader.h"
#include "symbols/space.h"

/* For the code that it generates on this processor. */
extern const bool hotspot_has_rules;

struct hotspot_walk {
	struct hotspot_reader reader;
	struct mem *stack;
	bool has_begun;
	bool uncaptured; /* the last step wanted more of the stack than was copied */
};

void hotspot_walk_init(struct hotspot_walk *walk, struct mem *stack, struct mem *live);
/* If the cursor is in a JVM's code cache: add its frame, set `rule` and return true. */
bool hotspot_take_frame(struct hotspot_walk *walk, const struct space *space,
			struct unwind_cursor *cursor, struct unwind_rule *rule,
			struct user_stack *stack);
