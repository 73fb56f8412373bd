#include "core/event/tracepoint.h"

#include "bpf/lib/preempt.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/event/features.h"
#include "core/event/maps.h"
#include "core/event/tracefs.h"
#include "core/os/perf_event.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

static struct bpf_map *map(const struct bpf_object *obj, const char *name)
{
	return bpf_object__find_map_by_name(obj, name);
}

static struct bpf_program *relay(const struct bpf_object *obj, int rank)
{
	char name[16];

	snprintf(name, sizeof(name), "relay_%d", rank);
	return bpf_object__find_program_by_name(obj, name);
}

/* The program that goes before it, through perf. NULL but for a SYSCALL_PROG(). */
static struct bpf_program *perf_variant(const struct bpf_object *obj,
					const struct bpf_program *program)
{
	_cleanup_(freep) char *name = xasprintf("%s_by_perf", bpf_program__name(program));

	return bpf_object__find_program_by_name(obj, name);
}

static bool goes_by_perf(const struct bpf_object *obj, const struct bpf_program *program)
{
	const struct bpf_program *variant = perf_variant(obj, program);

	return variant && bpf_program__autoload(variant);
}

/*
 * From 7.0, or where that has been backported: SRCU has such counters from 6.15, and guards
 * tracepoints up to 6.12, with srcu_free_old_probes(), and again from 7.0.
 */
static bool kernel_preempts_tracepoints(const struct slim_types *types)
{
	struct utsname machine;

	uname(&machine);
	return strtol(machine.release, NULL, 10) >= 7 ||
	       (slim_types_find(types, BTF_KIND_VAR, "tracepoint_srcu_srcu_data") &&
		slim_types_find(types, BTF_KIND_STRUCT, "srcu_ctr") &&
		!slim_types_find(types, BTF_KIND_FUNC, "srcu_free_old_probes"));
}

/* What each placeholder becomes, in the order of enum preempt_placeholder. */
static int resolve_placeholders(const struct slim_types *types, struct bpf_insn *real)
{
	static const char *const kfuncs[] = { "bpf_preempt_disable", "bpf_preempt_enable",
					      "bpf_local_irq_save", "bpf_local_irq_restore" };
	const char *lack = feature_lacks_jit();
	size_t count = 0;

	if (lack)
		return log_error(-EOPNOTSUPP, "%s", lack);
	for (; count < ARRAY_SIZE(kfuncs); count++)
		real[count] = (struct bpf_insn){
			.src_reg = BPF_PSEUDO_KFUNC_CALL,
			.imm = slim_types_find(types, BTF_KIND_FUNC, kfuncs[count]),
		};
	real[count++] = (struct bpf_insn){ .imm = BPF_FUNC_tail_call };
	while (count)
		if (!real[--count].imm)
			return log_error(
				-EOPNOTSUPP,
				"this kernel preempts BPF programs, but its BTF lacks the means to prevent that. Use one built with pahole 1.26 or later.");
	return 0;
}

static int replace_placeholders(struct bpf_program *program, const struct bpf_insn *real)
{
	size_t count = bpf_program__insn_cnt(program);
	_cleanup_(freep) struct bpf_insn *code =
		xmemdup(bpf_program__insns(program), count * sizeof(*code));

	for (struct bpf_insn *insn = code; insn < code + count; insn++) {
		if (insn->code == (BPF_JMP | BPF_CALL) && insn->imm >= PLACEHOLDER_FIRST &&
		    insn->imm <= PLACEHOLDER_LAST) {
			insn->src_reg = real[insn->imm - PLACEHOLDER_FIRST].src_reg;
			insn->imm = real[insn->imm - PLACEHOLDER_FIRST].imm;
		}
	}
	return bpf_program__set_insns(program, code, count);
}

/*
 * Only a TRACEPOINT_PROG() or a SYSCALL_PROG() calls a kfunc, once its placeholders are replaced.
 */
static bool needs_relays(const struct bpf_object *obj, const struct bpf_program *program)
{
	const struct bpf_insn *code = bpf_program__insns(program);

	if (bpf_program__type(program) != BPF_PROG_TYPE_RAW_TRACEPOINT ||
	    goes_by_perf(obj, program))
		return false;
	for (size_t i = 0; i < bpf_program__insn_cnt(program); i++)
		if (code[i].code == (BPF_JMP | BPF_CALL) &&
		    code[i].src_reg == BPF_PSEUDO_KFUNC_CALL)
			return true;
	return false;
}

/* "CATEGORY/EVENT". */
static const char *perf_event_of(const struct bpf_program *variant)
{
	return strchr(bpf_program__section_name(variant), '/') + 1;
}

/*
 * Load the perf variants of the SYSCALL_PROG()s that are in use, unless perf's ids cannot be had.
 */
