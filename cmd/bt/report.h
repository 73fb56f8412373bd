/* Where back traces go: to text or JSON, one by one or grouped, and to a flame graph. */
#pragma once

#include "cmd/bt/options.h"
#include "cmd/bt/waits/chains.h"
#include "core/stack/format/flamegraph.h"
#include "symbols/kernel/vmlinux.h"

struct bt_report {
	const struct bt_options *options;
	struct output out;
	bool timed; /* the traces are taken now */
	struct symbolizer *symbolizer;
	struct vmlinux vmlinux;
	struct flamegraph *flamegraph;
	struct profile profile; /* for the flame graph */
	struct chains *chains;	/* for --waits; the report frees it */
	VEC(struct group) groups;
	struct intern group_keys;
	size_t incomplete;
};

/* Each of these logs its failures. A zeroed report may be deinitialised. */
int bt_report_open(struct bt_report *report, const struct bt_options *options);
/* For --lines: look for the debug information of `kernel`. */
void bt_report_find_lines(struct bt_report *report, const struct kernel *kernel, bool running);
void bt_report_panic(struct bt_report *report, const struct kernel *kernel, const char *message);
/* `user` is NULL without --user, and `wait` without --waits. */
int bt_report_trace(struct bt_report *report, const struct backtrace *trace,
		    const struct stack *user, const struct wait *wait);
/* The part of bt_report_trace() that remains for a caller that has printed the trace itself. */
void bt_report_count(struct bt_report *report, const struct backtrace *trace,
		     const struct stack *user);
int bt_report_finish(struct bt_report *report);
void bt_report_deinit(struct bt_report *report);

/* Among the files that make up the report. */

uint64_t bt_report_time(const struct bt_report *report);
/* The frame, after those inlined at its address. Returns how many there are. */
size_t bt_report_expand(const struct bt_report *report, const struct kframe *frame,
			struct frame out[RESOLVE_MAX_FRAMES]);

/*
 * A trace without its task, in the output's format. With --group it is also without whatever
 * differs between equal stacks, and tells groups apart: the proofs of the frames count too.
 */
void record_put_stack(const struct bt_report *report, struct strbuf *buf,
		      const struct backtrace *trace, const struct stack *user);
/* `stack` is from the above. `group` is NULL, or the tasks of which `task` is the first. */
int record_write(struct bt_report *report, const struct ktask *task, const ktaskvec *group,
		 const struct wait *wait, const char *stack, size_t size);

void print_stack(const struct bt_report *report, struct strbuf *buf, const struct backtrace *trace,
		 const struct stack *user);
void print_task(struct strbuf *buf, const struct ktask *task);
/* The line that names the tasks. It sorts them. */
void print_group(struct strbuf *buf, const ktaskvec *tasks);
/* The end of that line, from the colon on. */
void print_names(struct strbuf *buf, const ktaskvec *tasks);
/* A line for each source position of the frame. */
void print_sources(const struct bt_report *report, struct strbuf *buf, const struct kframe *frame);
/* Nothing if `why` is NULL. */
void print_incomplete(struct strbuf *buf, const char *why);
/* "#N", aligned as crash aligns it. */
void print_number(struct strbuf *buf, size_t number);

void group_add(struct bt_report *report, const struct ktask *task, struct strbuf *stack,
	       const struct wait *wait, const struct chain_task *root);
void groups_write(struct bt_report *report);
void groups_free(struct bt_report *report);

void roots_write(struct bt_report *report);
