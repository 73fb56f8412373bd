#include "core/kernel/chain.h"

/* What a step takes on trust. A chain's doubts add up; its proofs count for far less. */
#define DOUBT(amount) ((int64_t)(amount)*32)
#define GAP DOUBT(50) /* a step that nothing supports: frames are missing, or it is wrong */
#define UNFINISHED DOUBT(55)
#define SMALL_DOUBTS DOUBT(5)
#define NEVER INT64_MAX

static const struct {
	int placed;   /* the doubt if the word lies just where the callee's frame ends */
	int unplaced; /* and if that frame's size is not known */
	int proof;
} weights[] = {
	[ROUTE_DIRECT] = { 0, 1, 8 },	     [ROUTE_TAIL] = { 0, 2, 6 },
	[ROUTE_INDIRECT] = { 0, 6, 2 },	     [ROUTE_TAIL_INDIRECT] = { 1, 8, 0 },
	[ROUTE_UNREAD] = { 1, 9, 1 },	     [ROUTE_NONE] = { 10, 50, 0 },
};

struct step {
	int64_t cost;
	enum link link;
};

struct chooser {
	struct kernel *kernel;
	bool use_orc, allow_gaps;
};

static struct step gap(const struct chooser *chooser, const struct candidate *to)
{
	bool plausible = to->frame.interrupted || to->frame.site->call != CALL_NONE;

	return (struct step){ to->vouched || (chooser->allow_gaps && plausible) ? GAP : NEVER,
			      LINK_UNVERIFIED };
}

static struct step step_to_interrupted(const struct chooser *chooser, const struct kframe *from,
				       const struct candidate *to)
{
	/* Entry code that was itself interrupted has saved some part of the registers. */
	bool placed = from->interrupted ? to->frame.slot - from->sp <= SAVED_IP_AT :
					  to->frame.slot == from->slot + SAVED_IP_AT;

	if (from->site->in_entry && (placed || !to->frame.slot))
		return (struct step){ -weights[ROUTE_DIRECT].proof, LINK_INTERRUPT };
	return gap(chooser, to);
}

static struct step step_to_caller(const struct chooser *chooser, const struct kframe *from,
				  const struct candidate *to)
{
	const struct kframe *word = &to->frame;
	int32_t depth = site_depth(from->site, chooser->use_orc);
	bool sized = from->sp && word->slot && depth != DEPTH_UNKNOWN;
	enum route route;
	int64_t proof;

	if (sized && word->slot != from->sp + depth)
		return gap(chooser, to);
	route = site_route(chooser->kernel, word->site, from->site);
	proof = weights[route].proof;
	if (sized)
		return (struct step){ DOUBT(weights[route].placed) - proof, link_of_route(route) };
	if (route == ROUTE_NONE)
		return gap(chooser, to);
	/* Order alone proves nothing, and nor does an indirect call that could be anywhere. */
	if (!word->slot)
		return (struct step){ -proof, to->vouched ? link_of_route(route) : LINK_UNVERIFIED };
	/* Where there is no code, there is no ground to drop one word and keep its neighbour. */
	if (route == ROUTE_UNREAD && from->site->call == CALL_UNREAD)
		return (struct step){ -proof, LINK_UNVERIFIED };
	return (struct step){ DOUBT(weights[route].unplaced) - proof,
			      route <= ROUTE_TAIL ? link_of_route(route) : LINK_UNVERIFIED };
}

struct best {
	int64_t cost;
	size_t from;
	enum link link;
};

static void extend(const struct chooser *chooser, const struct candidate *all, size_t count,
		   size_t i, struct best *best)
{
	const struct kframe *from = &all[i].frame;

	for (size_t j = i + 1; j < count; j++) {
		struct step step = all[j].frame.interrupted ?
					   step_to_interrupted(chooser, from, &all[j]) :
					   step_to_caller(chooser, from, &all[j]);
		bool inside = all[j].frame.slot < from->sp && from->sp - all[j].frame.slot < PAGE_BYTES;

		if (step.cost != NEVER && !inside && best[i].cost + step.cost < best[j].cost)
			best[j] = (struct best){ best[i].cost + step.cost, i, step.link };
		if (all[j].vouched)
			break;
	}
}

/* Returns where the cheapest chain ends. */
static size_t search(const struct chooser *chooser, const struct candidate *all, size_t count,
		     struct best *best)
{
	int64_t least = NEVER;
	size_t last = 0;

	for (size_t i = 0; i < count; i++)
		best[i] = (struct best){ i ? NEVER : 0 };
	for (size_t i = 0; i < count; i++) {
		int64_t total;

		if (best[i].cost == NEVER)
			continue;
		/* An unfinished chain is worth as much as it explains, whatever its small doubts. */
		total = best[i].cost;
		if (!all[i].ends)
			total = UNFINISHED + total / SMALL_DOUBTS * SMALL_DOUBTS - (int64_t)i;
		if (total < least || all[i].vouched) {
			least = total;
			last = i;
		}
		if (!all[i].ends)
			extend(chooser, all, count, i, best);
	}
	return last;
}

size_t chain_choose(struct kernel *kernel, struct candidate *all, size_t count, bool use_orc)
{
	_cleanup_(freep) struct best *best = xcalloc(count, sizeof(*best));
	struct chooser chooser = { kernel, use_orc };
	size_t last = search(&chooser, all, count, best);

	if (!all[last].ends) {
		chooser.allow_gaps = true;
		last = search(&chooser, all, count, best);
	}
	all[0].kept = true;
	for (size_t i = last; i; i = best[i].from) {
		all[i].kept = true;
		all[i].frame.link = best[i].link;
	}
	return last;
}
