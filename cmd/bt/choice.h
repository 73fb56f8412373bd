/* Which of a kernel's tasks the user has asked for. */
#pragma once

#include "cmd/bt/options.h"

/* Set `options` and leave the rest zero. */
struct choice {
	const struct bt_options *options;
	pidvec descendants; /* sorted */
	pidvec in_cgroup;   /* sorted */
	/* What the tasks that were shown say of those that were not. */
	pid_t threaded;
	unsigned int threads;
	bool left_out_children;
};

/* For --children. The tasks must have been read. */
void choice_add_descendants(struct choice *choice, const ktaskvec *tasks);
/* For --cgroup, if it is given. `dumped` is NULL for the running kernel. Logs its failures. */
int choice_read_cgroup(struct choice *choice, const struct kernel *dumped, const ktaskvec *tasks);
/* By its own id or its process's, as opposed to --all or --children. */
bool choice_names(const struct choice *choice, const struct ktask *task);
bool choice_has(const struct choice *choice, const struct ktask *task);
bool choice_has_state(const struct choice *choice, const struct ktask *task);
/* Name each task that was asked for and is not there. The others are still shown. */
int choice_check(const struct choice *choice, const ktaskvec *tasks);
/* The same only if none is there, to refuse the run before it touches an output file. */
int choice_check_any(const struct choice *choice, const ktaskvec *tasks);

/* Call for each task that is shown, and end with choice_hint(). */
void choice_note(struct choice *choice, const struct kernel *kernel, const struct task_layout *at,
		 const struct ktask *task);
void choice_hint(const struct choice *choice);
void choice_deinit(struct choice *choice);
