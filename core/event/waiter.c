#include "core/event/waiter.h"

#include "core/base/clock.h"
#include "core/base/log.h"

#include <sys/epoll.h>
#include <sys/signalfd.h>

/* Values from TAG_PROCESS on are positions in the target's list. */
enum tag {
	TAG_STREAM,
	TAG_SIGNAL,
	TAG_PROCESS
};

void waiter_init(struct waiter *waiter, struct target *target, const sigset_t *signals)
{
	struct sigaction hangup;

	*waiter = (struct waiter){ target, *signals, .epoll_fd = -1, .signal_fd = -1 };
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler == SIG_IGN)
		sigdelset(&waiter->signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &waiter->signals, NULL);
}

void waiter_deinit(struct waiter *waiter)
{
	if (!waiter->target)
		return;
	closep(&waiter->epoll_fd);
	closep(&waiter->signal_fd);
}

static int add(const struct waiter *waiter, int fd, uint32_t events, uint64_t tag)
{
	struct epoll_event event = { .events = events, .data.u64 = tag };

	if (epoll_ctl(waiter->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return log_errno("cannot wait for events");
	return 0;
}

static int watch(struct waiter *waiter, int fd, uint32_t events, uint64_t tag)
{
	int err = 0;

	if (waiter->epoll_fd < 0) {
		waiter->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
		waiter->signal_fd = signalfd(-1, &waiter->signals, SFD_CLOEXEC | SFD_NONBLOCK);
		err = add(waiter, waiter->signal_fd, EPOLLIN, TAG_SIGNAL);
	}
	return err ?: add(waiter, fd, events, tag);
}

int waiter_watch(struct waiter *waiter, int fd)
{
	return watch(waiter, fd, EPOLLIN, TAG_STREAM);
}

int waiter_watch_processes(struct waiter *waiter)
{
	const struct target *target = waiter->target;
	int err = 0;

	/* Closing a pidfd does not end its reports while a helper that we forked still has it. */
	for (; !err && !target->rules.ptraced && waiter->watched < target->processes.count;
	     waiter->watched++)
		err = watch(waiter, target->processes.items[waiter->watched].pidfd,
			    EPOLLIN | EPOLLONESHOT, TAG_PROCESS + waiter->watched);
	return err;
}

static struct wakeup take_signal(const struct waiter *waiter, uint64_t ns)
{
	const struct timespec limit = { ns / NS_PER_SEC, ns % NS_PER_SEC };
	siginfo_t info;
	int signal = sigtimedwait(&waiter->signals, &info, &limit);

	return signal < 0 || signal == SIGCHLD ? (struct wakeup){} :
						 (struct wakeup){ signal, info.si_code };
}

struct wakeup waiter_wait(struct waiter *waiter, uint64_t ns)
{
	struct target *target = waiter->target;
	struct epoll_event ready[16];
	struct wakeup wakeup = {};
	int count;

	if (TAKE(waiter->peeked, false))
		ns = 0;
	waiter_watch_processes(waiter);
	/* A ptracer collects its children itself. */
	if (!target->rules.ptraced)
		spawn_reap_siblings(&target->spawn);
	/* One call in place of two, and a timeout that is finer than a millisecond. */
	if (waiter->epoll_fd < 0)
		return take_signal(waiter, ns);

	count = epoll_wait(waiter->epoll_fd, ready, ARRAY_SIZE(ready), howmany(ns, NS_PER_MS));
	for (int i = 0; i < count; i++) {
		uint64_t tag = ready[i].data.u64;

		if (tag == TAG_SIGNAL) {
			wakeup = take_signal(waiter, 0);
		} else if (tag >= TAG_PROCESS) {
			struct target_process *process =
				&target->processes.items[tag - TAG_PROCESS];

			waiter->program_ended |= process->pid == target->spawn.pid;
			target_process_ended(target, process);
		}
	}
	return wakeup;
}

struct wakeup waiter_peek(struct waiter *waiter)
{
	struct wakeup wakeup = waiter_wait(waiter, 0);

	waiter->peeked = true;
	return wakeup;
}
