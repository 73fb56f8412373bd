#include "core/event/features.h"

#include "core/base/strbuf.h"
#include "core/event/cgroup.h"
#include "core/event/ring.h"
#include "core/event/tracefs.h"
#include "core/os/privilege.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

static bool file_contains(const char *path, const char *word)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	return !strbuf_read_file(&text, path, 4096) && strstr(strbuf_str(&text), word);
}

/* Load a program that calls the helper which lockdown takes away. */
static int try_reading_kernel(void)
{
	const struct bpf_insn program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 1, .src_reg = 10 },
		/* NOLINTNEXTLINE(misc-redundant-expression): BPF_ADD and BPF_K are both 0 */
		{ .code = BPF_ALU64 | BPF_ADD | BPF_K, .dst_reg = 1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	_cleanup_(closep) int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL",
						 program, ARRAY_SIZE(program), NULL);

	return MIN(fd, 0);
}

bool feature_has_fetching_atomics(void)
{
	const struct bpf_insn program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 0 },
		{ .code = BPF_STX | BPF_MEM | BPF_DW, .dst_reg = 10, .off = -8 },
		{ .code = BPF_STX | BPF_ATOMIC | BPF_DW,
		  .dst_reg = 10,
		  .off = -8,
		  .imm = BPF_XOR | BPF_FETCH },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static int answer = -1;

	if (answer < 0) {
		_cleanup_(closep) int fd =
			bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL", program,
				      ARRAY_SIZE(program), NULL);

		answer = fd >= 0;
	}
	return answer;
}

const char *feature_lacks_bpf(void)
{
	int err = try_reading_kernel();

	if (!err)
		return NULL;
	if (err == -ENOSYS)
		return "this kernel has no bpf() call. Use one built with CONFIG_BPF_SYSCALL.";
	if (!privilege_has(CAP_SYS_ADMIN) &&
	    !(privilege_has(CAP_BPF) && privilege_has(CAP_PERFMON)))
		return "this user may not load BPF programs. Run as root (sudo), or with CAP_BPF and CAP_PERFMON.";
	if (file_contains("/sys/kernel/security/lockdown", "[confidentiality]"))
		return "kernel lockdown (confidentiality) forbids BPF to read kernel memory. Boot with lockdown=integrity or without lockdown.";
	if (!file_contains("/proc/self/uid_map", " 4294967295"))
		return "root in a user namespace may not load BPF programs. Run as root on the host.";
	if (err == -EPERM || err == -EACCES)
		return "a seccomp filter or security module forbids BPF here. Run on the host, or in a privileged container.";
	return "this kernel does not let BPF read its memory. Use Linux 5.10 or later, built with CONFIG_BPF_EVENTS and booted without lockdown=confidentiality.";
}

const char *feature_lacks_btf(void)
{
	if (!access(KERNEL_BTF, R_OK))
		return NULL;
	if (access("/sys/kernel", F_OK))
		return "the kernel's BTF is out of reach because sysfs is not mounted. Run: mount -t sysfs sysfs /sys";
	return "this kernel has no BTF (" KERNEL_BTF
	       "). Use one built with CONFIG_DEBUG_INFO_BTF, as distributions' kernels are.";
}

const char *feature_lacks_perf_buffers(void)
{
	struct ring ring = {};
	int err = ring_open(&ring, sched_getcpu(), getpagesize(), 1);

	ring_close(&ring);
	if (!err)
		return NULL;
	if (err == -ENOMEM)
		return "this user may lock no more memory. Raise 'ulimit -l', or run with CAP_IPC_LOCK.";
	if (err != -EACCES && err != -EPERM)
		return "this kernel has no perf buffers for BPF. Use one built with CONFIG_BPF_EVENTS.";
	if (privilege_has(CAP_SYS_ADMIN))
		return "a seccomp filter or security module forbids perf events here. Run on the host, or in a privileged container.";
	return "this user may not open perf buffers. Run as root, or with CAP_PERFMON and the sysctl kernel.perf_event_paranoid at 2 or less.";
}

size_t feature_lockable_memory(void)
{
	struct rlimit limit;

	return privilege_has(CAP_IPC_LOCK) || getrlimit(RLIMIT_MEMLOCK, &limit) ? SIZE_MAX :
										  limit.rlim_cur;
}

const char *feature_lacks_large_buffers(void)
{
	if (feature_lockable_memory() == SIZE_MAX)
		return NULL;
	return "they count against 'ulimit -l', and the default ones shrink to fit. Lift that limit, or run with CAP_IPC_LOCK.";
}

const char *feature_lacks_other_users(void)
{
	if (privilege_has(CAP_SYS_PTRACE) &&
	    (privilege_has(CAP_DAC_READ_SEARCH) || privilege_has(CAP_DAC_OVERRIDE)))
		return NULL;
	return "their user stacks and names may be missing, and -p cannot find their libraries. Run as root, or with ambient CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH (setcap will not do).";
}

const char *feature_lacks_kernel_symbols(void)
{
	_cleanup_(fclosep) FILE *file = fopen("/proc/kallsyms", "re");
	char line[128];

	/* The first few may be per-CPU variables, which really are at 0. */
	for (int i = 0; file && i < 16 && fgets(line, sizeof(line), file); i++)
		if (strtoull(line, NULL, 16))
			return NULL;
	return "/proc/kallsyms is missing or hides its addresses. Run as root or with CAP_SYSLOG, with the sysctl kernel.kptr_restrict below 2.";
}

