/* The context of a program in SEC("iter/task"). */
#pragma once

#include "bpf/lib/kernel.bpf.h"

struct CORE_TYPE bpf_iter_meta {
	struct seq_file *seq;
};

struct CORE_TYPE bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task; /* NULL after the last */
};
