/*
 * Following an allocator's blocks. A call's stack is taken at its entry, and its block goes into
 * the table at its return. A block leaves the table at the entry of the call that frees it, since
 * another thread may be given its address before that call returns.
 *
 * A growing buffer can spend most of its life inside realloc, so there it stays in the table. If it
 * moves, its old entry is for whoever first takes the `resizer` from it: the thread that returns,
 * or one that has been given the address.
 */
#pragma once

#include "bpf/stacks/leaks.h"
#include "bpf/stacks/probe.bpf.h"
#include "bpf/stacks/take.bpf.h"

#include <linux/mman.h>

/* In `resizer`: it is about to be deleted. */
#define BLOCK_LEAVING 1
#define BLOCK_TRIES 4096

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
	__u64 pointer;	      /* the first argument */
	__u64 old_size, kind; /* for the event of an mremap, and of an mmap */
};

/* By the address of the task. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct call);
} leak_calls SEC(".maps");

static __always_inline __u64 space_of(struct task_struct *task)
{
	return stack_mix(task->group_leader->start_time, (__u64)task->tgid << 32) +
	       task->self_exec_id;
}

/* The child of a vfork works on its parent's heap. */
static __always_inline __u64 leak_space(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return task->vfork_done ? space_of(task->real_parent) : space_of(task);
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
__noinline int call_encloses(__u64 entry_sp, __u64 sp, __u64 return_address)
{
	struct task_struct *task = current_task();

	return entry_sp > sp &&
	       (user_frame_returns_to(entry_sp, sp, return_address) ||
		(bpf_core_field_exists(task->utask) &&
		 user_frame_returns_to(entry_sp, sp,
				       BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr))));
}

/* Returns 1 once no realloc will delete what is under that key. */
static long block_claim(__u32 try, struct block_key *key)
{
	struct block *block = bpf_map_lookup_elem(&leak_blocks, key);
	__u64 resizer;

	if (!block)
		return 1;
	resizer = block->resizer;
	return resizer != BLOCK_LEAVING &&
	       __sync_val_compare_and_swap(&block->resizer, resizer, 0) == resizer;
}

static __always_inline void block_add(__u64 addr, const struct block *block)
{
	struct block_key key = { leak_space(), addr };
	int err = bpf_map_update_elem(&leak_blocks, &key, block, BPF_NOEXIST);

	if (err == -EEXIST && bpf_loop(BLOCK_TRIES, block_claim, &key, 0) < BLOCK_TRIES)
		err = bpf_map_update_elem(&leak_blocks, &key, block, BPF_ANY);
	if (!err)
		return;
	__sync_fetch_and_add(&leak_losses.blocks, 1);
	__sync_fetch_and_add(&leak_losses.bytes, block->size);
}

/* For these, a block from before tracing began is simply not there. */
static __always_inline void block_remove(__u64 addr)
{
	bpf_map_delete_elem(&leak_blocks, &(struct block_key){ leak_space(), addr });
}

static __noinline void block_begin_resize(struct call *call)
{
	struct block *old = bpf_map_lookup_elem(&leak_blocks,
						&(struct block_key){ leak_space(), call->pointer });

	if (!old)
		return;
	old->resizer = bpf_get_current_task();
	call->block.time = old->time;
}

static __always_inline void block_end_resize(__u64 addr)
{
	struct block_key key = { leak_space(), addr };
	struct block *old = bpf_map_lookup_elem(&leak_blocks, &key);
	__u64 self = bpf_get_current_task();

	if (old && __sync_val_compare_and_swap(&old->resizer, self, BLOCK_LEAVING) == self)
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
		call->old_size = fourth & MREMAP_DONTUNMAP ? 0 : second;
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

	if (!call)
		return;
	if (call_encloses(call->sp, sp, call->return_address)) {
		/* Its result will not be seen. */
		if (role == ALLOC_REALLOC && PT_REGS_PARM1(regs) != call->pointer)
			block_remove(PT_REGS_PARM1(regs));
		return;
	}
	*call = (struct call){ .sp = sp,
			       .return_address = user_return_address(regs),
			       .role = role };
	call_read_arguments(call, regs);
	call->block.time = bpf_ktime_get_ns();
	if (role == ALLOC_REALLOC)
		block_begin_resize(call);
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
		.space = leak_space(),
		.addr = addr,
		.block = call->block,
	};

	if (call->role == ALLOC_MREMAP) {
		event.event.kind = LEAK_REMAP_UNKNOWN;
		event.old_addr = call->pointer;
		event.old_size = call->old_size;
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
	if (call->role == ALLOC_REALLOC && result != call->pointer && (result || !call->block.size))
		block_end_resize(call->pointer);
	if (result)
		block_add(result, &call->block);
}

/* A return probe, which has no role, runs once the function has returned. */
static __always_inline void leak_finish(struct pt_regs *regs, enum leak_role role)
{
	__u64 sp = PT_REGS_SP(regs), result = PT_REGS_RC(regs), first = PT_REGS_PARM1(regs);

	barrier_var(result);
	barrier_var(first);
	leak_return(regs, role ? sp : sp - ARCH_CALL_PUSH,
		    role == ALLOC_TAIL_CALL ? first : result);
}

/* Its return address may lie on the stack for long, and all deeper calls would seem to be in it. */
static __noinline void leak_escape(void)
{
	struct call *call = call_find();

	if (call)
		call->sp = 0;
}

static __noinline void leak_release(struct pt_regs *regs, enum leak_role role)
{
	struct leak_event event = { { .kind = LEAK_UNMAP }, .addr = PT_REGS_PARM1(regs) };

	if (!event.addr)
		return;
	if (role == ALLOC_FREE) {
		block_remove(event.addr);
		return;
	}
	event.space = leak_space();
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
	struct leak_event event = { .event.kind = kind,
				    .space = space_of(bpf_get_current_task_btf()) -
					     (kind == LEAK_EXEC) };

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
