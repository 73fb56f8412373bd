/* Threads that work beside the main one. */
#pragma once

#include <pthread.h>

/* With a small stack, and every signal blocked. Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *context);
