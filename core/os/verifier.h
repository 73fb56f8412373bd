/*
 * Verifying an object's large programs side by side. libbpf loads one after the other, and the
 * verifier takes most of a short run's time. So each is loaded by a thread of its own while libbpf
 * loads an empty stand-in, whose descriptor it then takes over.
 */
#pragma once

#include <bpf/libbpf.h>

/* Before an object is opened, to have this done for its tracepoints' programs. */
void verifier_go_parallel(void);
/*
 * bpf_object__load(). Afterwards, libbpf may have only the stand-ins' instructions. With
 * --debug-bpf, or a single CPU, it does all the loading itself.
 */
int verifier_load(struct bpf_object *obj);
