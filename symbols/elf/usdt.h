/* The statically defined probes that <sys/sdt.h> lists in a file's .note.stapsdt. */
#pragma once

#include "symbols/elf/elffile.h"

/* Addresses are the file's own. */
struct usdt_probe {
	const char *provider, *name;
	uint64_t addr;
	uint64_t semaphore; /* a counter that tells the program to fire the probe; 0 for none */
};

typedef VEC(struct usdt_probe) usdt_probes;

/* Append the well-formed ones. Their strings live as long as `file`. */
void usdt_list(const struct elf_file *file, usdt_probes *probes);
