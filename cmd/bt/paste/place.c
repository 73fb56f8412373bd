#include "cmd/bt/paste/place.h"

#include "cmd/bt/unwind/callsite.h"

#define SLIDES_TRIED 4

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

/* Where calls use a link register, crash shows each call itself. ktrace shows what follows it. */
static bool shows_calls(struct kernel *kernel, const struct passage *passage)
{
	int votes = 0;

	vec_for_each(line, &passage->lines) {
		const uint64_t addr = line->place.addr,
			       next = addr + kernel->processor->call_length;

		if (line->kind == LINE_FRAME && line->from_crash && addr)
			votes += (site_at(kernel, next, false)->call != CALL_NONE) -
				 (site_at(kernel, addr, false)->call != CALL_NONE);
	}
	return votes > 0;
}

static bool same_place(const struct paste_line *a, const struct paste_line *b)
{
	return a->name ? same_name(a, b) && a->offset == b->offset : !b->name && a->addr == b->addr;
}

/*
 * A chain of frame records shows interrupted code as it does a caller. It is what the program
 * counter has named, what follows an entry, or the top of a task that crash found running.
 */
static void find_interrupted(struct kernel *kernel, struct passage *passage)
{
	const struct paste_line *previous = NULL;

	vec_for_each(line, &passage->lines) {
		const struct site *callee;

		if (line->kind != LINE_FRAME || line->is_guess) {
			previous = line->kind == LINE_INTERRUPTED ? line : previous;
			continue;
		}
		if (previous) {
			callee = site_at(kernel, previous->place.addr, previous->was_interrupted);
			line->repeats_counter = previous->is_register && same_place(previous, line);
			line->was_interrupted |=
				line->repeats_counter || (callee->in_entry && !callee->is_bottom &&
							  !previous->was_interrupted);
		} else if (line->from_crash) {
			line->was_interrupted =
				site_at(kernel, line->place.addr, false)->call == CALL_NONE;
		}
		previous = line;
	}
}

void paste_place(struct kernel *kernel, struct passage *passage)
{
	const struct processor *processor = kernel->processor;
	const uint64_t slide = find_slide(kernel, passage);

	vec_for_each(line, &passage->lines) {
		if (line_is_frame(line) || line->kind == LINE_LINK)
			line->place = place_of(kernel, line, slide);
		line->was_interrupted = line->kind == LINE_INTERRUPTED || line->from_counter;
	}
	if (!processor->link_register)
		return;
	if (shows_calls(kernel, passage)) {
		vec_for_each(line, &passage->lines) {
			line->shortfall = line->kind == LINE_FRAME ? processor->call_length : 0;
			line->place.addr += line->place.addr ? line->shortfall : 0;
		}
	}
	find_interrupted(kernel, passage);
}

struct paste_fit paste_fit(struct kernel *kernel, struct passage *passage)
{
	struct paste_fit fit = {};

	paste_place(kernel, passage);
	vec_for_each(line, &passage->lines) {
		struct place place = line_is_frame(line) ? line->place : (struct place){};
		/* In a neighbouring build the names still fit, but the calls have moved. */
		bool must_follow_call = line->kind == LINE_FRAME && !line->is_first &&
					!line->was_interrupted &&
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
