/*
 * Giving the kernel the pages of rows that its walks have asked for. If the room for them runs
 * out, the kernel goes on sending copies: that is slower, but the stacks are as whole.
 */
#pragma once

#include "bpf/unwind/unwind.h"
#include "symbols/unwind/tables.h"

struct bpf_object;
struct kernel_tables;

/* Before loading. `wide` is for the whole machine, or a cgroup. */
void kernel_tables_configure(struct bpf_object *obj, bool wide);
/* After loading. Logs failures. */
int kernel_tables_open(struct kernel_tables **result, struct bpf_object *obj,
		       struct unwind_tables *tables);
void kernel_tables_free(struct kernel_tables *loaded);

/* Load the page that holds an offset of the file, unless it is there. */
void kernel_tables_load(struct kernel_tables *loaded, struct object *object, uint64_t offset);
/* Say which object the kernel's `key` stands for. NULL is code that no ELF file holds. */
void kernel_tables_link(struct kernel_tables *loaded, const struct unwind_file_key *key,
			struct object *object, uint32_t shift);
/* The object that a frame's `file` names, or NULL. */
struct object *kernel_tables_object(const struct kernel_tables *loaded, uint32_t id);

/* Take unwanted objects from the kernel, and let go of each once no record can name it any more. */
void kernel_tables_retire(struct kernel_tables *loaded, uint64_t read_up_to, uint64_t now);
/* Start again with no tables, and let go of the files that were not used since the last time. */
void kernel_tables_renew(struct kernel_tables *loaded);
