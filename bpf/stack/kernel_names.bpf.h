/* Having the kernel name one of its own addresses. User space runs this; it is never attached. */
#pragma once

#include "bpf/lib/kernel.bpf.h"
#include "bpf/stack/kernel_names.h"

struct kernel_name kernel_name SEC(".data.name");

SEC("raw_tp")
int BPF_PROG(kernel_describe, __u64 addr)
{
	static const char format[] = "%pS";

	return bpf_snprintf(kernel_name.text, sizeof(kernel_name.text), format, &addr,
			    sizeof(addr)) < 0;
}
