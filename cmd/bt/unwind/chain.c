#include "cmd/bt/unwind/chain.h"

/* What a step takes on trust. A chain's penalties add up; its proofs count for far less. */
#define PENALTY(amount) (32 * (int64_t)(amount))
#define EARLY PENALTY(3)
#define SMALL_PENALTIES PENALTY(5)
#define DETOUR PENALTY(15) /* frames are missing, but the code shows which */
#define GAP PENALTY(50)	   /* a step that nothing supports: frames are missing, or it is wrong */
#define UNFINISHED PENALTY(120)
#define NEVER INT64_MAX

#define EARLY_MAX 128
#define LEAP_MAX (4 << 10)
#define DETOUR_INSNS_MAX (2 << 20)

static const struct {
	int placed;   /* the penalty if the word lies just where the callee's frame ends */
	int unplaced; /* and if that frame's size is not known */
	int proof;
} weights[] = {
	[ROUTE_DIRECT] = { 0, 1, 8 },	[ROUTE_TAIL] = { 0, 2, 6 },
	[ROUTE_INDIRECT] = { 0, 6, 2 }, [ROUTE_TAIL_INDIRECT] = { 1, 8, 0 },
	[ROUTE_UNREAD] = { 0, 9, 1 },	[ROUTE_NONE] = { 10, 0, 0 },
};

struct step {
	int64_t cost;
	enum link link;
	enum {
		STEP_FIXED, /* the caller could be nowhere else */
		STEP_LOOSE,
		STEP_GAP,
	} kind;
	uint64_t shift; /* how far the true slot lies above the candidate's */
	bool tentative; /* by a weak route to one of two slots: the next step has to bear it out */
};

/* The cheapest way known to a candidate. */
struct best {
	int64_t cost;
	size_t from;
	struct step step;
};

struct chooser {
	struct kernel *kernel;
	struct candidate *all;
	size_t count;
	bool use_orc, allow_gaps;
	struct best *best;
	long *detour_budget;
};

static bool has_saved_regs(const struct kframe *frame)
{
	return frame->site->in_entry && !frame->interrupted;
}

/* The penalty for the words that a step passes over, where nothing says how many it should. */
static int64_t leap(const struct chooser *chooser, const struct kframe *from,
		    const struct kframe *to)
{
	uint64_t start =
		from->sp + (has_saved_regs(from) ? chooser->kernel->processor->regs_size : 0);
	uint64_t place = to->slot ?: to->sp;

	return from->sp && place ? MIN(place - start, LEAP_MAX) / 2 : 0;
}

static struct step gap(const struct chooser *chooser, const struct kframe *from,
		       const struct candidate *to)
{
	bool plausible = to->frame.interrupted || to->frame.site->call != CALL_NONE;

	if (to->reliable)
		return (struct step){ GAP, LINK_UNVERIFIED };
	if (!chooser->allow_gaps || !plausible)
		return (struct step){ NEVER };
	return (struct step){ GAP + leap(chooser, from, &to->frame), LINK_UNVERIFIED, STEP_GAP };
}

static bool saved_by(const struct kernel *kernel, const struct kframe *entry,
		     const struct kframe *interrupted)
{
	const uint64_t above = interrupted->sp - entry->sp;

	if (!entry->site->in_entry)
		return false;
	/* Entry code that was itself interrupted has saved some part of the registers. */
	if (interrupted->slot)
		return entry->interrupted ? interrupted->slot - entry->sp <= saved_ip_at(kernel) :
					    interrupted->slot == entry->slot + saved_ip_at(kernel);
	/* Unless the CPU changed stacks, it pushed them just under the old stack pointer. */
	return !entry->sp || above > kernel->stack_size ||
	       above <= kernel->processor->regs_size + 16;
}

static struct step step_to_interrupted(const struct chooser *chooser, const struct kframe *from,
				       const struct candidate *to)
{
	if (saved_by(chooser->kernel, from, &to->frame))
		return (struct step){ -weights[ROUTE_DIRECT].proof, LINK_INTERRUPT };
	return gap(chooser, from, to);
}

static struct step placed_step(enum route route)
{
	return (struct step){ PENALTY(weights[route].placed) - weights[route].proof,
			      link_of_route(route) };
}

static struct step loose_step(const struct chooser *chooser, const struct kframe *from,
			      const struct kframe *word, enum route route)
{
	/* With no code for the callee, a step cannot be better than this. */
	int penalty = from->site->call == CALL_UNREAD ? 0 : weights[route].unplaced;
	struct step step = { PENALTY(penalty) - weights[route].proof, link_of_route(route),
			     STEP_LOOSE };

	/* An indirect call that could be anywhere proves nothing. */
	if (route > ROUTE_TAIL) {
		step.cost += leap(chooser, from, word);
		step.link = LINK_UNVERIFIED;
	}
	return step;
}

