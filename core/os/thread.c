#include "core/os/thread.h"

#include <signal.h>

#define STACK_SIZE (1 << 20) /* cgroup_list_threads() takes some for each level of cgroups */

int thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	pthread_attr_t attributes;
	sigset_t all;
	int err;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	err = pthread_create(thread, &attributes, run, context);
	pthread_attr_destroy(&attributes);
	return -err;
}
