#include "symbols/object.h"

#include "core/base/text.h"
#include "symbols/elf/ifunc.h"
#include "symbols/runtime/runtime.h"

#include <string.h>
#include <sys/stat.h>

void object_free(struct object *object)
{
	runtime_free(object->runtime);
	dwarf_cfi_end(object->cfi);
	elf_end(object->cfi_elf);
	elf_dwarf_free(object->frame_dwarf);
	lines_free(object->lines);
	plt_free(object->plt);
	free(object->segments);
	symtab_deinit(&object->symtab);
	elf_file_free(object->shared);
	elf_file_free(object->debug);
	elf_file_free(object->file);
	root_release(object->root);
	object->fetcher->copied -= object->copied;
	free(object);
}

void object_hold(struct object *object)
{
	if (object)
		object->users++;
}

void object_release(struct object *object)
{
	if (object)
		object->users--;
}

bool object_is_unwanted(const struct object *object)
{
	return !object->mappings && !object->listed;
}

struct runtime *object_runtime(struct object *object)
{
	if (!TAKE(object->tried_runtime, true) && object_is_intact(object))
		object->runtime = runtime_open(object, object->file);
	return object->runtime;
}

struct runtime *object_own_tables(struct object *object)
{
	struct runtime *runtime = object_runtime(object);

	return runtime && runtime->ops->expand && object_is_intact(object) ? runtime : NULL;
}

bool object_is_intact(const struct object *object)
{
	_cleanup_(elf_file_freep) struct elf_file *now = NULL;
	struct stat status;

	if (object->is_copy)
		return true;
	if (fstat(object->file->fd, &status) || (uint64_t)status.st_size != object->file->size)
		return false;
	if (!memcmp(&status.st_mtim, &object->status.st_mtim, sizeof(status.st_mtim)))
		return true;
	/* It may only have been touched. */
	return !elf_file_open(&now, dup(object->file->fd)) &&
	       build_id_equal(&now->build_id, &object->file->build_id);
}

bool object_had_contents(const struct object *object, uint64_t size, struct timespec modified)
{
	struct stat now;

	if (object->file->size != size)
		return false;
	if (!memcmp(&object->status.st_mtim, &modified, sizeof(modified)))
		return true;
	return !object->is_copy && !fstat(object->file->fd, &now) &&
	       !memcmp(&now.st_mtim, &modified, sizeof(modified)) && object_is_intact(object);
}

Dwarf_CFI *object_cfi(struct object *object)
{
	GElf_Shdr header;

	if (TAKE(object->tried_cfi, true) || !object_is_intact(object))
		return object->cfi;
	object->cfi_elf = elf_file_begin(object->file);
	if (!object->cfi_elf)
		return NULL;
	/* Without sections, libdw goes by the segments and reads the whole file. */
	if (elf_nextscn(object->cfi_elf, NULL) ?
		    !!elf_section_named(object->cfi_elf, ".eh_frame", &header) :
		    object->file->size <= ELF_SECTION_MAX)
		object->cfi = dwarf_getcfi_elf(object->cfi_elf);
	return object->cfi;
}

Dwarf_CFI *object_debug_cfi(struct object *object)
{
	if (!TAKE(object->tried_frame_dwarf, true) && object_is_intact(object))
		object->frame_dwarf = elf_file_dwarf(object->file, DWARF_FOR_FRAMES);
	return dwarf_getcfi(object->frame_dwarf);
}

bool object_file_offset(const struct object *object, uint64_t addr, uint64_t *offset)
{
	const GElf_Phdr *segment = elf_file_segment_at(object->file, addr);

	if (segment)
		*offset = addr - segment->p_vaddr + segment->p_offset;
	return segment;
}

/* The debug file of `file`, or the one that it shares, as far as this machine has it. */
static struct elf_file *find_local(struct object *object, const struct elf_file *file, bool shared)
{
	struct fetch fetch = fetch_begin(object->fetcher);
	struct elf_file *found = NULL;

	if (!elf_file_open(&found, fetch_debug(&fetch, object->root, object->path, file, shared)) &&
	    fetch.copied)
		object_count_copy(object, found);
	return found;
}

static const struct elf_file *local_debug_file(struct object *object)
{
	if (!TAKE(object->tried_debug, true))
		object->debug = find_local(object, object->file, false);
	return object->debug;
}

static const struct elf_file *debug_file(struct object *object)
{
	if (!local_debug_file(object) && !TAKE(object->tried_servers, true))
		object->debug =
			debugfile_download(object->fetcher->servers, &object->file->build_id);
	return object->debug;
}

void object_count_copy(struct object *object, const struct elf_file *copy)
{
	struct stat status = {};

	fstat(copy->fd, &status);
	object->copied += status.st_blocks * S_BLKSIZE;
	object->fetcher->copied += status.st_blocks * S_BLKSIZE;
}

struct symtab *object_symtab(struct object *object)
{
	_cleanup_(elf_file_freep) struct elf_file *embedded = NULL;
	struct symtab *table = &object->symtab;
	struct runtime *runtime;
	bool intact, stripped;

