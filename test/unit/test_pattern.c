#include "cmd/stacks/probe/pattern.h"
#include "core/base/log.h"
#include "test/unit/unit.h"

#include <fnmatch.h>

static void each_form_is_split(void **state)
{
	static const struct {
		const char *text;
		enum pattern_kind kind;
		const char *scope, *name;
	} forms[] = {
		{ "submit_bio", PATTERN_KERNEL, "", "submit_bio" },
		{ "p::submit_bio", PATTERN_KERNEL, "", "submit_bio" },
		{ "c:malloc", PATTERN_USER, "c", "malloc" },
		{ "p:c:malloc", PATTERN_USER, "c", "malloc" },
		{ "./a.out:std::vector<int>::*", PATTERN_USER, "./a.out", "std::vector<int>::*" },
		{ "t:sched:sched_switch", PATTERN_TRACEPOINT, "sched", "sched_switch" },
		{ "u:python3:gc__start", PATTERN_USDT, "python3", "gc__start" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		_cleanup_(pattern_deinit) struct pattern pattern = {};

		assert_int_equal(pattern_parse(&pattern, forms[i].text, false), 0);
		assert_int_equal(pattern.kind, forms[i].kind);
		assert_string_equal(pattern.scope, forms[i].scope);
		assert_string_equal(pattern.name, forms[i].name);
	}
}

static void random_word(uint64_t *seed, const char *letters, char word[8])
{
	size_t size = random_next(seed) % 8;

	for (size_t i = 0; i < size; i++)
		word[i] = letters[random_next(seed) % 3];
	word[size] = '\0';
}

static void wildcards_match_as_in_the_shell(void **state)
{
	uint64_t seed = 3;
	char wildcard[8], name[8];

	for (int i = 0; i < 50000; i++) {
		random_word(&seed, "ab*", wildcard);
		random_word(&seed, "aab", name);
		assert_int_equal(wildcard_matches(wildcard, name), !fnmatch(wildcard, name, 0));
	}
}

static void a_regular_expression_holds_at_the_start(void **state)
{
	_cleanup_(pattern_deinit) struct pattern pattern = {};

	assert_int_equal(pattern_parse(&pattern, "tcp_(send|recv)", true), 0);
	assert_true(pattern_matches(&pattern, "tcp_sendmsg"));
	assert_false(pattern_matches(&pattern, "mptcp_sendmsg"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_is_split),
		cmocka_unit_test(wildcards_match_as_in_the_shell),
		cmocka_unit_test(a_regular_expression_holds_at_the_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
