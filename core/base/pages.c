#include "core/base/pages.h"

#include "core/base/alloc.h"

#include <string.h>

#define BULK_BYTES (64 << 10)

struct page_tag {
	uint64_t addr, generation;
	int error;
};

struct pages {
	struct mem mem;
	page_source *source;
	void *context;
	size_t count;
	uint64_t generation;
	struct page_tag *tags;
	char (*contents)[ARCH_PAGE_MIN];
};

static int get_page(struct pages *pages, uint64_t addr, const char **page)
{
	size_t index = (addr / ARCH_PAGE_MIN * 0x9e3779b97f4a7c15 >> 40) & (pages->count - 1);
	struct page_tag *tag = &pages->tags[index];

	if (tag->addr != addr || tag->generation != pages->generation)
		*tag = (struct page_tag){ addr, pages->generation,
					  pages->source(pages->context, addr,
							pages->contents[index]) };
	*page = pages->contents[index];
	return tag->error;
}

static ssize_t pages_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	struct pages *pages = container_of(mem, struct pages, mem);
	size_t done = 0;

	while (done < size) {
		size_t skip = (addr + done) % ARCH_PAGE_MIN,
		       part = MIN(size - done, ARCH_PAGE_MIN - skip);
		const char *page = NULL;
		/* A table that is read whole is read once, and would only flush the cache. */
		bool direct = part == ARCH_PAGE_MIN && size > BULK_BYTES;
		int err = direct ? pages->source(pages->context, addr + done, (char *)buf + done) :
				   get_page(pages, addr + done - skip, &page);

		if (err)
			return done ? (ssize_t)done : err;
		if (!direct)
			memcpy((char *)buf + done, page + skip, part);
		done += part;
	}
	return done;
}

struct mem *pages_new(page_source *source, void *context, size_t count)
{
	struct pages *pages = xnew(struct pages);

	*pages = (struct pages){
		.mem = { pages_read },
		.source = source,
		.context = context,
		.count = count,
		.generation = 1,
		.tags = xcalloc(count, sizeof(*pages->tags)),
		.contents = xmalloc(count * ARCH_PAGE_MIN),
	};
	return &pages->mem;
}

void pages_free(struct mem *mem)
{
	struct pages *pages;

	if (!mem)
		return;
	pages = container_of(mem, struct pages, mem);
	free(pages->tags);
	free(pages->contents);
	free(pages);
}

void pages_forget(struct mem *mem)
{
	container_of(mem, struct pages, mem)->generation++;
}

void peek_string(struct mem *mem, uint64_t addr, char *text, size_t size)
{
	ssize_t got = mem->read(mem, addr, text, size - 1);

	if (got < (ssize_t)size - 1 && !memchr(text, '\0', MAX(got, 0)))
		got = 0; /* the first part of a name would pass for another name */
	text[got] = '\0';
}
