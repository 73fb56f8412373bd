/*
 * From an engine's events to the output: it filters them, keeps each task's call from entry to
 * exit, writes lines or records, and gathers the reports that come at the end.
 */
#pragma once

#include "cmd/syscalls/event.h"

struct printer;

/* Opens the output. `*result` is to be freed even on failure. */
int printer_open(struct printer **result, const struct sys_settings *settings,
		 const struct engine *engine);
void printer_free(struct printer *printer);
DEFINE_CLEANUP(struct printer *, printer_free);

/* Tracing is live. This and the next return false if the trace should end. */
bool printer_start(struct printer *printer);
bool printer_event(struct printer *printer, const struct sys_event *event);
/* Write the reports, the hints and the total loss. A closed pipe counts as success. */
int printer_finish(struct printer *printer);
