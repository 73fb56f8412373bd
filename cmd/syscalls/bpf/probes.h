/* The kernel side of the BPF engine: set up from the settings, loaded, and read back. */
#pragma once

#include "bpf/syscalls/syscalls.h"
#include "cmd/syscalls/bpf/uring.h"
#include "cmd/syscalls/engine.h"
#include "core/stack/user/user_stacks.h"

/* Zero is closed. */
struct sys_probes {
	struct bpf_object *obj;
	struct sys_config config;
	volatile struct sys_state *state;
	struct user_stacks *stacks; /* NULL without -k */
	uint64_t next_liveness_check;
	struct uring_probes uring;
};

/* Load the programs and open their buffers, without attaching. Logs failures. */
int sys_probes_load(struct sys_probes *probes, const struct sys_settings *settings,
		    struct source *source);
/* Once the session has been freed. */
void sys_probes_deinit(struct sys_probes *probes);

/* Under --min: have the entries sent of the calls that began at least `age` ago. */
void sys_probes_send_hanging(struct sys_probes *probes, uint64_t age);
/* Is a thread alive that has been seen? */
bool sys_probes_any_alive(struct sys_probes *probes, uint64_t now);

/* What the kernel has counted in one row, which is `abi` * SYS_ROWS + a call's index. */
struct sys_total sys_probes_total(const struct sys_probes *probes, uint32_t row);
