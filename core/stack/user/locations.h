/* The places in user code that stacks pass through, each kept and named once. */
#pragma once

#include "core/stack/user/processes.h"
#include "symbols/unwind/user_stack.h"

/* Until it is named, a location holds what that takes. From then on it holds only its names. */
struct location;

struct location_spec {
	struct object *object;	 /* or NULL, for code that no readable file holds */
	struct process *process; /* only where there is no object */
	uint64_t addr;		 /* as the object numbers it, or else the process */
	unsigned int flags;	 /* for object_resolve() */
	unsigned int generation; /* without an object, an address may come to mean other code */
};

/* `*set` starts as NULL. A location lasts until a trim finds it without users. */
struct location *locations_add(struct location **set, const struct location_spec *spec);
/* For a frame that has a method. */
struct location *locations_add_named(struct location **set, const struct user_frame *frame,
				     unsigned int flags);
void location_hold(struct location *location);
void location_release(struct location *location);
/* Also names the locations in objects that are to be closed. */
void locations_trim(struct location **set);

/* Append its frame, or several where calls were inlined. Their strings live as long as it does. */
void location_name(struct location *location, uint64_t addr, framevec *frames);
/* May its name be yet to come? */
bool location_is_pending(const struct location *location);
