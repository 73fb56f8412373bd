/* The kernel's mutexes and rwsems, and the rt_mutex that PREEMPT_RT makes of each. */
#include "cmd/bt/waits/path.h"
#include "cmd/bt/waits/queue.h"

#define OWNER_FLAGS 7UL /* the low bits of any lock's pointer to its owner */
#define MUTEX_FLAG_WAITERS 1
#define MUTEX_FLAG_PICKUP 4
#define RWSEM_READER_OWNED 1
#define RWSEM_WRITER_LOCKED 1
#define RWSEM_FLAG_WAITERS 2
#define RWSEM_READER_SHIFT 8
#define RT_WRITER_BIAS (1U << 30)

static bool is_contended_mutex(struct inspector *in, uint64_t mutex)
{
	return read_word(in, mutex, "mutex", "owner") & MUTEX_FLAG_WAITERS;
}

static bool is_contended_rwsem(struct inspector *in, uint64_t rwsem)
{
	return read_word(in, rwsem, "rw_semaphore", "count") & RWSEM_FLAG_WAITERS;
}

/* Newer kernels, 7.3 among them, have `first_waiter` in place of the list's head. */
static uint64_t find_lock(struct inspector *in, const char *lock, const char *waiter,
			  bool (*is_contended)(struct inspector *, uint64_t))
{
	const struct queue_shape shape = {
		.task = offset_of(in, waiter, "task"),
		.link = offset_of(in, waiter, "list"),
		.head = offset_of(in, lock, "wait_list"),
		.first = offset_of(in, lock, "first_waiter"),
		.is_object = is_contended,
	};

	return queue_find_object(in, &shape);
}

static void read_mutex(struct inspector *in, struct wait *wait)
{
	uint64_t owner;

	wait->kind = WAIT_MUTEX;
	wait->addr = find_lock(in, "mutex", "mutex_waiter", is_contended_mutex);
	owner = read_word(in, wait->addr, "mutex", "owner");
	if (!(owner & MUTEX_FLAG_PICKUP))
		wait->owner = inspect_task(in, owner & ~OWNER_FLAGS);
}

/* A reader leaves its name in the lock too, and it stays there after the reader has gone. */
static void read_rwsem(struct inspector *in, struct wait *wait)
{
	uint64_t owner, count;

	wait->kind = WAIT_RWSEM;
	wait->addr = find_lock(in, "rw_semaphore", "rwsem_waiter", is_contended_rwsem);
	count = read_word(in, wait->addr, "rw_semaphore", "count");
	owner = read_word(in, wait->addr, "rw_semaphore", "owner");
	if (!(count & RWSEM_WRITER_LOCKED))
		wait->readers = count >> RWSEM_READER_SHIFT;
	else if (!(owner & RWSEM_READER_OWNED))
		wait->owner = inspect_task(in, owner & ~OWNER_FLAGS);
}

static long rt_mutex_in_rwsem(struct inspector *in)
{
	return offset_of(in, "rw_semaphore", "rwbase.rtmutex|rtmutex");
}

static long owner_in_rt_mutex(struct inspector *in)
{
	return offset_of(in, "rt_mutex", "rtmutex.owner|owner");
}

/* How many readers a writer that has taken the rwsem's rt_mutex still waits for. */
static uint32_t rt_readers(struct inspector *in, uint64_t rwsem)
{
	const uint32_t readers = read_int(in, rwsem, "rw_semaphore", "rwbase.readers|readers");

	return readers < RT_WRITER_BIAS ? readers : 0;
}

/* That writer is on no list. */
static void read_rt_writer(struct inspector *in, struct wait *wait)
{
	const long owner_at = rt_mutex_in_rwsem(in) + owner_in_rt_mutex(in);
	uint64_t found = 0;

	wait->kind = WAIT_RWSEM;
	vec_for_each(word, inspect_stack(in)) {
		if (*word == found || inspect_on_stack(in, *word) ||
		    (peek_guess(in, *word + owner_at) & ~OWNER_FLAGS) != in->task->addr ||
		    rt_readers(in, *word) - 1 >= in->tasks->count)
			continue;
		if (found)
			return;
		found = *word;
	}
	wait->addr = found;
	wait->readers = rt_readers(in, found);
}

