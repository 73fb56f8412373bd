/* Scheduling, priorities and resource limits. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/errno.h>
#include <linux/ioprio.h>
#include <linux/resource.h>
#include <linux/sched.h>
#include <linux/sched/types.h>

static const struct names policies =
	NAMES("SCHED_???", V(SCHED_OTHER, 0), N(SCHED_FIFO), N(SCHED_RR), N(SCHED_BATCH),
	      V(SCHED_ISO, 4), N(SCHED_IDLE), N(SCHED_DEADLINE), V(SCHED_EXT, 7));
static const struct type t_policy = ENUM(policies);

static void show_policy_and_flag(struct decoder *d, uint64_t policy)
{
	if (!names_find(&policies, policy & ~SCHED_RESET_ON_FORK))
		put_enum(d, &policies, policy);
	else
		put_enum_and_flags(d, &policies, ~SCHED_RESET_ON_FORK,
				   &NAMES(NULL, N(SCHED_RESET_ON_FORK)), policy);
}

static void note_policy(struct decoder *d)
{
	if (!names_find(&policies, d->regs->ret & ~SCHED_RESET_ON_FORK))
		return;
	put_open(d, GROUP_NOTE);
	d->constants = CONST_ABBREV;
	show_policy_and_flag(member(d, "policy"), d->regs->ret);
	put_close(d);
}

static const struct result r_policy = { &t_ulong, note_policy };

SYSCALL(sched_yield, 0, r_int);
SYSCALL(sched_setparam, 0, r_int, (pid, t_pid), (param, IN(t_int)));
SYSCALL(sched_getparam, 0, r_int, (pid, t_pid), (param, OUT(t_int)));
SYSCALL(sched_setscheduler, 0, r_int, (pid, t_pid), (policy, CUSTOM(32, show_policy_and_flag)),
	(param, IN(t_int)));
SYSCALL(sched_getscheduler, 0, r_policy, (pid, t_pid));
SYSCALL(sched_get_priority_max, 0, r_int, (policy, t_policy));
SYSCALL(sched_get_priority_min, 0, r_int, (policy, t_policy));
SYSCALL(sched_rr_get_interval, 0, r_int, (pid, t_pid), (tp, OUT(t_timespec)));
SYSCALL(sched_rr_get_interval_time64, 0, r_int, (pid, t_pid), (tp, OUT(t_timespec64)));

static const struct names attribute_flags =
	NAMES("SCHED_FLAG_???", N(SCHED_FLAG_RESET_ON_FORK), N(SCHED_FLAG_RECLAIM),
	      N(SCHED_FLAG_DL_OVERRUN), N(SCHED_FLAG_KEEP_POLICY), N(SCHED_FLAG_KEEP_PARAMS),
	      N(SCHED_FLAG_UTIL_CLAMP_MIN), N(SCHED_FLAG_UTIL_CLAMP_MAX));

#define UNLESS_KEPT(what, member, type)                                                       \
	(member, TYPE(CASES(SIBLING(struct uapi_sched_attr, sched_flags), t_none, (0, type)), \
		      .mask = SCHED_FLAG_KEEP_##what))

static const struct type t_attributes = STRUCT(
	struct uapi_sched_attr, (size, t_uint), UNLESS_KEPT(ALL, sched_policy, t_policy),
	(sched_flags, FLAGS(attribute_flags)), UNLESS_KEPT(PARAMS, sched_nice, t_int),
	UNLESS_KEPT(PARAMS, sched_priority, t_uint), UNLESS_KEPT(PARAMS, sched_runtime, t_u64),
	UNLESS_KEPT(PARAMS, sched_deadline, t_u64), UNLESS_KEPT(PARAMS, sched_period, t_u64),
	(sched_util_min, t_uint), (sched_util_max, t_uint));

/* The structure states its own size. */
static void put_attributes(struct decoder *d, uint64_t addr)
{
	struct uapi_sched_attr attr = {};
	uint32_t stated, size;

	if (!decode_fetch(d, addr, &stated, sizeof(stated)))
		return;
	size = stated || d->exiting ? stated : SCHED_ATTR_SIZE_VER0;
	size = size < SCHED_ATTR_SIZE_VER0 ? sizeof(attr.size) :
	       size < sizeof(attr)	   ? SCHED_ATTR_SIZE_VER0 :
					     sizeof(attr);
	if (!decode_fetch(d, addr, &attr, size))
		return;
	put_open(d, GROUP_STRUCT);
	put_fields(d, &t_attributes, &attr, size);
	if (!d->exiting && stated > sizeof(attr))
		put_more(d);
	put_close(d);
}

