/*
 * Copies in memory of the parts of a file that names and unwinding need. Each part keeps its
 * offset and the rest is a hole, so a copy is read like its original.
 */
#pragma once

#include "symbols/elf/elffile.h"

/* Both return a descriptor, or a negative errno. */

/* `lines` adds the DWARF. -EFBIG if it would take more than `room` bytes. */
int elf_copy(const struct elf_file *file, bool lines, uint64_t room);
/* Of any file, the bytes from `start` up to `size`. */
int file_copy_tail(int fd, uint64_t start, uint64_t size);
