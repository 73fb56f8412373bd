/* The bpf call. Each command has a structure of its own, which has grown with the kernel. */
#include "cmd/syscalls/table/families/filter.h"
#include "cmd/syscalls/table/net/network.h"

#include "cmd/syscalls/table/uapi/bpf.h"
#include "cmd/syscalls/task/fdinfo.h"
#include "core/base/clock.h"

#include <time.h>

#include <linux/bpf.h>

/* The kernel refuses attributes that are longer than a page. */
#define ATTR_MAX 4096

static const struct names commands = NAMES(
	"BPF_???", N(BPF_MAP_CREATE), N(BPF_MAP_LOOKUP_ELEM), N(BPF_MAP_UPDATE_ELEM),
	N(BPF_MAP_DELETE_ELEM), N(BPF_MAP_GET_NEXT_KEY), N(BPF_PROG_LOAD), N(BPF_OBJ_PIN),
	N(BPF_OBJ_GET), N(BPF_PROG_ATTACH), N(BPF_PROG_DETACH), N(BPF_PROG_TEST_RUN),
	N(BPF_PROG_GET_NEXT_ID), N(BPF_MAP_GET_NEXT_ID), N(BPF_PROG_GET_FD_BY_ID),
	N(BPF_MAP_GET_FD_BY_ID), N(BPF_OBJ_GET_INFO_BY_FD), N(BPF_PROG_QUERY),
	N(BPF_RAW_TRACEPOINT_OPEN), N(BPF_BTF_LOAD), N(BPF_BTF_GET_FD_BY_ID), N(BPF_TASK_FD_QUERY),
	N(BPF_MAP_LOOKUP_AND_DELETE_ELEM), N(BPF_MAP_FREEZE), N(BPF_BTF_GET_NEXT_ID),
	N(BPF_MAP_LOOKUP_BATCH), N(BPF_MAP_LOOKUP_AND_DELETE_BATCH), N(BPF_MAP_UPDATE_BATCH),
	N(BPF_MAP_DELETE_BATCH), N(BPF_LINK_CREATE), N(BPF_LINK_UPDATE), N(BPF_LINK_GET_FD_BY_ID),
	N(BPF_LINK_GET_NEXT_ID), N(BPF_ENABLE_STATS), N(BPF_ITER_CREATE), N(BPF_LINK_DETACH),
	N(BPF_PROG_BIND_MAP), V(BPF_TOKEN_CREATE, 36), V(BPF_PROG_STREAM_READ_BY_FD, 37),
	V(BPF_PROG_ASSOC_STRUCT_OPS, 38));
static const struct names map_types = NAMES(
	"BPF_MAP_TYPE_???", N(BPF_MAP_TYPE_UNSPEC), N(BPF_MAP_TYPE_HASH), N(BPF_MAP_TYPE_ARRAY),
	N(BPF_MAP_TYPE_PROG_ARRAY), N(BPF_MAP_TYPE_PERF_EVENT_ARRAY), N(BPF_MAP_TYPE_PERCPU_HASH),
	N(BPF_MAP_TYPE_PERCPU_ARRAY), N(BPF_MAP_TYPE_STACK_TRACE), N(BPF_MAP_TYPE_CGROUP_ARRAY),
	N(BPF_MAP_TYPE_LRU_HASH), N(BPF_MAP_TYPE_LRU_PERCPU_HASH), N(BPF_MAP_TYPE_LPM_TRIE),
	N(BPF_MAP_TYPE_ARRAY_OF_MAPS), N(BPF_MAP_TYPE_HASH_OF_MAPS), N(BPF_MAP_TYPE_DEVMAP),
	N(BPF_MAP_TYPE_SOCKMAP), N(BPF_MAP_TYPE_CPUMAP), N(BPF_MAP_TYPE_XSKMAP),
	N(BPF_MAP_TYPE_SOCKHASH), N(BPF_MAP_TYPE_CGROUP_STORAGE),
	N(BPF_MAP_TYPE_REUSEPORT_SOCKARRAY), N(BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE),
	N(BPF_MAP_TYPE_QUEUE), N(BPF_MAP_TYPE_STACK), N(BPF_MAP_TYPE_SK_STORAGE),
	N(BPF_MAP_TYPE_DEVMAP_HASH), N(BPF_MAP_TYPE_STRUCT_OPS), N(BPF_MAP_TYPE_RINGBUF),
	N(BPF_MAP_TYPE_INODE_STORAGE), N(BPF_MAP_TYPE_TASK_STORAGE), N(BPF_MAP_TYPE_BLOOM_FILTER),
	N(BPF_MAP_TYPE_USER_RINGBUF), V(BPF_MAP_TYPE_CGRP_STORAGE, 32), V(BPF_MAP_TYPE_ARENA, 33),
	V(BPF_MAP_TYPE_INSN_ARRAY, 34), V(BPF_MAP_TYPE_RHASH, 35));
