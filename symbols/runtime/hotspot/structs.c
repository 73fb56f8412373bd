#include "symbols/runtime/hotspot/structs.h"

#include "core/base/pages.h"
#include "symbols/elf/dynamic.h"

#include <stdio.h>
#include <string.h>

/* There are under a thousand in each table. */
#define ENTRIES_MAX 4096
#define STRINGS_MAX (16 << 20)

enum table {
	FIELDS,
	TYPES,
	CONSTANTS
};

/* One of several with the same `member` will do. */
static const struct wanted {
	enum table table;
	const char *name, *field;
	uint16_t member, size;
	enum {
		ALWAYS,
		ONLY_RELATIVE,
		ONLY_ABSOLUTE
	} needed;
} wanted[] = {
#define MEMBER(member) \
	offsetof(struct hotspot_structs, member), sizeof(((struct hotspot_structs *)0)->member)
	{ FIELDS, "CodeCache", "_low_bound", MEMBER(code_cache) },
	{ FIELDS, "CodeCache", "_heaps", MEMBER(walk.heaps) },
	{ FIELDS, "AbstractInterpreter", "_code", MEMBER(walk.interpreter) },
	{ FIELDS, "StubRoutines", "_call_stub_return_address", MEMBER(walk.call_stub_return) },
	{ FIELDS, "GrowableArrayBase", "_len", MEMBER(walk.array_length) },
	{ FIELDS, "GrowableArray<int>", "_data", MEMBER(walk.array_data) },
	{ FIELDS, "CodeHeap", "_memory", MEMBER(walk.heap_memory) },
	{ FIELDS, "CodeHeap", "_segmap", MEMBER(walk.heap_segments) },
	{ FIELDS, "CodeHeap", "_log2_segment_size", MEMBER(walk.heap_shift) },
	{ FIELDS, "VirtualSpace", "_low", MEMBER(walk.space_low) },
	{ FIELDS, "VirtualSpace", "_high", MEMBER(walk.space_high) },
	{ FIELDS, "HeapBlock::Header", "_used", MEMBER(walk.block_used) },
	{ FIELDS, "StubQueue", "_stub_buffer", MEMBER(walk.queue_start) },
	{ FIELDS, "StubQueue", "_buffer_limit", MEMBER(walk.queue_size) },
	{ FIELDS, "CodeBlob", "_name", MEMBER(walk.blob_name) },
	{ FIELDS, "CodeBlob", "_header_size", MEMBER(walk.blob_header_size) },
	{ FIELDS, "CodeBlob", "_frame_size", MEMBER(walk.blob_frame_size) },
	{ FIELDS, "CodeBlob", "_code_begin", MEMBER(blob_code) },
	{ FIELDS, "CodeBlob", "_code_offset", MEMBER(blob_code) },
	{ FIELDS, "CodeBlob", "_mutable_data", MEMBER(blob_mutable), ONLY_RELATIVE },
	{ FIELDS, "CodeBlob", "_mutable_data_size", MEMBER(blob_mutable_size), ONLY_RELATIVE },
	{ FIELDS, "CodeBlob", "_relocation_size", MEMBER(blob_relocations), ONLY_RELATIVE },
	{ FIELDS, "CompiledMethod", "_method", MEMBER(nmethod_method) },
	{ FIELDS, "CompiledMethod", "_scopes_data_begin", MEMBER(nmethod_scopes) },
	{ FIELDS, "CompiledMethod", "_deopt_handler_begin", MEMBER(walk.nmethod_deopt) },
	{ FIELDS, "CompiledMethod", "_deopt_mh_handler_begin", MEMBER(walk.nmethod_deopt_handle) },
	{ FIELDS, "nmethod", "_method", MEMBER(nmethod_method) },
	{ FIELDS, "nmethod", "_scopes_data_offset", MEMBER(nmethod_scopes) },
	{ FIELDS, "nmethod", "_deopt_handler_offset", MEMBER(walk.nmethod_deopt) },
	{ FIELDS, "nmethod", "_deopt_mh_handler_offset", MEMBER(walk.nmethod_deopt_handle) },
	{ FIELDS, "nmethod", "_immutable_data", MEMBER(nmethod_immutable), ONLY_RELATIVE },
	{ FIELDS, "nmethod", "_immutable_data_size", MEMBER(nmethod_immutable_size),
	  ONLY_RELATIVE },
	{ FIELDS, "nmethod", "_compile_id", MEMBER(walk.nmethod_id) },
	{ FIELDS, "nmethod", "_orig_pc_offset", MEMBER(walk.nmethod_original_pc) },
	{ FIELDS, "nmethod", "_stub_offset", MEMBER(walk.nmethod_stubs) },
	{ FIELDS, "nmethod", "_metadata_offset", MEMBER(nmethod_metadata), ONLY_ABSOLUTE },
	{ FIELDS, "nmethod", "_scopes_pcs_offset", MEMBER(nmethod_pcs) },
	{ FIELDS, "nmethod", "_dependencies_offset", MEMBER(nmethod_pcs_end), ONLY_ABSOLUTE },
	{ FIELDS, "PcDesc", "_pc_offset", MEMBER(pc_offset) },
	{ FIELDS, "PcDesc", "_scope_decode_offset", MEMBER(pc_scope) },
	{ FIELDS, "Method", "_constMethod", MEMBER(walk.method_const) },
	{ FIELDS, "ConstMethod", "_constants", MEMBER(walk.const_pool) },
	{ FIELDS, "ConstMethod", "_code_size", MEMBER(walk.const_code_size) },
	{ FIELDS, "ConstMethod", "_name_index", MEMBER(walk.const_name) },
	{ FIELDS, "ConstMethod", "_constMethod_size", MEMBER(const_size) },
	{ FIELDS, "ConstMethod", "_flags", MEMBER(const_flags) },
	{ FIELDS, "ConstMethod", "_flags._flags", MEMBER(const_flags) },
	{ FIELDS, "ConstantPool", "_pool_holder", MEMBER(walk.pool_holder) },
	{ FIELDS, "ConstantPool", "_length", MEMBER(pool_length) },
	{ FIELDS, "ConstantPool", "_source_file_name_index", MEMBER(pool_source) },
	{ FIELDS, "Klass", "_name", MEMBER(walk.class_name) },
	{ FIELDS, "Symbol", "_hash_and_refcount", MEMBER(walk.symbol_hash) },
	{ FIELDS, "Symbol", "_length", MEMBER(symbol_length) },
	{ FIELDS, "Symbol", "_body", MEMBER(symbol_body) },
	{ TYPES, "HeapBlock", "", MEMBER(walk.sizeof_block) },
	{ TYPES, "nmethod", "", MEMBER(walk.sizeof_nmethod) },
	{ TYPES, "ConstMethod", "", MEMBER(walk.sizeof_const) },
	{ TYPES, "ConstantPool", "", MEMBER(walk.sizeof_pool) },
	{ TYPES, "PcDesc", "", MEMBER(sizeof_pc) },
	{ CONSTANTS, "ConstMethod::_has_linenumber_table", "", MEMBER(flag_has_lines) },
	{ CONSTANTS, "ConstMethodFlags::_misc_has_linenumber_table", "", MEMBER(flag_has_lines) },
#undef MEMBER
};

