#include "cmd/bt/kernel/unpack.h"

#include "cmd/bt/kernel/processor.h"
#include "core/base/alloc.h"
#include "core/base/log.h"

#include <lz4.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#define UNPACKED_MAX (1 << 30)

/* Each is given the payload without its last word, which is the unpacked size. */
static bool unpack_gzip(const uint8_t *in, size_t in_size, uint8_t *out, size_t size)
{
	z_stream stream = { .next_in = (Bytef *)in,
			    .avail_in = in_size + 4, /* here that word is part of the format */
			    .next_out = out,
			    .avail_out = size };
	bool done = inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK &&
		    inflate(&stream, Z_FINISH) == Z_STREAM_END;

	inflateEnd(&stream);
	return done;
}

static bool unpack_xz(const uint8_t *in, size_t in_size, uint8_t *out, size_t size)
{
	return lzma_stream_buffer_decode(&(uint64_t){ UNPACKED_MAX }, 0, NULL, in, &(size_t){ 0 },
					 in_size, out, &(size_t){ 0 }, size) == LZMA_OK;
}

static bool unpack_zstd(const uint8_t *in, size_t in_size, uint8_t *out, size_t size)
{
	return ZSTD_decompress(out, size, in, in_size) == size;
}

/* The legacy format, which liblz4 does not read whole: a magic word, then blocks with lengths. */
static bool unpack_lz4(const uint8_t *in, size_t in_size, uint8_t *out, size_t size)
{
	size_t done = 0;

	for (size_t at = 4; at + 4 <= in_size && le32(in + at) <= in_size - at - 4;
	     at += 4 + le32(in + at)) {
		int got = LZ4_decompress_safe((const char *)in + at + 4, (char *)out + done,
					      le32(in + at), size - done);

		if (got < 0)
			break;
		done += got;
	}
	return done == size;
}

static const struct format {
	char magic[3];
	bool (*unpack)(const uint8_t *in, size_t in_size, uint8_t *out, size_t size);
} formats[] = {
	{ "\x1f\x8b", unpack_gzip },
	{ "\xfd\x37", unpack_xz },
	{ "\x28\xb5", unpack_zstd },
	{ "\x02\x21", unpack_lz4 },
};

static int refuse_damaged(const char *path)
{
	return log_error(-EBADMSG, "%s is cut short or damaged. Copy the kernel image again.",
			 path);
}

static int unpack(const struct format *format, const uint8_t *payload, size_t length,
		  const char *path)
{
	_cleanup_(closep) int fd = memfd_create("vmlinux", MFD_CLOEXEC);
	size_t size = le32(payload + length - 4);
	void *out;
	bool done;

	if (!size)
		return refuse_damaged(path);
	if (size > UNPACKED_MAX)
		return log_error(
			-EFBIG,
			"%s would unpack to more than 1 GiB, so it may be damaged. Copy it again, or give the vmlinux.",
			path);
	if (fd < 0 || ftruncate(fd, size))
		return log_errno("cannot make room to unpack %s", path);
	out = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (out == MAP_FAILED)
		return log_errno("cannot make room to unpack %s", path);
	done = format->unpack(payload, length - 4, out, size);
	munmap(out, size);
	return done ? TAKE_FD(fd) : refuse_damaged(path);
}

int vmlinuz_unpack(const void *data, size_t size, const char *path)
{
	const uint8_t *file = data;
	const struct processor *const *each = processors;
	struct vmlinuz payload;

	while (*each && !(*each)->find_payload(file, size, &payload))
		each++;
	if (!*each)
		return -ENOEXEC;
	if (payload.length < 8 || payload.start + payload.length > size)
		return refuse_damaged(path);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!memcmp(file + payload.start, formats[i].magic, 2))
			return unpack(&formats[i], file + payload.start, payload.length, path);
	return log_error(
		-ENOTSUP,
		"%s is not compressed with gzip, xz, zstd or lz4. Unpack it with the kernel's scripts/extract-vmlinux, and give the result.",
		path);
}