static bool choose_perf(struct bpf_object *obj)
{
	struct bpf_program *watch = bpf_object__find_program_by_name(obj, "syscall_watch_turns");
	struct bpf_program *program, *variant;
	bool used = false;

	bpf_object__for_each_program(program, obj)
		used |= bpf_program__autoload(program) && perf_variant(obj, program);
	if (!used)
		return false;
	bpf_program__set_autoload(watch, true);
	if (!tracefs_event_id(perf_event_of(perf_variant(obj, watch)))) {
		bpf_object__for_each_program(program, obj)
			if (!fnmatch("*_by_relay", bpf_program__name(program), 0))
				bpf_program__set_autoload(program, true);
		return false;
	}
	bpf_object__for_each_program(program, obj) {
		variant = bpf_program__autoload(program) ? perf_variant(obj, program) : NULL;
		if (variant) {
			bpf_program__set_autoload(variant, true);
			bpf_program__set_autoattach(variant, false);
		}
	}
	return true;
}

bool tracepoints_relay_calls(const struct bpf_object *obj)
{
	return bpf_program__autoload(
		bpf_object__find_program_by_name(obj, "syscall_watch_turns_by_relay"));
}

int tracepoints_configure(struct bpf_object *obj, const struct slim_types *types)
{
	struct preempt_config config = { .preemptible = kernel_preempts_tracepoints(types) };
	struct bpf_insn real[PLACEHOLDER_LAST - PLACEHOLDER_FIRST + 1];
	struct bpf_map *marks = map(obj, "syscall_marks");
	struct bpf_program *program;
	unsigned int count = 0;
	bool relays = false;
	int err;

	config.by_perf = config.preemptible && choose_perf(obj);
	/* 5.10 has no storage for tasks. */
	if (marks)
		bpf_map__set_autocreate(marks, config.by_perf);
	if (!config.preemptible)
		return 0;

	err = resolve_placeholders(types, real);
	if (err)
		return err;
	bpf_object__for_each_program(program, obj) {
		err = err ?: replace_placeholders(program, real);
		if (++count == sizeof(config.relayed))
			abort();
		config.relayed[count] =
			bpf_program__autoload(program) && needs_relays(obj, program);
		relays |= config.relayed[count];
	}
	for (int rank = 0; rank < RELAYS; rank++)
		bpf_program__set_autoload(relay(obj, rank), relays);
	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "relay_pass_on"), relays);
	bpf_map__set_max_entries(map(obj, "relay_targets"), 1 + count);
	bpf_map__set_max_entries(map(obj, "relay_marks"), 1 << RELAY_BUCKET_BITS);
	if (!err)
		err = bpf_map__set_initial_value(map(obj, ".rodata.preempt"), &config,
						 sizeof(config));
	return err ? log_error(err, "cannot prepare the probes: %s", strerror(-err)) : 0;
}

static int hold(fdvec *fds, int fd)
{
	if (fd >= 0)
		vec_push(fds, fd);
	return MIN(fd, 0);
}

/* libbpf has a call for this from 1.4. */
static int open_with_cookie(const char *event, const struct bpf_program *program, uint64_t cookie)
{
	struct {
		uint64_t name;
		uint32_t prog_fd, padding;
		uint64_t cookie;
	} attr = { (uintptr_t)event, bpf_program__fd(program), 0, cookie };
	int fd = syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attr, sizeof(attr));

	return fd < 0 ? -errno : fd;
}

static int set_target(const struct bpf_object *obj, uint32_t index,
		      const struct bpf_program *program)
{
	return map_update(bpf_map__fd(map(obj, "relay_targets")), &index,
			  &(int){ bpf_program__fd(program) }, BPF_ANY);
}

static uint32_t target_index(const struct bpf_object *obj, const struct bpf_program *program)
{
	uint32_t index = RELAY_PASS_ON + 1;
	struct bpf_program *other;

	bpf_object__for_each_program(other, obj) {
		if (other == program)
			break;
		index++;
	}
	return index;
}

static bool is_relayed(const struct bpf_object *obj, const struct bpf_program *program)
{
	struct preempt_config config = {};

	map_lookup(bpf_map__fd(map(obj, ".rodata.preempt")), &(uint32_t){ 0 }, &config);
	return config.preemptible && config.relayed[target_index(obj, program)];
}

static int attach_relays(const struct bpf_object *obj, const struct bpf_program *program,
			 const char *event, uint8_t tag, fdvec *fds)
{
	union relay_cookie cookie = { .target = target_index(obj, program),
				      .tag = tag,
				      .of_call = !!perf_variant(obj, program),
				      .at_exit = !strcmp(event, "sys_exit") };
	int err;

	err = set_target(obj, RELAY_PASS_ON, bpf_object__find_program_by_name(obj, "relay_pass_on")) ?:
		      set_target(obj, cookie.target, program);
	for (; !err && cookie.rank < RELAYS; cookie.rank++)
		err = hold(fds, open_with_cookie(event, relay(obj, cookie.rank), cookie.word));
	return err;
}

/*
 * A tracepoint takes 64 programs through perf, those of all tools together. Runs in quick
 * succession leave theirs faster than the kernel frees them, so wait while a quarter or less are
 * free, unless none has come free for a second.
 */
