#include "cmd/stacks/probe/user/library.h"

#include "cmd/stacks/probe/user/wrappers.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/event/cgroup.h"
#include "core/event/spawn.h"
#include "symbols/process.h"
#include "symbols/space.h"

#include <limits.h>
#include <paths.h>

struct object *libraries_program_of(const struct libraries *libraries, pid_t thread)
{
	_cleanup_(freep) char *path = xasprintf("/proc/%d/exe", thread);
	struct library_search search = { libraries->symbolizer };
	struct object *program;

	return library_open(&search, path, &program) ? NULL : program;
}

static void add_path(struct libraries *libraries, const struct library_search *search,
		     const char *path)
{
	struct object *object;
	int err = library_open(search, path, &object);

	if (!err)
		library_add(search, object);
	else if (err != -ENOENT)
		libraries->error = err;
}

/* A name such as "curl" is both a library and a program. The function's name will decide. */
static void add_program(struct libraries *libraries, const struct library_search *search)
{
	_cleanup_(freep) char *path = spawn_find(search->name);

	if (path)
		add_path(libraries, search, path);
}

static const char *variable_of(const struct strbuf *environment, const char *prefix)
{
	const char *value = NULL;

	for (size_t at = 0; at < environment->len && !value;
	     at += strlen(environment->data + at) + 1)
		value = after_prefix(environment->data + at, prefix);
	return value;
}

/* `path` is the program's, or NULL. The search points into `environment`. */
static void prepare_launch(struct library_search *search, const char *path,
			   struct strbuf *environment)
{
	if (path && library_open(search, path, &search->program))
		search->program = NULL;
	/* Under setcap, getenv() hides these two from us, but the program gets them. */
	strbuf_read_file(environment, "/proc/self/environ", SIZE_MAX / 2);
	strbuf_str(environment);
	search->library_path = variable_of(environment, "LD_LIBRARY_PATH=");
	search->preload = variable_of(environment, "LD_PRELOAD=");
}

static void find_for_launch(struct libraries *libraries, struct library_search *search,
			    const char *program)
{
	_cleanup_(freep) char *path = program ? spawn_find(program) : NULL;
	_cleanup_(strbuf_deinit) struct strbuf environment = {};

	if (strchr(search->name, '/')) {
		add_path(libraries, search, search->name);
		return;
	}
	prepare_launch(search, path, &environment);
	/* Some builds of python3 are a stub around libpython3, and others have no use for it. */
	search->needed_only = search->program && !strcmp(basename(path), search->name);
	if (search->needed_only)
		library_add(search, search->program);
	library_ask_loader(search);
	if (!search->needed_only)
		add_program(libraries, search);
	if (search->program)
		library_seen(search, basename(path));
}

/* Add the mapped files that have this path, or that `search->name` stands for if it is NULL. */
static bool add_mapped(const struct library_search *search, const struct space *space,
		       const char *path)
{
	bool any = false;

	vec_for_each(mapping, space_mappings(space)) {
		if (!mapping->object || *mapping->path == '[')
			continue;
		if (path ? !strcmp(mapping->path, path) :
			   library_name_matches(search->name, basename(mapping->path))) {
			library_add(search, mapping->object);
			any = true;
		} else {
			library_seen(search, basename(mapping->path));
		}
	}
	return any;
}

/* A path means the file that was mapped from it, even if an upgrade has since put another there. */
static bool find_path_in_process(struct libraries *libraries, struct library_search *search,
				 const struct space *space)
{
	_cleanup_(freep) char *here = getcwd(NULL, 0);
	const char *name = after_prefix(search->name, "./") ?: search->name;
	_cleanup_(freep) char *path =
		*name == '/' ? xstrdup(name) : xasprintf("%s/%s", here ?: "", name);
	struct object *object;

	if (add_mapped(search, space, path))
		return true;
	if (*name != '/' || library_open(search, path, &object)) {
		search->root = NULL;
		if (library_open(search, path, &object)) {
			add_path(libraries, search, path);
			return false;
		}
	}
	if (add_mapped(search, space, object->path))
		return true;
	library_add(search, object);
	return false;
}

static void find_in_space(struct libraries *libraries, struct library_search search,
			  struct space *space, pid_t pid)
{
	_cleanup_(strbuf_deinit) struct strbuf environment = {};
	pid_t thread = process_live_thread(pid);
	int err = space_read_maps(space) ?:
			  root_of_process(&search.symbolizer->roots, thread, &search.root);

