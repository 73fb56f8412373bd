/*
 * From an engine's events to the output: it filters them, keeps each task's call from entry to
 * exit, writes lines or records, and gathers the reports that come at the end.
 */
#pragma once

#include "cmd/syscalls/event.h"

struct printer;

/* Opens the output. `*result` is to be freed even on failure. */
int printer_open(struct printer **result, const struct sys_settings *settings,
		 struct session *session, struct engine_traits engine);
/* For an output of the caller's, which printer_free() deinitialises. */
struct printer *printer_new(const struct sys_settings *settings, struct session *session,
			    struct output *out);
void printer_free(struct printer *printer);
DEFINE_CLEANUP(struct printer *, printer_free);

/* Returns false if the trace should end. */
bool printer_event(struct printer *printer, const struct sys_event *event);
/* Returns whether the signal asks for the calls of --last. They follow the next IDLE event. */
bool printer_signal(struct printer *printer, int signal);
/* Write the reports and the hints. Returns the first error of a task's own file. */
int printer_finish(struct printer *printer);
/* The signal that the launched program was seen to die of, or 0. */
int printer_fatal_signal(const struct printer *printer);
