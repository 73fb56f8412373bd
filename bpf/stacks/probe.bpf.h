/* A program for each kind of probe; cmd/stacks/probe/probe.h loads only those that it needs. */
#pragma once

#include "bpf/lib/kernel.bpf.h"
#include "bpf/lib/syscall_hook.bpf.h"
#include "bpf/stack/stackmap.h"
#include "bpf/stacks/probe.h"
#include "bpf/stacks/scope.bpf.h"
#include "core/arch/arch.h"

#include ARCH_BPF(task.bpf.h)

/* The includer defines these two. */
static bool probe_wants_current(void);
/* Has the hit counted? `hook` is a constant, so the verifier drops the other branches. */
static int probe_hit(void *ctx, enum probe_hook hook);

#include "bpf/stacks/timer.bpf.h"

const volatile struct probe_filter probe_filter SEC(".rodata.probe");

/* The processes in the scope that have outlived their main thread. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, 64);
	__type(value, __u32);
} probe_orphans SEC(".maps");

#define PROBE_PROGRAM(section, name, hook)   \
	SEC("?" section) int name(void *ctx) \
	{                                    \
		probe_hit(ctx, hook);        \
		return 0;                    \
	}

PROBE_PROGRAM("kprobe", on_kprobe, HOOK_KPROBE)
PROBE_PROGRAM("kprobe.multi", on_kprobe_multi, HOOK_KPROBE)

TRACEPOINT_PROG("?raw_tp", on_tracepoint)
{
	probe_hit(ctx, HOOK_TRACEPOINT);
	return 0;
}

/* An array serves programs of only one type. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} probe_nowhere SEC(".maps");

/* The kernel lets one run of this preempt another, and never skips it. */
SEC("?uprobe")
int on_uprobe(void *ctx)
{
	bpf_tail_call(ctx, &probe_nowhere, TAIL_CALL_NOWHERE);
	preempt_off();
	probe_hit(ctx, HOOK_UPROBE);
	preempt_on();
	return 0;
}

/* Like the kernel's own tracepoints for system calls, these leave out 32-bit calls. */
static __always_inline bool probe_wants_syscall(void *ctx, enum syscall_phase phase, bool by_perf)
{
	struct task_struct *task = current_task();
	__u64 *words = ctx, number = words[1];

	/* The raw exit has the result there. */
	if (phase == SYSCALL_EXIT && !by_perf)
		read_call_number(&number, (void *)words[0]);
	return number < PROBE_SYSCALLS && probe_filter.wanted[phase][number] &&
	       !task_in_compat_call(task);
}

SYSCALL_PROG("sys_enter", on_sys_enter, SYSCALL_ENTER, target_wants_current())
{
	if (probe_wants_syscall(ctx, SYSCALL_ENTER, by_perf))
		probe_hit(ctx, HOOK_TRACEPOINT);
}

SYSCALL_PROG("sys_exit", on_sys_exit, SYSCALL_EXIT, target_wants_current())
{
	if (probe_wants_syscall(ctx, SYSCALL_EXIT, by_perf))
		probe_hit(ctx, HOOK_TRACEPOINT);
}

/* The main thread left by itself, or was swept away by another's exec. */
TRACEPOINT_PROG("?raw_tp", on_thread_exit)
{
	struct task_struct *task = current_task();
	__u64 ids = bpf_get_current_pid_tgid();
	__u32 pid = current_pid();

	if ((__u32)ids == ids >> 32 && target_has_pid(pid) &&
	    BPF_CORE_READ(task, signal, live.counter) &&
	    !(BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT))
		bpf_map_push_elem(&probe_orphans, &pid, BPF_EXIST);
	return 0;
}

/* on_fentry_00 to on_fentry_77, in octal. */
#define FENTRY(high, low)                                   \
	SEC("?fentry") int on_fentry_##high##low(void *ctx) \
	{                                                   \
		preempt_off();                              \
		probe_hit(ctx, HOOK_FENTRY);                \
		preempt_on();                               \
		return 0;                                   \
	}
/* clang-format off */
#define FENTRIES(high)                                                  \
	FENTRY(high, 0) FENTRY(high, 1) FENTRY(high, 2) FENTRY(high, 3) \
	FENTRY(high, 4) FENTRY(high, 5) FENTRY(high, 6) FENTRY(high, 7)
FENTRIES(0) FENTRIES(1) FENTRIES(2) FENTRIES(3) FENTRIES(4) FENTRIES(5) FENTRIES(6) FENTRIES(7)
	/* clang-format on */
