#include "core/stack/user/locations.h"

#include "core/base/hash.h"

struct location_key {
	uint64_t addr;
	uint64_t owner; /* the id of the object or of the process */
	uint32_t flags, generation;
};

struct location {
	struct location_key key;
	UT_hash_handle hh;
	struct object *object;
	struct process *process;
	struct frame *frames; /* NULL until asked for: a JIT may write its names late */
	unsigned int count, users;
};

#define OWNER_IS_PROCESS (1ULL << 63)
#define OWNER_IS_METHOD (1ULL << 62)

/* A new one has no object, process or frames. */
static struct location *find_or_add(struct location **set, const struct location_key *key)
{
	unsigned int hash = (key->addr + (key->owner << 24)) * 0x9e3779b97f4a7c15 >> 32;
	struct location *location;

	HASH_FIND_BYHASHVALUE(hh, *set, key, sizeof(*key), hash, location);
	if (location)
		return location;
	location = xnew(struct location);
	location->key = *key;
	HASH_ADD_BYHASHVALUE(hh, *set, key, sizeof(*key), hash, location);
	return location;
}

struct location *locations_add(struct location **set, const struct location_spec *spec)
{
	const struct location_key key = {
		.addr = spec->addr,
		.owner = spec->object ? spec->object->id : spec->process->id | OWNER_IS_PROCESS,
		.flags = spec->flags,
		.generation = spec->object ? 0 : spec->generation,
	};
	struct location *location = find_or_add(set, &key);

	if (location->frames || location->object || location->process)
		return location;
	if (spec->object)
		object_hold(location->object = spec->object);
	else
		process_hold(location->process = spec->process);
	return location;
}

void location_hold(struct location *location)
{
	location->users++;
}

void location_release(struct location *location)
{
	location->users--;
}

static void let_go(struct location *location)
{
	object_release(TAKE_PTR(location->object));
	if (location->process)
		process_release(TAKE_PTR(location->process));
}

static size_t resolve(const struct location *location, struct frame *out, size_t max)
{
	const struct location_key *key = &location->key;
	const struct mapping *mapping;
	struct space *space;

	if (location->object)
		return object_resolve(location->object, key->addr, key->flags, out, max);
	space = location->process->space;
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

/* The frames, their segment and their strings are one allocation. */
static void keep_frames(struct location *location, const struct frame *found, size_t count)
{
	size_t size = count * sizeof(*found);
	struct file_segment *segment = NULL;
	char *room;

	size += found->segment ? sizeof(*segment) : 0;
	for (size_t i = 0; i < count; i++)
		size += text_size(found[i].name) + text_size(found[i].object) +
			text_size(found[i].file);
	location->frames = xmalloc(size);
	location->count = count;
	room = (char *)(location->frames + count);
	if (found->segment) {
		segment = memcpy(room, found->segment, sizeof(*segment));
		room += sizeof(*segment);
	}
	for (size_t i = 0; i < count; i++) {
		location->frames[i] = found[i];
		location->frames[i].segment = segment;
		location->frames[i].name = move_text(&room, found[i].name);
		location->frames[i].object = move_text(&room, found[i].object);
		location->frames[i].file = move_text(&room, found[i].file);
	}
}

static void name(struct location *location)
{
	struct frame found[RESOLVE_MAX_FRAMES];

	keep_frames(location, found, resolve(location, found, ARRAY_SIZE(found)));
	let_go(location);
}

struct location *locations_add_named(struct location **set, const struct user_frame *frame,
				     unsigned int flags)
{
	const struct frame named = user_frame_named(frame, flags & RESOLVE_LINES);
	const struct location_key key = {
		.addr = frame->method->id,
		.owner = named.line | OWNER_IS_METHOD,
		.flags = named.inlined,
	};
	struct location *location = find_or_add(set, &key);

	if (!location->frames)
		keep_frames(location, &named, 1);
	return location;
}

void locations_trim(struct location **set)
{
	struct location *location, *next;

	HASH_ITER(hh, *set, location, next) {
		if (!location->users) {
			HASH_DEL(*set, location);
			let_go(location);
			free(location->frames);
			free(location);
		} else if (location->object && object_is_unwanted(location->object)) {
			name(location);
		}
	}
}

void location_name(struct location *location, uint64_t addr, framevec *frames)
{
	if (!location->frames)
		name(location);
	for (size_t i = 0; i < location->count; i++) {
		vec_push(frames, location->frames[i]);
		frames->items[frames->count - 1].addr = addr;
	}
}

bool location_is_pending(const struct location *location)
{
	return location->process && location->process->state != PROCESS_FORGOTTEN;
}
