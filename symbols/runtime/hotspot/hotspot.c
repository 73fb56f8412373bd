/* Recognising HotSpot, and learning its layout from the first process that has got far enough. */
#include "core/base/log.h"
#include "core/base/pages.h"
#include "symbols/elf/dynamic.h"
#include "symbols/object.h"
#include "symbols/runtime/hotspot/names.h"
#include "symbols/runtime/hotspot/step.h"

/* Readings of the description that may fail before they are spaced out. */
#define FREE_ATTEMPTS 4
#define REMEDY \
	"For its frames, start it with -XX:+PreserveFramePointer and run jcmd PID Compiler.perfmap."

struct hotspot {
	struct runtime runtime;
	struct hotspot_structs structs;
	struct hotspot_names names;
	uint64_t table; /* the address of the pointer to it */
	uint64_t attempts;
	bool is_unknown;
};

static struct runtime *hotspot_open(struct object *object, Elf *elf)
{
	struct hotspot *self;
	GElf_Sym table;

	if (object->file->header.e_machine != ARCH_ELF_MACHINE ||
	    !dynamic_exports(elf, HOTSPOT_STRUCTS, &table))
		return NULL;
	self = xnew(struct hotspot);
	self->table = table.st_value;
	self->names = (struct hotspot_names){ &self->structs, object->file };
	return &self->runtime;
}

static void hotspot_free(struct runtime *runtime)
{
	struct hotspot *self = container_of(runtime, struct hotspot, runtime);

	hotspot_names_forget(&self->names);
	free(self);
}

/* These are quick to see: has the library been relocated, and is there a code cache? */
static bool may_be_ready(const struct hotspot *self, const struct runtime_thread *thread)
{
	uint64_t table = peek(thread->mem, thread->bias + self->table);

	return table > thread->bias && (!self->structs.code_cache ||
					peek(thread->mem, thread->bias + self->structs.code_cache));
}

static void hotspot_prepare(struct runtime *runtime, const struct runtime_thread *thread)
{
	struct hotspot *self = container_of(runtime, struct hotspot, runtime);
	int err;

	if (self->is_unknown || !may_be_ready(self, thread))
		return;
	if (!hotspot_has_rules) {
		self->is_unknown = true;
		log_note("Java frames are not read on " ARCH_NAME ". " REMEDY);
		return;
	}
	/* Only at powers of two, so that a file which never makes sense costs little. */
	self->attempts++;
	if (self->attempts > FREE_ATTEMPTS && self->attempts & (self->attempts - 1))
		return;
	err = hotspot_read_structs(&self->structs, runtime->object->file, thread->mem,
				   thread->bias);
	runtime->layout.hotspot = self->structs.walk;
	runtime->has_layout = !err;
	self->is_unknown = err == -ENOTSUP;
	if (self->is_unknown)
		log_note(
			"Java frames are read from HotSpot 17, 21 and 25, and %s is another version. " REMEDY,
			runtime->object->path);
}

static void hotspot_interleave(struct runtime *runtime, const struct runtime_thread *thread,
			       const struct user_stack *walked, struct user_stack *out)
{
	struct hotspot *self = container_of(runtime, struct hotspot, runtime);

	if (runtime_prepare(runtime, thread)) {
		hotspot_name_stack(&self->names, thread, walked, out);
		return;
	}
	for (size_t i = 0; i < walked->count; i++)
		user_stack_push(out, &walked->frames[i]);
}

const struct runtime_ops hotspot_runtime = {
	.kind = RUNTIME_HOTSPOT,
	.open = hotspot_open,
	.free = hotspot_free,
	.prepare = hotspot_prepare,
	.interleave = hotspot_interleave,
};
