#include "cmd/bt/dump/dumpfile.h"

#include "core/base/log.h"
#include "core/base/pages.h"
#include "core/base/text.h"

#include <elf.h>
#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define FLAT_MAGIC "makedumpfile"
#define FLAT_HEADER_SIZE 4096
#define KDUMP_MAGIC "KDUMP   "

void dumpfile_take_note(void *context, const char *owner, uint32_t type, const void *data,
			size_t size)
{
	const size_t regs_at = offsetof(struct elf_prstatus, pr_reg); /* on all processors */
	struct dumpfile *file = context;
	struct dump_cpu cpu = {};

	if (!strcmp(owner, "VMCOREINFO") && !file->info) {
		file->info = xstrndup(data, size);
	} else if (!strcmp(owner, "CORE") && type == NT_PRSTATUS && size >= regs_at) {
		/* VMCOREINFO, which tells the processor, may come later. */
		for (const struct processor *const *each = processors; *each; each++)
			if (size >= regs_at + (*each)->regs_size)
				memcpy(&cpu.regs, (const char *)data + regs_at, (*each)->regs_size);
		memcpy(&cpu.id, (const char *)data + offsetof(struct elf_prstatus, pr_pid),
		       sizeof(cpu.id));
		vec_push(&file->cpus, cpu);
	}
}

static bool has_magic(int fd, const char *magic)
{
	char start[16] = {};

	return pread(fd, start, sizeof(start), 0) > 0 && starts_with(start, magic);
}

/*
 * The flattened form was written to a pipe: each piece is preceded by its place and size. Put them
 * in place in a nameless file.
 */
static int unflatten(struct dumpfile *file)
{
	const char *folder = secure_getenv("TMPDIR") ?: "/var/tmp";
	_cleanup_(closep) int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	off_t at = FLAT_HEADER_SIZE;
	uint64_t piece[2];
	ssize_t got = fd;

	file->cut_short = true;
	while (got >= 0 && pread(file->fd, piece, sizeof(piece), at) == sizeof(piece)) {
		int64_t place = be64toh(piece[0]), left = be64toh(piece[1]);

		at += sizeof(piece);
		if (place == -1)
			file->cut_short = false;
		if (place < 0 || left <= 0 || lseek(fd, place, SEEK_SET) < 0)
			break;
		while (left && (got = sendfile(fd, file->fd, &at, MIN(left, 1 << 30))) > 0)
			left -= got;
	}
	if (got < 0)
		return log_error(
			-EIO,
			"cannot rearrange the flattened dump in %s: %m. Set TMPDIR to a folder with room, or run makedumpfile -R.",
			folder);
	close(file->fd);
	file->fd = TAKE_FD(fd);
	return 0;
}

/* A hypervisor's dump may lack the note. The kernel keeps the same text at the start of a page. */
static void search_info(struct dumpfile *file)
{
	char page[ARCH_PAGE_MIN];

	vec_for_each(segment, &file->segments.list) {
		for (uint64_t at = 0; at < segment->size && !file->info; at += ARCH_PAGE_MIN) {
			if (mem_read(file->physical, segment->addr + at, page,
				     strlen(VMCOREINFO_START)))
				break;
			if (memcmp(page, VMCOREINFO_START, strlen(VMCOREINFO_START)))
				continue;
			peek_string(file->physical, segment->addr + at, page, sizeof(page));
			if (strstr(page, "\nSYMBOL(_stext)="))
				file->info = xstrdup(page);
		}
	}
}

static int open_elf(struct dumpfile *file)
{
	const struct segment_rules rules = { true, dumpfile_take_note, file };
	int err = segments_init(&file->segments, file->fd, &rules);

	if (err == -ENOTSUP)
		return log_error(err,
				 "%s is not from an " PROCESSOR_NAMES
				 " machine, and no other is supported.",
				 file->path);
	if (err && (file->cut_short || has_magic(file->fd, ELFMAG)))
		return log_error(err,
				 "%s is cut short or damaged within its headers. Copy it again.",
				 file->path);
	if (err || !file->segments.is_core)
		return log_error(
			-ENOEXEC,
			"%s is not a kernel dump. Give a vmcore in ELF or makedumpfile's form, unpacked if it was gzipped; a kernel image goes with --kernel, and a log with --text.",
			file->path);
	file->physical = &file->segments.mem;
	file->cut_short |= file->segments.file_size < file->segments.needed_size;
	if (!file->info)
		search_info(file);
	return 0;
}

int dumpfile_open(struct dumpfile *file, const char *path)
{
	struct stat status;
	int err = 0;

	*file = (struct dumpfile){ .path = path };
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0 || fstat(file->fd, &status))
		return log_errno("cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return log_error(-EINVAL, "%s is not a regular file. Give the vmcore itself.",
				 path);
	if (has_magic(file->fd, FLAT_MAGIC))
		err = unflatten(file);
	if (!err)
		err = has_magic(file->fd, KDUMP_MAGIC) ? kdump_attach(file) : open_elf(file);
	if (err)
		return err;
	if (!vmcoreinfo_symbol(file->info, "_stext"))
		return log_error(
			-ENODATA,
			"%s has no VMCOREINFO: it is %s. Dump a kernel through kdump, or give QEMU '-device vmcoreinfo'.",
			path, file->cut_short ? "cut short" : "damaged, or a program's core file");
	return 0;
}

void dumpfile_deinit(struct dumpfile *file)
{
	if (file->kdump)
		kdump_detach(file->kdump);
	segments_deinit(&file->segments);
	vec_deinit(&file->cpus);
	free(file->info);
	closep(&file->fd);
}
