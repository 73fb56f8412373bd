/*
 * In the holder: taking up a call that an ignored signal has cut short, as if that had never come.
 * bpf/syscalls_mend.bpf.h finds such calls, and says why there are any.
 */
#pragma once

#include "core/syscalls/decode/decode.h"

#include <sys/types.h>
#include <sys/user.h>

struct mend {
	pid_t tid;
	uint64_t waited; /* in ns, since the call was first cut short */

	/* While the rest of a transfer is being made. */
	bool transfers;
	struct sys_regs call;
	struct user_regs_struct regs; /* as the call left them, but for its growing result */
};

/*
 * The task is ours, and in a ptrace stop. Returns true if it is to be detached, with the signal of
 * that stop. Otherwise it has been resumed, and this is due again at its next stop.
 */
bool mend_step(struct mend *mend);
