/* A copy of what an nmethod says about its code: which calls are under way at each safepoint. */
#pragma once

#include "core/base/vec.h"
#include "symbols/runtime/hotspot/reader.h"
#include "symbols/runtime/hotspot/structs.h"

/* HotSpot inlines 15 deep, and beyond that only for method handles. */
#define SCOPES_MAX 128

struct safepoint {
	uint32_t offset, scope; /* into the code, and into the scopes */
};

struct compiled_method {
	uint64_t addr;
	uint64_t id; /* of its struct method, once that has been looked up */
};

struct compiled {
	uint64_t code;
	VEC(struct safepoint) safepoints; /* ascending */
	/* The first is the nmethod's own. The others may be classes too. */
	VEC(struct compiled_method) methods;
	uint8_t *scopes;
	size_t scopes_size;
	uint8_t excluded_bytes;
};

/* A call, inlined or not. */
struct scope {
	struct compiled_method *method;
	int32_t bci; /* negative if unknown */
};

/* NULL if it cannot be read. Either way, the bytes that it took are added to `*spent`. */
struct compiled *compiled_read(struct hotspot_reader *reader, const struct hotspot_structs *structs,
			       uint64_t nmethod, size_t *spent);
void compiled_free(struct compiled *compiled);

/* The calls at an address, outermost first. Returns how many, or 0 if the record is corrupt. */
size_t compiled_scopes(const struct compiled *compiled, uint64_t addr, bool is_return,
		       struct scope scopes[SCOPES_MAX]);
