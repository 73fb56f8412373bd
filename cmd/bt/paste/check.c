/* Judging a pasted trace's frames by a kernel's code. */
#include "cmd/bt/paste/paste.h"
#include "cmd/bt/paste/place.h"
#include "cmd/bt/unwind/chain.h"

const char *paste_defies_check(const struct passage *passage)
{
	vec_for_each(line, &passage->lines) {
		if (!line_is_frame(line) || line->from_crash)
			continue;
		if ((line->is_register && !line->from_counter) || line->unreliable || line->callee)
			return "only the code of " PROCESSOR_NAMES " can be checked";
		if (line->name && !line->has_offset)
			return "frames cannot be checked once decoding has taken their offsets";
	}
	return NULL;
}

/* Frame records leave nothing to choose: what is shown is a chain, whoever walked it. */
static bool follows_records(const struct kernel *kernel)
{
	return kernel && kernel->processor->link_register;
}

static struct kframe frame_of(struct kernel *kernel, const struct paste_line *line)
{
	struct kframe frame = {
		.frame = { line->addr, line->name, line->offset,
			   line->name ? line->module ?: "kernel" : NULL },
		.lacks_offset = !line->has_offset,
		.interrupted = line->kind == LINE_INTERRUPTED,
		.slot = line->slot,
		.sp = line->slot ? line->slot + 8 : line->sp,
		.link = LINK_UNVERIFIED,
	};
	uint64_t addr;
	bool is_wild;

	if (!kernel)
		return frame;
	addr = line->place.addr;
	frame.interrupted = line->was_interrupted;
	frame.frame.addr += frame.frame.addr ? line->shortfall : 0;
	frame.frame.offset += line->has_offset ? line->shortfall : 0;
	if (follows_records(kernel))
		frame.slot = frame.sp = 0; /* crash gives the address of another record */
	/* Only a call through a bad pointer gets to where not even a tracer has code. */
	is_wild = !line->name && line->addr < kernel->processor->code_base;
	frame.site = site_at(kernel, addr, frame.interrupted && (addr || is_wild));
	if (frame.site->function && frame.lacks_offset) {
		frame.frame.offset = addr - frame.site->function->symbol->addr;
		frame.lacks_offset = false;
	}
	/* After a call that ends its function, arm64 names the next one. */
	if (follows_records(kernel) && !frame.frame.offset && frame.site->call != CALL_NONE &&
	    frame.site->function) {
		frame.frame.name = frame.site->frame.name;
		frame.frame.offset = frame.site->frame.offset;
	}
	if (frame.site->switch_stack)
		frame.sp = 0;
	return frame;
}

/* crash repeats the place where a trace starts, or was interrupted, as a frame. */
static bool is_echo(const struct paste_line *line, const struct paste_line *previous)
{
	return line->kind == LINE_FRAME && line->from_crash && previous &&
	       previous->kind != LINE_FRAME && previous->addr == line->addr;
}

/* On most processors, a trace has the program counter among its own frames. */
static bool is_repeated(const struct passage *passage, const struct paste_line *counter)
{
	vec_for_each(line, &passage->lines)
		if (line->kind == LINE_FRAME && !line->is_guess && same_name(line, counter) &&
		    line->offset == counter->offset)
			return true;
	return false;
}

/*
 * The first return address is true if the kernel asked for the trace itself. After a fault it is
 * what the function had yet to overwrite, unless the link register bears it out.
 */
static void weigh_unreliable(struct passage *passage)
{
	const struct paste_line *previous = NULL, *link = NULL;

	vec_for_each(line, &passage->lines) {
		if (line->kind == LINE_FRAME && line->unreliable)
			line->is_guess = !line->name || same_name(previous, line) ||
					 (previous && !same_name(link, line));
		if (line->kind == LINE_LINK)
			link = line;
		if (line_is_frame(line))
			previous = line;
	}
}

/* A kernel without an unwinder has nothing better to offer. */
static bool has_only_guesses(const struct passage *passage)
{
	vec_for_each(line, &passage->lines)
		if (line_is_frame(line) && line->kind != LINE_INTERRUPTED && !line->is_guess)
			return false;
	return true;
}

