#include "cmd/syscalls/bpf/backing.h"

#include "core/base/alloc.h"
#include "core/base/clock.h"
#include "core/os/helper.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* A file that is changed twice within a tick of the clock has the same change time after both. */
#define TICK_NS (10 * NS_PER_MS)
#define COARSE_TICK_NS (2 * NS_PER_SEC)
/* Stands for every file system, so that dead ones hold the trace up only once. */
#define PLACE_BACKING (1ULL << 62)

struct reading {
	struct captured_backing file;
	size_t size;
	char path[PATH_MAX + 1];
	char data[2 * PATH_MAX];
};

static bool is_unchanged(int fd, const struct captured_backing *file)
{
	struct stat now;

	return !fstat(fd, &now) && S_ISREG(now.st_mode) && now.st_ino == file->inode &&
	       now.st_ctim.tv_sec * NS_PER_SEC + now.st_ctim.tv_nsec == file->changed;
}

/* The name may lead anywhere by now, even to a device, so it is checked before it is opened. */
static int read_file(void *message, int unused)
{
	struct reading *reading = message;
	_cleanup_(closep) int found = open(reading->path, O_PATH | O_CLOEXEC), fd = -1;
	_cleanup_(freep) char *link = xasprintf("/proc/self/fd/%d", found);
	ssize_t got;

	if (is_unchanged(found, &reading->file))
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	got = pread(fd, reading->data, reading->size, reading->file.offset);
	if (got <= 0 || !is_unchanged(fd, &reading->file))
		return -ENODATA;
	reading->size = got;
	return 0;
}

ssize_t backing_read(const struct chunk *chunk, uint64_t addr, void *buf, size_t size)
{
	const struct captured_backing *file = (const void *)(chunk + 1);
	struct reading reading = { *file, MIN(MIN(size, file->end - addr), sizeof(reading.data)) };
	struct timebase timebase;

	timebase_init(&timebase);
	if (file->changed + (file->changed % NS_PER_SEC ? TICK_NS : COARSE_TICK_NS) >
	    timebase_to_wall(&timebase, file->time))
		return -ENODATA;
	reading.file.offset += addr - chunk->key;
	memcpy(reading.path, file + 1, MIN(chunk->size - sizeof(*file), PATH_MAX));
	if (helper_run(&(struct helper_call){ read_file, &reading, sizeof(reading), -1,
					      PLACE_BACKING }))
		return -ENODATA;
	memcpy(buf, reading.data, reading.size);
	return reading.size;
}
