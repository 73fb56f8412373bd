/*
 * Disk I/O in the current folder, each kind from a function of its own. For each it prints the
 * function, "read" or "written", and the bytes. The function is "none" for what must have no stack.
 * What it dirties last is left for others to write.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static
#define CHECK(condition) ((condition) ? (void)0 : err(1, "%s", #condition))
#define BLOCK 4096
#define SIZE (32 * BLOCK)
#define DEFERRED (IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN)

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

struct ring {
	int fd;
	const volatile unsigned int *completed;
};

/* A new ring, to which a direct read has been submitted: at once, or linked to a timeout. */
static struct ring submit_read(int fd, unsigned int flags, bool linked)
{
	static const struct __kernel_timespec delay = { .tv_nsec = 10000000 };
	struct io_uring_params params = { .flags = flags };
	int ring = syscall(SYS_io_uring_setup, 2, &params), access = PROT_READ | PROT_WRITE;
	char *queue = mmap(NULL, BLOCK, access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry = mmap(NULL, BLOCK, access, MAP_SHARED, ring, IORING_OFF_SQES);
	int count = 1 + linked;

	CHECK(ring >= 0);
	if (linked)
		*entry++ = (struct io_uring_sqe){ IORING_OP_TIMEOUT, IOSQE_IO_HARDLINK,
						  .addr = (long)&delay, .len = 1 };
	*entry = (struct io_uring_sqe){ IORING_OP_READ, .fd = fd, .addr = (long)data, .len = SIZE };
	((unsigned int *)(queue + params.sq_off.array))[1] = 1;
	*(unsigned int *)(queue + params.sq_off.tail) = count;
	CHECK(syscall(SYS_io_uring_enter, ring, count, 0, 0, NULL, 0) == count);
	return (struct ring){ ring, (void *)(queue + params.cq_off.tail) };
}

static void await(struct ring ring, unsigned int count)
{
	while (*ring.completed < count)
		CHECK(!syscall(SYS_io_uring_enter, ring.fd, 0, count, IORING_ENTER_GETEVENTS, NULL,
			       0));
}

FRAME void read_uring(int fd)
{
	await(submit_read(fd, 0, false), 1);
}

/* The kernel issues a linked read while the thread is in one of these, which have no part in it. */
FRAME void spin(struct ring ring)
{
	while (*ring.completed < 2)
		;
}

FRAME void wait_in_ring(struct ring ring)
{
	await(ring, 2);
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

FRAME void write_at_depth(int fd, int depth)
{
	if (depth)
		write_at_depth(fd, depth - 1);
	else
		CHECK(write(fd, data, BLOCK) == BLOCK);
}

/* Many stacks take turns in one request. */
FRAME void write_in_turns(int fd)
{
	for (int block = 0; block < SIZE / BLOCK; block++)
		write_at_depth(fd, block % 10);
	CHECK(!sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER));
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

#define RUN(function, on, state, bytes) (function(on), printf(#function " " state " %d\n", bytes))

int main(void)
{
	int table = creat("table", 0600), twice = creat("twice", 0600);

	RUN(read_direct, cold_file("direct", O_DIRECT), "read", SIZE);
	RUN(read_buffered, cold_file("buffered", 0), "read", SIZE);
	RUN(load_mapped, cold_file("loaded", 0), "read", SIZE);
	RUN(read_aio, cold_file("aio", O_DIRECT), "read", SIZE);
	RUN(read_uring, cold_file("uring", O_DIRECT), "read", SIZE);
	RUN(spin, submit_read(cold_file("linked", O_DIRECT), 0, true), "read", 0);
	RUN(wait_in_ring, submit_read(cold_file("deferred", O_DIRECT), DEFERRED, true), "read", 0);
	printf("none read %d\n", 2 * SIZE);
	RUN(write_in_turns, creat("turns", 0600), "written", SIZE);
	RUN(write_first, twice, "written", SIZE);
	RUN(write_again, twice, "written", SIZE);
	RUN(store_mapped, open("stored", O_CREAT | O_RDWR, 0600), "written", SIZE);
	for (int i = 0; i < 20; i++) {
		RUN(write_header, table, "written", BLOCK);
		RUN(write_body, table, "written", 3 * BLOCK);
	}
	return 0;
}
