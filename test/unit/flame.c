/*
 * flame FILE: draw folded stacks from standard input, for test_flamegraph.py. The first frame of a
 * line is a label, and a frame that ends in "_[k]" is the kernel's.
 */
#include "core/stack/format/flamegraph.h"

int main(int argc, char **argv)
{
	_cleanup_(flamegraph_freep) struct flamegraph *graph = NULL;
	_cleanup_(profile_deinit) struct profile profile = {};
	_cleanup_(strvec_deinit) strvec lines = {}; /* the profile keeps pointers to the labels */
	_cleanup_(freep) char *line = NULL;
	size_t capacity = 0;

	if (flamegraph_open(&graph, argv[1]))
		return 1;
	while (getline(&line, &capacity, stdin) > 0) {
		_cleanup_(stack_deinit) struct stack stack = {};
		char *label = xstrdup(line), *weight = strrchr(label, ' ');

		vec_push(&lines, label);
		*weight++ = '\0';
		for (char *name; (name = strrchr(label, ';'));) {
			char *mark = strstr(name, "_[k]");

			*name++ = '\0';
			if (mark)
				*mark = '\0';
			vec_push(mark ? &stack.kernel : &stack.user, { .name = name });
		}
		profile_add(&profile, &(struct profile_sample){ stack,
								{ .labels = { label } },
								1,
								strtoull(weight, NULL, 10) });
	}
	profile_finish(&profile);
	flamegraph_add(graph, &profile);
	return flamegraph_write(graph, "c:<malloc> & co", "calls") ? 1 : 0;
}
