#include "cmd/syscalls/failures/latest.h"

#include "core/base/hash.h"

/* More than are shown, since a file may yet be found. */
#define NAMES_KEPT 16
/* A process whose parent is not traced is never waited for. */
#define PROCESSES_MAX 65536

struct suspect {
	char *name;
	uint64_t when; /* 0 for none */
};

struct process {
	pid_t pid;
	struct suspect last[NAMES_KEPT];
	UT_hash_handle hh;
};

struct suspects {
	struct process *processes;
};

struct suspects *suspects_new(void)
{
	return xnew(struct suspects);
}

static void process_free(struct process *process)
{
	for (size_t i = 0; i < NAMES_KEPT; i++)
		free(process->last[i].name);
	free(process);
}

void suspects_free(struct suspects *suspects)
{
	hash_release(suspects->processes, process_free);
	free(suspects);
}

static struct process *take(struct suspects *suspects, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(suspects->processes, &pid, process);
	if (process)
		HASH_DEL(suspects->processes, process);
	return process;
}

void suspects_clear(struct suspects *suspects, pid_t pid)
{
	struct process *process = take(suspects, pid);

	if (process)
		process_free(process);
}

void suspects_add(struct suspects *suspects, pid_t pid, const char *name, uint64_t when)
{
	struct process *process = take(suspects, pid) ?: xnew(struct process);
	struct suspect *place = process->last;

	if (HASH_COUNT(suspects->processes) == PROCESSES_MAX)
		suspects_clear(suspects, suspects->processes->pid);
	process->pid = pid;
	HASH_ADD_INT(suspects->processes, pid, process);
	for (struct suspect *other = process->last; other < process->last + NAMES_KEPT; other++) {
		if (other->name && !strcmp(other->name, name)) {
			other->when = MAX(other->when, when);
			return;
		}
		place = other->when < place->when ? other : place;
	}
	if (place->when < when) {
		free(place->name);
		*place = (struct suspect){ xstrdup(name), when };
	}
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(((const struct suspect *)left)->when, ((const struct suspect *)right)->when);
}

/* As the waiting task numbers it; 0 if this call has waited for none. */
static pid_t awaited_child(const struct sys_regs *regs)
{
	const char *name = sys_call_is(regs->call, CLASS_PROCESS) ? regs->call->name : "";
	pid_t pid;

	if (!strcmp(name, "wait4") || !strcmp(name, "waitpid"))
		return regs->ret;
	if (strcmp(name, "waitid") ||
	    mem_read(regs->mem, regs->args[2] + SIGINFO_PID_AT(regs->abi), &pid, sizeof(pid)))
		return 0;
	return pid;
}

void suspects_saw(struct suspects *suspects, pid_t pid, const struct sys_regs *regs,
		  uint64_t *clock)
{
	struct process *child = take(suspects, awaited_child(regs));

	if (!child)
		return;
	qsort(child->last, NAMES_KEPT, sizeof(*child->last), compare_times);
	for (size_t i = 0; i < NAMES_KEPT; i++)
		if (child->last[i].name)
			suspects_add(suspects, pid, child->last[i].name, ++*clock);
	process_free(child);
}

static bool is_listed(const strvec *names, const char *name)
{
	vec_for_each(listed, names)
		if (!strcmp(*listed, name))
			return true;
	return false;
}

void suspects_list(const struct suspects *suspects, strvec *names)
{
	_cleanup_(vec_deinitp) VEC(struct suspect) all = {};

	for (const struct process *process = suspects->processes; process;
	     process = process->hh.next)
		for (size_t i = 0; i < NAMES_KEPT; i++)
			if (process->last[i].name)
				vec_push(&all, process->last[i]);
	vec_sort(&all, compare_times);
	while (all.count-- && names->count < NAMES_KEPT)
		if (!is_listed(names, all.items[all.count].name))
			vec_push(names, xstrdup(all.items[all.count].name));
}
