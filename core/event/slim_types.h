/*
 * A quicker start for a BPF object that reads many kernel types. libbpf searches all of the
 * kernel's types once for each that the object names, which takes 1 ms a time. So it is given a
 * copy that has only those, found in a single pass.
 *
 * Types are numbered differently there: an object that uses bpf_core_type_id_kernel(), or a
 * module's types, must be opened in the ordinary way.
 */
#pragma once

#include "core/base/strbuf.h"
#include "core/base/vec.h"

#include <bpf/libbpf.h>

/* Zero may be deinitialised, which is due once the object is loaded. */
struct slim_types {
	int fd;
	char path[32];
	struct bpf_object_open_opts options;

	/* The kernel's BTF is used where it lies: libbpf would copy its megabytes twice over. */
	void *mapped;
	size_t mapped_size;
	struct strbuf copy; /* before 6.16, when the file could not be mapped */
	const char *strings;
	VEC(const struct btf_type *) kernel; /* by id */
};

/* Returns the options to open the object with. */
const struct bpf_object_open_opts *slim_types_init(struct slim_types *types);
/* For a look at the kernel's types before loading. Logs failures. */
int slim_types_read_kernel(struct slim_types *types);
/* For loader_load(), which reads them if need be. Logs failures. */
int slim_types_fill(struct slim_types *types, const struct bpf_object *obj);
/* After either: the kernel's own id for a type of this BTF_KIND_* and name, or 0. */
uint32_t slim_types_find(const struct slim_types *types, unsigned int kind, const char *name);
/* How many arguments a raw tracepoint has; 0 if there is none of that name. */
unsigned int slim_types_tracepoint_args(const struct slim_types *types, const char *event);
/* Give back the memory that slim_types_find() needs. */
void slim_types_forget_kernel(struct slim_types *types);
void slim_types_deinit(struct slim_types *types);
