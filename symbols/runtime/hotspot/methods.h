/* From a Method in a JVM to its name, source file and lines. */
#pragma once

#include "symbols/runtime/hotspot/reader.h"
#include "symbols/runtime/hotspot/structs.h"
#include "symbols/runtime/method.h"

/* NULL unless there is a Method at `addr`, and all of it can be read. */
struct method *hotspot_read_method(struct hotspot_reader *reader,
				   const struct hotspot_structs *structs, uint64_t addr);
/* One without a source. Takes `name`. */
struct method *hotspot_stub_method(char *name);