static const struct names program_types =
	NAMES("BPF_PROG_TYPE_???", N(BPF_PROG_TYPE_UNSPEC), N(BPF_PROG_TYPE_SOCKET_FILTER),
	      N(BPF_PROG_TYPE_KPROBE), N(BPF_PROG_TYPE_SCHED_CLS), N(BPF_PROG_TYPE_SCHED_ACT),
	      N(BPF_PROG_TYPE_TRACEPOINT), N(BPF_PROG_TYPE_XDP), N(BPF_PROG_TYPE_PERF_EVENT),
	      N(BPF_PROG_TYPE_CGROUP_SKB), N(BPF_PROG_TYPE_CGROUP_SOCK), N(BPF_PROG_TYPE_LWT_IN),
	      N(BPF_PROG_TYPE_LWT_OUT), N(BPF_PROG_TYPE_LWT_XMIT), N(BPF_PROG_TYPE_SOCK_OPS),
	      N(BPF_PROG_TYPE_SK_SKB), N(BPF_PROG_TYPE_CGROUP_DEVICE), N(BPF_PROG_TYPE_SK_MSG),
	      N(BPF_PROG_TYPE_RAW_TRACEPOINT), N(BPF_PROG_TYPE_CGROUP_SOCK_ADDR),
	      N(BPF_PROG_TYPE_LWT_SEG6LOCAL), N(BPF_PROG_TYPE_LIRC_MODE2),
	      N(BPF_PROG_TYPE_SK_REUSEPORT), N(BPF_PROG_TYPE_FLOW_DISSECTOR),
	      N(BPF_PROG_TYPE_CGROUP_SYSCTL), N(BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE),
	      N(BPF_PROG_TYPE_CGROUP_SOCKOPT), N(BPF_PROG_TYPE_TRACING),
	      N(BPF_PROG_TYPE_STRUCT_OPS), N(BPF_PROG_TYPE_EXT), N(BPF_PROG_TYPE_LSM),
	      N(BPF_PROG_TYPE_SK_LOOKUP), N(BPF_PROG_TYPE_SYSCALL), V(BPF_PROG_TYPE_NETFILTER, 32));
static const struct names attach_types = NAMES(
	"BPF_???", N(BPF_CGROUP_INET_INGRESS), N(BPF_CGROUP_INET_EGRESS),
	N(BPF_CGROUP_INET_SOCK_CREATE), N(BPF_CGROUP_SOCK_OPS), N(BPF_SK_SKB_STREAM_PARSER),
	N(BPF_SK_SKB_STREAM_VERDICT), N(BPF_CGROUP_DEVICE), N(BPF_SK_MSG_VERDICT),
	N(BPF_CGROUP_INET4_BIND), N(BPF_CGROUP_INET6_BIND), N(BPF_CGROUP_INET4_CONNECT),
	N(BPF_CGROUP_INET6_CONNECT), N(BPF_CGROUP_INET4_POST_BIND), N(BPF_CGROUP_INET6_POST_BIND),
	N(BPF_CGROUP_UDP4_SENDMSG), N(BPF_CGROUP_UDP6_SENDMSG), N(BPF_LIRC_MODE2),
	N(BPF_FLOW_DISSECTOR), N(BPF_CGROUP_SYSCTL), N(BPF_CGROUP_UDP4_RECVMSG),
	N(BPF_CGROUP_UDP6_RECVMSG), N(BPF_CGROUP_GETSOCKOPT), N(BPF_CGROUP_SETSOCKOPT),
	N(BPF_TRACE_RAW_TP), N(BPF_TRACE_FENTRY), N(BPF_TRACE_FEXIT), N(BPF_MODIFY_RETURN),
	N(BPF_LSM_MAC), N(BPF_TRACE_ITER), N(BPF_CGROUP_INET4_GETPEERNAME),
	N(BPF_CGROUP_INET6_GETPEERNAME), N(BPF_CGROUP_INET4_GETSOCKNAME),
	N(BPF_CGROUP_INET6_GETSOCKNAME), N(BPF_XDP_DEVMAP), N(BPF_CGROUP_INET_SOCK_RELEASE),
	N(BPF_XDP_CPUMAP), N(BPF_SK_LOOKUP), N(BPF_XDP), N(BPF_SK_SKB_VERDICT),
	N(BPF_SK_REUSEPORT_SELECT), N(BPF_SK_REUSEPORT_SELECT_OR_MIGRATE), N(BPF_PERF_EVENT),
	N(BPF_TRACE_KPROBE_MULTI), N(BPF_LSM_CGROUP), V(BPF_STRUCT_OPS, 44), V(BPF_NETFILTER, 45),
	V(BPF_TCX_INGRESS, 46), V(BPF_TCX_EGRESS, 47), V(BPF_TRACE_UPROBE_MULTI, 48),
	V(BPF_CGROUP_UNIX_CONNECT, 49), V(BPF_CGROUP_UNIX_SENDMSG, 50),
	V(BPF_CGROUP_UNIX_RECVMSG, 51), V(BPF_CGROUP_UNIX_GETPEERNAME, 52),
	V(BPF_CGROUP_UNIX_GETSOCKNAME, 53), V(BPF_NETKIT_PRIMARY, 54), V(BPF_NETKIT_PEER, 55),
	V(BPF_TRACE_KPROBE_SESSION, 56), V(BPF_TRACE_UPROBE_SESSION, 57), V(BPF_TRACE_FSESSION, 58),
	V(BPF_TRACE_FENTRY_MULTI, 59), V(BPF_TRACE_FEXIT_MULTI, 60),
	V(BPF_TRACE_FSESSION_MULTI, 61));
