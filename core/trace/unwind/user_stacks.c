#include "core/trace/unwind/user_stacks.h"

#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/trace/unwind/copy.h"
#include "core/trace/unwind/kernel_tables.h"
#include "symbols/unwind/unwinder.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/random.h>
#include <sys/stat.h>

#define TIDY_NS (60 * NS_PER_SEC)
/* Further ones are taken for lost. */
#define ERA_STACKS_MAX (1 << 21)

struct stack_entry {
	uint64_t id;
	UT_hash_handle hh;
	struct known_stack stack;
	struct site *sites[];
};

struct era {
	struct stack_entry *stacks;
	struct site *sites;
};

struct user_stacks {
	struct user_stacks_options options;
	struct symbolizer *symbolizer;
	struct unwinder *unwinder;
	struct unwind_tables *tables;
	struct kernel_tables *loaded;
	struct processes *processes;
	struct era now, before;
	uint64_t time, next_tidy; /* the stream's */
	int config_fd, sent_fd;

	/* The stack that is being put together. */
	VEC(struct site *) sites;
	struct user_stack rest;
};

void user_stacks_configure(struct bpf_object *obj, const struct target *target)
{
	kernel_tables_configure(obj, !target->processes.count);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "unwind_walks"),
				 libbpf_num_possible_cpus() + UNWIND_SPARE_WALKS);
}

/* The salt is secret, so that no traced program can make its stack pass for another. */
static int begin_ids(const struct user_stacks *stacks)
{
	struct unwind_config config = { .cpu_count = libbpf_num_possible_cpus(),
					.by_address = stacks->options.by_address };

	if (getrandom(&config.salt, sizeof(config.salt), GRND_INSECURE) < 0 ||
	    bpf_map_update_elem(stacks->config_fd, &(uint32_t){ 0 }, &config, BPF_ANY))
		return log_errno("cannot set up the unwinder");
	return 0;
}

int user_stacks_open(struct user_stacks **result, struct bpf_object *obj,
		     const struct target *target, const struct stream *stream,
		     const struct user_stacks_options *options)
{
	struct user_stacks *stacks = *result = xnew(struct user_stacks);
	int err;

	stacks->options = *options;
	stacks->symbolizer = symbolizer_new(options->symbolizer_flags);
	stacks->unwinder = unwinder_new();
	stacks->tables = unwinder_tables(stacks->unwinder);
	stacks->config_fd = bpf_object__find_map_fd_by_name(obj, ".data.unwind");
	stacks->sent_fd = bpf_object__find_map_fd_by_name(obj, "unwind_sent");
	err = begin_ids(stacks) ?: kernel_tables_open(&stacks->loaded, obj, stacks->tables);
	return err ?: processes_open(&stacks->processes, stacks->symbolizer, target, stream);
}

void user_stacks_expect(struct user_stacks *stacks, const char *path)
{
	struct object *object;

	object_open(stacks->symbolizer, path, &object);
}

static void era_deinit(struct era *era)
{
	hash_release(era->stacks, free);
	sites_release(&era->sites);
}

void user_stacks_free(struct user_stacks *stacks)
{
	if (!stacks)
		return;
	era_deinit(&stacks->now);
	era_deinit(&stacks->before);
	vec_deinit(&stacks->sites);
	processes_free(stacks->processes);
	kernel_tables_free(stacks->loaded);
	unwinder_free(stacks->unwinder);
	symbolizer_free(stacks->symbolizer);
	free(stacks);
}

static struct stack_entry *era_find(const struct era *era, uint64_t id)
{
	struct stack_entry *entry;

	HASH_FIND_BYHASHVALUE(hh, era->stacks, &id, sizeof(id), (unsigned int)id, entry);
	return entry;
}

const struct known_stack *user_stacks_find(const struct user_stacks *stacks, uint64_t id)
{
	static const struct known_stack none = { UNWIND_COMPLETE }, lost = { UNWIND_LOST };
	const struct stack_entry *entry =
		era_find(&stacks->now, id) ?: era_find(&stacks->before, id);

	if (entry)
		return &entry->stack;
	return id == UNWIND_ID_NONE ? &none : &lost;
}

static void add_site(struct user_stacks *stacks, struct process *process, struct site_place place)
{
	place.process = place.object ? NULL : process;
	place.flags |= stacks->options.resolve_flags;
	vec_push(&stacks->sites, sites_add(&stacks->now.sites, &place));
}

static void add_kernel_frame(struct user_stacks *stacks, struct process *process,
			     const struct unwind_frame *frame)
{
	struct object *object = kernel_tables_object(stacks->loaded, frame->file);
	struct site_place place = { frame->addr, .flags = frame->is_return ? RESOLVE_RETURN : 0 };

	if (object && tables_address(stacks->tables, object, frame->offset - frame->is_return,
				     &place.object_addr)) {
		place.object = object;
		place.object_addr += frame->is_return;
	}
	add_site(stacks, process, place);
}