	if (err) {
		libraries->error = err;
		return;
	}
	/* Nothing trims this symbolizer, so the root stays known without our reference. */
	root_release(search.root);
	if (strchr(search.name, '/')) {
		if (!find_path_in_process(libraries, &search, space))
			libraries->not_loaded = pid;
		return;
	}
	if (add_mapped(&search, space, NULL))
		return;

	procfs_read(thread, "environ", &environment);
	search.library_path = variable_of(&environment, "LD_LIBRARY_PATH=");
	search.program = libraries_program_of(libraries, thread);
	library_ask_loader(&search);
	add_program(libraries, &search);
	vec_for_each(object, search.found)
		if (add_mapped(&search, space, (*object)->path))
			return;
	libraries->not_loaded = pid;
}

static void find_in_process(struct libraries *libraries, struct library_search search, pid_t pid)
{
	_cleanup_(space_freep) struct space *space = space_new(search.symbolizer, pid);

	find_in_space(libraries, search, space, pid);
	vec_for_each(mapping, space_mappings(space))
		vec_for_each(object, search.found)
			if (mapping->moved && mapping->object == *object)
				libraries->moved = pid;
}

/* The processes of the scope that were not named: their descendants, or a cgroup's. */
static void list_others(const struct target_options *scope, pidvec *pids)
{
	_cleanup_(vec_deinitp) pidvec tids = {};
	_cleanup_(closep) int cgroup = -1;

	if (scope->children) {
		vec_for_each(pid, &scope->pids)
			vec_push(&tids, *pid);
		procfs_add_descendants(&tids);
	}
	if (scope->cgroup && !scope->program && !scope->pids.count)
		cgroup = cgroup_open(scope->cgroup);
	if (cgroup >= 0)
		cgroup_list_threads(cgroup, &tids);
	vec_for_each(tid, &tids)
		if (*tid && !pidvec_has(&scope->pids, *tid) && procfs_process_of(*tid) == *tid)
			vec_push(pids, *tid);
}

/* These need not use the library, and may end meanwhile. Those in a container have their own. */
static void find_in_others(struct libraries *libraries, struct library_search search,
			   const struct target_options *scope)
{
	_cleanup_(vec_deinitp) pidvec pids = {};
	pid_t not_loaded = libraries->not_loaded;
	int error = libraries->error;

	list_others(scope, &pids);
	vec_for_each(pid, &pids) {
		libraries->error = libraries->not_loaded = 0;
		find_in_process(libraries, search, *pid);
		if (!libraries->error && !libraries->not_loaded)
			not_loaded = 0;
	}
	libraries->error = error;
	libraries->not_loaded = not_loaded;
}

static void find(struct libraries *libraries, const char *name, const struct target_options *scope)
{
	struct library_search search = { libraries->symbolizer, name, &libraries->objects,
					 &libraries->seen };

	libraries->objects.count = 0;
	libraries->not_loaded = 0;
	vec_for_each(pid, &scope->pids)
		find_in_process(libraries, search, *pid);
	find_in_others(libraries, search, scope);
	if (scope->program || !scope->pids.count)
		find_for_launch(libraries, &search, scope->program ? scope->program[0] : NULL);
}

/* glibc 2.34 moved these into libc and left stubs; musl never had them. */
static bool moved_to_libc(const struct libraries *libraries, const char *name)
{
	static const char *const moved[] = { "libpthread.so.0", "libdl.so.2", "librt.so.1",
					     "libutil.so.1", "libanl.so.1" };
	bool listed = false;

	for (size_t i = 0; i < ARRAY_SIZE(moved); i++)
		listed |= library_name_matches(name, moved[i]);
	if (!listed || !libraries->objects.count)
		return listed;
	vec_for_each(symbol, &object_symtab(libraries->objects.items[0])->symbols)
		if (strstr(symbol->name, "_version_placeholder"))
			return true;
	return false;
}

bool libraries_find(struct libraries *libraries, const char *name,
		    const struct target_options *scope, unsigned int symbolizer_flags)
{
	*libraries = (struct libraries){ symbolizer_new(symbolizer_flags) };
	scope = scope ?: &(const struct target_options){};
	find(libraries, name, scope);
	if (moved_to_libc(libraries, name)) {
		find(libraries, "c", scope);
		libraries->in_libc = true;
	}
	return libraries->objects.count;
}

