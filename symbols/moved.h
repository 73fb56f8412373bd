/*
 * Code that a process has copied to other memory at the same address, as servers do to get it onto
 * huge pages. Nothing says what that memory holds, but the rest of the file still lies around it.
 */
#pragma once

#include "symbols/object.h"

/* Each returns whether `mapping` holds code of `object`, and if so sets its object and bias. */

bool moved_from(struct object *object, uint64_t bias, struct mapping *mapping);
/* `start_code` is that of /proc/PID/stat, and `object` the process's program. */
bool moved_from_program(struct object *object, uint64_t start_code, struct mapping *mapping);
/* `part` is a mapping of `object`, which need not be executable. */
bool moved_from_beside(struct object *object, const struct mapping_info *part,
		       struct mapping *mapping);

/* Is `part`, a mapping of the same file, its data at the place where a loader would put that? */
bool moved_has_data_in(const struct mapping *moved, const struct mapping_info *part);
