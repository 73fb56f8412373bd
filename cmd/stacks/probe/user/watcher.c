#include "cmd/stacks/probe/user/watcher.h"

#include "core/base/macro.h"
#include "core/os/thread.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

int watcher_start(struct watcher *watcher, void *(*run)(void *context), void *context)
{
	int err;

	watcher->stop = eventfd(0, EFD_CLOEXEC);
	if (watcher->stop < 0)
		return -errno;
	err = thread_start(&watcher->thread, run, context);
	if (err)
		close(watcher->stop);
	watcher->running = !err;
	return err;
}

void watcher_stop(struct watcher *watcher)
{
	if (!TAKE(watcher->running, false))
		return;
	eventfd_write(watcher->stop, 1);
	pthread_join(watcher->thread, NULL);
	close(watcher->stop);
}

void watcher_be_urgent(bool urgent)
{
	sched_setscheduler(0, urgent ? SCHED_FIFO : SCHED_OTHER, &(struct sched_param){ urgent });
}
