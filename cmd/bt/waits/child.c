/* wait4(), waitid() and vfork(). */
#include "cmd/bt/waits/queue.h"

/* The kernel's enum pid_type. */
enum {
	PIDTYPE_PID,
	PIDTYPE_PGID = 2
};

struct search {
	uint64_t group; /* the struct pid of the process group that is waited for, or 0 */
	uint64_t found;
	bool is_ambiguous;
};

static void search_list(struct inspector *in, uint64_t parent, const char *list, const char *link,
			struct search *search)
{
	const uint64_t head = parent + offset_of(in, "task_struct", list);
	const long group_at = offset_of(in, "signal_struct", "pids") + 8L * PIDTYPE_PGID;

	for (uint64_t node = head;
	     !search->is_ambiguous && (node = peek(in->kernel->data, node)) != head;) {
		const uint64_t child = node - offset_of(in, "task_struct", link);
		const uint64_t signal = read_word(in, child, "task_struct", "signal");

		search->is_ambiguous = !signal || !inspect_step(in);
		if (search->group && peek(in->kernel->data, signal + group_at) != search->group)
			continue;
		search->is_ambiguous |= search->found && search->found != child;
		search->found = child;
	}
}

/* Any child or tracee of any thread would do, so there is an owner only if there is just one. */
static uint64_t find_only_child(struct inspector *in, uint64_t group)
{
	struct search search = { group };
	struct ktask *thread;
	size_t left = inspect_threads(in, in->task->pid, &thread);

	if (left != task_count_threads(in->kernel, in->layout, in->task))
		return 0;
	for (; left--; thread++) {
		search_list(in, thread->addr, "children", "sibling", &search);
		search_list(in, thread->addr, "ptraced", "ptrace_entry", &search);
		if (search.is_ambiguous || !inspect_step(in))
			return 0;
	}
	return search.found;
}

static uint64_t find_awaited(struct inspector *in)
{
	const uint64_t entry = queue_find_entry(in, "child_wait_callback");
	const uint64_t options = entry - offset_of(in, "wait_opts", "child_wait");
	const uint64_t pid = read_word(in, options, "wait_opts", "wo_pid");

	if (!entry)
		return 0;
	if (read_int(in, options, "wait_opts", "wo_type") != PIDTYPE_PID)
		return find_only_child(in, pid);
	return read_word(in, pid, "pid", "tasks") - offset_of(in, "task_struct", "pid_links");
}

/* The child points to a completion on its parent's stack. The youngest is last in the list. */
static uint64_t find_vforked(struct inspector *in)
{
	const uint64_t head = in->task->addr + offset_of(in, "task_struct", "children");

	for (uint64_t node = head; (node = read_word(in, node, "list_head", "prev")) &&
				   node != head && inspect_step(in);) {
		const uint64_t child = node - offset_of(in, "task_struct", "sibling");

		if (inspect_on_stack(in, read_word(in, child, "task_struct", "vfork_done")))
			return child;
	}
	return 0;
}

bool inspect_child(struct inspector *in, struct wait *wait)
{
	if (!strcmp(in->sleeper, "do_wait") || starts_with(in->sleeper, "do_wait.")) {
		wait->kind = WAIT_CHILD;
		wait->owner = inspect_task(in, find_awaited(in));
	} else if (inspect_has_frame(in, WORDS("kernel_clone", "_do_fork"))) {
		wait->owner = inspect_task(in, find_vforked(in));
		wait->kind = wait->owner ? WAIT_VFORK : WAIT_NONE;
	}
	wait->end = END_BY_PROCESS;
	return wait->kind;
}
