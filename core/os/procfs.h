/* What /proc says of a task. Nothing here logs: a task that has gone has no answers. */
#pragma once

#include "bpf/lib/kernel_limits.h"
#include "core/base/strbuf.h"
#include "core/base/vec.h"

#include <sys/types.h>

typedef VEC(pid_t) pidvec;

bool pidvec_has(const pidvec *pids, pid_t pid);
/* For sorting and searching. */
int compare_pids(const void *left, const void *right);

/* Is it mounted, and for our PID namespace? If not, its numbers mean other tasks. */
bool procfs_is_ours(void);
/*
 * From now on, make do with that of a namespace around ours, as after `unshare --pid --fork`. It
 * answers questions about one task; lists of tasks, and the ids inside a file, are in its own
 * numbers.
 */
void procfs_accept_outer(void);
/* Is it ours, or an outer one that has been accepted? */
bool procfs_finds_tasks(void);
/* How many namespaces ours lies below that one. */
size_t procfs_depth(void);
/* The number under which /proc has our `tid`, or 0. */
pid_t procfs_id(pid_t tid);
/* The inode of our own PID namespace, or 0 if that is unknown. */
ino_t procfs_pid_namespace(void);
#define INITIAL_PID_NAMESPACE 0xeffffffc

/* Both append, in the order of the folder. */
void procfs_list_processes(pidvec *pids);
void procfs_list_threads(pid_t tid, pidvec *tids);

/* Append the living descendants of those in the list, parents first. Never ktrace, or its own. */
void procfs_add_descendants(pidvec *pids);

/* /proc/TID/`name`, as a descriptor or a negative errno. */
int procfs_open(pid_t tid, const char *name, int flags);
/* Replace `text` by that file's, terminated. -ESRCH if the file is missing or empty. */
int procfs_read(pid_t tid, const char *name, struct strbuf *text);

/* The text of /proc/TID/status, or false. */
bool procfs_status(pid_t tid, struct strbuf *status);
/* What follows "NAME:" and a blank in it, to the end of the text; "" if there is no such line. */
const char *procfs_field(struct strbuf *status, const char *name);
/* The first number of a field, or 0. */
long procfs_number(struct strbuf *status, const char *name);

#define PID_NAMESPACE_DEPTH 33
/* The numbers in a field such as NSpid, from the namespace of /proc inwards; and how many. */
size_t procfs_ids(struct strbuf *text, const char *field, pid_t ids[PID_NAMESPACE_DEPTH]);
/* Our number for the task in a field such as Tgid, whose longer form is NStgid; or 0. */
pid_t procfs_our_id(struct strbuf *text, const char *field, const char *in_each_namespace);

/* The process that a thread belongs to; `tid` itself if there is no such thread. */
pid_t procfs_process_of(pid_t tid);
/* As ps shows it; 'X' if there is no such thread. */
char procfs_state(pid_t tid);
/* Does it exist, and is it no zombie? */
bool procfs_is_alive(pid_t tid);
/* A process whose main thread has ended looks like a zombie, but has other threads. */
bool procfs_has_living_thread(pid_t tid);
/* If this returns false, `comm` is unchanged. */
bool procfs_comm(pid_t tid, char comm[COMM_SIZE]);

/* Fields of /proc/TID/stat, as proc(5) numbers them. */
enum procfs_stat_field {
	PROCFS_PARENT = 4,
	PROCFS_START_TIME = 22,
	PROCFS_START_CODE = 26,
	PROCFS_END_CODE = 27,
	PROCFS_PROCESSOR = 39,
	PROCFS_EXIT_CODE = 52,
};

int procfs_stat(pid_t tid, enum procfs_stat_field field, uint64_t *value);

/* The number in a file such as a sysctl, opened as by openat(); `otherwise` if it is unreadable. */
uint64_t read_number_at(int folder, const char *path, uint64_t otherwise);
