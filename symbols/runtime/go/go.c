/* Programs and libraries that Go's toolchain has built; see docs/internals/go.md. */
#include "core/base/log.h"
#include "symbols/elf/dynamic.h"
#include "symbols/object.h"
#include "symbols/runtime/go/names.h"
#include "symbols/runtime/go/rules.h"
#include "symbols/runtime/runtime.h"

struct go {
	struct runtime runtime;
	struct go_table *table; /* NULL for a version that we do not know */
	struct go_rules *rules;
	struct go_names names;
};

static struct go *go_of(struct runtime *runtime)
{
	return container_of(runtime, struct go, runtime);
}

static struct runtime *go_open(struct object *object, Elf *elf)
{
	GElf_Sym symbol;
	struct go *go;

	if (!go_built(object->file))
		return NULL;
	go = xnew(struct go);
	go->table = go->names.table = go_table_open(object->file);
	if (go->table) {
		go->rules = go_rules_new(go->table);
		go->runtime.has_layout = go_layout_read(&go->runtime.layout.go, go->table);
		go->runtime.layout.go.is_shared = dynamic_exports(elf, "runtime.tlsg", &symbol);
	}
	return &go->runtime;
}

static void go_free(struct runtime *runtime)
{
	struct go *go = go_of(runtime);

	go_names_deinit(&go->names);
	go_rules_free(go->rules);
	go_table_free(go->table);
	free(go);
}

static void go_symbols(struct runtime *runtime, struct symtab *symtab)
{
	if (go_of(runtime)->table)
		go_add_symbols(go_of(runtime)->table, symtab);
}

static bool go_find_rule(struct runtime *runtime, uint64_t addr, struct unwind_rule *rule,
			 uint64_t *size)
{
	return go_of(runtime)->table && go_rules_find(go_of(runtime)->rules, addr, rule, size);
}

static size_t go_expand(struct runtime *runtime, uint64_t addr, unsigned int flags,
			struct frame *frames, size_t max)
{
	struct go *go = go_of(runtime);

	return go->table ? go_names_expand(&go->names, addr, flags & RESOLVE_LINES, frames, max) :
			   0;
}

/* Nothing else in such a file says where it switches stacks, so a walk may have gone astray. */
static void mark_unknown(const struct object *object, struct user_stack *stack)
{
	static bool noted;

	if (stack->end == UNWIND_COMPLETE)
		stack->end = UNWIND_SKIPPING;
	if (!TAKE(noted, true))
		log_note("%s does not have the tables of 64-bit Go " GO_VERSIONS
			 ", so its stacks may lack names and frames.",
			 object->path);
}

static uint64_t address_of(const struct user_frame *frame)
{
	return frame->object_addr - !!(frame->flags & RESOLVE_RETURN);
}

/* Leave out the wrappers. A process may have several files of Go, and this serves them all. */
static void go_interleave(struct runtime *first, const struct runtime_thread *thread,
			  const struct user_stack *walked, struct user_stack *out)
{
	for (size_t i = 0; i < walked->count; i++) {
		const struct user_frame *frame = &walked->frames[i];
		struct runtime *runtime = frame->object ? object_runtime(frame->object) : NULL;
		bool is_go = runtime && runtime->ops == first->ops;

		if (is_go && !runtime->has_layout)
			mark_unknown(frame->object, out);
		else if (is_go && i &&
			 go_frame_is_elided(
				 go_of(runtime)->table, address_of(frame),
				 frame[-1].object == frame->object ? address_of(frame - 1) : 0))
			continue;
		user_stack_push(out, frame);
	}
}

const struct runtime_ops go_runtime = {
	.kind = RUNTIME_GO,
	.open = go_open,
	.free = go_free,
	.add_symbols = go_symbols,
	.find_rule = go_find_rule,
	.expand = go_expand,
	.interleave = go_interleave,
};
