#include "cmd/bt/kernel/image.h"

#include "cmd/bt/kernel/prepare.h"
#include "cmd/bt/kernel/unpack.h"
#include "core/base/log.h"
#include "core/base/strbuf.h"
#include "symbols/kernel/kallsyms_packed.h"

#include <ctype.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#define VMLINUZ_MAX (256 << 20)
#define SEARCH_MAX (256 << 20)
#define NOTES_SPAN 512
#define BANNER "Linux version "

/* Unreadable pages come out as zeros. */
static void *read_range(struct mem *mem, struct range range, size_t *size)
{
	char *data;

	*size = MIN(range.end - range.start, SEARCH_MAX);
	data = xcalloc(1, *size + 1);
	for (size_t at = 0; at < *size;) {
		ssize_t got = mem->read(mem, range.start + at, data + at, *size - at);

		at += got > 0 ? (size_t)got : ARCH_PAGE_MIN;
	}
	return data;
}

static bool search_symbols(struct kallsyms *table, struct mem *mem, const void *data, size_t size,
			   uint64_t addr, uint64_t text)
{
	struct kallsyms_layout layout;

	return kallsyms_locate(data, size, addr, text, &layout) &&
	       !kallsyms_add_packed(table, mem, &layout);
}

bool image_search_symbols(struct kallsyms *table, struct mem *mem, struct range range,
			  uint64_t text)
{
	size_t size;
	_cleanup_(freep) void *data = read_range(mem, range, &size);

	return search_symbols(table, mem, data, size, range.start, text);
}

/* NULL if the file is stripped. */
static struct kallsyms *read_symtab(int fd)
{
	_cleanup_(elf_endp) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Shdr header, home;
	Elf_Scn *section = elf_section_typed(elf, SHT_SYMTAB, &header);
	struct kallsyms *table = section ? kallsyms_new() : NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (name && *name && *name != '.' && symbol.st_shndx &&
		    gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home))
			kallsyms_add(table, symbol.st_value,
				     home.sh_flags & SHF_EXECINSTR ? 't' : 'd', name, NULL);
	}
	return table;
}

static void find_release(struct kernel *kernel, const char *data, size_t size)
{
	for (const char *at = data; (at = memmem(at, data + size - at, BANNER, strlen(BANNER)));) {
		at += strlen(BANNER);
		if (isdigit((unsigned char)*at)) {
			memcpy(kernel->release, at, MIN(strcspn(at, " "), RELEASE_MAX - 1));
			return;
		}
	}
}

/* The constant data is in the first segment, or on newer kernels the second. */
static bool search_segments(struct image *image)
{
	struct kernel *kernel = &image->kernel;
	uint64_t text = 0;
	int searched = 0;

	vec_for_each(segment, &image->segments.list) {
		_cleanup_(freep) char *data = NULL;
		size_t size;

		if (segment->addr < kernel->processor->code_base || ++searched > 2)
			continue;
		text = text ?: segment->addr;
		data = read_range(kernel->code,
				  (struct range){ segment->addr, segment->addr + segment->stored },
				  &size);
		if (!*kernel->release)
			find_release(kernel, data, size);
		if (search_symbols(kernel->symbols, kernel->code, data, size, segment->addr, text))
			return true;
	}
	return false;
}

static void take_build_id(void *context, const char *owner, uint32_t type, const void *data,
			  size_t size)
{
	if (!strcmp(owner, "GNU") && type == NT_GNU_BUILD_ID)
		build_id_set(context, data, size);
}

/* Nothing points to the notes, but they come just before the BTF. */
static void search_build_id(struct kernel *kernel)
{
	static const Elf64_Nhdr header = { sizeof("GNU"), 20, NT_GNU_BUILD_ID };
	char notes[NOTES_SPAN];
	const char *note;

	if (mem_read(kernel->code, kernel_find_btf(kernel).start - sizeof(notes), notes,
		     sizeof(notes)))
		return;
	note = memmem(notes, sizeof(notes), &header, sizeof(header));
	if (note)
		elf_notes_read(note, notes + sizeof(notes) - note, take_build_id,
			       &kernel->build_id);
}

/* The symbols are placed first, and then the contents are moved to where those say they are. */
static bool search_flat_image(struct image *image)
{
	struct kernel *kernel = &image->kernel;
	struct segment *whole = image->segments.list.items;
	const uint64_t text = whole->addr + kernel->processor->flat_text_offset;
	struct kallsyms_layout layout;
	size_t size;
	_cleanup_(freep) char *data = read_range(
		kernel->code, (struct range){ whole->addr, whole->addr + whole->size }, &size);

	find_release(kernel, data, size);
	if (!kallsyms_locate_unplaced(data, size, whole->addr, text, &layout) ||
	    kallsyms_add_packed(kernel->symbols, kernel->code, &layout))
		return false;
	whole->addr = kernel_symbol(kernel, "_text") ?: whole->addr;
	search_build_id(kernel);
	return true;
}

