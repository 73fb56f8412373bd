/* Where the trace goes: stderr, a file, a command's input, or a file for each task. */
#pragma once

#include "cmd/syscalls/options/settings.h"

struct destination {
	const struct sys_settings *settings;
	/* The session's. Under -ff it is stderr, and gets only what belongs to no task. */
	struct output *out;
	pid_t command; /* of -o, or 0 */
	int command_pidfd;
	bool separate;
	bool shared;	 /* the program may write to the same file, so the order matters */
	uint8_t *opened; /* -ff: a bit for each task id that has had a file */
	int error;	 /* the first of any task's own file */
};

/* May a launched program write to the same file as the trace? */
bool destination_is_shared(const struct sys_settings *settings);

/* Deinitialising is due even on failure, and waits for the command. */
int destination_open(struct destination *to, const struct sys_settings *settings,
		     struct session *session);
void destination_deinit(struct destination *to);

/* The output for a task's lines. `time` is the time of day. */
struct output *destination_get(struct destination *to, pid_t tid, uint64_t time);
void destination_put(struct destination *to, struct output *out, uint64_t time);

static inline int destination_error(const struct destination *to)
{
	return to->out->error ?: to->error;
}
