/* The tasks of a dump, and which of them had each CPU's registers. */
#include "cmd/bt/dump/dump.h"

#include "core/base/log.h"

static bool add_idle_task(struct dump *dump, uint64_t addr)
{
	struct ktask task = { .addr = addr };

	if (task_read(&dump->kernel, &dump->layout, &task) || task.tid)
		return false;
	vec_push(&dump->tasks, task);
	return true;
}

/* Without symbols for variables: every CPU has threads of its own, which lead to its run queue. */
static void find_idle_tasks(struct dump *dump, uint64_t init_task)
{
	const struct kernel *kernel = &dump->kernel;
	const long group_at = ktypes_offset(kernel->types, "task_struct", "se.cfs_rq");
	const long queue_at = ktypes_offset(kernel->types, "cfs_rq", "rq");
	const long idle_at = ktypes_offset(kernel->types, "rq", "idle");
	_cleanup_(freep) bool *found = xcalloc(CPUS_MAX, sizeof(bool));

	if ((group_at | queue_at | idle_at) < 0)
		return;
	for (size_t i = 0, count = dump->tasks.count; i < count; i++) {
		const struct ktask task = dump->tasks.items[i];
		uint64_t idle;

		if ((unsigned int)task.cpu >= CPUS_MAX || found[task.cpu])
			continue;
		idle = peek(kernel->data, peek(kernel->data, task.addr + group_at) + queue_at);
		idle = peek(kernel->data, idle + idle_at);
		if (peek_bytes(kernel->data, idle + dump->layout.cpu, 4) == (uint64_t)task.cpu)
			found[task.cpu] = idle == init_task || add_idle_task(dump, idle);
	}
}

/* The idle tasks are on no list. Each CPU's run queue points to its own. */
static void add_idle_tasks(struct dump *dump, uint64_t init_task)
{
	const struct kernel *kernel = &dump->kernel;
	uint64_t queue = kernel_symbol(kernel, "runqueues");
	uint64_t offsets = kernel_symbol(kernel, "__per_cpu_offset");
	uint32_t cpus = peek_bytes(kernel->data, kernel_symbol(kernel, "nr_cpu_ids"), 4);
	long idle_at = ktypes_offset(kernel->types, "rq", "idle");

	add_idle_task(dump, init_task);
	for (uint32_t cpu = 0; queue && idle_at >= 0 && cpu < MIN(cpus, CPUS_MAX); cpu++) {
		uint64_t idle = peek(kernel->data,
				     peek(kernel->data, offsets + 8UL * cpu) + queue + idle_at);

		if (idle != init_task)
			add_idle_task(dump, idle);
	}
}

/* A task that was running needs the others, to tell whose registers are whose. */
static bool find_wanted(struct dump *dump, const pid_t *wanted, size_t count)
{
	bool enough =
		count && tasks_find(&dump->kernel, &dump->layout, wanted, count, &dump->tasks);

	tasks_sort(&dump->tasks);
	vec_for_each(task, &dump->tasks)
		enough &= !task->on_cpu && (task == dump->tasks.items || task[-1].tid != task->tid);
	if (!enough)
		dump->tasks.count = 0;
	return enough;
}

int dump_read_tasks(struct dump *dump, const pid_t *wanted, size_t count)
{
	const struct kernel *kernel = &dump->kernel;
	uint64_t init_task, panic_cpu = kernel_symbol(kernel, "panic_cpu");

	if (task_layout_init(&dump->layout, kernel))
		return log_error(
			-ENODATA,
			"%s does not describe the kernel's structures: it has no readable BTF. Give the vmlinux of Linux %s, with BTF or DWARF, with --kernel.",
			dump->file.path, kernel->release);
	if (find_wanted(dump, wanted, count))
		return 0;
	init_task = tasks_find_init(kernel, &dump->layout);
	add_idle_tasks(dump, init_task);
	dump->tasks_damaged = !tasks_walk(kernel, &dump->layout, init_task, &dump->tasks);
	if (dump->tasks_damaged)
		tasks_recover(kernel, &dump->layout, &dump->tasks);
	if (!kernel_symbol(kernel, "runqueues"))
		find_idle_tasks(dump, init_task);
	if (!dump->tasks.count)
		return log_error(-ENODATA, "%s is %s: none of its tasks can be read.",
				 dump->file.path, dump->file.cut_short ? "cut short" : "damaged");
	tasks_sort(&dump->tasks);
	if (!panic_cpu ||
	    mem_read(kernel->data, panic_cpu, &dump->panic_cpu, sizeof(dump->panic_cpu)))
		dump->panic_cpu = -1;
	return 0;
}

