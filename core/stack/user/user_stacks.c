#include "core/stack/user/user_stacks.h"

#include "core/arch/arch.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/event/loader.h"
#include "core/event/maps.h"
#include "core/stack/user/copy.h"
#include "core/stack/user/kernel_runtimes.h"
#include "core/stack/user/kernel_tables.h"
#include "core/stack/user/live_mem.h"
#include "core/stack/user/locations.h"
#include "core/stack/user/scout.h"
#include "symbols/unwind/unwinder.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/random.h>

#define TRIM_NS (250 * NS_PER_MS)
#define TIDY_NS (60 * NS_PER_SEC)
/* In each of the kernel's tables of the stacks that it has sent, and of threads' latest. */
#define IDS_MAX (1 << 17)
/* Further ones are taken for lost. */
#define GENERATION_STACKS_MAX (1 << 21)

struct cached_frame {
	struct location *location;
	uint64_t addr;
};

/* The stack behind one of the kernel's ids. */
struct cached_stack {
	enum unwind_end end;
	unsigned int count;
	uint64_t id;
	UT_hash_handle hh;
	struct cached_frame frames[]; /* leaf first */
};

struct user_stacks {
	struct user_stacks_options options;
	struct symbolizer *symbolizer;
	struct unwind_tables *tables;
	struct kernel_tables *loaded;
	struct kernel_runtimes runtimes;
	struct orphan scout;
	struct processes *processes;
	struct process_watcher watcher;
	struct location *locations;
	struct cached_stack *now, *before; /* by id: of this generation, and of the last */
	unsigned int generation;
	uint32_t walks; /* by user_stacks_walk() */
	struct timebase timebase;
	uint64_t time, next_trim, next_tidy; /* the stream's */
	int config_fd, sent_fd, latest_fd;

	/* The stack that is being put together. */
	struct user_stack walked;
	struct gaps gaps;
};

/* An id is a hash already. */
static struct cached_stack *cache_find(struct cached_stack *cache, uint64_t id)
{
	struct cached_stack *stack;

	HASH_FIND_BYHASHVALUE(hh, cache, &id, sizeof(id), (unsigned int)id, stack);
	return stack;
}

static void cache_add(struct cached_stack **cache, struct cached_stack *stack)
{
	HASH_ADD_BYHASHVALUE(hh, *cache, id, sizeof(stack->id), (unsigned int)stack->id, stack);
}

static void cached_stack_free(struct cached_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		location_release(stack->frames[i].location);
	free(stack);
}

void user_stacks_configure(struct bpf_object *obj, const struct target *target)
{
	struct bpf_map *latest = bpf_object__find_map_by_name(obj, "unwind_latest");
	int spares = UNWIND_SPARE_WALKS;
	struct bpf_program *program;

	bpf_object__for_each_program(program, obj)
		if (bpf_program__autoload(program) &&
		    !strcmp(bpf_program__section_name(program), "uprobe"))
			spares = UNWIND_SPARE_WALKS_MAX;
	kernel_tables_configure(obj, !target->processes.count);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "unwind_walks"),
				 libbpf_num_possible_cpus() + spares);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "unwind_memos"),
				 libbpf_num_possible_cpus());
	loader_size_hash(bpf_object__find_map_by_name(obj, "unwind_sent"), IDS_MAX);
	if (latest)
		loader_size_hash(latest, IDS_MAX);
}

/* The salt is secret, so that no traced program can make its stack pass for another. */
static int begin_ids(struct user_stacks *stacks)
{
	struct unwind_config config = { .cpu_count = libbpf_num_possible_cpus(),
					.by_address = stacks->options.by_address,
					.lines =
						!!(stacks->options.resolve_flags & RESOLVE_LINES) };

	if (getrandom(&config.salt, sizeof(config.salt), GRND_INSECURE) < 0 ||
	    map_update(stacks->config_fd, &(uint32_t){ 0 }, &config, BPF_ANY))
		return log_errno("cannot set up the unwinder");
	return 0;
}

static void process_changed(struct process_watcher *watcher, struct process *process)
{
	struct user_stacks *stacks = container_of(watcher, struct user_stacks, watcher);

	kernel_runtimes_add_process(&stacks->runtimes, process);
}