const char *feature_lacks_tracefs(void)
{
	_cleanup_(strvec_deinit) strvec events = {};

	if (tracefs_list("available_events", &events))
		return NULL;
	return "tracefs is not mounted or not readable. Mount it at /sys/kernel/tracing, and run as root or with ambient CAP_DAC_READ_SEARCH (setcap will not do).";
}

const char *feature_lacks_kprobes(void)
{
	if (!access("/sys/bus/event_source/devices/kprobe/type", R_OK))
		return NULL;
	return "this kernel has no kprobes. Use one built with CONFIG_KPROBE_EVENTS.";
}

static int load_empty_program(enum bpf_prog_type type, struct bpf_prog_load_opts *options)
{
	const struct bpf_insn program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return bpf_prog_load(type, NULL, "Dual MIT/GPL", program, ARRAY_SIZE(program), options);
}

bool feature_has_helper(int helper)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, helper, NULL) > 0;
}

const char *feature_lacks_jit(void)
{
	_cleanup_(closep) int program = load_empty_program(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL);
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(program, &info, &size) || info.jited_prog_len)
		return NULL;
	return "these probes need the BPF JIT, which is off. Run: sysctl net.core.bpf_jit_enable=1";
}

const char *feature_lacks_loops(void)
{
	if (!feature_has_helper(BPF_FUNC_loop))
		return "this kernel has no bpf_loop(). Use Linux 5.17 or later.";
	return feature_lacks_jit();
}

static bool has_member(const struct btf *types, int id, const char *name)
{
	const struct btf_type *type = id > 0 ? btf__type_by_id(types, id) : NULL;

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];

		if (member->name_off ? !strcmp(btf__name_by_offset(types, member->name_off), name) :
				       has_member(types, member->type, name))
			return true;
	}
	return false;
}

const char *feature_lacks_user_stacks(void)
{
	struct btf *types = feature_kernel_types();
	bool has_tree =
		types &&
		has_member(types, btf__find_by_name_kind(types, "mm_struct", BTF_KIND_STRUCT),
			   "mm_mt");

	btf__free(types);
	if (!has_tree)
		return "BPF takes user stacks only where the kernel keeps mappings in a maple tree. Use Linux 6.1 or later.";
	return feature_lacks_loops();
}

int feature_empty_kprobe(int attach_type)
{
	LIBBPF_OPTS(bpf_prog_load_opts, load, .expected_attach_type = attach_type);

	return load_empty_program(BPF_PROG_TYPE_KPROBE, &load);
}

const char *feature_lacks_kprobe_multi(void)
{
	LIBBPF_OPTS(bpf_link_create_opts, link, .kprobe_multi = { .cnt = 1, .addrs = (void *)1 });
	_cleanup_(closep) int program = feature_empty_kprobe(BPF_TRACE_KPROBE_MULTI);

	/* Only a kernel that has the feature gets as far as reading the list. */
	if (bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &link) == -EFAULT)
		return NULL;
	return "this kernel has no kprobe.multi, so it probes functions one by one. Use one built with CONFIG_FPROBE.";
}

const char *feature_lacks_fentry(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, load, .expected_attach_type = BPF_TRACE_FENTRY);
	struct btf *types = feature_kernel_types();
	_cleanup_(closep) int program = -1, link = -1;

	/* Any function will do that every kernel has and that is seldom called. */
	if (types)
		load.attach_btf_id = btf__find_by_name_kind(types, "kernel_restart", BTF_KIND_FUNC);
	btf__free(types);
	program = load_empty_program(BPF_PROG_TYPE_TRACING, &load);
	link = bpf_raw_tracepoint_open(NULL, program);
	if (link >= 0)
		return NULL;
	return "this kernel refuses fentry programs. Use --attach=kprobe, or a kernel with CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS that allows them.";
}

const char *feature_lacks_function_probes(void)
{
	if (!feature_lacks_kprobes() || !feature_lacks_kprobe_multi() || !feature_lacks_fentry())
		return NULL;
	return "this kernel has no kprobes and refuses fentry, so its functions cannot be probed. Use a tracepoint (t:CATEGORY:EVENT), or a kernel built with CONFIG_KPROBE_EVENTS.";
}

const char *feature_lacks_uprobes(void)
{
	if (!access("/sys/bus/event_source/devices/uprobe/type", R_OK))
		return NULL;
	return "this kernel has no uprobes. Use one built with CONFIG_UPROBE_EVENTS.";
}

const char *feature_lacks_cgroup2(void)
{
	_cleanup_(freep) char *root = cgroup_mount_point();

	return root ? NULL : "cgroup v2 is not mounted. Run: mount -t cgroup2 none /sys/fs/cgroup";
}

struct btf *feature_kernel_types(void)
{
	return btf__parse_raw(KERNEL_BTF);
}

int feature_tracepoint_args(const struct btf *types, const char *name)
{
	const struct btf_type *type;
	char handler[256];
	int id;

	/* typedef void (*btf_trace_NAME)(void *data, ARGS...) */
	snprintf(handler, sizeof(handler), "btf_trace_%s", name);
	id = btf__find_by_name_kind(types, handler, BTF_KIND_TYPEDEF);
	if (id < 0)
		return -ENOENT;
	type = btf__type_by_id(types, btf__type_by_id(types, id)->type);
	return btf_vlen(btf__type_by_id(types, type->type)) - 1;
}
