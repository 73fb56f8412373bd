/* Code that was loaded after boot: modules and BPF programs. */
#pragma once

#include "cmd/bt/kernel/kernel.h"

/* Find their text and ORC tables. What cannot be read is left to the call check. */
void modules_read(struct kernel *kernel, enum module_symbols symbols);
