#include "symbols/runtime/runtime.h"

#include <string.h>

static const struct runtime_ops *const runtimes[RUNTIME_KINDS] = {
	[RUNTIME_PYTHON] = &python_runtime,
	[RUNTIME_GO] = &go_runtime,
	[RUNTIME_HOTSPOT] = &hotspot_runtime,
};

struct runtime *runtime_open(struct object *object, const struct elf_file *file)
{
	_cleanup_(elf_endp) Elf *elf = elf_file_begin(file);

	for (size_t i = RUNTIME_NONE + 1; elf && i < RUNTIME_KINDS; i++) {
		struct runtime *runtime = runtimes[i]->open(object, elf);

		if (runtime) {
			runtime->ops = runtimes[i];
			runtime->object = object;
			return runtime;
		}
	}
	return NULL;
}

const char *const *runtime_exports(enum runtime_kind kind)
{
	return runtimes[kind] ? runtimes[kind]->exports : NULL;
}

void runtime_free(struct runtime *runtime)
{
	if (runtime)
		runtime->ops->free(runtime);
}

bool runtime_prepare(struct runtime *runtime, const struct runtime_thread *thread)
{
	if (!runtime->has_layout && runtime->ops->prepare)
		runtime->ops->prepare(runtime, thread);
	return runtime->has_layout;
}

void runtime_interleave(struct runtime *runtime, const struct runtime_thread *thread,
			struct user_stack *stack)
{
	_cleanup_(freep) struct user_stack *walked = NULL;
	size_t size = (char *)&stack->frames[stack->count] - (char *)stack;

	if (!runtime->ops->interleave)
		return;
	walked = memcpy(xmalloc(sizeof(*walked)), stack, size);
	stack->count = 0;
	runtime->ops->interleave(runtime, thread, walked, stack);
}

struct method *runtime_describe(const struct runtime_event *event)
{
	return runtimes[event->event.flags]->describe(event);
}
