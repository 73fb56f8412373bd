#include "cmd/bt/unwind/callsite.h"

#define JUMPS_MAX 4
#define UNNAMED_CODE_MAX (64 << 10)
#define SWITCHED_INSNS_MAX 12
#define TRACER_CALL_END 12 /* bytes into a function, at most */
#define ROUTES_KEPT 64

/* Trampolines have no symbol to decode from, so all that can be seen is a plain call. */
static void examine_unnamed(struct kernel *kernel, struct site *site)
{
	const ssize_t length = kernel->processor->call_length;
	const uint64_t start = site->key.addr - length;
	uint8_t code[INSN_MAX_LENGTH];
	struct insn insn;

	/* A module whose symbols are lost can still be unwound. */
	if (site->row.type != ORC_UNDEFINED && !kallsyms_at(kernel->symbols, site->key.addr)) {
		site->is_code = true;
		site->call = CALL_UNREAD;
		return;
	}
	if (site->key.addr < kernel->processor->code_base ||
	    kallsyms_at(kernel->symbols, site->key.addr) ||
	    kernel_read_code(kernel, start, code, length) != length) {
		/* A call through a bad pointer faults before anything more is pushed. */
		site->depth = site->key.interrupted ? 0 : DEPTH_UNKNOWN;
		return;
	}
	insn = kernel->processor->decode(code, length, start);
	site->is_code = site->key.interrupted;
	if (insn.kind == INSN_CALL && function_at(kernel, insn.target)) {
		site->is_code = true;
		site->call = CALL_DIRECT;
		site->target = insn.target;
	}
}

static bool is_call(const struct insn *insn)
{
	return insn->kind == INSN_CALL || insn->kind == INSN_CALL_INDIRECT;
}

/* Only a few calls lie between the move to the interrupt stack and the way back. */
static bool pops_stack_after(const struct function *function, const struct insn *insn)
{
	const struct insn *last = &function->insns.items[function->insns.count - 1];

	for (int i = 0; i < SWITCHED_INSNS_MAX && insn < last; i++)
		if ((++insn)->kind != INSN_PLAIN && !is_call(insn))
			break;
	return insn->kind == INSN_POP_STACK;
}

static void take_depths(struct site *site, const struct insn *insn)
{
	site->depth = insn->depth;
	site->record = insn->record;
}

static void examine_return(struct kernel *kernel, struct site *site, const struct insn *insn)
{
	bool at_end = insn->addr + insn->length == site->key.addr;

	/* At boot, an indirect call is often rewritten as a shorter one and a no-op. */
	if (!at_end && (kernel->data || insn->kind != INSN_CALL_INDIRECT))
		return;
	take_depths(site, insn);
	/* On disk, the call to a tracer is not yet there. */
	if (!kernel->data && insn->is_nop &&
	    site->key.addr - site->function->symbol->addr <= TRACER_CALL_END)
		site->call = CALL_UNREAD;
	if (!is_call(insn))
		return;
	site->call = insn->kind == INSN_CALL ? CALL_DIRECT : CALL_INDIRECT;
	site->target = insn->target;
	site->switch_stack = pops_stack_after(site->function, insn);
}

/* These are put on a stack by hand, so the code before them has nothing to do with them. */
static bool is_planted(const struct kernel *kernel, uint64_t addr)
{
	return kernel_is_trampoline(kernel, addr) || (addr && addr == kernel->fork_return);
}

static void examine(struct kernel *kernel, struct site *site)
{
	const bool planted = !site->key.interrupted && is_planted(kernel, site->key.addr);
	const uint64_t within = site->key.addr - (!site->key.interrupted && !planted);
	struct function *function = site->function = function_at(kernel, within);
	const struct insn *insn;

	site->depth = site->record = DEPTH_UNKNOWN;
	if (!site->key.addr && !site->key.interrupted) {
		site->is_code = true;
		site->call = CALL_UNREAD;
		return;
	}
	site->row = kernel_orc(kernel, within);
	if (!function) {
		examine_unnamed(kernel, site);
		return;
	}
	site->is_code = true;
	site->in_entry = range_has(kernel->entry_text, within) || function->role == ROLE_ENTRY;
	site->is_bottom = kernel->processor->starts_stack(function->symbol->name, site->in_entry) ||
			  function->symbol->addr == kernel->fork_return;
	function_decode(kernel, function);
	insn = function_insn(function, within);
	if (planted)
		site->row = (struct orc_row){};
	else if (within < function->symbol->addr)
		site->depth = site->key.interrupted ? 0 : DEPTH_UNKNOWN;
	else if (!insn)
		site->call = CALL_UNREAD;
	else if (site->key.interrupted)
		take_depths(site, insn);
	else
		examine_return(kernel, site, insn);
	/* Its labels are not the starts of functions. */
	if (site->in_entry)
		site->depth = DEPTH_UNKNOWN;
}

struct site *site_at(struct kernel *kernel, uint64_t addr, bool interrupted)
{
	const struct site_key key = { addr, interrupted };
	struct site *site;

	HASH_FIND(hh, kernel->sites, &key, sizeof(key), site);
	if (!site) {
		site = xnew(struct site);
		site->key = key;
		examine(kernel, site);
		/* What follows no call is a pointer, perhaps to the very start of a function. */
		site->frame = kallsyms_frame(kernel->symbols, addr,
					     !interrupted && site->call != CALL_NONE);
		HASH_ADD(hh, kernel->sites, key, sizeof(key), site);
	}
	return site;
}

