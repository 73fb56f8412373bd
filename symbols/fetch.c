#include "symbols/fetch.h"

#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/os/helper.h"
#include "core/os/perf_event.h"
#include "symbols/elf/elfcopy.h"
#include "symbols/perfmap.h"
#include "symbols/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

/* Start times are known to about a second. */
#define START_SLACK 2
/* Past this, a file is kept open instead. */
#define COPIES_MAX (1ULL << 30)

/* All that a job gets. `fetch.path` is also the path that is asked for. */
struct request {
	struct fetch fetch;
	struct root root; /* ours, if it has no users */
	struct mapping_info info;
	pid_t thread;
	bool shared;
	struct process_identity identity;
	uint64_t start;
};

_Static_assert(sizeof(struct request) <= HELPER_MESSAGE_MAX, "a request is one message");

/* What follows runs in the helper. */

static const struct root *root_of(const struct request *request)
{
	return request->root.users ? &request->root : NULL;
}

static uint32_t generation_of(int fd)
{
	uint64_t generation = 0;

	return ioctl(fd, FS_IOC_GETVERSION, &generation) ? 0 : generation;
}

/* Set the status, or fail if it is the one that the caller knows. */
static int take_status(struct fetch *fetch, int fd)
{
	struct stat known = fetch->status, *now = &fetch->status;

	if (fd < 0 || fstat(fd, now))
		return fd < 0 ? fd : -errno;
	if (known.st_dev == now->st_dev && known.st_ino == now->st_ino &&
	    known.st_size == now->st_size &&
	    !memcmp(&known.st_mtim, &now->st_mtim, sizeof(now->st_mtim)) &&
	    !memcmp(&known.st_ctim, &now->st_ctim, sizeof(now->st_ctim)))
		return -EALREADY;
	return 0;
}

static bool has_server(int fd)
{
	static const uint32_t types[] = { FUSE_SUPER_MAGIC, NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC,
					  SMB2_SUPER_MAGIC, V9FS_MAGIC,	     CEPH_SUPER_MAGIC,
					  AFS_FS_MAGIC };
	struct statfs system = {};

	fstatfs(fd, &system);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((uint32_t)system.f_type == types[i])
			return true;
	return false;
}

/* Nobody unmounts the /usr that we run from, and package managers rewrite no file in place. */
static int open_installed(const struct fetch *fetch)
{
	_cleanup_(closep) int fd = -1;
	struct statx usr, file;
	struct stat status;

	if (!starts_with(fetch->path, "/usr/") || starts_with(fetch->path, "/usr/local/"))
		return -1;
	fd = root_open(NULL, fetch->path);
	if (fd < 0 || fstat(fd, &status) || status.st_dev != fetch->status.st_dev ||
	    status.st_ino != fetch->status.st_ino ||
	    statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &file) ||
	    statx(AT_FDCWD, "/usr", 0, STATX_MNT_ID, &usr) || file.stx_mnt_id != usr.stx_mnt_id)
		return -1;
	return TAKE_FD(fd);
}

/* Takes `opened`, and passes a negative one on as the error. */
static int hand_over(struct fetch *fetch, int opened)
{
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	_cleanup_(freep) char *link = xasprintf("/proc/self/fd/%d", opened);
	_cleanup_(closep) int fd = opened;
	int result = take_status(fetch, fd);
	ssize_t length;

	if (result)
		return result;
	fetch->generation = generation_of(fd);
	length = readlink(link, fetch->path, sizeof(fetch->path) - 1);
	if (length > 0)
		fetch->path[length] = '\0';
	result = fetch->flags & SYMBOLIZER_COPY ? open_installed(fetch) : -1;
	if (result >= 0)
		return result;

	result = elf_file_open(&file, dup(fd));
	if (result)
		return result;
	if (!(fetch->flags & SYMBOLIZER_COPY))
		return TAKE_FD(fd);
	result = elf_copy(file, fetch->flags & SYMBOLIZER_COPY_LINES, fetch->room);
	fetch->copied = result >= 0;
	fetch->oversized = !fetch->copied;
	return fetch->copied || result == -EIO || has_server(fd) ? result : TAKE_FD(fd);
}

