/* Code that was loaded after boot: modules and BPF programs. */
#pragma once

#include "cmd/bt/kernel/kernel.h"

enum module_symbols {
	MODULE_SYMBOLS_KNOWN, /* the table has them already */
	MODULE_SYMBOLS_READ,
};

/* Find their text and ORC tables. What cannot be read is left to the call check. */
void modules_read(struct kernel *kernel, enum module_symbols symbols);
