#include "core/event/maps.h"

#include "core/base/alloc.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>

#define BATCH 4096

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

static int lookup_batch(int fd, void *from, void *next, void *keys, void *values, uint32_t *count)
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

int map_delete_batch(int fd, const void *keys, uint32_t count)
{
	_cleanup_(share_cpu) __attribute__((unused)) int policy = keep_cpu();

	return bpf_map_delete_batch(fd, keys, &count, NULL);
}

int map_for_each(int fd, size_t key_size, size_t value_size,
		 void (*visit)(void *context, const void *key, const void *value), void *context)
{
	_cleanup_(freep) char *keys = xcalloc(BATCH, key_size),
			      *values = xcalloc(BATCH, value_size);
	uint32_t cursor, *from = NULL;

	for (int err = 0; !err; from = &cursor) {
		uint32_t count = BATCH;

		err = lookup_batch(fd, from, &cursor, keys, values, &count);
		if (err && err != -ENOENT)
			return err;
		for (uint32_t i = 0; i < count; i++)
			visit(context, keys + i * key_size, values + i * value_size);
	}
	return 0;
}