/* The kernel will want the same page when it gets this far. */
static void add_host_frame(struct user_stacks *stacks, struct process *process,
			   const struct user_frame *frame)
{
	uint64_t inside = frame->addr - !!(frame->flags & RESOLVE_RETURN), offset;
	const struct mapping *mapping = space_find(process_space(process), inside);
	struct site_place place = { frame->addr, .flags = frame->flags };

	if (frame->addr == COPY_NO_POINTER)
		place.addr = 0;
	if (mapping && mapping->object) {
		place.object = mapping->object;
		place.object_addr = frame->addr - mapping->bias;
		if (object_file_offset(mapping->object, inside - mapping->bias, &offset))
			kernel_tables_load(stacks->loaded, mapping->object, offset);
	}
	add_site(stacks, process, place);
}

/* Under an overlay, stat() may give another device and inode than the kernel's own. */
static bool is_file_of(const struct unwind_file_key *key, const struct object *object)
{
	struct stat file;

	if (!key->inode)
		return !strcmp(object_path(object), "[vdso]") &&
		       key->size == (object_machine(object) == EM_386 ? 4 : 8);
	return !fstat(object_fd(object), &file) && (uint64_t)file.st_size == key->size &&
	       (file.st_ino == key->inode || ((uint64_t)file.st_mtim.tv_sec == key->seconds &&
					      file.st_mtim.tv_nsec == key->nanoseconds));
}

/* The object that the kernel stopped in, if the space agrees with it on what is there. */
static struct object *object_wanted(const struct space *space, const struct unwind_copy *copy)
{
	uint64_t inside = copy->cursor.pc - copy->cursor.is_return, offset;
	const struct mapping *mapping = space_find(space, inside);

	if (mapping && mapping->object && is_file_of(&copy->key, mapping->object) &&
	    object_file_offset(mapping->object, inside - mapping->bias, &offset) &&
	    offset == copy->offset)
		return mapping->object;
	return NULL;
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
	const struct space *space = process_space(process);
	struct object *object = object_wanted(space, copy);
	struct user_stack *rest = &stacks->rest;
	size_t walked = stacks->sites.count;
	struct copy_mem mem;

	if (!object && process_reread(process)) {
		object = object_wanted(space, copy);
		if (!object && is_opaque(space, copy))
			kernel_tables_link(stacks->loaded, &copy->key, NULL);
	}
	if (!object && !is_opaque(space, copy)) {
		add_site(stacks, process, (struct site_place){ copy->cursor.pc });
		return UNWIND_NO_FILE;
	}

	copy_mem_init(&mem, copy, space);
	rest->count = walked;
	unwinder_resume(stacks->unwinder, space, &mem.mem, &copy->cursor, rest);
	for (size_t i = walked; i < rest->count; i++)
		add_host_frame(stacks, process, &rest->frames[i]);
	if (object) {
		kernel_tables_load(stacks->loaded, object, copy->offset);
		kernel_tables_link(stacks->loaded, &copy->key, object);
	}
	return rest->end;
}

static void define_stack(struct user_stacks *stacks, const struct unwind_event *event)
{
	struct process *process = processes_get(stacks->processes, event->pid);
	enum unwind_end end = event->end;
	struct stack_entry *entry;
	size_t count;

	stacks->sites.count = 0;
	for (size_t i = 0; i < event->frame_count; i++)
		add_kernel_frame(stacks, process, &event->frames[i]);
	if (end == UNWIND_GOING)
		end = add_copied_frames(stacks, process,
					(const void *)&event->frames[event->frame_count]);

	count = stacks->sites.count;
	entry = xcalloc(1, sizeof(*entry) + count * sizeof(*entry->sites));
	entry->id = event->id;
	entry->stack = (struct known_stack){ end, count, entry->sites };
	for (size_t i = 0; i < count; i++)
		entry->sites[i] = stacks->sites.items[i];
	HASH_ADD_BYHASHVALUE(hh, stacks->now.stacks, id, sizeof(entry->id), (unsigned int)entry->id,
			     entry);
}

bool user_stacks_feed(struct user_stacks *stacks, const struct record *record)
{
	const struct unwind_event *event = record->data;

	stacks->time = record->time;
	if (record->kind == RECORD_SIDEBAND) {
		processes_feed(stacks->processes, record);
		return true;
	}
	if (record->kind != RECORD_EVENT || event->event.kind != UNWIND_EVENT_KIND)
		return false;
	if (HASH_COUNT(stacks->now.stacks) < ERA_STACKS_MAX && !era_find(&stacks->now, event->id))
		define_stack(stacks, event);
	return true;
}

void user_stacks_tidy(struct user_stacks *stacks)
{
	if (!stacks->next_tidy && stacks->time)
		stacks->next_tidy = stacks->time + TIDY_NS;
	if (stacks->time <= stacks->next_tidy || begin_ids(stacks))
		return;
	stacks->next_tidy = 0;
	for (struct stack_entry *entry = stacks->now.stacks; entry; entry = entry->hh.next)
		bpf_map_delete_elem(stacks->sent_fd, &entry->id);
	era_deinit(&stacks->before);
	stacks->before = TAKE(stacks->now, (struct era){});
	kernel_tables_renew(stacks->loaded);
	symbolizer_trim(stacks->symbolizer);
}
