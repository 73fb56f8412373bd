/* Sending what an id stands for, only the first time that it comes up. */
#pragma once

#include "bpf/lib/stream.bpf.h"

/* One that does not fit is merely sent again. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, bool);
} unwind_sent SEC(".maps");

static __always_inline bool unwind_was_sent(const __u64 *id)
{
	return bpf_map_lookup_elem(&unwind_sent, id);
}

/* Returns false if it found no room. The caller's event still counts, so that is no lost event. */
static __always_inline bool unwind_send_once(void *ctx, struct event *event, __u64 size,
					     const __u64 *id)
{
	if (stream_send(ctx, event, size, 0))
		return false;
	bpf_map_update_elem(&unwind_sent, id, &(bool){ true }, BPF_ANY);
	return true;
}
