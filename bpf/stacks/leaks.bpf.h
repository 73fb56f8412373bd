/*
 * Following an allocator's blocks. A call's stack is taken at its entry, and its block goes into
 * the table at its return. A block leaves the table at the entry of the call that frees it, since
 * another thread may be given its address before that call returns.
 */
#pragma once

#include "bpf/stacks/leaks.h"
#include "bpf/stacks/probe.bpf.h"
#include "bpf/stacks/take.bpf.h"

#include <linux/mman.h>

struct leak_losses leak_losses SEC(".data.leaks");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct leak_group);
} leak_groups SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct block_key);
	__type(value, struct block);
} leak_blocks SEC(".maps");

/* A thread's outermost call to an allocator. */
struct call {
	__u64 sp; /* at its entry; 0 once it is over */
	__u64 return_address;
	__u64 role;
	struct block block;
	__u64 pointer;	  /* the first argument */
	struct block old; /* what realloc was given; of mremap, only the size */
	__u64 kind;	  /* of mmap's event */
};

/* By the address of the task. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct call);
} leak_calls SEC(".maps");

static __always_inline __u64 leak_space(__u64 execs_ago)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return stack_mix(task->group_leader->start_time, (__u64)task->tgid << 32) +
	       task->self_exec_id - execs_ago;
}

static __always_inline struct call *call_find(void)
{
	return bpf_map_lookup_elem(&leak_calls, &(__u64){ bpf_get_current_task() });
}

static __always_inline struct call *call_add(void)
{
	static const struct call none;

	if (bpf_map_update_elem(&leak_calls, &(__u64){ bpf_get_current_task() }, &none, BPF_ANY))
		__sync_fetch_and_add(&leak_losses.calls, 1);
	return call_find();
}

/*
 * Is the thread still inside that call? If its end went unseen, the stack has since moved on. At
 * the very same depth, the call has handed over by a jump.
 */
static __always_inline bool call_encloses(const struct call *call, __u64 sp)
{
	struct task_struct *task = current_task();
	__u64 found;

	if (call->sp <= sp)
		return false;
	found = user_return_address(call->sp);
	return found == call->return_address ||
	       (bpf_core_field_exists(task->utask) &&
		found == BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr));
}

static __always_inline void block_add(__u64 addr, const struct block *block)
{
	struct block_key key = { leak_space(0), addr };

	if (!bpf_map_update_elem(&leak_blocks, &key, block, BPF_ANY))
		return;
	__sync_fetch_and_add(&leak_losses.blocks, 1);
	__sync_fetch_and_add(&leak_losses.bytes, block->size);
}

/* One from before tracing began is not there. `taken`, unless NULL, gets one that is. */
static __always_inline void block_remove(__u64 addr, struct block *taken)
{
	struct block_key key = { leak_space(0), addr };
	struct block *block = taken ? bpf_map_lookup_elem(&leak_blocks, &key) : NULL;

	if (block)
		*taken = *block;
	bpf_map_delete_elem(&leak_blocks, &key);
}

/*
 * Any other mapping only replaces what was there. What may be neither read nor written is merely
 * reserved, but a thread's stack begins so too.
 */
static __always_inline enum leak_event_kind mmap_kind(__u64 protection, __u64 flags)
{
	return flags & MAP_ANONYMOUS && ((__u32)protection || flags & MAP_STACK) ? LEAK_MAP :
										   LEAK_UNMAP;
}

static __always_inline void call_read_arguments(struct call *call, struct pt_regs *regs)
{
	__u64 first = PT_REGS_PARM1(regs), second = PT_REGS_PARM2(regs);
	__u64 third = PT_REGS_PARM3(regs), fourth = PT_REGS_PARM4(regs);

	/* The verifier lets no pointer into the context be chosen by a branch. */
	barrier_var(first);
	barrier_var(second);
	barrier_var(third);
	call->pointer = first;
	switch (call->role) {
	case ALLOC_MALLOC:
	case ALLOC_NEW:
		call->block.size = first;
		break;
	case ALLOC_CALLOC:
		call->block.size = first * second;
		break;
	case ALLOC_MREMAP:
		call->old.size = fourth & MREMAP_DONTUNMAP ? 0 : second;
		call->block.size = third;
		break;
	case ALLOC_POSIX_MEMALIGN:
		call->block.size = third;
		break;
	default:
		call->block.size = second;
		call->kind = mmap_kind(third, fourth);
	}
}

static __always_inline void leak_enter(struct pt_regs *regs, enum leak_role role)
{
	struct call *call = call_find() ?: call_add();
	__u64 sp = PT_REGS_SP(regs);
	struct block old = {};

	if (role == ALLOC_REALLOC)
		block_remove(PT_REGS_PARM1(regs), &old);
	if (!call || call_encloses(call, sp))
		return;
	/* The realloc that has handed over to this one has taken the block. */
	if (role == ALLOC_REALLOC && call->sp == sp && call->pointer == PT_REGS_PARM1(regs) &&
	    !old.time)
		old = call->old;
	*call = (struct call){ sp, user_return_address(sp), role, .old = old };
	call_read_arguments(call, regs);
	call->block.time = bpf_ktime_get_ns();
	if (role != ALLOC_MMAP || call->kind == LEAK_MAP)
		call->block.stack = hold_stack(regs, HOOK_UPROBE);
}

