#include "cmd/stacks/weigh/ranges.h"
#include "core/base/macro.h"
#include "test/unit/unit.h"

#include <string.h>

#define SPACE 200

/* The model: for each address, the time of the call that mapped it, or 0. */
typedef uint64_t times[SPACE];

struct painting {
	times times;
	uint64_t end;
};

static void paint(void *context, const struct range *range)
{
	struct painting *painting = context;

	assert_true(painting->end <= range->start && range->start < range->end);
	assert_int_equal(range->stack, ~range->time);
	for (uint64_t addr = range->start; addr < range->end; addr++)
		painting->times[addr] = range->time;
	painting->end = range->end;
}

/* Returns the earliest time that it removes. */
static uint64_t model_remove(times model, uint64_t start, uint64_t end, uint64_t until)
{
	uint64_t first = 0;

	for (uint64_t addr = start; addr < end; addr++) {
		uint64_t time = model[addr] <= until ? TAKE(model[addr], 0) : 0;

		if (time && (!first || time < first))
			first = time;
	}
	return first;
}

static void ranges_are_cut_as_single_addresses_would_be(void **state)
{
	_cleanup_(ranges_deinit) struct ranges ranges = {};
	times model = {};
	uint64_t seed = 15;

	for (uint64_t time = 1; time < 30000; time++) {
		uint64_t start = random_next(&seed) % SPACE;
		uint64_t size = random_next(&seed) % (time % 16 ? 12 : SPACE);
		uint64_t end = MIN(start + size, SPACE), age = random_next(&seed) % 40;
		uint64_t until = time - MIN(age, time);
		struct painting painting = {};

		if (random_next(&seed) % 2) {
			ranges_add(&ranges, (struct range){ start, end, ~time, time, time });
			for (uint64_t addr = start; addr < end; addr++)
				model[addr] = time;
		} else {
			assert_int_equal(ranges_remove(&ranges, start, end, until),
					 model_remove(model, start, end, until));
		}
		ranges_for_each(&ranges, paint, &painting);
		assert_memory_equal(painting.times, model, sizeof(model));
	}
}

/* As munmap() with a length that wraps around, which the kernel refuses. */
static void a_range_that_ends_before_it_starts_cuts_nothing(void **state)
{
	_cleanup_(ranges_deinit) struct ranges ranges = {};

	ranges_add(&ranges, (struct range){ 10, 20, .born = 1 });
	assert_false(ranges_remove(&ranges, 15, 12, 0));
	assert_true(ranges_remove(&ranges, 15, UINT64_MAX, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_are_cut_as_single_addresses_would_be),
		cmocka_unit_test(a_range_that_ends_before_it_starts_cuts_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
