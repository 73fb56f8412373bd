#include "cmd/bt/live/live.h"

#include "bpf/bt/bt.h"
#include "bpf/lib/target.h"
#include "bt.bpf.skel.h"
#include "cmd/bt/kernel/prepare.h"
#include "core/base/log.h"
#include "core/base/strbuf.h"
#include "core/event/features.h"
#include "core/event/loader.h"
#include "core/event/maps.h"
#include "core/event/target.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define ATTEMPTS 8

DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy);

/* Its task list would be numbered for the wrong namespace in a container. */
static int open_kcore(struct segments *kcore)
{
	_cleanup_(closep) int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);

	if (fd < 0 || procfs_pid_namespace() != INITIAL_PID_NAMESPACE ||
	    segments_init(kcore, fd, &(struct segment_rules){}))
		return -EPERM;
	fd = -1;
	return 0;
}

static void close_kcore(struct segments *kcore)
{
	if (kcore->list.count)
		close(kcore->fd);
	segments_deinit(kcore);
}

const char *live_lacks_memory(void)
{
	_cleanup_(close_kcore) struct segments kcore = {};
	const char *lack = feature_lacks_bpf();

	return lack && open_kcore(&kcore) ? lack : NULL;
}

_Static_assert(sizeof(struct bt_bpf__bss) == ARCH_PAGE_MIN, "the map's value is the page");

static int read_page(void *context, uint64_t addr, void *page)
{
	struct live *live = context;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &addr, .ctx_size_in = sizeof(addr));

	if (!live->bpf)
		return mem_read(&live->kcore.mem, addr, page, ARCH_PAGE_MIN);
	if (bpf_prog_test_run_opts(bpf_program__fd(live->bpf->progs.read_page), &run) || run.retval)
		return -EFAULT;
	return map_lookup(bpf_map__fd(live->bpf->maps.bss), &(uint32_t){ 0 }, page);
}

static int open_memory(struct live *live)
{
	struct target everything = { .cgroup_fd = -1 };
	int err;

	if (feature_lacks_bpf() && !open_kcore(&live->kcore))
		return 0;
	err = loader_check();
	if (err)
		return err;
	live->bpf = bt_bpf__open();
	if (!live->bpf)
		return log_errno("cannot open the BPF programs");
	return target_configure(&everything, live->bpf->obj) ?: loader_load(live->bpf->obj, NULL);
}

int live_open(struct live **result)
{
	_cleanup_(live_freep) struct live *live = xnew(struct live);
	struct kernel *kernel = &live->kernel;
	struct utsname machine;
	int err = open_memory(live);

	kernel->processor = processor_of_elf(ARCH_ELF_MACHINE);
	kernel->symbols = kallsyms_new();
	err = err ?: kallsyms_add_running(kernel->symbols);
	if (err)
		return err;
	kernel->types = ktypes_from_running();
	if (task_layout_init(&live->layout, kernel))
		return log_error(
			-ENOTSUP, "%s",
			feature_lacks_btf() ?:
				"this kernel's BTF does not describe its tasks as expected.");
	uname(&machine);
	snprintf(kernel->release, sizeof(kernel->release), "%s", machine.release);
	kernel->code = pages_new(read_page, live, 512);
	kernel->data = pages_new(read_page, live, 32);
	kernel_prepare(kernel, MODULE_SYMBOLS_KNOWN);
	*result = TAKE_PTR(live);
	return 0;
}

void live_free(struct live *live)
{
	free(live->sample);
	vec_deinit(&live->tasks);
	kernel_deinit(&live->kernel);
	pages_free(live->kernel.code);
	pages_free(live->kernel.data);
	bt_bpf__destroy(live->bpf);
	close_kcore(&live->kcore);
	free(live);
}

static int list_by_bpf(struct live *live)
{
	_cleanup_(bpf_link__destroyp) struct bpf_link *link =
		bpf_program__attach_iter(live->bpf->progs.list_tasks, NULL);
	_cleanup_(closep) int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	_cleanup_(strbuf_deinit) struct strbuf records = {};
	struct bt_task task;

	if (fd < 0 || strbuf_read_fd(&records, fd, SIZE_MAX / 2))
		return log_errno("cannot list the tasks");
	for (size_t at = 0; at + sizeof(task) <= records.len; at += sizeof(task)) {
		memcpy(&task, records.data + at, sizeof(task));
		vec_push(&live->tasks, { .addr = task.addr,
					 .pid = task.pid,
					 .tid = task.tid,
					 .own_tid = task.own_tid });
	}
	return 0;
}

