#include "symbols/symbolizer.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/os/helper.h"
#include "symbols/vdso.h"

#include <sys/resource.h>

/* Programs that run one after another share most files, so some that nothing maps are kept. */
#define IDLE_OBJECTS_MAX 32
#define IDLE_COPIES_MAX (64 << 20)
/* Processes that are listed together share most files too. */
#define CHECK_NS NS_PER_SEC

struct path {
	UT_hash_handle hh;
	unsigned int users;
	char text[];
};

struct symbolizer *symbolizer_new(unsigned int flags)
{
	struct symbolizer *symbolizer = xnew(struct symbolizer);

	symbolizer->fetcher.flags = flags;
	symbolizer->started = time(NULL);
	if (flags & SYMBOLIZER_DEBUGINFOD)
		symbolizer->fetcher.servers = debuginfod_open();
	return symbolizer;
}

static void unlist(struct symbolizer *symbolizer, struct object *object)
{
	if (TAKE(object->listed, false))
		HASH_DEL(symbolizer->by_file, object);
}

static int compare_latest_first(const void *left, const void *right)
{
	const struct object *const *a = left, *const *b = right;

	return COMPARE((*b)->last_use, (*a)->last_use);
}

static bool holds_deleted_file(const struct object *object)
{
	struct stat status;

	return !object->is_copy && (fstat(object->file->fd, &status) || !status.st_nlink);
}

static void unlist_idle(struct symbolizer *symbolizer)
{
	_cleanup_(vec_deinitp) VEC(struct object *) idle = {};
	size_t room = symbolizer->fetcher.flags & SYMBOLIZER_COPY ? IDLE_OBJECTS_MAX : 0;
	uint64_t bytes = IDLE_COPIES_MAX;

	vec_for_each(object, &symbolizer->objects)
		if ((*object)->listed && !(*object)->mappings)
			vec_push(&idle, *object);
	vec_sort(&idle, compare_latest_first);
	vec_for_each(each, &idle) {
		struct object *object = *each;

		if (!room || object->copied > bytes || object->is_oversized ||
		    holds_deleted_file(object)) {
			unlist(symbolizer, object);
			continue;
		}
		room--;
		bytes -= object->copied;
	}
}

static void trim_paths(struct symbolizer *symbolizer)
{
	struct path *path, *next;

	HASH_ITER(hh, symbolizer->paths, path, next) {
		if (!path->users) {
			HASH_DEL(symbolizer->paths, path);
			free(path);
		}
	}
}

bool symbolizer_trim(struct symbolizer *symbolizer, void (*closing)(void *context, uint32_t id),
		     void *context)
{
	bool held = false;
	size_t kept = 0;

	unlist_idle(symbolizer);
	vec_for_each(object, &symbolizer->objects) {
		if (!object_is_unwanted(*object) || (*object)->users) {
			held |= object_is_unwanted(*object);
			symbolizer->objects.items[kept++] = *object;
			continue;
		}
		if (closing)
			closing(context, (*object)->id);
		path_release((*object)->path);
		object_free(*object);
	}
	symbolizer->objects.count = kept;
	root_trim(&symbolizer->roots);
	trim_paths(symbolizer);
	return held;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	HASH_CLEAR(hh, symbolizer->by_file);
	vec_for_each(object, &symbolizer->objects)
		object_free(*object);
	vec_deinit(&symbolizer->objects);
	root_trim(&symbolizer->roots);
	hash_release(symbolizer->paths, free);
	debuginfod_close(symbolizer->fetcher.servers);
	methods_deinit(&symbolizer->methods);
	free(symbolizer);
	helper_dismiss();
}

const char *symbolizer_keep_path(struct symbolizer *symbolizer, const char *path, size_t length)
{
	struct path *kept;

	HASH_FIND(hh, symbolizer->paths, path, length, kept);
	if (!kept) {
		kept = xcalloc(1, sizeof(*kept) + length + 1);
		memcpy(kept->text, path, length);
		HASH_ADD_KEYPTR(hh, symbolizer->paths, kept->text, length, kept);
	}
	kept->users++;
	return kept->text;
}

void path_hold(const char *path)
{
	if (path)
		container_of(path, struct path, text)->users++;
}

void path_release(const char *path)
{
	if (path)
		container_of(path, struct path, text)->users--;
}

static struct object *find_listed(struct symbolizer *symbolizer, struct file_key key)
{
	struct object *object;

	HASH_FIND(hh, symbolizer->by_file, &key, sizeof(key), object);
	if (!object || object_is_intact(object))
		return object;
	unlist(symbolizer, object);
	return NULL;
}

