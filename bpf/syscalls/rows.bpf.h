/* Finding a call's row in the table of plans. */
#pragma once

#include "bpf/syscalls/task.bpf.h"

const volatile struct plan_row plan_rows[SYS_ROW_ABIS * SYS_ROWS] SEC(".rodata.rows");

static __always_inline const volatile struct plan_row *row_at(__u64 index)
{
	barrier_var(index);
	return &plan_rows[index < SYS_ROW_ABIS * SYS_ROWS ? index : 0];
}

static __always_inline __u32 row_index(const struct pt_regs *regs, __u32 nr, bool compat)
{
	__u32 index = nr < SYS_ROW_NUMBERS ? nr : SYS_ROWS - 1, subcalls, selector;

	if (!compat)
		return index;
	subcalls = row_at(SYS_ROWS + index)->subcalls;
	selector = call_selector(regs);
	return SYS_ROWS + (subcalls && selector < SYS_SUBCALLS ? subcalls + selector : index);
}

/* Of the call that another task is in, or was in last. Copies its registers to `regs`. */
static __always_inline __u32 other_call_flags(struct task_struct *task, struct pt_regs *regs)
{
	bpf_probe_read_kernel(regs, sizeof(*regs), other_task_regs(task));
	return row_at(row_index(regs, call_number(regs), other_call_is_compat(task)))->flags;
}