/* The lists change under the walk, which then has to start again. */
static int list_by_kcore(struct live *live)
{
	uint64_t init_task = tasks_find_init(&live->kernel, &live->layout);

	if (!init_task)
		return log_error(-EPERM, "%s", feature_lacks_bpf());
	for (int i = 0; i < ATTEMPTS; i++) {
		live->tasks.count = 0;
		pages_forget(live->kernel.data);
		if (tasks_walk(&live->kernel, &live->layout, init_task, &live->tasks))
			return 0;
	}
	log_note("tasks came and went while they were listed, so some may be missing.");
	return 0;
}

int live_list_tasks(struct live *live)
{
	int err = live->bpf ? list_by_bpf(live) : list_by_kcore(live);

	tasks_sort(&live->tasks);
	return err;
}

bool live_refresh(struct live *live, struct ktask *task)
{
	pages_forget(live->kernel.data);
	return task_refresh(&live->kernel, &live->layout, task);
}

static void add_sampled(struct kernel *kernel, uint64_t addr, bool is_link, struct backtrace *trace)
{
	const struct site *callee = trace->frames.count ? backtrace_last(trace)->site : NULL;
	const bool interrupted = !callee || (callee->in_entry && !callee->key.interrupted);
	struct kframe frame = kframe_at(kernel, addr, interrupted, 0, 0);

	if (callee && !is_link && site_lacks_record(kernel, callee)) {
		frame.link = LINK_UNVERIFIED;
		trace->incomplete = LACKS_LEAF_CALLER;
	} else if (callee) {
		frame.link = interrupted ? LINK_INTERRUPT :
					   link_of_route(site_route(kernel, frame.site, callee));
	}
	vec_push(&trace->frames, frame);
}

/* The kernel's own unwinder gave these frames, and the call check links them. */
static void trace_sample(struct kernel *kernel, const struct sample *sample,
			 struct backtrace *trace)
{
	const size_t link_register = kernel->processor->link_register;
	const uint64_t link = kernel_unsign(kernel, sample->regs.words[link_register]);

	for (size_t i = 0; i < sample->count; i++) {
		if (i == 1 && link_register &&
		    site_caller_is_link(kernel, trace->frames.items->site, link, sample->addrs[i]))
			add_sampled(kernel, link, true, trace);
		add_sampled(kernel, sample->addrs[i], false, trace);
	}
	trace->processor = kernel->processor;
	trace->has_user_regs = sample->has_user_regs;
	trace->user_regs = sample->user_regs;
	if (sample->count) {
		const struct site *last = backtrace_last(trace)->site;

		if (!site_may_be_last(kernel, last))
			trace->incomplete = "the kernel's sample of it stops here";
	}
}

bool live_has_rested(struct live *live, const struct ktask *task)
{
	struct ktask now = *task;

	return live_refresh(live, &now) && !now.on_cpu && now.switches == task->switches;
}

bool live_backtrace(struct live *live, const struct ktask *task,
		    const struct unwind_options *options, struct backtrace *trace)
{
	const char *why = "it is running, and was not caught in one place";

	free(TAKE_PTR(live->sample));
	trace->task = *task;
	for (int i = 0; i < ATTEMPTS; i++) {
		int err;

		backtrace_clear(trace);
		if (!live_refresh(live, &trace->task))
			return false;
		if (!trace->task.on_cpu && !(live->prefers_samples && !i)) {
			unwind_task(&live->kernel, NULL, options, trace);
			if (live_has_rested(live, &trace->task))
				return true;
			/* One that keeps waking is easier to catch while it runs. */
			if (i < ATTEMPTS / 2)
				continue;
			backtrace_clear(trace);
		}
		if (task->tid == getpid())
			return true;
		err = sample_task(task->tid, live->sample_program, &live->sample);
		if (!err) {
			trace->task.state = 'R';
			trace->task.on_cpu = true;
			trace_sample(&live->kernel, live->sample, trace);
			return true;
		}
		if (err != -ETIMEDOUT)
			why = "it is running, and perf events, which would show where, are refused";
	}
	backtrace_clear(trace);
	trace->incomplete = why;
	return true;
}
