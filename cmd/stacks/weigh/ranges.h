/* The anonymous mappings of one address space, which later calls may cut anywhere. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct range {
	uint64_t start, end;
	uint64_t stack, time; /* of the call that made it */
	uint64_t born;	      /* that time, or the earlier one of what it was remapped from */
};

/* Zero is empty. */
struct ranges {
	void *root;
};

void ranges_deinit(struct ranges *ranges);
/* In place of whatever was there. */
void ranges_add(struct ranges *ranges, struct range range);
/* Cut out what was made by the time `until`. Returns its earliest `born`, or 0 if none. */
uint64_t ranges_remove(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t until);
void ranges_for_each(const struct ranges *ranges,
		     void (*visit)(void *context, const struct range *range), void *context);