int user_stacks_open(struct user_stacks **result, struct bpf_object *obj,
		     const struct target *target, struct stream *stream,
		     const struct user_stacks_options *options)
{
	struct user_stacks *stacks = *result = xnew(struct user_stacks);
	int err;

	stacks->options = *options;
	stacks->symbolizer = symbolizer_new(options->symbolizer_flags |
					    symbolizer_flags_for_run(options->resolve_flags));
	timebase_init(&stacks->timebase);
	stacks->tables = tables_new();
	stacks->config_fd = bpf_object__find_map_fd_by_name(obj, ".data.unwind");
	stacks->sent_fd = bpf_object__find_map_fd_by_name(obj, "unwind_sent");
	stacks->latest_fd = bpf_object__find_map_fd_by_name(obj, "unwind_latest");
	stacks->watcher.changed = process_changed;
	kernel_runtimes_init(&stacks->runtimes, obj);
	if (target->spawn.pid)
		scout_start(&stacks->scout, target, &stacks->runtimes);
	err = begin_ids(stacks) ?: kernel_tables_open(&stacks->loaded, obj, stacks->tables);
	return err   ?:
		       processes_open(&stacks->processes, stacks->symbolizer, target, stream,
				      options->beyond_scope, &stacks->watcher);
}

void user_stacks_expect(struct user_stacks *stacks, const char *path)
{
	struct object *object;

	if (!object_open(stacks->symbolizer, path, &object))
		kernel_runtimes_add_file(&stacks->runtimes, object);
}

void user_stacks_expect_program(struct user_stacks *stacks, char *const *program)
{
	_cleanup_(freep) char *path = program ? spawn_find(program[0]) : NULL;

	if (path)
		user_stacks_expect(stacks, path);
}

void user_stacks_expect_process(struct user_stacks *stacks, pid_t pid)
{
	processes_get(stacks->processes, pid);
}

void user_stacks_free(struct user_stacks *stacks)
{
	if (!stacks)
		return;
	hash_release(stacks->now, cached_stack_free);
	hash_release(stacks->before, cached_stack_free);
	locations_trim(&stacks->locations);
	scout_stop(&stacks->scout);
	kernel_runtimes_deinit(&stacks->runtimes);
	processes_free(stacks->processes);
	kernel_tables_free(stacks->loaded);
	tables_free(stacks->tables);
	symbolizer_free(stacks->symbolizer);
	free(stacks);
}

static const struct cached_stack *find_stack(const struct user_stacks *stacks, uint64_t id)
{
	static const struct cached_stack frameless[] = {
		[UNWIND_ID_NONE] = { UNWIND_COMPLETE },
		[UNWIND_ID_LOST] = { UNWIND_LOST },
		[UNWIND_ID_NO_MEMORY] = { UNWIND_NO_MEMORY },
		[UNWIND_ID_NARROW] = { UNWIND_NARROW },
	};
	const struct cached_stack *stack;

	if (id < ARRAY_SIZE(frameless))
		return &frameless[id];
	stack = cache_find(stacks->now, id) ?: cache_find(stacks->before, id);
	return stack ?: &frameless[UNWIND_ID_LOST];
}

enum unwind_end user_stacks_read(const struct user_stacks *stacks, uint64_t id, struct stack *stack)
{
	const struct cached_stack *found = find_stack(stacks, id);

	stack->user.count = 0;
	stack->truncated = unwind_end_text(found->end);
	for (const struct cached_frame *at = found->frames; at < found->frames + found->count; at++)
		if (stacks->options.defer_jit && location_is_pending(at->location))
			vec_push(&stack->user, { .addr = at->addr, .pending = at->location });
		else
			location_name(at->location, at->addr, &stack->user);
	return found->end;
}

static void add_kernel_frame(struct user_stacks *stacks, const struct unwind_frame *frame)
{
	struct object *object = kernel_tables_object(stacks->loaded, frame->file);
	struct user_frame added = { frame->addr, .flags = frame->is_return ? RESOLVE_RETURN : 0 };

	if (frame->is_marked) {
		added.mark = frame->mark;
		added.position = frame->position;
	} else {
		added.sp = frame->sp;
	}
	if (object && tables_address(stacks->tables, object, frame->offset - frame->is_return,
				     &added.object_addr)) {
		added.object = object;
		added.object_addr += frame->is_return;
	}
	gaps_examine(&stacks->gaps, (struct gap_frame){ added.object, added.object_addr,
							frame->is_return, frame->by_pointer });
	user_stack_push(&stacks->walked, &added);
}

/* The kernel will want the same pages when it gets as far as the host has. */
static void load_pages(struct user_stacks *stacks, size_t first)
{
	for (size_t i = first; i < stacks->walked.count; i++) {
		const struct user_frame *frame = &stacks->walked.frames[i];
		uint64_t inside = frame->object_addr - !!(frame->flags & RESOLVE_RETURN), offset;

		if (frame->object && object_file_offset(frame->object, inside, &offset))
			kernel_tables_load(stacks->loaded, frame->object, offset);
	}
}

