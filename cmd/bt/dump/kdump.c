/* makedumpfile's compressed form, through libkdumpfile. Linking it would slow every start. */
#include "cmd/bt/dump/dumpfile.h"

#include "cmd/bt/dump/kdump_guard.h"
#include "core/base/log.h"
#include "core/base/pages.h"

#if defined(HAVE_KDUMPFILE) && !defined(KTRACE_STATIC)

#include <dlfcn.h>
#include <elf.h>
#include <libkdumpfile/kdumpfile.h>
#include <string.h>

#define FUNCTIONS(each)                                                                   \
	each(new) each(free) each(get_err) each(open_fdset) each(get_attr) each(set_attr) \
		each(read) each(blob_pin) each(blob_unpin) each(blob_size)

struct kdump {
	struct mem mem;
	struct kdump_guard guard;
	kdump_ctx_t *context;
#define DECLARE(name) typeof(kdump_##name) *name;
	FUNCTIONS(DECLARE)
};

/* The calls that are used here are the same in all these versions. */
static bool load(struct kdump *kdump)
{
	void *library = NULL;
	bool whole = true;

	for (int version = 10; version <= 13 && !library; version++) {
		_cleanup_(freep) char *name = xasprintf("libkdumpfile.so.%d", version);

		library = dlopen(name, RTLD_LAZY);
	}
	if (!library)
		return false;
#define FIND(name) whole &= !!(kdump->name = dlsym(library, "kdump_" #name));
	FUNCTIONS(FIND)
	return whole;
}

const char *dumpfile_lacks_kdump(void)
{
	if (load(&(struct kdump){}))
		return NULL;
	return "libkdumpfile is not installed. Install it (Debian: libkdumpfile10).";
}

static ssize_t read_physical(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	struct kdump *kdump = container_of(mem, struct kdump, mem);

	if (!kdump_guard_allows(&kdump->guard, addr))
		return -ENODATA;
	size = MIN(size, ARCH_PAGE_MIN - addr % ARCH_PAGE_MIN);
	kdump->read(kdump->context, KDUMP_MACHPHYSADDR, addr, buf, &size);
	return size ? (ssize_t)size : -ENODATA;
}

static bool take_note(struct dumpfile *file, const char *key, const char *owner, uint32_t type)
{
	struct kdump *kdump = file->kdump;
	kdump_attr_t attribute;

	if (kdump->get_attr(kdump->context, key, &attribute) || attribute.type != KDUMP_BLOB)
		return false;
	dumpfile_take_note(file, owner, type, kdump->blob_pin(attribute.val.blob),
			   kdump->blob_size(attribute.val.blob));
	kdump->blob_unpin(attribute.val.blob);
	return true;
}

int kdump_attach(struct dumpfile *file)
{
	kdump_attr_t arch = { KDUMP_STRING, { .string = ARCH_PATH(ARCH) } };
	/* A mapping of a file that was cut short would raise SIGBUS. */
	const kdump_attr_t no_mmap = { KDUMP_NUMBER, { .number = KDUMP_MMAP_NEVER } };
	/* Its cache of pages is a list, which by default is long, and we have our own. */
	const kdump_attr_t few_pages = { KDUMP_NUMBER, { .number = 8 } };
	struct kdump *kdump = file->kdump = xnew(struct kdump);
	int err = kdump_guard_init(&kdump->guard, file->fd);

	if (err == -ENOTSUP)
		return log_error(
			err,
			"%s is one part of a split dump. Join the parts with makedumpfile --reassemble.",
			file->path);
	if (err)
		return log_error(err,
				 "%s is cut short or damaged within its headers. Copy it again.",
				 file->path);
	if (!load(kdump))
		return log_error(-ENOTSUP, "%s is a compressed dump, and %s", file->path,
				 dumpfile_lacks_kdump());
	kdump->context = (*kdump->new)();
	if (!kdump->context)
		out_of_memory();
	kdump->set_attr(kdump->context, KDUMP_ATTR_FILE_MMAP_POLICY, &no_mmap);
	kdump->set_attr(kdump->context, "cache.size", &few_pages);
	kdump->set_attr(kdump->context, KDUMP_ATTR_ARCH_NAME, &arch); /* QEMU leaves it out */
	if (kdump->open_fdset(kdump->context, 1, &file->fd))
		return log_error(-EBADMSG, "%s is cut short or damaged (%s). Copy it again.",
				 file->path, kdump->get_err(kdump->context));
	kdump->mem.read = read_physical;
	file->physical = &kdump->mem;
	take_note(file, "linux.vmcoreinfo.raw", "VMCOREINFO", 0);
	for (int cpu = 0; cpu < CPUS_MAX; cpu++) {
		_cleanup_(freep) char *key = xasprintf("cpu.%d.PRSTATUS", cpu);

		if (!take_note(file, key, "CORE", NT_PRSTATUS))
			break;
	}
	return 0;
}

void kdump_detach(struct kdump *kdump)
{
	if (kdump->context)
		kdump->free(kdump->context);
	kdump_guard_deinit(&kdump->guard);
	free(kdump);
}

#else

const char *dumpfile_lacks_kdump(void)
{
	return "this build of ktrace cannot load libkdumpfile, so it reads only ELF dumps. Use a dynamically linked build made with that library, or capture with makedumpfile -E.";
}

int kdump_attach(struct dumpfile *file)
{
	return log_error(-ENOTSUP, "%s is a compressed dump, and %s", file->path,
			 dumpfile_lacks_kdump());
}

void kdump_detach(struct kdump *kdump)
{
}

#endif
