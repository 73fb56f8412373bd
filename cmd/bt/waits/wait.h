/* What one task waits for, and who holds it. */
#pragma once

#include "cmd/bt/kernel/tasks.h"
#include "core/out/json.h"

enum wait_kind {
	WAIT_NONE,
	WAIT_MUTEX,
	WAIT_RWSEM,
	WAIT_SPINLOCK, /* only PREEMPT_RT's sleep */
	WAIT_FLOCK,
	WAIT_POSIX_LOCK,
	WAIT_OFD_LOCK,
	WAIT_FUTEX,
	WAIT_PTHREAD_MUTEX,
	WAIT_PTHREAD_JOIN,
	WAIT_CHILD,
	WAIT_VFORK,
	WAIT_PIPE_READ,
	WAIT_PIPE_WRITE,
	WAIT_PAGE,
};

/* Who can end a wait that has an owner. */
enum wait_end {
	END_BY_THREAD,	/* the owner alone */
	END_BY_PROCESS, /* any thread of its process */
	END_BY_HOLDERS, /* any thread of a process that holds `shared` */
	END_BY_ITSELF,	/* a timeout, a signal handler, or a task yet to open a FIFO */
};

/* What is not proved is zero. The strings and tasks belong to the inspector. */
struct wait {
	enum wait_kind kind;
	uint64_t addr;
	const char *name; /* of a lock's variable or member, or of a page's flag */
	const char *file, *device;
	const struct ktask *process; /* whose mmap_lock it is */
	const struct ktask *owner;
	unsigned int others;  /* processes that hold it besides the owner */
	unsigned int readers; /* of an rwsem, which does not record who they are */
	enum wait_end end;
	uint64_t shared; /* see holders.h */
};

/* Keep only what `common` shares with `other`, a wait of the same kind. */
void wait_intersect(struct wait *common, const struct wait *other);

/* "flock /run/lock, held by cron [12]" */
void wait_put_text(struct strbuf *buf, const struct wait *wait);
/* The member `waits_for`. */
void wait_put_json(struct json *json, const struct wait *wait);

/* "cron [12]" */
void task_put_text(struct strbuf *buf, const struct ktask *task);
/* The members `pid`, `tid` and `comm`. */
void task_put_json(struct json *json, const struct ktask *task);
