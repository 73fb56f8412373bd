/*
 * on_dead_mount FOLDER SERVER: open and map a file that mute_server serves, silence the server, and
 * make calls that a tracer might ask the server about. Some threads stick. The main one goes on to
 * read the symlink "link", and then waits to be killed.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define THREADS 20

static const char *folder;

static void *look_up(void *number)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/%ld/file", folder, (long)number);
	(void)access(path, F_OK);
	return NULL;
}

static void *open_by_mapped_name(void *name)
{
	open(name, O_RDONLY);
	return NULL;
}

int main(int argc, char **argv)
{
	char path[256], *pages;
	pthread_t thread;
	int fd;

	folder = argv[1];
	snprintf(path, sizeof(path), "%s/named (deleted)", folder);
	fd = open(path, O_RDONLY);
	pages = mmap(NULL, THREADS << 12, PROT_READ, MAP_PRIVATE, fd, 0);
	kill(strtol(argv[2], NULL, 10), SIGUSR1);
	usleep(100000);
	for (long i = 0; i < THREADS; i++) {
		write(-1, pages + (i << 12), 10);
		lseek(fd, i, SEEK_SET);
		send(fd, "0123456789abcdef0123", 20, 0);
		pthread_create(&thread, NULL, look_up, (void *)i);
	}
	pthread_create(&thread, NULL, open_by_mapped_name, pages);
	usleep(300000);
	munmap(mmap(NULL, 1 << 12, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 12);
	(void)access("link", R_OK);
	pause();
}
