/* The input is a JVM's memory, its stack and its registers: walk there, and name the frames. */
#include "symbols/runtime/hotspot/names.h"
#include "symbols/runtime/hotspot/step.h"
#include "test/unit/flat_mem.h"

#define FRAMES 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The layout is a stranger's too. Most seeds begin with this, and have to change with it. */
struct input {
	struct hotspot_structs structs;
	struct unwind_cursor cursors[2];
	struct {
		uint64_t mark, addr;
		uint32_t position, flags;
	} frames[FRAMES];
};

/* As a libjvm, whose data are at the same addresses in memory. */
static void read_structs(const uint8_t *data, size_t size, struct mem *mem)
{
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;

	if (!elf_file_open(&file, elf_image_fd(data, size)))
		hotspot_read_structs(&(struct hotspot_structs){}, file, mem, 0);
}

static void take_frames(struct input *input, struct mem *mem, struct user_stack *stack)
{
	struct hotspot_walk walk;
	struct unwind_rule rule;

	hotspot_walk_init(&walk, mem, mem);
	walk.has_begun = true;
	walk.reader.vm.layout = input->structs.walk;
	hotspot_begin(&walk.reader.vm);
	for (size_t i = 0; i < ARRAY_SIZE(input->cursors); i++)
		hotspot_take_frame(&walk, NULL, &input->cursors[i], &rule, stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(methods_deinit) struct methods methods = {};
	struct flat_mem memory = FLAT_MEM(0, data, size);
	struct runtime_thread thread = { .methods = &methods, .mem = &memory.mem };
	static struct user_stack walked, named;
	struct input input;
	struct hotspot_names names = { &input.structs, &(struct elf_file){} };

	read_structs(data, size, &memory.mem);
	if (mem_read(&memory.mem, 0, &input, sizeof(input)))
		return 0;
	input.structs.sizeof_pc |= !input.structs.sizeof_pc;
	walked.count = 0;
	walked.end = UNWIND_TOO_DEEP;
	take_frames(&input, &memory.mem, &walked);
	for (size_t i = 0; i < FRAMES; i++)
		user_stack_push(&walked, &(struct user_frame){ .addr = input.frames[i].addr,
							       .flags = input.frames[i].flags,
							       .position = input.frames[i].position,
							       .mark = input.frames[i].mark });
	/* The second time, the process has ended. */
	for (int round = 0; round < 2; round++, memory.size = 0) {
		named.count = 0;
		hotspot_name_stack(&names, &thread, &walked, &named);
	}
	hotspot_names_forget(&names);
	return 0;
}
