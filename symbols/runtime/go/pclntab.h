/*
 * Go's table of functions: their names, and by address their frame sizes, lines and inlined calls.
 * Only the list of entries is kept in memory. The rest is read from the file as it is wanted.
 */
#pragma once

#include "core/base/strbuf.h"
#include "symbols/runtime/go/module.h"

enum go_function_flags {
	GO_TOP_FRAME = 1 << 0, /* a stack ends here */
	GO_WRITES_SP = 1 << 1, /* in ways that `frame_sizes` does not record */
	GO_ASSEMBLY = 1 << 2,
};

/* Of any function, even an inlined one. */
struct go_name {
	uint32_t offset;
	bool is_wrapper; /* the toolchain made it, and tracebacks leave it out */
};

struct go_function {
	uint64_t addr, size; /* with the padding after it */
	struct go_name name;
	unsigned int flags;
	/* For go_table_value(). C code that Go's own linker has taken in has none of them. */
	uint32_t frame_sizes, files, lines, inlined_calls;
	uint32_t unit, inline_tree;
	uint8_t id;
};

/* Addresses that have one value. */
struct go_run {
	uint64_t start, end;
	int32_t value;
	uint32_t index; /* in its function */
};

struct go_inlined_call {
	struct go_name name;
	uint64_t caller; /* an address that has the position of the call */
};

struct go_table;
typedef VEC(struct go_span) go_spans;

/* NULL if there is none that we know. `file` must outlive it. */
struct go_table *go_table_open(const struct elf_file *file);
void go_table_free(struct go_table *table);
DEFINE_CLEANUP(struct go_table *, go_table_free);
const struct elf_file *go_table_file(const struct go_table *table);
/* Append the parts of the file that the table and its users read. */
void go_table_list_parts(struct go_table *table, go_spans *parts);

/* By ascending address. False past the last, and for one that cannot be read. */
bool go_table_function(struct go_table *table, size_t index, struct go_function *function);
bool go_table_function_at(struct go_table *table, uint64_t addr, struct go_function *function);
/* One of the runtime's own that has all of `flags`. */
bool go_table_find(struct go_table *table, const char *name, unsigned int flags,
		   struct go_function *function);

/* The run that holds an address, in one of the function's tables. */
bool go_table_value(struct go_table *table, const struct go_function *function, uint32_t which,
		    uint64_t addr, struct go_run *run);
/* The innermost at an address. False if the code there is the function's own. */
bool go_table_inlined_call(struct go_table *table, const struct go_function *function,
			   uint64_t addr, struct go_inlined_call *call);

/* The strings last until the next is read, and are "" if they cannot be. */
const char *go_table_name(struct go_table *table, struct go_name name);
const char *go_table_source(struct go_table *table, const struct go_function *function,
			    uint64_t addr);
/* Of all the names together. */
uint64_t go_table_names_size(const struct go_table *table);
