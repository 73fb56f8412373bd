/* CPython, as a program or as libpython. docs/internals/python.md has the whole picture. */
#include "core/base/log.h"
#include "symbols/elf/dynamic.h"
#include "symbols/object.h"
#include "symbols/runtime/python/code.h"
#include "symbols/runtime/python/interleave.h"
#include "symbols/runtime/python/layout.h"
#include "symbols/runtime/python/reader.h"

struct python {
	struct runtime runtime;
	struct python_interpreter interpreter;
	struct python_host *host;
	bool was_met; /* by any stack */
};

static struct runtime *python_open(struct object *object, Elf *elf)
{
	struct python *python;
	GElf_Sym loop;

	/* Python 2 has only the second. */
	if (!dynamic_exports(elf, "_PyEval_EvalFrameDefault", &loop) &&
	    !dynamic_exports(elf, "PyEval_EvalFrameEx", &loop))
		return NULL;
	python = xnew(struct python);
	python->runtime.has_layout =
		python_layout_read(&python->runtime.layout.python, object->file, elf);
	python->interpreter = (struct python_interpreter){
		.object = object,
		.loop = { loop.st_value, loop.st_size },
		.linking = python->runtime.layout.python.linking,
	};
	return &python->runtime;
}

static void python_free(struct runtime *runtime)
{
	struct python *python = container_of(runtime, struct python, runtime);

	free(python->host);
	free(python);
}

static void meet(struct python *python)
{
	struct python_interpreter *interpreter = &python->interpreter;

	if (TAKE(python->was_met, true))
		return;
	if (python->runtime.has_layout)
		interpreter->cold_loop =
			cold_part_find(interpreter->object->file, interpreter->loop);
	else
		log_note("%s is not a 64-bit Python " PYTHON_VERSIONS
			 ", so its stacks have only their C frames.",
			 interpreter->object->path);
}

static bool passes_through(const struct user_stack *stack, const struct object *object)
{
	for (size_t i = 0; i < stack->count; i++)
		if (stack->frames[i].object == object)
			return true;
	return false;
}

/* NULL if there are none. */
static const struct python_stack *frames_of(struct python *python,
					    const struct runtime_thread *thread)
{
	const struct python_stack *stack = (const void *)thread->sent;

	if (!stack && thread->thread_pointer) {
		python->host = python->host ?: python_host_new();
		stack = python_host_read(python->host, &python->runtime.layout.python, thread);
	}
	for (size_t i = 0; stack && i < stack->count; i++)
		if (stack->frames[i].code != PYTHON_NO_CODE)
			return stack;
	return NULL;
}

static void python_rewrite(struct runtime *runtime, const struct runtime_thread *thread,
			   const struct user_stack *walked, struct user_stack *out)
{
	struct python *python = container_of(runtime, struct python, runtime);
	const struct python_stack *stack = NULL;

	if (walked->end != UNWIND_COMPLETE || passes_through(walked, runtime->object)) {
		meet(python);
		stack = runtime->has_layout ? frames_of(python, thread) : NULL;
	}
	if (stack && python_interleave(&python->interpreter, thread->methods, stack, walked, out))
		return;
	for (size_t i = 0; i < walked->count; i++)
		user_stack_push(out, &walked->frames[i]);
	if (runtime->has_layout && out->end == UNWIND_COMPLETE &&
	    python_is_running(&python->interpreter, walked))
		out->end = UNWIND_NO_PYTHON;
}

static struct method *python_describe(const struct runtime_event *event)
{
	return python_code_describe((const void *)event);
}

const struct runtime_ops python_runtime = {
	.kind = RUNTIME_PYTHON,
	.open = python_open,
	.free = python_free,
	.exports = python_layout_exports,
	.interleave = python_rewrite,
	.describe = python_describe,
};
