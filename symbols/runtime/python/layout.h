/* Which CPython a file is, and where that keeps its frames. */
#pragma once

#include "bpf/runtime/python.h"
#include "symbols/elf/elffile.h"

#define PYTHON_VERSIONS "3.8 to 3.14"

/* The exported symbols whose contents are read. */
extern const char *const python_layout_exports[];

/* False for a version or a build that is not known. `elf` is a handle of `file`. */
bool python_layout_read(struct python_layout *layout, const struct elf_file *file, Elf *elf);
