/* What the readers of all kinds of wait share: the task in hand, and ways into the kernel. */
#pragma once

#include "cmd/bt/kernel/direct_map.h"
#include "cmd/bt/unwind/backtrace.h"
#include "cmd/bt/waits/wait.h"

/* Set the first group of members, and call inspector_init(). */
struct inspector {
	struct kernel *kernel;
	const struct task_layout *layout;
	ktaskvec *tasks; /* all that ktrace can see, sorted */
	bool is_live;

	/* The sleeping task in hand. */
	const struct backtrace *trace;
	const struct ktask *task;
	const char *sleeper; /* the function that called the scheduler */
	uint64_t sp;
	addrvec stack; /* the words from `sp` up, once inspect_stack() has read them */

	size_t steps;	/* that may yet be taken along lists: each task brings some */
	uint64_t rings; /* how many lists queue.c has walked */
	struct memo *memos;
	strvec strings;
	struct direct_map direct_map;
	uint64_t pgd; /* any, for the kernel's half; 0 if the direct map was not found */
	ktaskvec hidden;
	bool has_ids, has_holders, has_hidden, lacks_tasks, lacks_user_memory, ran_out;
	VEC(struct holder) holders;
};

void inspector_init(struct inspector *in);
void inspector_deinit(struct inspector *in);
/* Take up a task. False if it is not asleep in a known function. */
bool inspect_begin(struct inspector *in, const struct backtrace *trace);

/* Each fills in `wait` and returns true if the task in hand is in a wait of its kind. */
bool inspect_futex(struct inspector *in, struct wait *wait);
bool inspect_kernel_lock(struct inspector *in, struct wait *wait);
bool inspect_file_lock(struct inspector *in, struct wait *wait);
bool inspect_pipe(struct inspector *in, struct wait *wait);
bool inspect_child(struct inspector *in, struct wait *wait);
bool inspect_page(struct inspector *in, struct wait *wait);
/* The rt_mutex on which it is blocked, or 0. */
uint64_t inspect_rt_mutex(struct inspector *in, const struct ktask **owner);

/* Has it a frame whose name begins with one of these? */
bool inspect_has_frame(const struct inspector *in, const char *const *prefixes);
const addrvec *inspect_stack(struct inspector *in);

static inline bool inspect_on_stack(const struct inspector *in, uint64_t addr)
{
	return addr - in->task->stack < in->kernel->stack_size;
}

/* Call at each node of a list. It keeps the time linear, whatever the lists do. */
static inline bool inspect_step(struct inspector *in)
{
	in->ran_out |= !in->steps;
	return in->steps && in->steps--;
}

/*
 * Members of the kernel's structures. The names must be literals, and `path` may list alternatives
 * as "new|old". One that this kernel lacks has the offset -1, and reads as 0.
 */
long offset_of(struct inspector *in, const char *type, const char *path);
uint64_t read_bytes(struct inspector *in, uint64_t base, const char *type, const char *path,
		    size_t width);
#define read_word(in, base, type, path) read_bytes(in, base, type, path, 8)
#define read_int(in, base, type, path) ((uint32_t)read_bytes(in, base, type, path, 4))

/* For a word that may be no pointer: a stale one can lead to a device, which reading disturbs. */
uint64_t peek_guess(struct inspector *in, uint64_t addr);
/* A copy that lasts as long as the inspector; NULL if it is empty. */
const char *inspect_keep(struct inspector *in, const char *text);

/* The listed task with this task_struct, freshly read; NULL if there is none, or it has gone. */
struct ktask *inspect_task(struct inspector *in, uint64_t addr);
/* The main thread of its process, in the same way. */
struct ktask *inspect_leader(struct inspector *in, uint64_t addr);
/* The listed threads of a process, which follow each other. Returns how many. */
size_t inspect_threads(const struct inspector *in, pid_t pid, struct ktask **first);
/*
 * The tasks that are not listed, such as those outside ktrace's PID namespace. They are never
 * named, but may be the true owner. Each `pid` is negated. Sets `lacks_tasks` if some are missing.
 */
const ktaskvec *inspect_hidden(struct inspector *in);

enum task_id {
	ID_MM,	      /* mm_struct, 0 */
	ID_EXIT_WORD, /* mm_struct, the address that is cleared when the thread exits */
	ID_OWN_TID,   /* id in the initial namespace, 0 */
	ID_NAMESAKE,  /* id as the task itself sees it, how many before it have that id */
	ID_TID,	      /* mm_struct, that id */
};

/* The task_struct of the first that has this pair, or 0. Hidden tasks come last. */
uint64_t inspect_find_any(struct inspector *in, enum task_id id, uint64_t a, uint64_t b,
			  size_t *count);
/* That task, as inspect_task(). `count` is how many have the pair. */
struct ktask *inspect_find(struct inspector *in, enum task_id id, uint64_t a, uint64_t b,
			   size_t *count);

/* Two words that are remembered under a key of three. */
enum memo_kind {
	MEMO_OFFSET = ID_TID + 1,
	MEMO_TASK,
	MEMO_NAMESAKES,
	MEMO_NODE,
	MEMO_RING,
	MEMO_MAPPED,
};

/* NULL if there are none, and they are not to be added as zeros. */
uint64_t *inspect_memo(struct inspector *in, int kind, uint64_t a, uint64_t b, bool add);
