#include "symbols/elf/lines.h"

#include "core/base/hash.h"
#include "symbols/elf/demangle.h"

#include <dwarf.h>
#include <string.h>

#define DEPTH_MAX 128
/* Many entries may share one list of ranges, so the file's size is no bound on their number. */
#define SPANS_MAX (8 << 20)

/* One stretch of the code of a unit or a function. */
struct span {
	uint64_t start, end;
	size_t owner; /* the index of the unit, or the offset of the function's entry */
};

typedef VEC(struct span) spanvec;

struct unit {
	Dwarf_Die die;
	spanvec functions; /* gathered on first use */
	bool gathered;
};

/* A function and the place in it. The name is NULL for the real function, which is first. */
struct level {
	const char *name;
	char *demangled, *file;
	unsigned int line;
};

struct answer {
	uint64_t addr;
	VEC(struct level) levels;
	UT_hash_handle hh;
};

struct lines {
	Dwarf *dwarf, *shared;
	VEC(struct unit) units;
	spanvec spans; /* of the units; clang writes no .debug_aranges to take them from */
	size_t span_total;
	struct answer *answers;
};

static void add_spans(struct lines *lines, spanvec *spans, Dwarf_Die *die, size_t owner)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0;
	     lines->span_total < SPANS_MAX && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;
	     lines->span_total++)
		/* Linkers move the code that they discard to 0 or 1. */
		if (start > 1 && start < end)
			vec_push(spans, (struct span){ start, end, owner });
}

/* Where units share a function, the linker kept the first one's copy: sort it last. */
static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->owner, a->owner);
}

static const struct span *find_span(const spanvec *spans, uint64_t addr)
{
	size_t low = partition_point(i, spans->count, spans->items[i].start <= addr);

	/* A shared function may lie within a longer span of the unit whose copy was kept. */
	for (size_t back = 1; back <= MIN(low, 64); back++)
		if (addr < spans->items[low - back].end)
			return &spans->items[low - back];
	return NULL;
}

struct lines *lines_open(const struct elf_file *file, const struct elf_file *shared)
{
	Dwarf *dwarf = elf_file_dwarf(file, DWARF_FOR_LINES);
	struct lines *lines;
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;

	if (!dwarf)
		return NULL;
	lines = xnew(struct lines);
	lines->dwarf = dwarf;
	lines->shared = shared ? elf_file_dwarf(shared, DWARF_FOR_LINES) : NULL;
	if (lines->shared)
		dwarf_setalt(dwarf, lines->shared);

	/* Asking for a unit's second entry would have libdw open the .dwo file that it names. */
	while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL)) {
		size_t before = lines->spans.count;

		add_spans(lines, &lines->spans, &die, lines->units.count);
		if (lines->spans.count > before)
			vec_push(&lines->units, (struct unit){ die });
	}
	vec_sort(&lines->spans, compare_spans);
	return lines;
}

static void answer_free(struct answer *answer)
{
	vec_for_each(level, &answer->levels) {
		free(level->demangled);
		free(level->file);
	}
	vec_deinit(&answer->levels);
	free(answer);
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	hash_release(lines->answers, answer_free);
	vec_for_each(unit, &lines->units)
		vec_deinit(&unit->functions);
	vec_deinit(&lines->units);
	vec_deinit(&lines->spans);
	elf_dwarf_free(lines->dwarf);
	elf_dwarf_free(lines->shared);
	free(lines);
}

/* `*seen` only moves forward, so that crafted sibling links cannot lead to an entry twice. */
static void gather_functions(struct lines *lines, struct unit *unit, Dwarf_Die *parent, int depth,
			     Dwarf_Off *seen)
{
	Dwarf_Die die;

	if (depth > DEPTH_MAX || dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_dieoffset(&die) <= *seen)
			return;
		*seen = dwarf_dieoffset(&die);
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_spans(lines, &unit->functions, &die, *seen);
		gather_functions(lines, unit, &die, depth + 1, seen);
	} while (!dwarf_siblingof(&die, &die));
}

