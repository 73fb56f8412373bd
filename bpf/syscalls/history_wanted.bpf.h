/* How another BPF object asks for the history of a task. It shares this map with the engine's. */
#pragma once

#include "bpf/lib/kernel.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, bool);
} history_wanted SEC(".maps");

/* For the current task, before the engine's program on sched_process_exit has run. */
static __always_inline void history_request(void)
{
	__u64 key = bpf_get_current_task();

	bpf_map_update_elem(&history_wanted, &key, &(bool){ true }, BPF_ANY);
}
