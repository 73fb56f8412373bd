/*
 * Disk I/O in the current folder, each kind from a function of its own. For each it prints the
 * function, "read" or "written", and the bytes. What it dirties last is left for others to write.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static
#define CHECK(condition) ((condition) ? (void)0 : err(1, "%s", #condition))
#define BLOCK 4096
#define SIZE (32 * BLOCK)

static _Alignas(BLOCK) char data[SIZE];

FRAME void write_direct(int fd)
{
	CHECK(write(fd, data, SIZE) == SIZE);
}

/* A file of which nothing is cached. */
static int cold_file(const char *name, int flags)
{
	int fd = open(name, O_CREAT | O_WRONLY | O_DIRECT, 0600);

	write_direct(fd);
	printf("write_direct written %d\n", SIZE);
	close(fd);
	return open(name, O_RDONLY | flags);
}

FRAME void read_direct(int fd)
{
	CHECK(read(fd, data, SIZE) == SIZE);
}

/* Most of it comes by readahead. */
FRAME void read_buffered(int fd)
{
	for (int at = 0; at < SIZE; at += BLOCK)
		CHECK(read(fd, data, BLOCK) == BLOCK);
}

FRAME void load_mapped(int fd)
{
	const volatile char *map = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);

	for (int at = 0; at < SIZE; at += BLOCK)
		(void)map[at];
}

FRAME void read_aio(int fd)
{
	struct iocb request = { .aio_fildes = fd, .aio_buf = (long)data, .aio_nbytes = SIZE };
	aio_context_t context = 0;
	struct io_event event;

	CHECK(!syscall(SYS_io_setup, 1, &context));
	CHECK(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }) == 1);
	CHECK(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1 && event.res == SIZE);
}

FRAME void read_uring(int fd)
{
	struct io_uring_params params = {};
	int ring = syscall(SYS_io_uring_setup, 1, &params), access = PROT_READ | PROT_WRITE;
	char *queue = mmap(NULL, BLOCK, access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry = mmap(NULL, BLOCK, access, MAP_SHARED, ring, IORING_OFF_SQES);

	CHECK(ring >= 0);
	*entry = (struct io_uring_sqe){ IORING_OP_READ, .fd = fd, .addr = (long)data, .len = SIZE };
	*(unsigned int *)(queue + params.sq_off.tail) = 1;
	CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
}

FRAME void store_mapped(int fd)
{
	volatile char *map = mmap(NULL, SIZE, PROT_WRITE, MAP_SHARED, fd, 0);

	CHECK(!ftruncate(fd, SIZE));
	for (int at = 0; at < SIZE; at += BLOCK)
		map[at] = 1;
}

FRAME void write_header(int fd)
{
	CHECK(write(fd, data, BLOCK) == BLOCK);
}

FRAME void write_body(int fd)
{
	CHECK(write(fd, data, 3 * BLOCK) == 3 * BLOCK);
}

/* On a slow disk, its pages are still on their way when they are dirtied again. */
FRAME void write_first(int fd)
{
	CHECK(pwrite(fd, data, SIZE, 0) == SIZE);
	CHECK(!sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE));
}

FRAME void write_again(int fd)
{
	CHECK(pwrite(fd, data, SIZE, 0) == SIZE);
}

#define RUN(function, fd, state, bytes) (function(fd), printf(#function " " state " %d\n", bytes))

int main(void)
{
	int table = creat("table", 0600), twice = creat("twice", 0600);

	RUN(read_direct, cold_file("direct", O_DIRECT), "read", SIZE);
	RUN(read_buffered, cold_file("buffered", 0), "read", SIZE);
	RUN(load_mapped, cold_file("loaded", 0), "read", SIZE);
	RUN(read_aio, cold_file("aio", O_DIRECT), "read", SIZE);
	RUN(read_uring, cold_file("uring", O_DIRECT), "read", SIZE);
	RUN(write_first, twice, "written", SIZE);
	RUN(write_again, twice, "written", SIZE);
	RUN(store_mapped, open("stored", O_CREAT | O_RDWR, 0600), "written", SIZE);
	for (int i = 0; i < 20; i++) {
		RUN(write_header, table, "written", BLOCK);
		RUN(write_body, table, "written", 3 * BLOCK);
	}
	return 0;
}
