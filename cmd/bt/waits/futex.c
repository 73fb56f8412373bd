/* Futexes, and among them pthread_join() and the mutexes of glibc. */
#include "cmd/bt/waits/inspector.h"

#include <linux/futex.h>

/* Bits of a mutex's `kind`. */
#define KIND_TYPE 3
#define KIND_RECURSIVE 1
#define KIND_ROBUST 16
#define KIND_SHARED 128
#define KIND_ELISION 0x300

#define LOCKED_WITH_WAITERS 2

/* The head of glibc's pthread_mutex_t. In 32-bit programs `users` and `kind` change places. */
struct pthread_mutex {
	uint32_t lock, count, owner, users, kind;
};

static uint64_t mm_of(struct inspector *in, uint64_t task)
{
	return read_word(in, task, "task_struct", "mm");
}

static uint64_t pgd_of(struct inspector *in, uint64_t task)
{
	return in->pgd ? read_word(in, mm_of(in, task), "mm_struct", "pgd") : 0;
}

/* Word by word, since it may straddle two pages. */
static bool read_mutex(struct inspector *in, const struct futex_call *call,
		       struct pthread_mutex *mutex)
{
	const uint64_t pgd = pgd_of(in, in->task->addr);
	uint32_t words[sizeof(*mutex) / 4];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		const uint64_t alias =
			direct_map_translate(&in->direct_map, pgd, call->addr + 4 * i);

		if (!alias || mem_read(in->kernel->data, alias, &words[i], 4)) {
			in->lacks_user_memory |= !i;
			return false;
		}
	}
	memcpy(mutex, words, sizeof(words));
	if (call->is_compat)
		mutex->users = TAKE(mutex->kind, mutex->users);
	return true;
}

/* Is it how glibc waits for a mutex? Condition variables and semaphores use a bit set. */
static bool may_be_mutex(const struct futex_call *call)
{
	const uint32_t command = call->op & FUTEX_CMD_MASK;

	return (command == FUTEX_WAIT || (command == FUTEX_WAIT_BITSET && call->has_timeout)) &&
	       (call->value == LOCKED_WITH_WAITERS || call->value & FUTEX_WAITERS);
}

/* The memory is the program's to write, so each member must agree with the call and the others. */
static bool is_locked_mutex(const struct futex_call *call, const struct pthread_mutex *mutex)
{
	const bool is_robust = mutex->kind & KIND_ROBUST;
	const bool is_recursive = (mutex->kind & KIND_TYPE) == KIND_RECURSIVE;

	return !(mutex->kind & ~(KIND_TYPE | KIND_ROBUST | KIND_SHARED | KIND_ELISION)) &&
	       !(mutex->kind & KIND_SHARED) == !!(call->op & FUTEX_PRIVATE_FLAG) &&
	       mutex->lock == call->value && mutex->owner && mutex->users &&
	       mutex->lock == (is_robust ? mutex->owner | FUTEX_WAITERS : LOCKED_WITH_WAITERS) &&
	       (is_recursive ? mutex->count > 0 : mutex->count == is_robust);
}

/* As direct_map_is_mapped(). */
static int maps_mutex(struct inspector *in, uint64_t task, uint64_t addr)
{
	const uint64_t alias =
		direct_map_translate(&in->direct_map, pgd_of(in, in->task->addr), addr);
	const uint64_t pgd = pgd_of(in, task);
	uint64_t *memo = inspect_memo(in, MEMO_MAPPED, pgd, alias, true);

	if (!TAKE(memo[1], true))
		memo[0] = direct_map_translate(&in->direct_map, pgd, addr) == alias ?
				  1 :
				  direct_map_is_mapped(&in->direct_map, pgd, alias);
	return (int)memo[0];
}

/* The id is that of its owner's PID namespace, so tasks of several containers may answer to it. */
static const struct ktask *find_sharer(struct inspector *in, uint64_t addr, uint32_t tid)
{
	uint64_t owner = 0, task;

	for (size_t i = 0; (task = inspect_find_any(in, ID_NAMESAKE, tid, i, NULL)); i++) {
		const int maps = maps_mutex(in, task, addr);

		in->ran_out |= maps < 0;
		if (maps < 0 || (maps && owner) || !inspect_step(in))
			return NULL;
		if (maps)
			owner = task;
	}
	return in->lacks_tasks ? NULL : inspect_task(in, owner);
}

/* The id may be stale, or copied by a fork: its task must reach the mutex. */
static const struct ktask *find_owner(struct inspector *in, const struct futex_call *call,
				      const struct pthread_mutex *mutex)
{
	const uint64_t mm = mm_of(in, in->task->addr);
	const struct ktask *owner;
	size_t count;

	if (mutex->kind & KIND_SHARED)
		return find_sharer(in, call->addr, mutex->owner);
	owner = inspect_find(in, ID_TID, mm, mutex->owner, &count);
	return owner && count == 1 && mm_of(in, owner->addr) == mm ? owner : NULL;
}

/* The kernel itself will clear and wake this word when that thread exits. */
static const struct ktask *find_joined(struct inspector *in, const struct futex_call *call)
{
	const struct ktask *thread;
	size_t count;

	if (call->op & FUTEX_PRIVATE_FLAG || !call->value)
		return NULL;
	thread = inspect_find(in, ID_EXIT_WORD, mm_of(in, in->task->addr), call->addr, &count);
	if (!thread || count > 1 || thread->addr == in->task->addr ||
	    read_word(in, thread->addr, "task_struct", "clear_child_tid") != call->addr)
		return NULL;
	return thread;
}

bool inspect_futex(struct inspector *in, struct wait *wait)
{
	const bool is_pi = inspect_has_frame(in, WORDS("futex_lock_pi"));
	struct pthread_mutex mutex;
	struct futex_call call;

	if (!is_pi &&
	    !starts_with_any(in->sleeper, WORDS("futex_wait", "futex_do_wait", "__futex_wait")))
		return false;
	/* On the way to a PI futex lie mmap_lock and page faults. */
	if (is_pi && (!inspect_has_frame(in, WORDS("rt_mutex_wait_proxy_lock")) ||
		      !inspect_rt_mutex(in, &wait->owner)))
		return false;
	wait->kind = is_pi ? WAIT_PTHREAD_MUTEX : WAIT_FUTEX;
	wait->end = END_BY_ITSELF;
	if (!in->trace->has_user_regs ||
	    !in->kernel->processor->futex_call(&in->trace->user_regs, &call))
		return true;
	wait->addr = call.addr;
	wait->end = call.has_timeout ? END_BY_ITSELF : END_BY_THREAD;
	if (is_pi)
		return true;
	wait->owner = find_joined(in, &call);
	if (wait->owner) {
		wait->kind = WAIT_PTHREAD_JOIN;
	} else if (may_be_mutex(&call) && read_mutex(in, &call, &mutex) &&
		   is_locked_mutex(&call, &mutex)) {
		wait->kind = WAIT_PTHREAD_MUTEX;
		wait->owner = find_owner(in, &call, &mutex);
	}
	return true;
}
