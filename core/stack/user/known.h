/* User stacks whose frames have been worked out, in sets by id. */
#pragma once

#include "bpf/unwind/rule.h"
#include "core/base/hash.h"
#include "core/out/frames.h"
#include "core/stack/user/locations.h"

struct known_frame {
	struct site *site;
	uint64_t addr;
};

/* A pointer to one is also a set, and NULL is the empty one. */
struct known_stack {
	enum unwind_end end;
	unsigned int count;
	uint64_t id;
	UT_hash_handle hh;
	struct known_frame frames[]; /* leaf first */
};

struct known_stack *known_find(struct known_stack *set, uint64_t id);
void known_add(struct known_stack **set, uint64_t id, enum unwind_end end,
	       const struct known_frame *frames, size_t count);
/* Nothing happens unless `from` has it and `to` has not. */
void known_move(struct known_stack **from, struct known_stack **to, uint64_t id);
void known_release(struct known_stack **set);

/* Append its frames, with names that last as long as the stack. */
void known_name(const struct known_stack *stack, framevec *frames);
