/*
 * The BPF engine as a flight recorder, for `exit --last`. Each thread's last calls stay in the
 * kernel, and come out at its end if bpf/syscalls/history_wanted.bpf.h has been used to ask.
 */
#pragma once

#include "core/event/session.h"

#define RECORDER_CALLS_MAX 1000

struct recorder;

struct recording {
	pid_t tid;
	/* A line or a JSON record for each call, as the session's output is; oldest first. */
	struct strbuf *text;
	const char *truncated; /* a string constant that says why calls are missing, or NULL */
};

struct recorder_options {
	const struct session_options *common;
	unsigned int calls;
	/* It may take the text. */
	void (*deliver)(void *context, const struct recording *recording);
	void *context;
};

/* NULL if the kernel can do this, else the cause and the remedy. */
const char *recorder_lacks(void);
/*
 * Adds a source, after the one that will ask. `*result` is to be freed even on failure, once the
 * session has been. Logs failures.
 */
int recorder_open(struct recorder **result, struct session *session,
		  const struct recorder_options *options);
void recorder_free(struct recorder *recorder);
DEFINE_CLEANUP(struct recorder *, recorder_free);

/* Before the object that will ask is loaded. Logs failures. */
int recorder_connect(const struct recorder *recorder, struct bpf_object *obj);
