/*
 * What every BPF program includes: the helpers, and the kernel types that several of them read.
 * Only the members in use are declared; libbpf finds their offsets in the running kernel's BTF.
 * A member whose type differs between kernels needs a flavour, such as `task_struct___old_state`.
 */
#pragma once

#include "core/arch/arch.h"

#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define CORE_TYPE __attribute__((preserve_access_index))
/* The `ctx` of a global function. From 6.8 the tag lets a tracepoint program call it too. */
#define TRACEPOINT_CTX struct bpf_raw_tracepoint_args *ctx __attribute__((btf_decl_tag("arg:ctx")))

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct CORE_TYPE ns_common {
	unsigned int inum;
};

struct CORE_TYPE pid_namespace {
	struct ns_common ns;
	unsigned int level;
	struct {
		struct {
			void *xa_head;
		} CORE_TYPE idr_rt;
	} CORE_TYPE idr;
};

struct CORE_TYPE upid {
	int nr;
	struct pid_namespace *ns;
};

struct CORE_TYPE hlist_node {
	struct hlist_node *next;
};

struct CORE_TYPE hlist_head {
	struct hlist_node *first;
};

struct CORE_TYPE pid {
	struct hlist_head tasks[1];
	unsigned int level;
	struct upid numbers[1];
};

struct CORE_TYPE mm_struct {
	unsigned long arg_start, arg_end, env_start, env_end, start_code, end_code, start_stack;
	unsigned long task_size;
	struct file *exe_file;
	struct {
		void *ma_root;
	} CORE_TYPE mm_mt;
	struct {
		void *vdso;
	} CORE_TYPE context;
	struct {
		struct xol_area *xol_area;
	} CORE_TYPE uprobes_state;
};

typedef struct CORE_TYPE {
	int counter;
} atomic_t;

struct CORE_TYPE list_head {
	struct list_head *next;
};

typedef struct CORE_TYPE {
	unsigned long sig[1];
} kernel_sigset_t;

struct CORE_TYPE sigpending {
	kernel_sigset_t signal;
};

struct CORE_TYPE signal_struct {
	atomic_t live;
	int group_exit_code;
	unsigned int flags;
	struct mm_struct *oom_mm;
	struct list_head thread_head;
	struct sigpending shared_pending;
	struct task_struct *curr_target;
};

#define SIGNAL_GROUP_EXIT 0x4
#define SEND_SIG_NOINFO 0
#define SEND_SIG_PRIV 1
#define SI_KERNEL 0x80
#define TRACE_SIGNAL_DELIVERED 0

struct CORE_TYPE task_struct {
	unsigned int __state, flags, ptrace;
	int pid, tgid;
	struct task_struct *parent, *real_parent, *group_leader;
	struct pid *thread_pid;
	struct mm_struct *mm;
	__u64 start_time;
	char comm[16];
	struct bio_list *bio_list;
	struct signal_struct *signal;
	struct list_head children, thread_node;
	struct css_set *cgroups;
	int exit_code, exit_state;
	unsigned int
		on_cpu; /* a byte in newer kernels, which libbpf allows for if it is unsigned */
	unsigned int in_iowait : 1;
	void *stack, *vfork_done;
	struct files_struct *files;
	struct fs_struct *fs;
	struct nsproxy *nsproxy;
	struct hlist_node pid_links[1];
	struct uprobe_task *utask;
	struct sighand_struct *sighand;
	struct sigpending pending;
	kernel_sigset_t blocked;
	unsigned long jobctl, sas_ss_sp, sas_ss_size, nvcsw, nivcsw;
	__u64 self_exec_id;
	struct spinlock {
		int word;
	} alloc_lock;
	struct {
		unsigned long flags;
	} CORE_TYPE thread_info;
	struct {
		__u64 exec_start, sum_exec_runtime, prev_sum_exec_runtime;
	} CORE_TYPE se;
};

#define TASK_INTERRUPTIBLE 0x1
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/*
 * Other CPUs see what came before this first; but a later load may pass an earlier store. So it
 * acquires after a load, and releases before a store. `word` is any in a map, and does not change.
 * The loader knows it as the only atomic XOR. See docs/internals/preemption.md.
 */
static __always_inline void fence(volatile void *word)
{
	__u32 value = 0;

	if (ARCH_REORDERS) {
		barrier_var(value);
		value = __sync_fetch_and_xor((__u32 *)word, value);
		barrier_var(value);
	}
	barrier();
}

/* The verifier allows no arithmetic on some pointers, but does on a copy. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 addr)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)addr);
	return word;
}

/* Advance `*node` in the list of threads at `head`. Returns the thread there, or NULL. */
static __always_inline struct task_struct *next_thread(struct list_head **node,
						       const struct list_head *head)
{
	bpf_probe_read_kernel(node, sizeof(*node), *node);
	if (!*node || *node == head)
		return NULL;
	return (void *)*node - bpf_core_field_offset(struct task_struct, thread_node);
}

/* The element of an array map, or of this CPU in a per-CPU one. */
static __always_inline void *array_at(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}