/* The callee's frame is known to end at `slot`, or up to its slack above. */
static struct step sized_step(const struct chooser *chooser, const struct candidate *from,
			      const struct candidate *to, uint64_t slot)
{
	const struct kframe *word = &to->frame;
	const bool placed = word->slot - slot <= from->sp_slack;
	const bool early = to->may_be_early && word->slot >= from->frame.sp && word->slot < slot;
	enum route route;
	struct step step;

	if (!placed && !early)
		return gap(chooser, &from->frame, to);
	route = site_route(chooser->kernel, word->site, from->frame.site);
	step = placed_step(route);
	if (placed && (!from->sp_slack || route <= ROUTE_TAIL))
		return step;
	step.tentative = placed && from->sp_slack == sizeof(uint64_t);
	if (step.tentative)
		return step;
	if (route == ROUTE_NONE || (early && (route == ROUTE_UNREAD || from->sp_slack)))
		return gap(chooser, &from->frame, to);
	if (placed)
		return loose_step(chooser, &from->frame, word, route);
	step.cost += EARLY;
	step.shift = slot - word->slot;
	if (route > ROUTE_TAIL)
		step.link = LINK_UNVERIFIED;
	return step;
}

static struct step step_to_caller(const struct chooser *chooser, const struct candidate *callee,
				  const struct candidate *to)
{
	const struct kframe *from = &callee->frame, *word = &to->frame;
	const int32_t depth = site_depth(from->site, chooser->use_orc);
	enum route route;

	if (from->interrupted && word->slot && word->frame.addr == from->frame.addr)
		return (struct step){ NEVER };
	if (from->sp && word->slot && depth != DEPTH_UNKNOWN)
		return sized_step(chooser, callee, to, from->sp + depth);
	route = site_route(chooser->kernel, word->site, from->site);
	/* Only entry code calls entry code. Above it lie registers, then what it interrupted. */
	if (has_saved_regs(from) && !word->site->in_entry && word->slot && route != ROUTE_DIRECT)
		return word->slot - from->sp < chooser->kernel->processor->regs_size ?
			       (struct step){ NEVER } :
			       gap(chooser, from, to);
	if (route == ROUTE_NONE)
		return gap(chooser, from, to);
	if (word->slot)
		return loose_step(chooser, from, word, route);
	/* Order alone proves nothing. */
	return (struct step){ -weights[route].proof,
			      to->reliable ? link_of_route(route) : LINK_UNVERIFIED };
}

/* A return thunk calls itself to refill the CPU's predictor, which litters the stack. */
static bool is_filler(const struct candidate *word)
{
	const struct function *function = word->frame.site->function;

	return function && function->role == ROLE_RETURNS && !word->reliable;
}

static struct step step_between(const struct chooser *chooser, size_t index,
				const struct candidate *to)
{
	const struct step *before = &chooser->best[index].step;
	struct candidate from = chooser->all[index];
	struct step step;

	from.frame.sp += from.frame.sp ? before->shift : 0;
	from.frame.slot += before->shift;
	if (to->frame.slot < from.frame.sp && from.frame.sp - to->frame.slot < ARCH_PAGE_MIN &&
	    !to->reliable)
		return (struct step){ NEVER };
	if (to->frame.interrupted)
		return step_to_interrupted(chooser, &from.frame, to);
	if (is_filler(to) && !from.frame.interrupted)
		return (struct step){ NEVER };
	step = step_to_caller(chooser, &from, to);
	if (step.cost < GAP || !from.may_be_early || before->kind == STEP_FIXED)
		return step;
	/* Nothing fixed its slot, so it may be a stale copy, from further down. */
	from.sp_slack = EARLY_MAX;
	return step_to_caller(chooser, &from, to);
}

/* Whether the frames that would lie between the two are in the code, and none is on offer. */
static bool has_detour(const struct chooser *chooser, size_t index, const struct candidate *to)
{
	const struct candidate *from = &chooser->all[index];
	const int32_t depth = site_depth(from->frame.site, chooser->use_orc);
	const uint64_t most =
		to->frame.slot - from->frame.sp - chooser->best[index].step.shift - MAX(depth, 0);
	const uint64_t slack = depth == DEPTH_UNKNOWN ? most : MIN(from->sp_slack, most);

	if (!chooser->allow_gaps || !from->frame.sp || to->frame.interrupted || most >= LEAP_MAX ||
	    !site_leads_through(chooser->kernel, to->frame.site, from->frame.site,
				(struct range){ most - slack, most + 1 }, chooser->detour_budget))
		return false;
	for (const struct candidate *between = from + 1; between < to; between++) {
		struct step onward = step_to_caller(chooser, between, to);

		--*chooser->detour_budget;
		if ((onward.kind == STEP_FIXED && onward.cost <= placed_step(ROUTE_TAIL).cost) ||
		    step_between(chooser, index, between).link == LINK_DIRECT)
			return false;
	}
	return true;
}

/*
 * crash has already sifted its words, so a blind step should not pass over them lightly: not over
 * one that could be the caller, nor over two that follow each other.
 */
