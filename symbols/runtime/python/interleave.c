#include "symbols/runtime/python/interleave.h"

#include "core/base/text.h"
#include "symbols/object.h"

/* As much of a walk as belongs to the thread's present stack. */
struct native_stack {
	const struct user_frame *frames;
	size_t count;
	enum unwind_end end;
};

struct interleaving {
	const struct python_interpreter *interpreter;
	const struct native_stack *native;
	const struct python_stack *python;
	/* For each Python frame, the native one that runs it, or their count if that is missing. */
	uint16_t places[UNWIND_MAX_FRAMES];
	bool unsure; /* frames may be missing, or out of place */
};

static uint64_t inside(const struct user_frame *frame)
{
	return frame->object_addr - !!(frame->flags & RESOLVE_RETURN);
}

static bool is_loop(const struct python_interpreter *interpreter, const struct user_frame *frame)
{
	return frame->object == interpreter->object &&
	       (code_range_has(interpreter->loop, inside(frame)) ||
		code_range_has(interpreter->cold_loop, inside(frame)));
}

/* The first from `at` on, or the count of frames. */
static size_t next_loop(const struct python_interpreter *interpreter,
			const struct native_stack *stack, size_t at)
{
	while (at < stack->count && !is_loop(interpreter, &stack->frames[at]))
		at++;
	return MIN(at, stack->count);
}

bool python_is_running(const struct python_interpreter *interpreter, const struct user_stack *stack)
{
	return next_loop(interpreter, &(struct native_stack){ stack->frames, stack->count }, 0) <
	       stack->count;
}

/* Greenlets share a C stack, so what lies beyond the start of one is left over from others. */
static struct native_stack own_part(const struct python_interpreter *interpreter,
				    const struct user_stack *walked)
{
	struct native_stack all = { walked->frames, walked->count, walked->end };

	for (size_t at = next_loop(interpreter, &all, 0); at < all.count; at++)
		if (all.frames[at].object &&
		    starts_with(basename(all.frames[at].object->path), "_greenlet."))
			return (struct native_stack){ all.frames, at + 1, UNWIND_COMPLETE };
	return all;
}

static bool holds_anchor(const struct user_frame *frame, uint32_t anchor)
{
	uint64_t size = frame[1].sp - frame->sp;

	return size <= UINT32_MAX && (uint32_t)(anchor - frame->sp) < size;
}

static size_t find_anchor(const struct interleaving *self, size_t at, uint32_t anchor)
{
	for (; anchor && at + 1 < self->native->count; at++)
		if (holds_anchor(&self->native->frames[at], anchor))
			return at;
	return self->native->count;
}

static void place_by_anchor(struct interleaving *self)
{
	const struct native_stack *native = self->native;
	size_t from = 0, placed = 0;

	for (size_t i = 0; i < self->python->count; i++) {
		const struct python_frame *frame = &self->python->frames[i];
		size_t at;

		if (!frame->anchor && i + 1 < self->python->count)
			continue;
		at = find_anchor(self, from, frame->anchor);
		if (at == native->count && frame->code == PYTHON_NO_CODE)
			at = from;
		else if (at == native->count ||
			 (i && next_loop(self->interpreter, native, from + 1) < at))
			self->unsure = true;
		while (placed <= i)
			self->places[placed++] = at;
		from = at;
	}
	self->unsure |= next_loop(self->interpreter, native, from + 1) < native->count;
}

/* Is all between the innermost call of the loop and the outermost the interpreter's own? */
static bool is_one_run(const struct interleaving *self)
{
	const struct native_stack *native = self->native;
	size_t at = next_loop(self->interpreter, native, 0);

	while (at < native->count && native->frames[at].object == self->interpreter->object)
		at++;
	return next_loop(self->interpreter, native, at) == native->count;
}

/*
 * The innermost call of the loop may be without its frame, and a generator that passes on an
 * exception has a frame without a call.
 */
static void place_by_count(struct interleaving *self)
{
	const struct native_stack *native = self->native;
	size_t first = next_loop(self->interpreter, native, 0), calls = 0, at = first;
	size_t frames = self->python->count;

	for (size_t i = first; i < native->count; i = next_loop(self->interpreter, native, i + 1))
		calls++;
	if (native->end == UNWIND_COMPLETE && calls == frames + 1)
		at = next_loop(self->interpreter, native, at + 1);
	else if (calls != frames)
		self->unsure = !calls || calls > frames || !is_one_run(self);
	for (size_t i = 0; i < frames; i++) {
		size_t next = next_loop(self->interpreter, native, at + 1);

		self->places[i] = at;
		if (next < native->count || native->end != UNWIND_COMPLETE)
			at = next;
	}
}