static const struct names probe_types =
	NAMES("BPF_FD_TYPE_???", N(BPF_FD_TYPE_RAW_TRACEPOINT), N(BPF_FD_TYPE_TRACEPOINT),
	      N(BPF_FD_TYPE_KPROBE), N(BPF_FD_TYPE_KRETPROBE), N(BPF_FD_TYPE_UPROBE),
	      N(BPF_FD_TYPE_URETPROBE));
static const struct names map_flags =
	NAMES("BPF_F_???", N(BPF_F_NO_PREALLOC), N(BPF_F_NO_COMMON_LRU), N(BPF_F_NUMA_NODE),
	      N(BPF_F_RDONLY), N(BPF_F_WRONLY), N(BPF_F_STACK_BUILD_ID), N(BPF_F_ZERO_SEED),
	      N(BPF_F_RDONLY_PROG), N(BPF_F_WRONLY_PROG), N(BPF_F_CLONE), N(BPF_F_MMAPABLE),
	      N(BPF_F_PRESERVE_ELEMS), N(BPF_F_INNER_MAP), V(BPF_F_LINK, 0x2000),
	      V(BPF_F_PATH_FD, 0x4000), V(BPF_F_VTYPE_BTF_OBJ_FD, 0x8000),
	      V(BPF_F_TOKEN_FD, 0x10000), V(BPF_F_SEGV_ON_FAULT, 0x20000),
	      V(BPF_F_NO_USER_CONV, 0x40000), V(BPF_F_RB_OVERWRITE, 0x80000));
static const struct names program_flags =
	NAMES("BPF_F_???", N(BPF_F_STRICT_ALIGNMENT), N(BPF_F_ANY_ALIGNMENT),
	      N(BPF_F_TEST_RND_HI32), N(BPF_F_TEST_STATE_FREQ), N(BPF_F_SLEEPABLE),
	      N(BPF_F_XDP_HAS_FRAGS), V(BPF_F_XDP_DEV_BOUND_ONLY, 0x40),
	      V(BPF_F_TEST_REG_INVARIANTS, 0x80), V(BPF_F_TOKEN_FD, 0x10000));
static const struct names lookup_flags =
	NAMES("BPF_???", N(BPF_ANY), N(BPF_F_LOCK), V(BPF_F_CPU, 8), V(BPF_F_ALL_CPUS, 0x10));
static const struct names update_flags =
	NAMES("BPF_???", N(BPF_ANY), N(BPF_NOEXIST), N(BPF_EXIST), N(BPF_F_LOCK), V(BPF_F_CPU, 8),
	      V(BPF_F_ALL_CPUS, 0x10));
static const struct names file_flags =
	NAMES("BPF_F_???", N(BPF_F_RDONLY), N(BPF_F_WRONLY), V(BPF_F_PATH_FD, 0x4000));
