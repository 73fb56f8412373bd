#include "cmd/bt/waits/chains.h"

#include "cmd/bt/unwind/unwind.h"
#include "cmd/bt/waits/holders.h"
#include "core/base/intern.h"
#include "core/base/log.h"

#define ATTEMPTS 3

typedef VEC(struct chain_task *) chain_taskvec;

struct chains *chains_new(struct kernel *kernel, const struct task_layout *layout, ktaskvec *tasks,
			  bool is_live)
{
	struct chains *chains = xnew(struct chains);

	chains->in = (struct inspector){ kernel, layout, tasks, is_live };
	chains->waiters = xcalloc(tasks->count, sizeof(struct chain_task *));
	inspector_init(&chains->in);
	return chains;
}

void chains_free(struct chains *chains)
{
	for (size_t i = 0; i < chains->in.tasks->count; i++)
		free(chains->waiters[i]);
	free(chains->waiters);
	backtrace_deinit(&chains->trace);
	inspector_deinit(&chains->in);
	free(chains);
}

static void forget_pages(struct chains *chains)
{
	if (chains->in.is_live)
		pages_forget(chains->in.kernel->data);
}

/* A task that is woken changes its state at once, and may get a CPU much later. */
static bool has_slept(struct chains *chains, const struct ktask *task)
{
	struct ktask now = *task;

	forget_pages(chains);
	return task_refresh(chains->in.kernel, chains->in.layout, &now) && !now.on_cpu &&
	       now.switches == task->switches && now.state == task->state;
}

/* alarm() or timer_create() is how a call with no timeout is given one, as by `flock -w`. */
static bool has_timer(struct inspector *in)
{
	const uint64_t signal = read_word(in, in->task->addr, "task_struct", "signal");
	const uint64_t first = read_word(in, signal, "signal_struct", "posix_timers");

	return read_bytes(in, signal, "signal_struct", "real_timer.is_queued|real_timer.state",
			  1) ||
	       (first && first != signal + offset_of(in, "signal_struct", "posix_timers"));
}

bool chains_read(struct chains *chains, const struct backtrace *trace, struct wait *wait)
{
	static bool (*const kinds[])(struct inspector *, struct wait *) = {
		inspect_futex, inspect_kernel_lock, inspect_file_lock,
		inspect_pipe,  inspect_child,	    inspect_page,
	};
	bool is_waiting = inspect_begin(&chains->in, trace);

	for (size_t i = 0; is_waiting && i < ARRAY_SIZE(kinds); i++) {
		*wait = (struct wait){};
		if (kinds[i](&chains->in, wait)) {
			/* After a signal, a pthread mutex or a join goes back to its futex. */
			if (kinds[i] != inspect_futex && trace->task.state == 'S' &&
			    has_timer(&chains->in))
				wait->end = END_BY_ITSELF;
			if (has_slept(chains, &trace->task))
				return true;
			*wait = (struct wait){};
			return false;
		}
	}
	*wait = (struct wait){};
	return true;
}

/* Read the task and its wait as they are now. */
static void read_waiter(struct chains *chains, struct chain_task *waiter)
{
	struct backtrace *trace = &chains->trace;

	waiter->wait = (struct wait){};
	waiter->sleeper = NULL;
	for (int i = 0; i < ATTEMPTS; i++) {
		forget_pages(chains);
		if (!task_refresh(chains->in.kernel, chains->in.layout, &waiter->task) ||
		    waiter->task.on_cpu)
			return;
		backtrace_clear(trace);
		trace->task = waiter->task;
		unwind_task(chains->in.kernel, NULL, &(struct unwind_options){}, trace);
		if (chains_read(chains, trace, &waiter->wait) && has_slept(chains, &waiter->task)) {
			waiter->sleeper = chains->in.sleeper;
			return;
		}
	}
}

static struct chain_task **slot_of(const struct chains *chains, const struct ktask *listed)
{
	return &chains->waiters[listed - chains->in.tasks->items];
}

static struct chain_task *waiter_of(struct chains *chains, const struct ktask *listed)
{
	struct chain_task **slot = slot_of(chains, listed);

	if (!*slot) {
		*slot = xmemdup(&(struct chain_task){ *listed }, sizeof(**slot));
		read_waiter(chains, *slot);
	}
	return *slot;
}

struct chain_task *chains_owner(const struct chains *chains, const struct chain_task *waiter)
{
	return waiter->wait.owner ? *slot_of(chains, waiter->wait.owner) : NULL;
}

/* The tasks that could end a cycle's waits, and those that could end theirs, and so on. */
struct closure {
	chain_taskvec members;
	struct intern seen; /* tasks, processes and what is held */
};

static bool is_new(struct closure *closure, uint64_t key)
{
	const size_t known = closure->seen.ends.count;

	return intern_add(&closure->seen, &key, sizeof(key)) == known;
}

/* False if it is free to run, or may be. */
static bool add_thread(struct chains *chains, struct closure *closure, const struct ktask *listed)
{
	struct chain_task *waiter = waiter_of(chains, listed);

	if (is_new(closure, listed->addr))
		vec_push(&closure->members, waiter);
	return waiter->wait.owner && waiter->wait.end != END_BY_ITSELF;
}

static bool add_process(struct chains *chains, struct closure *closure, pid_t pid)
{
	struct inspector *in = &chains->in;
	struct ktask *thread;
	size_t count = inspect_threads(in, pid, &thread), living = 0;

	if (!is_new(closure, pid))
		return true;
	if (count != task_count_threads(in->kernel, in->layout, thread))
		return false;
	for (; count--; thread++) {
		if (waiter_of(chains, thread)->task.state == 'Z')
			continue;
		if (!add_thread(chains, closure, thread))
			return false;
		living++;
	}
	return living;
}

