#include "cmd/bt/dump/kdump_guard.h"

#include "core/base/pages.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define GEOMETRY_AT 428
#define PIECE_WORDS 64
#define PIECE_PAGES (PIECE_WORDS * 64)
#define COMPRESSIONS 0x27 /* zlib, lzo, snappy and zstd */

/* The file is a header, a sub-header, two bitmaps, a descriptor for each stored page, and data. */
struct geometry {
	uint32_t block_size, sub_header_blocks, bitmap_blocks, pages;
};

struct extent {
	uint64_t offset, size;
};

struct sub_header {
	uint64_t physical_base;
	uint32_t level, is_split;
	uint64_t first_page, last_page;
	struct extent info, notes;
};

struct descriptor {
	uint64_t offset;
	uint32_t size, flags;
	uint64_t page_flags;
};

static bool read_at(const struct kdump_guard *guard, uint64_t at, void *buf, size_t size)
{
	return pread(guard->fd, buf, size, at) == (ssize_t)size;
}

static bool in_file(const struct kdump_guard *guard, struct extent extent)
{
	return extent.size <= guard->file_size && extent.offset <= guard->file_size - extent.size;
}

static uint64_t count_bits(const uint64_t *words, size_t count)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < count; i++)
		bits += __builtin_popcountll(words[i]);
	return bits;
}

int kdump_guard_init(struct kdump_guard *guard, int fd)
{
	uint64_t block[ARCH_PAGE_MIN / 8], bitmap_size, stored = 0;
	struct geometry geometry;
	struct sub_header sub;
	struct stat file;

	*guard = (struct kdump_guard){ fd };
	if (fstat(fd, &file) || !read_at(guard, GEOMETRY_AT, &geometry, sizeof(geometry)) ||
	    !read_at(guard, arch_page_size(), &sub, sizeof(sub)))
		return -EBADMSG;
	/* The first bitmap has the pages that there were, and the second those that are stored. */
	bitmap_size = (uint64_t)geometry.bitmap_blocks / 2 * arch_page_size();
	guard->file_size = file.st_size;
	guard->bitmap = (1 + (uint64_t)geometry.sub_header_blocks) * arch_page_size() + bitmap_size;
	guard->descriptors = guard->bitmap + bitmap_size;
	if (geometry.block_size != arch_page_size() || geometry.bitmap_blocks % 2 ||
	    geometry.pages > bitmap_size * 8 || guard->descriptors > guard->file_size ||
	    !in_file(guard, sub.info) || !in_file(guard, sub.notes))
		return -EBADMSG;
	if (sub.is_split)
		return sub.is_split == 1 ? -ENOTSUP : -EBADMSG;
	for (uint64_t at = guard->bitmap; at < guard->descriptors; at += sizeof(block)) {
		if (!read_at(guard, at, block, sizeof(block)))
			return -EBADMSG;
		for (size_t i = 0; i < ARRAY_SIZE(block); i += PIECE_WORDS) {
			vec_push(&guard->stored_before, stored);
			stored += count_bits(block + i, PIECE_WORDS);
		}
	}
	return 0;
}

void kdump_guard_deinit(struct kdump_guard *guard)
{
	vec_deinit(&guard->stored_before);
}

bool kdump_guard_allows(const struct kdump_guard *guard, uint64_t addr)
{
	const uint64_t page = addr / arch_page_size(), piece = page / PIECE_PAGES;
	const uint64_t word = page / 64 % PIECE_WORDS, bit = 1ULL << page % 64;
	uint64_t words[PIECE_WORDS], index;
	struct descriptor found;

	if (piece >= guard->stored_before.count ||
	    !read_at(guard, guard->bitmap + piece * sizeof(words), words, sizeof(words)) ||
	    !(words[word] & bit))
		return false;
	words[word] &= bit - 1;
	index = guard->stored_before.items[piece] + count_bits(words, word + 1);
	if (!read_at(guard, guard->descriptors + index * sizeof(found), &found, sizeof(found)))
		return false;
	return found.offset >= guard->descriptors &&
	       in_file(guard, (struct extent){ found.offset, found.size }) &&
	       (found.size == arch_page_size() ||
		(found.flags & COMPRESSIONS && found.size && found.size < arch_page_size()));
}
