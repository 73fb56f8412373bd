/* The places in user code that stacks pass through, each kept and named once. */
#pragma once

#include "core/trace/unwind/processes.h"

/* A site holds what it needs to be named, however long its process has been gone. */
struct site;

struct site_place {
	uint64_t addr;
	struct object *object;	 /* or NULL, for code that no readable file holds */
	uint64_t object_addr;	 /* `addr` as the object numbers it */
	struct process *process; /* only where there is no object */
	uint64_t flags;		 /* for object_resolve() */
};

/* `*sites` is a set, and NULL is the empty one. */
struct site *sites_add(struct site **sites, const struct site_place *place);
void sites_release(struct site **sites);

/* One frame, or several where calls were inlined. They live as long as the site. */
size_t site_frames(struct site *site, const struct frame **frames);
