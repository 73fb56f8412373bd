/* Where HotSpot keeps what a walk needs, and what a walk notes of its frames. */
#pragma once

#include <linux/types.h>

struct hotspot_layout {
	/* The addresses of three variables and of the names of two kinds of stub. */
	__u64 heaps, interpreter, call_stub_return, adapters_name, flush_name;
	/* Offsets, and the sizes of whole structures. */
	__u16 array_length, array_data;
	__u16 heap_memory, heap_segments, heap_shift, space_low, space_high;
	__u16 block_used, sizeof_block;
	__u16 queue_start, queue_size;
	__u16 blob_name, blob_header_size, blob_frame_size;
	__u16 nmethod_id, nmethod_deopt, nmethod_deopt_handle, nmethod_original_pc;
	__u16 nmethod_stubs, sizeof_nmethod;
	__u16 method_const, const_pool, const_code_size, const_name, sizeof_const;
	__u16 pool_holder, sizeof_pool, class_name, symbol_hash;
	/* As in 25, frames and blobs point into themselves by offsets. */
	__u16 is_relative;
};

/* A frame's `mark` is one of these and an address. The comments give that, and its `position`. */
enum hotspot_kind {
	HOTSPOT_NONE,
	HOTSPOT_INTERPRETED, /* the Method; its tag and the bytecode index, in 16 bits each */
	HOTSPOT_COMPILED,    /* the nmethod; its compile id */
	HOTSPOT_TRANSITION,  /* on the way from one method to another */
	HOTSPOT_STUB,	     /* its name */
	HOTSPOT_FROM_NATIVE, /* a stub that native code called: its name; 0 for the call stub */
	HOTSPOT_BARRIER,     /* a virtual thread's further frames are in the heap */
};

#define HOTSPOT_MARK(kind, addr) ((__u64)(kind) << 56 | HOTSPOT_ADDRESS(addr))
#define HOTSPOT_KIND(mark) ((mark) >> 56)
#define HOTSPOT_ADDRESS(mark) ((mark) & ((1ULL << 56) - 1))
#define HOTSPOT_NO_BCI 0xffff