static const struct names attach_flags =
	NAMES("BPF_F_???", N(BPF_F_ALLOW_OVERRIDE), N(BPF_F_ALLOW_MULTI), N(BPF_F_REPLACE),
	      V(BPF_F_BEFORE, 8), V(BPF_F_AFTER, 0x10), V(BPF_F_ID, 0x20), V(BPF_F_PREORDER, 0x40),
	      V(BPF_F_LINK, 0x2000));
static const struct names query_flags = NAMES("BPF_F_QUERY_???", N(BPF_F_QUERY_EFFECTIVE));
static const struct names test_flags =
	NAMES("BPF_F_???", N(BPF_F_TEST_RUN_ON_CPU), N(BPF_F_TEST_XDP_LIVE_FRAMES),
	      N(BPF_F_TEST_SKB_CHECKSUM_COMPLETE));
static const struct names kprobe_flags = NAMES("BPF_F_???", N(BPF_F_KPROBE_MULTI_RETURN));
static const struct names registers =
	NAMES("BPF_REG_???", N(BPF_REG_0), N(BPF_REG_1), N(BPF_REG_2), N(BPF_REG_3), N(BPF_REG_4),
	      N(BPF_REG_5), N(BPF_REG_6), N(BPF_REG_7), N(BPF_REG_8), N(BPF_REG_9), N(BPF_REG_10));

static void show_instruction(struct decoder *d, const void *data, size_t size)
{
	struct uapi_bpf_insn insn;

	memcpy(&insn, data, sizeof(insn));
	put_open(d, GROUP_STRUCT);
	put_opcode(member(d, "code"), insn.code, true);
	put_enum(member(d, "dst_reg"), &registers, insn.dst_reg);
	put_enum(member(d, "src_reg"), &registers, insn.src_reg);
	put_int(member(d, "off"), insn.off);
	put_hex(member(d, "imm"), (uint32_t)insn.imm);
	put_close(d);
}

static void show_node(struct decoder *d, uint64_t node)
{
	put_uint(d, node);
	if (node == UINT32_MAX && decode_style(d) != CONST_RAW)
		put_comment(d, "NUMA_NO_NODE");
}

static const struct type t_instruction =
	TYPE(FIELDS(struct uapi_bpf_insn, (code, t_hex)), .show_data = show_instruction);

/* A number that the kernel may have changed. d->saved[0] is the address of its structure. */
static void show_updated(struct decoder *d, const void *data, size_t size)
{
	uint64_t now = load_uint(data, size), before = 0;

	if (decode_before(d, d->saved[0] + ((const char *)data - (const char *)d->parent), &before,
			  size))
		before = now;
	put_uint(d, before);
	put_change(d, before, now);
}

static const struct type t_updated = HELD(show_updated);

/* The kernel fills no more of a program's array than there was room for. */
static uint32_t filled(struct decoder *d, size_t count_at)
{
	uint32_t room = 0;

	decode_before(d, d->saved[0] + count_at, &room, sizeof(room));
	return MIN(room, load_uint((const char *)d->parent + count_at, sizeof(room)));
}

#define FILLED_OF(count) filled(d, offsetof(struct uapi_bpf_prog_info, count))

static void show_machine_code(struct decoder *d, uint64_t addr)
{
	put_buffer_at(d, addr, FILLED_OF(jited_prog_len), TYPE_HEX);
}

static void show_translated(struct decoder *d, uint64_t addr)
{
	put_array_at(d, &t_instruction, addr,
		     FILLED_OF(xlated_prog_len) / sizeof(struct uapi_bpf_insn));
}

static void show_map_ids(struct decoder *d, uint64_t addr)
{
	put_array_at(d, &t_uint, addr, FILLED_OF(nr_map_ids));
}

/* A bit-field has no offset to describe, so it is found from the member after it. */
static void show_licence(struct decoder *d, const void *data, size_t size)
{
	put_uint(d, ((const struct uapi_bpf_prog_info *)d->parent)->gpl_compatible);
}

static void show_load_time(struct decoder *d, uint64_t ns)
{
	struct timespec boot, now;

	put_uint(d, ns);
	clock_gettime(CLOCK_BOOTTIME, &boot);
	clock_gettime(CLOCK_REALTIME, &now);
	ns += (now.tv_sec - boot.tv_sec) * 1000000000ULL + now.tv_nsec - boot.tv_nsec;
	put_date(d, (ns + clock_namespace_offset(CLOCK_BOOTTIME)) / NS_PER_SEC, 0, 0);
}

