/* The running kernel, through BPF or else /proc/kcore. No task is stopped. */
#pragma once

#include "cmd/bt/kernel/segments.h"
#include "cmd/bt/live/sample.h"
#include "cmd/bt/unwind/unwind.h"

struct live {
	struct kernel kernel;
	struct task_layout layout;
	ktaskvec tasks; /* by id; only their addresses and ids are filled in */
	/* The last trace's sample, if its task was running. */
	struct sample *sample;
	bool prefers_samples; /* first wait a little for a resting task to run */
	int sample_program;   /* for sample_task() */
	/* One of the two is in use. */
	struct bt_bpf *bpf;
	struct segments kcore;
};

/* NULL if the kernel's memory can be read, else the cause and the remedy. */
const char *live_lacks_memory(void);

/* Both log their failures. */
int live_open(struct live **result);
int live_list_tasks(struct live *live);
void live_free(struct live *live);
DEFINE_CLEANUP(struct live *, live_free);

/* Read the listed task as it is now. False if it has gone. */
bool live_refresh(struct live *live, struct ktask *task);
/* A stack is only good if its task has stayed off every CPU since `task` was read. */
bool live_has_rested(struct live *live, const struct ktask *task);
/* False if the task has gone. */
bool live_backtrace(struct live *live, const struct ktask *task,
		    const struct unwind_options *options, struct backtrace *trace);
