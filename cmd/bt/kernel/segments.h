/* The contents and notes of an ELF file: a dump, /proc/kcore or a kernel image. */
#pragma once

#include "cmd/bt/kernel/processor.h"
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
	const struct processor *processor;
	VEC(struct segment) list;
	uint64_t file_size, needed_size; /* the first is smaller if the file was cut short */
	bool is_core;
};

struct segment_rules {
	bool physical; /* address the contents by physical address */
	elf_note_reader *note;
	void *context;
};

/* Returns -ENOEXEC if it is not ELF, -ENOTSUP if it is for an unknown processor. Does not log. */
int segments_init(struct segments *segments, int fd, const struct segment_rules *rules);
/* The same for a file that is an image of memory at `addr`. */
int segments_init_flat(struct segments *segments, int fd, uint64_t addr);
void segments_deinit(struct segments *segments);
