/* The kernel in a dump, and its tasks. */
#pragma once

#include "cmd/bt/dump/paging.h"
#include "cmd/bt/kernel/image.h"
#include "cmd/bt/unwind/unwind.h"

struct dump {
	struct dumpfile file;
	struct paging paging;
	struct kernel kernel;
	const struct image *image; /* may be NULL */
	/* Set by dump_read_tasks(). */
	struct task_layout layout;
	ktaskvec tasks; /* the idle ones first, then by id */
	bool tasks_damaged;
	int panic_cpu; /* -1 if none is known to have panicked */
};

/* `image` is optional, and supplies what the dump lacks. Both log their failures. */
int dump_open(struct dump **result, const char *path, const struct image *image);
/* If only some tasks are wanted, the rest may be left out. */
int dump_read_tasks(struct dump *dump, const pid_t *wanted, size_t count);
void dump_free(struct dump *dump);
DEFINE_CLEANUP(struct dump *, dump_free);

void dump_backtrace(struct dump *dump, const struct ktask *task,
		    const struct unwind_options *options, struct backtrace *trace);
