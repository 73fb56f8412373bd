#include "cmd/stacks/probe/user/library_loader.h"

#include "cmd/stacks/probe/user/library_cache.h"
#include "core/base/text.h"
#include "symbols/elf/dynamic.h"

#include <ctype.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#define CACHE_PATH "/etc/ld.so.cache"
#define CACHE_MAX (16 << 20)
#define LOADED_MAX 1024
#define FOLDERS_MAX 256
#define OPENS_MAX 100000

/* The rest, for a system that has no cache. Files for another machine are passed over. */
#define DEFAULT_FOLDERS \
	ARCH_LIBRARY_FOLDERS ":/lib64:/usr/lib64:/lib32:/usr/lib32:/lib:/usr/local/lib:/usr/lib"

/* A file that the loader would load, and the index of the one that asks for it. */
struct loaded {
	struct object *object;
	size_t parent;
	struct dynamic dynamic;
};

struct loader {
	const struct library_search *search;
	struct strbuf cache_text;
	library_cache cache;
	VEC(struct loaded) loaded;
	size_t opens;
};

/* After the name comes a version or ".so": libc.so.6, libc-2.31.so and python3.11, not libcap. */
static bool has_stem(const char *file, const char *stem)
{
	file = after_prefix(file, stem);
	if (!file)
		return false;
	return !*file || starts_with(file, ".so") ||
	       ((*file == '.' || *file == '-') && isdigit((uint8_t)file[1]));
}

bool library_name_matches(const char *name, const char *file)
{
	/* musl's C library is its loader. */
	if (starts_with(file, "ld-musl-") && (!strcmp(name, "c") || !strcmp(name, "libc")))
		return true;
	return has_stem(file, name) || (starts_with(file, "lib") && has_stem(file + 3, name));
}

void library_seen(const struct library_search *search, const char *file)
{
	const char *suffix = strstr(file, ".so");

	if (suffix && starts_with(file, "lib"))
		file += 3;
	if (search->seen)
		vec_push(search->seen, xstrndup(file, suffix ? suffix - file : NAME_MAX));
}

struct library_identity library_identify(const struct object *object)
{
	struct library_identity identity = {};
	struct statfs system;

	fstat(object->file->fd, &identity.status);
	identity.on_overlay =
		!fstatfs(object->file->fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC;
	return identity;
}

/*
 * A probe goes on the inode beneath any overlay, so two containers of one image need one probe
 * between them. Each overlay has its own device, and may number its layers in the inode's top bits.
 */
bool library_is_same(const struct library_identity *one, const struct library_identity *other)
{
	const struct stat *a = &one->status, *b = &other->status;

	if (a->st_dev == b->st_dev)
		return a->st_ino == b->st_ino;
	return (uint32_t)a->st_ino == (uint32_t)b->st_ino && a->st_size == b->st_size &&
	       !memcmp(&a->st_ctim, &b->st_ctim, sizeof(a->st_ctim)) &&
	       (one->on_overlay || other->on_overlay);
}

void library_add(const struct library_search *search, struct object *object)
{
	const struct library_identity identity = library_identify(object);

	vec_for_each(earlier, search->found) {
		const struct library_identity other = library_identify(*earlier);

		if (library_is_same(&identity, &other))
			return;
	}
	vec_push(search->found, object);
}

int library_open(const struct library_search *search, const char *path, struct object **object)
{
	return symbolizer_open(search->symbolizer, search->root, path, object);
}

/* A file of the program's own machine and word size, or NULL. */
static struct object *try_path(struct loader *loader, const char *path)
{
	const struct object *program = loader->search->program;
	const GElf_Ehdr native = { .e_ident[EI_CLASS] = ELFCLASS64, .e_machine = ARCH_ELF_MACHINE };
	const GElf_Ehdr *wanted = program ? &program->file->header : &native;
	struct object *object;

	if (++loader->opens > OPENS_MAX || strnlen(path, PATH_MAX) == PATH_MAX ||
	    library_open(loader->search, path, &object))
		return NULL;
	if (object->file->header.e_machine != wanted->e_machine ||
	    object->file->header.e_ident[EI_CLASS] != wanted->e_ident[EI_CLASS])
		return NULL;
	return object;
}

static struct object *try_folder(struct loader *loader, const char *folder, const char *file)
{
	_cleanup_(freep) char *path = xasprintf("%s/%.*s", folder, NAME_MAX + 1, file);