int32_t site_depth(const struct site *site, bool use_orc)
{
	const int32_t depth = use_orc ? orc_depth(&site->row) : -1;

	return depth >= 0 ? depth : site->depth;
}

/* Breadth first through the jumps out of `start`. */
static enum route follow_jumps(struct kernel *kernel, struct function *start,
			       const struct function *goal)
{
	_cleanup_(vec_deinitp) VEC(struct function *) queue = {};
	const uint64_t search = start->visited = ++kernel->searches;
	enum route route = ROUTE_NONE;
	size_t next = 0;

	vec_push(&queue, start);
	for (int jumps = 0; jumps < JUMPS_MAX; jumps++) {
		for (size_t end = queue.count; next < end; next++) {
			struct function *function = queue.items[next];

			function_decode(kernel, function);
			if (function->jumps_indirectly)
				route = ROUTE_TAIL_INDIRECT;
			else if (!function->insns.count)
				route = MIN(route, ROUTE_UNREAD);
			vec_for_each(exit, &function->exits) {
				struct function *reached = function_at(kernel, *exit);

				if (!reached || reached->visited == search)
					continue;
				if (reached->whole == goal)
					return ROUTE_TAIL;
				reached->visited = search;
				vec_push(&queue, reached);
			}
		}
	}
	return route;
}

static enum route find_route(struct kernel *kernel, const struct site *caller,
			     const struct site *callee)
{
	struct function *called = function_at(kernel, caller->target);
	const struct function *goal = callee->function ? callee->function->whole : NULL;

	if (!called)
		return !goal && callee->key.addr - caller->target < UNNAMED_CODE_MAX ?
			       ROUTE_DIRECT :
			       ROUTE_NONE;
	if (called->whole == goal)
		return ROUTE_DIRECT;
	/* Any function may have ended with a jump to a thunk. */
	if (goal && (goal->role == ROLE_FORWARDS || goal->role == ROLE_RETURNS))
		return ROUTE_TAIL_INDIRECT;
	return follow_jumps(kernel, called, goal);
}

enum route site_route(struct kernel *kernel, struct site *caller, const struct site *callee)
{
	enum route route;

	if (caller->call == CALL_NONE || callee->is_bottom)
		return ROUTE_NONE;
	if (caller->call != CALL_DIRECT)
		return caller->call == CALL_INDIRECT ? ROUTE_INDIRECT : ROUTE_UNREAD;
	vec_for_each(known, &caller->routes)
		if (known->callee == callee)
			return known->route;
	route = find_route(kernel, caller, callee);
	if (caller->routes.count < ROUTES_KEPT)
		vec_push(&caller->routes, { callee, route });
	return route;
}

bool site_lacks_record(const struct kernel *kernel, const struct site *site)
{
	return kernel->processor->link_register && site->key.interrupted && !site->in_entry &&
	       !site->is_bottom && (!site->record || !site->is_code);
}

/* Once a function has a record, the register repeats that or points into the function itself. */
bool site_caller_is_link(struct kernel *kernel, const struct site *site, uint64_t link,
			 uint64_t recorded)
{
	struct site *caller = site_at(kernel, link, false);

	if (!link || site->record > 0 || site->in_entry ||
	    site_route(kernel, caller, site) == ROUTE_NONE)
		return false;
	if (caller->function && caller->function == site->function)
		return !site->record && caller->target == site->function->symbol->addr;
	return site_lacks_record(kernel, site) || link != recorded;
}

bool site_may_be_last(const struct kernel *kernel, const struct site *site)
{
	return site->is_bottom || (site->in_entry && kernel->processor->shares_entries);
}

struct detour {
	struct kernel *kernel;
	const struct function *goal;
	struct range room;
	long *budget;
};

/* `used` is what the frames before that of the function at `addr` have taken. */
static bool find_detour(const struct detour *detour, uint64_t addr, uint64_t used)
{
	struct function *function = function_at(detour->kernel, addr);
	const bool is_sized = detour->room.end - detour->room.start <= 2 * sizeof(uint64_t);

	if (!function || *detour->budget <= 0)
		return false;
	function_decode(detour->kernel, function);
	*detour->budget -= function->insns.count;
	vec_for_each(insn, &function->insns) {
		const uint64_t taken = used + insn->depth + detour->kernel->processor->call_pushes;

		if (!is_call(insn) || insn->depth == DEPTH_UNKNOWN || taken >= detour->room.end)
			continue;
		if (range_has(detour->room, taken) &&
		    (insn->kind == INSN_CALL ?
			     function_at(detour->kernel, insn->target) == detour->goal :
			     is_sized && !used))
			return true;
		if (!used && insn->kind == INSN_CALL && find_detour(detour, insn->target, taken))
			return true;
	}
	return false;
}

bool site_leads_through(struct kernel *kernel, const struct site *caller, const struct site *callee,
			struct range room, long *budget)
{
	return caller->call == CALL_DIRECT && callee->function &&
	       find_detour(&(struct detour){ kernel, callee->function->whole, room, budget },
			   caller->target, 0);
}

static void site_free(struct site *site)
{
	vec_deinit(&site->routes);
	free(site);
}

void sites_free(struct kernel *kernel)
{
	hash_release(kernel->sites, site_free);
}
