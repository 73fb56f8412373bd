/*
 * The holder: a helper process that stops traced tasks when they get too far ahead of the reader.
 * bpf/syscalls/throttle.bpf.h is the other half.
 *
 * A task is under ptrace only while it is held, and no signal is involved. If the holder ends, as
 * it does when ktrace does, the kernel lets every held task run on. It is a process of its own so
 * that it works while ktrace is blocked on its output, or stopped.
 *
 * It also has the calls restarted that bpf/syscalls/restart.bpf.h finds.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct bpf_object;
struct holder;

/*
 * It cannot run on a CPU where a task waits for it, so it has a thread for each half of its CPUs.
 * The first CPU of the upper half, or 0 if there is one CPU. BPF must know before it is loaded.
 */
unsigned int holder_upper_cpus(void);

/* Free `*result` even on failure. */
int holder_start(struct holder **result, struct bpf_object *obj, unsigned int upper_cpus);
/* Let every task go, for good. Another thread may call this, and NULL is allowed. */
void holder_dismiss(const struct holder *holder);
void holder_free(struct holder *holder);

pid_t holder_pid(const struct holder *holder);
bool holder_holds(const struct holder *holder);
void holder_release(struct holder *holder);
/* Why it has failed to stop a task, and what to do; or NULL. */
const char *holder_remedy(const struct holder *holder);
