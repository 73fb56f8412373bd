#include "symbols/runtime/hotspot/names.h"

#include "symbols/object.h"
#include "symbols/runtime/hotspot/compiled.h"
#include "symbols/runtime/hotspot/methods.h"

/* At half of this, all is forgotten before the next stack, and read again as it comes up. */
#define REMEMBERED_MAX (64 << 20)
#define STUB_NAME_MAX 64

/* What was last seen at an address. */
struct remembered {
	struct place {
		uint64_t space, mark;
	} place;
	UT_hash_handle hh;
	uint32_t check;		   /* a Method's tag, or an nmethod's compile id */
	uint64_t method;	   /* its id, for the former */
	struct compiled *compiled; /* for the latter */
};

struct naming {
	struct hotspot_names *names;
	const struct runtime_thread *thread;
	struct hotspot_reader reader;
	struct user_stack *out;
	size_t methods_read;
};

static void remembered_free(struct remembered *entry)
{
	compiled_free(entry->compiled);
	free(entry);
}

void hotspot_names_forget(struct hotspot_names *names)
{
	hash_release(names->remembered, remembered_free);
	names->bytes = 0;
}

/* A new one is empty. */
static struct remembered *recall(struct naming *naming, uint64_t mark)
{
	struct hotspot_names *names = naming->names;
	const struct place place = { naming->thread->space_id, mark };
	struct remembered *entry;

	HASH_FIND(hh, names->remembered, &place, sizeof(place), entry);
	if (entry)
		return entry;
	entry = xnew(struct remembered);
	entry->place = place;
	names->bytes += sizeof(*entry);
	HASH_ADD(hh, names->remembered, place, sizeof(place), entry);
	return entry;
}

/* `tag` is 0 for whichever Method is there now, or was last seen before the process ended. */
static const struct method *find_method(struct naming *naming, uint64_t addr, uint16_t tag)
{
	struct remembered *entry = recall(naming, HOTSPOT_MARK(HOTSPOT_INTERPRETED, addr));
	const struct method *known = methods_find(naming->thread->methods, entry->method);
	struct hotspot_vm *vm = &naming->reader.vm;
	struct method *method;
	uint64_t constant;
	uint16_t now;

	if (known && tag && tag == entry->check)
		return known;
	constant = hotspot_pointer(vm, addr + vm->layout.method_const);
	if (!constant)
		return tag ? NULL : known;
	now = hotspot_tag(vm, constant);
	if (tag && tag != now)
		return NULL;
	if (known && now == entry->check)
		return known;
	if (naming->methods_read++ >= UNWIND_MAX_FRAMES + SCOPES_MAX)
		return NULL;
	method = hotspot_read_method(&naming->reader, naming->names->structs, addr);
	if (!method)
		return NULL;
	/* Another class may have taken its place while it was being read. */
	mem_forget(naming->reader.mem);
	if (hotspot_tag(vm, hotspot_pointer(vm, addr + vm->layout.method_const)) != now) {
		method_free(method);
		return NULL;
	}
	entry->check = now;
	entry->method = method->id;
	return methods_add(naming->thread->methods, method);
}

/* With the bounds of its code cache, which most stacks can do without. */
static struct hotspot_vm *vm_with_heaps(struct naming *naming)
{
	if (!naming->reader.vm.heaps->size)
		hotspot_begin(&naming->reader.vm);
	return &naming->reader.vm;
}

/*
 * Is the frame's nmethod still there, and so its methods loaded? Its compile id outlasts it, even
 * inside a larger block. In 17 it also outlasts its classes, but then has no Method.
 */
static bool is_alive(struct naming *naming, const struct user_frame *frame)
{
	struct hotspot_vm *vm = vm_with_heaps(naming);
	uint64_t nmethod = HOTSPOT_ADDRESS(frame->mark);

	return hotspot_is_code(vm, nmethod) && hotspot_find_blob(vm, nmethod) == nmethod &&
	       hotspot_is_nmethod(vm, nmethod) &&
	       hotspot_compile_id(vm, nmethod) == frame->position &&
	       hotspot_pointer(vm, nmethod + naming->names->structs->nmethod_method);
}

static struct compiled *find_compiled(struct naming *naming, const struct user_frame *frame)
{
	struct remembered *entry = recall(naming, frame->mark);
	struct compiled *compiled;

	if (entry->compiled && entry->check == frame->position)
		return entry->compiled;
	if (naming->names->bytes > REMEMBERED_MAX || !is_alive(naming, frame))
		return NULL;
	compiled = compiled_read(&naming->reader, naming->names->structs,
				 HOTSPOT_ADDRESS(frame->mark), &naming->names->bytes);
	if (!compiled)
		return NULL;
	compiled_free(TAKE(entry->compiled, compiled));
	entry->check = frame->position;
	return compiled;
}

static const struct method *find_scope_method(struct naming *naming, const struct user_frame *frame,
					      struct compiled_method *wanted)
{
	const struct method *method = methods_find(naming->thread->methods, wanted->id);

