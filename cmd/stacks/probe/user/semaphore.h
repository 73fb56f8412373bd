/*
 * USDT semaphores that the kernel raises in the wrong place.
 *
 * It takes the first writable mapping of the semaphore's page in the file. lld and mold let the
 * data share a page with the segment before it, which is writable until it has been relocated. So
 * in a process that loads such a file while it is probed, the program's own copy stays 0. A probe
 * on the file's start-up code has that one raised, and the kernel lowers it at the end.
 */
#pragma once

#include "cmd/stacks/probe/probe.h"
#include "symbols/object.h"

typedef VEC(const struct probe_site *) sitevec;

struct semaphores;

bool semaphore_is_misplaced(const struct object *object, const struct probe_site *site);

/* After loading bpf/stacks/semaphore.bpf.h. `*result` is to be freed even on failure. */
int semaphores_start(struct semaphores **result, const struct bpf_object *obj);
/* Tells the user if events may have been missed. */
void semaphores_free(struct semaphores *semaphores);

/* For the sites of one file: the cookie and the offset for the probe, or 0 if it would be idle. */
uint64_t semaphores_add_file(struct semaphores *semaphores, const struct object *object,
			     const sitevec *sites, uint64_t *offset);
