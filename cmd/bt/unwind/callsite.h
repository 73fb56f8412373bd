/* The call check: does this return address follow a call that leads to that function? */
#pragma once

#include "cmd/bt/unwind/function.h"

enum call_kind {
	CALL_NONE,
	CALL_DIRECT,
	CALL_INDIRECT,
	CALL_UNREAD, /* it is code, but its bytes are not to be had */
};

/* A code address on a stack: a return address, or where the code was interrupted. */
struct site {
	struct site_key {
		uint64_t addr, interrupted;
	} key;
	struct frame frame;
	struct function *function; /* NULL in code without a symbol, or in none */
	bool is_code;
	bool in_entry;	   /* in the assembly that interrupts and system calls arrive at */
	bool is_bottom;	   /* nothing can have called it */
	bool switch_stack; /* the call ran on another stack, whose last word is our stack pointer */
	enum call_kind call;
	uint64_t target;
	int32_t depth;	/* from the stack pointer to where it was at the function's entry */
	int32_t record; /* as in struct insn. Where it is 0, a link register may hold the caller */
	struct orc_row row;
	VEC(struct known_route) routes;
	UT_hash_handle hh;
};

/* How a call leads to a function, from the strongest proof to the weakest. */
enum route {
	ROUTE_DIRECT,
	ROUTE_TAIL,	     /* the function called jumps to it, in a few steps */
	ROUTE_INDIRECT,	     /* the call's target is not in the code */
	ROUTE_TAIL_INDIRECT, /* nor is that of a jump on the way */
	ROUTE_UNREAD,
	ROUTE_NONE,
};

struct known_route {
	const struct site *callee;
	enum route route;
};

/* Never NULL. Address 0 as a return address stands for code that is not at hand. */
struct site *site_at(struct kernel *kernel, uint64_t addr, bool interrupted);
enum route site_route(struct kernel *kernel, struct site *caller, const struct site *callee);
/*
 * Whether the call leads to `callee` through one or two other functions, whose frames would take
 * from `room.start` to `room.end` bytes. Each instruction looked at is taken from `*budget`.
 */
bool site_leads_through(struct kernel *kernel, const struct site *caller, const struct site *callee,
			struct range room, long *budget);
/*
 * Whether the link register, `link`, holds the caller of the interrupted `site`, which frame
 * records would pass over. `recorded` is the return address in the first record.
 */
bool site_caller_is_link(struct kernel *kernel, const struct site *site, uint64_t link,
			 uint64_t recorded);
/* Whether frame records are known to pass over the caller. */
bool site_lacks_record(const struct kernel *kernel, const struct site *site);
/* Whether a trace that another unwinder has made is whole if it ends here. */
bool site_may_be_last(const struct kernel *kernel, const struct site *site);
/* `depth`, or with `use_orc` what ORC says, where it says it in those terms. */
int32_t site_depth(const struct site *site, bool use_orc);

void sites_free(struct kernel *kernel);
