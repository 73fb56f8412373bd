#include "cmd/bt/waits/inspector.h"

#include "core/base/hash.h"

#define STEPS_AT_FIRST 65536
#define STEPS_FOR_TASK 32
#define WALK_ATTEMPTS 8

struct memo {
	uint64_t key[3], values[2];
	UT_hash_handle hh;
};

uint64_t *inspect_memo(struct inspector *in, int kind, uint64_t a, uint64_t b, bool add)
{
	const uint64_t key[3] = { kind, a, b };
	struct memo *memo;

	HASH_FIND(hh, in->memos, key, sizeof(key), memo);
	if (!memo && add) {
		memo = xnew(struct memo);
		memcpy(memo->key, key, sizeof(key));
		HASH_ADD(hh, in->memos, key, sizeof(key), memo);
	}
	return memo ? memo->values : NULL;
}

static long find_offset(struct ktypes *types, const char *type, const char *paths)
{
	_cleanup_(freep) char *copy = xstrdup(paths);
	long offset = -1;

	for (char *rest = copy, *path; offset < 0 && (path = strsep(&rest, "|"));)
		offset = ktypes_offset(types, type, path);
	return offset;
}

long offset_of(struct inspector *in, const char *type, const char *path)
{
	uint64_t *memo = inspect_memo(in, MEMO_OFFSET, (uintptr_t)type, (uintptr_t)path, true);

	if (!TAKE(memo[1], true))
		memo[0] = find_offset(in->kernel->types, type, path);
	return memo[0];
}

uint64_t read_bytes(struct inspector *in, uint64_t base, const char *type, const char *path,
		    size_t width)
{
	const long offset = offset_of(in, type, path);

	return base >= KERNEL_HALF && offset >= 0 ?
		       peek_bytes(in->kernel->data, base + offset, width) :
		       0;
}

uint64_t peek_guess(struct inspector *in, uint64_t addr)
{
	if (addr < KERNEL_HALF || addr % 8)
		return 0;
	if (in->is_live && !inspect_on_stack(in, addr) &&
	    !direct_map_translate(&in->direct_map, in->pgd, addr))
		return 0;
	return peek(in->kernel->data, addr);
}

const char *inspect_keep(struct inspector *in, const char *text)
{
	if (!*text)
		return NULL;
	vec_push(&in->strings, xstrdup(text));
	return in->strings.items[in->strings.count - 1];
}

void inspector_init(struct inspector *in)
{
	uint64_t pgd = 0;

	in->steps = STEPS_AT_FIRST + STEPS_FOR_TASK * in->tasks->count;
	vec_for_each(task, in->tasks) {
		*inspect_memo(in, MEMO_TASK, task->addr, 0, true) = task - in->tasks->items;
		/* That of init, which outlasts the run. */
		if (!pgd)
			pgd = read_word(in, read_word(in, task->addr, "task_struct", "mm"),
					"mm_struct", "pgd");
	}
	if (direct_map_find(&in->direct_map, in->kernel, pgd))
		in->pgd = pgd;
}

void inspector_deinit(struct inspector *in)
{
	hash_release(in->memos, free);
	strvec_deinit(&in->strings);
	vec_deinit(&in->stack);
	vec_deinit(&in->hidden);
	vec_deinit(&in->holders);
}

bool inspect_begin(struct inspector *in, const struct backtrace *trace)
{
	in->trace = trace;
	in->task = &trace->task;
	in->sleeper = NULL;
	in->stack.count = 0;
	in->steps += STEPS_FOR_TASK;
	if (in->task->on_cpu || !strchr("SDI", in->task->state))
		return false;
	vec_for_each(frame, &trace->frames) {
		in->sleeper = frame->frame.name;
		if (!in->sleeper ||
		    !starts_with_any(in->sleeper, WORDS("__switch_to", "__schedule", "schedule",
							"io_schedule", "rt_mutex_schedule")))
			return in->sleeper;
	}
	return false;
}

bool inspect_has_frame(const struct inspector *in, const char *const *prefixes)
{
	vec_for_each(frame, &in->trace->frames)
		if (frame->frame.name && starts_with_any(frame->frame.name, prefixes))
			return true;
	return false;
}

const addrvec *inspect_stack(struct inspector *in)
{
	if (in->stack.count)
		return &in->stack;
	in->sp = peek(in->kernel->data, in->task->saved_sp);
	for (uint64_t slot = in->sp; inspect_on_stack(in, slot); slot += 8)
		vec_push(&in->stack, peek(in->kernel->data, slot));
	return &in->stack;
}

