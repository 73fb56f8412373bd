/* perf_event_open, and the ioctls of its descriptors. */
#include "cmd/syscalls/table/uapi/perf.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <errno.h>

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

static const struct names types = NAMES(
	"PERF_TYPE_???", N(PERF_TYPE_HARDWARE), N(PERF_TYPE_SOFTWARE), N(PERF_TYPE_TRACEPOINT),
	N(PERF_TYPE_HW_CACHE), N(PERF_TYPE_RAW), N(PERF_TYPE_BREAKPOINT));
const struct type t_perf_type = ENUM(types);
static const struct names sizes = NAMES(
	"PERF_ATTR_SIZE_???", N(PERF_ATTR_SIZE_VER0), N(PERF_ATTR_SIZE_VER1),
	N(PERF_ATTR_SIZE_VER2), N(PERF_ATTR_SIZE_VER3), N(PERF_ATTR_SIZE_VER4),
	N(PERF_ATTR_SIZE_VER5), N(PERF_ATTR_SIZE_VER6), N(PERF_ATTR_SIZE_VER7),
	V(PERF_ATTR_SIZE_VER8, 136), V(PERF_ATTR_SIZE_VER9, 144), V(PERF_ATTR_SIZE_VER10, 176));
static const struct names hardware =
	NAMES("PERF_COUNT_HW_???", N(PERF_COUNT_HW_CPU_CYCLES), N(PERF_COUNT_HW_INSTRUCTIONS),
	      N(PERF_COUNT_HW_CACHE_REFERENCES), N(PERF_COUNT_HW_CACHE_MISSES),
	      N(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), N(PERF_COUNT_HW_BRANCH_MISSES),
	      N(PERF_COUNT_HW_BUS_CYCLES), N(PERF_COUNT_HW_STALLED_CYCLES_FRONTEND),
	      N(PERF_COUNT_HW_STALLED_CYCLES_BACKEND), N(PERF_COUNT_HW_REF_CPU_CYCLES));
static const struct names software =
	NAMES("PERF_COUNT_SW_???", N(PERF_COUNT_SW_CPU_CLOCK), N(PERF_COUNT_SW_TASK_CLOCK),
	      N(PERF_COUNT_SW_PAGE_FAULTS), N(PERF_COUNT_SW_CONTEXT_SWITCHES),
	      N(PERF_COUNT_SW_CPU_MIGRATIONS), N(PERF_COUNT_SW_PAGE_FAULTS_MIN),
	      N(PERF_COUNT_SW_PAGE_FAULTS_MAJ), N(PERF_COUNT_SW_ALIGNMENT_FAULTS),
	      N(PERF_COUNT_SW_EMULATION_FAULTS), N(PERF_COUNT_SW_DUMMY),
	      N(PERF_COUNT_SW_BPF_OUTPUT), N(PERF_COUNT_SW_CGROUP_SWITCHES));
static const struct names caches =
	NAMES("PERF_COUNT_HW_CACHE_???", N(PERF_COUNT_HW_CACHE_L1D), N(PERF_COUNT_HW_CACHE_L1I),
	      N(PERF_COUNT_HW_CACHE_LL), N(PERF_COUNT_HW_CACHE_DTLB), N(PERF_COUNT_HW_CACHE_ITLB),
	      N(PERF_COUNT_HW_CACHE_BPU), N(PERF_COUNT_HW_CACHE_NODE));
static const struct names cache_operations =
	NAMES("PERF_COUNT_HW_CACHE_OP_???", N(PERF_COUNT_HW_CACHE_OP_READ),
	      N(PERF_COUNT_HW_CACHE_OP_WRITE), N(PERF_COUNT_HW_CACHE_OP_PREFETCH));
static const struct names cache_results =
	NAMES("PERF_COUNT_HW_CACHE_RESULT_???", N(PERF_COUNT_HW_CACHE_RESULT_ACCESS),
	      N(PERF_COUNT_HW_CACHE_RESULT_MISS));