#define ATTR(name) SIBLING(union uapi_bpf_attr, name)
/* `name`, of the structure `part` inside the union. */
#define OF(part, name, type, ...) (part.name, type, .label = #name, __VA_ARGS__)
#define END_OF(name) \
	(offsetof(union uapi_bpf_attr, name) + sizeof(((union uapi_bpf_attr *)0)->name))
#define MEMBERS(...) \
	TYPE(FIELDS(union uapi_bpf_attr, __VA_ARGS__), LENGTH(ARG32(2)), .max = ATTR_MAX)

/* clang-format off */
static const struct type t_map_create = MEMBERS(
	(map_type, ENUM(map_types)), (key_size, t_uint), (value_size, t_uint), (max_entries, t_uint),
	(map_flags, FLAGS(map_flags)), (inner_map_fd, t_fd),
	(numa_node, TYPE(CASES(ATTR(map_flags), CUSTOM(32, show_node), (0, t_none)), .mask = BPF_F_NUMA_NODE)),
	(map_name, t_chars), (map_ifindex, t_ifindex), (btf_fd, t_fd), (btf_key_type_id, t_uint),
	(btf_value_type_id, t_uint), (btf_vmlinux_value_type_id, t_uint), (map_extra, t_u64));
static const struct type t_lookup = MEMBERS(
	(map_fd, t_fd), (key, t_addr), (value, t_addr), (flags, FLAGS(lookup_flags)));
static const struct type t_update = MEMBERS(
	(map_fd, t_fd), (key, t_addr), (value, t_addr), (flags, ENUM(update_flags)));
static const struct type t_delete = MEMBERS((map_fd, t_fd), (key, t_addr));
static const struct type t_next_key = MEMBERS((map_fd, t_fd), (key, t_addr), (next_key, t_addr));
static const struct type t_freeze = MEMBERS((map_fd, t_fd));

#define BATCH \
	OF(batch, count, t_uint), OF(batch, map_fd, t_fd), \
	OF(batch, elem_flags, FLAGS(lookup_flags)), OF(batch, flags, t_hex)

static const struct type t_lookup_batch = MEMBERS(
	OF(batch, in_batch, t_addr), OF(batch, out_batch, t_addr), OF(batch, keys, t_addr),
	OF(batch, values, t_addr), BATCH);
static const struct type t_update_batch = MEMBERS(
	OF(batch, keys, t_addr), OF(batch, values, t_addr), BATCH);
static const struct type t_delete_batch = MEMBERS(OF(batch, keys, t_addr), BATCH);

static const struct type t_load = MEMBERS(
	(prog_type, ENUM(program_types)), (insn_cnt, t_uint),
	(insns, IN(ARRAY(t_instruction, ATTR(insn_cnt)), .flags = TYPE_IF_VERBOSE)),
	(license, t_string), (log_level, t_uint), (log_size, t_uint),
	(log_buf, IN(STRING(LENGTH(ATTR(log_size))))), (kern_version, t_kernel_version),
	(prog_flags, FLAGS(program_flags)), (prog_name, t_chars), (prog_ifindex, t_ifindex),
	(expected_attach_type, ENUM(attach_types)), (prog_btf_fd, t_fd),
	(func_info_rec_size, t_uint), (func_info, t_addr), (func_info_cnt, t_uint),
	(line_info_rec_size, t_uint), (line_info, t_addr), (line_info_cnt, t_uint),
	(attach_btf_id, t_uint), (attach_prog_fd, t_fd), (fd_array, t_addr));
static const struct type t_pin = MEMBERS(
	(pathname, t_path), (bpf_fd, t_fd), (file_flags, FLAGS(file_flags)));
static const struct type t_attach = MEMBERS(
	(target_fd, t_fd), (attach_bpf_fd, t_fd), (attach_type, ENUM(attach_types)),
	(attach_flags, FLAGS(attach_flags)), (replace_bpf_fd, t_fd));
static const struct type t_detach = MEMBERS((target_fd, t_fd), (attach_type, ENUM(attach_types)));
static const struct type t_test = MEMBERS(
	OF(test, prog_fd, t_fd), OF(test, retval, t_uint), OF(test, data_size_in, t_uint),
	OF(test, data_size_out, t_uint), OF(test, data_in, t_addr), OF(test, data_out, t_addr),
	OF(test, repeat, t_uint), OF(test, duration, t_uint), OF(test, ctx_size_in, t_uint),
	OF(test, ctx_size_out, t_uint), OF(test, ctx_in, t_addr), OF(test, ctx_out, t_addr),
	OF(test, flags, FLAGS(test_flags)), OF(test, cpu, t_uint), OF(test, batch_size, t_uint));
