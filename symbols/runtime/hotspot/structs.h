/* HotSpot's description of its own structures, which it exports for debuggers. */
#pragma once

#include "bpf/runtime/hotspot.h"
#include "core/base/mem.h"
#include "symbols/elf/elffile.h"

#define HOTSPOT_STRUCTS "gHotSpotVMStructs"

struct hotspot_structs {
	struct hotspot_layout walk;
	/* What only naming needs. */
	uint16_t const_size, pool_length, pool_source, symbol_length, symbol_body;
	uint16_t const_flags, flag_has_lines;
	uint16_t blob_code, nmethod_method, nmethod_scopes, nmethod_pcs;
	uint16_t pc_offset, pc_scope, sizeof_pc;
	/* An nmethod's records follow its code or, if `is_relative`, are in two blocks elsewhere.
	 */
	uint16_t nmethod_metadata, nmethod_pcs_end;
	uint16_t blob_mutable, blob_mutable_size, blob_relocations;
	uint16_t nmethod_immutable, nmethod_immutable_size;
	uint8_t excluded_bytes; /* how many values a byte of a compressed number never has */

	uint32_t version;    /* 17 for JDK 17 */
	uint64_t code_cache; /* the address of a variable that is 0 until there is one */
};

/*
 * From a process that has `file` at `bias`. Parts of the description are filled in as the library
 * is initialised, so it counts only once there is a code cache. Returns:
 *
 *	-EAGAIN		if there is none yet, having set `code_cache`
 *	-ENOTSUP	for a `version` that is not known
 *	-EINVAL		if the description is incomplete
 */
int hotspot_read_structs(struct hotspot_structs *structs, const struct elf_file *file,
			 struct mem *mem, uint64_t bias);
