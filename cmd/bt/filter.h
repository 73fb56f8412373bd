/* --text: pasted back traces, written out again without their stale frames. */
#pragma once

#include "cmd/bt/report.h"

/*
 * `kernel` is the code that the user gave, as the file `source`. If it is NULL, the running kernel
 * serves for the traces that are its own. Logs failures.
 */
int filter_text(struct bt_report *report, struct kernel *kernel, const char *source);
