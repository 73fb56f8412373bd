#include "core/stack/user/kernel_runtimes.h"

#include "core/event/maps.h"
#include "core/stack/user/live_mem.h"

#include <bpf/libbpf.h>

/* The stack's own event follows at once, unless it finds no room. */
#define SENT_MAX 1024

struct sent_frames {
	uint64_t id;
	UT_hash_handle hh;
	uint64_t event[];
};

void kernel_runtimes_init(struct kernel_runtimes *runtimes, struct bpf_object *obj)
{
	runtimes->files_fd = bpf_object__find_map_fd_by_name(obj, "runtime_files");
	runtimes->hints_fd = bpf_object__find_map_fd_by_name(obj, "runtime_hints");
}

void kernel_runtimes_deinit(struct kernel_runtimes *runtimes)
{
	hash_release(runtimes->sent, free);
}

void kernel_runtimes_add_file(const struct kernel_runtimes *runtimes, struct object *object)
{
	const struct runtime *runtime = object_runtime(object);
	const struct runtime_key key = { object->file->size, object->status.st_mtim.tv_sec,
					 object->status.st_mtim.tv_nsec };
	struct runtime_file file = {};
	size_t count = 0;

	if (!runtime || !runtime->has_layout)
		return;
	file.kind = runtime->ops->kind;
	file.layout = runtime->layout;
	vec_for_each(header, &object->file->segments) {
		if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
			continue;
		for (size_t i = count++; i < RUNTIME_SEGMENTS; i++)
			file.segments[i] =
				(struct runtime_segment){ header->p_offset, header->p_vaddr };
	}
	map_update(runtimes->files_fd, &key, &file, BPF_NOEXIST);
}

void kernel_runtimes_add_process(const struct kernel_runtimes *runtimes, struct process *process)
{
	_cleanup_(lazy_mem_deinit) struct lazy_mem mem = lazy_mem_of(process->pid, process->space);
	const struct mapping *mappings[RUNTIME_KINDS];
	struct runtime_hints hints = {};

	if (!space_find_runtimes(process->space, mappings))
		return;
	for (size_t kind = 0; kind < RUNTIME_KINDS; kind++) {
		const struct mapping *mapping = mappings[kind];

		if (!mapping)
			continue;
		runtime_prepare(object_runtime(mapping->object),
				&(struct runtime_thread){ .mem = &mem.mem, .bias = mapping->bias });
		kernel_runtimes_add_file(runtimes, mapping->object);
		hints.code[kind] = mapping->start;
	}
	map_update(runtimes->hints_fd, &process->pid, &hints, BPF_ANY);
}

static struct sent_frames *take_sent(struct kernel_runtimes *runtimes, uint64_t id)
{
	struct sent_frames *sent;

	HASH_FIND(hh, runtimes->sent, &id, sizeof(id), sent);
	if (sent)
		HASH_DEL(runtimes->sent, sent);
	return sent;
}

static void keep_sent(struct kernel_runtimes *runtimes, const struct record *record)
{
	const struct runtime_event *event = record->data;
	struct sent_frames *sent = xmalloc(sizeof(*sent) + record->size);

	free(take_sent(runtimes, event->id));
	if (HASH_COUNT(runtimes->sent) == SENT_MAX)
		free(take_sent(runtimes, runtimes->sent->id));
	sent->id = event->id;
	memcpy(sent->event, event, record->size);
	HASH_ADD(hh, runtimes->sent, id, sizeof(sent->id), sent);
}

bool kernel_runtimes_feed(struct kernel_runtimes *runtimes, struct methods *methods,
			  const struct record *record)
{
	const struct runtime_event *event = record->data;

	if (event->event.kind == RUNTIME_FRAMES_KIND)
		keep_sent(runtimes, record);
	else if (event->event.kind == RUNTIME_METHOD_KIND)
		methods_add(methods, runtime_describe(event));
	else
		return false;
	return true;
}

void kernel_runtimes_interleave(struct kernel_runtimes *runtimes, struct process *process,
				uint64_t id, bool lines, struct user_stack *stack)
{
	_cleanup_(lazy_mem_deinit) struct lazy_mem mem = lazy_mem_of(process->pid, process->space);
	_cleanup_(freep) struct sent_frames *sent = take_sent(runtimes, id);
	const struct runtime_thread thread = {
		.mem = &mem.mem,
		.lines = lines,
		.sent = sent ? (const void *)sent->event : NULL,
	};

	space_interleave(process->space, thread, stack);
	/* Its layout may have come to light only since it last mapped code. */
	if (stack->end == UNWIND_NO_JAVA)
		kernel_runtimes_add_process(runtimes, process);
}