static const struct type t_query = MEMBERS(
	OF(query, target_fd, t_fd), OF(query, attach_type, ENUM(attach_types)),
	OF(query, query_flags, FLAGS(query_flags)), OF(query, attach_flags, FLAGS(attach_flags)),
	OF(query, prog_ids, IN(ARRAY(t_uint, ATTR(query.prog_cnt)))), OF(query, prog_cnt, t_updated));
static const struct type t_tracepoint = MEMBERS(
	OF(raw_tracepoint, name, t_string), OF(raw_tracepoint, prog_fd, t_fd));
static const struct type t_btf = MEMBERS(
	(btf, IN(BYTES(ATTR(btf_size)))), (btf_log_buf, t_addr), (btf_size, t_uint),
	(btf_log_size, t_uint), (btf_log_level, t_uint));
static const struct type t_task_query = MEMBERS(
	OF(task_fd_query, pid, t_pid), OF(task_fd_query, fd, t_fd), OF(task_fd_query, flags, t_uint),
	OF(task_fd_query, buf_len, t_updated),
	OF(task_fd_query, buf, IN(STRING(LENGTH(ATTR(task_fd_query.buf_len))))),
	OF(task_fd_query, prog_id, t_uint), OF(task_fd_query, fd_type, ENUM(probe_types)),
	OF(task_fd_query, probe_offset, t_hex), OF(task_fd_query, probe_addr, t_hex));

#define BY_ID(id) MEMBERS((id, t_uint), (next_id, t_updated), (open_flags, FLAGS(file_flags)))

static const struct type t_next_id = BY_ID(start_id);
static const struct type t_program_id = BY_ID(prog_id);
static const struct type t_map_id = BY_ID(map_id);
static const struct type t_btf_id = MEMBERS((btf_id, t_uint));
static const struct type t_link_id = MEMBERS((link_id, t_uint));

struct iterated {
	uint32_t map;
};

struct iterated_map {
	uint32_t map_fd;
};

struct cookie {
	uint64_t bpf_cookie;
};

struct kprobes {
	uint32_t flags, cnt;
	uint64_t syms, addrs, cookies;
};

#define EACH_KPROBE(of) IN(ARRAY(of, SIBLING(struct kprobes, cnt)))
#define LINKED(how, type) SWITCH(ATTR(link_create.attach_type), t_none, (how, type))

static const struct type t_link = MEMBERS(
	OF(link_create, prog_fd, t_fd), OF(link_create, target_fd, t_fd),
	OF(link_create, attach_type, ENUM(attach_types)), OF(link_create, flags, t_hex),
	OF(link_create, target_btf_id, LINKED(0, t_uint), .when = IF_NONZERO),
	OF(link_create, iter_info, LINKED(BPF_TRACE_ITER, IN(ARRAY(
		STRUCT(struct iterated, (map, STRUCT(struct iterated_map, (map_fd, t_fd)))),
		ATTR(link_create.iter_info_len))))),
	OF(link_create, iter_info_len, LINKED(BPF_TRACE_ITER, t_uint)),
	OF(link_create, perf_event,
	   LINKED(BPF_PERF_EVENT, STRUCT(struct cookie, (bpf_cookie, t_hex)))),
	OF(link_create, kprobe_multi, LINKED(BPF_TRACE_KPROBE_MULTI, STRUCT(struct kprobes,
		(flags, FLAGS(kprobe_flags)), (cnt, t_uint), (syms, EACH_KPROBE(t_string)),
		(addrs, EACH_KPROBE(t_hex64)), (cookies, EACH_KPROBE(t_hex64))))));
static const struct type t_link_update = MEMBERS(
	OF(link_update, link_fd, t_fd), OF(link_update, new_prog_fd, t_fd),
	OF(link_update, flags, FLAGS(attach_flags)),
	OF(link_update, old_prog_fd,
	   TYPE(CASES(ATTR(link_update.flags), t_fd, (0, t_none)), .mask = BPF_F_REPLACE)));

static const struct type t_map_info = STRUCT(struct uapi_bpf_map_info,
	(type, ENUM(map_types)), (id, t_uint), (key_size, t_uint), (value_size, t_uint),
	(max_entries, t_uint), (map_flags, FLAGS(map_flags)), (name, t_chars), (ifindex, t_ifindex),
	(btf_vmlinux_value_type_id, t_uint), (netns_dev, t_dev), (netns_ino, t_u64),
	(btf_id, t_uint), (btf_key_type_id, t_uint), (btf_value_type_id, t_uint));
