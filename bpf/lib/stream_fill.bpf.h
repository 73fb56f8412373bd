/*
 * How full a perf buffer is, from the kernel's own structures. That is slower than the stream's
 * counters, but takes in side-band records too. Include it before bpf/lib/stream.bpf.h.
 */
#pragma once

#include "bpf/lib/kernel.bpf.h"

struct CORE_TYPE perf_event_mmap_page___fill {
	__u64 data_head, data_tail;
};

struct CORE_TYPE perf_buffer___fill {
	struct perf_event_mmap_page___fill *user_page;
};

struct CORE_TYPE perf_event___fill {
	struct perf_buffer___fill *rb;
};

struct CORE_TYPE bpf_event_entry___fill {
	struct perf_event___fill *event;
};

struct CORE_TYPE bpf_array___fill {
	void *ptrs[1];
};

/* `map` points to the address of an array of perf events. Global, so that it is verified once. */
__noinline int stream_fill_of(__u64 *map)
{
	struct perf_event_mmap_page___fill *page;
	struct bpf_event_entry___fill *entry;
	void **entries;

	if (!map)
		return 0;
	entries = (void *)*map + bpf_core_field_offset(struct bpf_array___fill, ptrs);
	bpf_probe_read_kernel(&entry, sizeof(entry), entries + bpf_get_smp_processor_id());
	page = BPF_CORE_READ(entry, event, rb, user_page);
	return BPF_CORE_READ(page, data_head) - BPF_CORE_READ(page, data_tail);
}

#define stream_fill(cpu) ((__u32)stream_fill_of(&(__u64){ (__u64)(&stream_rings) }))
