#include "core/kernel/tasks.h"

#define TID_MAX (4 << 20)
#define HOOKS_MAX 1024
#define TREE_SLOTS 64
#define TREE_DEPTH_MAX 4
#define TREE_NODE_TAG 2

/* Bits of task_struct.__state. The low seven each have a letter. */
#define STATE_LETTERS "SDTtXZP"
#define STATE_UNINTERRUPTIBLE 0x2
#define STATE_NOLOAD 0x400
#define STATE_RTLOCK_OR_FROZEN 0x9000

static long either(struct ktypes *types, const char *path, const char *older_path)
{
	long offset = ktypes_offset(types, "task_struct", path);

	return offset < 0 && older_path ? ktypes_offset(types, "task_struct", older_path) : offset;
}

int task_layout_init(struct task_layout *at, struct ktypes *types)
{
	*at = (struct task_layout){
		.tid = either(types, "pid", NULL),
		.pid = either(types, "tgid", NULL),
		.comm = either(types, "comm", NULL),
		.state = either(types, "__state", "state"), /* renamed in 5.14 */
		.exit_state = either(types, "exit_state", NULL),
		.cpu = either(types, "thread_info.cpu", "cpu"), /* moved in 5.16 */
		.on_cpu = either(types, "on_cpu", NULL),
		.stack = either(types, "stack", NULL),
		.sp = either(types, "thread.sp", NULL),
		.leader = either(types, "group_leader", NULL),
		.voluntary_switches = either(types, "nvcsw", NULL),
		.forced_switches = either(types, "nivcsw", NULL),
		.graph_returns = either(types, "ret_stack", NULL),
		.hook_returns = either(types, "rethooks", NULL),
		.tasks = either(types, "tasks", NULL),
		.signal = either(types, "signal", NULL),
		.thread_node = either(types, "thread_node", NULL),
		.thread_head = ktypes_offset(types, "signal_struct", "thread_head"),
	};
	if ((at->tid | at->pid | at->comm | at->state | at->stack | at->sp | at->tasks |
	     at->signal | at->thread_node | at->thread_head) < 0)
		return -ENODATA;
	return 0;
}

static char state_letter(uint32_t state)
{
	if (state & STATE_UNINTERRUPTIBLE && state & STATE_NOLOAD)
		return 'I';
	for (int bit = sizeof(STATE_LETTERS) - 2; bit >= 0; bit--)
		if (state >> bit & 1)
			return STATE_LETTERS[bit];
	return state & STATE_RTLOCK_OR_FROZEN ? 'D' : 'R';
}

/* Reads members of one structure, and remembers whether any was unreadable. */
struct reader {
	struct mem *mem;
	uint64_t base;
	int error;
};

static uint64_t member(struct reader *reader, long offset, size_t width)
{
	uint64_t value = 0;

	if (offset >= 0 && !reader->error)
		reader->error = mem_read(reader->mem, reader->base + offset, &value, width);
	return value;
}

int task_read(const struct kernel *kernel, const struct task_layout *at, struct ktask *task)
{
	struct reader reader = { kernel->data, task->addr };

	task->own_tid = task->tid = member(&reader, at->tid, 4);
	task->pid = member(&reader, at->pid, 4);
	task->cpu = member(&reader, at->cpu, 4);
	task->state =
		state_letter(member(&reader, at->state, 4) | member(&reader, at->exit_state, 4));
	task->on_cpu = member(&reader, at->on_cpu, 1);
	task->stack = member(&reader, at->stack, 8);
	task->switches = member(&reader, at->voluntary_switches, 8) +
			 member(&reader, at->forced_switches, 8);
	peek_string(kernel->data, task->addr + at->comm, task->comm, sizeof(task->comm));
	if (reader.error)
		return reader.error;
	/* These lie pages further on. A task can be named without them. */
	task->sp = member(&reader, at->sp, 8);
	task->graph_returns = at->graph_returns < 0 ? 0 : task->addr + at->graph_returns;
	task->hook_returns = at->hook_returns < 0 ? 0 : task->addr + at->hook_returns;
	return (uint32_t)task->tid > TID_MAX || (uint32_t)task->pid > TID_MAX ? -EBADMSG : 0;
}

static bool add_task(const struct kernel *kernel, const struct task_layout *at, uint64_t addr,
		     int pid, ktaskvec *tasks)
{
	struct ktask task = { .addr = addr };

	if (task_read(kernel, at, &task) || !task.tid || (pid && task.pid != pid))
		return false;
	vec_push(tasks, task);
	return true;
}

static bool add_process(const struct kernel *kernel, const struct task_layout *at, uint64_t leader,
			ktaskvec *tasks)
{
	_cleanup_(vec_deinitp) addrvec nodes = {};
	bool whole;
	int pid;

	if (!add_task(kernel, at, leader, 0, tasks))
		return false;
	pid = tasks->items[tasks->count - 1].pid;
	/* A thread that is listed as a process would bring all its fellows again. */
	if (pid != tasks->items[tasks->count - 1].tid)
		return false;
	whole = kernel_list(kernel, peek(kernel->data, leader + at->signal) + at->thread_head,
			    &nodes);
	vec_for_each(node, &nodes)
		if (*node - at->thread_node != leader)
			whole &= add_task(kernel, at, *node - at->thread_node, pid, tasks);
	return whole;
}

