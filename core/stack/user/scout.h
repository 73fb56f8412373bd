/*
 * A process that tells the kernel of the runtimes that a launched program maps. ktrace would too,
 * but in the stream's order, and a script can be over before it has read the C library's lines.
 * It is no thread, since it may hang on the program's file system.
 */
#pragma once

#include "core/event/target.h"
#include "core/os/orphan.h"
#include "core/stack/user/kernel_runtimes.h"

/* Returns once it is watching. It is only a head start, so failures are ignored. */
void scout_start(struct orphan *scout, const struct target *target,
		 const struct kernel_runtimes *runtimes);
/* Zero is allowed. */
void scout_stop(struct orphan *scout);