struct reader {
	struct hotspot_structs *structs;
	const struct elf_file *file;
	Elf *elf;
	struct mem *mem;
	uint64_t bias, strings_addr;
	const Elf_Data *strings;
	bool found[sizeof(struct hotspot_structs)]; /* by member */
};

/* A page of the library that the process has never touched is still as the file has it. */
static uint64_t read_number(const struct reader *reader, uint64_t addr, size_t size)
{
	uint64_t value = 0;

	if (mem_read(reader->mem, addr, &value, size) &&
	    !elf_file_read(reader->file, addr - reader->bias, &value, size))
		return 0;
	return value;
}

static uint64_t read_export(const struct reader *reader, const char *prefix, const char *suffix)
{
	char name[64];
	GElf_Sym symbol;

	snprintf(name, sizeof(name), "gHotSpotVM%s%s", prefix, suffix);
	if (!dynamic_exports(reader->elf, name, &symbol))
		return 0;
	return read_number(reader, reader->bias + symbol.st_value, sizeof(uint64_t));
}

/* Does the pointer lead to this string? */
static bool is_string(const struct reader *reader, uint64_t pointer, const char *text)
{
	uint64_t offset = pointer - reader->bias - reader->strings_addr;
	size_t size = strlen(text) + 1;

	return offset < reader->strings->d_size && size <= reader->strings->d_size - offset &&
	       !memcmp((const char *)reader->strings->d_buf + offset, text, size);
}

