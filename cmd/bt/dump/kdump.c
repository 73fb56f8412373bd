/*
 * makedumpfile's compressed form: a header, a sub-header, two bitmaps, a descriptor for each page
 * that is stored, and the pages. The first bitmap has the pages that there were, and the second
 * those that are stored. Sizes in the header are in pages, which are the dump's own.
 */
#include "cmd/bt/dump/dumpfile.h"

#include "cmd/bt/dump/lzo.h"
#include "core/base/log.h"
#include "symbols/elf/elffile.h"

#include <snappy-c.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#define GEOMETRY_AT 424
#define STATUS_INCOMPLETE 0x8
#define STORED_PAGE_MAX (64 << 10)
/* For 64 TiB in the smallest pages. A sparse file can claim far more at no cost. */
#define BITMAP_MAX (2ULL << 30)

/* The bitmap is not kept: only a count of the pages before each piece of it. */
#define PIECE_WORDS 512
#define PIECE_PAGES (PIECE_WORDS * 64)

struct geometry {
	uint32_t status, page_size, sub_header_pages, bitmap_pages;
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

enum compression {
	BY_NONE,
	BY_ZLIB = 0x1,
	BY_LZO = 0x2,
	BY_SNAPPY = 0x4,
	BY_ZSTD = 0x20,
};

struct descriptor {
	uint64_t offset;
	uint32_t size, compression;
	uint64_t page_flags;
};

struct kdump {
	struct mem mem;
	int fd;
	uint64_t page_size;
	uint64_t bitmap, descriptors; /* where they start in the file */
	VEC(uint64_t) stored_before;
	uint64_t number; /* of the page in `page`, if any */
	uint8_t page[STORED_PAGE_MAX], packed[STORED_PAGE_MAX];
};

static bool read_at(const struct kdump *kdump, uint64_t at, void *buf, size_t size)
{
	return pread(kdump->fd, buf, size, at) == (ssize_t)size;
}

static uint64_t count_bits(const uint64_t *words, size_t count)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < count; i++)
		bits += words[i] ? __builtin_popcountll(words[i]) : 0;
	return bits;
}

static bool read_descriptor(const struct kdump *kdump, uint64_t index, struct descriptor *found)
{
	return read_at(kdump, kdump->descriptors + index * sizeof(*found), found, sizeof(*found));
}

static bool find_page(const struct kdump *kdump, uint64_t number, struct descriptor *found)
{
	const uint64_t piece = number / PIECE_PAGES, word = number / 64 % PIECE_WORDS;
	const uint64_t bit = 1ULL << number % 64;
	uint64_t words[PIECE_WORDS];

	if (piece >= kdump->stored_before.count ||
	    !read_at(kdump, kdump->bitmap + piece * sizeof(words), words,
		     (word + 1) * sizeof(words[0])) ||
	    !(words[word] & bit))
		return false;
	words[word] &= bit - 1;
	return read_descriptor(
		kdump, kdump->stored_before.items[piece] + count_bits(words, word + 1), found);
}

static bool unpack(struct kdump *kdump, const struct descriptor *from)
{
	size_t size = kdump->page_size;

	switch (from->compression) {
	case BY_NONE:
		memcpy(kdump->page, kdump->packed, from->size);
		return from->size == size;
	case BY_ZLIB:
		return uncompress(kdump->page, &size, kdump->packed, from->size) == Z_OK &&
		       size == kdump->page_size;
	case BY_LZO:
		return lzo_unpack(kdump->packed, from->size, kdump->page, size);
	case BY_SNAPPY:
		return snappy_uncompress((char *)kdump->packed, from->size, (char *)kdump->page,
					 &size) == SNAPPY_OK &&
		       size == kdump->page_size;
	case BY_ZSTD:
		return ZSTD_decompress(kdump->page, size, kdump->packed, from->size) == size;
	default:
		return false;
	}
}