	if (TAKE(object->tried_symtab, true))
		return table;
	intact = object_is_intact(object);
	if (intact)
		symtab_add_file(table, object->file);
	if (!table->has_full_table && debug_file(object))
		symtab_add_file(table, object->debug);

	stripped = intact && !table->has_full_table;
	embedded = stripped ? debugfile_embedded(object->file) : NULL;
	if (embedded)
		symtab_add_file(table, embedded);
	runtime = object_own_tables(object);
	if (runtime)
		runtime->ops->add_symbols(runtime, table);
	symtab_seal(table);
	if (stripped)
		ifunc_name_choices(object->file, table);
	return table;
}

static bool has_dwarf(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_section_named(file->elf, ".debug_info", &header) ||
	       elf_section_named(file->elf, ".zdebug_info", &header);
}

void object_fetch_debug_files(struct object *object)
{
	bool lines = object->fetcher->flags & SYMBOLIZER_COPY_LINES;
	const struct elf_file *dwarf = object->file;
	struct build_id id;
	GElf_Shdr header;

	if (!elf_section_typed(object->file->elf, SHT_SYMTAB, &header))
		local_debug_file(object);
	if (lines && !has_dwarf(dwarf))
		dwarf = local_debug_file(object);
	if (lines && dwarf && debugfile_shared_link(dwarf, &id))
		object->shared = find_local(object, dwarf, true);
}

struct lines *object_lines(struct object *object)
{
	_cleanup_(elf_file_freep) struct elf_file *shared = TAKE_PTR(object->shared);
	const struct elf_file *file = object->file;
	struct build_id id;

	if (TAKE(object->tried_lines, true))
		return object->lines;
	if (!object_is_intact(object) || !has_dwarf(file))
		file = debug_file(object);
	if (!file)
		return NULL;
	if (!shared && debugfile_shared_link(file, &id))
		shared = find_local(object, file, true) ?:
				 debugfile_download(object->fetcher->servers, &id);
	object->lines = lines_open(file, shared);
	return object->lines;
}

/* Code that is returned to although nothing called from it: the byte before is someone else's. */
static bool is_trampoline(struct symtab *table, uint64_t addr)
{
	const struct symbol_range *range = symtab_find(table, addr);

	return range && range->addr == addr &&
	       is_one_of(range->name, WORDS("__restore_rt", "__restore", "__kernel_sigreturn",
					    "__kernel_rt_sigreturn", "__start_context"));
}

static const struct symbol_range *find_stub(struct object *object, uint64_t addr)
{
	if (!object->plt)
		object->plt = plt_new(object->file);
	return plt_covers(object->plt, addr) && object_is_intact(object) ?
		       plt_find(object->plt, &object->symtab, addr) :
		       NULL;
}

static const struct file_segment *segment_at(struct object *object, uint64_t addr)
{
	const struct elf_file *file = object->file;
	const GElf_Phdr *header = elf_file_segment_at(file, addr);
	struct file_segment *segment;

	if (!header)
		return NULL;
	if (!object->segments)
		object->segments = xcalloc(file->segments.count, sizeof(*segment));
	segment = &object->segments[header - file->segments.items];
	if (!segment->size)
		*segment =
			(struct file_segment){ header->p_offset, header->p_filesz, file->build_id };
	return segment;
}

static struct frame unnamed_frame(struct object *object, uint64_t addr, uint64_t inside)
{
	struct frame frame = { .addr = addr, .offset = addr, .object = object->path };

	if (object_file_offset(object, inside, &frame.object_offset))
		frame.object_offset += addr - inside;
	frame.segment = segment_at(object, inside);
	return frame;
}

static size_t resolve_by_symbols(struct object *object, uint64_t addr, unsigned int flags,
				 struct frame *out, size_t max)
{
	struct symtab *table = object_symtab(object);
	uint64_t inside = addr - (flags & RESOLVE_RETURN && !is_trampoline(table, addr));
	const struct symbol_range *range = symtab_find(table, inside) ?: find_stub(object, inside);

	*out = unnamed_frame(object, addr, inside);
	if (range) {
		out->name = flags & RESOLVE_MANGLED ? range->name : range->demangled ?: range->name;
		out->offset = addr - range->addr;
	}
	if (flags & RESOLVE_LINES && object_lines(object))
		return lines_expand(object->lines, inside, out, max);
	return 1;
}

size_t object_resolve(struct object *object, uint64_t addr, unsigned int flags, struct frame *out,
		      size_t max)
{
	struct runtime *runtime = object_own_tables(object);
	uint64_t inside = addr - !!(flags & RESOLVE_RETURN);
	size_t count = 0;

	if (runtime) {
		*out = unnamed_frame(object, addr, inside);
		count = runtime->ops->expand(runtime, inside, flags, out, max);
	}
	return count ?: resolve_by_symbols(object, addr, flags, out, max);
}