static void await_room(int event)
{
	struct perf_event_query_bpf query = {};

	for (uint32_t before = 0, idle = 0; idle < 100; idle++, usleep(10000)) {
		if (ioctl(event, PERF_EVENT_IOC_QUERY_BPF, &query) || query.prog_cnt < 48)
			return;
		if (TAKE(before, query.prog_cnt) > query.prog_cnt)
			idle = 0;
	}
}

/*
 * The program runs for every task, though the event is never enabled. To close such an event takes
 * several RCU grace periods, so it is left with a map, which the kernel frees in the background.
 */
static int attach_perf(const struct bpf_program *program, fdvec *fds)
{
	LIBBPF_OPTS(bpf_map_create_opts, keep, .map_flags = BPF_F_PRESERVE_ELEMS);
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = tracefs_event_id(perf_event_of(program)),
					.disabled = true };
	_cleanup_(closep) int event = perf_open(&attr, 0, -1);
	int keeper;

	if (event < 0)
		return event;
	await_room(event);
	if (ioctl(event, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)))
		return -errno;
	keeper = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "perf_hook", sizeof(uint32_t),
				sizeof(event), 1, &keep);
	return hold(fds, keeper) ?: map_update(keeper, &(uint32_t){ 0 }, &event, BPF_ANY);
}

/* From 6.10 a link has a third member, the cookie. */
bool tracepoints_have_tags(const struct slim_types *types)
{
	uint32_t id = slim_types_find(types, BTF_KIND_STRUCT, "bpf_raw_tp_link");

	return id && btf_vlen(types->kernel.items[id]) > 2;
}

int tracepoint_attach_tagged(const struct bpf_object *obj, const struct bpf_program *program,
			     const char *event, uint8_t tag, fdvec *fds)
{
	union relay_cookie cookie = { .tag = tag };
	int err = 0;

	if (is_relayed(obj, program))
		return attach_relays(obj, program, event, tag, fds);
	if (goes_by_perf(obj, program))
		err = attach_perf(perf_variant(obj, program), fds);
	return err ?: hold(fds, open_with_cookie(event, program, cookie.word));
}

int tracepoint_attach(const struct bpf_object *obj, const struct bpf_program *program,
		      const char *event, fdvec *fds)
{
	return tracepoint_attach_tagged(obj, program, event, 0, fds);
}

static int64_t misses(const struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info);
	int fd = bpf_program__fd(program);

	return fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &size) ? info.recursion_misses : 0;
}

/* Of the programs that have neither relays nor a perf variant. A tally carries no event to lose. */
static int64_t other_misses(const struct bpf_object *obj)
{
	struct bpf_program *program;
	int64_t sum = 0;

	bpf_object__for_each_program(program, obj)
		if (bpf_program__type(program) != BPF_PROG_TYPE_TRACEPOINT &&
		    !goes_by_perf(obj, program) &&
		    !starts_with(bpf_program__name(program), "relay_") &&
		    !starts_with(bpf_program__name(program), "tally_"))
			sum += misses(program);
	return sum;
}

/* What was missed while the probes were being attached is no loss. */
void tracepoints_begin(const struct bpf_object *obj)
{
	struct preempt_counts counts = { .relayed = misses(relay(obj, 0)),
					 .nested_before = other_misses(obj) };

	map_update(bpf_map__fd(map(obj, ".data.preempt")), &(uint32_t){ 0 }, &counts, BPF_ANY);
}

static struct preempt_counts read_counts(const struct bpf_object *obj)
{
	struct preempt_counts counts = {};

	map_lookup(bpf_map__fd(map(obj, ".data.preempt")), &(uint32_t){ 0 }, &counts);
	return counts;
}

/* An event that the first relay has missed is not lost while its task has yet to reach the rest. */
static uint64_t count_unrelayed(const struct bpf_object *obj)
{
	int64_t least = INT64_MAX;

	for (int tries = 0; tries < 20; tries++) {
		int64_t missed = misses(relay(obj, 0));

		least = MIN(least, missed - read_counts(obj).relayed);
		if (least <= 0)
			return 0;
		usleep(5000);
	}
	return least;
}

/* At most: the events that perf and the raw tracepoint have both missed. */
static uint64_t count_unhooked(const struct bpf_object *obj, const struct preempt_counts *counts)
{
	/* By phase. */
	static const char *const events[] = { "raw_syscalls/sys_enter", "raw_syscalls/sys_exit" };
	struct bpf_program *program;
	uint64_t sum = 0;

	bpf_object__for_each_program(program, obj) {
		const struct bpf_program *variant = perf_variant(obj, program);

		for (size_t i = 0; variant && i < ARRAY_SIZE(events); i++)
			if (!strcmp(perf_event_of(variant), events[i]))
				sum += MIN(MAX(misses(variant) - counts->caught[i], 0),
					   misses(program));
	}
	return sum;
}

struct skipped tracepoints_skipped(const struct bpf_object *obj)
{
	uint64_t unrelayed = count_unrelayed(obj);
	struct preempt_counts counts = read_counts(obj);

	return (struct skipped){
		.nested = other_misses(obj) - counts.nested_before,
		.preempted = unrelayed + (counts.blind_turns ? count_unhooked(obj, &counts) : 0),
	};
}
