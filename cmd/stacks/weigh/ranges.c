#include "cmd/stacks/weigh/ranges.h"

#include "core/base/vec.h"

#include <search.h>

/* Those in the tree do not overlap, so a search finds one that overlaps the key. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static void insert(struct ranges *ranges, struct range range)
{
	if (range.start < range.end &&
	    !tsearch(xmemdup(&range, sizeof(range)), &ranges->root, compare_ranges))
		out_of_memory();
}

void ranges_deinit(struct ranges *ranges)
{
	tdestroy(TAKE_PTR(ranges->root), free);
}

uint64_t ranges_remove(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t until)
{
	_cleanup_(vec_deinitp) VEC(struct range) kept = {};
	const struct range cut = { start, end };
	struct range **found;
	uint64_t born = 0;

	while (start < end && (found = tfind(&cut, &ranges->root, compare_ranges))) {
		_cleanup_(freep) struct range *range = *found;

		tdelete(range, &ranges->root, compare_ranges);
		if (range->time > until) {
			vec_push(&kept, *range);
			continue;
		}
		born = born ? MIN(born, range->born) : range->born;
		insert(ranges, (struct range){ range->start, start, range->stack, range->time,
					       range->born });
		insert(ranges,
		       (struct range){ end, range->end, range->stack, range->time, range->born });
	}
	vec_for_each(range, &kept)
		insert(ranges, *range);
	return born;
}

void ranges_add(struct ranges *ranges, struct range range)
{
	ranges_remove(ranges, range.start, range.end, UINT64_MAX);
	insert(ranges, range);
}

struct visitor {
	void (*visit)(void *context, const struct range *range);
	void *context;
};

static void visit_node(const void *node, VISIT order, void *context)
{
	const struct visitor *visitor = context;

	if (order == postorder || order == leaf)
		visitor->visit(visitor->context, *(const struct range *const *)node);
}

void ranges_for_each(const struct ranges *ranges,
		     void (*visit)(void *context, const struct range *range), void *context)
{
	twalk_r(ranges->root, visit_node, &(struct visitor){ visit, context });
}
