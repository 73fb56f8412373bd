/*
 * flame FILE: draw folded stacks from standard input, for test_flamegraph.py. The first frame of a
 * line is a label, and a frame that ends in "_[k]" is the kernel's.
 */
#include "core/stack/format/flamegraph.h"

int main(int argc, char **argv)
{
	_cleanup_(flamegraph_freep) struct flamegraph *graph = NULL;
	_cleanup_(freep) char *line = NULL;
	size_t capacity = 0;

	if (flamegraph_open(&graph, argv[1]))
		return 1;
	while (getline(&line, &capacity, stdin) > 0) {
		char *rest = line, *count = strrchr(line, ' ');

		*count++ = '\0';
		flamegraph_push_label(graph, strsep(&rest, ";"));
		for (char *name; (name = strsep(&rest, ";"));) {
			char *mark = strstr(name, "_[k]");

			if (mark)
				*mark = '\0';
			flamegraph_push(graph, mark ? FLAME_KERNEL : FLAME_USER,
					&(struct frame){ .name = name }, 0);
		}
		flamegraph_count(graph, strtoull(count, NULL, 10));
	}
	return flamegraph_write(graph, "c:<malloc> & co", "calls") ? 1 : 0;
}
