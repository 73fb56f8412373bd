/* Loading a BPF object and holding its links, with failures put in the user's terms. */
#pragma once

#include "core/base/vec.h"

#include <bpf/libbpf.h>

/* Keep libbpf's log for -v. Called once, before any other use of libbpf. */
void loader_init_log(void);

/* Fail, with the cause and the remedy, unless BPF tracing is possible here. */
int loader_check(void);
int loader_load(struct bpf_object *obj);

typedef VEC(struct bpf_link *) linkvec;

/* Attach every loaded program whose section names its hook and whose autoattach is on. */
int loader_attach(struct bpf_object *obj, linkvec *links);
void loader_detach(linkvec *links);

/* How often the kernel skipped a program because one was already running on that CPU. */
uint64_t loader_program_missed(const struct bpf_program *program);
/* The same for all of them. */
uint64_t loader_missed(const struct bpf_object *obj);