static const struct type t_program_info = STRUCT(struct uapi_bpf_prog_info,
	(type, ENUM(program_types)), (id, t_uint), (tag, t_hex_bytes), (jited_prog_len, t_updated),
	(jited_prog_insns, CUSTOM(64, show_machine_code)), (xlated_prog_len, t_updated),
	(xlated_prog_insns, CUSTOM(64, show_translated)), (load_time, CUSTOM(64, show_load_time)), (created_by_uid, t_uid),
	(nr_map_ids, t_updated), (map_ids, CUSTOM(64, show_map_ids)), (name, t_chars),
	(ifindex, t_ifindex), (netns_dev, HELD(show_licence), .label = "gpl_compatible"),
	(netns_dev, t_dev), (netns_ino, t_u64), (nr_jited_ksyms, t_updated),
	(nr_jited_func_lens, t_updated), (jited_ksyms, t_addr), (jited_func_lens, t_addr),
	(btf_id, t_uint), (func_info_rec_size, t_updated), (func_info, t_addr),
	(nr_func_info, t_updated), (nr_line_info, t_updated), (line_info, t_addr),
	(jited_line_info, t_addr), (nr_jited_line_info, t_updated), (line_info_rec_size, t_updated),
	(jited_line_info_rec_size, t_updated), (nr_prog_tags, t_updated), (prog_tags, t_addr),
	(run_time_ns, t_u64), (run_cnt, t_u64), (recursion_misses, t_u64), (verified_insns, t_uint));
/* clang-format on */

/* What the structure is depends on what the descriptor is. */
static void show_object(struct decoder *d, uint64_t addr)
{
	const union uapi_bpf_attr *attr = d->parent;
	struct uapi_bpf_prog_info object;
	size_t size = MIN(attr->info.info_len, sizeof(object));
	const struct type *type = NULL;
	struct fdinfo fd;

	if (decode_full(d) && size && decode_describe_fd(d, attr->info.bpf_fd, FDINFO_PATH, &fd))
		type = !strcmp(fd.path, "anon_inode:bpf-map")  ? &t_map_info :
		       !strcmp(fd.path, "anon_inode:bpf-prog") ? &t_program_info :
								 NULL;
	if (!type) {
		put_addr(d, addr);
	} else if (decode_fetch(d, addr, &object, size)) {
		d->saved[0] = addr;
		put_data(d, type, &object, size);
	}
}

static const struct type t_info =
	MEMBERS(OF(info, bpf_fd, t_fd), OF(info, info_len, t_updated),
		OF(info, info,
		   IN(OPAQUE_BYTES(ATTR(info.info_len), sizeof(struct uapi_bpf_prog_info)),
		      .flags = TYPE_IF_VERBOSE, .show = show_object)));

/* Where the members that are shown end. */
static size_t known_size(const struct type *type, const union uapi_bpf_attr *attr)
{
	size_t end = 0;

	if (type == &t_link) {
		switch (attr->link_create.attach_type) {
		case 0:
			return END_OF(link_create.target_btf_id);
		case BPF_TRACE_ITER:
			return END_OF(link_create.iter_info_len);
		case BPF_PERF_EVENT:
			return END_OF(link_create.perf_event);
		case BPF_TRACE_KPROBE_MULTI:
			return END_OF(link_create.kprobe_multi);
		default:
			return END_OF(link_create.flags);
		}
	}
	for (const struct field *field = type->fields; field->type; field++)
		end = MAX(end, (size_t)field->offset[0] + field->size[0]);
	return end;
}

static void put_attr(struct decoder *d, const struct type *type, const union uapi_bpf_attr *attr,
		     size_t size)
{
	const char *first = type->fields->name, *bytes = (const char *)attr;
	size_t known = known_size(type, attr);
	char part[32] = "";

	/* Members that have a structure of their own inside the union are shown within it. */
	if (type->fields->label)
		memcpy(part, first, strcspn(first, "."));
	put_open(d, GROUP_STRUCT);
	if (part[0])
		put_open(member(d, part), GROUP_STRUCT);
	put_fields(d, type, attr, size);
	if (part[0])
		put_close(d);
	if (size > known && !all_zero(bytes + known, size - known)) {
		if (decode_full(d)) {
			put_quoted(member(d, "extra_data"), bytes + known, size - known, QUOTE_HEX);
			put_rawf(d, " /* bytes %zu..%zu */", known, size - 1);
		} else {
			put_more(d);
		}
	}
	put_close(d);
}