/* Only when it is needed, because a program that we launch later would inherit the limit. */
static void keep_descriptors_available(int highest)
{
	struct rlimit limit;

	if (highest < 128 || getrlimit(RLIMIT_NOFILE, &limit) ||
	    (rlim_t)highest < limit.rlim_cur / 2)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Takes `fd`, and passes a negative one on as the error. It replaces any object with that key. */
static int add_object(struct symbolizer *symbolizer, int fd, const struct fetch *fetch,
		      struct file_key key, struct root *root, const char *path,
		      struct object **result)
{
	struct elf_file *file;
	struct object *object;
	int err = elf_file_open(&file, fd);

	if (err == -EMFILE && !TAKE(symbolizer->out_of_descriptors, true))
		log_note(
			"too many files are open, so some frames will have no name. Raise ulimit -Hn.");
	if (err)
		return err;
	keep_descriptors_available(fd);
	object = find_listed(symbolizer, key);
	if (object)
		unlist(symbolizer, object);

	*result = object = xnew(struct object);
	*object = (struct object){
		.fetcher = &symbolizer->fetcher,
		.file = file,
		.root = root_hold(root),
		.path = symbolizer_keep_path(symbolizer, path, process_path_length(path)),
		.id = ++symbolizer->last_id,
		.last_use = ++symbolizer->uses,
		.key = key,
		.status = fetch->status,
		.generation = fetch->generation,
		.is_copy = fetch->copied,
		.is_oversized = fetch->oversized,
		.checked = clock_ns(CLOCK_MONOTONIC_COARSE),
		.listed = true,
	};
	HASH_ADD(hh, symbolizer->by_file, key, sizeof(object->key), object);
	vec_push(&symbolizer->objects, object);
	if (object->is_copy)
		object_count_copy(object, file);
	if (object->is_copy || object->is_oversized)
		object_fetch_debug_files(object);
	return 0;
}

/* For a file that is known by what fstat() says. */
static int add_by_status(struct symbolizer *symbolizer, int fd, const struct fetch *fetch,
			 struct root *root, const char *path, struct object **object)
{
	struct file_key key = { fetch->status.st_dev, fetch->status.st_ino };

	*object = fd < 0 ? NULL : find_listed(symbolizer, key);
	if (!*object || (*object)->is_copy)
		return add_object(symbolizer, fd, fetch, key, root, path, object);
	close(fd);
	return 0;
}

int symbolizer_adopt(struct symbolizer *symbolizer, int fd, const char *path,
		     struct object **object)
{
	struct fetch fetch = {};

	fstat(fd, &fetch.status);
	return add_by_status(symbolizer, fd, &fetch, NULL, path, object);
}

int symbolizer_open(struct symbolizer *symbolizer, struct root *root, const char *path,
		    struct object **object)
{
	struct fetch fetch = fetch_begin(&symbolizer->fetcher);
	int fd = fetch_path(&fetch, root, path);

	return add_by_status(symbolizer, fd, &fetch, root, fetch.path, object);
}

int object_open(struct symbolizer *symbolizer, const char *path, struct object **object)
{
	_cleanup_(freep) char *real = NULL;

	if (symbolizer->fetcher.flags & SYMBOLIZER_COPY)
		return symbolizer_open(symbolizer, NULL, path, object);
	real = realpath(path, NULL);
	return symbolizer_adopt(symbolizer, root_open(NULL, path), real ?: path, object);
}

/* The object that has the mapping's numbers. If it is a copy, the file may have changed since. */
static struct object *find_mapped(struct symbolizer *symbolizer, const struct mapping_info *info)
{
	struct object *object =
		find_listed(symbolizer, (struct file_key){ info->device, info->inode });

	if (!object || !mapping_has_generation(info, object->generation))
		return NULL;
	/* The subvolumes of a btrfs share a device here, and repeat each other's inode numbers. */
	if (object->status.st_dev != info->device &&
	    strncmp(object->path, info->path, process_path_length(info->path)))
		return NULL;
	return object;
}

struct object *symbolizer_known(struct symbolizer *symbolizer, const struct mapping_info *info)
{
	struct object *object = find_mapped(symbolizer, info);

	if (object && object->is_copy &&
	    (info->is_new || !object->mappings ||
	     clock_ns(CLOCK_MONOTONIC_COARSE) - object->checked > CHECK_NS))
		return NULL;
	return object;
}

struct object *symbolizer_open_mapped(struct symbolizer *symbolizer, pid_t thread,
				      struct root *root, const struct mapping_info *info)
{
	struct fetch fetch = fetch_begin(&symbolizer->fetcher);
	struct object *known = find_mapped(symbolizer, info), *object;
	int fd, err;

	if (known)
		fetch.status = known->status;
	fd = fetch_mapped(&fetch, thread, root, info);
	if (known && fd == -EALREADY) {
		known->checked = clock_ns(CLOCK_MONOTONIC_COARSE);
		return known;
	}
	/* Out of reach, it may still be the one that we copied, unless its number was reused. */
	if (known && (fd == -ETIMEDOUT || fd == -ENOENT) &&
	    !strncmp(known->path, info->path, process_path_length(info->path)))
		return known;
	/* A process that has already gone may have entered a container that we know. */
	for (struct root *other = symbolizer->roots; fd == -ENOENT && other; other = other->next) {
		fetch.status = (struct stat){};
		fd = fetch_mapped_elsewhere(&fetch, other, info);
		fd = fd == -ETIMEDOUT ? -ENOENT : fd;
		root = other;
	}

	err = add_object(symbolizer, fd, &fetch, (struct file_key){ info->device, info->inode },
			 root, info->path, &object);
	if (!err)
		return object;
	log_debug("no names from %s: %s", info->path,
		  err == -ENOEXEC ? "it is not ELF" : "it cannot be opened");
	return NULL;
}

struct object *symbolizer_vdso(struct symbolizer *symbolizer, pid_t pid,
			       const struct mapping_info *info)
{
	bool narrow = info->end <= UINT32_MAX;
	struct object **vdso = &symbolizer->vdso[narrow];
	int fd;

	if (*vdso)
		return *vdso;
	fd = narrow ? vdso_copy_narrow(process_live_thread(pid)) : vdso_copy_own();
	if (symbolizer_adopt(symbolizer, fd, "[vdso]", vdso))
		return NULL;
	(*vdso)->mappings++; /* for good */
	(*vdso)->is_narrow_vdso = narrow;
	return *vdso;
}
