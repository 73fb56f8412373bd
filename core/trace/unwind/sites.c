#include "core/trace/unwind/sites.h"

#include "core/base/hash.h"

struct site {
	struct site_place place;
	UT_hash_handle hh;
	struct frame *frames; /* NULL until asked for: a JIT may write its names late */
	size_t count;
};

struct site *sites_add(struct site **sites, const struct site_place *place)
{
	unsigned int hash = (place->addr + (uintptr_t)place->process) * 0x9e3779b97f4a7c15 >> 32;
	struct site *site;

	HASH_FIND_BYHASHVALUE(hh, *sites, place, sizeof(*place), hash, site);
	if (site)
		return site;
	site = xnew(struct site);
	site->place = *place;
	if (place->object)
		object_hold(place->object);
	else
		process_hold(place->process);
	HASH_ADD_BYHASHVALUE(hh, *sites, place, sizeof(*place), hash, site);
	return site;
}

static void site_free(struct site *site)
{
	if (site->place.object)
		object_release(site->place.object);
	else
		process_release(site->place.process);
	free(site->frames);
	free(site);
}

void sites_release(struct site **sites)
{
	hash_release(*sites, site_free);
}

static size_t resolve(const struct site_place *place, struct frame *out, size_t max)
{
	const struct mapping *mapping;
	struct space *space;

	if (place->object)
		return object_resolve(place->object, place->object_addr, place->flags, out, max);
	space = process_space(place->process);
	mapping = space_find(space, place->addr - !!(place->flags & RESOLVE_RETURN));
	if (!mapping || !mapping->object)
		return space_resolve(space, place->addr, place->flags, out, max);
	/* The file that is there now was not when the stack was taken. */
	*out = (struct frame){};
	return 1;
}

size_t site_frames(struct site *site, const struct frame **frames)
{
	if (!site->frames) {
		struct frame found[RESOLVE_MAX_FRAMES];

		site->count = resolve(&site->place, found, ARRAY_SIZE(found));
		for (size_t i = 0; i < site->count; i++)
			found[i].addr = site->place.addr;
		site->frames = xmemdup(found, site->count * sizeof(*found));
	}
	*frames = site->frames;
	return site->count;
}
