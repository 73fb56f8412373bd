/* The scope of a trace: processes by pid, a cgroup, a launched program, or the whole machine. */
#pragma once

#include "bpf/lib/target.h"
#include "core/event/spawn.h"
#include "core/os/procfs.h"

struct bpf_object;

struct target_options {
	pidvec pids;
	bool children; /* with their descendants */
	const char *cgroup;
	char **program; /* its argv, or NULL */
};

/* Which relatives of the chosen processes are traced as well. */
enum target_follow {
	FOLLOW_LAUNCHED, /* descendants of a launched program, and with `children` of -p */
	FOLLOW_ALL,
	FOLLOW_NONE,
};

struct target_rules {
	enum target_follow follow;
	bool see_launch; /* trace the launched process from its release, execve included */
	bool ptraced;  /* a ptracer checks the processes and sees them end, so they get no pidfd */
	bool in_place; /* see spawn_hold() */
	void (*before_exec)(void *context); /* see spawn_hold() */
	void *context;
};

struct target_process {
	pid_t pid;
	int pidfd; /* readable once the process has ended; -1 after that was seen */
};

struct target {
	struct target_rules rules;
	struct spawn spawn;
	/* The launched one and those named; after them, with `children`, one survivor at a time. */
	VEC(struct target_process) processes;
	pidvec descendants; /* with `children`: those that were there before the probe on forks */
	size_t running;
	bool follows, adopts, named;
	bool left_out_children;	  /* known once tracing is off */
	uint64_t *pids;		  /* the kernel's bitmap */
	struct bpf_object *owner; /* of that and the other maps, which later objects share */
	int cgroup_fd, switch_fd;
};

/* Check that the scope exists, and fork the program. target_deinit() is due even on failure. */
int target_init(struct target *target, const struct target_options *options,
		const struct target_rules *rules);
void target_deinit(struct target *target);

/* For an object built on bpf/lib/target.bpf.h: the first before it is loaded, the second after. */
int target_configure(struct target *target, struct bpf_object *obj);
int target_fill(struct target *target, struct bpf_object *obj);
int target_enable(struct target *target, bool enabled);

static inline bool target_is_everything(const struct target *target)
{
	return !target->processes.count && target->cgroup_fd < 0;
}

static inline bool target_has_ended(const struct target *target)
{
	return target->processes.count && !target->running;
}

/* Append the living processes of a scope by pid, with the descendants that it takes in. */
void target_list_processes(const struct target *target, pidvec *pids);
/* After target_fill(). One that has ended is no longer known to have been in a cgroup. */
bool target_has_process(const struct target *target, pid_t pid);

/* For the end of a run with -p that has left some out. */
void target_hint_at_children(void);

/* Call when a process's pidfd is readable. */
void target_process_ended(struct target *target, struct target_process *process);
