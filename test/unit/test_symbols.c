#include "core/base/alloc.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/elffile.h"
#include "symbols/perfmap.h"
#include "symbols/process.h"
#include "symbols/space.h"
#include "test/unit/unit.h"

#define CELLS 64

/* An array with a cell for each address is the model. */
static void test_a_space_keeps_the_last_mapping_of_each_address(void **state)
{
	_cleanup_(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(0);
	_cleanup_(space_freep) struct space *space = space_new(symbolizer, 0);
	uint64_t seed = 1, offsets[CELLS] = {};

	for (int round = 1; round <= 2000; round++) {
		uint64_t start = random_next(&seed) % CELLS;
		uint64_t length = random_next(&seed) % 12, end = MIN(start + length, CELLS);
		struct mapping_info info = { start, end, round * 1000, .inode = 1,
					     .path = "/gone (deleted)" };
		bool remove = round % 4 == 0;

		if (remove)
			space_remove(space, start, end);
		else
			space_add(space, &info);
		for (uint64_t addr = start; addr < end; addr++)
			offsets[addr] = remove ? 0 : info.offset + addr - start;

		for (uint64_t addr = 0; addr < CELLS; addr++) {
			struct frame frame;

			assert_int_equal(space_resolve(space, addr, 0, &frame, 1), 1);
			assert_int_equal(frame.offset, offsets[addr]);
			assert_string_equal(frame.object ?: "", offsets[addr] ? "/gone" : "");
		}
	}
}

static void test_a_copy_keeps_its_objects_through_a_trim(void **state)
{
	_cleanup_(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(0);
	struct space *parent = space_new(symbolizer, getpid()), *child;
	uint64_t addr = (uintptr_t)space_new;
	struct frame frame;
	uint32_t id;

	assert_int_equal(space_read_maps(parent), 0);
	child = space_copy(parent, 0);
	space_free(parent);
	symbolizer_trim(symbolizer, NULL, NULL);
	space_resolve(child, addr, 0, &frame, 1);
	assert_string_equal(frame.name, "space_new");

	id = space_find(child, addr)->object->id;
	space_free(child);
	symbolizer_trim(symbolizer, NULL, NULL);
	parent = space_new(symbolizer, getpid());
	assert_int_equal(space_read_maps(parent), 0);
	assert_true(space_find(parent, addr)->object->id > id);
	space_free(parent);
}

static void test_a_perf_map_keeps_the_last_line_for_each_address(void **state)
{
	for (uint64_t round = 0; round < 100; round++) {
		_cleanup_(strbuf_deinit) struct strbuf text = {};
		_cleanup_(perf_map_freep) struct perf_map *map = NULL;
		_cleanup_(closep) int fd = -1;
		uint64_t seed = round, owners[CELLS] = {}, starts[CELLS] = {};

		for (unsigned int line = 1; line < 20; line++) {
			unsigned int start = random_next(&seed) % (CELLS - 12),
				     size = random_next(&seed) % 12;

			strbuf_printf(&text, "%x %x %u\n", start, size, line);
			for (uint64_t addr = start; addr < start + size; addr++) {
				owners[addr] = line;
				starts[addr] = start;
			}
		}
		map = perf_map_new("map");
		fd = elf_image_fd(text.data, text.len);
		assert_true(perf_map_read(map, fd, text.len));
		for (uint64_t addr = 0; addr < CELLS; addr++) {
			struct frame frame = { .name = "0", .offset = addr };

			assert_int_equal(perf_map_find(map, addr, &frame), owners[addr] != 0);
			assert_int_equal(strtoul(frame.name, NULL, 10), owners[addr]);
			assert_int_equal(frame.offset, addr - starts[addr]);
		}
	}
}

static void test_template_arguments_are_stripped(void **state)
{
	static const char *const cases[][2] = {
		{ "std::vector<std::pair<int, int> >::at", "std::vector::at" },
		{ "Cart::label[abi:cxx11]", "Cart::label" },
		{ "Set<int>::operator<", "Set::operator<" },
		{ "Set<int>::operator<=>", "Set::operator<=>" },
		{ "Set::operator[]", "Set::operator[]" },
		{ "shop::run::<fn() -> u8>", "shop::run" },
		{ "<alloc::vec::Vec<T> as core::ops::Drop>::drop",
		  "<alloc::vec::Vec as core::ops::Drop>::drop" },
		{ "open<", "open<" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_(freep) char *name = xstrdup(cases[i][0]);

		demangle_strip_arguments(name);
		assert_string_equal(name, cases[i][1]);
	}
}

static void test_a_name_that_never_ends_stays_mangled(void **state)
{
	_cleanup_(strbuf_deinit) struct strbuf doubling = {};
	_cleanup_(freep) char *ordinary = NULL;

	/* Each argument is a pair of the one before. */
	strbuf_puts(&doubling, "_Z1f1PIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		strbuf_printf(&doubling, "S_IS%c_S%c_E", *digit, *digit);
	assert_null(demangle(strbuf_str(&doubling), DEMANGLE_FULL));
	/* Quadrillions of lifetimes, in the part of a Rust name that is not printed. */
	assert_null(demangle("_RC1aIC1bFGZZZZZZZZZ_EuE", DEMANGLE_FULL));

	ordinary = demangle("_Z1f1PIiiES_IS0_S0_E", DEMANGLE_FULL);
	assert_string_equal(ordinary, "f(P<int, int>, P<P<int, int>, P<int, int> >)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_space_keeps_the_last_mapping_of_each_address),
		cmocka_unit_test(test_a_copy_keeps_its_objects_through_a_trim),
		cmocka_unit_test(test_a_perf_map_keeps_the_last_line_for_each_address),
		cmocka_unit_test(test_template_arguments_are_stripped),
		cmocka_unit_test(test_a_name_that_never_ends_stays_mangled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