/* Its address in the file, or 0. */
static uint64_t find_string(const struct reader *reader, const char *text)
{
	const char *strings = reader->strings->d_buf;
	const char *found = memmem(strings, reader->strings->d_size, text, strlen(text) + 1);

	return found ? reader->strings_addr + (found - strings) : 0;
}

/* Members of 64 bits are for the addresses of static fields. */
static void keep(struct reader *reader, const struct wanted *what, uint64_t number, uint64_t addr)
{
	void *member = (char *)reader->structs + what->member;

	if (what->size == sizeof(uint64_t))
		*(uint64_t *)member = addr - reader->bias;
	else
		*(uint16_t *)member = number;
	reader->found[what->member] = what->size == sizeof(uint64_t) ? addr : number <= UINT16_MAX;
}

static void read_table(struct reader *reader, enum table table)
{
	static const struct {
		const char *array, *entry, *name, *number;
		size_t number_size;
	} exports[] = {
		[FIELDS] = { "Structs", "StructEntry", "TypeNameOffset", "OffsetOffset", 8 },
		[TYPES] = { "Types", "TypeEntry", "TypeNameOffset", "SizeOffset", 8 },
		[CONSTANTS] = { "IntConstants", "IntConstantEntry", "NameOffset", "ValueOffset",
				4 },
	};
	const char *prefix = exports[table].entry;
	uint64_t entry = read_export(reader, exports[table].array, "");
	uint64_t stride = read_export(reader, prefix, "ArrayStride");
	uint64_t to_name = read_export(reader, prefix, exports[table].name);
	uint64_t to_number = read_export(reader, prefix, exports[table].number);
	uint64_t to_field = read_export(reader, prefix, "FieldNameOffset");
	uint64_t to_addr = read_export(reader, prefix, "AddressOffset"), name;

	for (size_t i = 0; i < ENTRIES_MAX && (name = peek(reader->mem, entry + to_name)); i++) {
		uint64_t field = peek(reader->mem, entry + to_field);
		uint64_t addr = peek(reader->mem, entry + to_addr);
		uint64_t number =
			peek_bytes(reader->mem, entry + to_number, exports[table].number_size);

		for (const struct wanted *what = wanted; what < wanted + ARRAY_SIZE(wanted); what++)
			if (what->table == table && is_string(reader, name, what->name) &&
			    (table != FIELDS || is_string(reader, field, what->field)))
				keep(reader, what, number, addr);
		if (table == FIELDS && is_string(reader, field, "_vm_major_version"))
			reader->structs->version = read_number(reader, addr, sizeof(uint32_t));
		entry += stride;
	}
}

static bool is_complete(const struct reader *reader)
{
	unsigned int unneeded = reader->structs->walk.is_relative ? ONLY_ABSOLUTE : ONLY_RELATIVE;

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (!reader->found[wanted[i].member] && wanted[i].needed != unneeded)
			return false;
	return reader->structs->sizeof_pc >= 2 * sizeof(uint32_t);
}

static int read_tables(struct reader *reader)
{
	struct hotspot_structs *structs = reader->structs;

	*structs = (struct hotspot_structs){};
	read_table(reader, FIELDS);
	read_table(reader, TYPES);
	read_table(reader, CONSTANTS);
	if (!structs->code_cache)
		return -EINVAL;
	if (!peek(reader->mem, reader->bias + structs->code_cache))
		return -EAGAIN;
	/* The description leaves out the shape of frames and of compressed numbers. */
	if (structs->version != 17 && structs->version != 21 && structs->version != 25)
		return -ENOTSUP;
	structs->excluded_bytes = structs->version > 17;
	structs->walk.is_relative = structs->version > 21;
	structs->walk.adapters_name = find_string(reader, "I2C/C2I adapters");
	structs->walk.flush_name = find_string(reader, "flush_icache_stub");
	return structs->walk.adapters_name && is_complete(reader) ? 0 : -EINVAL;
}

int hotspot_read_structs(struct hotspot_structs *structs, const struct elf_file *file,
			 struct mem *mem, uint64_t bias)
{
	_cleanup_(elf_endp) Elf *elf = elf_file_begin(file);
	struct reader reader = { structs, file, elf, mem, bias };
	GElf_Shdr header;
	Elf_Scn *section = elf ? elf_section_named(elf, ".rodata", &header) : NULL;

	if (!section || header.sh_size > STRINGS_MAX)
		return -EINVAL;
	reader.strings = elf_section_data(section);
	reader.strings_addr = header.sh_addr;
	return reader.strings ? read_tables(&reader) : -EINVAL;
}
