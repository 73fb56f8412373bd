/* The structures that only arm64 has, or lays out so, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_user_pt_regs {
	uint64_t regs[31], sp, pc, pstate;
};

struct uapi_kvm_one_reg {
	uint64_t id, addr;
};

struct uapi_kvm_vcpu_init {
	uint32_t target, features[7];
};
