#include "core/syscalls/bpf/hold.h"

#include "bpf/kernel_limits.h"
#include "bpf/syscalls.h"
#include "core/base/log.h"
#include "core/base/procfs.h"
#include "core/syscalls/ptrace/x86_64.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* While tasks are held, how often to look for ktrace's death, and for a stop that is due. */
#define WATCH_MS 50
#define RETRY_MS 1

struct cpus {
	cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
};

/* In memory that both processes share. */
struct holder {
	pid_t pid;
	int orders; /* a byte on this socket releases every task; its closing ends the holder */
	bool holds, refused;
	/*
	 * Locked by ktrace. When it is killed the kernel gives this up first, and the socket only
	 * after the probes and buffers, which can take seconds on a busy machine.
	 */
	pthread_mutex_t alive;
};

/* The helper process's own. */
struct helper {
	struct holder *shared;
	struct hold_slot *slots;
	unsigned int slot_count;
	struct cpus allowed;
	bool one_cpu, asked_from_here;
	pidvec held;
	pidvec restarting; /* to be let go as soon as they have stopped */
	bool releasing;
};

/* Move to any CPU of our cpuset, whatever taskset said, and find out which those are. */
static void widen_affinity(struct cpus *allowed)
{
	memset(allowed, 0xff, sizeof(*allowed));
	sched_setaffinity(0, sizeof(*allowed), allowed->sets);
	sched_getaffinity(0, sizeof(*allowed), allowed->sets);
}

bool holder_has_one_cpu(void)
{
	struct cpus given, allowed;

	sched_getaffinity(0, sizeof(given), given.sets);
	if (CPU_COUNT_S(sizeof(given), given.sets) > 1)
		return false;
	widen_affinity(&allowed);
	sched_setaffinity(0, sizeof(given), given.sets);
	return CPU_COUNT_S(sizeof(allowed), allowed.sets) == 1;
}

/*
 * A held task that is killed waits for us to take note. A thread in execve may be waiting for that
 * with a lock that PTRACE_SEIZE needs, so it is done in a handler, which interrupts the seizing.
 */
static void reap(int signal)
{
	int saved = errno;

	while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
		;
	errno = saved;
}

static bool swap_word(struct hold_slot *slot, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&slot->word, &from, to, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

static bool seize(struct helper *helper, pid_t tid)
{
	if (!ptrace(PTRACE_SEIZE, tid, 0, 0))
		return !ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	helper->shared->refused |= errno == EPERM;
	return false;
}

/* A task whose slot is claimed stays where it is, between two calls, unless we take very long. */
static void hold_waiting(struct helper *helper, struct hold_slot *slot)
{
	uint32_t word = __atomic_load_n(&slot->word, __ATOMIC_RELAXED);
	pid_t tid = word & ~HOLD_WAITING;
	bool seized, in_time;

	if (!(word & HOLD_WAITING) || !swap_word(slot, word, tid | HOLD_CLAIMED))
		return;
	seized = seize(helper, tid);
	in_time = swap_word(slot, tid | HOLD_CLAIMED, 0);
	if (seized && !in_time) {
		vec_push(&helper->restarting, tid);
	} else if (seized) {
		vec_push(&helper->held, tid);
		helper->releasing = false;
		__atomic_store_n(&helper->shared->holds, true, __ATOMIC_SEQ_CST);
	}
}

static int hear_bell(void *context, void *data, size_t size)
{
	const struct hold_request *request = data;
	struct helper *helper = context;

	/* A thread that we have preempted can move to an idle CPU, and return before it is seized.
	 */
	helper->asked_from_here |= (int)request->cpu == sched_getcpu();
	if (request->restart && seize(helper, request->restart))
		vec_push(&helper->restarting, request->restart);
	return 0;
}

/* A task cannot be waiting on the CPU that we run on. From another, we will catch it next time. */
static void answer_bell(struct helper *helper)
{
	for (unsigned int i = 0; i < helper->slot_count; i++)
		hold_waiting(helper, &helper->slots[i]);
	if (TAKE(helper->asked_from_here, false) && !helper->one_cpu) {
		struct cpus others = helper->allowed;

		CPU_CLR_S(sched_getcpu(), sizeof(others), others.sets);
		sched_setaffinity(0, sizeof(others), others.sets);
	}
}

/* Returns false if the task is still ours, because it has yet to reach its stop. */
static bool let_go(pid_t tid, bool restart)
{
	siginfo_t info;

	if (!ptrace(PTRACE_GETSIGINFO, tid, 0, &info)) {
		if (restart)
			arch_restart_interrupted(tid);
		/* A signal that got in before our stop is passed on. */
		if (!ptrace(PTRACE_DETACH, tid, 0,
			    info.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_signo))
			return true;
	}
	return waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0;
}

/* Returns whether some have yet to stop. */
static bool let_all_go(pidvec *tids, bool restart)
{
	size_t kept = 0;

	vec_for_each(tid, tids)
		if (!let_go(*tid, restart))
			tids->items[kept++] = *tid;
	tids->count = kept;
	return kept;
}

/* Keep none of ktrace's output, probes or buffers alive, and stay out of its job control. */
static void become_helper(int orders, int bell_fd)
{
	int low = MIN(orders, bell_fd), high = MAX(orders, bell_fd);
	sigset_t signals;

	close_range(0, low - 1, 0);
	close_range(low + 1, high - 1, 0);
	close_range(high + 1, ~0U, 0);
	setsid();
	prctl(PR_SET_NAME, "ktrace-holder");
	sigfillset(&signals);
	sigdelset(&signals, SIGCHLD);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = reap, .sa_flags = SA_NOCLDSTOP },
		  NULL);
	/* A task spins for as long as we take. */
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