/*
 * The interpreter also makes code as it runs: trampolines that call the loop, for -X perf, and its
 * JIT's, which may hide the loop's frame from a walk by frame pointers.
 */
static bool is_interpreter(const struct interleaving *self, size_t at)
{
	const struct user_frame *frame = &self->native->frames[at];

	if (frame->object || frame->method)
		return frame->object == self->interpreter->object;
	if (at && is_loop(self->interpreter, frame - 1))
		return true;
	for (size_t i = 0; i < self->python->count; i++)
		if (self->places[i] == at)
			return true;
	return false;
}

/*
 * The innermost call of the loop may be about to get its frame. But if other code led to it or from
 * it, or there is another, its frames are elsewhere, as a subinterpreter's are.
 */
static bool lacks_inner_frames(const struct interleaving *self)
{
	size_t first = next_loop(self->interpreter, self->native, 0);

	if (first >= self->places[0])
		return false;
	for (size_t at = 0; at < self->places[0]; at++)
		if (!is_interpreter(self, at))
			return true;
	return next_loop(self->interpreter, self->native, first + 1) < self->places[0];
}

/* "" if it has none. */
static const char *name_of(const struct user_frame *frame)
{
	const struct symbol_range *range =
		frame->object ? symtab_find(object_symtab(frame->object), inside(frame)) : NULL;

	return range ? range->name : "";
}

/* PyObject_Vectorcall and its many kin, but not calloc. */
static bool only_calls(const char *name)
{
	const char *found = strcasestr(name, "call");

	return found && !starts_with(found + strlen("call"), "oc");
}

/*
 * Of what the innermost Python frame has called, the interpreter's work stays, such as collecting
 * garbage or waiting for the GIL. Where that has no name, the Python frame says more.
 */
static bool is_work(const struct interleaving *self, size_t at)
{
	const struct user_frame *frame = &self->native->frames[at];
	const char *name = name_of(frame);

	return *name && !is_loop(self->interpreter, frame) && (!at || !only_calls(name));
}

/*
 * The outermost frame that gives way. The interpreter may share its file with a program, which
 * enters it by a function of the API.
 */
static size_t find_entry(const struct interleaving *self, size_t outermost)
{
	const struct native_stack *native = self->native;
	size_t entry = outermost;

	for (size_t at = outermost; at < native->count && is_interpreter(self, at); at++) {
		const char *name = name_of(&native->frames[at]);

		if (starts_with_any(name, WORDS("Py", "_Py")) || strstr(name, "vectorcall") ||
		    strstr(name, "fastcall"))
			entry = at;
	}
	return entry;
}

static void push_python(struct user_stack *out, struct methods *methods,
			const struct python_frame *frame)
{
	const struct method *method = methods_find(methods, frame->code);

	if (frame->code == PYTHON_NO_CODE)
		return;
	user_stack_push(out, &(struct user_frame){
				     .method = method,
				     .line = method ? method_line(method, frame->position) : 0 });
	if (!method && out->end == UNWIND_COMPLETE)
		out->end = UNWIND_NO_PYTHON;
}

bool python_interleave(const struct python_interpreter *interpreter, struct methods *methods,
		       const struct python_stack *python, const struct user_stack *walked,
		       struct user_stack *out)
{
	const struct native_stack native = own_part(interpreter, walked);
	struct interleaving self = { interpreter, &native, python };
	size_t next = 0, innermost, entry;

	if (interpreter->linking == PYTHON_BY_COUNT)
		place_by_count(&self);
	else
		place_by_anchor(&self);
	while (next < python->count - 1 && python->frames[next].code == PYTHON_NO_CODE)
		next++;
	innermost = self.places[next];
	/* A call of the loop that is just beginning may have only stale frames. */
	if (innermost == native.count && native.end == UNWIND_COMPLETE &&
	    python->end != UNWIND_TOO_DEEP && python_is_running(interpreter, walked))
		return false;
	self.unsure |= lacks_inner_frames(&self);
	entry = find_entry(&self, self.places[python->count - 1]);
	out->end = native.end ?: python->end ?: self.unsure ? UNWIND_NO_PYTHON : UNWIND_COMPLETE;

	for (size_t at = 0; at <= native.count; at++) {
		while (next < python->count && self.places[next] == at)
			push_python(out, methods, &python->frames[next++]);
		if (at < native.count && (!is_interpreter(&self, at) || at > entry ||
					  (at < innermost && is_work(&self, at))))
			user_stack_push(out, &native.frames[at]);
	}
	return true;
}
