/* The collector: what it merges, what it keeps apart, and how weights add up. */
#include "core/stack/format/print.h"
#include "test/unit/unit.h"

static const struct frame main_of_a = { 0x1010, "main", 0x10, "/bin/a", 0x10 };
static const struct frame main_of_b = { 0x2010, "main", 0x10, "/bin/b", 0x10 };
static const struct frame later_in_a = { 0x1020, "main", 0x20, "/bin/a", 0x20 };
static const struct frame idle = { 0x1100, "idle", 0, "/bin/a", 0x100 };

static void add(struct profile *profile, struct frame frame, uint64_t count, uint64_t weight)
{
	profile_add(profile,
		    &(struct profile_sample){ { .user = { &frame, 1 } }, {}, count, weight });
}

static void check(const struct profile *profile, size_t index, const struct frame *frame,
		  uint64_t count, uint64_t weight)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};

	profile_read(profile, index, &sample);
	assert_int_equal(sample.stack.user.count, 1);
	assert_int_equal(sample.stack.user.items->addr, frame->addr);
	assert_string_equal(sample.stack.user.items->object, frame->object);
	assert_int_equal(sample.count, count);
	assert_int_equal(sample.weight, weight);
}

static void fill(struct profile *profile)
{
	add(profile, main_of_a, 1, 5000000000);
	add(profile, main_of_b, 2, 30);
	add(profile, later_in_a, 4, 0);
	add(profile, main_of_a, 8, 7);
	add(profile, idle, 0, 9000000000); /* a wait that has not ended */
	profile_finish(profile);
}

static void stacks_go_by_object_and_offset(void **state)
{
	_cleanup_(profile_deinit) struct profile profile = { { FRAME_OFFSET, .objects = true } };

	fill(&profile);
	assert_int_equal(profile_size(&profile), 4);
	check(&profile, 0, &main_of_a, 9, 5000000007);
	check(&profile, 1, &main_of_b, 2, 30);
	check(&profile, 2, &later_in_a, 4, 0);
	check(&profile, 3, &idle, 0, 9000000000);
}

static void what_is_not_shown_sets_no_stack_apart(void **state)
{
	_cleanup_(profile_deinit) struct profile profile = {};

	fill(&profile);
	assert_int_equal(profile_size(&profile), 2);
	check(&profile, 0, &main_of_a, 15, 5000000037);
}

static void past_the_limit_only_new_stacks_lose_their_frames(void **state)
{
	_cleanup_(profile_deinit) struct profile profile = { { .objects = true, .limit = 1 } };
	struct profile_sample rest = {};

	fill(&profile);
	assert_int_equal(profile_size(&profile), 2);
	check(&profile, 0, &main_of_a, 13, 5000000007);
	profile_peek(&profile, 1, &rest);
	assert_int_equal(rest.weight, 9000000030);
	assert_int_equal(profile.over_limit, 2);
}

static void the_heaviest_is_printed_last_with_its_weight(void **state)
{
	_cleanup_(profile_deinit) struct profile profile = {};
	_cleanup_(output_deinit) struct output out = {};

	fill(&profile);
	profile_print(&profile, &profile_folded, &out, OUTPUT_NO_TIME);
	assert_string_equal(strbuf_str(&out.buf), "main 5000000037\nidle 9000000000\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_go_by_object_and_offset),
		cmocka_unit_test(what_is_not_shown_sets_no_stack_apart),
		cmocka_unit_test(past_the_limit_only_new_stacks_lose_their_frames),
		cmocka_unit_test(the_heaviest_is_printed_last_with_its_weight),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