static bool add_wakers(struct chains *chains, struct closure *closure, const struct wait *wait)
{
	_cleanup_(vec_deinitp) pidvec pids = {};

	if (wait->end == END_BY_PROCESS)
		return add_process(chains, closure, wait->owner->pid);
	if (wait->end != END_BY_HOLDERS)
		return add_thread(chains, closure, wait->owner);
	if (is_new(closure, wait->shared) && !holders_list(&chains->in, wait->shared, &pids))
		return false;
	vec_for_each(pid, &pids)
		if (!add_process(chains, closure, *pid))
			return false;
	return true;
}

/*
 * The waits were read one after another, and may never have existed together. They did if they are
 * all the same when read again, within a time through which all the tasks slept.
 */
static bool is_steady(struct chains *chains, const chain_taskvec *members)
{
	bool slept = false;

	for (int i = 0; i < ATTEMPTS && !slept; i++) {
		forget_pages(chains);
		vec_for_each(member, members)
			task_refresh(chains->in.kernel, chains->in.layout, &(*member)->task);
		vec_for_each(member, members) {
			struct chain_task now = **member;

			read_waiter(chains, &now);
			if (now.wait.owner != (*member)->wait.owner ||
			    now.wait.end != (*member)->wait.end ||
			    now.wait.shared != (*member)->wait.shared)
				return false;
		}
		slept = true;
		vec_for_each(member, members)
			slept = slept && has_slept(chains, &(*member)->task);
	}
	return slept;
}

/* A cycle is no deadlock if a timeout, another thread or another holder can break it. */
static bool is_deadlock(struct chains *chains, const struct chain_task *one)
{
	struct closure closure = {};
	bool is_stuck = add_thread(chains, &closure, one->wait.owner);

	for (size_t i = 0; is_stuck && i < closure.members.count; i++)
		is_stuck = add_wakers(chains, &closure, &closure.members.items[i]->wait);
	is_stuck = is_stuck && (!chains->in.is_live || is_steady(chains, &closure.members));
	vec_deinit(&closure.members);
	intern_deinit(&closure.seen);
	return is_stuck;
}

/* Where to cut a cycle that is no deadlock: at a task that can go on, or whose process can. */
static struct chain_task *find_way_out(struct chains *chains, struct chain_task *start)
{
	struct chain_task *waiter = start;
	struct ktask *first;

	do {
		struct chain_task *owner = chains_owner(chains, waiter);

		if (waiter->wait.end == END_BY_ITSELF || waiter->wait.others)
			return waiter;
		if (waiter->wait.end != END_BY_THREAD &&
		    inspect_threads(&chains->in, owner->task.pid, &first) > 1)
			return owner;
		waiter = owner;
	} while (waiter != start);
	return start;
}

static void close_cycle(struct chains *chains, struct chain_task *start)
{
	struct chain_task *waiter = start;

	if (!is_deadlock(chains, start)) {
		waiter = find_way_out(chains, start);
		waiter->root = waiter;
		return;
	}
	do {
		waiter->root = start;
		waiter->is_deadlocked = true;
		waiter = chains_owner(chains, waiter);
	} while (waiter != start);
}

/* Give each task from `waiter` on its root and depth. The chain must lead to one that has them. */
static void settle(struct chains *chains, struct chain_task *waiter)
{
	struct chain_task *end = waiter;
	size_t depth = 0;

	for (; !end->root; end = chains_owner(chains, end))
		depth++;
	for (; !waiter->root; waiter = chains_owner(chains, waiter)) {
		waiter->root = end->root;
		waiter->depth = end->depth + depth--;
	}
}

static void follow(struct chains *chains, struct chain_task *start)
{
	struct chain_task *waiter = start;

	while (!waiter->root && waiter->wait.owner && !TAKE(waiter->is_on_path, true))
		waiter = waiter_of(chains, waiter->wait.owner);
	if (!waiter->root && waiter->wait.owner) {
		close_cycle(chains, waiter);
		settle(chains, waiter);
		settle(chains, chains_owner(chains, waiter->root));
	}
	waiter->root = waiter->root ?: waiter;
	settle(chains, start);
}

const struct chain_task *chains_add(struct chains *chains, const struct backtrace *trace,
				    const struct wait *wait)
{
	const struct ktask *listed =
		wait->owner ? inspect_task(&chains->in, trace->task.addr) : NULL;
	struct chain_task **slot = listed ? slot_of(chains, listed) : NULL;

	if (!slot)
		return NULL;
	if (!*slot)
		*slot = xmemdup(&(struct chain_task){ trace->task, *wait }, sizeof(**slot));
	follow(chains, *slot);
	return (*slot)->root;
}

void chains_note_limits(const struct chains *chains)
{
	const struct inspector *in = &chains->in;

	if (in->is_live && !in->pgd)
		log_note("the kernel's page tables cannot be read, so most waits have no owner.");
	else if (in->lacks_user_memory && in->is_live)
		log_note("some futexes are swapped out, so a pthread mutex may have no owner.");
	else if (in->lacks_user_memory)
		log_note(
			"the dump lacks the memory of programs, so a pthread mutex may have no owner. makedumpfile -d 1 keeps it.");
	if (in->ran_out || (in->lacks_tasks && in->is_live))
		log_note(
			"some of the kernel's lists are too long or too busy to be read, so some waits have no owner.");
}