static void *map_page(int fd)
{
	return mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
}

static bool same_in_proc(int fd, const struct mapping_info *info)
{
	_cleanup_(process_maps_deinit) struct process_maps maps = {};
	void *page = map_page(fd);
	struct mapping_info own;
	bool same = false;

	if (page == MAP_FAILED)
		return false;
	if (!strbuf_read_file(&maps.text, "/proc/self/maps", SIZE_MAX / 2) &&
	    strbuf_str(&maps.text))
		while (process_maps_next(&maps, &own))
			if (own.start == (uintptr_t)page)
				same = own.device == info->device && own.inode == info->inode;
	munmap(page, 1);
	return same;
}

static bool same_to_perf(int fd, const struct mapping_info *info)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true,
					.mmap = true,
					.mmap2 = true };
	_cleanup_(closep) int event = perf_open(&attr, 0, -1);
	size_t page_size = getpagesize(), size = 3 * page_size;
	char *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
	const struct perf_mmap *record;
	void *page;
	bool same;

	if (ring == MAP_FAILED)
		return false;
	page = map_page(fd);
	record = (void *)(ring + page_size);
	same = record->header.type == PERF_RECORD_MMAP2 && record->start == (uintptr_t)page &&
	       makedev(record->major, record->minor) == info->device &&
	       record->inode == info->inode;
	if (page != MAP_FAILED)
		munmap(page, 1);
	munmap(ring, size);
	return same;
}

/* `trusted` is for a path that leads to the right file system if it leads anywhere. */
static int open_checked(const struct root *root, const char *path, const struct mapping_info *info,
			bool trusted)
{
	_cleanup_(closep) int fd = root_open(root, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !mapping_has_generation(info, generation_of(fd)))
		return -ENOENT;
	if (status.st_ino == info->inode && (trusted || status.st_dev == info->device))
		return TAKE_FD(fd);
	/*
	 * On overlayfs and btrfs, fstat(), /proc/PID/maps and, as in Linux 6.16, perf's records can
	 * each number a file differently. So map it, and look.
	 */
	return same_in_proc(fd, info) || same_to_perf(fd, info) ? TAKE_FD(fd) : -ENOENT;
}

static int mapped_job(void *message, int unused)
{
	struct request *request = message;
	const struct mapping_info *info = &request->info;
	const struct root *root = root_of(request);
	_cleanup_(freep) char *direct = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						  request->thread, info->start, info->end);
	_cleanup_(freep) char *program = xasprintf("/proc/%d/exe", request->thread);
	int fd = open_checked(NULL, direct, info, true);

	if (fd < 0)
		fd = open_checked(root, request->fetch.path, info, root);
	/* The path of a process under chroot() may be given from our root. */
	if (fd < 0 && root)
		fd = open_checked(NULL, request->fetch.path, info, false);
	/* Only root may use map_files, but anyone can reach a deleted program of their own. */
	if (fd < 0)
		fd = open_checked(NULL, program, info, false);
	return hand_over(&request->fetch, fd);
}

static int elsewhere_job(void *message, int unused)
{
	struct request *request = message;

	return hand_over(&request->fetch, open_checked(root_of(request), request->fetch.path,
						       &request->info, false));
}

static int path_job(void *message, int unused)
{
	struct request *request = message;

	return hand_over(&request->fetch, root_open(root_of(request), request->fetch.path));
}

static int debug_job(void *message, int fd)
{
	struct request *request = message;
	const struct debug_search search = { root_of(request), request->fetch.path };
	_cleanup_(elf_file_freep) struct elf_file *file = NULL, *found = NULL;

	if (!elf_file_open(&file, fd))
		found = (request->shared ? debugfile_find_shared : debugfile_find)(&search, file);
	return found ? hand_over(&request->fetch, dup(found->fd)) : -ENOENT;
}

