#include "cmd/syscalls/watchdog.h"

#include "core/base/clock.h"
#include "core/base/stall.h"
#include "core/os/thread.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>

/* Longer than the main thread's own waits; and, once no task is held, than those of a slow disk. */
#define STUCK_SECONDS 3
#define RELAXED_SECONDS 60

static struct {
	clockid_t cpu_clock; /* of the main thread */
	uint64_t deadline;
	sigset_t signals;     /* that end the trace */
	pthread_mutex_t lock; /* never released once the watchdog has given up */
	int timeout;	      /* in seconds */
} watch = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool is_to_end(void)
{
	sigset_t pending;

	sigpending(&pending);
	sigandset(&pending, &pending, &watch.signals);
	return !sigisemptyset(&pending) || stall_is_ending() ||
	       clock_ns(CLOCK_MONOTONIC) >= watch.deadline;
}

/* It uses no stream of libc's, whose lock the main thread may be holding. */
static void *keep_watch(void *context)
{
	struct engine *engine = context;
	static const char message[] =
		"ktrace: stuck on a file system that does not answer, so the trace ends here and "
		"its last lines are lost.\n";
	uint64_t used = 0;

	for (int stuck = 0;; sleep(1)) {
		uint64_t before = TAKE(used, clock_ns(watch.cpu_clock));

		stuck = used == before && is_to_end() ? stuck + 1 : 0;
		pthread_mutex_lock(&watch.lock);
		if (stuck >= watch.timeout)
			break;
		pthread_mutex_unlock(&watch.lock);
	}
	/* Our exit would do this, but a thread on a frozen file system outlasts even that. */
	if (engine->detach && watch.timeout == STUCK_SECONDS)
		engine->detach(engine);
	if (poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, 0) > 0)
		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(1);
}

void watchdog_start(const struct sys_settings *settings, struct engine *engine)
{
	uint64_t duration = settings->common.duration;
	pthread_t thread;

	watch.timeout = STUCK_SECONDS;
	watch.deadline = duration ? clock_ns(CLOCK_MONOTONIC) + duration : UINT64_MAX;
	if (sys_signal_ends_trace(settings, SI_USER))
		watch.signals = engine->session->signals;
	sigdelset(&watch.signals, SIGCHLD);
	sigdelset(&watch.signals, SIGUSR1);
	pthread_getcpuclockid(pthread_self(), &watch.cpu_clock);
	if (!thread_start(&thread, keep_watch, engine))
		pthread_detach(thread);
}

static void set_timeout(int seconds)
{
	pthread_mutex_lock(&watch.lock);
	watch.timeout = seconds;
	pthread_mutex_unlock(&watch.lock);
}

void watchdog_relax(void)
{
	set_timeout(RELAXED_SECONDS);
}

void watchdog_stop(void)
{
	set_timeout(INT_MAX);
}
