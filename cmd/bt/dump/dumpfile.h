/* A dump's container: physical memory, the CPUs' registers and the VMCOREINFO text. */
#pragma once

#include "bpf/lib/kernel_limits.h"
#include "cmd/bt/kernel/segments.h"
#include "cmd/bt/kernel/vmcoreinfo.h"

struct dump_cpu {
	union regs regs;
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

/* The line of the log that says why it stopped, for the caller to free. NULL if there is none. */
char *panic_message(const struct dumpfile *file, struct mem *mem);

/* Between dumpfile.c and kdump.c. */
void dumpfile_take_note(void *context, const char *owner, uint32_t type, const void *data,
			size_t size);
int kdump_attach(struct dumpfile *file);
void kdump_detach(struct kdump *kdump);
