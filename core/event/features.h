/*
 * What this kernel and this user allow, found by trying. Each feature_lacks_*() returns NULL if
 * the thing is there, else the cause and the remedy, worded for the user.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct btf;

/* May we load tracing programs at all? Covers privilege and lockdown. */
const char *feature_lacks_bpf(void);
const char *feature_lacks_btf(void);
const char *feature_lacks_perf_buffers(void);
const char *feature_lacks_large_buffers(void);
/* May we look into the processes and files of other users? */
const char *feature_lacks_other_users(void);
const char *feature_lacks_kernel_symbols(void);
const char *feature_lacks_tracefs(void);
const char *feature_lacks_kprobes(void);
const char *feature_lacks_kprobe_multi(void);
const char *feature_lacks_fentry(void);
/* Is there any of those three ways to probe a kernel function? */
const char *feature_lacks_function_probes(void);
const char *feature_lacks_uprobes(void);
const char *feature_lacks_jit(void);
/* Can a program call bpf_loop()? */
const char *feature_lacks_loops(void);
/* Can bpf/unwind/unwind.bpf.h be loaded? */
const char *feature_lacks_user_stacks(void);
const char *feature_lacks_cgroup2(void);

/* May a tracing program call that helper, a BPF_FUNC_*? */
bool feature_has_helper(int helper);
/* From Linux 5.12, but in arm64's JIT only from 5.18. */
bool feature_has_fetching_atomics(void);

/* A kprobe program that does nothing, to try links with: a descriptor, or a negative errno. */
int feature_empty_kprobe(int attach_type);

/* How much all perf buffers together may take. SIZE_MAX if there is no limit. */
size_t feature_lockable_memory(void);

/* The running kernel's types, or NULL. The caller frees them with btf__free(). */
struct btf *feature_kernel_types(void);
/* How many arguments a tracepoint passes, or -ENOENT if the kernel has no such tracepoint. */
int feature_tracepoint_args(const struct btf *types, const char *name);
