#include "cmd/syscalls/failures/latest.h"

#include "core/base/hash.h"

/* More than are shown, since a file may yet be found. */
#define NAMES_KEPT 16
/* A process whose parent is not traced is never waited for. */
#define PROCESSES_MAX 65536

struct recent {
	char *name;
	uint64_t when; /* 0 for none */
};

struct latest_process {
	pid_t pid;
	struct recent last[NAMES_KEPT];
	UT_hash_handle hh;
};

static void process_free(struct latest_process *process)
{
	for (size_t i = 0; i < NAMES_KEPT; i++)
		free(process->last[i].name);
	free(process);
}

void latest_deinit(struct latest *latest)
{
	hash_release(latest->processes, process_free);
}

static struct latest_process *take(struct latest *latest, pid_t pid)
{
	struct latest_process *process;

	HASH_FIND_INT(latest->processes, &pid, process);
	if (process)
		HASH_DEL(latest->processes, process);
	return process;
}

void latest_clear(struct latest *latest, pid_t pid)
{
	struct latest_process *process = take(latest, pid);

	if (process)
		process_free(process);
}

void latest_add(struct latest *latest, pid_t pid, const char *name, uint64_t when)
{
	struct latest_process *process = take(latest, pid) ?: xnew(struct latest_process);
	struct recent *place = process->last;

	if (HASH_COUNT(latest->processes) == PROCESSES_MAX)
		latest_clear(latest, latest->processes->pid);
	process->pid = pid;
	HASH_ADD_INT(latest->processes, pid, process);
	for (struct recent *other = process->last; other < process->last + NAMES_KEPT; other++) {
		if (other->name && !strcmp(other->name, name)) {
			other->when = MAX(other->when, when);
			return;
		}
		place = other->when < place->when ? other : place;
	}
	if (place->when < when) {
		free(place->name);
		*place = (struct recent){ xstrdup(name), when };
	}
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(((const struct recent *)left)->when, ((const struct recent *)right)->when);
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

void latest_saw(struct latest *latest, pid_t pid, const struct sys_regs *regs, uint64_t *clock)
{
	struct latest_process *child = take(latest, awaited_child(regs));

	if (!child)
		return;
	qsort(child->last, NAMES_KEPT, sizeof(*child->last), compare_times);
	for (size_t i = 0; i < NAMES_KEPT; i++)
		if (child->last[i].name)
			latest_add(latest, pid, child->last[i].name, ++*clock);
	process_free(child);
}

void latest_list(const struct latest *latest, strvec *names)
{
	_cleanup_(vec_deinitp) VEC(struct recent) all = {};

	for (const struct latest_process *process = latest->processes; process;
	     process = process->hh.next)
		for (size_t i = 0; i < NAMES_KEPT; i++)
			if (process->last[i].name)
				vec_push(&all, process->last[i]);
	vec_sort(&all, compare_times);
	while (all.count-- && names->count < NAMES_KEPT)
		if (!strvec_find(names, all.items[all.count].name))
			vec_push(names, xstrdup(all.items[all.count].name));
}
