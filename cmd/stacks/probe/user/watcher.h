/* A thread that answers the kernel side at once, whatever the main one is waiting for. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Zero is not running. */
struct watcher {
	pthread_t thread;
	int stop; /* becomes readable when the thread is to return */
	bool running;
};

/* The thread takes no signals. Does not log. */
int watcher_start(struct watcher *watcher, void *(*run)(void *context), void *context);
void watcher_stop(struct watcher *watcher);
/* In the thread: run ahead of all ordinary tasks, or no longer. */
void watcher_be_urgent(bool urgent);