	return try_path(loader, path);
}

/* `owner` is the file whose folder $ORIGIN means. */
static void add_folders(strvec *folders, const char *list, const struct object *owner)
{
	_cleanup_(freep) char *copy = list && *list ? xstrndup(list, 16 * PATH_MAX) : NULL;

	for (char *rest = copy, *folder;
	     folders->count < FOLDERS_MAX && (folder = strsep(&rest, ":"));) {
		const char *below =
			after_prefix(folder, "$ORIGIN") ?: after_prefix(folder, "${ORIGIN}");

		if (below && owner)
			vec_push(folders,
				 xasprintf("%.*s%s", (int)(basename(owner->path) - owner->path),
					   owner->path, below));
		else
			vec_push(folders, xstrdup(*folder ? folder : "."));
	}
}

/* The folders that come before the cache when loaded[index] asks for a library. */
static void own_folders(const struct loader *loader, size_t index, strvec *folders)
{
	const struct loaded *asker = loader->loaded.count ? &loader->loaded.items[index] : NULL;

	/* RPATH is inherited from whoever loaded the asker; RUNPATH is not, and overrides it. */
	for (const struct loaded *at = asker; at && !asker->dynamic.runpath;
	     at = at == loader->loaded.items ? NULL : &loader->loaded.items[at->parent])
		if (!at->dynamic.runpath)
			add_folders(folders, at->dynamic.rpath, at->object);
	add_folders(folders, loader->search->library_path, loader->search->program);
	if (asker)
		add_folders(folders, asker->dynamic.runpath, asker->object);
}

/* The loader prefers a build for the CPU's level. Any of them may be the one, so all are kept. */
static void keep_tuned_builds(struct loader *loader, const char *folder, const char *file)
{
	for (const char **level = (const char *[]){ ARCH_HWCAPS NULL }; *level; level++) {
		_cleanup_(freep) char *below = xasprintf("%s/glibc-hwcaps/%s", folder, *level);
		struct object *object = try_folder(loader, below, file);

		if (object)
			library_add(loader->search, object);
	}
}

static struct object *search_folders(struct loader *loader, const strvec *folders, const char *file,
				     bool keep)
{
	struct object *object = NULL;

	for (size_t i = 0; i < folders->count && !object; i++) {
		object = try_folder(loader, folders->items[i], file);
		if (keep)
			keep_tuned_builds(loader, folders->items[i], file);
	}
	return object;
}

/* The cache may list builds of one library for several CPU levels, so all of those are kept. */
static struct object *search_cache(struct loader *loader, const char *file, bool keep)
{
	vec_for_each(entry, &loader->cache) {
		struct object *object =
			strncmp(entry->name, file, NAME_MAX) ? NULL : try_path(loader, entry->path);

		if (object && keep)
			library_add(loader->search, object);
		if (object && !strstr(entry->path, "/glibc-hwcaps/"))
			return object;
	}
	return NULL;
}

static struct object *locate(struct loader *loader, size_t asker, const char *file, bool keep)
{
	_cleanup_(strvec_deinit) strvec folders = {}, defaults = {};
	struct object *object;

