#include "symbols/vdso.h"
#include "core/os/procfs.h"

#include "core/base/text.h"
#include "symbols/elf/elffile.h"
#include "symbols/process.h"

#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define VDSO_MAX (1 << 20)

static int copy_from(pid_t thread)
{
	_cleanup_(process_maps_deinit) struct process_maps maps = {};
	_cleanup_(closep) int fd = procfs_open(thread, "mem", O_RDONLY);
	_cleanup_(freep) void *image = xmalloc(VDSO_MAX);
	struct mapping_info info;

	if (fd < 0 || process_maps_read(&maps, thread))
		return -ESRCH;
	while (process_maps_next(&maps, &info)) {
		ssize_t size = MIN(info.end - info.start, VDSO_MAX);

		if (!strcmp(info.path, "[vdso]") && pread(fd, image, size, info.start) == size &&
		    ((const uint8_t *)image)[EI_CLASS] == ELFCLASS32)
			return elf_image_fd(image, size);
	}
	return -ENOENT;
}

/* In a child. The kernel maps a vDSO on request, but only for a process that has none. */
static _Noreturn void swap_vdso_and_stop(struct process_maps *maps)
{
	struct mapping_info info;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (process_maps_next_any(maps, &info))
		if (starts_with_any(info.path, WORDS("[vdso]", "[vvar")))
			munmap((void *)info.start, info.end - info.start);
	if (syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, 0) > 0)
		kill(getpid(), SIGSTOP);
	_exit(0);
}

static int copy_from_kernel(void)
{
	_cleanup_(process_maps_deinit) struct process_maps maps = {};
	int status, fd = strbuf_read_file(&maps.text, "/proc/self/maps", SIZE_MAX / 2);
	pid_t child;

	if (fd)
		return fd;
	strbuf_str(&maps.text);
	/* With no exit signal, the child is invisible to our other waits for children. */
	child = syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (!child)
		swap_vdso_and_stop(&maps);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, WUNTRACED | __WCLONE)) < 0)
		return -errno;
	if (!WIFSTOPPED(status))
		return -EOPNOTSUPP;
	fd = copy_from(child);
	kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, &status, __WCLONE));
	return fd;
}

int vdso_copy_narrow(pid_t thread)
{
	int fd = copy_from_kernel();

	return fd < 0 ? copy_from(thread) : fd;
}
