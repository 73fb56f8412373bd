#include "symbols/perfmap.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/vec.h"

#include <ctype.h>
#include <search.h>
#include <string.h>

#define CHUNK (64 << 10) /* and so the longest line */

/* The part of a line's range that no later line has taken. */
struct piece {
	uint64_t start, end;
	uint64_t origin; /* where the whole range began */
	const char *name;
};

struct perf_map {
	char *path;
	void *pieces; /* a tsearch() tree: they never overlap */
	strvec names;
	uint64_t size; /* when last read */
	uint64_t done; /* the offset after the last whole line */
	char tail[64]; /* the bytes before `done`, to tell growth from rewriting */
	bool complained;
};

struct perf_map *perf_map_new(const char *path)
{
	struct perf_map *map = xnew(struct perf_map);

	map->path = xstrdup(path);
	return map;
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	tdestroy(map->pieces, free);
	strvec_deinit(&map->names);
	free(map->path);
	free(map);
}

/* Pieces that overlap compare equal. */
static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct piece *overlapping(const struct perf_map *map, uint64_t start, uint64_t end)
{
	struct piece **found = tfind(&(struct piece){ start, end }, &map->pieces, compare_pieces);

	return found ? *found : NULL;
}

static void insert(struct perf_map *map, struct piece piece)
{
	if (piece.start < piece.end &&
	    !tsearch(xmemdup(&piece, sizeof(piece)), &map->pieces, compare_pieces))
		out_of_memory();
}

static void add_range(struct perf_map *map, uint64_t start, uint64_t end, const char *name)
{
	struct piece *old;

	while ((old = overlapping(map, start, end))) {
		tdelete(old, &map->pieces, compare_pieces);
		insert(map, (struct piece){ old->start, start, old->origin, old->name });
		insert(map, (struct piece){ end, old->end, old->origin, old->name });
		free(old);
	}
	insert(map, (struct piece){ start, end, start, name });
}

static bool take_hex(char **text, uint64_t *value)
{
	*text += strspn(*text, " \t");
	if (!isxdigit((uint8_t)(*text)[0]))
		return false;
	errno = 0;
	*value = strtoull(*text, text, 16);
	return !errno && isblank((uint8_t)(*text)[0]);
}

/* False if the line is neither an entry nor blank. */
static bool add_line(struct perf_map *map, char *line, size_t size)
{
	char *end = line + size;
	uint64_t start, length;

	while (end > line && isspace((uint8_t)end[-1]))
		end--;
	*end = '\0';
	if (starts_with(line, "\xef\xbb\xbf"))
		line += 3;
	if (line == end)
		return true;
	if (!take_hex(&line, &start) || !take_hex(&line, &length) || start + length < start)
		return false;
	line += strspn(line, " \t");
	if (length && *line) {
		vec_push(&map->names, xstrdup(line));
		add_range(map, start, start + length, map->names.items[map->names.count - 1]);
	}
	return true;
}

static void complain(struct perf_map *map, const char *what)
{
	if (!map->complained)
		log_note("%s %s, so some compiled code may have no name.", map->path, what);
	map->complained = true;
}

static void read_tail(const struct perf_map *map, int fd, char tail[64])
{
	size_t size = MIN(map->done, sizeof(map->tail));

	memset(tail, 0, sizeof(map->tail));
	if (pread(fd, tail, size, map->done - size) < 0)
		tail[0] = '\0';
}

static void read_lines(struct perf_map *map, int fd)
{
	_cleanup_(freep) char *chunk = xmalloc(CHUNK + 1);
	uint64_t size = map->size;
	bool overlong = false;

	while (map->done < size) {
		ssize_t got = pread(fd, chunk, MIN(CHUNK, size - map->done), map->done);
		char *line = chunk, *end;

		if (got <= 0)
			return;
		for (char *at = chunk; (at = memchr(at, '\r', chunk + got - at));)
			*at = '\n';
		for (; (end = memchr(line, '\n', chunk + got - line)); line = end + 1)
			if (TAKE(overlong, false) || !add_line(map, line, end - line))
				complain(map, "has lines that are not 'START SIZE name'");
		if (line == chunk && got < CHUNK) {
			/* A last line counts, but is read again in case more of it follows. */
			if (!overlong)
				add_line(map, line, got);
			return;
		}
		overlong = line == chunk;
		map->done += overlong ? got : line - chunk;
	}
}

uint64_t perf_map_wants(const struct perf_map *map)
{
	return map->done - MIN(map->done, sizeof(map->tail));
}

bool perf_map_read(struct perf_map *map, int fd, uint64_t size)
{
	char tail[sizeof(map->tail)];

	/* The JVM writes the whole file anew each time that it is asked. */
	read_tail(map, fd, tail);
	if (size <= map->size || memcmp(tail, map->tail, sizeof(tail))) {
		bool had_all = !perf_map_wants(map);

		tdestroy(TAKE_PTR(map->pieces), free);
		map->done = 0;
		if (!had_all)
			return false;
	}
	map->size = size;
	if (size > PERF_MAP_MAX)
		complain(map, "is larger than 1 GiB");
	else
		read_lines(map, fd);
	read_tail(map, fd, map->tail);
	return true;
}

bool perf_map_find(struct perf_map *map, uint64_t addr, struct frame *frame)
{
	const struct piece *piece = addr == UINT64_MAX ? NULL : overlapping(map, addr, addr + 1);

	if (!piece)
		return false;
	frame->name = piece->name;
	frame->offset = addr - piece->origin;
	frame->object = map->path;
	frame->language = LANGUAGE_JIT;
	return true;
}
