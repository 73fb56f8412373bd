#include "symbols/space.h"

#include "core/base/text.h"
#include "core/os/procfs.h"
#include "symbols/jit.h"
#include "symbols/moved.h"
#include "symbols/perfmap.h"
#include "symbols/process.h"

struct space {
	struct symbolizer *symbolizer;
	uint64_t id;
	pid_t pid;
	mappingvec mappings;
	struct root *root;
	uint32_t program; /* the id of the first object that was mapped after an exec, or 0 */
	bool just_executed, jit_omits_pointers;
	struct jit *jit;
	bool root_is_current; /* it was looked up since the last exec */

	/* Looked up once the process has code outside any object. */
	struct process_identity identity;
	bool identified;
	struct root *pinned;
	struct perf_map *perf_map;
	struct stat perf_map_status;
	bool perf_map_is_current, ended;
};

static void mapping_hold(const struct mapping *mapping)
{
	if (mapping->object)
		mapping->object->mappings++;
	path_hold(mapping->path);
}

static void mapping_release(const struct space *space, const struct mapping *mapping)
{
	if (mapping->object && !--mapping->object->mappings)
		mapping->object->last_use = ++space->symbolizer->uses;
	path_release(mapping->path);
}

struct space *space_new(struct symbolizer *symbolizer, pid_t pid)
{
	struct space *space = xnew(struct space);

	space->symbolizer = symbolizer;
	space->id = ++symbolizer->uses;
	space->pid = pid;
	return space;
}

struct space *space_after_exec(const struct space *space)
{
	struct space *next = space_new(space->symbolizer, space->pid);

	next->root = root_hold(space->root);
	next->just_executed = true;
	return next;
}

struct space *space_copy(const struct space *space, pid_t pid)
{
	struct space *copy = space_after_exec(space);

	copy->pid = pid;
	copy->program = space->program;
	copy->jit = space->jit;
	copy->just_executed = space->just_executed;
	copy->jit_omits_pointers = space->jit_omits_pointers;
	vec_for_each(mapping, &space->mappings) {
		mapping_hold(mapping);
		vec_push(&copy->mappings, *mapping);
	}
	return copy;
}

void space_free(struct space *space)
{
	if (!space)
		return;
	vec_for_each(mapping, &space->mappings)
		mapping_release(space, mapping);
	vec_deinit(&space->mappings);
	perf_map_free(space->perf_map);
	space_leave_root(space);
	root_release(space->root);
	free(space);
}

void space_leave_root(struct space *space)
{
	root_unpin(TAKE_PTR(space->pinned));
}

void space_end(struct space *space)
{
	size_t kept = 0;

	vec_for_each(mapping, &space->mappings) {
		if (mapping->object)
			mapping_release(space, mapping);
		else
			space->mappings.items[kept++] = *mapping;
	}
	space->mappings.count = kept;
	space_leave_root(space);
	root_release(TAKE_PTR(space->root));
	space->ended = true;
}

const mappingvec *space_mappings(const struct space *space)
{
	return &space->mappings;
}

static size_t first_ending_after(const struct space *space, uint64_t addr)
{
	return partition_point(i, space->mappings.count, space->mappings.items[i].end <= addr);
}

const struct mapping *space_overlap(const struct space *space, uint64_t start, uint64_t end)
{
	size_t at = first_ending_after(space, start);

	if (at < space->mappings.count && space->mappings.items[at].start < end)
		return &space->mappings.items[at];
	return NULL;
}

const struct mapping *space_find(const struct space *space, uint64_t addr)
{
	return space_overlap(space, addr, addr + 1);
}

static struct mapping *insert(struct space *space, size_t at, struct mapping mapping)
{
	struct mapping *slot;

	vec_push(&space->mappings, mapping);
	slot = &space->mappings.items[at];
	memmove(slot + 1, slot, (space->mappings.count - 1 - at) * sizeof(*slot));
	*slot = mapping;
	mapping_hold(slot);
	return slot;
}

