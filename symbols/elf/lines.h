/* Source lines and inlined calls, from DWARF. */
#pragma once

#include "symbols/elf/elffile.h"
#include "symbols/frame.h"

struct lines;

/* NULL if `file` has no DWARF. `shared` is its dwz file or NULL. Neither is needed afterwards. */
struct lines *lines_open(const struct elf_file *file, const struct elf_file *shared);
void lines_free(struct lines *lines);

/*
 * `frames[0]` is the function at `addr`. Give it a file and a line, put the calls that were
 * inlined there before it, and return how many frames there now are.
 */
size_t lines_expand(struct lines *lines, uint64_t addr, struct frame *frames, size_t max);
