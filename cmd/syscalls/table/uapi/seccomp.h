/* The structures of seccomp and classic BPF, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_seccomp_data {
	int32_t nr;
	uint32_t arch;
	uint64_t instruction_pointer, args[6];
};

struct uapi_seccomp_notif {
	uint64_t id;
	uint32_t pid, flags;
	struct uapi_seccomp_data data;
};

struct uapi_seccomp_notif_addfd {
	uint64_t id;
	uint32_t flags, srcfd, newfd, newfd_flags;
};

struct uapi_seccomp_notif_resp {
	uint64_t id;
	int64_t val;
	int32_t error;
	uint32_t flags;
};

struct uapi_seccomp_notif_sizes {
	uint16_t seccomp_notif, seccomp_notif_resp, seccomp_data;
};

struct uapi_sock_filter {
	uint16_t code;
	uint8_t jt, jf;
	uint32_t k;
};
