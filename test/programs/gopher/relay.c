#include <pthread.h>
#include <stddef.h>

void callback(int depth, int marks);

__attribute__((noinline)) void c_relay(int depth, int marks)
{
	callback(depth, marks);
}

static void *c_thread(void *unused)
{
	c_relay(0, 1);
	return NULL;
}

void c_start_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, c_thread, NULL);
	pthread_join(thread, NULL);
}