struct check {
	struct kernel *kernel;
	struct passage *passage;
	bool only_guesses;
	candidatevec candidates;
	VEC(const struct paste_line *) sources; /* of each candidate */
};

/* crash often misses saved registers, and shows the instruction pointer among them as a frame. */
static bool may_be_saved_ip(const struct check *check, const struct kframe *word)
{
	if (!check->kernel || !word->slot || word->interrupted)
		return false;
	for (size_t i = check->candidates.count; i--;) {
		const struct kframe *entry = &check->candidates.items[i].frame;

		if (entry->slot && word->slot - entry->slot >= saved_ip_at(check->kernel))
			return word->slot - entry->slot == saved_ip_at(check->kernel) &&
			       entry->site->in_entry && entry->site->call != CALL_NONE;
	}
	return false;
}

static struct candidate as_saved_ip(struct kernel *kernel, struct candidate word)
{
	struct kframe *frame = &word.frame;

	frame->interrupted = true;
	if (frame->site->key.addr)
		frame->site = site_at(kernel, frame->site->key.addr, true);
	frame->sp = frame->slot + kernel->processor->regs_size - kernel->processor->ip_at;
	word.sp_slack = 8; /* the CPU aligns the stack first */
	return word;
}

/* The entry below a saved instruction pointer may be stale, so such a line is offered both ways. */
static void offer(struct check *check, const struct paste_line *line)
{
	const struct candidate word = { frame_of(check->kernel, line),
					.reliable = follows_records(check->kernel) ||
						    (!line->from_crash && !line->is_guess),
					.may_be_early = line->number_end, .kept = !check->kernel };

	if (may_be_saved_ip(check, &word.frame)) {
		vec_push(&check->sources, line);
		vec_push(&check->candidates, as_saved_ip(check->kernel, word));
	}
	vec_push(&check->sources, line);
	vec_push(&check->candidates, word);
}

/* Frame pointers lead past the caller of code that was interrupted without a frame of its own. */
static bool may_be_skipped_caller(const struct check *check, const struct paste_line *guess)
{
	const size_t count = check->candidates.count;
	const struct kframe *callee = count ? &check->candidates.items[count - 1].frame : NULL;

	return !check->kernel->orc.count && callee && callee->interrupted &&
	       site_route(check->kernel, frame_of(check->kernel, guess).site, callee->site) <=
		       ROUTE_TAIL;
}

/* Its own chain goes on from `line`. */
static const struct paste_line *next_sure(const struct passage *passage,
					  const struct paste_line *line)
{
	while (++line < passage->lines.items + passage->lines.count)
		if (line->kind == LINE_FRAME && !line->is_guess && !line->repeats_counter)
			return line;
	return NULL;
}

static bool link_is_caller(const struct check *check, const struct paste_line *link)
{
	const size_t count = check->candidates.count;
	const struct kframe *callee = count ? &check->candidates.items[count - 1].frame : NULL;
	const struct paste_line *next = next_sure(check->passage, link);

	if (!callee || !callee->interrupted)
		return false;
	/* An image has no code of modules. */
	if (link->name && !link->place.addr)
		return site_lacks_record(check->kernel, callee->site);
	return site_caller_is_link(check->kernel, callee->site, link->place.addr,
				   next ? next->place.addr : 0);
}

/* The registers come first, so it is the trace's own top that repeats them. */
static void collect_records(struct check *check)
{
	const struct paste_line *previous = NULL;

	vec_for_each(line, &check->passage->lines) {
		if (line->kind == LINE_LINK || line->from_link ?
			    link_is_caller(check, line) :
			    line_is_frame(line) && !line->is_guess && !line->repeats_counter &&
				    !is_echo(line, previous))
			offer(check, line);
		if (line_is_frame(line))
			previous = line;
	}
	if (check->candidates.count) {
		struct candidate *last = &check->candidates.items[check->candidates.count - 1];

		last->ends = last->frame.site->is_bottom;
	}
}

