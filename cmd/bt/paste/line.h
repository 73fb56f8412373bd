/* One line of pasted text: crash's or the kernel's, behind any timestamp, prefix or quoting. */
#pragma once

#include "cmd/bt/kernel/tasks.h"
#include "cmd/bt/paste/text.h"

enum line_kind {
	LINE_OTHER,
	LINE_TASK,	  /* names the task whose trace follows */
	LINE_CALL_TRACE,  /* "Call Trace:" */
	LINE_HEADING,	  /* another processor's: "Backtrace:" */
	LINE_KEPT,	  /* heads a stack from an earlier time: "Allocated by task 5:" */
	LINE_STACK,	  /* "<TASK>", "<IRQ>" */
	LINE_END,	  /* "</TASK>", a prompt and the like */
	LINE_LAST_BRANCH, /* s390: heads a line that only looks like a frame */
	LINE_GAP,	  /* "...", or a logger's word that it has lost lines */
	LINE_FRAME,	  /* of either form */
	LINE_START,	  /* crash -t: "START: name at address" */
	LINE_INTERRUPTED, /* "[exception RIP: name+10]", "RIP: 0010:name+0xa/0x20", "pc : ..." */
	LINE_LINK,	  /* another register that points at code: "lr : ..." */
	LINE_REGISTERS,	  /* a line of crash's block */
	LINE_SOURCE,	  /* crash -l: "fs/select.c: 12" */
	LINE_NOTE,	  /* our own, that a trace is incomplete */
};

enum verdict {
	VERDICT_KEEP,
	VERDICT_UNVERIFIED,
	VERDICT_DROP,
};

struct place {
	uint64_t addr; /* in the kernel at hand; 0 if it has no such code */
	enum {
		NOT_COMPARED,
		FITS,
		MISFITS
	} fit;
};

struct paste_line {
	char *text; /* owned, as are the other strings before `verdict` */
	char *name, *module, *release;
	char *callee; /* 32-bit ARM also names the function that the frame called */
	enum line_kind kind;
	bool from_crash, from_proc;
	uint64_t source;	 /* a hash of its host and caller id; 0 if it gives neither */
	int stack_of;		 /* the task whose /proc/PID/stack it mentions, or 0 */
	uint64_t addr, slot, sp; /* 0 where the line gives none */
	uint64_t offset, size;
	bool has_offset;
	bool is_guess;	  /* the kernel marked it with "?" */
	bool unreliable;  /* powerpc and s390 mark a first return address that may be stale */
	bool is_register; /* of LINE_INTERRUPTED: the trace that follows may well repeat it */
	bool from_counter, from_link; /* arm64 gives it as that register: "pc :", "(P)", "(L)" */
	size_t number_at, number_end; /* where "#N" stands, with the spaces that align it */
	int number;
	bool is_first;	   /* "#0" */
	size_t marker_end; /* old kernels put "<IRQ>" on a frame's line: up to here */
	struct ktask task; /* of LINE_TASK */

	/*
	 * What one line cannot tell. A word before a frame, or before the colon that ends a line,
	 * is a logger's if the lines around have it too, and else part of a message.
	 */
	char *label;	  /* that word, without its numbers */
	bool is_prose;	  /* messages repeat, so the next line's having it proves nothing */
	bool needs_trace; /* it is a frame only among others */
	char *prefix;	  /* of a line of a trace: what may be the logger's, without its numbers */
	size_t prefix_end;
	char trimmed; /* the byte in whose place a frame's text ends */

	/* Of LINE_OTHER. */
	bool names_code;	/* it may have been a frame */
	bool ends_in_lone_word; /* its last word may be all that follows a prefix */
	bool ends_in_mark;	/* and that word is "?" */
	bool ends_in_name;	/* or stands just where a frame's name would */

	/* Set by paste_place(). */
	struct place place;
	uint8_t shortfall; /* of `addr` */
	bool was_interrupted, repeats_counter;

	/* Set by paste_check(), but for the verdict on a frame that is cut. */
	enum verdict verdict;
	const char *reason;    /* why it is dropped */
	const char *true_name; /* if its own is that of the next function */
	size_t frame;	       /* if it is kept as one, its index in the trace plus one */
};

static inline bool line_is_frame(const struct paste_line *line)
{
	return line->kind == LINE_FRAME || line->kind == LINE_START ||
	       line->kind == LINE_INTERRUPTED;
}

static inline bool same_name(const struct paste_line *a, const struct paste_line *b)
{
	return a && a->name && b->name && !strcmp(a->name, b->name);
}

#define UNVERIFIED_MARK " (unverified)"
#define RENAMED_MARK " (at the end of "
#define DROPPED_MARK " (dropped: "
#define INCOMPLETE_MARK "(incomplete: "
