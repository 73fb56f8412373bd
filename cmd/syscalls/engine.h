/*
 * An engine is a source of the session that finds out what the traced tasks do, and gives that to
 * the printer as events, in the order of the lines. It prints nothing but its own errors.
 *
 * The printer applies every filter of struct sys_filter, so an engine filters only to save work.
 */
#pragma once

#include "cmd/syscalls/print/printer.h"

struct engine {
	struct session *session; /* its scope is open, and its output is left to the printer */
	struct printer *printer; /* to be set before the session starts */
	struct engine_traits traits;
	bool saw_operations;		     /* of io_uring; set by the end of the session */
	void (*free)(struct engine *engine); /* the session too */
	/* Optional. For the watchdog: let the tasks go while the main thread is stuck. */
	void (*detach)(struct engine *engine);
};

static inline void engine_emit(struct engine *engine, const struct sys_event *event)
{
	if (unlikely(!printer_event(engine->printer, event)))
		session_stop(engine->session, 0);
}

/* NULL if the BPF engine is worth a try here, else the cause and the remedy. */
const char *sys_bpf_lacks(void);

/* `*engine`, if set, is to be freed even on failure. The settings outlive it. */
int sys_ptrace_open(struct engine **engine, const struct sys_settings *settings);
/*
 * If BPF is `optional` and the kernel refuses any of it, this logs nothing and returns
 * SYS_BPF_REFUSED. Nothing has been run or traced then.
 */
int sys_bpf_open(struct engine **engine, const struct sys_settings *settings, bool optional);
#define SYS_BPF_REFUSED 1

/* Open the engine that --engine names or, for `auto`, the fastest that can do what is asked. */
int sys_engine_open(struct engine **engine, const struct sys_settings *settings);