/* But for such a caller, the kernel's guesses matter only past the last frame it was sure of. */
static void collect(struct check *check)
{
	const struct paste_line *last_sure = NULL, *previous = NULL;
	size_t sure_count = 0;

	vec_for_each(line, &check->passage->lines)
		if (line_is_frame(line) && !line->is_guess)
			last_sure = line;
	vec_for_each(line, &check->passage->lines) {
		bool skip = !line_is_frame(line) || is_echo(line, previous) ||
			    (line->is_register && is_repeated(check->passage, line)) ||
			    (line->is_guess && !check->only_guesses &&
			     (!check->kernel || (last_sure && line < last_sure &&
						 !may_be_skipped_caller(check, line))));

		if (line_is_frame(line))
			previous = line;
		if (skip)
			continue;
		offer(check, line);
		if (!line->from_crash && !line->is_guess)
			sure_count = check->candidates.count;
	}
	for (size_t i = MAX(sure_count, 1) - 1; check->kernel && i < check->candidates.count; i++) {
		struct candidate *candidate = &check->candidates.items[i];
		const struct site *site = candidate->frame.site;
		const bool is_last =
			check->sources.items[i] == check->sources.items[check->sources.count - 1];

		candidate->ends =
			site->is_bottom || (is_last && site_may_be_last(check->kernel, site));
	}
}

/* Why `frame`, which the kernel was sure of, cannot have come straight after `callee`; or NULL. */
static const char *break_between(struct kernel *kernel, const struct kframe *callee,
				 const struct kframe *frame, bool from_proc)
{
	if (callee->site->is_bottom && !callee->interrupted && frame->link == LINK_UNVERIFIED)
		return "the text goes on below the bottom of the stack";
	if (frame->interrupted || !callee->site->function || !frame->site->function ||
	    site_route(kernel, frame->site, callee->site) != ROUTE_NONE)
		return NULL;
	/* An image lacks the calls, to a CPU's own ways of copying, that are patched in at boot. */
	if (callee->interrupted && !kernel->data)
		return NULL;
	/* /proc/PID/stack shows interrupted code as it does a caller. */
	if (from_proc && callee->site->in_entry)
		return frame->site->call == CALL_NONE ? NULL : "the text may join two traces";
	return "the text lacks some frames, or joins two traces";
}

/* ktrace's own text has the frame from the link register like any other. */
static bool lacks_link(const struct check *check, const struct kframe *callee,
		       const struct paste_line *line)
{
	return site_lacks_record(check->kernel, callee->site) && line->kind != LINE_LINK &&
	       !line->from_link && (!line->from_crash || line->shortfall);
}

/* The kernel's own frames are all kept, so it is their links that show what a paste has lost. */
static const char *find_break(const struct check *check)
{
	const struct kframe *callee = NULL;
	const char *why = NULL;

	for (size_t i = 0; i < check->candidates.count; i++) {
		struct candidate *candidate = &check->candidates.items[i];

		if (callee && lacks_link(check, callee, check->sources.items[i])) {
			candidate->frame.link = LINK_UNVERIFIED;
			why = why ?: LACKS_LEAF_CALLER;
		}
		if (candidate->reliable && callee && !why)
			why = break_between(check->kernel, callee, &candidate->frame,
					    check->sources.items[i]->from_proc);
		if (candidate->kept)
			callee = &candidate->frame;
	}
	return why;
}

static void choose(struct check *check, bool use_orc, struct backtrace *trace)
{
	struct candidate *all = check->candidates.items;
	const struct paste_line *first = check->sources.items[0];
	size_t last;

	if (!first->is_guess)
		all->frame.link = LINK_TOP;
	/* For its first frame, crash gives a stack pointer in place of a slot. */
	if (!all->frame.interrupted) {
		all->frame.sp = all->frame.slot;
		all->sp_slack = sizeof(struct switch_frame) + 8;
	}
	last = chain_choose(check->kernel, all, check->candidates.count, use_orc);
	vec_for_each(candidate, &check->candidates)
		if (candidate->follows_gap)
			trace->incomplete = "the text lacks some frames";
	trace->incomplete = find_break(check) ?: trace->incomplete;
	if (!all[last].ends)
		trace->incomplete = "the text stops before the bottom of the stack";
	else if (check->passage->lacks_heading && !trace->incomplete)
		trace->incomplete = "the text lacks the trace's heading, and may lack its top";
	/* An excerpt, or `bt -T`, may begin with a stale frame, which its stale callers would
	 * prove. */
	if (first->number)
		trace->incomplete = "the text lacks the top of the stack";
	else if (first->slot && !first->is_first)
		trace->incomplete = "the text does not say which word is the top of the stack";
	else
		return;
	vec_for_each(candidate, &check->candidates)
		candidate->frame.link = LINK_UNVERIFIED;
}

