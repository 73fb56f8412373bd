/* The contents and notes of an ELF file of our machine: a dump, /proc/kcore or a kernel image. */
#pragma once

#include "core/base/mem.h"
#include "symbols/elf/elffile.h"

#define NOTES_MAX (64 << 20)

struct segment {
	uint64_t addr, offset;
	uint64_t size, stored; /* past the bytes that the file stores, the rest is zero */
};

struct segments {
	struct mem mem;
	int fd; /* borrowed */
	VEC(struct segment) list;
	uint64_t file_size, needed_size; /* the first is smaller if the file was cut short */
	bool is_core;
};

struct segment_rules {
	bool physical; /* address the contents by physical address */
	elf_note_reader *note;
	void *context;
};

/* Returns -ENOEXEC if it is not ELF, -ENOTSUP if it is for another machine. Does not log. */
int segments_init(struct segments *segments, int fd, const struct segment_rules *rules);
void segments_deinit(struct segments *segments);