/* Make sure that no mapping spans `addr`, and return the index of the first one from there. */
static size_t split(struct space *space, uint64_t addr)
{
	size_t at = first_ending_after(space, addr);
	struct mapping upper;

	if (at == space->mappings.count || space->mappings.items[at].start >= addr)
		return at;
	upper = space->mappings.items[at];
	space->mappings.items[at].end = upper.start = addr;
	insert(space, at + 1, upper);
	return at + 1;
}

void space_remove(struct space *space, uint64_t start, uint64_t end)
{
	struct mapping *items;
	size_t first, after;

	if (start >= end || !space_overlap(space, start, end))
		return;
	first = split(space, start);
	after = split(space, end);
	items = space->mappings.items;
	for (size_t i = first; i < after; i++)
		mapping_release(space, &items[i]);
	memmove(items + first, items + after, (space->mappings.count - after) * sizeof(*items));
	space->mappings.count -= after - first;
}

/* Returns a thread through which /proc shows the process, or 0 if it has gone. */
static pid_t update_root(struct space *space)
{
	pid_t thread = process_live_thread(space->pid);
	struct root *root;

	space->root_is_current = true;
	if (thread && !root_of_process(&space->symbolizer->roots, thread, &root))
		root_release(TAKE(space->root, root));
	return thread;
}

static void identify(struct space *space)
{
	if (!TAKE(space->identified, true) && process_identify(space->pid, &space->identity))
		space->identity =
			(struct process_identity){ space->root ? 0 : space->pid, geteuid(),
						   space->symbolizer->started };
}

/* False if more of the file is wanted. */
static bool read_perf_map(struct space *space, const char *path)
{
	struct fetch fetch = { .status = space->perf_map_status };
	_cleanup_(closep) int fd =
		fetch_perf_map(&fetch, space->root, path, &space->identity,
			       space->perf_map ? perf_map_wants(space->perf_map) : 0);

	if (fd < 0)
		return true;
	space->perf_map = space->perf_map ?: perf_map_new(path);
	if (!perf_map_read(space->perf_map, fd, fetch.status.st_size))
		return false;
	space->perf_map_status = fetch.status;
	return true;
}

void space_read_jit_names(struct space *space)
{
	char path[32];

	space->perf_map_is_current = true;
	if (space->ended)
		return;
	identify(space);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", space->identity.own_pid);
	if (!read_perf_map(space, path))
		read_perf_map(space, path);
}

void space_expect_jit_names(struct space *space)
{
	space->perf_map_is_current = false;
}

/* A JIT may write its names as it exits, and its container goes with it. */
static void note_jit(struct space *space)
{
	if (space->identified)
		return;
	identify(space);
	if (space->root && root_pin(space->root))
		space->pinned = space->root;
	else if (space->root)
		space_read_jit_names(space);
	space_expect_jit_names(space);
}

/* Neighbouring segments may share a page of the file, so it is the executable one that counts. */
static bool find_bias(const struct object *object, const struct mapping_info *info, uint64_t *bias)
{
	const GElf_Phdr *best = NULL;

	vec_for_each(segment, &object->file->segments)
		if (segment->p_type == PT_LOAD &&
		    info->offset < segment->p_offset + segment->p_filesz &&
		    segment->p_offset < info->offset + (info->end - info->start) &&
		    (!best || (segment->p_flags & ~best->p_flags & PF_X)))
			best = segment;
	if (best)
		*bias = info->start - info->offset + best->p_offset - best->p_vaddr;
	return best;
}

/* The file of a mapping, or NULL. */
static struct object *open_mapped(struct space *space, const struct mapping_info *info)
{
	struct object *object = symbolizer_known(space->symbolizer, info);
	pid_t thread;

	if (object)
		return object;
	thread = update_root(space);
	return symbolizer_open_mapped(space->symbolizer, thread, space->root, info);
}

