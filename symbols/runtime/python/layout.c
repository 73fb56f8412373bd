#include "symbols/runtime/python/layout.h"

#include "symbols/elf/dynamic.h"

#include <string.h>

/* PY_VERSION_HEX. Structures still change before the first release candidate. */
#define VERSION_MAJOR(version) ((version) >> 24)
#define VERSION_MINOR(version) ((version) >> 16 & 0xff)
#define VERSION_IS_SETTLED(version) (((version) >> 4 & 0xf) >= 0xc)

#define OFFSET_COUNT (sizeof(struct python_offsets) / sizeof(uint16_t))

static const struct version {
	uint8_t minor, free_threaded;
	uint16_t code_basic_size; /* to tell a build with other headers, where none are described */
	struct python_layout layout;
	struct python_offsets described; /* where in _Py_DebugOffsets each is to be found */
} versions[] = {
#include "symbols/runtime/python/layouts.inc"
};

/* How _PyRuntime begins from 3.13 on. */
struct debug_offsets {
	char cookie[8];
	uint64_t version, free_threaded;
};

const char *const python_layout_exports[] = { "_PyRuntime", "Py_Version", "PyCode_Type",
					      "_PyEval_EvalFrameDefault", NULL };

/* 0 if there is no such symbol. */
static uint64_t address_of(Elf *elf, const char *name)
{
	GElf_Sym symbol;

	return dynamic_exports(elf, name, &symbol) ? symbol.st_value : 0;
}

/* 0 if the file does not hold it. */
static uint64_t word_at(const struct elf_file *file, uint64_t addr)
{
	uint64_t word;

	return elf_file_read(file, addr, &word, sizeof(word)) ? word : 0;
}

/* Of Python 3. Until 3.11 there is no number, but each version added to the interface. */
static unsigned int minor_version(const struct elf_file *file, Elf *elf)
{
	uint64_t addr = address_of(elf, "Py_Version"), version = word_at(file, addr);

	if (addr)
		return VERSION_MAJOR(version) == 3 && VERSION_IS_SETTLED(version) ?
			       VERSION_MINOR(version) :
			       0;
	if (address_of(elf, "Py_NewRef"))
		return 10;
	if (address_of(elf, "PyCMethod_New"))
		return 9;
	return address_of(elf, "PyConfig_Clear") ? 8 : 0;
}

static const struct version *find_version(const struct elf_file *file, Elf *elf, uint64_t runtime)
{
	unsigned int minor = minor_version(file, elf);
	struct debug_offsets own;

	if (!elf_file_read(file, runtime, &own, sizeof(own)) ||
	    memcmp(own.cookie, "xdebugpy", sizeof(own.cookie)))
		own = (struct debug_offsets){};
	for (const struct version *at = versions; at < versions + ARRAY_SIZE(versions); at++)
		if (at->minor == minor && at->free_threaded == own.free_threaded &&
		    (at->code_basic_size || VERSION_MINOR(own.version) == minor))
			return at;
	return NULL;
}

static bool take_described(struct python_layout *layout, const struct version *version,
			   const struct elf_file *file)
{
	uint16_t offsets[OFFSET_COUNT], places[OFFSET_COUNT];

	memcpy(offsets, &layout->at, sizeof(offsets));
	memcpy(places, &version->described, sizeof(places));
	for (size_t i = 0; i < OFFSET_COUNT; i++) {
		uint64_t offset =
			places[i] ? word_at(file, layout->runtime + places[i]) : offsets[i];

		if (offset > UINT16_MAX)
			return false;
		offsets[i] = offset;
	}
	memcpy(&layout->at, offsets, sizeof(offsets));
	return true;
}

/* Up to the end of the word that holds the last of these members. */
#define REACH(...) \
	reach((const uint16_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint16_t[]){ __VA_ARGS__ })))

static uint16_t reach(const uint16_t *offsets, size_t count)
{
	size_t last = 0;

	for (size_t i = 0; i < count; i++)
		last = MAX(last, offsets[i]);
	return MIN(last, PYTHON_HEAD_MAX) / sizeof(uint64_t) * sizeof(uint64_t) + sizeof(uint64_t);
}

bool python_layout_read(struct python_layout *layout, const struct elf_file *file, Elf *elf)
{
	/* A type object has a reference count, a type, a length and a name before it. */
	const size_t basic_size_at = 4 * sizeof(uint64_t);
	uint64_t runtime = address_of(elf, "_PyRuntime"), type = address_of(elf, "PyCode_Type");
	const struct version *version = find_version(file, elf, runtime);
	const struct python_offsets *at = &layout->at;

	if (!version || !runtime || !type || file->header.e_machine != ARCH_ELF_MACHINE ||
	    (version->code_basic_size &&
	     version->code_basic_size != word_at(file, type + basic_size_at)))
		return false;
	*layout = version->layout;
	layout->runtime = runtime;
	layout->code_type = type;
	if (!take_described(layout, version, file))
		return false;
	layout->thread_size =
		REACH(at->thread_next, at->thread_id, at->thread_frame, at->thread_cframe);
	layout->frame_size = REACH(at->frame_previous, at->frame_code, at->frame_instruction,
				   at->frame_owner, at->frame_copy);
	layout->code_size = REACH(at->object_type, at->code_name, at->code_file,
				  at->code_first_line, at->code_lines, at->code_copies);
	return MAX(MAX(layout->thread_size, layout->frame_size), layout->code_size) <=
	       PYTHON_HEAD_MAX;
}