_Noreturn static void run_helper(struct helper *helper, int orders, int bell_fd)
{
	struct pollfd waits[] = { { orders, POLLIN }, { bell_fd, POLLIN } };
	struct ring_buffer *bell;
	char bytes[64];

	become_helper(orders, bell_fd);
	widen_affinity(&helper->allowed);
	bell = ring_buffer__new(bell_fd, hear_bell, helper, NULL);
	while (bell && pthread_mutex_trylock(&helper->shared->alive) == EBUSY) {
		bool due = helper->releasing || helper->restarting.count;
		int timeout = due ? RETRY_MS : helper->held.count ? WATCH_MS : -1;

		if (poll(waits, ARRAY_SIZE(waits), timeout) < 0)
			continue;
		if (waits[0].revents && read(orders, bytes, sizeof(bytes)) <= 0)
			break;
		if (waits[0].revents || helper->releasing)
			helper->releasing = let_all_go(&helper->held, false);
		if (ring_buffer__consume(bell))
			answer_bell(helper);
		let_all_go(&helper->restarting, true);
	}
	/* The kernel would do this too, but as the last step of our exit. */
	let_all_go(&helper->held, false);
	let_all_go(&helper->restarting, true);
	_exit(0);
}

static void lock_while_alive(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t kind;

	pthread_mutexattr_init(&kind);
	pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &kind);
	pthread_mutex_lock(mutex);
}

int holder_start(struct holder **result, int slots_fd, int bell_fd, bool one_cpu)
{
	struct helper helper = { .slot_count = libbpf_num_possible_cpus(), .one_cpu = one_cpu };
	size_t slots_size = helper.slot_count * sizeof(*helper.slots);
	struct holder *holder = mmap(NULL, sizeof(*holder), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int orders[2], err;
	pid_t pid;

	if (holder == MAP_FAILED)
		out_of_memory();
	helper.shared = *result = holder;
	holder->orders = -1;
	lock_while_alive(&holder->alive);
	helper.slots = mmap(NULL, slots_size, PROT_READ | PROT_WRITE, MAP_SHARED, slots_fd, 0);
	if (helper.slots == MAP_FAILED ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, orders))
		return log_errno("cannot prepare to hold the program back");

	pid = fork();
	if (!pid)
		run_helper(&helper, orders[0], bell_fd);
	err = pid < 0 ? log_errno("cannot start the process that holds the program back") : 0;
	holder->pid = MAX(pid, 0);
	holder->orders = orders[1];
	close(orders[0]);
	munmap(helper.slots, slots_size);
	return err;
}

void holder_free(struct holder *holder)
{
	if (!holder)
		return;
	closep(&holder->orders);
	if (holder->pid) {
		kill(holder->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(holder->pid, NULL, 0));
	}
	pthread_mutex_unlock(&holder->alive);
	munmap(holder, sizeof(*holder));
}

pid_t holder_pid(const struct holder *holder)
{
	return holder->pid;
}

bool holder_holds(const struct holder *holder)
{
	return __atomic_load_n(&holder->holds, __ATOMIC_RELAXED);
}

void holder_release(struct holder *holder)
{
	__atomic_store_n(&holder->holds, false, __ATOMIC_SEQ_CST);
	send(holder->orders, "", 1, MSG_NOSIGNAL);
}

bool holder_was_refused(const struct holder *holder)
{
	return holder->refused;
}
