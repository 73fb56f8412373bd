/*
 * Names for addresses in the running kernel, asked of the kernel one at a time. A report has few,
 * and /proc/kallsyms takes longer to read than all the rest of a short run. Only a kernel that
 * cannot be asked, one before 5.13, has that file read.
 */
#pragma once

#include "bpf/stack/kernel_names.h"
#include "symbols/frame.h"

struct bpf_object;

/* Zero may be deinitialised. */
struct kernel_names {
	/* Returns false on failure. NULL if the kernel cannot be asked. */
	bool (*describe)(const struct kernel_names *names, uint64_t addr, struct kernel_name *name);
	int program_fd, result_fd;
	struct named_address *cache;
	struct kallsyms *table; /* without `describe` */
};

/* Before loading `obj`, which includes bpf/stack/kernel_names.bpf.h. Logs failures. */
int kernel_names_configure(struct bpf_object *obj);
void kernel_names_init(struct kernel_names *names, const struct bpf_object *obj);
/* Drop the frames made so far, as when modules may have come or gone. `names` stays usable. */
void kernel_names_forget(struct kernel_names *names);

/* A return address belongs to the call before it. */
struct frame kernel_names_frame(struct kernel_names *names, uint64_t addr, bool is_return);
