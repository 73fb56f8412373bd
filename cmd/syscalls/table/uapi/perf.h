/* The structures of perf_event_open(), as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_perf_event_attr {
	uint32_t type, size;
	uint64_t config;
	union {
		uint64_t sample_period, sample_freq;
	};
	uint64_t sample_type, read_format;
	uint64_t disabled : 1, inherit : 1, pinned : 1, exclusive : 1, exclude_user : 1,
		exclude_kernel : 1, exclude_hv : 1, exclude_idle : 1, mmap : 1, comm : 1, freq : 1,
		inherit_stat : 1, enable_on_exec : 1, task : 1, watermark : 1, precise_ip : 2,
		mmap_data : 1, sample_id_all : 1, exclude_host : 1, exclude_guest : 1,
		exclude_callchain_kernel : 1, exclude_callchain_user : 1, mmap2 : 1, comm_exec : 1,
		use_clockid : 1, context_switch : 1, write_backward : 1, namespaces : 1,
		ksymbol : 1, bpf_event : 1, aux_output : 1, cgroup : 1, text_poke : 1, build_id : 1,
		inherit_thread : 1, remove_on_exec : 1, sigtrap : 1, __reserved_1 : 26;
	union {
		uint32_t wakeup_events, wakeup_watermark;
	};
	uint32_t bp_type;
	union {
		uint64_t bp_addr, kprobe_func, uprobe_path, config1;
	};
	union {
		uint64_t bp_len, kprobe_addr, probe_offset, config2;
	};
	uint64_t branch_sample_type, sample_regs_user;
	uint32_t sample_stack_user;
	int32_t clockid;
	uint64_t sample_regs_intr;
	uint32_t aux_watermark;
	uint16_t sample_max_stack, __reserved_2;
	uint32_t aux_sample_size, __reserved_3;
	uint64_t sig_data;
};

struct uapi_perf_event_query_bpf {
	uint32_t ids_len, prog_cnt, ids[];
};
