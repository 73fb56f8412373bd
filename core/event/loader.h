/* Loading a BPF object and holding its links, with failures put in the user's terms. */
#pragma once

#include "core/event/tracepoint.h"

/* Keep libbpf's log for -v. Called once, before any other use of libbpf. */
void loader_init_log(void);

/* Fail, with the cause and the remedy, unless BPF tracing is possible here. */
int loader_check(void);
/* A compressed object, from bpf/make-header. */
struct bpf_image {
	const char *name;
	const void *data;
	size_t size;
};

/* NULL, with errno, on failure. */
struct bpf_object *loader_open(const struct bpf_image *image,
			       const struct bpf_object_open_opts *options);
/*
 * `types` gave the options that the object was opened with, or is NULL if it has no hooks. From
 * here on, a skeleton's `bss` is the kernel's own memory.
 */
int loader_load(struct bpf_object *obj, struct slim_types *types);
/* After loading: the first `size` bytes of a map, to be unmapped. NULL, with errno, on failure. */
void *loader_map_memory(const struct bpf_object *obj, const char *name, size_t size);

/* What keeps programs attached. Zero is none. */
struct links {
	fdvec tracepoints;
	VEC(struct bpf_link *) others;
};

/* Attach a loaded program to the hook that its section names. Logs nothing. */
int loader_attach_program(struct bpf_object *obj, const struct bpf_program *program,
			  struct links *links);
/* Do so for each such program whose autoattach is on, as the last step before tracing begins. */
int loader_attach(struct bpf_object *obj, struct links *links);
/* Before that, for a program whose section names no tracepoint. Logs failures. */
int loader_attach_to(struct bpf_object *obj, const struct bpf_program *program, const char *event,
		     uint8_t tag, struct links *links);
void loader_detach(struct links *links);

/* Can a probe allocate a hash map's elements? */
bool loader_probes_allocate(void);
/* The first where it can count on that, and the second where all are set aside beforehand. */
uint32_t loader_capacity(uint32_t on_demand, uint32_t set_aside);
/* Before loading. The map grows on demand where it can. */
void loader_size_hash(struct bpf_map *map, uint32_t capacity);