static int read_symbols(struct image *image)
{
	struct kernel *kernel = &image->kernel;
	struct kallsyms *symtab;
	bool found;

	kernel->symbols = kallsyms_new();
	found = image->is_flat ? search_flat_image(image) : search_segments(image);
	/* The kernel's own table has the names that it prints, but may lack variables. */
	if ((!found || !kernel_symbol(kernel, "init_task")) && (symtab = read_symtab(image->fd))) {
		kallsyms_free(kernel->symbols);
		kernel->symbols = symtab;
		found = true;
	}
	if (found && kernel_symbol(kernel, "_stext") >= kernel->processor->code_base)
		return 0;
	if (image->is_flat)
		return log_error(
			-EBADMSG,
			"%s is cut short, or was built without CONFIG_KALLSYMS. Copy it again, or give the vmlinux.",
			image->path);
	if (image->segments.needed_size > image->segments.file_size)
		return log_error(-EBADMSG, "%s is cut short. Copy the kernel image again.",
				 image->path);
	return log_error(
		-ENOEXEC,
		"%s holds no kernel symbols. Give a kernel's vmlinuz, or its vmlinux with symbols.",
		image->path);
}

static int open_unpacked(struct image *image)
{
	const struct segment_rules rules = { .note = take_build_id,
					     .context = &image->kernel.build_id };
	int err = segments_init(&image->segments, image->fd, &rules);

	image->kernel.processor = image->segments.processor;
	for (const struct processor *const *each = processors; err == -ENOEXEC && *each; each++) {
		const uint64_t addr =
			(*each)->place_flat_image ? (*each)->place_flat_image(image->fd) : 0;

		if (!addr)
			continue;
		image->kernel.processor = *each;
		image->is_flat = true;
		err = segments_init_flat(&image->segments, image->fd, addr);
	}
	return err;
}

static int open_contents(struct image *image)
{
	_cleanup_(strbuf_deinit) struct strbuf file = {};
	int err = open_unpacked(image), fd;
	struct stat status;

	if (err != -ENOEXEC)
		return err;
	if (!fstat(image->fd, &status) && status.st_size > VMLINUZ_MAX)
		err = -EFBIG;
	else
		err = strbuf_read_fd(&file, image->fd, VMLINUZ_MAX);
	if (err == -EFBIG)
		return log_error(
			err,
			"%s is not a vmlinux, and at more than 256 MiB it is too large for a vmlinuz. Give a kernel image; a dump goes with --core.",
			image->path);
	if (err)
		return log_error(err, "cannot read %s: %s.", image->path, strerror(-err));
	fd = vmlinuz_unpack(file.data, file.len, image->path);
	if (fd < 0)
		return fd == -ENOTSUP ? -EBADMSG : fd;
	close(image->fd);
	image->fd = fd;
	return open_unpacked(image);
}

int image_open(struct image **result, const char *path)
{
	_cleanup_(image_freep) struct image *image = xnew(struct image);
	int err;

	image->path = path;
	image->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (image->fd < 0)
		return log_errno("cannot open %s", path);
	err = open_contents(image);
	if (err == -ENOEXEC || err == -ENOTSUP)
		return log_error(err,
				 "%s is not an " PROCESSOR_NAMES
				 " kernel image. Give a vmlinuz or a vmlinux.",
				 path);
	if (err)
		return err;
	if (image->segments.is_core)
		return log_usage("%s is a dump, not a kernel image. Give it with --core.", path);
	image->kernel.code = &image->segments.mem;
	err = read_symbols(image);
	if (err)
		return err;
	kernel_prepare(&image->kernel, MODULE_SYMBOLS_KNOWN);
	*result = TAKE_PTR(image);
	return 0;
}

void image_free(struct image *image)
{
	kernel_deinit(&image->kernel);
	segments_deinit(&image->segments);
	closep(&image->fd);
	free(image);
}

int image_check(const struct image *image, const struct kernel *kernel, const char *what)
{
	const struct kernel *own = &image->kernel;

	if (own->processor != kernel->processor)
		return log_error(-EINVAL,
				 "%s is for %s, but %s is for %s. Give the image of that kernel.",
				 image->path, own->processor->name, what, kernel->processor->name);
	if (*own->release && *kernel->release && strcmp(own->release, kernel->release))
		return log_error(-EINVAL,
				 "%s is Linux %s, but %s is %s. Give the image of that kernel.",
				 image->path, own->release, what, kernel->release);
	if (own->build_id.size && kernel->build_id.size &&
	    !build_id_equal(&own->build_id, &kernel->build_id))
		return log_error(
			-EINVAL,
			"%s is another build of Linux %s than %s: the build ids differ. Give the image of that very build.",
			image->path, own->release, what);
	return 0;
}

struct ktypes *image_types(const struct image *image)
{
	return kernel_read_types(&image->kernel) ?: ktypes_from_dwarf(image->fd);
}
