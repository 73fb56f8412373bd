/* disk_user WHAT ARG...: what the tests do to files and disks, and dd cannot. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/blkpg.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE 4096
#define SIZE (256 * PAGE)

#define CHECK(call)                          \
	({                                   \
		long result_ = (long)(call); \
		if (result_ == -1)           \
			err(1, "%s", #call); \
		result_;                     \
	})

static _Alignas(PAGE) char buffer[SIZE];

static int create(const char *path, int flags)
{
	return CHECK(open(path, O_RDWR | O_CREAT | flags, 0644));
}

static char *map(int fd, size_t size, off_t offset)
{
	return (char *)CHECK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset));
}

/* `count` direct reads of a page, all in flight at once. */
static void read_by_aio(int fd, long count)
{
	aio_context_t context = 0;

	CHECK(syscall(SYS_io_setup, count, &context));
	for (long i = 0; i < count; i++) {
		struct iocb request = { .aio_lio_opcode = IOCB_CMD_PREAD,
					.aio_fildes = fd,
					.aio_buf = (long)buffer,
					.aio_nbytes = PAGE,
					.aio_offset = 2 * i * PAGE };

		CHECK(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }));
	}
	CHECK(syscall(SYS_io_destroy, context));
}

/* One read, handed to a worker thread of the kernel's making. */
static void read_by_uring(int fd)
{
	struct io_uring_params params = {};
	int ring = CHECK(syscall(SYS_io_uring_setup, 1, &params));
	char *queue = map(ring, params.sq_off.array + sizeof(int), IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry = (void *)map(ring, sizeof(*entry), IORING_OFF_SQES);

	*entry = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
					.flags = IOSQE_ASYNC,
					.fd = fd,
					.addr = (long)buffer,
					.len = PAGE };
	*(int *)(queue + params.sq_off.tail) = 1;
	CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
}

/* Tells the kernel alone: the tests overwrite any table on the disk. */
static void add_partition(int disk, int number, long long start, long long sectors)
{
	struct blkpg_partition part = { .pno = number,
					.start = start * 512,
					.length = sectors * 512 };
	struct blkpg_ioctl_arg request = { .op = BLKPG_ADD_PARTITION,
					   .datalen = sizeof(part),
					   .data = &part };

	CHECK(ioctl(disk, BLKPG, &request));
}

int main(int argc, char **argv)
{
	const char *what = argc > 2 ? argv[1] : "", *path = argv[2];
	long count = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	char name[PAGE];
	int fd;

	if (!strcmp(what, "mapped")) {
		CHECK(ftruncate(fd = create(path, 0), SIZE));
		memset(map(fd, SIZE, 0), 1, SIZE);
	} else if (!strcmp(what, "deleted")) {
		CHECK(write(fd = create(path, 0), buffer, SIZE));
		CHECK(unlink(path));
		CHECK(fsync(fd));
	} else if (!strcmp(what, "direct-from-map")) { /* TO FROM */
		CHECK(write(create(path, O_DIRECT), map(create(argv[3], 0), SIZE, 0), SIZE));
	} else if (!strcmp(what, "aio")) {
		read_by_aio(create(path, O_DIRECT), count);
	} else if (!strcmp(what, "uring")) {
		read_by_uring(create(path, O_DIRECT));
	} else if (!strcmp(what, "files")) { /* PREFIX COUNT */
		for (long i = 0; i < count; i++) {
			snprintf(name, sizeof(name), "%s%ld", path, i);
			CHECK(write(fd = create(name, 0), buffer, PAGE));
			close(fd);
		}
	} else if (!strcmp(what, "scatter")) { /* FILE COUNT: a page every 128 KiB */
		fd = create(path, 0);
		for (long i = 0; i < count; i++)
			CHECK(pwrite(fd, buffer, PAGE, i * 32 * PAGE));
	} else if (!strcmp(what, "partition")) { /* DISK NUMBER START SECTORS */
		add_partition(create(path, 0), count, strtol(argv[4], NULL, 10),
			      strtol(argv[5], NULL, 10));
	} else {
		errx(2, "unknown use");
	}
	return 0;
}