/* Anyone can write to /tmp, and an earlier process with this pid may have left its file. */
static int perf_map_job(void *message, int unused)
{
	struct request *request = message;
	const struct stat *status = &request->fetch.status;
	_cleanup_(closep) int fd = root_open(root_of(request), request->fetch.path);
	int err = take_status(&request->fetch, fd);

	if (err)
		return err;
	if ((status->st_uid && status->st_uid != request->identity.uid) ||
	    status->st_mtime + START_SLACK < request->identity.started)
		return -EPERM;
	return file_copy_tail(fd, request->start,
			      (uint64_t)status->st_size > PERF_MAP_MAX ? 0 : status->st_size);
}

/* statfs() is never answered from a cache. */
static int answer_job(void *message, int unused)
{
	struct request *request = message;
	_cleanup_(closep) int fd = root_locate(root_of(request), request->fetch.path);

	fstatfs(fd, &(struct statfs){});
	return -EALREADY;
}

/* What follows runs in ktrace. */

/* Where the device is not known, a file system goes by the folder and the reason to look there. */
static uint64_t place_of(helper_job *job, const struct root *root, const char *path)
{
	unsigned int folder;

	HASH_VALUE(path, basename(path) - path, folder);
	return (uint64_t)(folder ^ (root ? root->mount : 0)) << 32 | (uint32_t)(uintptr_t)job;
}

static int ask(helper_job *job, struct request *request, struct fetch *fetch,
	       const struct root *root, const char *path, int fd)
{
	const struct helper_call call = {
		.job = job,
		.message = request,
		.size = sizeof(*request),
		.fd = fd,
		.place = job == mapped_job ? request->info.device : place_of(job, root, path),
	};
	size_t length = request->info.inode ? process_path_length(path) : strlen(path);
	int result;

	if (length >= sizeof(fetch->path))
		return -ENAMETOOLONG;
	request->fetch = (struct fetch){ fetch->flags, fetch->room, fetch->status };
	memcpy(request->fetch.path, path, length);
	if (root) {
		request->root = *root;
		request->root.users = 1;
	}
	result = helper_run(&call);
	if (result >= 0)
		*fetch = request->fetch;
	if (result == -ETIMEDOUT)
		log_note(
			"the file system of %s has not answered in time. Until it does, frames in its files will have no name.",
			path);
	return result == -EHOSTDOWN ? -ETIMEDOUT : result;
}

struct fetch fetch_begin(const struct fetcher *fetcher)
{
	return (struct fetch){ fetcher->flags, COPIES_MAX - MIN(fetcher->copied, COPIES_MAX) };
}

int fetch_mapped(struct fetch *fetch, pid_t thread, const struct root *root,
		 const struct mapping_info *info)
{
	return ask(mapped_job, &(struct request){ .info = *info, .thread = thread }, fetch, root,
		   info->path, -1);
}

int fetch_mapped_elsewhere(struct fetch *fetch, const struct root *root,
			   const struct mapping_info *info)
{
	return ask(elsewhere_job, &(struct request){ .info = *info }, fetch, root, info->path, -1);
}

int fetch_path(struct fetch *fetch, const struct root *root, const char *path)
{
	return ask(path_job, &(struct request){}, fetch, root, path, -1);
}

int fetch_debug(struct fetch *fetch, const struct root *root, const char *path,
		const struct elf_file *file, bool shared)
{
	return ask(debug_job, &(struct request){ .shared = shared }, fetch, root, path, file->fd);
}

int fetch_perf_map(struct fetch *fetch, const struct root *root, const char *path,
		   const struct process_identity *identity, uint64_t start)
{
	return ask(perf_map_job, &(struct request){ .identity = *identity, .start = start }, fetch,
		   root, path, -1);
}

bool fetch_answers(const struct root *root, const char *path)
{
	return ask(answer_job, &(struct request){}, &(struct fetch){}, root, path, -1) !=
	       -ETIMEDOUT;
}
