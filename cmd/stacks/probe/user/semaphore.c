#include "cmd/stacks/probe/user/semaphore.h"

#include "bpf/stacks/probe.h"
#include "cmd/stacks/probe/user/place.h"
#include "cmd/stacks/probe/user/watcher.h"
#include "core/base/log.h"
#include "core/event/maps.h"
#include "symbols/elf/dynamic.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#define ADVICE "Attach with -p once it runs, or link it with -z separate-loadable-segments."

/* One for each probe, since the kernel lowers a semaphore once for each. */
struct semaphore {
	uint32_t file;
	int64_t distance; /* from the file's start-up code */
};

struct semaphores {
	pthread_mutex_t lock;
	VEC(struct semaphore) all;
	uint32_t files;
	struct ring_buffer *calls;
	struct watcher watcher;
	int waits_fd, late_fd;
	uint64_t failures;
	long sleeps; /* of the watcher, before it last waited for a call */
};

/* The semaphore's address, if an earlier writable segment maps its page too; else 0. */
static uint64_t misplaced(const struct object *object, uint64_t offset)
{
	uint64_t page = getpagesize();
	bool shadowed = false;

	vec_for_each(segment, &object->file->segments) {
		uint64_t end = segment->p_offset + segment->p_filesz;

		if (!offset || segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		if (offset >= segment->p_offset && offset < end)
			return shadowed ? offset - segment->p_offset + segment->p_vaddr : 0;
		shadowed |= offset >= (segment->p_offset & -page) && offset < roundup(end, page);
	}
	return 0;
}

bool semaphore_is_misplaced(const struct object *object, const struct probe_site *site)
{
	return misplaced(object, site->semaphore);
}

/* What runs once, after the file has been relocated and before its other code; 0 if unknown. */
static uint64_t start_up_code(const struct object *object)
{
	_cleanup_(dynamic_deinit) struct dynamic dynamic = {};
	const struct elf_file *file = object->file;
	uint64_t addr;

	dynamic_read(&dynamic, file);
	addr = dynamic.init;
	if (!addr && (file->header.e_type == ET_EXEC || elf_file_segment(file, PT_INTERP)))
		addr = file->header.e_entry;
	return addr && user_probe_place(object, &addr, 0) ? addr : 0;
}

uint64_t semaphores_add_file(struct semaphores *semaphores, const struct object *object,
			     const sitevec *sites, uint64_t *offset)
{
	uint64_t start = 0;

	vec_for_each(site, sites) {
		uint64_t addr = misplaced(object, (*site)->semaphore);

		if (!addr)
			continue;
		start = start ?: start_up_code(object);
		if (!start || !object_file_offset(object, start, offset)) {
			log_note(
				"%s has no start-up code at which its semaphores could be raised, so processes that load it from now on will not count. " ADVICE,
				object->path);
			return 0;
		}
		pthread_mutex_lock(&semaphores->lock);
		vec_push(&semaphores->all, { semaphores->files + 1, addr - start });
		pthread_mutex_unlock(&semaphores->lock);
	}
	return start ? ++semaphores->files : 0;
}

/* The process may have stopped waiting. If our breakpoint is still there, so is the file. */
static bool raise_all(const struct semaphores *semaphores, const struct semaphore_call *call)
{
	_cleanup_(closep) int memory = procfs_open(call->tid, "mem", O_RDWR);
	char code[sizeof(ARCH_BREAKPOINT) - 1];
	uint16_t count;

	if (pread(memory, code, sizeof(code), call->start) != sizeof(code) ||
	    memcmp(code, ARCH_BREAKPOINT, sizeof(code)))
		return false;
	vec_for_each(semaphore, &semaphores->all) {
		off_t addr = call->start + semaphore->distance;

		if (semaphore->file == call->file &&
		    (pread(memory, &count, sizeof(count), addr) != sizeof(count) ||
		     pwrite(memory, &(uint16_t){ count + 1 }, sizeof(count), addr) < 0))
			return false;
	}
	return true;
}

static long count_sleeps(void)
{
	struct rusage usage = {};

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* A process also stops waiting to let us have its CPU. It cannot go on while we keep that. */
static bool is_behind_us(const struct semaphores *semaphores, pid_t tid)
{
	uint64_t cpu;

	return sched_getscheduler(0) == SCHED_FIFO && !procfs_stat(tid, PROCFS_PROCESSOR, &cpu) &&
	       (int)cpu == sched_getcpu() && count_sleeps() - semaphores->sleeps <= 1;
}

static int take_call(void *context, void *data, size_t size)
{
	const struct semaphore_call *call = data;
	struct semaphores *semaphores = context;
	bool raised, waited;

	pthread_mutex_lock(&semaphores->lock);
	raised = raise_all(semaphores, call);
	pthread_mutex_unlock(&semaphores->lock);
	waited = !bpf_map_delete_elem(semaphores->waits_fd, &call->tid);
	semaphores->failures += !raised || !(waited || is_behind_us(semaphores, call->tid));
	return 0;
}

static void *answer_calls(void *context)
{
	struct semaphores *semaphores = context;
	struct pollfd sources[] = { { ring_buffer__epoll_fd(semaphores->calls), POLLIN },
				    { semaphores->watcher.stop, POLLIN } };

	watcher_be_urgent(true);
	while (!sources[1].revents) {
		semaphores->sleeps = count_sleeps();
		poll(sources, ARRAY_SIZE(sources), -1);
		ring_buffer__consume(semaphores->calls);
	}
	return NULL;
}

int semaphores_start(struct semaphores **result, const struct bpf_object *obj)
{
	struct semaphores *semaphores = *result = xnew(struct semaphores);

	pthread_mutex_init(&semaphores->lock, NULL);
	semaphores->waits_fd = bpf_object__find_map_fd_by_name(obj, "semaphore_waits");
	semaphores->late_fd = bpf_object__find_map_fd_by_name(obj, ".data.semaphores");
	semaphores->calls =
		ring_buffer__new(bpf_object__find_map_fd_by_name(obj, "semaphore_calls"), take_call,
				 semaphores, NULL);
	if (!semaphores->calls)
		return -errno;
	return watcher_start(&semaphores->watcher, answer_calls, semaphores);
}

void semaphores_free(struct semaphores *semaphores)
{
	uint64_t late = 0;

	if (!semaphores)
		return;
	watcher_stop(&semaphores->watcher);
	map_lookup(semaphores->late_fd, &(uint32_t){ 0 }, &late);
	if (late || semaphores->failures)
		log_note(
			"in %ju processes a semaphore was raised late or not at all, so events may be missing. " ADVICE,
			(uintmax_t)MAX(late, semaphores->failures));
	ring_buffer__free(semaphores->calls);
	vec_deinit(&semaphores->all);
	free(semaphores);
}
