/*
 * The input is a layout, a native stack, and then the memory of an interpreter from address 0: read
 * its frames, and put them into that stack.
 */
#include "symbols/object.h"
#include "symbols/runtime/python/interleave.h"
#include "symbols/runtime/python/reader.h"
#include "test/unit/flat_mem.h"

#define NATIVE_FRAMES 16
#define THREAD_POINTER 0x77

struct head {
	struct python_layout layout;
	/* Bit 0 says that it is the interpreter's, bit 1 that it is the loop, the rest its size. */
	uint8_t native[NATIVE_FRAMES];
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct user_stack native, out;
	struct object object = { .path = "python", .tried_symtab = true };
	_cleanup_(methods_deinit) struct methods methods = {};
	_cleanup_(freep) struct python_host *host = python_host_new();
	const struct python_stack *stack;
	struct flat_mem memory;
	struct head head;
	uint64_t sp = 0;

	if (size < sizeof(head))
		return 0;
	memcpy(&head, data, sizeof(head));
	memory = FLAT_MEM(0, data + sizeof(head), size - sizeof(head));
	stack = python_host_read(host, &head.layout,
				 &(struct runtime_thread){ .methods = &methods,
							   .mem = &memory.mem,
							   .lines = true,
							   .thread_pointer = THREAD_POINTER });
	for (native.count = 0; native.count < NATIVE_FRAMES && head.native[native.count];) {
		uint8_t bits = head.native[native.count];

		user_stack_push(&native, &(struct user_frame){ .sp = sp,
							       .object = bits & 1 ? &object : NULL,
							       .object_addr = bits & 2 });
		sp += (bits >> 2) * 32ULL;
	}
	out.count = 0;
	out.end = native.end = size % 2 ? UNWIND_NO_RULE : UNWIND_COMPLETE;
	if (stack->count)
		python_interleave(&(struct python_interpreter){ .object = &object,
								.loop = { 2, 1 },
								.linking = head.layout.linking },
				  &methods, stack, &native, &out);
	return 0;
}