static int64_t omission_of(const struct chooser *chooser, size_t index,
			   const struct candidate *word, const struct step *step)
{
	const struct kframe *from = &chooser->all[index].frame;
	const int32_t depth = site_depth(from->site, chooser->use_orc);

	if (!word->may_be_early || word->frame.site->call == CALL_NONE ||
	    (has_saved_regs(from) && step->cost == NEVER) ||
	    (depth != DEPTH_UNKNOWN && word->frame.slot < from->sp + depth))
		return 0;
	return step->kind == STEP_LOOSE ? GAP + SMALL_PENALTIES : GAP * 3 / 5;
}

static void extend(const struct chooser *chooser, size_t i)
{
	struct best *best = chooser->best;
	bool has_caller = false;
	int64_t omitted = 0;

	for (size_t j = i + 1; j < chooser->count; j++) {
		const struct candidate *to = &chooser->all[j];
		struct step step = step_between(chooser, i, to);
		const int64_t omission = omission_of(chooser, i, to, &step);

		if (step.cost != NEVER && step.kind != STEP_FIXED && step.link == LINK_UNVERIFIED) {
			step.cost = has_caller ? NEVER : step.cost + omitted;
			if (!has_caller && step.cost > DETOUR && has_detour(chooser, i, to))
				step = (struct step){ DETOUR, LINK_UNVERIFIED, STEP_GAP };
		}
		omitted += omission;
		if (step.cost != NEVER && best[i].cost + step.cost < best[j].cost)
			best[j] = (struct best){ best[i].cost + step.cost, i, step };
		/* Entry code has one set of registers above it, and no other way on. */
		if (to->reliable ||
		    (step.link == LINK_INTERRUPT && has_saved_regs(&chooser->all[i].frame)))
			break;
		/* With a caller just where it must be, no frame is missing here. */
		has_caller |= step.cost < EARLY / 2 && step.kind == STEP_FIXED && to->frame.slot &&
			      step.link != LINK_UNVERIFIED && !step.tentative;
	}
}

/* Returns where the cheapest chain ends. */
static size_t search(const struct chooser *chooser)
{
	int64_t least = NEVER;
	size_t last = 0;

	for (size_t i = 0; i < chooser->count; i++)
		chooser->best[i] = (struct best){ i ? NEVER : 0 };
	for (size_t i = 0; i < chooser->count; i++) {
		int64_t total = chooser->best[i].cost;

		if (total == NEVER)
			continue;
		/* An unfinished chain is worth what it explains, whatever its small penalties. */
		if (!chooser->all[i].ends) {
			total = UNFINISHED + MAX(total, 0) / SMALL_PENALTIES * SMALL_PENALTIES -
				(int64_t)i;
			extend(chooser, i);
		}
		if (total < least || chooser->all[i].reliable) {
			least = total;
			last = i;
		}
	}
	return last;
}

/*
 * Stale frames prove each other as well as true ones do, so a stretch of the chain counts only if
 * it is anchored: to the top, to the end by fixed steps, or to both by steps that are merely weak.
 */
static void mark_chain(struct candidate *all, const struct best *best, size_t last)
{
	size_t first_gap = SIZE_MAX, first_weak = SIZE_MAX;
	bool tied = all[last].ends, gap_follows = false, borne_out = true;

	for (size_t i = last; i; i = best[i].from) {
		if (best[i].step.kind == STEP_GAP)
			first_gap = i;
		if (!all[i].reliable &&
		    (best[i].step.link == LINK_UNVERIFIED || best[i].step.shift))
			first_weak = i;
	}
	all[0].kept = true;
	for (size_t i = last; i; i = best[i].from) {
		bool anchored = tied || i < (gap_follows ? first_weak : first_gap);

		all[i].kept = true;
		all[i].follows_gap = best[i].step.kind == STEP_GAP;
		anchored &= borne_out || !best[i].step.tentative;
		all[i].frame.link = anchored ? best[i].step.link : LINK_UNVERIFIED;
		borne_out = best[i].step.link != LINK_UNVERIFIED;
		tied &= best[i].step.kind == STEP_FIXED;
		gap_follows |=
			best[i].step.kind != STEP_LOOSE && best[i].step.link == LINK_UNVERIFIED;
	}
}

size_t chain_choose(struct kernel *kernel, struct candidate *all, size_t count, bool use_orc)
{
	_cleanup_(freep) struct best *best = xcalloc(count, sizeof(*best));
	struct chooser chooser = {
		kernel, all, count, use_orc, false, best, &(long){ DETOUR_INSNS_MAX }
	};
	const size_t bottom = count - 1;
	size_t last = search(&chooser);

	if (!all[last].ends || best[last].cost >= DETOUR) {
		chooser.allow_gaps = true;
		last = search(&chooser);
	}
	/* However little leads to it, the entry at the very bottom is a frame. */
	if (!all[last].ends && all[bottom].ends && all[bottom].frame.site->is_bottom) {
		if (best[bottom].cost == NEVER)
			best[bottom] = (struct best){ 0, last, { GAP, LINK_UNVERIFIED, STEP_GAP } };
		last = bottom;
	}
	mark_chain(all, best, last);
	return last;
}