static ssize_t read_physical(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	struct kdump *kdump = container_of(mem, struct kdump, mem);
	const uint64_t number = addr / kdump->page_size, skip = addr % kdump->page_size;
	struct descriptor found;

	if (number != kdump->number) {
		kdump->number = UINT64_MAX;
		if (!find_page(kdump, number, &found) || found.offset < kdump->descriptors ||
		    found.size > kdump->page_size ||
		    !read_at(kdump, found.offset, kdump->packed, found.size) ||
		    !unpack(kdump, &found))
			return -ENODATA;
		kdump->number = number;
	}
	size = MIN(size, kdump->page_size - skip);
	memcpy(buf, kdump->page + skip, size);
	return size;
}

/* For the caller to free, with a null byte after it. NULL if the file does not hold it. */
static char *read_extent(const struct kdump *kdump, struct extent extent)
{
	_cleanup_(freep) char *bytes =
		extent.size <= NOTES_MAX ? xcalloc(extent.size + 1, 1) : NULL;

	return bytes && read_at(kdump, extent.offset, bytes, extent.size) ? TAKE_PTR(bytes) : NULL;
}

static bool read_notes(struct dumpfile *file, const struct sub_header *sub)
{
	_cleanup_(freep) char *notes = read_extent(file->kdump, sub->notes);

	if (sub->info.size)
		file->info = read_extent(file->kdump, sub->info);
	if (notes)
		elf_notes_read(notes, sub->notes.size, dumpfile_take_note, file);
	return notes;
}

/* The descriptors are in the order of the pages' numbers, and so are the pages but for zeros. */
static bool read_bitmap(struct dumpfile *file, uint64_t file_size)
{
	struct kdump *kdump = file->kdump;
	uint64_t words[PIECE_WORDS], stored = 0;
	struct descriptor last;

	if (kdump->descriptors > file_size)
		return false;
	for (uint64_t at = kdump->bitmap; at < kdump->descriptors; at += sizeof(words)) {
		if (!read_at(kdump, at, words, sizeof(words)))
			return false;
		vec_push(&kdump->stored_before, stored);
		stored += count_bits(words, PIECE_WORDS);
	}
	file->cut_short |= !stored || !read_descriptor(kdump, stored - 1, &last) || !last.offset ||
			   last.offset + last.size > file_size;
	return true;
}

static int read_headers(struct dumpfile *file)
{
	struct kdump *kdump = file->kdump;
	struct geometry geometry;
	struct sub_header sub;
	uint64_t page, bitmap_size;
	struct stat status;

	if (fstat(kdump->fd, &status) || !read_at(kdump, GEOMETRY_AT, &geometry, sizeof(geometry)))
		return -EBADMSG;
	page = kdump->page_size = geometry.page_size;
	if (page < PIECE_PAGES / 8 || page > STORED_PAGE_MAX || page & (page - 1) ||
	    geometry.bitmap_pages % 2 || !read_at(kdump, page, &sub, sizeof(sub)))
		return -EBADMSG;
	if (sub.is_split)
		return sub.is_split == 1 ? -ENOTSUP : -EBADMSG;
	bitmap_size = geometry.bitmap_pages / 2 * page;
	if (bitmap_size > BITMAP_MAX)
		return -EBADMSG;
	kdump->bitmap = page + geometry.sub_header_pages * page + bitmap_size;
	kdump->descriptors = kdump->bitmap + bitmap_size;
	file->cut_short |= !!(geometry.status & STATUS_INCOMPLETE);
	return read_bitmap(file, status.st_size) && read_notes(file, &sub) ? 0 : -EBADMSG;
}

int kdump_attach(struct dumpfile *file)
{
	struct kdump *kdump = file->kdump = xnew(struct kdump);
	int err;

	kdump->mem.read = read_physical;
	kdump->fd = file->fd;
	kdump->number = UINT64_MAX;
	file->physical = &kdump->mem;
	err = read_headers(file);
	if (err == -ENOTSUP)
		return log_error(
			err,
			"%s is one part of a split dump. Join the parts with makedumpfile --reassemble.",
			file->path);
	if (err)
		return log_error(err,
				 "%s is cut short or damaged within its headers. Copy it again.",
				 file->path);
	return 0;
}

void kdump_detach(struct kdump *kdump)
{
	vec_deinit(&kdump->stored_before);
	free(kdump);
}