struct ktask *inspect_task(struct inspector *in, uint64_t addr)
{
	const uint64_t *index = inspect_memo(in, MEMO_TASK, addr, 0, false);
	struct ktask *task = index ? &in->tasks->items[*index] : NULL;

	return task && task_refresh(in->kernel, in->layout, task) ? task : NULL;
}

struct ktask *inspect_leader(struct inspector *in, uint64_t addr)
{
	return inspect_task(in, read_word(in, addr, "task_struct", "group_leader"));
}

size_t inspect_threads(const struct inspector *in, pid_t pid, struct ktask **first)
{
	struct ktask *tasks = in->tasks->items;
	const size_t start = partition_point(i, in->tasks->count, tasks[i].pid < pid);

	*first = tasks + start;
	return partition_point(i, in->tasks->count, tasks[i].pid <= pid) - start;
}

/* It is its own parent, and the ancestor of all. Not every kernel has its symbol. */
static uint64_t find_init_task(struct inspector *in)
{
	uint64_t task = 0, parent = in->tasks->items->addr;

	while (parent != task && inspect_step(in))
		parent = read_word(in, task = parent, "task_struct", "real_parent");
	return task;
}

/* A running kernel's lists change under the walk, which then has to start again. */
static bool walk_all(struct inspector *in, ktaskvec *all)
{
	for (int i = 0; i < (in->is_live ? WALK_ATTEMPTS : 1); i++) {
		all->count = 0;
		if (in->is_live)
			pages_forget(in->kernel->data);
		if (tasks_walk(in->kernel, in->layout, find_init_task(in), all))
			return true;
	}
	return false;
}

const ktaskvec *inspect_hidden(struct inspector *in)
{
	_cleanup_(vec_deinitp) ktaskvec all = {};

	if (TAKE(in->has_hidden, true) ||
	    (in->is_live && procfs_pid_namespace() == INITIAL_PID_NAMESPACE))
		return &in->hidden;
	in->lacks_tasks = !walk_all(in, &all);
	vec_for_each(task, &all) {
		task->pid = -task->pid;
		if (!inspect_memo(in, MEMO_TASK, task->addr, 0, false))
			vec_push(&in->hidden, *task);
	}
	return &in->hidden;
}

/* The id that gettid() gives the task. */
static uint32_t inner_tid(struct inspector *in, uint64_t task)
{
	const uint64_t pid = read_word(in, task, "task_struct", "thread_pid");
	const uint64_t upid = pid + offset_of(in, "pid", "numbers") +
			      (uint64_t)read_int(in, pid, "pid", "level") *
				      ktypes_size(in->kernel->types, "upid");

	return read_int(in, upid, "upid", "nr");
}

static void add_id(struct inspector *in, enum task_id id, uint64_t a, uint64_t b, uint64_t task)
{
	uint64_t *memo = inspect_memo(in, id, a, b, true);

	if (!memo[1]++)
		memo[0] = task;
}

static void index_ids(struct inspector *in, const ktaskvec *tasks)
{
	vec_for_each(task, tasks) {
		const uint64_t mm = read_word(in, task->addr, "task_struct", "mm");
		const uint32_t tid = inner_tid(in, task->addr);
		uint64_t *namesakes;

		if (!mm)
			continue;
		namesakes = inspect_memo(in, MEMO_NAMESAKES, tid, 0, true);
		add_id(in, ID_NAMESAKE, tid, (*namesakes)++, task->addr);
		add_id(in, ID_MM, mm, 0, task->addr);
		add_id(in, ID_OWN_TID, task->own_tid, 0, task->addr);
		add_id(in, ID_TID, mm, tid, task->addr);
		add_id(in, ID_EXIT_WORD, mm,
		       read_word(in, task->addr, "task_struct", "clear_child_tid"), task->addr);
	}
}

uint64_t inspect_find_any(struct inspector *in, enum task_id id, uint64_t a, uint64_t b,
			  size_t *count)
{
	const uint64_t *memo;

	if (!TAKE(in->has_ids, true)) {
		index_ids(in, in->tasks);
		index_ids(in, inspect_hidden(in));
	}
	memo = inspect_memo(in, id, a, b, false);
	if (count)
		*count = memo ? memo[1] : 0;
	return memo ? memo[0] : 0;
}

struct ktask *inspect_find(struct inspector *in, enum task_id id, uint64_t a, uint64_t b,
			   size_t *count)
{
	return inspect_task(in, inspect_find_any(in, id, a, b, count));
}
