#include "core/stack/user/locations.h"

#include "core/base/hash.h"

struct site_key {
	uint64_t addr;
	uint64_t owner; /* the id of the object or of the process */
	uint32_t flags, era;
};

struct site {
	struct site_key key;
	UT_hash_handle hh;
	struct object *object;
	struct process *process;
	struct frame *frames; /* NULL until asked for: a JIT may write its names late */
	unsigned int count, users;
};

#define OWNER_IS_PROCESS (1ULL << 63)

struct site *sites_add(struct site **sites, const struct site_place *place)
{
	const struct site_key key = {
		.addr = place->addr,
		.owner = place->object ? object_id(place->object) :
					 process_id(place->process) | OWNER_IS_PROCESS,
		.flags = place->flags,
		.era = place->object ? 0 : place->era,
	};
	unsigned int hash = (key.addr + (key.owner << 24)) * 0x9e3779b97f4a7c15 >> 32;
	struct site *site;

	HASH_FIND_BYHASHVALUE(hh, *sites, &key, sizeof(key), hash, site);
	if (site)
		return site;
	site = xnew(struct site);
	site->key = key;
	if (place->object)
		object_hold(site->object = place->object);
	else
		process_hold(site->process = place->process);
	HASH_ADD_BYHASHVALUE(hh, *sites, key, sizeof(key), hash, site);
	return site;
}

void site_hold(struct site *site)
{
	site->users++;
}

void site_release(struct site *site)
{
	site->users--;
}

static void let_go(struct site *site)
{
	object_release(TAKE_PTR(site->object));
	if (site->process)
		process_release(TAKE_PTR(site->process));
}

static size_t resolve(const struct site *site, struct frame *out, size_t max)
{
	const struct site_key *key = &site->key;
	const struct mapping *mapping;
	struct space *space;

	if (site->object)
		return object_resolve(site->object, key->addr, key->flags, out, max);
	space = process_space(site->process);
	mapping = space_find(space, key->addr - !!(key->flags & RESOLVE_RETURN));
	space_expect_jit_names(space);
	if (!mapping || !mapping->object)
		return space_resolve(space, key->addr, key->flags, out, max);
	/* The file that is there now was not when the stack was taken. */
	*out = (struct frame){};
	return 1;
}

static size_t text_size(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

static const char *move_text(char **room, const char *text)
{
	char *copy = *room;

	if (!text)
		return NULL;
	*room = stpcpy(copy, text) + 1;
	return copy;
}

/* The frames and their strings are one allocation. */
static void name(struct site *site)
{
	struct frame found[RESOLVE_MAX_FRAMES];
	size_t count = resolve(site, found, ARRAY_SIZE(found)), size = count * sizeof(*found);
	char *room;

	for (size_t i = 0; i < count; i++)
		size += text_size(found[i].name) + text_size(found[i].object) +
			text_size(found[i].file);
	site->frames = xmalloc(size);
	site->count = count;
	room = (char *)(site->frames + count);
	for (size_t i = 0; i < count; i++) {
		site->frames[i] = found[i];
		site->frames[i].name = move_text(&room, found[i].name);
		site->frames[i].object = move_text(&room, found[i].object);
		site->frames[i].file = move_text(&room, found[i].file);
	}
	let_go(site);
}

void sites_trim(struct site **sites)
{
	struct site *site, *next;

	HASH_ITER(hh, *sites, site, next) {
		if (!site->users) {
			HASH_DEL(*sites, site);
			let_go(site);
			free(site->frames);
			free(site);
		} else if (site->object && object_is_unwanted(site->object)) {
			name(site);
		}
	}
}

size_t site_frames(struct site *site, const struct frame **frames)
{
	if (!site->frames)
		name(site);
	*frames = site->frames;
	return site->count;
}

void site_name(struct site *site, uint64_t addr, framevec *frames)
{
	const struct frame *named;

	for (size_t count = site_frames(site, &named); count--;) {
		vec_push(frames, *named++);
		frames->items[frames->count - 1].addr = addr;
	}
}

bool site_is_pending(const struct site *site)
{
	return site->process && !process_has_ended(site->process);
}
