/* Reading a task's memory, and showing the strings and buffers in it. */
#include "cmd/syscalls/decode/scratch.h"
#include "cmd/syscalls/decode/walk.h"
#include "core/base/macro.h"
#include "core/base/mem.h"

uint64_t load_uint(const void *data, size_t size)
{
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;

	switch (size) {
	case 1:
		return *(const uint8_t *)data;
	case 2:
		memcpy(&u16, data, sizeof(u16));
		return u16;
	case 4:
		memcpy(&u32, data, sizeof(u32));
		return u32;
	default:
		memcpy(&u64, data, sizeof(u64));
		return u64;
	}
}

int64_t load_int(const void *data, size_t size)
{
	unsigned int spare = 64 - size * 8;

	return (int64_t)(load_uint(data, size) << spare) >> spare;
}

size_t decode_read_some(struct decoder *d, uint64_t addr, void *buf, size_t size, int *err)
{
	struct mem *mem = d->regs->mem;
	size_t done = 0;

	*err = 0;
	/* A short read does not say why it was short; the one after it does. */
	while (done < size) {
		ssize_t got = mem->read(mem, addr + done, (char *)buf + done, size - done);

		if (got <= 0) {
			*err = got == -ENODATA ? -ENODATA : -EFAULT;
			break;
		}
		done += got;
	}
	return done;
}

long read_string(struct mem *mem, uint64_t addr, char *buf, size_t size)
{
	/* Most strings are short, and the memory after them may be costly to fetch. */
	for (size_t done = 0; done < size;) {
		ssize_t got = mem->read(mem, addr + done, buf + done, MIN(size - done, done + 256));
		const char *end;

		if (got <= 0)
			return got == -ENODATA ? -ENODATA : -EFAULT;
		end = memchr(buf + done, '\0', got);
		if (end)
			return end - buf;
		done += got;
	}
	return size;
}

int decode_read(struct decoder *d, uint64_t addr, void *buf, size_t size)
{
	int err;

	decode_read_some(d, addr, buf, size, &err);
	return err;
}

bool decode_fetch(struct decoder *d, uint64_t addr, void *buf, size_t size)
{
	int err = 0;

	if (addr && !d->error && !decode_terse(d)) {
		err = decode_read(d, addr, buf, size);
		if (!err)
			return true;
	}
	put_unread(d, addr, err);
	return false;
}

bool decode_fetch_always(struct decoder *d, uint64_t addr, void *buf, size_t size)
{
	int error = TAKE(d->error, 0);
	bool fetched = decode_fetch(d, addr, buf, size);

	d->error = error;
	return fetched;
}

/* d->before holds one of these, and `got` bytes after it, for each DIR_UPDATE argument. */
struct kept {
	uint64_t addr;
	uint32_t size, got;
	int err;
};

#define KEPT_MAX (64 << 10)

void keep_before(struct decoder *d, uint64_t addr, size_t size)
{
	struct kept kept = { addr, MIN(size, KEPT_MAX) };
	size_t needed = d->before_size + sizeof(kept) + kept.size;
	char *at;

	if (needed > d->before_capacity) {
		d->before = xreallocarray(d->before, needed, 1);
		d->before_capacity = needed;
	}
	at = d->before + d->before_size;
	kept.got = decode_read_some(d, addr, at + sizeof(kept), kept.size, &kept.err);
	memcpy(at, &kept, sizeof(kept));
	d->before_size += sizeof(kept) + kept.got;
}

int decode_before(struct decoder *d, uint64_t addr, void *buf, size_t size)
{
	struct kept kept;
	int err = -EFAULT;

	for (size_t at = 0; at < d->before_size; at += sizeof(kept) + kept.got) {
		uint64_t offset;

		memcpy(&kept, d->before + at, sizeof(kept));
		offset = addr - kept.addr;
		if (offset >= kept.size)
			continue;
		if (offset + size <= kept.got) {
			memcpy(buf, d->before + at + sizeof(kept) + offset, size);
			return 0;
		}
		err = kept.err ?: err;
	}
	return err;
}

static unsigned int quote_flags(unsigned int type_flags, bool cut)
{
	return (type_flags & TYPE_HEX ? QUOTE_HEX : 0) | (cut ? QUOTE_CUT : 0);
}

void put_buffer_at(struct decoder *d, uint64_t addr, uint64_t size, unsigned int flags)
{
	_cleanup_(scratch_deinit) struct scratch scratch;
	uint64_t limit = flags & TYPE_WHOLE ? STRING_LIMIT_NONE : d->options->string_limit;
	/* The byte past the limit may be the text's NUL, or show that the size is wrong. */
	size_t wanted = MIN(size, limit + 1), got = 0;
	int err = addr ? 0 : -EFAULT;

	scratch_init(&scratch, 0);
	while (!err && got < wanted) {
		if (got == scratch.capacity)
			scratch_grow(&scratch);
		got += decode_read_some(d, addr + got, scratch.data + got,
					MIN(wanted, scratch.capacity) - got, &err);
	}
	if (err && (err != -ENODATA || !got)) {
		put_unread(d, addr, err);
		return;
	}
	if (flags & TYPE_TEXT && got && got == size && !scratch.data[got - 1] &&
	    (d->json || d->options->hex == HEX_NEVER))
		size = --got;
	put_quoted(d, scratch.data, MIN(got, limit), quote_flags(flags, MIN(got, limit) < size));
	if (err && got < limit)
		put_comment(d, "not captured");
}

void put_string_at(struct decoder *d, uint64_t addr, uint64_t max, unsigned int flags)
{
	_cleanup_(scratch_deinit) struct scratch scratch;
	uint64_t limit = flags & TYPE_PATH  ? PATH_MAX - 1 :
			 flags & TYPE_WHOLE ? STRING_LIMIT_NONE :
					      d->options->string_limit;
	size_t wanted = MIN(max, limit + 1), got = 0;
	bool cut;

	scratch_init(&scratch, 0);
	if (!addr) {
		put_addr(d, 0);
		return;
	}
	while (got < wanted) {
		size_t room;
		ssize_t len;

		if (got == scratch.capacity)
			scratch_grow(&scratch);
		room = MIN(wanted, scratch.capacity) - got;
		len = read_string(d->regs->mem, addr + got, scratch.data + got, room);
		if (len < 0) {
			put_unread(d, addr, len);
			return;
		}
		got += len;
		if ((size_t)len < room)
			break;
	}
	/* Of a string that fills its space without a NUL, the last byte gives way to the "...". */
	cut = got && got == wanted;
	if (cut && (got > limit || !(flags & TYPE_TEXT)))
		got--;
	put_quoted(d, scratch.data, got, quote_flags(flags, cut));
}
