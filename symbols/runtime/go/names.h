/* Names and lines as runtime.CallersFrames gives them. */
#pragma once

#include "symbols/elf/symtab.h"
#include "symbols/frame.h"
#include "symbols/runtime/go/pclntab.h"

/* Set `table` and leave the rest zero. */
struct go_names {
	struct go_table *table;
	struct go_string *strings; /* that frames point to */
};

void go_names_deinit(struct go_names *names);
/* As the `expand` of a struct runtime_ops. */
size_t go_names_expand(struct go_names *names, uint64_t addr, bool lines, struct frame *frames,
		       size_t max);

/* Would a traceback leave out the frame at `addr`? `callee` is an address, or 0 if not Go's. */
bool go_frame_is_elided(struct go_table *table, uint64_t addr, uint64_t callee);
void go_add_symbols(struct go_table *table, struct symtab *symtab);
