/*
 * Finding one's way in a running HotSpot: from an address to its blob of code, and from a Method to
 * its bytecodes. This is compiled for BPF and for the host. The includer defines hotspot_peek().
 */
#pragma once

#include "bpf/runtime/hotspot.h"

#include <stdbool.h>

#define HOTSPOT_INLINE static inline __attribute__((always_inline, unused))

/* For stubs, for profiled methods and for the others. */
#define HOTSPOT_HEAPS 3
#define HOTSPOT_FREE_SEGMENT 0xff
/* Each goes back over as many as 254 segments. */
#define HOTSPOT_HOPS_MAX 48

struct hotspot_vm {
	struct hotspot_layout layout;
	__u64 bias;
	__u32 with_lines;
	__u32 is_copy; /* the stack is older than the rest of the memory */
	/* These are read once for each walk. */
	struct hotspot_heap {
		__u64 start, size, segments, shift;
	} heaps[HOTSPOT_HEAPS];
	__u64 interpreter, interpreter_size, call_stub_return;
	/* Of the frame at hand. The includer clears `mark` at every other frame. */
	__u64 blob, frame_size, fp, mark;
	__u32 position;
	__u64 callee; /* the enum hotspot_kind of the frame before */
	__u64 word;   /* for hotspot_peek() */
};

/* A number of up to 8 bytes in the VM's memory; 0 if it cannot be read. */
HOTSPOT_INLINE __u64 hotspot_peek(struct hotspot_vm *vm, __u64 addr, __u32 size);

HOTSPOT_INLINE __u64 hotspot_pointer(struct hotspot_vm *vm, __u64 addr)
{
	return hotspot_peek(vm, addr, sizeof(__u64));
}

/* Once `layout` and `bias` are set. */
HOTSPOT_INLINE void hotspot_begin(struct hotspot_vm *vm)
{
	const struct hotspot_layout *at = &vm->layout;
	__u64 queue = hotspot_pointer(vm, vm->bias + at->interpreter), array, count;

	vm->interpreter = hotspot_pointer(vm, queue + at->queue_start);
	vm->interpreter_size = hotspot_peek(vm, queue + at->queue_size, 4);
	vm->call_stub_return = hotspot_pointer(vm, vm->bias + at->call_stub_return);
	array = hotspot_pointer(vm, vm->bias + at->heaps);
	count = hotspot_peek(vm, array + at->array_length, 4);
	array = hotspot_pointer(vm, array + at->array_data);
	for (__u64 i = 0; i < HOTSPOT_HEAPS; i++) {
		struct hotspot_heap *heap = &vm->heaps[i];
		__u64 from;

		heap->size = 0;
		if (i >= count)
			continue;
		from = hotspot_pointer(vm, array + i * sizeof(__u64));
		heap->start = hotspot_pointer(vm, from + at->heap_memory + at->space_low);
		heap->size =
			hotspot_pointer(vm, from + at->heap_memory + at->space_high) - heap->start;
		heap->segments = hotspot_pointer(vm, from + at->heap_segments + at->space_low);
		heap->shift = hotspot_peek(vm, from + at->heap_shift, 4) % 64;
	}
}

/* Is it in the code cache? This has no branches, which would multiply the verifier's paths. */
HOTSPOT_INLINE bool hotspot_is_code(const struct hotspot_vm *vm, __u64 addr)
{
	__u64 inside = 0;

	for (int i = 0; i < HOTSPOT_HEAPS; i++) {
		__u64 offset = addr - vm->heaps[i].start;

		inside |= ~offset & (offset - vm->heaps[i].size);
	}
	return inside >> 63;
}

HOTSPOT_INLINE bool hotspot_is_interpreter(const struct hotspot_vm *vm, __u64 addr)
{
	return addr - vm->interpreter < vm->interpreter_size;
}

/* A heap has a byte for each segment, which says how far to go back towards its block's first. */
HOTSPOT_INLINE __u64 hotspot_find_blob(struct hotspot_vm *vm, __u64 addr)
{
	__u64 start = 0, segments = 0, shift = 0, segment, block;

	for (int i = 0; i < HOTSPOT_HEAPS; i++) {
		if (addr - vm->heaps[i].start < vm->heaps[i].size) {
			start = vm->heaps[i].start;
			segments = vm->heaps[i].segments;
			shift = vm->heaps[i].shift;
		}
	}
	segment = (addr - start) >> shift;
	for (int i = 0; i < HOTSPOT_HOPS_MAX; i++) {
		__u64 hop = hotspot_peek(vm, segments + segment, 1);

		if (hop == HOTSPOT_FREE_SEGMENT)
			break;
		segment -= hop;
		if (hop)
			continue;
		block = start + (segment << shift);
		return hotspot_peek(vm, block + vm->layout.block_used, 1) ?
			       block + vm->layout.sizeof_block :
			       0;
	}
	return 0;
}

/* For an address in the code cache. */
HOTSPOT_INLINE void hotspot_locate(struct hotspot_vm *vm, __u64 pc, __u64 is_return)
{
	vm->blob = hotspot_is_interpreter(vm, pc) ? 0 : hotspot_find_blob(vm, pc - is_return);
}

HOTSPOT_INLINE bool hotspot_is_nmethod(struct hotspot_vm *vm, __u64 blob)
{
	return hotspot_peek(vm, blob + vm->layout.blob_header_size, 2) == vm->layout.sizeof_nmethod;
}

/* The VM counts its compilations, so no two nmethods have the same. */
HOTSPOT_INLINE __u32 hotspot_compile_id(struct hotspot_vm *vm, __u64 nmethod)
{
	return hotspot_peek(vm, nmethod + vm->layout.nmethod_id, 4);
}

/* Where a field of a blob points within it. */
HOTSPOT_INLINE __u64 hotspot_blob_address(struct hotspot_vm *vm, __u64 blob, __u64 field)
{
	__u64 word = hotspot_pointer(vm, blob + field);

	return vm->layout.is_relative ? blob + (__u32)word : word;
}

/* The Symbol that names the class of a ConstantPool. */
HOTSPOT_INLINE __u64 hotspot_class_name(struct hotspot_vm *vm, __u64 pool)
{
	__u64 holder = hotspot_pointer(vm, pool + vm->layout.pool_holder);

	return hotspot_pointer(vm, holder + vm->layout.class_name);
}

/*
 * Classes are unloaded, and others take their place. This tells their ConstMethods apart, by the
 * random number that the VM gives each name. 0 if unknown: an archived name may not be paged in.
 */
HOTSPOT_INLINE __u16 hotspot_tag(struct hotspot_vm *vm, __u64 constant)
{
	const struct hotspot_layout *at = &vm->layout;
	__u64 pool = hotspot_pointer(vm, constant + at->const_pool);
	__u64 index = hotspot_peek(vm, constant + at->const_name, 2);
	__u64 name = hotspot_pointer(vm, pool + at->sizeof_pool + index * sizeof(__u64));
	__u64 of_method = hotspot_peek(vm, name + at->symbol_hash, 4);
	__u64 of_class = hotspot_peek(vm, hotspot_class_name(vm, pool) + at->symbol_hash, 4);

	/* The low halves count references. */
	return of_method && of_class ? (of_class >> 16) + 3 * (of_method >> 16) + index : 0;
}