static const struct names samples = NAMES(
	"PERF_SAMPLE_???", N(PERF_SAMPLE_IP), N(PERF_SAMPLE_TID), N(PERF_SAMPLE_TIME),
	N(PERF_SAMPLE_ADDR), N(PERF_SAMPLE_READ), N(PERF_SAMPLE_CALLCHAIN), N(PERF_SAMPLE_ID),
	N(PERF_SAMPLE_CPU), N(PERF_SAMPLE_PERIOD), N(PERF_SAMPLE_STREAM_ID), N(PERF_SAMPLE_RAW),
	N(PERF_SAMPLE_BRANCH_STACK), N(PERF_SAMPLE_REGS_USER), N(PERF_SAMPLE_STACK_USER),
	N(PERF_SAMPLE_WEIGHT), N(PERF_SAMPLE_DATA_SRC), N(PERF_SAMPLE_IDENTIFIER),
	N(PERF_SAMPLE_TRANSACTION), N(PERF_SAMPLE_REGS_INTR), N(PERF_SAMPLE_PHYS_ADDR),
	N(PERF_SAMPLE_AUX), N(PERF_SAMPLE_CGROUP), N(PERF_SAMPLE_DATA_PAGE_SIZE),
	N(PERF_SAMPLE_CODE_PAGE_SIZE), N(PERF_SAMPLE_WEIGHT_STRUCT));
static const struct names formats = NAMES("PERF_FORMAT_???", N(PERF_FORMAT_TOTAL_TIME_ENABLED),
					  N(PERF_FORMAT_TOTAL_TIME_RUNNING), N(PERF_FORMAT_ID),
					  N(PERF_FORMAT_GROUP), N(PERF_FORMAT_LOST));
static const struct names branches = NAMES(
	"PERF_SAMPLE_BRANCH_???", N(PERF_SAMPLE_BRANCH_USER), N(PERF_SAMPLE_BRANCH_KERNEL),
	N(PERF_SAMPLE_BRANCH_HV), N(PERF_SAMPLE_BRANCH_ANY), N(PERF_SAMPLE_BRANCH_ANY_CALL),
	N(PERF_SAMPLE_BRANCH_ANY_RETURN), N(PERF_SAMPLE_BRANCH_IND_CALL),
	N(PERF_SAMPLE_BRANCH_ABORT_TX), N(PERF_SAMPLE_BRANCH_IN_TX), N(PERF_SAMPLE_BRANCH_NO_TX),
	N(PERF_SAMPLE_BRANCH_COND), N(PERF_SAMPLE_BRANCH_CALL_STACK),
	N(PERF_SAMPLE_BRANCH_IND_JUMP), N(PERF_SAMPLE_BRANCH_CALL), N(PERF_SAMPLE_BRANCH_NO_FLAGS),
	N(PERF_SAMPLE_BRANCH_NO_CYCLES), N(PERF_SAMPLE_BRANCH_TYPE_SAVE),
	N(PERF_SAMPLE_BRANCH_HW_INDEX), N(PERF_SAMPLE_BRANCH_PRIV_SAVE),
	V(PERF_SAMPLE_BRANCH_COUNTERS, 0x80000));
static const struct names breakpoints =
	NAMES("HW_BREAKPOINT_???", N(HW_BREAKPOINT_EMPTY), N(HW_BREAKPOINT_R), N(HW_BREAKPOINT_W),
	      N(HW_BREAKPOINT_RW), N(HW_BREAKPOINT_X));

static void put_shifted(struct decoder *d, const struct names *names, uint64_t value,
			const char *shift)
{
	if (names)
		put_enum(d, names, value);
	else if (value)
		put_hex(d, value);
	if (names || value)
		put_raw(d, shift);
}

static void put_config(struct decoder *d, uint32_t type, uint64_t config)
{
	if (type == PERF_TYPE_SOFTWARE) {
		put_enum(d, &software, config);
	} else if (type == PERF_TYPE_TRACEPOINT) {
		put_uint(d, config);
	} else if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) {
		put_open(d, GROUP_TEXT);
		put_shifted(d, NULL, config >> 32, "<<32|");
		if (type == PERF_TYPE_HARDWARE) {
			put_enum(d, &hardware, (uint32_t)config);
		} else {
			put_shifted(d, NULL, config >> 24 & 0xff, "<<24|");
			put_shifted(d, &cache_results, config >> 16 & 0xff, "<<16|");
			put_shifted(d, &cache_operations, config >> 8 & 0xff, "<<8|");
			put_enum(d, &caches, config & 0xff);
		}
		put_close(d);
	} else {
		put_hex(d, config);
	}
}