uint64_t inspect_rt_mutex(struct inspector *in, const struct ktask **owner)
{
	const uint64_t waiter = read_word(in, in->task->addr, "task_struct", "pi_blocked_on");
	const uint64_t lock =
		inspect_on_stack(in, waiter) ? read_word(in, waiter, "rt_mutex_waiter", "lock") : 0;

	if (lock)
		*owner = inspect_task(in, peek(in->kernel->data, lock + owner_in_rt_mutex(in)) &
						  ~OWNER_FLAGS);
	return lock;
}

static bool is_in_rt_rwsem(struct inspector *in)
{
	return rt_mutex_in_rwsem(in) >= 0 &&
	       inspect_has_frame(in, WORDS("rwbase_", "__rwbase_", "down_read", "down_write",
					   "__down_read", "__down_write"));
}

static bool read_rt_mutex(struct inspector *in, struct wait *wait)
{
	wait->addr = inspect_rt_mutex(in, &wait->owner);
	if (!wait->addr)
		return false;
	wait->kind = WAIT_MUTEX;
	if (inspect_has_frame(in,
			      WORDS("rtlock_", "rt_spin_lock", "rt_read_lock", "rt_write_lock"))) {
		wait->kind = WAIT_SPINLOCK;
	} else if (is_in_rt_rwsem(in)) {
		wait->kind = WAIT_RWSEM;
		wait->addr -= rt_mutex_in_rwsem(in);
		wait->readers = rt_readers(in, wait->addr);
		if (wait->readers)
			wait->owner = NULL;
	}
	return true;
}

static void name_rwsem(struct inspector *in, struct wait *wait)
{
	static const char *const in_inode[][2] = {
		{ "i_rwsem", "i_rwsem" },
		{ "i_data.invalidate_lock", "invalidate_lock" },
		{ "i_data.i_mmap_rwsem", "i_mmap_rwsem" },
	};
	const uint64_t mm = wait->addr - offset_of(in, "mm_struct", "mmap_lock|mmap_sem");
	const struct ktask *user;

	for (size_t i = 0; i < ARRAY_SIZE(in_inode); i++) {
		const uint64_t inode = wait->addr - offset_of(in, "inode", in_inode[i][0]);

		if (is_inode(in, inode)) {
			wait->name = in_inode[i][1];
			wait->file = path_of_inode(in, inode);
			return;
		}
	}
	user = inspect_find(in, ID_MM, mm, 0, NULL);
	if (user && read_word(in, user->addr, "task_struct", "mm") == mm) {
		wait->name = "mmap_lock";
		wait->process = inspect_leader(in, user->addr);
	}
}

bool inspect_kernel_lock(struct inspector *in, struct wait *wait)
{
	const struct ksym *symbol;

	if (read_rt_mutex(in, wait))
		;
	else if (starts_with_any(in->sleeper, WORDS("__mutex_lock", "__ww_mutex_lock")))
		read_mutex(in, wait);
	else if (starts_with(in->sleeper, "rwsem_down_"))
		read_rwsem(in, wait);
	else if (rt_mutex_in_rwsem(in) >= 0 &&
		 starts_with_any(in->sleeper,
				 WORDS("rwbase_write_lock", "down_write", "__down_write")))
		read_rt_writer(in, wait);
	else
		return false;
	symbol = kallsyms_at(in->kernel->symbols, wait->addr);
	if (wait->addr && symbol && symbol->addr == wait->addr)
		wait->name = symbol->name;
	else if (wait->addr && wait->kind == WAIT_RWSEM)
		name_rwsem(in, wait);
	return true;
}
