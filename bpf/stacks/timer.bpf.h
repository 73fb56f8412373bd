/* Taking samples, and counting those that the kernel withholds. */
#pragma once

#include "bpf/lib/kernel.bpf.h"
#include "bpf/stacks/timer.h"
#include "core/arch/arch.h"

#include ARCH_BPF(task.bpf.h)

#define TIMER_THROTTLED (~0ULL) /* the kernel's MAX_INTERRUPTS */
/* The idle task uses less of its stack than this, and every other stack is further away. */
#define IDLE_STACK_REACH 8192

const volatile struct timer_config timer_config SEC(".rodata.timer");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct timer_cpu);
} timer_cpus SEC(".maps");

struct CORE_TYPE perf_event_attr___timer {
	__u64 exclude_idle : 1;
	__u64 config2;
};

struct CORE_TYPE hw_perf_event___timer {
	struct hrtimer {
		int unused;
	} hrtimer;
	__u64 interrupts;
};

struct CORE_TYPE perf_event___timer {
	struct perf_event_attr___timer attr;
	struct hw_perf_event___timer hw;
};

struct CORE_TYPE bpf_perf_event_data_kern___timer {
	struct perf_event___timer *event;
};

/* Softirqs borrow the idle task, but run on the interrupt stack. */
static __always_inline bool timer_found_idle_at_work(struct pt_regs *regs)
{
	struct task_struct *task = current_task();

	return timer_config.samples_idle && !bpf_get_current_pid_tgid() &&
	       PT_REGS_SP(regs) - task_saved_sp(task) + IDLE_STACK_REACH > 2 * IDLE_STACK_REACH;
}

/* A busy CPU's timer starts again at the next tick, so any more of the pause was idle. */
static __always_inline void timer_resume(struct timer_cpu *cpu, enum timer_role role, __u64 now)
{
	__u64 since = cpu->throttled[role], pause = now - since - timer_config.period;

	cpu->throttled[role] = 0;
	if (since && (__s64)pause > 0)
		cpu->unsampled +=
			role == TIMER_BUSY && pause > timer_config.tick ? timer_config.tick : pause;
}

SEC("?perf_event")
int on_timer(void *ctx)
{
	struct perf_event___timer *event =
		BPF_CORE_READ((struct bpf_perf_event_data_kern___timer *)ctx, event);
	struct timer_cpu *cpu = array_at(&timer_cpus, bpf_get_smp_processor_id());
	bool busy = BPF_CORE_READ_BITFIELD_PROBED(event, attr.exclude_idle);
	__u64 now = bpf_ktime_get_ns();

	if (!cpu)
		return 0;
	cpu->ran = true;
	if (busy) {
		timer_resume(cpu, TIMER_BUSY, now);
	} else {
		timer_resume(cpu, TIMER_IDLE, now);
		cpu->beat = now;
		if (!timer_found_idle_at_work(ctx))
			return 0;
	}
	if (probe_hit(ctx, HOOK_TIMER) && BPF_CORE_READ(event, hw.interrupts) == TIMER_THROTTLED)
		cpu->throttled[busy ? TIMER_BUSY : TIMER_IDLE] = now;
	return 0;
}

/*
 * The kernel skips on_timer(), and keeps no count, if the timer has interrupted a kprobe's or a
 * perf event's program, or a call that reads a map. This runs after it either way. Our timers
 * expire in hard interrupts, so nothing can preempt it then.
 */
SEC("?raw_tp")
int BPF_PROG(tally_timer, __u64 hrtimer)
{
	struct perf_event___timer *event =
		(void *)hrtimer - bpf_core_field_offset(struct perf_event___timer, hw.hrtimer);
	struct timer_cpu *cpu;
	bool busy;

	if (BPF_CORE_READ(event, attr.config2) != timer_config.tag)
		return 0;
	cpu = array_at(&timer_cpus, bpf_get_smp_processor_id());
	if (!cpu)
		return 0;
	busy = BPF_CORE_READ_BITFIELD_PROBED(event, attr.exclude_idle);
	if (!cpu->ran && (bpf_get_current_pid_tgid() ? busy : !busy && timer_config.samples_idle) &&
	    probe_wants_current())
		cpu->skipped++;
	cpu->ran = false;
	return 0;
}
