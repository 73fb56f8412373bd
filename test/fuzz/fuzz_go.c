/* The input is a Go program: copy it, and name, place and unwind its functions. */
#include "cmd/stacks/probe/user/place.h"
#include "symbols/elf/elfcopy.h"
#include "symbols/runtime/go/names.h"
#include "symbols/runtime/runtime.h"
#include "symbols/symbolizer.h"

#define FUNCTIONS_MAX 32
#define BYTES_MAX 128

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void visit(struct runtime *runtime, struct go_table *table, uint64_t addr)
{
	struct frame frames[3];
	struct unwind_rule rule;
	uint64_t size;

	if (runtime->ops->find_rule(runtime, addr, &rule, &size) && !size)
		abort();
	object_resolve(runtime->object, addr, RESOLVE_LINES, frames, ARRAY_SIZE(frames));
	go_frame_is_elided(table, addr, addr - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(0);
	_cleanup_(go_table_freep) struct go_table *table = NULL;
	struct go_function function;
	struct runtime *runtime;
	struct object *object;

	if (symbolizer_adopt(symbolizer, elf_image_fd(data, size), "/nowhere/input", &object))
		return 0;
	close(elf_copy(object->file, false, 1 << 20));
	runtime = object_runtime(object);
	if (!runtime || runtime->ops->kind != RUNTIME_GO || !(table = go_table_open(object->file)))
		return 0;
	for (size_t i = 0; i < FUNCTIONS_MAX && go_table_function(table, i, &function); i++) {
		user_probe_stack_check_size(object, function.addr, function.size);
		for (uint64_t at = 0; at < MIN(function.size, BYTES_MAX); at += 3)
			visit(runtime, table, function.addr + at);
	}
	object_symtab(object);
	return 0;
}