	if (method)
		return method;
	method = find_method(naming, wanted->addr, 0);
	/* It is the frame's only if the nmethod has outlasted the reading. */
	mem_forget(naming->reader.mem);
	if (!method || !is_alive(naming, frame))
		return NULL;
	wanted->id = method->id;
	return method;
}

static void push(struct naming *naming, const struct user_frame *frame, const struct method *method,
		 int32_t bci, bool inlined)
{
	struct user_frame named = *frame;

	named.method = method;
	named.line = method_line(method, bci);
	named.inlined = inlined;
	user_stack_push(naming->out, &named);
}

static bool push_interpreted(struct naming *naming, const struct user_frame *frame)
{
	const struct method *method =
		find_method(naming, HOTSPOT_ADDRESS(frame->mark), frame->position >> 16);
	uint16_t bci = frame->position;

	if (method)
		push(naming, frame, method, bci == HOTSPOT_NO_BCI ? -1 : bci, false);
	return method;
}

static bool push_compiled(struct naming *naming, const struct user_frame *frame)
{
	struct compiled *compiled = find_compiled(naming, frame);
	const struct method *methods[SCOPES_MAX];
	struct scope scopes[SCOPES_MAX];
	size_t count = compiled ? compiled_scopes(compiled, frame->addr,
						  frame->flags & RESOLVE_RETURN, scopes) :
				  0;

	for (size_t i = 0; i < count; i++) {
		methods[i] = find_scope_method(naming, frame, scopes[i].method);
		if (!methods[i])
			return false;
	}
	for (size_t i = count; i--;)
		push(naming, frame, methods[i], scopes[i].bci, i);
	return count;
}

/* Most have a name in libjvm's file. The others give way. */
static void push_stub(struct naming *naming, const struct user_frame *frame)
{
	char name[STUB_NAME_MAX];
	const struct method *method;

	if (!elf_file_read(naming->names->file, HOTSPOT_ADDRESS(frame->mark) - naming->thread->bias,
			   name, sizeof(name)) ||
	    !*name || !memchr(name, '\0', sizeof(name)))
		return;
	method = methods_add(naming->thread->methods, hotspot_stub_method(xstrdup(name)));
	if (method)
		push(naming, frame, method, -1, false);
}

/* Returns false if it is a method, but not known which. */
static bool push_marked(struct naming *naming, const struct user_frame *frame)
{
	switch (HOTSPOT_KIND(frame->mark)) {
	case HOTSPOT_INTERPRETED:
		return push_interpreted(naming, frame);
	case HOTSPOT_COMPILED:
		return push_compiled(naming, frame);
	case HOTSPOT_STUB:
	case HOTSPOT_FROM_NATIVE:
		push_stub(naming, frame);
		return true;
	default:
		return true;
	}
}

/* A copy's return address is looked up later, when other code may have taken its place. */
static bool is_sure(const struct user_frame *frame)
{
	return HOTSPOT_KIND(frame->mark) != HOTSPOT_COMPILED || !(frame->flags & RESOLVE_RETURN);
}

/*
 * How many frames are proved. The first of a run of marked frames is where the thread was. The
 * step from there may have misjudged the frame, so the others count if they lead to a proper end.
 */
static size_t count_proved(const struct user_stack *walked, bool *is_whole)
{
	size_t first = 0;

	*is_whole = false;
	for (size_t i = 0; i < walked->count; i++) {
		enum hotspot_kind kind = HOTSPOT_KIND(walked->frames[i].mark);

		if (kind == HOTSPOT_BARRIER)
			return i;
		if (kind == HOTSPOT_FROM_NATIVE || (kind == HOTSPOT_NONE && first == i))
			first = i + 1;
		else if (kind == HOTSPOT_NONE)
			return first + is_sure(&walked->frames[first]);
	}
	*is_whole = first == walked->count || walked->end == UNWIND_TOO_DEEP ||
		    walked->end == UNWIND_COPY_CUT;
	return *is_whole ? walked->count : first + is_sure(&walked->frames[first]);
}

/* A walk that did not yet know the VM has gone through its code by frame pointers. */
static bool was_missed(struct naming *naming, const struct user_frame *frame)
{
	const struct hotspot_vm *vm;

	if (frame->object || frame->method)
		return false;
	vm = vm_with_heaps(naming);
	return !vm->heaps->size || hotspot_is_code(vm, frame->addr);
}

void hotspot_name_stack(struct hotspot_names *names, const struct runtime_thread *thread,
			const struct user_stack *walked, struct user_stack *out)
{
	struct naming naming = {
		names, thread, { { names->structs->walk, thread->bias }, thread->mem }, out
	};
	bool is_whole;
	size_t count = count_proved(walked, &is_whole);

	if (names->bytes > REMEMBERED_MAX / 2)
		hotspot_names_forget(names);
	for (const struct user_frame *frame = walked->frames; frame < walked->frames + count;
	     frame++) {
		if (frame->mark && push_marked(&naming, frame))
			continue;
		is_whole = is_whole && !frame->mark && !was_missed(&naming, frame);
		/* A perf map may still name it. */
		user_stack_push(out, frame);
	}
	if (!is_whole)
		out->end = UNWIND_NO_JAVA;
}
