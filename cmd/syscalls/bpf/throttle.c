#include "cmd/syscalls/bpf/throttle.h"

#include "bpf/lib/kernel_limits.h"
#include "bpf/syscalls/syscalls.h"
#include "cmd/syscalls/task/tracee.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/names.h"
#include "core/event/loader.h"
#include "core/os/procfs.h"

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
#include <sys/syscall.h>
#include <sys/wait.h>

/* While tasks are held, how often to look for ktrace's death, and for a stop that is due. */
#define WATCH_MS 50
#define RETRY_MS 1
/* At the end, how long a thread that is to be restarted may take to stop. */
#define EXIT_WAIT_MS 100

enum half {
	LOWER,
	UPPER,
	HALVES
};

struct cpus {
	cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
};

/* In memory that both processes share. */
struct throttler {
	pid_t pid;
	/* A byte on a socket releases its tasks; its closing ends the throttler. */
	int control[HALVES];
	bool has_tasks;
	const char *_Atomic remedy;
	/*
	 * Locked by ktrace. When it is killed the kernel gives this up first, and the socket only
	 * after the probes and buffers, which can take seconds on a busy machine.
	 */
	pthread_mutex_t alive;
};

/* One thread of the helper process. */
struct helper {
	struct throttler *shared;
	struct throttle_slot *slots;
	unsigned int slot_count;
	struct cpus cpus;
	int control, wakeups; /* a socket from ktrace, and a ring buffer from BPF */
	pidvec held;
	pidvec restarting; /* to be let go as soon as they have stopped */
	bool releasing;
};

/* Ours, which leaves out isolated CPUs. If that is just one, then all those of our cpuset. */
static struct cpus choose_cpus(void)
{
	struct cpus given, allowed;

	sched_getaffinity(0, sizeof(given), given.sets);
	if (CPU_COUNT_S(sizeof(given), given.sets) > 1)
		return given;
	memset(&allowed, 0xff, sizeof(allowed));
	sched_setaffinity(0, sizeof(allowed), allowed.sets);
	sched_getaffinity(0, sizeof(allowed), allowed.sets);
	sched_setaffinity(0, sizeof(given), given.sets);
	return allowed;
}

static struct cpus half_of(struct cpus cpus, enum half half, unsigned int upper_cpus)
{
	for (unsigned int cpu = 0; cpu < CPUS_MAX; cpu++)
		if (half != (cpu < upper_cpus ? LOWER : UPPER))
			CPU_CLR_S(cpu, sizeof(cpus), cpus.sets);
	return cpus;
}