static struct mapping describe(struct space *space, const struct mapping_info *info)
{
	struct symbolizer *symbolizer = space->symbolizer;
	struct mapping mapping = { info->start, info->end, info->start - info->offset };
	bool is_vdso = !strcmp(info->path, "[vdso]");
	struct object *object = NULL;

	if (!space->root_is_current)
		update_root(space);
	if (is_vdso)
		object = symbolizer_vdso(symbolizer, space->pid, info);
	else if (info->inode)
		object = open_mapped(space, info);
	if (is_vdso || info->inode)
		mapping.path = symbolizer_keep_path(symbolizer, info->path,
						    process_path_length(info->path));
	if (object && find_bias(object, info, &mapping.bias))
		mapping.object = object;
	else if (strcmp(info->path, "[vsyscall]") && strcmp(info->path, "[uprobes]"))
		note_jit(space);
	if (mapping.object && !space->jit)
		space->jit = jit_of_file(mapping.path);
	if (mapping.path && !strcmp(basename(mapping.path), "libjvm.so"))
		space->jit_omits_pointers =
			!process_has_java_option(space->pid, "-XX:+PreserveFramePointer") ||
			process_has_java_option(space->pid, "-XX:-PreserveFramePointer");
	return mapping;
}

bool space_find_runtimes(const struct space *space, const struct mapping *found[RUNTIME_KINDS])
{
	bool any = false;

	for (size_t kind = 0; kind < RUNTIME_KINDS; kind++)
		found[kind] = NULL;
	vec_for_each(mapping, &space->mappings) {
		struct runtime *runtime = mapping->object ? object_runtime(mapping->object) : NULL;

		if (runtime && !found[runtime->ops->kind])
			found[runtime->ops->kind] = mapping;
		any = any || runtime;
	}
	return any;
}

void space_interleave(const struct space *space, struct runtime_thread thread,
		      struct user_stack *stack)
{
	const struct mapping *mappings[RUNTIME_KINDS];

	space_find_runtimes(space, mappings);
	thread.methods = &space->symbolizer->methods;
	thread.space_id = space->id;
	for (size_t kind = 0; kind < RUNTIME_KINDS; kind++) {
		if (!mappings[kind])
			continue;
		thread.bias = mappings[kind]->bias;
		runtime_interleave(object_runtime(mappings[kind]->object), &thread, stack);
	}
}

bool space_jit_omits_pointers(const struct space *space)
{
	return space->jit_omits_pointers;
}

static struct mapping *put(struct space *space, const struct mapping_info *info)
{
	struct mapping mapping = describe(space, info), *added;

	space_remove(space, info->start, info->end);
	added = insert(space, first_ending_after(space, info->start), mapping);
	path_release(mapping.path);
	return added;
}

static void replace(const struct space *space, struct mapping *mapping, struct mapping moved)
{
	moved.path = moved.object->path;
	mapping_hold(&moved);
	mapping_release(space, mapping);
	*mapping = moved;
}

/* Give the program its code back, wherever that has no file. */
static void find_moved_program(struct space *space)
{
	pid_t thread = process_live_thread(space->pid);
	_cleanup_(freep) char *path = xasprintf("/proc/%d/exe", thread);
	struct object *object = NULL;
	uint64_t start, end;

	if (procfs_stat(thread, PROCFS_START_CODE, &start) ||
	    procfs_stat(thread, PROCFS_END_CODE, &end))
		return;
	vec_for_each(mapping, &space->mappings) {
		struct mapping moved = *mapping;

		if (mapping->object || mapping->start >= end || mapping->end <= start)
			continue;
		if (!object && symbolizer_open(space->symbolizer, NULL, path, &object))
			return;
		if (moved_from_program(object, start, &moved))
			replace(space, mapping, moved);
	}
}

typedef VEC(struct mapping_info) partvec;

