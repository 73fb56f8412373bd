/* One task's frames, each with how it was proved, from whatever source. */
#pragma once

#include "cmd/bt/kernel/tasks.h"
#include "cmd/bt/unwind/callsite.h"

enum link {
	LINK_TOP,
	LINK_DIRECT,
	LINK_TAIL,
	LINK_INDIRECT,
	LINK_INTERRUPT,
	LINK_UNVERIFIED,
};

struct kframe {
	struct frame frame; /* its address is 0 in text that gives none */
	uint64_t slot;	    /* where the address was found; 0 if unknown */
	uint64_t sp;	    /* the stack pointer in this frame; 0 if unknown */
	struct site *site;  /* NULL without code */
	enum link link;
	bool interrupted;    /* not a return address */
	bool lacks_offset;   /* the text gave a name but no offset */
	const char *last_on; /* the next frame is on another stack than this, such as "IRQ" */
	enum saved_regs saved;
	union regs regs;
};

struct dropped_word {
	struct kframe word;
	size_t before; /* the index of the frame that follows it */
	char *reason;
};

#define LACKS_LEAF_CALLER \
	"the kernel leaves out the caller of code that was interrupted without a frame"

/* Start zeroed. It can be cleared and used again. */
struct backtrace {
	struct ktask task; /* from text, a tid, pid or cpu that is not known is -1 */
	const struct processor *processor; /* NULL for text that is not checked */
	VEC(struct kframe) frames;
	VEC(struct dropped_word) dropped;
	bool has_user_regs;
	union regs user_regs;
	const char *incomplete; /* why it stops short; NULL if it does not */
};

static inline struct kframe *backtrace_last(const struct backtrace *trace)
{
	return &trace->frames.items[trace->frames.count - 1];
}

void backtrace_clear(struct backtrace *trace);
void backtrace_deinit(struct backtrace *trace);

const char *link_name(enum link link);
enum link link_of_route(enum route route);

/* A named frame with its site, and no link yet. */
struct kframe kframe_at(struct kernel *kernel, uint64_t addr, bool interrupted, uint64_t slot,
			uint64_t sp);

/* Why `word` is not the caller of `callee`, the frame before it. The caller frees the text. */
char *kframe_objection(struct kernel *kernel, const struct kframe *word,
		       const struct kframe *callee);
