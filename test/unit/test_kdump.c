/* Compressed dumps, made here by the libraries that makedumpfile uses. */
#include "cmd/bt/dump/dumpfile.h"
#include "cmd/bt/dump/lzo.h"
#include "test/unit/random.h"
#include "test/unit/unit.h"

#include <lzo/lzo1x.h>
#include <snappy-c.h>
#include <string.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#define PAGE_MAX (64 << 10)
#define ROOM (2 * PAGE_MAX)

static uint8_t work[LZO1X_999_MEM_COMPRESS];

static size_t below(size_t limit)
{
	static uint64_t seed = 1;

	return random_next(&seed) % limit;
}

/* Runs of noise, of zeros, and of what came before, near and far. */
static void invent_page(uint8_t *page, size_t size)
{
	for (size_t at = 0; at < size;) {
		size_t length = 1 + below(1 << below(11)), kind = below(at ? 4 : 2);
		size_t reach = (size_t)1 << below(17), distance = 1 + below(MIN(at + !at, reach));

		for (length = MIN(length, size - at); length--; at++)
			page[at] = kind == 0 ? below(256) : kind == 1 ? 0 : page[at - distance];
	}
}

static void lzo_undoes_both_compressors(void **state)
{
	static uint8_t page[PAGE_MAX], packed[ROOM], out[PAGE_MAX];

	for (int i = 0; i < 200; i++) {
		size_t size = 1 + below((size_t)1 << (1 + below(16))), packed_size;

		invent_page(page, size);
		(i % 2 ? lzo1x_1_compress : lzo1x_999_compress)(page, size, packed, &packed_size,
								work);
		assert_true(lzo_unpack(packed, packed_size, out, size));
		assert_memory_equal(out, page, size);
		assert_false(lzo_unpack(packed, packed_size, out, size - 1));
		assert_false(lzo_unpack(packed, below(packed_size), out, size));
	}
}

/* The sanitizers see any step outside buffers of the exact size. */
static void lzo_accepts_no_damage_that_the_library_refuses(void **state)
{
	static uint8_t page[4096], packed[ROOM], theirs[4096];

	for (int i = 0; i < 3000; i++) {
		size_t size = sizeof(page), packed_size;
		_cleanup_(freep) uint8_t *in = NULL, *out = xmalloc(size);

		invent_page(page, size);
		lzo1x_1_compress(page, size, packed, &packed_size, work);
		packed[below(packed_size)] = below(256);
		in = memcpy(xmalloc(packed_size), packed, packed_size);
		if (!lzo_unpack(in, packed_size, out, size))
			continue;
		assert_int_equal(lzo1x_decompress_safe(in, packed_size, theirs, &size, NULL), 0);
		assert_memory_equal(out, theirs, sizeof(theirs));
	}
}

static size_t pack(uint32_t compression, const uint8_t *page, size_t size, uint8_t *packed)
{
	size_t packed_size = ROOM;

	if (compression == 0x1)
		compress(packed, &packed_size, page, size);
	else if (compression == 0x2)
		lzo1x_1_compress(page, size, packed, &packed_size, work);
	else if (compression == 0x4)
		snappy_compress((const char *)page, size, (char *)packed, &packed_size);
	else if (compression == 0x20)
		packed_size = ZSTD_compress(packed, ROOM, page, size, 1);
	else
		memcpy(packed, page, packed_size = size);
	return packed_size;
}

static void put(int fd, uint64_t at, const void *bytes, size_t size)
{
	assert_int_equal(pwrite(fd, bytes, size, at), size);
}

static void read_back(uint64_t size)
{
	static const char info[] = "SYMBOL(_stext)=ffffffff81000000\n";
	static const uint32_t compressions[] = { 0, 0x1, 0x2, 0x4, 0x20 };
	static const uint64_t numbers[] = { 0, 63, 64, 32767, 40000 };
	static uint8_t pages[5][PAGE_MAX], packed[ROOM], out[PAGE_MAX];
	_cleanup_(closep) int fd = memfd_create("dump", MFD_CLOEXEC);
	_cleanup_(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	uint64_t end = 7 * size;
	struct dumpfile file;

	put(fd, 0, "KDUMP   ", 8);
	put(fd, 428, (uint32_t[]){ size, 1, 4 }, 12);
	put(fd, size + 32, (uint64_t[]){ size + 256, sizeof(info) - 1 }, 16);
	put(fd, size + 256, info, sizeof(info) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		uint64_t packed_size;

		invent_page(pages[i], size);
		packed_size = pack(compressions[i], pages[i], size, packed);
		put(fd, 4 * size + numbers[i] / 8, &(uint8_t){ 1 << numbers[i] % 8 }, 1);
		put(fd, 6 * size + 24 * i,
		    (uint64_t[]){ end, packed_size | (uint64_t)compressions[i] << 32 }, 16);
		put(fd, end, packed, packed_size);
		end += packed_size;
	}

	for (int cut = 0; cut <= 1; cut++) {
		assert_int_equal(ftruncate(fd, end - cut), 0);
		assert_int_equal(dumpfile_open(&file, path), 0);
		assert_int_equal(file.cut_short, cut);
		for (size_t i = 0; i < ARRAY_SIZE(numbers) - cut; i++) {
			assert_int_equal(
				mem_read(file.physical, numbers[i] * size + 8, out, size - 8), 0);
			assert_memory_equal(out, pages[i] + 8, size - 8);
		}
		assert_int_equal(mem_read(file.physical, 40000 * size, out, 1), cut ? -ENODATA : 0);
		assert_int_equal(mem_read(file.physical, size, out, 1), -ENODATA);
		assert_int_equal(mem_read(file.physical, ~0ULL, out, 1), -ENODATA);
		dumpfile_deinit(&file);
	}
}

static void each_compression_with_each_size_of_page(void **state)
{
	for (uint64_t size = 4096; size <= PAGE_MAX; size *= 4)
		read_back(size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lzo_undoes_both_compressors),
		cmocka_unit_test(lzo_accepts_no_damage_that_the_library_refuses),
		cmocka_unit_test(each_compression_with_each_size_of_page),
	};

	return lzo_init() ?: cmocka_run_group_tests(tests, NULL, NULL);
}
