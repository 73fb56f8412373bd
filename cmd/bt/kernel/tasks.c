#include "cmd/bt/kernel/tasks.h"

#include "cmd/bt/kernel/vmcoreinfo.h"

#define DATA_SPAN (8 << 20)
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

static long either(struct ktypes *types, const char *path, const char *otherwise)
{
	long offset = ktypes_offset(types, "task_struct", path);

	return offset < 0 && otherwise ? ktypes_offset(types, "task_struct", otherwise) : offset;
}

int task_layout_init(struct task_layout *at, const struct kernel *kernel)
{
	struct ktypes *types = kernel->types;

	*at = (struct task_layout){
		.tid = either(types, "pid", NULL),
		.pid = either(types, "tgid", NULL),
		.comm = either(types, "comm", NULL),
		.state = either(types, "__state", "state"), /* renamed in 5.14 */
		.exit_state = either(types, "exit_state", NULL),
		/* Moved in 5.16. RHEL 9 has both, and keeps only the first up to date. */
		.cpu = either(types, "cpu", "thread_info.cpu"),
		.on_cpu = either(types, "on_cpu", NULL),
		.stack = either(types, "stack", NULL),
		.sp = either(types, kernel->processor->saved_sp, NULL),
		.thread_pointer = either(types, kernel->processor->thread_pointer, NULL),
		.leader = either(types, "group_leader", NULL),
		.voluntary_switches = either(types, "nvcsw", NULL),
		.forced_switches = either(types, "nivcsw", NULL),
		.graph_returns = either(types, "ret_stack", NULL),
		.hook_returns = either(types, "rethooks", "kretprobe_instances"),
		.tasks = either(types, "tasks", NULL),
		.signal = either(types, "signal", NULL),
		.thread_node = either(types, "thread_node", NULL),
		.parent = either(types, "real_parent", NULL),
		.children = either(types, "children", NULL),
		.thread_count = ktypes_offset(types, "signal_struct", "nr_threads"),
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
	task->parent = member(&reader, at->parent, 8);
	task->has_children =
		at->children >= 0 && member(&reader, at->children, 8) != task->addr + at->children;
	peek_string(kernel->data, task->addr + at->comm, task->comm, sizeof(task->comm));
	if (reader.error)
		return reader.error;
	task->saved_sp = task->addr + at->sp;
	task->saved_thread_pointer = at->thread_pointer < 0 ? 0 : task->addr + at->thread_pointer;
	task->graph_returns = at->graph_returns < 0 ? 0 : task->addr + at->graph_returns;
	task->hook_returns = at->hook_returns < 0 ? 0 : task->addr + at->hook_returns;
	return (uint32_t)task->tid > TID_MAX || (uint32_t)task->pid > TID_MAX ? -EBADMSG : 0;
}

bool task_refresh(const struct kernel *kernel, const struct task_layout *at, struct ktask *task)
{
	struct ktask now = { .addr = task->addr };

	if (task_read(kernel, at, &now) || now.own_tid != task->own_tid)
		return false;
	now.pid = task->pid;
	now.tid = task->tid;
	*task = now;
	return true;
}

/* Without a symbol: it lies near the other variables, and is its own leader. */
uint64_t tasks_find_init(const struct kernel *kernel, const struct task_layout *at)
{
	const uint64_t named = kernel_symbol(kernel, "init_task");
	char comm[COMM_SIZE];
	uint64_t near;

	if (named)
		return named;
	near = vmcoreinfo_symbol(kernel->info, "init_uts_ns") ?: kernel_symbol(kernel, "modules");
	near &= ~7UL;
	for (uint64_t task = near - DATA_SPAN; near && task != near + DATA_SPAN; task += 8) {
		if (peek(kernel->data, task + at->leader) != task)
			continue;
		peek_string(kernel->data, task + at->comm, comm, sizeof(comm));
		if (starts_with(comm, "swapper"))
			return task;
	}
	return 0;
}

/* Each task is read as the walk comes by, while its page is at hand. */
struct walk {
	const struct kernel *kernel;
	const struct task_layout *at;
	ktaskvec *tasks;
	struct ktask leader;
	bool damaged;
};

static void visit_thread(void *context, uint64_t node)
{
	struct walk *walk = context;
	struct ktask task = { .addr = node - walk->at->thread_node };

	if (task.addr == walk->leader.addr)
		return;
	if (task_read(walk->kernel, walk->at, &task) || task.pid != walk->leader.pid)
		walk->damaged = true;
	else
		vec_push(walk->tasks, task);
}

static void visit_process(void *context, uint64_t node)
{
	struct walk *walk = context;
	struct ktask *leader = &walk->leader;
	uint64_t signal;

	*leader = (struct ktask){ .addr = node - walk->at->tasks };
	/* A thread that is listed as a process would bring all its fellows again. */
	if (task_read(walk->kernel, walk->at, leader) || !leader->tid ||
	    leader->pid != leader->tid || walk->tasks->count >= TID_MAX) {
		walk->damaged = true;
		return;
	}
	vec_push(walk->tasks, *leader);
	signal = peek(walk->kernel->data, leader->addr + walk->at->signal);
	if (!kernel_walk(walk->kernel, signal + walk->at->thread_head, visit_thread, walk))
		walk->damaged = true;
}

bool tasks_walk(const struct kernel *kernel, const struct task_layout *at, uint64_t init_task,
		ktaskvec *tasks)
{
	struct walk walk = { kernel, at, tasks };

	return kernel_walk(kernel, init_task + at->tasks, visit_process, &walk) && !walk.damaged;
}

/* The radix tree from each id to its struct pid. */
struct id_tree {
	const struct kernel *kernel;
	const struct task_layout *at;
	uint64_t root; /* 0 if it cannot be used */
	long slots, shift, pid_tasks, task_links;
};

static struct id_tree find_id_tree(const struct kernel *kernel, const struct task_layout *at)
{
	uint64_t namespace = kernel_symbol(kernel, "init_pid_ns");
	long root = ktypes_offset(kernel->types, "pid_namespace", "idr.idr_rt.xa_head");
	struct id_tree tree = {
		.kernel = kernel,
		.at = at,
		.slots = ktypes_offset(kernel->types, "xa_node", "slots"),
		.shift = ktypes_offset(kernel->types, "xa_node", "shift"),
		.pid_tasks = ktypes_offset(kernel->types, "pid", "tasks"),
		.task_links = ktypes_offset(kernel->types, "task_struct", "pid_links"),
	};

	if (namespace && (root | tree.slots | tree.shift | tree.pid_tasks | tree.task_links) >= 0)
		tree.root = peek(kernel->data, namespace + root);
	return tree;
}

static bool find_in_tree(const struct id_tree *tree, int tid, struct ktask *task)
{
	struct mem *mem = tree->kernel->data;
	uint64_t entry = tree->root;

	for (int depth = 0; entry % 4 == TREE_NODE_TAG && depth < TREE_DEPTH_MAX; depth++) {
		uint64_t node = entry - TREE_NODE_TAG,
			 shift = peek_bytes(mem, node + tree->shift, 1);

		entry = peek(mem, node + tree->slots + 8 * ((tid >> shift % 32) % TREE_SLOTS));
	}
	if (!entry)
		return false;
	*task = (struct ktask){ .addr = peek(mem, entry + tree->pid_tasks) - tree->task_links };
	return !task_read(tree->kernel, tree->at, task) && task->tid == tid;
}

bool tasks_find(const struct kernel *kernel, const struct task_layout *at, const pid_t *tids,
		size_t count, ktaskvec *tasks)
{
	const struct id_tree tree = find_id_tree(kernel, at);
	struct ktask task;

	for (size_t i = 0; i < count; i++) {
		if (!tids[i] || !find_in_tree(&tree, tids[i], &task))
			return false;
		vec_push(tasks, task);
	}
	return true;
}

void tasks_recover(const struct kernel *kernel, const struct task_layout *at, ktaskvec *tasks)
{
	const struct id_tree tree = find_id_tree(kernel, at);
	_cleanup_(freep) bool *known = xcalloc(TID_MAX + 1, sizeof(bool));
	uint64_t top = peek_bytes(kernel->data, tree.root - TREE_NODE_TAG + tree.shift, 1);
	const int end = MIN((uint64_t)TREE_SLOTS << top % 32, TID_MAX);
	struct ktask task;

	vec_for_each(listed, tasks)
		known[listed->tid] = true;
	for (int tid = 1; tree.root && tid < end; tid++)
		if (!known[tid] && find_in_tree(&tree, tid, &task))
			vec_push(tasks, task);
}

static int compare_parents(const void *left, const void *right)
{
	const struct ktask *a = left, *b = right;

	return COMPARE(a->parent, b->parent);
}

void tasks_add_descendants(const ktaskvec *tasks, pidvec *pids)
{
	_cleanup_(freep) bool *found = xcalloc(TID_MAX + 1, sizeof(bool));
	_cleanup_(vec_deinitp) ktaskvec by_parent = {}, queue = {};

	vec_for_each(pid, pids)
		found[MIN(*pid, TID_MAX)] = true;
	vec_for_each(task, tasks) {
		if (found[task->pid])
			vec_push(&queue, *task);
		else
			vec_push(&by_parent, *task);
	}
	vec_sort(&by_parent, compare_parents);
	/* All threads of a process have its parent, and each may have children of its own. */
	for (size_t i = 0; i < queue.count && by_parent.count; i++) {
		const uint64_t parent = queue.items[i].addr;
		const struct ktask *child = by_parent.items, *end = child + by_parent.count;

		child += partition_point(j, by_parent.count, child[j].parent < parent);
		for (; child < end && child->parent == parent && queue.count < tasks->count;
		     child++) {
			vec_push(&queue, *child);
			if (!TAKE(found[child->pid], true))
				vec_push(pids, child->pid);
		}
	}
}

unsigned int task_count_threads(const struct kernel *kernel, const struct task_layout *at,
				const struct ktask *task)
{
	const uint64_t signal = peek(kernel->data, task->addr + at->signal);

	return at->thread_count < 0 ? 0 : peek_bytes(kernel->data, signal + at->thread_count, 4);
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

	for (uint64_t at = records; records && slot_at >= 0 && at < records + ARCH_PAGE_MIN;
	     at += 8) {
		const uint64_t addr = peek(kernel->data, at + slot_at) == slot ?
					      peek(kernel->data, at + return_at) :
					      0;

		/* Another member may name the slot too. */
		if (addr >= kernel->processor->code_base && addr != kernel->graph_return &&
		    addr - task->stack >= kernel->stack_size)
			return addr;
	}
	return 0;
}

/* Return probes keep theirs on a list: that of rethook, where the processor has it. */
static uint64_t hook_return(const struct kernel *kernel, const struct ktask *task, uint64_t slot)
{
	const bool has_own = ktypes_offset(kernel->types, "kretprobe_instance", "llist") >= 0;
	const char *node = has_own ? "kretprobe_instance" : "rethook_node";
	long link_at = ktypes_offset(kernel->types, node, "llist");
	long slot_at = ktypes_offset(kernel->types, node, has_own ? "fp" : "frame");
	long return_at = ktypes_offset(kernel->types, node, "ret_addr");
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