	if (strchr(file, '/'))
		return try_path(loader, file);
	own_folders(loader, asker, &folders);
	add_folders(&defaults, DEFAULT_FOLDERS, NULL);
	object = search_folders(loader, &folders, file, keep) ?: search_cache(loader, file, keep);
	return object ?: search_folders(loader, &defaults, file, keep);
}

static void load(struct loader *loader, struct object *object, size_t parent)
{
	struct loaded loaded = { object, parent };

	vec_for_each(earlier, &loader->loaded)
		if (earlier->object == object)
			return;
	if (loader->loaded.count == LOADED_MAX)
		return;
	dynamic_read(&loaded.dynamic, object->file);
	vec_push(&loader->loaded, loaded);
}

static void require(struct loader *loader, size_t asker, const char *file)
{
	bool wanted =
		!loader->search->name || library_name_matches(loader->search->name, basename(file));
	struct object *object =
		loader->opens < OPENS_MAX ? locate(loader, asker, file, wanted) : NULL;

	if (!object)
		return;
	load(loader, object, asker);
	if (wanted)
		library_add(loader->search, object);
	else
		library_seen(loader->search, basename(file));
}

/* It may be the C library too, as musl's is. */
static void require_interpreter(struct loader *loader)
{
	const struct elf_file *file = loader->search->program->file;
	const GElf_Phdr *segment = elf_file_segment(file, PT_INTERP);
	char path[PATH_MAX] = "";

	if (segment && segment->p_filesz < sizeof(path) &&
	    elf_file_read(file, segment->p_vaddr, path, segment->p_filesz))
		require(loader, 0, path);
}

/* Breadth first, as the loader goes, until the library turns up. */
static void search_needed(struct loader *loader)
{
	const struct library_search *search = loader->search;
	_cleanup_(freep) char *preload = xstrdup(search->preload ?: "");
	size_t before = search->found->count;

	load(loader, search->program, 0);
	for (char *rest = preload, *file; (file = strtok_r(rest, ": ", &rest));)
		require(loader, 0, file);
	if (!search->name)
		require_interpreter(loader);
	for (size_t i = 0;
	     i < loader->loaded.count && (!search->name || search->found->count == before); i++)
		for (size_t j = 0; j < loader->loaded.items[i].dynamic.needed.count; j++)
			require(loader, i, loader->loaded.items[i].dynamic.needed.items[j]);
}

static void consider(struct loader *loader, const char *file, const char *folder)
{
	struct object *object = NULL;

	if (!strstr(file, ".so"))
		return;
	if (!library_name_matches(loader->search->name, file))
		library_seen(loader->search, file);
	else
		object = folder ? try_folder(loader, folder, file) :
				  search_cache(loader, file, true);
	if (object)
		library_add(loader->search, object);
	if (object && folder)
		keep_tuned_builds(loader, folder, file);
}

/* Every version of the library in the first of these folders that has any. */
static void scan_folders(struct loader *loader, const strvec *folders)
{
	size_t before = loader->search->found->count;

	for (size_t i = 0; i < folders->count && loader->search->found->count == before; i++) {
		_cleanup_(closedirp) DIR *listing =
			fetch_answers(loader->search->root, folders->items[i]) ?
				root_list(loader->search->root, folders->items[i]) :
				NULL;

		for (const struct dirent *entry; listing && (entry = readdir(listing));)
			consider(loader, entry->d_name, folders->items[i]);
	}
}

static void loader_deinit(struct loader *loader)
{
	vec_for_each(loaded, &loader->loaded)
		dynamic_deinit(&loaded->dynamic);
	vec_deinit(&loader->loaded);
	vec_deinit(&loader->cache);
	strbuf_deinit(&loader->cache_text);
}

void library_ask_loader(const struct library_search *search)
{
	_cleanup_(loader_deinit) struct loader loader = { search };
	_cleanup_(closep) int fd =
		fetch_answers(search->root, CACHE_PATH) ? root_open(search->root, CACHE_PATH) : -1;
	_cleanup_(strvec_deinit) strvec folders = {}, defaults = {};
	size_t before = search->found->count;

	if (fd >= 0 && !strbuf_read_fd(&loader.cache_text, fd, CACHE_MAX))
		library_cache_parse(&loader.cache, strbuf_str(&loader.cache_text),
				    loader.cache_text.len);
	if (search->program)
		search_needed(&loader);
	if (search->needed_only)
		return;

	own_folders(&loader, 0, &folders);
	if (search->found->count == before)
		scan_folders(&loader, &folders);
	/* The cache is glibc's, so musl is not what this loader means by "c". */
	if (search->found->count == before)
		vec_for_each(entry, &loader.cache)
			if (strnlen(entry->name, NAME_MAX) < NAME_MAX &&
			    !(starts_with(entry->name, "ld-musl-") &&
			      !starts_with(search->name, "ld-")))
				consider(&loader, entry->name, NULL);
	add_folders(&defaults, DEFAULT_FOLDERS, NULL);
	if (search->found->count == before)
		scan_folders(&loader, &defaults);
}
