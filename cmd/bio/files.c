#include "cmd/bio/files.h"

#include "core/base/clock.h"

#include <fcntl.h>
#include <poll.h>

/* Names worth this much memory make an epoch. */
#define EPOCH_BYTES (3 << 20)
#define MOUNTINFO_MAX (256 << 20)

static void read_mounts(struct files *files)
{
	mounts_deinit(&files->mounts_before);
	files->mounts_before = TAKE(files->mounts, (struct mounts){});
	lseek(files->mounts_fd, 0, SEEK_SET);
	if (!strbuf_read_fd(&files->mounts.text, files->mounts_fd, MOUNTINFO_MAX))
		mounts_parse(&files->mounts);
	files->mounts_time = clock_ns(CLOCK_REALTIME);
	files->mounts_version++;
}

void files_init(struct files *files, volatile uint32_t *epoch)
{
	*files = (struct files){ .epoch = epoch,
				 .mounts_fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC) };
	read_mounts(files);
}

static void name_free(struct file_name *name)
{
	free(name->path);
	free(name);
}

void files_deinit(struct files *files)
{
	hash_release(files->names, name_free);
	mounts_deinit(&files->mounts);
	mounts_deinit(&files->mounts_before);
	if (files->epoch)
		closep(&files->mounts_fd);
}

void files_check_mounts(struct files *files)
{
	if (poll(&(struct pollfd){ .fd = files->mounts_fd, .events = POLLPRI }, 1, 0) > 0)
		read_mounts(files);
}

/* A file keeps its path when its file system leaves the table: umount writes it out after that. */
static void locate(struct files *files, struct file_name *name, uint64_t time)
{
	const struct mounts *mounts = &files->mounts;

	name->mounts_version = files->mounts_version;
	if (!mounts_have(mounts, name->device)) {
		if (name->path || time > files->mounts_time)
			return;
		mounts = &files->mounts_before;
	}
	free(name->path);
	name->path = mounts_locate(mounts, name->device, name->in_fs);
}

static void next_epoch(struct files *files)
{
	struct file_name *name, *next;

	HASH_ITER(hh, files->names, name, next) {
		if (name->epoch != *files->epoch) {
			HASH_DEL(files->names, name);
			name_free(name);
		}
	}
	++*files->epoch;
	files->bytes_added = 0;
}

static struct file_name *find(struct files *files, uint64_t id)
{
	struct file_name *name;

	/* The id is a hash already. */
	HASH_FIND_BYHASHVALUE(hh, files->names, &id, sizeof(id), (unsigned int)id, name);
	if (name)
		name->epoch = *files->epoch;
	return name;
}

void files_add(struct files *files, const struct bio_name *sent, uint64_t time)
{
	struct file_name *name;

	if (files->bytes_added >= EPOCH_BYTES)
		next_epoch(files);
	files->bytes_added += sizeof(*name) + 2 * sent->size;
	if (find(files, sent->id))
		return;

	name = xcalloc(1, sizeof(*name) + sent->size + 1);
	name->id = sent->id;
	name->device = sent->device;
	name->epoch = *files->epoch;
	memcpy(name->in_fs, sent->path, sent->size);
	HASH_ADD_BYHASHVALUE(hh, files->names, id, sizeof(name->id), (unsigned int)name->id, name);
	files_check_mounts(files);
	locate(files, name, time);
}

const struct file_name *files_find(struct files *files, uint64_t id, uint64_t time)
{
	struct file_name *name = id ? find(files, id) : NULL;

	if (name && name->mounts_version != files->mounts_version)
		locate(files, name, time);
	return name;
}
