#include "cmd/stacks/idle.h"

#include "cmd/stacks/probe/pattern.h"
#include "cmd/stacks/standard.h"

/* Where a thread sleeps until there is work. With -K or -U, only one of the lists can match. */
static const char *const idle_in_kernel[] = {
	"kthread",
	"kthreadd",
	"io_wq_worker",
	"ep_poll*",
	"do_epoll_wait",
	"do_sys_poll",
	"*core_sys_select",
	"inet_csk_accept",
	"unix_accept",
	"do_sigtimedwait*",
	"sigsuspend*",
	"*_sys_pause",
	NULL,
};
static const char *const idle_in_user[] = {
	"epoll_wait",
	"epoll_pwait*",
	"poll",
	"ppoll",
	"select",
	"pselect",
	"__*select64",
	"__ppoll64",
	"__sigtimedwait64",
	"accept",
	"accept4",
	"sigwait",
	"sigtimedwait",
	"sigwaitinfo",
	"sigsuspend",
	"pause",
	"runtime.netpoll",
	"runtime.notesleep",
	"runtime.notetsleep*",
	"runtime.sysmon",
	"std::*::Condvar::wait*",
	"std::thread::park*",
	/* HotSpot's collector and signal thread, and the launcher. */
	"PosixSemaphore::wait*",
	"CallJavaMainInNewThread",
	NULL,
};

static const char *const conditions[] = { "pthread_cond_*wait", "__pthread_cond_*wait64", NULL };
/* PostgreSQL, for one, waits for its locks in epoll too. */
static const char *const locks[] = { "*Lock*", NULL };

/* Wildcards. Python's names have their class only from 3.11. */
struct method_pattern {
	const char *name, *file;
};

static const struct method_pattern idle_methods[] = {
	{ "*wait", "*/threading.py" },
	{ "*get", "*/queue.py" },
	{ "*get", "*/multiprocessing/queues.py" },
	{ "_worker", "*/concurrent/futures/thread.py" },
	{ "*_handle_*", "*/multiprocessing/pool.py" },
	{ "java.lang.Object.wait*" },
	{ "java.lang.ref.Reference.waitForReferencePendingList" },
	{ "java.util.concurrent.locks.*ConditionObject.await*" },
	{ "java.util.concurrent.*Queue.take" },
	{ "java.util.concurrent.*Queue.poll" },
	{ "java.util.concurrent.ForkJoinPool.awaitWork" },
	{},
};

/* What is built on those, or runs inside them, and yet waits for another thread's work. */
static const struct method_pattern busy_methods[] = {
	{ "*acquire", "*/threading.py" },
	{ "*put", "*/queue.py" },
	{ "*join", "*/queue.py" },
	{ "*", "*/concurrent/futures/_base.py" },
	{ "*run", "*/concurrent/futures/thread.py" },
	{ "ApplyResult.*", "*/multiprocessing/pool.py" },
	{ "java.lang.Thread.join" },
	{ "java.lang.Process*.waitFor" },
	{ "java.util.concurrent.locks.*Synchronizer.acquire*" },
	{ "java.util.concurrent.*Queue.put" },
	{},
};

/* Python's and Java's frames do not count. */
static bool has_any(const framevec *frames, const char *const *wildcards)
{
	for (; *wildcards; wildcards++)
		vec_for_each(frame, frames)
			if (frame->name && !frame_is_method(frame) &&
			    wildcard_matches(*wildcards, frame->name))
				return true;
	return false;
}

static bool method_matches(const struct frame *frame, const struct method_pattern *patterns)
{
	for (; patterns->name; patterns++)
		if (wildcard_matches(patterns->name, frame->name) &&
		    wildcard_matches(patterns->file ?: "*", frame->object ?: ""))
			return true;
	return false;
}

/*
 * Python waits for its GIL, and Java for everything, in a condition variable. So there, what counts
 * is which part of the standard library the application has called.
 */
static bool waits_for_notice(const framevec *frames)
{
	bool in_condition = has_any(frames, conditions), has_methods = false, idle = false;

	vec_for_each(frame, frames) {
		if (!frame_is_method(frame))
			continue;
		has_methods = true;
		if (frame->language == LANGUAGE_PYTHON && in_condition)
			return false;
		if (!frame_is_standard(frame))
			break;
		if (method_matches(frame, busy_methods))
			return false;
		idle = idle || method_matches(frame, idle_methods);
	}
	return has_methods ? idle : in_condition;
}

/* With -U, a kernel thread is known by having no stack. */
bool sample_is_idle(const struct profile_sample *sample)
{
	const struct stack *stack = &sample->stack;

	return sample->key.state == STATE_SLEEPING && !has_any(&stack->user, locks) &&
	       (stack->truncated == stack_none || has_any(&stack->kernel, idle_in_kernel) ||
		has_any(&stack->user, idle_in_user) || waits_for_notice(&stack->user));
}
