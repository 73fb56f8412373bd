/* Functions that a runtime describes in its memory, kept so that their names outlive it. */
#pragma once

#include "core/base/hash.h"
#include "core/base/vec.h"
#include "symbols/frame.h"

/* In force up to the next. Line 0 is none. */
struct method_line {
	uint32_t position, line;
};

struct method {
	uint64_t id; /* a hash of what it is, never of where */
	UT_hash_handle hh;
	enum language language;
	char *name, *file;	       /* the latter may be NULL */
	VEC(struct method_line) lines; /* ascending */
};

/* Zero is empty. */
struct methods {
	struct method *now, *before; /* by id: used since the last ageing, and before it */
	size_t bytes;		     /* in `now` */
};

void methods_deinit(struct methods *methods);
/* NULL if unknown. */
const struct method *methods_find(struct methods *methods, uint64_t id);
/* Takes `method` and all that it points to. NULL if there is no room until the next ageing. */
const struct method *methods_add(struct methods *methods, struct method *method);
bool methods_are_many(const struct methods *methods);
/* Free those that have not been used since the last time. */
void methods_age(struct methods *methods);

void method_free(struct method *method);
/* 0 if unknown. */
unsigned int method_line(const struct method *method, int64_t position);
