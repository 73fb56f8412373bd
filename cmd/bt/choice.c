#include "cmd/bt/choice.h"

#include "cmd/bt/kernel/cgroup.h"
#include "core/base/log.h"
#include "core/event/cgroup.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

bool choice_names(const struct choice *choice, const struct ktask *task)
{
	const struct bt_options *options = choice->options;

	return pidvec_has(&options->tids, task->tid) ||
	       pidvec_has(&options->common.target.pids, task->pid);
}

void choice_add_descendants(struct choice *choice, const ktaskvec *tasks)
{
	_cleanup_(vec_deinitp) pidvec pids = {};
	size_t named;

	vec_for_each(task, tasks)
		if (choice_names(choice, task))
			vec_push(&pids, task->pid);
	named = pids.count;
	tasks_add_descendants(tasks, &pids);
	for (size_t i = named; i < pids.count; i++)
		if (choice->options->core || pids.items[i] != getpid())
			vec_push(&choice->descendants, pids.items[i]);
	vec_sort(&choice->descendants, compare_pids);
}

int choice_read_cgroup(struct choice *choice, const struct kernel *dumped, const ktaskvec *tasks)
{
	const char *path = choice->options->common.target.cgroup;
	_cleanup_(closep) int fd = -1;

	if (!path)
		return 0;
	if (dumped) {
		tasks_find_in_cgroup(
			dumped, tasks,
			path_is_below(path, CGROUP_MOUNT) ? path + strlen(CGROUP_MOUNT) : path,
			&choice->in_cgroup);
	} else {
		fd = cgroup_open(path);
		if (fd < 0)
			return fd;
		cgroup_list_threads(fd, &choice->in_cgroup);
	}
	vec_sort(&choice->in_cgroup, compare_pids);
	if (!choice->in_cgroup.count)
		return log_error(
			-ESRCH,
			"there is no task in the cgroup %s. Give a path from /proc/PID/cgroup.",
			path);
	return 0;
}

bool choice_has(const struct choice *choice, const struct ktask *task)
{
	if (choice->in_cgroup.count && !vec_search(&choice->in_cgroup, &task->tid, compare_pids))
		return false;
	return choice->options->all || choice_names(choice, task) ||
	       vec_search(&choice->descendants, &task->pid, compare_pids);
}

bool choice_has_state(const struct choice *choice, const struct ktask *task)
{
	return !*choice->options->states || strchr(choice->options->states, task->state);
}

static bool has_task(const ktaskvec *tasks, pid_t id, bool process)
{
	vec_for_each(task, tasks)
		if (id == (process ? task->pid : task->tid))
			return true;
	return false;
}

int choice_check(const struct choice *choice, const ktaskvec *tasks)
{
	const struct bt_options *options = choice->options;
	const char *where = options->core ? " in the dump" : "";
	const char *remedy = options->core ? "--all lists its tasks" : "It may have ended";
	int err = 0;

	vec_for_each(tid, &options->tids)
		if (!has_task(tasks, *tid, false))
			err = log_error(-ESRCH, "there is no task %d%s. %s.", *tid, where, remedy);
	vec_for_each(pid, &options->common.target.pids)
		if (!has_task(tasks, *pid, true))
			err = log_error(-ESRCH, "there is no process %d%s. %s.", *pid, where,
					remedy);
	return err;
}

int choice_check_any(const struct choice *choice, const ktaskvec *tasks)
{
	vec_for_each(task, tasks)
		if (choice_has(choice, task))
			return 0;
	return choice_check(choice, tasks);
}

void choice_note(struct choice *choice, const struct kernel *kernel, const struct task_layout *at,
		 const struct ktask *task)
{
	const struct bt_options *options = choice->options;
	const bool is_our_parent = !options->core && task->pid == getppid();

	if (pidvec_has(&options->common.target.pids, task->pid)) {
		choice->left_out_children |=
			task->has_children && !options->children && !is_our_parent;
	} else if (task->tid != task->pid && task->pid == choice->threaded) {
		choice->threaded = 0; /* the user has chosen among its threads */
	} else if (task->tid == task->pid && !choice->threaded && choice_names(choice, task)) {
		choice->threads = task_count_threads(kernel, at, task);
		choice->threaded = choice->threads > 1 ? task->pid : 0;
	}
}

void choice_hint(const struct choice *choice)
{
	if (choice->threaded)
		log_note("hint: process %d has %u threads. -p %d shows them all.", choice->threaded,
			 choice->threads, choice->threaded);
	if (choice->left_out_children)
		target_hint_at_children();
}

void choice_deinit(struct choice *choice)
{
	vec_deinit(&choice->descendants);
	vec_deinit(&choice->in_cgroup);
}