bool tasks_walk(const struct kernel *kernel, const struct task_layout *at, uint64_t init_task,
		ktaskvec *tasks)
{
	_cleanup_(vec_deinitp) addrvec nodes = {};
	bool whole = kernel_list(kernel, init_task + at->tasks, &nodes);

	vec_for_each(node, &nodes)
		whole &=
			tasks->count < TID_MAX && add_process(kernel, at, *node - at->tasks, tasks);
	return whole;
}

/* The radix tree from each id to its struct pid. */
struct id_tree {
	const struct kernel *kernel;
	const struct task_layout *at;
	ktaskvec *tasks;
	uint8_t *known; /* a byte for each id */
	long slots, pid_tasks, task_links;
	size_t budget; /* a damaged tree may loop */
};

static void recover_from(struct id_tree *tree, uint64_t entry, int depth)
{
	struct mem *mem = tree->kernel->data;
	struct ktask task = {};

	if (!entry || !tree->budget)
		return;
	tree->budget--;
	if (entry % 4 == TREE_NODE_TAG) {
		for (size_t i = 0; depth < TREE_DEPTH_MAX && i < TREE_SLOTS; i++)
			recover_from(tree, peek(mem, entry - TREE_NODE_TAG + tree->slots + 8 * i),
				     depth + 1);
		return;
	}
	task.addr = peek(mem, entry + tree->pid_tasks) - tree->task_links;
	if (task_read(tree->kernel, tree->at, &task) || !task.tid || tree->known[task.tid])
		return;
	tree->known[task.tid] = true;
	vec_push(tree->tasks, task);
}

void tasks_recover(const struct kernel *kernel, const struct task_layout *at, ktaskvec *tasks)
{
	_cleanup_(freep) uint8_t *known = xcalloc(TID_MAX + 1, 1);
	uint64_t namespace = kernel_symbol(kernel, "init_pid_ns");
	long root = ktypes_offset(kernel->types, "pid_namespace", "idr.idr_rt.xa_head");
	struct id_tree tree = {
		.kernel = kernel,
		.at = at,
		.tasks = tasks,
		.known = known,
		.slots = ktypes_offset(kernel->types, "xa_node", "slots"),
		.pid_tasks = ktypes_offset(kernel->types, "pid", "tasks"),
		.task_links = ktypes_offset(kernel->types, "task_struct", "pid_links"),
		.budget = 2 * TID_MAX,
	};

	vec_for_each(task, tasks)
		known[task->tid] = true;
	if (namespace && (root | tree.slots | tree.pid_tasks | tree.task_links) >= 0)
		recover_from(&tree, peek(kernel->data, namespace + root), 0);
}

static int compare_tasks(const void *left, const void *right)
{
	const struct ktask *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->cpu, b->cpu);
}

void tasks_sort(ktaskvec *tasks)
{
	vec_sort(tasks, compare_tasks);
}

/*
 * The graph tracer's records were an array until 6.11, and are mixed with other words since. Either
 * way each names its slot, and those in use come before any stale ones.
 */
static uint64_t graph_return(const struct kernel *kernel, const struct ktask *task, uint64_t slot)
{
	long slot_at = ktypes_offset(kernel->types, "ftrace_ret_stack", "retp");
	long return_at = ktypes_offset(kernel->types, "ftrace_ret_stack", "ret");
	uint64_t records = peek(kernel->data, task->graph_returns);

	for (uint64_t at = records; records && slot_at >= 0 && at < records + PAGE_BYTES; at += 8)
		if (peek(kernel->data, at + slot_at) == slot &&
		    peek(kernel->data, at + return_at) != kernel->graph_return)
			return peek(kernel->data, at + return_at);
	return 0;
}

/* Return probes keep theirs on a list. */
static uint64_t hook_return(const struct kernel *kernel, const struct ktask *task, uint64_t slot)
{
	long link_at = ktypes_offset(kernel->types, "rethook_node", "llist");
	long slot_at = ktypes_offset(kernel->types, "rethook_node", "frame");
	long return_at = ktypes_offset(kernel->types, "rethook_node", "ret_addr");
	uint64_t link = peek(kernel->data, task->hook_returns);

	for (int i = 0; link && link_at >= 0 && i < HOOKS_MAX; i++, link = peek(kernel->data, link))
		if (peek(kernel->data, link - link_at + slot_at) == slot &&
		    peek(kernel->data, link - link_at + return_at) != kernel->hook_return)
			return peek(kernel->data, link - link_at + return_at);
	return 0;
}

uint64_t task_return_address(const struct kernel *kernel, const struct ktask *task, uint64_t slot,
			     uint64_t word)
{
	/* Both may have been at the same slot, in either order. */
	for (int i = 0; i < 2 && word; i++) {
		if (word == kernel->graph_return)
			word = graph_return(kernel, task, slot) ?: word;
		else if (word == kernel->hook_return)
			word = hook_return(kernel, task, slot) ?: word;
	}
	return word;
}