static void show_attr(struct decoder *d, uint64_t addr)
{
	const struct type *type = d->type->target;
	uint32_t size = d->regs->args[2];
	union {
		union uapi_bpf_attr attr;
		char bytes[ATTR_MAX];
	} copy;

	memset(&copy.attr, 0, sizeof(copy.attr));
	d->saved[0] = addr;
	if (!size || size > ATTR_MAX)
		put_addr(d, addr);
	else if (decode_fetch_always(d, addr, &copy, size))
		put_attr(d, type, &copy.attr, size);
}

/* Also keeps what the caller put in the structure that the kernel is to fill. */
static void show_command(struct decoder *d, uint64_t command)
{
	union uapi_bpf_attr attr;

	put_enum(d, &commands, command);
	if (command == BPF_OBJ_GET_INFO_BY_FD && decode_full(d) &&
	    !decode_read(d, d->regs->args[1], &attr, sizeof(attr.info)))
		keep_before(d, attr.info.info,
			    MIN(attr.info.info_len, sizeof(struct uapi_bpf_prog_info)));
}

#define TAKES(type) IN(type, .show = show_attr)
#define ANSWERS(type) UPDATE(type, .flags = TYPE_ON_ERROR, .show = show_attr)

/* clang-format off */
static const struct type t_attr = SWITCH(ARG32(0), t_addr,
	(BPF_MAP_CREATE, TAKES(t_map_create), &r_fd),
	(BPF_MAP_LOOKUP_ELEM, TAKES(t_lookup)),
	(BPF_MAP_LOOKUP_AND_DELETE_ELEM, TAKES(t_lookup)),
	(BPF_MAP_UPDATE_ELEM, TAKES(t_update)),
	(BPF_MAP_DELETE_ELEM, TAKES(t_delete)),
	(BPF_MAP_GET_NEXT_KEY, TAKES(t_next_key)),
	(BPF_MAP_FREEZE, TAKES(t_freeze)),
	(BPF_MAP_LOOKUP_BATCH, TAKES(t_lookup_batch)),
	(BPF_MAP_LOOKUP_AND_DELETE_BATCH, TAKES(t_lookup_batch)),
	(BPF_MAP_UPDATE_BATCH, TAKES(t_update_batch)),
	(BPF_MAP_DELETE_BATCH, TAKES(t_delete_batch)),
	(BPF_PROG_LOAD, TAKES(t_load), &r_fd),
	(BPF_OBJ_PIN, TAKES(t_pin), &r_fd),
	(BPF_OBJ_GET, TAKES(t_pin), &r_fd),
	(BPF_PROG_ATTACH, TAKES(t_attach)),
	(BPF_PROG_DETACH, TAKES(t_detach)),
	(BPF_PROG_TEST_RUN, TAKES(t_test)),
	(BPF_PROG_QUERY, ANSWERS(t_query)),
	(BPF_RAW_TRACEPOINT_OPEN, TAKES(t_tracepoint), &r_fd),
	(BPF_BTF_LOAD, TAKES(t_btf), &r_fd),
	(BPF_TASK_FD_QUERY, ANSWERS(t_task_query)),
	(BPF_PROG_GET_NEXT_ID, ANSWERS(t_next_id)),
	(BPF_MAP_GET_NEXT_ID, ANSWERS(t_next_id)),
	(BPF_BTF_GET_NEXT_ID, ANSWERS(t_next_id)),
	(BPF_LINK_GET_NEXT_ID, ANSWERS(t_next_id)),
	(BPF_PROG_GET_FD_BY_ID, TAKES(t_program_id), &r_fd),
	(BPF_MAP_GET_FD_BY_ID, TAKES(t_map_id), &r_fd),
	(BPF_BTF_GET_FD_BY_ID, TAKES(t_btf_id), &r_fd),
	(BPF_LINK_GET_FD_BY_ID, TAKES(t_link_id), &r_fd),
	(BPF_OBJ_GET_INFO_BY_FD, ANSWERS(t_info)),
	(BPF_LINK_CREATE, TAKES(t_link), &r_fd),
	(BPF_LINK_UPDATE, TAKES(t_link_update)));
/* clang-format on */

SYSCALL(bpf, CLASS_DESC, r_int, (cmd, CUSTOM(32, show_command)), (attr, t_attr), (size, t_uint));
