#include "core/event/waiter.h"

#include "core/base/log.h"

#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

/* Values from SOURCE_PROCESS on are positions in the target's list. */
enum source {
	SOURCE_STREAM,
	SOURCE_SIGNAL,
	SOURCE_READER,
	SOURCE_PROCESS
};

static int watch(struct waiter *waiter, int fd, uint32_t events, uint64_t source)
{
	struct epoll_event event = { .events = events, .data.u64 = source };

	if (epoll_ctl(waiter->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return log_errno("cannot wait for events");
	return 0;
}

/* The target's list can grow. */
static int watch_processes(struct waiter *waiter)
{
	const struct target *target = waiter->target;
	int err = 0;

	/* Closing a pidfd does not end its reports while a helper that we forked still has it. */
	for (; !err && waiter->watched < target->processes.count; waiter->watched++)
		err = watch(waiter, target->processes.items[waiter->watched].pidfd,
			    EPOLLIN | EPOLLONESHOT, SOURCE_PROCESS + waiter->watched);
	return err;
}

static int block_signals(int extra)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (extra)
		sigaddset(&signals, extra);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

int waiter_init(struct waiter *waiter, struct target *target, const struct stream *stream,
		int extra_signal)
{
	int err;

	*waiter = (struct waiter){ .target = target,
				   .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
				   .signal_fd = block_signals(extra_signal) };
	err = watch(waiter, waiter->signal_fd, EPOLLIN, SOURCE_SIGNAL);
	if (!err && stream)
		err = watch(waiter, stream_poll_fd(stream), EPOLLIN, SOURCE_STREAM);
	return err ?: watch_processes(waiter);
}

void waiter_deinit(struct waiter *waiter)
{
	if (!waiter->target)
		return;
	closep(&waiter->epoll_fd);
	closep(&waiter->signal_fd);
}

int waiter_watch_reader(struct waiter *waiter, int fd)
{
	struct stat file;

	if (fstat(fd, &file) || !S_ISFIFO(file.st_mode))
		return 0;
	return watch(waiter, fd, EPOLLERR, SOURCE_READER);
}

static void take_wake(struct waiter *waiter, uint64_t source, struct wakes *wakes)
{
	struct target *target = waiter->target;
	struct target_process *process;
	struct signalfd_siginfo info;

	if (source >= SOURCE_PROCESS) {
		process = &target->processes.items[source - SOURCE_PROCESS];
		waiter->program_ended |= process->pid == target->spawn.pid;
		target_process_ended(target, process);
	} else if (source == SOURCE_SIGNAL && read(waiter->signal_fd, &info, sizeof(info)) > 0) {
		wakes->signal = info.ssi_signo;
		wakes->signal_code = info.ssi_code;
	} else if (source == SOURCE_READER) {
		wakes->reader_gone = true;
	}
}

struct wakes waiter_wait(struct waiter *waiter, uint64_t ns)
{
	struct epoll_event ready[16];
	int timeout = TAKE(waiter->peeked, false) ? 0 : howmany(ns, NS_PER_MS);
	struct wakes wakes = {};
	int count;

	watch_processes(waiter);
	spawn_reap_siblings(&waiter->target->spawn);
	count = epoll_wait(waiter->epoll_fd, ready, ARRAY_SIZE(ready), timeout);
	for (int i = 0; i < count; i++)
		take_wake(waiter, ready[i].data.u64, &wakes);
	return wakes;
}

int waiter_program_status(struct waiter *waiter, int signal, bool lingers)
{
	struct target *target = waiter->target;
	struct pollfd sources[] = { { waiter->signal_fd, POLLIN }, { -1, POLLIN } };

	if (!target->spawn.pid)
		return 0;
	if (!waiter->program_ended && target->spawn.gate < 0 && (signal || lingers)) {
		sources[1].fd = target->processes.items[0].pidfd;
		poll(sources, ARRAY_SIZE(sources), signal ? (int)(SPAWN_GRACE_NS / NS_PER_MS) : -1);
	}
	if (waiter->program_ended || sources[1].revents)
		return spawn_wait(&target->spawn);
	return signal ? 128 + signal : 0;
}

struct wakes waiter_peek(struct waiter *waiter)
{
	struct wakes wakes = waiter_wait(waiter, 0);

	waiter->peeked = true;
	return wakes;
}