static bool find_function(struct lines *lines, struct unit *unit, uint64_t addr, Dwarf_Die *die)
{
	const struct span *span;

	if (!unit->gathered) {
		gather_functions(lines, unit, &unit->die, 0, &(Dwarf_Off){ 0 });
		vec_sort(&unit->functions, compare_spans);
		unit->gathered = true;
	}
	span = find_span(&unit->functions, addr);
	return span && dwarf_offdie(lines->dwarf, span->owner, die);
}

/* Step from a scope to the block or the inlined call in it that holds `addr`. */
static bool enter_scope(Dwarf_Die *scope, uint64_t addr)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return false;
	do {
		if (dwarf_tag(&die) != DW_TAG_subprogram && dwarf_haspc(&die, addr) > 0) {
			*scope = die;
			return true;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static void set_place(struct level *level, struct unit *unit, const char *file, unsigned int line)
{
	const char *folder = string_of(&unit->die, DW_AT_comp_dir);

	/* Line 0 is code that the compiler could not place. */
	if (!file || !line)
		return;
	if (*file != '/' && folder && *folder == '/')
		level->file = xasprintf("%.4096s/%.4096s", folder, file);
	else
		level->file = xstrndup(file, 4096);
	level->line = line;
}

static void set_call_site(struct level *caller, struct unit *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) &&
	    !dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) &&
	    !dwarf_getsrcfiles(&unit->die, &files, NULL))
		set_place(caller, unit, dwarf_filesrc(files, file, NULL, NULL), line);
}

static struct level name_level(Dwarf_Die *call)
{
	const char *linkage =
		string_of(call, DW_AT_linkage_name) ?: string_of(call, DW_AT_MIPS_linkage_name);
	struct level level = { .demangled = linkage ? demangle(linkage, DEMANGLE_FULL) : NULL };

	/* In C, a linkage name is an internal alias. */
	level.name = level.demangled ?: string_of(call, DW_AT_name);
	return level;
}

static void work_out(struct lines *lines, struct answer *answer)
{
	const struct span *span = find_span(&lines->spans, answer->addr);
	struct unit *unit = span ? &lines->units.items[span->owner] : NULL;
	struct level level = {};
	Dwarf_Line *row;
	Dwarf_Die scope;
	int line;

	if (!unit)
		return;
	if (find_function(lines, unit, answer->addr, &scope)) {
		for (int depth = 0; depth < DEPTH_MAX && enter_scope(&scope, answer->addr);
		     depth++) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
				continue;
			set_call_site(&level, unit, &scope);
			vec_push(&answer->levels, level);
			level = name_level(&scope);
		}
	}
	row = dwarf_getsrc_die(&unit->die, answer->addr);
	if (row && !dwarf_lineno(row, &line))
		set_place(&level, unit, dwarf_linesrc(row, NULL, NULL), line);
	vec_push(&answer->levels, level);
}

size_t lines_expand(struct lines *lines, uint64_t addr, struct frame *frames, size_t max)
{
	struct frame real = frames[0];
	struct answer *answer;
	size_t count = 0;

	HASH_FIND(hh, lines->answers, &addr, sizeof(addr), answer);
	if (!answer) {
		answer = xnew(struct answer);
		answer->addr = addr;
		work_out(lines, answer);
		HASH_ADD(hh, lines->answers, addr, sizeof(addr), answer);
	}
	if (!answer->levels.count)
		return 1;

	for (size_t i = answer->levels.count - 1; i > 0 && count + 1 < max; i--) {
		const struct level *level = &answer->levels.items[i];

		if (!level->name)
			continue;
		frames[count] = real;
		frames[count].name = level->name;
		if (count + 2 == max && i > 1) /* it stands for all that do not fit */
			frames[count].name = frames[count].object = NULL;
		frames[count].file = level->file;
		frames[count].line = level->line;
		frames[count++].inlined = true;
	}
	real.file = answer->levels.items[0].file;
	real.line = answer->levels.items[0].line;
	frames[count] = real;
	return count + 1;
}
