/* Why a dumped kernel stopped, from its log. */
#pragma once

#include "cmd/bt/dump/dumpfile.h"

/* The line that names the cause, for the caller to free. NULL if none can be found. */
char *panic_message(const struct dumpfile *file, struct mem *mem);
