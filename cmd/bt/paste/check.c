/* Finding a pasted trace's frames in a kernel's code, and judging them. */
#include "cmd/bt/paste/paste.h"
#include "cmd/bt/unwind/chain.h"

#define SLIDES_TRIED 4

struct place {
	uint64_t addr; /* in the kernel at hand; 0 if it has no such code */
	enum {
		NOT_COMPARED,
		FITS,
		MISFITS
	} fit;
};

static bool same_module(const struct ksym *symbol, const struct paste_line *line)
{
	return !strcmp(symbol->module ?: "", line->module ?: "");
}

/* crash names no module for an exception, so its address has to tell. */
static bool in_module(const struct kernel *kernel, const struct paste_line *line, uint64_t slide)
{
	return line->module || (line->from_crash && line->kind == LINE_INTERRUPTED &&
				line->addr - slide > kernel->init_text.end);
}

/* crash leaves out suffixes such as ".isra.0". */
static bool is_named(const struct ksym *symbol, const struct paste_line *line)
{
	size_t length = strlen(line->name);

	return symbol && !strncmp(symbol->name, line->name, length) &&
	       (!symbol->name[length] || symbol->name[length] == '.');
}

static struct place place_by_address(struct kernel *kernel, const struct paste_line *line,
				     uint64_t slide)
{
	const bool module = in_module(kernel, line, slide);
	const uint64_t addr = line->addr - (module ? 0 : slide);
	const struct ksym *symbol = NULL;

	if (line->addr < kernel->processor->code_base)
		return (struct place){};
	/* Code without a name was made at run time, so only that very boot has it. */
	if (!line->name)
		return (struct place){ kernel->data && !slide ? line->addr : 0 };
	if (is_named(kallsyms_at(kernel->symbols, addr - 1), line) ||
	    is_named(kallsyms_at(kernel->symbols, addr), line))
		return (struct place){ addr, module ? NOT_COMPARED : FITS };
	/* Of several names for one address, crash may have chosen another. */
	while ((symbol = kallsyms_next_named(kernel->symbols, line->name, symbol)))
		if (addr - symbol->addr <= symbol->size && !symbol->module == !module)
			return (struct place){ addr, module ? NOT_COMPARED : FITS };
	return (struct place){ 0, module ? NOT_COMPARED : MISFITS };
}

/* Of static functions with one name and one size, take one with a call in the right place. */
static struct place place_by_size(struct kernel *kernel, const struct paste_line *line)
{
	struct place place = { 0, line->module || !line->name ? NOT_COMPARED : MISFITS };
	const struct ksym *symbol = NULL;

	while (line->name && (symbol = kallsyms_next_named(kernel->symbols, line->name, symbol))) {
		if ((line->size && symbol->size != line->size) || line->offset > symbol->size ||
		    !same_module(symbol, line))
			continue;
		place = (struct place){ symbol->addr + line->offset,
					line->module ? NOT_COMPARED : FITS };
		if (site_at(kernel, place.addr, false)->call != CALL_NONE)
			break;
	}
	return place;
}

static struct place place_of(struct kernel *kernel, const struct paste_line *line, uint64_t slide)
{
	return line->from_crash ? place_by_address(kernel, line, slide) :
				  place_by_size(kernel, line);
}

/* The kernel is moved in steps far larger than a function, so any one frame gives the distance. */
static uint64_t find_slide(struct kernel *kernel, const struct passage *passage)
{
	size_t most = 0, tried = 0;
	uint64_t best = 0;

	vec_for_each(line, &passage->lines) {
		const struct ksym *symbol;
		size_t fits = 0;
		uint64_t slide;

		if (!line_is_frame(line) || !line->from_crash || !line->name || line->module ||
		    !(symbol = kallsyms_next_named(kernel->symbols, line->name, NULL)))
			continue;
		slide = (line->addr - symbol->addr) & -kernel->processor->kaslr_step;
		vec_for_each(other, &passage->lines)
			fits += line_is_frame(other) &&
				place_by_address(kernel, other, slide).fit == FITS;
		if (fits > most) {
			most = fits;
			best = slide;
		}
		if (++tried == SLIDES_TRIED)
			break;
	}
	return best;
}

const char *paste_defies_check(const struct passage *passage)
{
	vec_for_each(line, &passage->lines) {
		if (!line_is_frame(line) || line->from_crash)
			continue;
		if (line->is_register || line->unreliable || line->callee)
			return "only the code of x86-64 can be checked";
		if (line->name && !line->has_offset)
			return "frames cannot be checked once decoding has taken their offsets";
	}
	return NULL;
}

struct paste_fit paste_fit(struct kernel *kernel, const struct passage *passage)
{
	const uint64_t slide = find_slide(kernel, passage);
	struct paste_fit fit = {};

	vec_for_each(line, &passage->lines) {
		struct place place =
			line_is_frame(line) ? place_of(kernel, line, slide) : (struct place){};
		/* In a neighbouring build the names still fit, but the calls have moved. */
		bool must_follow_call = line->kind == LINE_FRAME && !line->is_first &&
					(line->from_crash ? line->number_end : !line->is_guess);

		if (place.fit == FITS && must_follow_call &&
		    site_at(kernel, place.addr, false)->call == CALL_NONE &&
		    kallsyms_frame(kernel->symbols, place.addr, false).offset)
			place.fit = MISFITS;
		fit.compared += place.fit != NOT_COMPARED;
		fit.misfits += place.fit == MISFITS;
	}
	return fit;
}

static struct kframe frame_of(struct kernel *kernel, const struct paste_line *line, uint64_t slide)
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
	addr = place_of(kernel, line, slide).addr;
	/* Only a call through a bad pointer gets to where not even a tracer has code. */
	is_wild = !line->name && line->addr < kernel->processor->code_base;
	frame.site = site_at(kernel, addr, frame.interrupted && (addr || is_wild));
	if (frame.site->function && frame.lacks_offset) {
		frame.frame.offset = addr - frame.site->function->symbol->addr;
		frame.lacks_offset = false;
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
	uint64_t slide;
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
	const struct candidate word = { frame_of(check->kernel, line, check->slide),
					.reliable = !line->from_crash && !line->is_guess,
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
	       site_route(check->kernel, frame_of(check->kernel, guess, check->slide).site,
			  callee->site) <= ROUTE_TAIL;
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

		candidate->ends = site->is_bottom || (site->in_entry && is_last);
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

/* The kernel's own frames are all kept, so it is their links that show what a paste has lost. */
static const char *find_break(const struct check *check)
{
	const struct kframe *callee = NULL;
	const char *why = NULL;

	for (size_t i = 0; i < check->candidates.count && !why; i++) {
		const struct candidate *candidate = &check->candidates.items[i];

		if (candidate->reliable && callee)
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
	struct kframe word = frame_of(check->kernel, line, check->slide);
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
			if (candidate->frame.link == LINK_UNVERIFIED)
				line->verdict = VERDICT_UNVERIFIED;
		} else if (is_echo(line, previous)) {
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
	struct check check = { kernel, passage, kernel ? find_slide(kernel, passage) : 0 };

	backtrace_clear(trace);
	trace->task = passage->task;
	trace->processor = kernel ? kernel->processor : NULL;
	weigh_unreliable(passage);
	check.only_guesses = has_only_guesses(passage);
	if (check.only_guesses && !passage->flaw)
		passage->flaw = "the kernel marked every frame as a guess, so some may be stale";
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
