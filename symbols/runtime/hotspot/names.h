/*
 * Naming the frames that a walk has marked. The JVM has run on since, or ended, so what is read is
 * checked against the mark, and remembered for later stacks.
 */
#pragma once

#include "symbols/runtime/hotspot/structs.h"
#include "symbols/runtime/runtime.h"

/* For all processes of one libjvm. Set the first two, and leave the rest zero. */
struct hotspot_names {
	const struct hotspot_structs *structs;
	const struct elf_file *file;
	struct remembered *remembered;
	size_t bytes;
};

void hotspot_names_forget(struct hotspot_names *names);
/* As `interleave` of a struct runtime_ops. */
void hotspot_name_stack(struct hotspot_names *names, const struct runtime_thread *thread,
			const struct user_stack *walked, struct user_stack *out);
