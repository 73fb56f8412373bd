/*
 * The strings of a successful exec that were not in memory at its entry. The old address space is
 * gone by its exit, but the kernel has copied them to the new stack.
 */
#pragma once

#include "cmd/syscalls/bpf/captured.h"

/*
 * Append chunks to `found` that put those strings back at their old addresses. `before` is the
 * memory of `entry`, and `stack` that of `again`, which has the flag SYS_NEW_STACK.
 */
void newstack_recover(const struct sys_enter_record *entry, struct mem *before,
		      const struct sys_enter_record *again, struct mem *stack,
		      struct strbuf *found);
