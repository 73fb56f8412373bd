/* Making a kernel ready for unwinding, and releasing it with all that the unwinder has cached. */
#pragma once

#include "cmd/bt/kernel/kernel.h"

enum module_symbols {
	MODULE_SYMBOLS_KNOWN, /* the table has them already */
	MODULE_SYMBOLS_READ,
};

/* Call once, with the symbols not yet sealed: find the modules and the tables. */
void kernel_prepare(struct kernel *kernel, enum module_symbols module_symbols);
void kernel_deinit(struct kernel *kernel);