/* Where the trace from a CPU's registers ends, which is on the stack of the task that it ran. */
static uint64_t last_sp(struct dump *dump, struct dump_cpu *cpu)
{
	_cleanup_(backtrace_deinit) struct backtrace trace = {};

	if (!cpu->last_sp) {
		unwind_task(&dump->kernel, &cpu->regs, &(struct unwind_options){}, &trace);
		cpu->last_sp =
			trace.frames.count ? trace.frames.items[trace.frames.count - 1].sp : 1;
	}
	return cpu->last_sp;
}

static const struct ktask *owner_of(struct dump *dump, struct dump_cpu *cpu)
{
	vec_for_each(task, &dump->tasks)
		if (task->on_cpu && task_stack_has(&dump->kernel, task, last_sp(dump, cpu)))
			return task;
	return NULL;
}

static bool numbers_cpus(const struct dump *dump)
{
	vec_for_each(cpu, &dump->file.cpus)
		if (cpu->id != cpu - dump->file.cpus.items + 1)
			return false;
	return true;
}

/* The notes do not name their CPUs, and there are none for those that were offline or stuck. */
static const union regs *find_regs(struct dump *dump, const struct ktask *task)
{
	const size_t count = dump->file.cpus.count;
	struct dump_cpu *cpus = dump->file.cpus.items;

	for (size_t i = 0; i < count; i++) {
		struct dump_cpu *cpu = &cpus[(i + (size_t)task->cpu) % count];

		if (task_stack_has(&dump->kernel, task, last_sp(dump, cpu)))
			return &cpu->regs;
	}
	/* It was in user mode, then. kdump puts the task's id in the note, and QEMU the CPU's. */
	vec_for_each(cpu, &dump->file.cpus)
		if (cpu->id == (numbers_cpus(dump) ? task->cpu + 1 : task->tid) &&
		    !owner_of(dump, cpu))
			return &cpu->regs;
	return NULL;
}

/* In mid-switch two tasks count as on one CPU, and one of them rests on its saved stack pointer. */
static bool is_switched_out(struct dump *dump, const struct ktask *task)
{
	vec_for_each(other, &dump->tasks)
		if (other->on_cpu && other->cpu == task->cpu && other->addr != task->addr &&
		    find_regs(dump, other))
			return true;
	return false;
}

/* Boot code has been freed, so no dump has that. */
static bool lacks_code(const struct kernel *kernel, const struct backtrace *trace)
{
	vec_for_each(frame, &trace->frames)
		if (frame->site->call == CALL_UNREAD &&
		    !range_has(kernel->init_text, frame->frame.addr))
			return true;
	return false;
}

void dump_backtrace(struct dump *dump, const struct ktask *task,
		    const struct unwind_options *options, struct backtrace *trace)
{
	const union regs *regs = task->on_cpu ? find_regs(dump, task) : NULL;

	backtrace_clear(trace);
	trace->task = *task;
	if (task->on_cpu && !regs && !is_switched_out(dump, task))
		trace->incomplete = "it was running, and its CPU's registers were not saved";
	else
		unwind_task(&dump->kernel, regs, options, trace);
	if (!trace->incomplete && lacks_code(&dump->kernel, trace))
		trace->incomplete = "the dump lacks pages, so frames may be missing";
}
