/* The structures of io_uring's calls, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_io_cqring_offsets {
	uint32_t head, tail, ring_mask, ring_entries, overflow, cqes, flags, resv1;
	uint64_t resv2;
};

struct uapi_io_sqring_offsets {
	uint32_t head, tail, ring_mask, ring_entries, flags, dropped, array, resv1;
	uint64_t resv2;
};

struct uapi_io_uring_buf_reg {
	uint64_t ring_addr;
	uint32_t ring_entries;
	uint16_t bgid, pad;
	uint64_t resv[3];
};

struct uapi_io_uring_files_update {
	uint32_t offset, resv;
	uint64_t fds;
};

struct uapi_io_uring_params {
	uint32_t sq_entries, cq_entries, flags, sq_thread_cpu, sq_thread_idle, features, wq_fd,
		resv[3];
	struct uapi_io_sqring_offsets sq_off;
	struct uapi_io_cqring_offsets cq_off;
};

struct uapi_io_uring_probe_op {
	uint8_t op, resv;
	uint16_t flags;
	uint32_t resv2;
};

struct uapi_io_uring_probe {
	uint8_t last_op, ops_len;
	uint16_t resv;
	uint32_t resv2[3];
	struct uapi_io_uring_probe_op ops[];
};

struct uapi_io_uring_restriction {
	uint16_t opcode;
	union {
		uint8_t register_op, sqe_op, sqe_flags;
	};
	uint8_t resv;
	uint32_t resv2[3];
};

struct uapi_io_uring_rsrc_register {
	uint32_t nr, flags;
	uint64_t resv2, data, tags;
};

struct uapi_io_uring_rsrc_update {
	uint32_t offset, resv;
	uint64_t data;
};

struct uapi_io_uring_rsrc_update2 {
	uint32_t offset, resv;
	uint64_t data, tags;
	uint32_t nr, resv2;
};
