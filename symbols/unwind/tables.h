/*
 * The rows of each file, a page at a time, made from libdw's reading of .eh_frame and .debug_frame,
 * or from Go's own table, when a page is first asked for. A program runs through few of its pages,
 * so nothing waits for a whole file.
 */
#pragma once

#include "bpf/unwind/rule.h"
#include "symbols/symbolizer.h"

/* One serves every space of a symbolizer. */
struct unwind_tables;

struct unwind_page {
	size_t count; /* at least one */
	struct unwind_row rows[];
};

struct unwind_tables *tables_new(void);
void tables_free(struct unwind_tables *tables);
DEFINE_CLEANUP(struct unwind_tables *, tables_free);
/* Free an object's pages. They are made again on demand. */
void tables_forget(struct unwind_tables *tables, uint32_t object_id);
/* As symbolizer_trim(), with the tables of the objects that are closed. */
bool tables_trim(struct unwind_tables *tables, struct symbolizer *symbolizer);

/* How many pages of the file, from its start, reach to the end of its code. */
uint32_t tables_page_count(struct unwind_tables *tables, struct object *object);
const struct unwind_page *tables_page(struct unwind_tables *tables, struct object *object,
				      uint32_t index);
/* What rows refer to. The list only grows, and may move when it does. */
const struct unwind_rule *tables_rules(const struct unwind_tables *tables, size_t *count);

/* The rule at one of the object's own addresses; RULE_NONE if there is none. */
struct unwind_rule tables_find(struct unwind_tables *tables, struct object *object, uint64_t addr);
/* The object's own address for an offset in the file. False outside its code. */
bool tables_address(struct unwind_tables *tables, struct object *object, uint64_t offset,
		    uint64_t *addr);
