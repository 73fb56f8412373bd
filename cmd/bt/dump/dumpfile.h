/* A dump's container: physical memory, the CPUs' registers and the VMCOREINFO text. */
#pragma once

#include "bpf/lib/kernel_limits.h"
#include "cmd/bt/kernel/segments.h"
#include "core/arch/arch.h"

struct dump_cpu {
	struct kregs regs;
	int id;
	uint64_t last_sp; /* cmd/bt/dump/tasks.c: where its back trace ends; 0 until known */
};

struct dumpfile {
	const char *path;
	int fd;
	struct mem *physical;
	VEC(struct dump_cpu) cpus;
	char *info; /* VMCOREINFO */
	bool cut_short;
	/* One of the two is in use. */
	struct segments segments;
	struct kdump *kdump;
};

/* ELF, or makedumpfile's compressed or flattened form. Logs failures; deinit is due even then. */
int dumpfile_open(struct dumpfile *file, const char *path);
void dumpfile_deinit(struct dumpfile *file);

/* What follows "KEY=" in VMCOREINFO, up to the end of the text; NULL if there is no such line. */
const char *dumpfile_info(const struct dumpfile *file, const char *key);
/* The value of SYMBOL(name), or of any other key; 0 if there is none. */
uint64_t dumpfile_symbol(const struct dumpfile *file, const char *name);
uint64_t dumpfile_number(const struct dumpfile *file, const char *key);

/* The line of the log that says why it stopped, for the caller to free. NULL if there is none. */
char *panic_message(const struct dumpfile *file, struct mem *mem);

/* Between dumpfile.c and kdump.c. */
void dumpfile_take_note(void *context, const char *owner, uint32_t type, const void *data,
			size_t size);
int kdump_attach(struct dumpfile *file);
void kdump_detach(struct kdump *kdump);