unsigned int throttler_upper_cpus(void)
{
	struct cpus allowed = choose_cpus();
	unsigned int lower, cpu;

	lower = CPU_COUNT_S(sizeof(allowed), allowed.sets) / 2;
	for (cpu = 0; lower; cpu++)
		lower -= CPU_ISSET_S(cpu, sizeof(allowed), allowed.sets);
	return cpu;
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

static bool swap_word(struct throttle_slot *slot, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&slot->word, &from, to, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

/* A task whose slot is claimed waits at the exit of its call, unless we take very long. */
static void serve_request(struct helper *helper, struct throttle_slot *slot, bool restart)
{
	uint32_t word = __atomic_load_n(&slot->word, __ATOMIC_RELAXED);
	pid_t tid = word & ~SLOT_WAITING;
	bool seized, in_time;

	if (!(word & SLOT_WAITING) || !swap_word(slot, word, tid | SLOT_CLAIMED))
		return;
	seized = !ptrace(PTRACE_SEIZE, tid, 0, 0) && !ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	if (!seized && !restart && errno == EPERM)
		helper->shared->remedy = "Holding a program back needs the right to ptrace it. "
					 "Run as root, or raise --buffer-size.";
	in_time = swap_word(slot, tid | SLOT_CLAIMED, seized && restart ? tid : 0);
	if (seized && (restart || !in_time)) {
		vec_push(&helper->restarting, tid);
	} else if (seized) {
		vec_push(&helper->held, tid);
		helper->releasing = false;
		__atomic_store_n(&helper->shared->has_tasks, true, __ATOMIC_SEQ_CST);
	}
}

/* The slots say what is wanted. */
static int discard_wakeup(void *context, void *data, size_t size)
{
	return 0;
}

/* Returns false if the task is still ours, because it has yet to reach its stop. */
static bool let_go(pid_t tid, bool restart)
{
	siginfo_t info;

	if (!ptrace(PTRACE_GETSIGINFO, tid, 0, &info)) {
		/* A signal that got in before our stop is passed on. */
		int signal = info.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_signo;

		if (restart && (!signal || signals_of(tid).ignored & signal_bit(signal)) &&
		    tracee_can_restart(tid) && !arch_seems_back_from_handler(tid))
			arch_restart_call(tid);
		if (!ptrace(PTRACE_DETACH, tid, 0, signal))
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

static void close_all_but(const struct helper *helpers)
{
	int highest = 0;

	for (enum half half = 0; half < HALVES; half++)
		highest = MAX(highest, MAX(helpers[half].control, helpers[half].wakeups));
	for (int fd = 0; fd < highest; fd++)
		if (fd != helpers[LOWER].control && fd != helpers[LOWER].wakeups &&
		    fd != helpers[UPPER].control && fd != helpers[UPPER].wakeups)
			close(fd);
	closefrom(highest + 1);
}

/* Keep none of ktrace's output, probes or buffers alive, and stay out of its job control. */
static void become_helper(const struct helper *helpers)
{
	sigset_t signals;

	close_all_but(helpers);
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

static void serve_requests(struct helper *helper, unsigned int slot_count)
{
	uint64_t deadline;

	for (unsigned int i = 0; i < slot_count; i++)
		serve_request(helper, &helper->slots[i], i < RESTART_SLOTS);
	/* The other thread may be seizing a task that has given up, and is next on this CPU. */
	deadline = clock_ns(CLOCK_MONOTONIC) + THROTTLER_TIMEOUT_NS;
	for (unsigned int i = 0; i < RESTART_SLOTS; i++)
		while (__atomic_load_n(&helper->slots[i].word, __ATOMIC_RELAXED) & SLOT_CLAIMED &&
		       clock_ns(CLOCK_MONOTONIC) < deadline)
			;
}

static bool ktrace_is_alive(struct throttler *shared)
{
	int err = pthread_mutex_trylock(&shared->alive);

	/* For the other thread to find. */
	if (!err || err == EOWNERDEAD)
		pthread_mutex_unlock(&shared->alive);
	return err == EBUSY;
}

/* The kernel would let all go as we exit, but restart nothing. */
static void release_at_exit(struct helper *helper)
{
	for (int waited = 0; waited < EXIT_WAIT_MS; waited += RETRY_MS) {
		bool held = let_all_go(&helper->held, false);

		serve_requests(helper, RESTART_SLOTS);
		if (!let_all_go(&helper->restarting, true) && !held)
			return;
		poll(NULL, 0, RETRY_MS);
	}
}

static void *serve(void *context)
{
	struct helper *helper = context;
	struct pollfd waits[] = { { helper->control, POLLIN }, { helper->wakeups, POLLIN } };
	struct ring_buffer *ring = ring_buffer__new(helper->wakeups, discard_wakeup, NULL, NULL);
	char bytes[64];

	sched_setaffinity(0, sizeof(helper->cpus), helper->cpus.sets);
	while (ring && ktrace_is_alive(helper->shared)) {
		bool due = helper->releasing || helper->restarting.count;
		int timeout = due ? RETRY_MS : helper->held.count ? WATCH_MS : -1;

		if (poll(waits, ARRAY_SIZE(waits), timeout) < 0)
			continue;
		if (waits[0].revents && read(helper->control, bytes, sizeof(bytes)) <= 0)
			break;
		if (waits[0].revents || helper->releasing)
			helper->releasing = let_all_go(&helper->held, false);
		if (ring_buffer__consume(ring))
			serve_requests(helper, helper->slot_count);
		let_all_go(&helper->restarting, true);
	}
	release_at_exit(helper);
	return NULL;
}

_Noreturn static void run_helpers(struct helper *helpers)
{
	bool both = CPU_COUNT_S(sizeof(struct cpus), helpers[LOWER].cpus.sets);
	pthread_t lower;

	become_helper(helpers);
	if (both && pthread_create(&lower, NULL, serve, &helpers[LOWER])) {
		both = false;
		helpers->shared->remedy = "The helper that holds the program back could not start "
					  "a thread. Raise the limit on processes.";
	}
	serve(&helpers[UPPER]);
	if (both)
		pthread_join(lower, NULL);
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

int throttler_start(struct throttler **result, struct bpf_object *obj, unsigned int upper_cpus)
{
	static const char *const wakeups[HALVES] = { "wakeups_lower", "wakeups_upper" };
	unsigned int slot_count = RESTART_SLOTS + libbpf_num_possible_cpus();
	size_t slots_size = slot_count * sizeof(struct throttle_slot);
	struct throttle_slot *slots = loader_map_memory(obj, "throttle_slots", slots_size);
	struct throttler *throttler = mmap(NULL, sizeof(*throttler), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct cpus cpus = choose_cpus();
	struct helper helpers[HALVES];
	bool ready = slots;
	int err;
	pid_t pid;

	if (throttler == MAP_FAILED)
		out_of_memory();
	*result = throttler;
	lock_while_alive(&throttler->alive);
	for (enum half half = 0; half < HALVES; half++) {
		int ends[2] = { -1, -1 };

		ready = ready &&
			!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends);
		throttler->control[half] = ends[1];
		helpers[half] = (struct helper){
			.shared = throttler,
			.slots = slots,
			.slot_count = slot_count,
			.cpus = half_of(cpus, half, upper_cpus),
			.control = ends[0],
			.wakeups = bpf_object__find_map_fd_by_name(obj, wakeups[half]),
		};
	}

	pid = ready ? fork() : -1;
	if (!pid)
		run_helpers(helpers);
	err = pid < 0 ? log_errno("cannot start the process that holds the program back") : 0;
	throttler->pid = MAX(pid, 0);
	for (enum half half = 0; half < HALVES; half++)
		closep(&helpers[half].control);
	if (slots)
		munmap(slots, slots_size);
	return err;
}

void throttler_stop(const struct throttler *throttler)
{
	if (!throttler)
		return;
	/* Closing is not enough: the helper that reads files may have a copy. */
	for (enum half half = 0; half < HALVES; half++)
		shutdown(throttler->control[half], SHUT_RDWR);
	if (throttler->pid) {
		_cleanup_(closep) int pidfd = syscall(SYS_pidfd_open, throttler->pid, 0);

		poll(&(struct pollfd){ pidfd, POLLIN }, 1, 2 * EXIT_WAIT_MS);
		kill(throttler->pid, SIGKILL);
	}
}

void throttler_free(struct throttler *throttler)
{
	if (!throttler)
		return;
	throttler_stop(throttler);
	for (enum half half = 0; half < HALVES; half++)
		closep(&throttler->control[half]);
	if (throttler->pid)
		TEMP_FAILURE_RETRY(waitpid(throttler->pid, NULL, 0));
	pthread_mutex_unlock(&throttler->alive);
	munmap(throttler, sizeof(*throttler));
}

pid_t throttler_pid(const struct throttler *throttler)
{
	return throttler->pid;
}

bool throttler_has_tasks(const struct throttler *throttler)
{
	return __atomic_load_n(&throttler->has_tasks, __ATOMIC_RELAXED);
}

void throttler_release(struct throttler *throttler)
{
	__atomic_store_n(&throttler->has_tasks, false, __ATOMIC_SEQ_CST);
	for (enum half half = 0; half < HALVES; half++)
		send(throttler->control[half], "", 1, MSG_NOSIGNAL);
}

const char *throttler_remedy(const struct throttler *throttler)
{
	return throttler->remedy;
}