static long leak_check_anonymous(struct task_struct *task, struct vm_area_struct *vma,
				 struct leak_event *event)
{
	bool is_memory = !vma->vm_file && vma->vm_flags & (PROT_READ | PROT_WRITE | PROT_EXEC);

	event->event.kind = is_memory ? LEAK_REMAP_ANONYMOUS : LEAK_REMAP;
	return 0;
}

static __always_inline void leak_tell_mapping(void *ctx, const struct call *call, __u64 addr)
{
	struct leak_event event = {
		.event.kind = call->kind,
		.space = leak_space(0),
		.addr = addr,
		.block = call->block,
	};

	if (call->role == ALLOC_MREMAP) {
		event.event.kind = LEAK_REMAP_UNKNOWN;
		event.old_addr = call->pointer;
		event.old_size = call->old.size;
		bpf_find_vma((void *)bpf_get_current_task_btf(), addr, leak_check_anonymous, &event,
			     0);
	}
	stream_emit(ctx, &event.event, sizeof(event));
}

/* `sp` is what it was at the entry of the function that returns. */
static __noinline void leak_return(struct pt_regs *regs, __u64 sp, __u64 result)
{
	struct call *call = call_find();

	if (!call || call->sp != sp)
		return;
	call->sp = 0;
	if (call->role >= ALLOC_MMAP) {
		if (result != -1ULL)
			leak_tell_mapping(regs, call, result);
		return;
	}
	if (call->role == ALLOC_POSIX_MEMALIGN &&
	    ((__u32)result || bpf_probe_read_user(&result, sizeof(result), (void *)call->pointer)))
		return;
	if (result)
		block_add(result, &call->block);
	else if (call->block.size && call->old.time)
		block_add(call->pointer, &call->old);
}

/* A return probe, which has no role, runs once the function has returned. */
static __always_inline void leak_finish(struct pt_regs *regs, enum leak_role role)
{
	__u64 sp = PT_REGS_SP(regs), result = PT_REGS_RC(regs), first = PT_REGS_PARM1(regs);

	barrier_var(result);
	barrier_var(first);
	leak_return(regs, role ? sp : user_sp_at_entry(sp),
		    role == ALLOC_TAIL_CALL ? first : result);
}

/* Its return address may lie on the stack for long, and all deeper calls would seem to be in it. */
static __noinline void leak_escape(void)
{
	struct call *call = call_find();

	if (!call || !call->sp)
		return;
	call->sp = 0;
	if (call->old.time)
		block_add(call->pointer, &call->old);
}

static __noinline void leak_release(struct pt_regs *regs, enum leak_role role)
{
	struct leak_event event = { { .kind = LEAK_UNMAP }, .addr = PT_REGS_PARM1(regs) };

	if (!event.addr)
		return;
	if (role == ALLOC_FREE) {
		block_remove(event.addr, NULL);
		return;
	}
	event.space = leak_space(0);
	event.block.size = PT_REGS_PARM2(regs);
	stream_emit(regs, &event.event, sizeof(event));
}

/* The entry unwinds, which leaves no room on the stack for the others to be inlined. */
static __always_inline void leak_hit(struct pt_regs *regs)
{
	__u32 cookie = bpf_get_attach_cookie(regs);
	struct leak_group *group = array_at(&leak_groups, cookie);
	enum leak_role role = group ? group->roles[PT_REGS_IP(regs) % LEAKS_SITE_SPAN] : ALLOC_NONE;

	if (!cookie || role == ALLOC_RETURN || role == ALLOC_TAIL_CALL)
		leak_finish(regs, cookie ? role : ALLOC_NONE);
	else if (role > ALLOC_RETURN)
		leak_enter(regs, role);
	else if (role == ALLOC_ESCAPE)
		leak_escape();
	else if (role)
		leak_release(regs, role);
}

/* As on_uprobe(). */
SEC("?uprobe")
int on_allocator(struct pt_regs *regs)
{
	bpf_tail_call(regs, &probe_nowhere, TAIL_CALL_NOWHERE);
	preempt_off();
	if (target_wants_current())
		leak_hit(regs);
	preempt_on();
	return 0;
}

/* A thread can end or exec inside a call, or after one that it left without a return. */
static __always_inline void leak_leave(void *ctx, enum leak_event_kind kind, bool is_last)
{
	struct leak_event event = { .event.kind = kind, .space = leak_space(kind == LEAK_EXEC) };

	bpf_map_delete_elem(&leak_calls, &(__u64){ bpf_get_current_task() });
	if (is_last && target_wants_current())
		stream_emit(ctx, &event.event, sizeof(event));
}

TRACEPOINT_PROG("?raw_tp/sched_process_exec", leaks_exec)
{
	leak_leave(ctx, LEAK_EXEC, true);
	return 0;
}

TRACEPOINT_PROG("?raw_tp/sched_process_exit", leaks_exit, struct task_struct *task)
{
	leak_leave(ctx, LEAK_EXIT, !BPF_CORE_READ(task, signal, live.counter));
	return 0;
}
