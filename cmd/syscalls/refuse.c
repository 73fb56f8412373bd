#include "cmd/syscalls/refuse.h"

#include "cmd/syscalls/decode/abi.h"
#include "core/base/log.h"
#include "core/os/procfs.h"

#include <elf.h>
#include <fcntl.h>

#define CAUSE "is a 32-bit " ARCH_COMPAT_NAME " program, whose calls ktrace cannot trace"

static bool file_is_compat(const char *name)
{
	_cleanup_(freep) char *path = spawn_find(name);
	_cleanup_(closep) int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	Elf32_Ehdr header;

	return read(fd, &header, sizeof(header)) == sizeof(header) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
	       header.e_machine == ARCH_ELF_MACHINE_COMPAT;
}

/* Without touching its file system: in 32 bits, the first word of its auxv has a value too. */
static bool process_is_compat(pid_t pid)
{
	_cleanup_(closep) int fd = procfs_open(pid, "auxv", O_RDONLY);
	Elf64_auxv_t first;

	return read(fd, &first, sizeof(first)) == sizeof(first) && first.a_type > UINT32_MAX;
}

int refuse_scope(const struct target_options *scope)
{
	if (ARCH_COMPAT_IS_TRACED)
		return 0;
	if (scope->program && file_is_compat(scope->program[0]))
		return log_error(-ENOEXEC, "%s " CAUSE ". Use strace for it.", scope->program[0]);
	vec_for_each(pid, &scope->pids)
		if (procfs_finds_tasks() && process_is_compat(*pid))
			return log_error(-ENOEXEC, "process %d " CAUSE ". Use strace for it.",
					 *pid);
	return 0;
}

void refuse_process(pid_t pid)
{
	log_note("process %d " CAUSE ". It runs on untraced; use strace for it.", pid);
}
