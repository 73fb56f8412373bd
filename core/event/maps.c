#include "core/event/maps.h"

#include "core/base/macro.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>

/* Returns the policy to go back to, or -1 if it is real-time already or may not be. */
static int keep_cpu(void)
{
	int policy = sched_getscheduler(0), plain = policy & ~SCHED_RESET_ON_FORK;

	if (plain != SCHED_OTHER && plain != SCHED_BATCH && plain != SCHED_IDLE)
		return -1;
	return sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) ? -1 : policy;
}

static void share_cpu(const int *policy)
{
	int saved = errno;

	if (*policy >= 0)
		sched_setscheduler(0, *policy, &(struct sched_param){});
	errno = saved;
}

int map_lookup(int fd, const void *key, void *value)
{
	_cleanup_(share_cpu) __attribute__((unused)) int policy = keep_cpu();

	return bpf_map_lookup_elem(fd, key, value);
}

int map_lookup_batch(int fd, void *from, void *next, void *keys, void *values, uint32_t *count)
{
	_cleanup_(share_cpu) __attribute__((unused)) int policy = keep_cpu();

	return bpf_map_lookup_batch(fd, from, next, keys, values, count, NULL);
}

int map_update(int fd, const void *key, const void *value, uint64_t flags)
{
	_cleanup_(share_cpu) __attribute__((unused)) int policy = keep_cpu();

	return bpf_map_update_elem(fd, key, value, flags);
}

int map_delete(int fd, const void *key)
{
	_cleanup_(share_cpu) __attribute__((unused)) int policy = keep_cpu();

	return bpf_map_delete_elem(fd, key);
}
