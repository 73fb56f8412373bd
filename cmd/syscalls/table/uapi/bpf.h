/* The structures of bpf(), as of Linux 6.1. */
#pragma once

#include <stdint.h>

union uapi_bpf_attr {
	struct {
		uint32_t map_type, key_size, value_size, max_entries, map_flags, inner_map_fd,
			numa_node;
		char map_name[16];
		uint32_t map_ifindex, btf_fd, btf_key_type_id, btf_value_type_id,
			btf_vmlinux_value_type_id;
		uint64_t map_extra;
	};
	struct {
		uint32_t map_fd;
		uint64_t key;
		union {
			uint64_t value, next_key;
		};
		uint64_t flags;
	};
	struct {
		uint64_t in_batch, out_batch, keys, values;
		uint32_t count, map_fd;
		uint64_t elem_flags, flags;
	} batch;
	struct {
		uint32_t prog_type, insn_cnt;
		uint64_t insns, license;
		uint32_t log_level, log_size;
		uint64_t log_buf;
		uint32_t kern_version, prog_flags;
		char prog_name[16];
		uint32_t prog_ifindex, expected_attach_type, prog_btf_fd, func_info_rec_size;
		uint64_t func_info;
		uint32_t func_info_cnt, line_info_rec_size;
		uint64_t line_info;
		uint32_t line_info_cnt, attach_btf_id;
		union {
			uint32_t attach_prog_fd, attach_btf_obj_fd;
		};
		uint32_t core_relo_cnt;
		uint64_t fd_array, core_relos;
		uint32_t core_relo_rec_size;
	};
	struct {
		uint64_t pathname;
		uint32_t bpf_fd, file_flags;
	};
	struct {
		uint32_t target_fd, attach_bpf_fd, attach_type, attach_flags, replace_bpf_fd;
	};
	struct {
		uint32_t prog_fd, retval, data_size_in, data_size_out;
		uint64_t data_in, data_out;
		uint32_t repeat, duration, ctx_size_in, ctx_size_out;
		uint64_t ctx_in, ctx_out;
		uint32_t flags, cpu, batch_size;
	} test;
	struct {
		union {
			uint32_t start_id, prog_id, map_id, btf_id, link_id;
		};
		uint32_t next_id, open_flags;
	};
	struct {
		uint32_t bpf_fd, info_len;
		uint64_t info;
	} info;
	struct {
		uint32_t target_fd, attach_type, query_flags, attach_flags;
		uint64_t prog_ids;
		uint32_t prog_cnt;
		uint64_t prog_attach_flags;
	} query;
	struct {
		uint64_t name;
		uint32_t prog_fd;
	} raw_tracepoint;
	struct {
		uint64_t btf, btf_log_buf;
		uint32_t btf_size, btf_log_size, btf_log_level;
	};
	struct {
		uint32_t pid, fd, flags, buf_len;
		uint64_t buf;
		uint32_t prog_id, fd_type;
		uint64_t probe_offset, probe_addr;
	} task_fd_query;
	struct {
		uint32_t prog_fd;
		union {
			uint32_t target_fd, target_ifindex;
		};
		uint32_t attach_type, flags;
		union {
			uint32_t target_btf_id;
			struct {
				uint64_t iter_info;
				uint32_t iter_info_len;
			};
			struct {
				uint64_t bpf_cookie;
			} perf_event;
			struct {
				uint32_t flags, cnt;
				uint64_t syms, addrs, cookies;
			} kprobe_multi;
			struct {
				uint32_t target_btf_id;
				uint64_t cookie;
			} tracing;
		};
	} link_create;
	struct {
		uint32_t link_fd, new_prog_fd, flags, old_prog_fd;
	} link_update;
	struct {
		uint32_t link_fd;
	} link_detach;
	struct {
		uint32_t type;
	} enable_stats;
	struct {
		uint32_t link_fd, flags;
	} iter_create;
	struct {
		uint32_t prog_fd, map_fd, flags;
	} prog_bind_map;
};

struct uapi_bpf_insn {
	uint8_t code, dst_reg : 4, src_reg : 4;
	int16_t off;
	int32_t imm;
};

struct uapi_bpf_map_info {
	uint32_t type, id, key_size, value_size, max_entries, map_flags;
	char name[16];
	uint32_t ifindex, btf_vmlinux_value_type_id;
	uint64_t netns_dev, netns_ino;
	uint32_t btf_id, btf_key_type_id, btf_value_type_id;
	uint64_t map_extra;
};

struct uapi_bpf_prog_info {
	uint32_t type, id;
	uint8_t tag[8];
	uint32_t jited_prog_len, xlated_prog_len;
	uint64_t jited_prog_insns, xlated_prog_insns, load_time;
	uint32_t created_by_uid, nr_map_ids;
	uint64_t map_ids;
	char name[16];
	uint32_t ifindex, gpl_compatible : 1;
	uint64_t netns_dev, netns_ino;
	uint32_t nr_jited_ksyms, nr_jited_func_lens;
	uint64_t jited_ksyms, jited_func_lens;
	uint32_t btf_id, func_info_rec_size;
	uint64_t func_info;
	uint32_t nr_func_info, nr_line_info;
	uint64_t line_info, jited_line_info;
	uint32_t nr_jited_line_info, line_info_rec_size, jited_line_info_rec_size, nr_prog_tags;
	uint64_t prog_tags, run_time_ns, run_cnt, recursion_misses;
	uint32_t verified_insns, attach_btf_obj_id, attach_btf_id;
};