/* The bit-fields that follow read_format. precise_ip takes two bits. */
static void put_switches(struct decoder *d, uint64_t bits)
{
	static const char *const names[] = { "disabled",
					     "inherit",
					     "pinned",
					     "exclusive",
					     "exclude_user",
					     "exclude_kernel",
					     "exclude_hv",
					     "exclude_idle",
					     "mmap",
					     "comm",
					     "freq",
					     "inherit_stat",
					     "enable_on_exec",
					     "task",
					     "watermark",
					     NULL,
					     "mmap_data",
					     "sample_id_all",
					     "exclude_host",
					     "exclude_guest",
					     "exclude_callchain_kernel",
					     "exclude_callchain_user",
					     "mmap2",
					     "comm_exec",
					     "use_clockid",
					     "context_switch",
					     "write_backward",
					     "namespaces",
					     "ksymbol",
					     "bpf_event",
					     "aux_output",
					     "cgroup",
					     "text_poke",
					     "build_id",
					     "inherit_thread",
					     "remove_on_exec",
					     "sigtrap" };
	static const char *const skids[] = { "arbitrary skid", "constant skid",
					     "requested to have 0 skid", "must have 0 skid" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++, bits >>= 1) {
		if (!names[i]) {
			put_uint(member(d, "precise_ip"), bits & 3);
			put_comment(d, skids[bits & 3]);
			bits >>= 1;
		} else if (bits & 1 || decode_full(d)) {
			put_uint(member(d, names[i]), bits & 1);
		}
	}
	if (bits) {
		put_hex(member(d, "__reserved_1"), bits);
		put_comment(d, "Bits 63..38");
	}
}