/* Under an overlay, stat() may give another device and inode than the kernel's own. */
static bool is_file_of(const struct unwind_file_key *key, const struct object *object)
{
	if (!key->inode)
		return !strcmp(object->path, "[vdso]") &&
		       key->size == (elf_file_is_compat(object->file) ? 4 : 8);
	return object_had_contents(object, key->size,
				   (struct timespec){ (time_t)key->seconds, key->nanoseconds });
}

/*
 * The mapping that the kernel stopped in, if the space agrees with it on what is there. Where that
 * has an object, `*offset` is set to the place in its file.
 */
static const struct mapping *mapping_wanted(const struct space *space,
					    const struct unwind_copy *copy, uint64_t *offset)
{
	uint64_t inside = copy->cursor.pc - copy->cursor.is_return;
	const struct mapping *mapping = space_find(space, inside);
	bool anonymous = copy->key.device == UNWIND_NO_DEVICE;

	if (!mapping || !mapping->object)
		return anonymous ? mapping : NULL;
	if (!object_file_offset(mapping->object, inside - mapping->bias, offset))
		return NULL;
	/* The kernel reports no mremap(), so the space may still have the file itself there. */
	if (anonymous || mapping->moved)
		return mapping;
	return is_file_of(&copy->key, mapping->object) && *offset == copy->offset ? mapping : NULL;
}

/* Is there a file at that address that a live process lets us open, but that is no object? */
static bool is_opaque(const struct space *space, const struct unwind_copy *copy)
{
	const struct mapping *mapping = space_find(space, copy->cursor.pc - copy->cursor.is_return);

	return mapping && mapping->path && !mapping->object;
}

/* Finish the kernel's walk, and give it the tables to get as far by itself next time. */
static enum unwind_end add_copied_frames(struct user_stacks *stacks, struct process *process,
					 const struct unwind_copy *copy)
{
	_cleanup_(lazy_mem_deinit) struct lazy_mem live = lazy_mem_of(process->pid, process->space);
	const struct space *space = process->space;
	struct user_stack *stack = &stacks->walked;
	size_t walked = stack->count;
	uint64_t offset = 0;
	const struct mapping *mapping = mapping_wanted(space, copy, &offset);
	struct object *object;
	struct copy_mem mem;

	if (!mapping && process_reread(process)) {
		mapping = mapping_wanted(space, copy, &offset);
		if (!mapping && is_opaque(space, copy))
			kernel_tables_link(stacks->loaded, &copy->key, NULL, 0);
	}
	if (!mapping && !is_opaque(space, copy)) {
		user_stack_push(stack, &(struct user_frame){ copy->cursor.pc });
		return UNWIND_NO_FILE;
	}
	object = mapping ? mapping->object : NULL;

	copy_mem_init(&mem, copy, space);
	unwinder_resume(stacks->tables, &stacks->gaps, &mem.mem, &live.mem, &copy->cursor, stack);
	load_pages(stacks, walked);
	if (object)
		kernel_tables_load(stacks->loaded, object, offset);
	if (mapping)
		kernel_tables_link(stacks->loaded, &copy->key, object,
				   object ? offset - copy->offset : 0);
	return stack->end;
}

static struct location *locate(struct user_stacks *stacks, struct process *process,
			       const struct user_frame *frame, uint64_t addr)
{
	struct location_spec spec = { frame->object, NULL, frame->object_addr,
				      frame->flags | stacks->options.resolve_flags };

	if (frame->method)
		return locations_add_named(&stacks->locations, frame, spec.flags);
	if (!spec.object)
		spec = (struct location_spec){ NULL, process, addr, spec.flags,
					       stacks->generation };
	return locations_add(&stacks->locations, &spec);
}

/* Of the stack that has been put together. */
static void cache_frames(struct user_stacks *stacks, struct process *process, uint64_t id)
{
	const struct user_stack *walked = &stacks->walked;
	struct cached_stack *stack =
		xmalloc(sizeof(*stack) + walked->count * sizeof(*stack->frames));

	*stack = (struct cached_stack){ .end = walked->end, .count = walked->count, .id = id };
	for (size_t i = 0; i < walked->count; i++) {
		const struct user_frame *frame = &walked->frames[i];
		uint64_t addr = frame->addr == UNWIND_NO_POINTER ? 0 : frame->addr;

		stack->frames[i] =
			(struct cached_frame){ locate(stacks, process, frame, addr), addr };
		location_hold(stack->frames[i].location);
	}
	cache_add(&stacks->now, stack);
}