/* With E2BIG the kernel says which size it has. */
static void show_new_attributes(struct decoder *d, uint64_t addr)
{
	uint32_t size;

	if (!d->exiting) {
		put_attributes(d, addr);
	} else if (d->error == E2BIG && !decode_terse(d) &&
		   !decode_read(d, addr, &size, sizeof(size))) {
		put_data(put_arrow(d), &t_attributes, &size, sizeof(size));
	}
}

static void show_attributes(struct decoder *d, uint64_t addr)
{
	if ((uint32_t)d->regs->args[2])
		put_attributes(d, addr);
	else
		put_unread(d, addr, 0);
}

SYSCALL(sched_setattr, 0, r_int, (pid, t_pid),
	(attr, INOUT(t_attributes, .flags = TYPE_ON_ERROR, .show = show_new_attributes)),
	(flags, t_uint));
SYSCALL(sched_getattr, 0, r_int, (pid, t_pid), (attr, OUT(t_attributes, .show = show_attributes)),
	(size, t_uint), (flags, t_uint));

#define CPU_SET_USUAL 128
#define CPU_SET_MAX 1024

void put_cpus(struct decoder *d, const void *set, size_t size, bool more)
{
	put_open(d, GROUP_SET);
	for (size_t cpu = 0; cpu < size * 8; cpu++)
		if (((const uint8_t *)set)[cpu / 8] & 1 << cpu % 8)
			put_uint(d, cpu);
	if (more)
		put_more(d);
	put_close(d);
}

static void show_cpus(struct decoder *d, const void *data, size_t size)
{
	put_cpus(d, data, size, size > CPU_SET_USUAL && !d->json);
}

#define CPUS(size) BYTES(size, .max = CPU_SET_MAX, .show_data = show_cpus)

SYSCALL(sched_setaffinity, 0, r_int, (pid, t_pid), (cpusetsize, t_uint),
	(mask, IN(CPUS(ARG32(1)))));
SYSCALL(sched_getaffinity, 0, r_int, (pid, t_pid), (cpusetsize, t_uint), (mask, OUT(CPUS(RET()))));
SYSCALL(getcpu, 0, r_int, (cpu, OUT(t_uint)), (node, OUT(t_uint)), (tcache, t_addr));

#define PRIORITY_OF                    \
	(which, ENUM(priority_kinds)), \
		(who, SWITCH(ARG32(0), t_int, (PRIO_PROCESS, t_pid), (PRIO_PGRP, t_pgid)))
#define IO_PRIORITY_OF                    \
	(which, ENUM(io_priority_kinds)), \
		(who,                     \
		 SWITCH(ARG32(0), t_int, (IOPRIO_WHO_PROCESS, t_pid), (IOPRIO_WHO_PGRP, t_pgid)))

static const struct names priority_kinds =
	NAMES("PRIO_???", N(PRIO_PROCESS), N(PRIO_PGRP), N(PRIO_USER));
static const struct names io_priority_kinds =
	NAMES("IOPRIO_WHO_???", N(IOPRIO_WHO_PROCESS), N(IOPRIO_WHO_PGRP), N(IOPRIO_WHO_USER));
static const struct names io_classes =
	NAMES("IOPRIO_CLASS_???", N(IOPRIO_CLASS_NONE), N(IOPRIO_CLASS_RT), N(IOPRIO_CLASS_BE),
	      N(IOPRIO_CLASS_IDLE));

static void put_io_priority(struct decoder *d, uint32_t priority)
{
	put_raw(element(d), "IOPRIO_PRIO_VALUE");
	put_open(d, GROUP_CALL);
	put_enum(member(d, "class"), &io_classes, priority >> IOPRIO_CLASS_SHIFT);
	put_uint(member(d, "level"), priority & IOPRIO_PRIO_MASK);
	put_close(d);
}

static void show_io_priority(struct decoder *d, uint64_t priority)
{
	if (d->constants == CONST_ABBREV) {
		put_io_priority(d, priority);
	} else if (put_symbolic(d, GROUP_TEXT, (int)priority, FORMAT_SIGNED)) {
		d->constants = CONST_VERBOSE;
		put_io_priority(d, priority);
		put_close(d);
	}
}

