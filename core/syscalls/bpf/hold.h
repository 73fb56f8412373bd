/*
 * The holder: a helper process that stops traced tasks when they get too far ahead of the reader.
 * bpf/syscalls_hold.bpf.h is the other half.
 *
 * A task is under ptrace only while it is held, and no signal is involved. If the holder ends, as
 * it does when ktrace does, the kernel lets every held task run on. It is a process of its own so
 * that it works while ktrace is blocked on its output, or stopped.
 *
 * It also has the calls restarted that bpf/syscalls_restart.bpf.h finds.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct holder;

/* Is there just one CPU for the holder to run on? The BPF side must know before it is loaded. */
bool holder_has_one_cpu(void);

/* Takes the descriptors of the maps hold_slots and hold_bell. Free `*result` even on failure. */
int holder_start(struct holder **result, int slots_fd, int bell_fd, bool one_cpu);
void holder_free(struct holder *holder);

pid_t holder_pid(const struct holder *holder);
bool holder_holds(const struct holder *holder);
void holder_release(struct holder *holder);
/* Was there a task that it had no right to stop? */
bool holder_was_refused(const struct holder *holder);