/* What only -v shows, as far as the caller's version of the structure goes. */
static void put_details(struct decoder *d, const struct uapi_perf_event_attr *attr, size_t size)
{
#define HAS(name) (offsetof(struct uapi_perf_event_attr, name) < size)
	bool breakpoint = attr->type == PERF_TYPE_BREAKPOINT;

	put_uint(member(d, attr->watermark ? "wakeup_watermark" : "wakeup_events"),
		 attr->wakeup_events);
	if (breakpoint)
		put_enum(member(d, "bp_type"),
			 attr->bp_type <= HW_BREAKPOINT_INVALID ?
				 &(struct names){ breakpoints.list, "HW_BREAKPOINT_INVALID" } :
				 &breakpoints,
			 attr->bp_type);
	put_hex(member(d, breakpoint ? "bp_addr" : "config1"), attr->config1);
	if (HAS(config2) && breakpoint)
		put_uint(member(d, "bp_len"), attr->bp_len);
	else if (HAS(config2))
		put_hex(member(d, "config2"), attr->config2);
	if (HAS(branch_sample_type) && attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		put_flags(member(d, "branch_sample_type"), &branches, attr->branch_sample_type);
	if (HAS(sample_regs_user))
		put_hex(member(d, "sample_regs_user"), attr->sample_regs_user);
	if (HAS(sample_stack_user) && attr->sample_type & PERF_SAMPLE_STACK_USER)
		put_hex(member(d, "sample_stack_user"), attr->sample_stack_user);
	if (HAS(clockid) && attr->use_clockid)
		put_value(member(d, "clockid"), &t_clock, attr->clockid);
	if (HAS(sample_regs_intr))
		put_hex(member(d, "sample_regs_intr"), attr->sample_regs_intr);
	if (HAS(aux_watermark))
		put_uint(member(d, "aux_watermark"), attr->aux_watermark);
	if (HAS(sample_max_stack))
		put_uint(member(d, "sample_max_stack"), attr->sample_max_stack);
	if (attr->__reserved_2)
		put_rawf(d, " /* bytes 110..111: %#x */", attr->__reserved_2);
	if (HAS(aux_sample_size))
		put_uint(member(d, "aux_sample_size"), attr->aux_sample_size);
	if (attr->__reserved_3)
		put_rawf(d, " /* bytes 116..119: %#x */", attr->__reserved_3);
	if (HAS(sig_data))
		put_hex(member(d, "sig_data"), attr->sig_data);
}

/* `written` is what the kernel put in place of a size that it did not like. */
static void put_attr(struct decoder *d, const struct uapi_perf_event_attr *attr, uint32_t written)
{
	size_t size = attr->size ?: PERF_ATTR_SIZE_VER0;

	put_open(d, GROUP_STRUCT);
	put_enum(member(d, "type"), &types, attr->type);
	put_enum(member(d, "size"), &sizes, attr->size);
	if (written != attr->size)
		put_enum(put_arrow(d), &sizes, written);
	put_config(member(d, "config"), attr->type, attr->config);
	put_uint(member(d, attr->freq ? "sample_freq" : "sample_period"), attr->sample_period);
	put_flags(member(d, "sample_type"), &samples, attr->sample_type);
	put_flags(member(d, "read_format"), &formats, attr->read_format);
	put_switches(d, load_uint(&attr->read_format + 1, 8));
	if (decode_full(d))
		put_details(d, attr, size);
	if (!decode_full(d) || size > PERF_ATTR_SIZE_VER7)
		put_more(d);
	put_close(d);
}

/* The structure says how long it is. */
static void show_attr(struct decoder *d, uint64_t addr)
{
	int (*read)(struct decoder *, uint64_t, void *, size_t) =
		d->exiting ? decode_before : decode_read;
	struct uapi_perf_event_attr attr = {};
	int err = addr ? read(d, addr, &attr, PERF_ATTR_SIZE_VER0) : -EFAULT;
	uint32_t written = attr.size;

	if (!err && attr.size > PERF_ATTR_SIZE_VER0)
		err = read(d, addr, &attr, MIN(attr.size, PERF_ATTR_SIZE_VER7));
	if (err || decode_terse(d) || (attr.size && attr.size < PERF_ATTR_SIZE_VER0)) {
		put_unread(d, addr, err);
		return;
	}
	if (d->error == E2BIG)
		decode_read(d, addr + offsetof(struct uapi_perf_event_attr, size), &written,
			    sizeof(written));
	put_attr(d, &attr, written);
}

static const struct type t_attr = OPAQUE_BYTES(CONST(PERF_ATTR_SIZE_VER7), 0);

static const struct names open_flags =
	NAMES("PERF_FLAG_???", N(PERF_FLAG_FD_NO_GROUP), N(PERF_FLAG_FD_OUTPUT),
	      N(PERF_FLAG_PID_CGROUP), N(PERF_FLAG_FD_CLOEXEC));

SYSCALL(perf_event_open, CLASS_DESC, r_fd,
	(attr, UPDATE(t_attr, .flags = TYPE_ON_ERROR, .show = show_attr)), (pid, t_tid),
	(cpu, t_int), (group_fd, t_fd), (flags, FLAGS_LONG(open_flags)));

static const struct names group_flags = NAMES("PERF_IOC_FLAG_???", N(PERF_IOC_FLAG_GROUP));

static const struct type t_programs =
	TYPE(FIELDS(struct uapi_perf_event_query_bpf, GIVEN(ids_len, t_uint),
		    FILLED(prog_cnt, t_uint), TRAILER(ids_len, ids, IF_EXITING)),
	     .target = &ARRAY(t_uint, SIBLING(struct uapi_perf_event_query_bpf, prog_cnt)));

static void show_programs(struct decoder *d, uint64_t addr)
{
	struct uapi_perf_event_query_bpf query;

	d->addr = addr;
	if (!d->exiting) {
		d->half_shown = decode_fetch(d, addr, &query, sizeof(query.ids_len));
		if (!d->half_shown)
			return;
		put_open(d, GROUP_STRUCT);
		put_fields(d, &t_programs, &query, sizeof(query.ids_len));
		return;
	}
	if (d->error || decode_read(d, addr, &query, sizeof(query)))
		put_more(d);
	else
		put_fields(d, &t_programs, &query, sizeof(query));
	put_close(d);
}

/* clang-format off */
const struct type t_ioctl_perf = REQUESTS(t_ioctl_unknown,
	(PERF_EVENT_IOC_ENABLE, FLAGS(group_flags)),
	(PERF_EVENT_IOC_DISABLE, FLAGS(group_flags)),
	(PERF_EVENT_IOC_RESET, FLAGS(group_flags)),
	(PERF_EVENT_IOC_REFRESH, t_int),
	(PERF_EVENT_IOC_PERIOD, t_set_u64),
	(PERF_EVENT_IOC_SET_OUTPUT, t_fd),
	(PERF_EVENT_IOC_SET_BPF, t_fd),
	(PERF_EVENT_IOC_PAUSE_OUTPUT, t_ulong),
	BY_WORD(PERF_EVENT_IOC_QUERY_BPF, INOUT(t_programs, .show = show_programs)),
	BY_WORD(PERF_EVENT_IOC_SET_FILTER, t_string),
	BY_WORD(PERF_EVENT_IOC_ID, t_get_u64),
	BY_WORD(PERF_EVENT_IOC_MODIFY_ATTRIBUTES, IN(t_attr, .show = show_attr)));
/* clang-format on */
