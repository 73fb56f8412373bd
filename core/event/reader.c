#include "core/event/reader.h"

#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define READER_NICE (-10)

/* A probe, a process, a CPU, a mapped file and a task's own output each take one. */
void reader_lift_descriptor_limit(bool lifted)
{
	static rlim_t given;
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	given = given ?: limit.rlim_cur;
	limit.rlim_cur = lifted ? limit.rlim_max : given;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* One that is pending already was blocked by whoever started us, and was not meant for us. */
static void discard_pending_signals(void)
{
	sigset_t pending;

	sigpending(&pending);
	while (sigtimedwait(&pending, NULL, &(struct timespec){}) > 0)
		;
}

void reader_prepare(void)
{
	discard_pending_signals();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	reader_lift_descriptor_limit(true);
}

void reader_raise_priority(void)
{
	/* Whoever has set a priority for us knows better. */
	if (!getpriority(PRIO_PROCESS, 0))
		setpriority(PRIO_PROCESS, 0, READER_NICE);
}

/* A breakpoint is in a private copy of its page. Dropping the copy brings back the file's. */
static int drop_private_code(struct dl_phdr_info *object, size_t size, void *context)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr,
			  into = start % getpagesize();

		if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_X | PF_W)) == PF_X)
			madvise((void *)(start - into), into + segment->p_memsz, MADV_DONTNEED);
	}
	return 0;
}

void reader_shed_uprobes(void)
{
	dl_iterate_phdr(drop_private_code, NULL);
}
