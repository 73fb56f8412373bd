/*
 * What every BPF program includes: the helpers, and the kernel types that several of them read.
 * Only the members in use are declared; libbpf finds their offsets in the running kernel's BTF.
 * A program that needs more declares a flavour of its own, such as `struct task_struct___cause`.
 */
#pragma once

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
};

struct CORE_TYPE upid {
	int nr;
	struct pid_namespace *ns;
};

struct CORE_TYPE pid {
	unsigned int level;
	struct upid numbers[1];
};

struct CORE_TYPE mm_struct {
	unsigned long arg_start, arg_end;
};

typedef struct CORE_TYPE {
	int counter;
} atomic_t;

struct CORE_TYPE list_head {
	struct list_head *next;
};

struct CORE_TYPE signal_struct {
	atomic_t live;
	int group_exit_code;
	unsigned int flags;
	struct mm_struct *oom_mm;
	struct list_head thread_head;
};

#define SIGNAL_GROUP_EXIT 0x4

struct CORE_TYPE task_struct {
	unsigned int flags;
	int pid, tgid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct mm_struct *mm;
	__u64 start_time;
	char comm[16];
	struct bio_list *bio_list;
	struct signal_struct *signal;
	struct list_head children, thread_node;
	struct css_set *cgroups;
	int exit_code;
};

#define PF_KTHREAD 0x00200000

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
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
