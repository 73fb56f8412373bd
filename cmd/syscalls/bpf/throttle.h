/*
 * Back-pressure: a helper process, the throttler, stops traced tasks that outrun the reader.
 * bpf/syscalls/throttle.bpf.h is the other half.
 *
 * A task is under ptrace only while it is held, and no signal is involved. If the throttler ends,
 * as it does when ktrace does, the kernel lets every held task run on. It is a process of its own
 * so that it works while ktrace is blocked on its output, or stopped.
 *
 * It also has the calls restarted that bpf/syscalls/restart.bpf.h finds.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct bpf_object;
struct throttler;

/*
 * It cannot run on a CPU where a task waits for it, so it has a thread for each half of its CPUs.
 * The first CPU of the upper half, or 0 if there is one CPU. BPF must know before it is loaded.
 */
unsigned int throttler_upper_cpus(void);

/* Free `*result` even on failure. */
int throttler_start(struct throttler **result, struct bpf_object *obj, unsigned int upper_cpus);
/* Let every task go, for good. Another thread may call this, and NULL is allowed. */
void throttler_stop(const struct throttler *throttler);
void throttler_free(struct throttler *throttler);

pid_t throttler_pid(const struct throttler *throttler);
bool throttler_has_tasks(const struct throttler *throttler);
void throttler_release(struct throttler *throttler);
/* Why it has failed to stop a task, and what to do; or NULL. */
const char *throttler_remedy(const struct throttler *throttler);