static void add_all_mapped(const struct library_search *search, pid_t pid)
{
	_cleanup_(space_freep) struct space *space = space_new(search->symbolizer, pid);

	if (space_read_maps(space))
		return;
	vec_for_each(mapping, space_mappings(space))
		if (mapping->object && *mapping->path != '[')
			library_add(search, mapping->object);
}

/* Probes that came only once it had been seen would miss its first calls. */
static void add_wrapped(struct library_search search, char *const *argv)
{
	_cleanup_(wrapped_deinit) struct wrapped wrapped;

	wrapped_find(&wrapped, argv);
	if (wrapped.path && !library_open(&search, wrapped.path, &search.program))
		library_add(&search, search.program);
	search.preload = wrapped.preload ?: search.preload;
	search.library_path = wrapped.library_path ?: search.library_path;
	if (search.program)
		library_ask_loader(&search);
}

void libraries_find_all(struct libraries *libraries, const struct target_options *scope,
			unsigned int symbolizer_flags)
{
	_cleanup_(freep) char *path = scope->program ? spawn_find(scope->program[0]) : NULL;
	_cleanup_(strbuf_deinit) struct strbuf environment = {};
	_cleanup_(vec_deinitp) pidvec pids = {};
	struct library_search search;

	*libraries = (struct libraries){ symbolizer_new(symbolizer_flags) };
	search = (struct library_search){ libraries->symbolizer, NULL, &libraries->objects };
	vec_for_each(pid, &scope->pids)
		vec_push(&pids, *pid);
	list_others(scope, &pids);
	vec_for_each(pid, &pids)
		add_all_mapped(&search, *pid);
	if (scope->pids.count && !scope->program)
		return;
	prepare_launch(&search, path, &environment);
	/* A script's interpreter, or a program that is yet to come, is taken for the shell. */
	if (!search.program && library_open(&search, _PATH_BSHELL, &search.program))
		return;
	search.needed_only = true;
	library_add(&search, search.program);
	library_ask_loader(&search);
	if (scope->program)
		add_wrapped(search, scope->program);
}

static int explain_absence(const struct libraries *libraries, const char *name)
{
	_cleanup_(near_deinit) struct near near = { .word = name };
	int err = libraries->error;

	if (err == -ENOEXEC || err == -ENODEV)
		return log_error(
			err,
			"'%s' is not %s. Name the compiled program or library that holds the code.",
			name,
			err == -ENODEV ? "a regular file" : "an ELF file, but perhaps a script");
	if (err == -ETIMEDOUT)
		return log_error(err, "cannot read '%s': its file system does not answer.", name);
	if (err == -ESRCH)
		return log_error(
			err, "cannot look for '%s': the process has gone, or is a kernel thread.",
			name);
	if (err)
		return log_error(err, "cannot look for '%s': %s.%s", name, strerror(-err),
				 geteuid() ? " Run as root." : "");
	if (strchr(name, '/'))
		return log_error(-ENOENT, "there is no file '%s'. Check the path.", name);
	vec_for_each(seen, &libraries->seen)
		near_offer(&near, *seen);
	return log_error(
		-ENOENT, "found no library or program called '%s'.%s", name,
		near.count ? near_hint(&near) :
			     " Give its path. For the kernel, write FUNCTION or t:CATEGORY:EVENT.");
}

int libraries_explain(const struct libraries *libraries, const char *name)
{
	if (!libraries->objects.count)
		return explain_absence(libraries, name);
	if (libraries->in_libc)
		log_note("the functions of '%s' are in the C library here: using %s", name,
			 libraries->objects.items[0]->path);
	if (libraries->moved)
		log_note(
			"process %d has moved code of '%s' to other memory, where no probe can be placed. Use --sample, or probe what that code calls.",
			libraries->moved, name);
	if (libraries->not_loaded)
		log_note("process %d has not loaded '%s'; its calls will count if it loads %s",
			 libraries->not_loaded, name, libraries->objects.items[0]->path);
	return 0;
}

void libraries_deinit(struct libraries *libraries)
{
	vec_deinit(&libraries->objects);
	strvec_deinit(&libraries->seen);
	symbolizer_free(TAKE_PTR(libraries->symbolizer));
}
