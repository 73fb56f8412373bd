/* The places in user code that stacks pass through, each kept and named once. */
#pragma once

#include "core/stack/user/processes.h"

/* Until it is named, a site holds what that takes. From then on it holds only its names. */
struct site;

struct site_place {
	struct object *object;	 /* or NULL, for code that no readable file holds */
	struct process *process; /* only where there is no object */
	uint64_t addr;		 /* as the object numbers it, or else the process */
	unsigned int flags;	 /* for object_resolve() */
	unsigned int era;	 /* without an object, an address may come to mean other code */
};

/* `*sites` is a set, and NULL is the empty one. A site lasts until a trim finds it without users.
 */
struct site *sites_add(struct site **sites, const struct site_place *place);
void site_hold(struct site *site);
void site_release(struct site *site);
/* Also names the sites in objects that are to be closed. */
void sites_trim(struct site **sites);

/* One frame, or several where calls were inlined. They live as long as the site, and lack `addr`.
 */
size_t site_frames(struct site *site, const struct frame **frames);
/* Append them, with that address. */
void site_name(struct site *site, uint64_t addr, framevec *frames);
/* May its name be yet to come? */
bool site_is_pending(const struct site *site);