static void drop(struct check *check, struct paste_line *line, struct backtrace *trace)
{
	struct kframe word = frame_of(check->kernel, line);
	char *reason;

	if (line->is_guess || !trace->frames.count)
		reason = xstrdup("the kernel marked it as a guess");
	else
		reason = kframe_objection(check->kernel, &word,
					  &trace->frames.items[trace->frames.count - 1]);
	vec_push(&trace->dropped, { word, trace->frames.count, reason });
	line->verdict = VERDICT_DROP;
	line->reason = reason;
}

static void add_callee(const struct paste_line *line, struct backtrace *trace)
{
	const char *last = trace->frames.count ? backtrace_last(trace)->frame.name : NULL;

	if (line->callee && strcmp(line->callee, last ?: ""))
		vec_push(&trace->frames, { .frame = { .name = line->callee },
					   .lacks_offset = true,
					   .link = LINK_UNVERIFIED });
}

/* What belongs to a dropped line goes with it: an echo, registers, a source position. */
static void give_verdicts(struct check *check, struct backtrace *trace)
{
	const struct paste_line *previous = NULL;
	size_t next = 0;

	vec_for_each(line, &check->passage->lines) {
		const struct candidate *candidate = NULL;

		for (; next < check->sources.count && check->sources.items[next] == line; next++)
			if (check->candidates.items[next].kept)
				candidate = &check->candidates.items[next];
		if (candidate) {
			add_callee(line, trace);
			vec_push(&trace->frames, candidate->frame);
			line->frame = trace->frames.count;
			if (line->name && candidate->frame.frame.name &&
			    strcmp(candidate->frame.frame.name, line->name) != 0)
				line->true_name = candidate->frame.frame.name;
			if (candidate->frame.link == LINK_UNVERIFIED)
				line->verdict = VERDICT_UNVERIFIED;
		} else if (is_echo(line, previous) || (check->kernel && line->repeats_counter)) {
			line->verdict = previous->verdict;
		} else if (line_is_frame(line) && !line->is_register) {
			drop(check, line, trace);
		} else if (previous && previous->from_crash && previous->verdict == VERDICT_DROP &&
			   (line->kind == LINE_SOURCE ||
			    (line->kind == LINE_REGISTERS && previous->kind == LINE_INTERRUPTED))) {
			line->verdict = VERDICT_DROP;
		}
		if (line_is_frame(line))
			previous = line;
	}
}

void paste_check(struct kernel *kernel, struct passage *passage, bool use_orc,
		 struct backtrace *trace)
{
	struct check check = { kernel, passage };

	backtrace_clear(trace);
	trace->task = passage->task;
	trace->processor = kernel ? kernel->processor : NULL;
	weigh_unreliable(passage);
	check.only_guesses = has_only_guesses(passage);
	if (check.only_guesses && !passage->flaw)
		passage->flaw = "the kernel marked every frame as a guess, so some may be stale";
	if (kernel)
		paste_place(kernel, passage);
	if (follows_records(kernel))
		collect_records(&check);
	else
		collect(&check);
	if (kernel && check.candidates.count)
		choose(&check, use_orc, trace);
	else
		trace->incomplete =
			paste_defies_check(passage) ?: "there is no code to check it against";
	trace->incomplete = passage->flaw ?: trace->incomplete;
	give_verdicts(&check, trace);
	vec_deinit(&check.candidates);
	vec_deinit(&check.sources);
}