static void define_stack(struct user_stacks *stacks, const struct unwind_event *event)
{
	struct process *process = processes_get(stacks->processes, event->pid);
	enum unwind_end end = event->end;

	stacks->walked.count = 0;
	stacks->gaps = (struct gaps){ process->space };
	for (size_t i = 0; i < event->frame_count; i++)
		add_kernel_frame(stacks, &event->frames[i]);
	if (end == UNWIND_GOING)
		end = add_copied_frames(stacks, process,
					(const void *)&event->frames[event->frame_count]);
	stacks->walked.end = gaps_end(&stacks->gaps, end);
	kernel_runtimes_interleave(&stacks->runtimes, process, event->id,
				   stacks->options.resolve_flags & RESOLVE_LINES, &stacks->walked);
	cache_frames(stacks, process, event->id);
}

uint64_t user_stacks_walk(struct user_stacks *stacks, pid_t pid, pid_t tid,
			  const struct user_thread *thread)
{
	struct process *process = processes_get(stacks->processes, pid);
	/* The kernel's ids have the top bit set. */
	uint64_t id = 1ULL << 32 | stacks->walks++;
	struct live_mem mem;

	live_mem_init(&mem, tid, process->space);
	unwinder_walk(stacks->tables, process->space, &mem.mem, thread, &stacks->walked);
	/* Its latest mappings may still be in the stream. */
	if (stacks->walked.end != UNWIND_COMPLETE && process_reread(process))
		unwinder_walk(stacks->tables, process->space, &mem.mem, thread, &stacks->walked);
	live_mem_deinit(&mem);
	load_pages(stacks, 0);
	cache_frames(stacks, process, id);
	return id;
}

/* Name what was seen in the files that nothing maps any more, so that they can be closed. */
static void trim(struct user_stacks *stacks, const struct record *record)
{
	stacks->next_trim = record->time + TRIM_NS;
	processes_age(stacks->processes, record->time);
	if (!tables_trim(stacks->tables, stacks->symbolizer))
		return;
	kernel_tables_retire(stacks->loaded, record->time, timebase_now(&stacks->timebase));
	locations_trim(&stacks->locations);
}

bool user_stacks_feed(struct user_stacks *stacks, const struct record *record)
{
	const struct unwind_event *event = record->data;

	stacks->time = record->time;
	stacks->next_tidy = stacks->next_tidy ?: record->time + TIDY_NS;
	if (record->time >= stacks->next_trim)
		trim(stacks, record);
	if (record->kind == RECORD_SIDEBAND) {
		processes_feed(stacks->processes, record);
		return true;
	}
	if (record->kind != RECORD_EVENT)
		return false;
	if (event->event.kind != UNWIND_EVENT_KIND)
		return kernel_runtimes_feed(&stacks->runtimes, &stacks->symbolizer->methods,
					    record);
	if (HASH_COUNT(stacks->now) < GENERATION_STACKS_MAX && !cache_find(stacks->now, event->id))
		define_stack(stacks, event);
	return true;
}

bool user_stacks_tidy_is_due(const struct user_stacks *stacks)
{
	return stacks->time > stacks->next_tidy;
}

void user_stacks_keep(struct user_stacks *stacks, uint64_t id)
{
	struct cached_stack *stack =
		cache_find(stacks->now, id) ? NULL : cache_find(stacks->before, id);

	if (!stack)
		return;
	HASH_DEL(stacks->before, stack);
	cache_add(&stacks->now, stack);
}

/* A thread can wait in a call for days, and the call's event with it. */
static void keep_latest(struct user_stacks *stacks)
{
	_cleanup_(vec_deinitp) pidvec tids = {};
	uint64_t id;

	for (pid_t tid, *last = NULL; !bpf_map_get_next_key(stacks->latest_fd, last, &tid);
	     last = &tids.items[tids.count - 1])
		vec_push(&tids, tid);
	vec_for_each(tid, &tids) {
		if (!map_lookup(stacks->latest_fd, tid, &id))
			user_stacks_keep(stacks, id);
		if (!procfs_is_alive(*tid))
			map_delete(stacks->latest_fd, tid);
	}
}

/* The map also has ids that we had no room for. One of the new generation is merely sent again. */
static void forget_sent(void *context, const void *id, const void *unused)
{
	const struct user_stacks *stacks = context;

	map_delete(stacks->sent_fd, id);
}

void user_stacks_tidy(struct user_stacks *stacks)
{
	stacks->next_tidy = MAX(stacks->time, timebase_now(&stacks->timebase)) + TIDY_NS;
	if (begin_ids(stacks))
		return;
	map_for_each(stacks->sent_fd, sizeof(uint64_t), sizeof(bool), forget_sent, stacks);
	methods_age(&stacks->symbolizer->methods);
	if (stacks->latest_fd >= 0)
		keep_latest(stacks);
	hash_release(stacks->before, cached_stack_free);
	stacks->before = TAKE_PTR(stacks->now);
	stacks->generation++;
	kernel_tables_renew(stacks->loaded);
	locations_trim(&stacks->locations);
}
