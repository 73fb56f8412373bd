#include "symbols/runtime/hotspot/step.h"

#include ARCH_BPF(hotspot.h)

const bool hotspot_has_rules = HOTSPOT_HAS_RULES;

HOTSPOT_INLINE __u64 hotspot_stack(struct hotspot_vm *vm, __u64 addr)
{
	struct hotspot_walk *walk = container_of(vm, struct hotspot_walk, reader.vm);
	uint64_t word;
	int err = mem_read(walk->stack, addr, &word, sizeof(word));

	walk->uncaptured |= err == -ENODATA;
	return err ? 0 : word;
}

void hotspot_walk_init(struct hotspot_walk *walk, struct mem *stack, struct mem *live)
{
	*walk = (struct hotspot_walk){ { { .with_lines = true, .is_copy = stack != live }, live },
				       stack };
}

/* Without a JVM of a known version, no address is in a code cache. */
static void begin(struct hotspot_walk *walk, const struct space *space)
{
	const struct mapping *mappings[RUNTIME_KINDS], *library;
	struct runtime *runtime;

	space_find_runtimes(space, mappings);
	library = mappings[RUNTIME_HOTSPOT];
	if (!library)
		return;
	runtime = object_runtime(library->object);
	if (!runtime_prepare(runtime, &(struct runtime_thread){ .mem = walk->reader.mem,
								.bias = library->bias }))
		return;
	walk->reader.vm.layout = runtime->layout.hotspot;
	walk->reader.vm.bias = library->bias;
	hotspot_begin(&walk->reader.vm);
}

bool hotspot_take_frame(struct hotspot_walk *walk, const struct space *space,
			struct unwind_cursor *cursor, struct unwind_rule *rule,
			struct user_stack *stack)
{
	struct hotspot_vm *vm = &walk->reader.vm;
	enum hotspot_kind kind;

	if (!TAKE(walk->has_begun, true))
		begin(walk, space);
	if (!hotspot_is_code(vm, cursor->pc))
		return false;
	walk->uncaptured = false;
	vm->mark = stack->count ? stack->frames[stack->count - 1].mark : 0;
	hotspot_locate(vm, cursor->pc, cursor->is_return);
	/* Since a copy was made, the code may have been freed, and other code have taken its place.
	 */
	if (vm->is_copy && hotspot_is_nmethod(vm, vm->blob) &&
	    hotspot_compile_id(vm, vm->blob) > cursor->newest_nmethod)
		vm->blob = 0;
	kind = hotspot_classify(vm, cursor, rule);
	if (kind == HOTSPOT_COMPILED)
		hotspot_step_compiled(vm, cursor, rule);
	else if (kind == HOTSPOT_STUB)
		hotspot_step_stub(vm, cursor, rule);
	else if (kind == HOTSPOT_INTERPRETED &&
		 (cursor->is_return || !hotspot_step_between(vm, cursor, rule)))
		hotspot_step_interpreted(vm, cursor, rule);
	user_stack_push(stack,
			&(struct user_frame){ .addr = cursor->pc,
					      .sp = cursor->regs[UNWIND_SP],
					      .flags = cursor->is_return ? RESOLVE_RETURN : 0,
					      .position = vm->position,
					      .mark = vm->mark });
	return true;
}