/* A file that is mapped only to be read may lie beside a JIT's code by chance. */
static bool was_loaded(const partvec *files, const struct mapping_info *part,
		       const struct mapping *moved)
{
	vec_for_each(other, files)
		if (other->device == part->device && other->inode == part->inode &&
		    moved_has_data_in(moved, other))
			return true;
	return false;
}

/* Likewise for the file of `part`, and the mappings that run on from it in one direction. */
static void find_moved_beside(struct space *space, const partvec *files,
			      const struct mapping_info *part, bool upwards)
{
	uint64_t edge = upwards ? part->end : part->start - 1;
	struct object *object = NULL;
	struct mapping *mapping;

	while ((mapping = (struct mapping *)space_find(space, edge)) && !mapping->object) {
		struct mapping moved = *mapping;

		object = object ?: open_mapped(space, part);
		if (!object || !moved_from_beside(object, part, &moved) ||
		    !was_loaded(files, part, &moved))
			return;
		replace(space, mapping, moved);
		edge = upwards ? moved.end : moved.start - 1;
	}
}

int space_read_maps(struct space *space)
{
	_cleanup_(process_maps_deinit) struct process_maps maps = {};
	_cleanup_(vec_deinitp) partvec files = {};
	_cleanup_(space_freep) struct space *before = NULL;
	struct mapping_info info;
	int err = process_maps_read(&maps, space->pid);
	bool has_strays = false;

	if (err)
		return err;
	/* Meanwhile its objects still count as mapped. */
	before = space_copy(space, 0);
	space_remove(space, 0, UINT64_MAX);
	space->root_is_current = space->just_executed = false;
	while (process_maps_next_any(&maps, &info)) {
		if (info.inode && !info.shared)
			vec_push(&files, info);
		if (info.executable && info.start < info.end && !put(space, &info)->object)
			has_strays |= *info.path != '[' || starts_with(info.path, "[anon");
	}
	if (!has_strays)
		return 0;
	find_moved_program(space);
	vec_for_each(part, &files) {
		find_moved_beside(space, &files, part, true);
		find_moved_beside(space, &files, part, false);
	}
	return 0;
}

const struct mapping *space_add(struct space *space, const struct mapping_info *info)
{
	const struct mapping *under = space_overlap(space, info->start, info->end);
	struct mapping former = under ? *under : (struct mapping){}, moved, *added;

	if (info->start >= info->end)
		return NULL;
	added = put(space, info);
	if (added->object && space->just_executed)
		space->program = added->object->id;
	space->just_executed = false;
	if (added->object || !former.object)
		return added;
	/* Its code has moved, or it was unloaded, which nothing reports. A program never is. */
	moved = *added;
	if (former.object->id == space->program && moved_from(former.object, former.bias, &moved))
		replace(space, added, moved);
	else
		space_read_maps(space);
	return space_find(space, info->start);
}

size_t space_resolve(struct space *space, uint64_t addr, unsigned int flags, struct frame *out,
		     size_t max)
{
	uint64_t inside = addr - !!(flags & RESOLVE_RETURN);
	const struct mapping *mapping = space_find(space, inside);

	if (mapping && mapping->object) {
		size_t count =
			object_resolve(mapping->object, addr - mapping->bias, flags, out, max);

		for (size_t i = 0; i < count; i++) {
			out[i].addr = addr;
			out[i].object = mapping->path;
		}
		return count;
	}

	out[0] = (struct frame){ .addr = addr };
	if (mapping && !space->perf_map_is_current)
		space_read_jit_names(space);
	if (mapping && space->jit && !space->perf_map)
		jit_note_unnamed(space->jit);
	if (space->perf_map && perf_map_find(space->perf_map, inside, out)) {
		out->offset += addr - inside;
	} else if (mapping && mapping->path) {
		out->object = mapping->path;
		out->offset = out->object_offset = addr - mapping->bias;
	}
	return 1;
}