static void note_io_priority(struct decoder *d)
{
	if (d->constants == CONST_RAW)
		return;
	put_open(d, GROUP_NOTE);
	put_io_priority(member(d, "ioprio"), d->regs->ret);
	put_close(d);
}

const struct type t_ioprio = CUSTOM(32, show_io_priority);
static const struct result r_io_priority = { &t_ulong, note_io_priority };

SYSCALL(nice, 0, r_int, (inc, t_int));
SYSCALL(getpriority, 0, r_int, PRIORITY_OF);
SYSCALL(setpriority, 0, r_int, PRIORITY_OF, (prio, t_int));
SYSCALL(ioprio_get, 0, r_io_priority, IO_PRIORITY_OF);
SYSCALL(ioprio_set, 0, r_int, IO_PRIORITY_OF, (ioprio, t_ioprio));

static void show_limit(struct decoder *d, uint64_t limit)
{
	bool wide = d->type->size[d->regs->abi] == 8;
	uint64_t infinity = wide ? UINT64_MAX : UINT32_MAX;
	const char *name = wide ? "RLIM64_INFINITY" : "RLIM_INFINITY";

	if (limit == infinity && d->constants == CONST_ABBREV) {
		put_word(d, name);
	} else if (d->json || limit <= 1024 || limit % 1024 || d->constants == CONST_RAW) {
		put_uint(d, limit);
		put_comment(d, limit == infinity && d->constants == CONST_VERBOSE ? name : NULL);
	} else if (put_symbolic(d, GROUP_TEXT, limit, FORMAT_UNSIGNED)) {
		put_uint(d, limit / 1024);
		put_raw(d, "*1024");
		put_close(d);
	}
}

static const struct type t_resource =
	ENUM(NAMES("RLIMIT_???", N(RLIMIT_CPU), N(RLIMIT_FSIZE), N(RLIMIT_DATA), N(RLIMIT_STACK),
		   N(RLIMIT_CORE), N(RLIMIT_RSS), N(RLIMIT_NPROC), N(RLIMIT_NOFILE),
		   N(RLIMIT_MEMLOCK), N(RLIMIT_AS), N(RLIMIT_LOCKS), N(RLIMIT_SIGPENDING),
		   N(RLIMIT_MSGQUEUE), N(RLIMIT_NICE), N(RLIMIT_RTPRIO), N(RLIMIT_RTTIME)));
static const struct type t_rlimit = ABI_STRUCT(rlimit, (rlim_cur, CUSTOM_LONG(show_limit)),
					       (rlim_max, CUSTOM_LONG(show_limit)));
static const struct type t_rlimit64 =
	STRUCT(struct uapi_rlimit64, (rlim_cur, CUSTOM(64, show_limit)),
	       (rlim_max, CUSTOM(64, show_limit)));

SYSCALL(getrlimit, 0, r_int, (resource, t_resource), (rlim, OUT(t_rlimit)));
SYSCALL(setrlimit, 0, r_int, (resource, t_resource), (rlim, IN(t_rlimit)));
SYSCALL(prlimit64, 0, r_int, (pid, t_pid), (resource, t_resource), (new_limit, IN(t_rlimit64)),
	(old_limit, OUT(t_rlimit64)));

#define COUNT(member) (member, t_ulong, .when = IF_VERBOSE)

const struct type t_rusage = ABI_STRUCT(
	rusage, (ru_utime, t_timeval), (ru_stime, t_timeval), COUNT(ru_maxrss), COUNT(ru_ixrss),
	COUNT(ru_idrss), COUNT(ru_isrss), COUNT(ru_minflt), COUNT(ru_majflt), COUNT(ru_nswap),
	COUNT(ru_inblock), COUNT(ru_oublock), COUNT(ru_msgsnd), COUNT(ru_msgrcv),
	COUNT(ru_nsignals), COUNT(ru_nvcsw), COUNT(ru_nivcsw));

static const struct names usage_kinds =
	NAMES("RUSAGE_???", N(RUSAGE_SELF), V(RUSAGE_CHILDREN, (uint32_t)RUSAGE_CHILDREN),
	      V(RUSAGE_BOTH, (uint32_t)RUSAGE_BOTH), N(RUSAGE_THREAD));

SYSCALL(getrusage, 0, r_int, (who, ENUM(usage_kinds)), (usage, OUT(t_rusage)));
