/*
 * ring_user SCENE...: io_uring operations of every kind, in the current folder. Each has a
 * user_data of its own, and each CQE is printed as "USER_DATA RES".
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ENTRIES 8
#define AT(pointer) ((uintptr_t)(pointer))
#define PUSH(op, ...) push((struct io_uring_sqe){ .opcode = IORING_OP_##op, __VA_ARGS__ })
#define DO(op, ...) (PUSH(op, __VA_ARGS__), reap(1))

static struct io_uring_params params;
static struct io_uring_sqe *sqes;
static char *rings;
/* On a page of its own, since one that a file backs cannot be registered. */
static char buffer[4][64] __attribute__((aligned(4096)));
static int ring, unsubmitted;
static uint64_t user_data;

static void *map(size_t size, off_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);
}

static void open_ring(unsigned int flags)
{
	params = (struct io_uring_params){ .flags = flags };
	ring = syscall(SYS_io_uring_setup, ENTRIES, &params);
	if (ring < 0)
		err(77, "io_uring_setup");
	rings = map(params.sq_off.array + ENTRIES * sizeof(uint32_t), IORING_OFF_SQ_RING);
	sqes = map(ENTRIES * sizeof(*sqes), IORING_OFF_SQES);
}

static uint32_t *word(uint32_t offset)
{
	return (uint32_t *)(rings + offset);
}

static void enrol(unsigned int what, const void *list, unsigned int count)
{
	if (syscall(SYS_io_uring_register, ring, what, list, count))
		err(1, "io_uring_register %u", what);
}

/* The SQEs are used in reverse, so that the array matters. */
static void push(struct io_uring_sqe sqe)
{
	uint32_t tail = *word(params.sq_off.tail), index = ENTRIES - 1 - tail % ENTRIES;

	sqe.user_data = ++user_data;
	sqes[index] = sqe;
	word(params.sq_off.array)[tail % ENTRIES] = index;
	__atomic_store_n(word(params.sq_off.tail), tail + 1, __ATOMIC_RELEASE);
	unsubmitted++;
}

static void enter(int wanted)
{
	int flags = IORING_ENTER_SQ_WAKEUP | IORING_ENTER_GETEVENTS;
	int taken = syscall(SYS_io_uring_enter, ring, unsubmitted, wanted, flags, NULL, 0);

	unsubmitted -= taken > 0 ? taken : 0;
}

/* Returns the last result. */
static int reap(int count)
{
	struct io_uring_cqe *cqes = (void *)word(params.cq_off.cqes);
	uint32_t *head = word(params.cq_off.head);
	int res = 0;

	while (count--) {
		while (*head == __atomic_load_n(word(params.cq_off.tail), __ATOMIC_ACQUIRE))
			enter(1);
		res = cqes[*head % params.cq_entries].res;
		if (!(cqes[*head % params.cq_entries].flags & IORING_CQE_F_NOTIF))
			printf("%llu %d\n", cqes[*head % params.cq_entries].user_data, res);
		__atomic_store_n(head, *head + 1, __ATOMIC_RELEASE);
	}
	return res;
}

static void files(void)
{
	struct iovec vector[] = { { buffer[0], 2 }, { buffer[1], 3 } };
	struct statx status;
	int fd;

	DO(OPENAT, .fd = AT_FDCWD, .addr = AT("/nonexistent/ring.conf"));
	fd = DO(OPENAT, .fd = AT_FDCWD, .addr = AT("data"), .open_flags = O_RDWR | O_CREAT,
		.len = 0600);
	DO(WRITE, .fd = fd, .addr = AT("hello"), .len = 5, .off = -1);
	DO(WRITE, .fd = fd, .addr = AT("world"), .len = 5, .off = 1ULL << 32);
	DO(READ, .fd = fd, .addr = AT(buffer), .len = 4, .off = 1, .flags = IOSQE_ASYNC);
	DO(READV, .fd = fd, .addr = AT(vector), .len = 2);
	DO(WRITEV, .fd = fd, .addr = AT(vector), .len = 2, .off = 5, .rw_flags = RWF_DSYNC);
	DO(FSYNC, .fd = fd, .fsync_flags = IORING_FSYNC_DATASYNC);
	DO(STATX, .fd = AT_FDCWD, .addr = AT("missing"), .len = STATX_SIZE, .off = AT(&status));
	DO(CLOSE, .fd = fd);
	DO(MKDIRAT, .fd = AT_FDCWD, .addr = AT("old"), .len = 0700);
	DO(RENAMEAT, .fd = AT_FDCWD, .addr = AT("old"), .len = AT_FDCWD, .off = AT("new"));
	DO(UNLINKAT, .fd = AT_FDCWD, .addr = AT("new"), .unlink_flags = AT_REMOVEDIR);
}

static void sockets(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) }, peer;
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0), client, accepted;
	struct msghdr message = { .msg_iov = &(struct iovec){ buffer, 9 }, .msg_iovlen = 1 };

	if (bind(server, (void *)&address, size) || getsockname(server, (void *)&address, &size))
		err(1, "bind");
	client = DO(SOCKET, .fd = AF_INET, .off = SOCK_STREAM);
	DO(CONNECT, .fd = client, .addr = AT(&address), .off = size);
	listen(server, 1);
	client = socket(AF_INET, SOCK_STREAM, 0);
	DO(CONNECT, .fd = client, .addr = AT(&address), .off = size);
	accepted = DO(ACCEPT, .fd = server, .addr = AT(&peer), .off = AT(&size),
		      .accept_flags = SOCK_CLOEXEC);
	DO(SEND, .fd = client, .addr = AT("ping"), .len = 4);
	DO(RECV, .fd = accepted, .addr = AT(buffer), .len = 9);
	PUSH(SEND_ZC, .fd = client, .addr = AT("pong"), .len = 4);
	reap(2);
	DO(RECVMSG, .fd = accepted, .addr = AT(&message));
	DO(SHUTDOWN, .fd = client, .len = SHUT_WR);
}

static void waits(void)
{
	struct __kernel_timespec time = { .tv_nsec = 60000000 }, instant = { .tv_nsec = 1000 };
	int ends[2];

	if (pipe(ends))
		err(1, "pipe");
	DO(TIMEOUT, .addr = AT(&time), .len = 1);
	PUSH(READ, .fd = ends[0], .addr = AT(buffer), .len = 1, .flags = IOSQE_IO_LINK);
	PUSH(LINK_TIMEOUT, .addr = AT(&instant), .len = 1);
	reap(2);
	PUSH(POLL_ADD, .fd = ends[0], .poll32_events = POLLIN);
	PUSH(ASYNC_CANCEL, .addr = user_data);
	reap(2);
}

/* A chain through a fixed file, whose write has nothing to write when it is submitted. */
static void fixed(void)
{
	const int linked = IOSQE_FIXED_FILE | IOSQE_IO_LINK;
	int source = open("source", O_RDWR | O_CREAT, 0600);

	if (write(source, "copy me", 7) < 0)
		err(1, "write");
	memset(buffer, 0, sizeof(buffer));
	enrol(IORING_REGISTER_FILES, (int[]){ -1, source }, 2);
	enrol(IORING_REGISTER_BUFFERS, &(struct iovec){ buffer, sizeof(buffer) }, 1);
	PUSH(OPENAT, .fd = AT_FDCWD, .addr = AT("target"), .open_flags = O_WRONLY | O_CREAT,
	     .len = 0600, .file_index = 1, .flags = IOSQE_IO_LINK);
	PUSH(READ_FIXED, .fd = 1, .addr = AT(buffer), .len = 7, .flags = linked);
	PUSH(WRITE_FIXED, .fd = 0, .addr = AT(buffer), .len = 7, .flags = IOSQE_FIXED_FILE);
	reap(3);
	DO(CLOSE, .file_index = 1);
}

static void arm_receive(int *ends)
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
		err(1, "socketpair");
	DO(PROVIDE_BUFFERS, .fd = 4, .addr = AT(buffer), .len = sizeof(*buffer), .buf_group = 7);
	PUSH(RECV, .fd = ends[0], .ioprio = IORING_RECV_MULTISHOT, .flags = IOSQE_BUFFER_SELECT,
	     .buf_group = 7);
	enter(0);
}

static void feed_receive(int *ends)
{
	send(ends[1], "one", 3, 0);
	reap(1);
	send(ends[1], "three", 5, 0);
	reap(1);
	close(ends[1]);
	reap(1);
}

static void multishot(void)
{
	int ends[2];

	arm_receive(ends);
	feed_receive(ends);
	socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
	send(ends[1], "single", 6, 0);
	DO(RECV, .fd = ends[0], .len = 64, .flags = IOSQE_BUFFER_SELECT, .buf_group = 7);
}

static void refused(void)
{
	push((struct io_uring_sqe){ .opcode = 200, .fd = 9 });
	reap(1);
	PUSH(NOP, .flags = IOSQE_IO_LINK);
	PUSH(OPENAT, .fd = AT_FDCWD, .addr = AT("refused"), .ioprio = 1);
	reap(2);
}

/* Successes without a CQE, and then more CQEs than there is room for. */
static void silent(void)
{
	int null = open("/dev/null", O_WRONLY), count = params.cq_entries + 3;

	PUSH(WRITE, .fd = null, .addr = AT("a"), .len = 1,
	     .flags = IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK);
	DO(NOP);
	for (int i = 0; i < count; i++) {
		PUSH(CLOSE, .fd = 99);
		enter(0);
	}
	reap(count);
	PUSH(WRITE, .fd = null, .addr = AT("bc"), .len = 2, .flags = IOSQE_CQE_SKIP_SUCCESS);
	enter(0);
}

static void rarer(void)
{
	int fd = open("file", O_RDWR | O_CREAT, 0600), poller = epoll_create1(0), in[2], out[2];
	struct open_how how = { .flags = O_RDONLY, .resolve = RESOLVE_BENEATH };

	if (pipe(in) || pipe(out) || write(fd, "spliced", 7) < 0)
		err(1, "pipe");
	DO(SETXATTR, .addr3 = AT("file"), .addr = AT("user.a"), .off = AT("one"), .len = 3,
	   .xattr_flags = XATTR_CREATE);
	DO(FSETXATTR, .fd = fd, .addr = AT("user.b"), .off = AT("four"), .len = 4);
	DO(GETXATTR, .addr3 = AT("file"), .addr = AT("user.b"), .off = AT(buffer), .len = 9);
	DO(FGETXATTR, .fd = fd, .addr = AT("user.a"), .off = AT(buffer), .len = 9);
	DO(SPLICE, .splice_fd_in = fd, .splice_off_in = 2, .fd = in[1], .off = -1, .len = 9,
	   .splice_flags = SPLICE_F_MORE);
	DO(TEE, .splice_fd_in = in[0], .fd = out[1], .len = 3);
	DO(EPOLL_CTL, .fd = poller, .len = EPOLL_CTL_ADD, .off = in[0],
	   .addr = AT(&((struct epoll_event){ EPOLLIN, { .u64 = 7 } })));
	DO(FALLOCATE, .fd = fd, .len = FALLOC_FL_KEEP_SIZE, .off = 2, .addr = 4096);
	DO(FADVISE, .fd = fd, .off = 1, .len = 5, .fadvise_advice = POSIX_FADV_RANDOM);
	DO(MADVISE, .addr = AT(buffer), .len = 4096, .fadvise_advice = MADV_RANDOM);
	DO(SYNC_FILE_RANGE, .fd = fd, .off = 1, .len = 2,
	   .sync_range_flags = SYNC_FILE_RANGE_WRITE);
	DO(SYMLINKAT, .addr = AT("file"), .fd = AT_FDCWD, .off = AT("soft"));
	DO(LINKAT, .fd = AT_FDCWD, .addr = AT("soft"), .len = AT_FDCWD, .off = AT("hard"),
	   .hardlink_flags = AT_SYMLINK_FOLLOW);
	DO(OPENAT2, .fd = AT_FDCWD, .addr = AT("hard"), .off = AT(&how), .len = sizeof(how));
}

/* Opcodes up to those of Linux 6.16. */
static void newer(void)
{
	/* clang-format off */
	enum {
		IORING_OP_READ_MULTISHOT = 49, IORING_OP_WAITID, IORING_OP_FUTEX_WAIT,
		IORING_OP_FUTEX_WAKE, IORING_OP_FUTEX_WAITV, IORING_OP_FIXED_FD_INSTALL,
		IORING_OP_FTRUNCATE, IORING_OP_BIND, IORING_OP_LISTEN, IORING_OP_EPOLL_WAIT = 59,
		IORING_OP_PIPE = 62,
	};
	/* clang-format on */
	struct sockaddr_un address = { AF_UNIX, "listener" };
	int server = socket(AF_UNIX, SOCK_STREAM, 0), poller = epoll_create1(0), ends[2];
	uint32_t futex = 5;
	struct futex_waitv waiter = { 4, AT(&futex), FUTEX_32 };
	siginfo_t info;

	if (!fork())
		_exit(3);
	DO(WAITID, .len = P_ALL, .off = AT(&info), .file_index = WEXITED);
	PUSH(FUTEX_WAIT, .addr = AT(&futex), .off = 5, .addr3 = 6, .fd = FUTEX_32);
	PUSH(FUTEX_WAKE, .addr = AT(&futex), .off = 9, .addr3 = 2, .fd = FUTEX_32);
	reap(2);
	DO(FUTEX_WAITV, .addr = AT(&waiter), .len = 1);
	DO(FTRUNCATE, .fd = open("short", O_WRONLY | O_CREAT, 0600), .off = 1ULL << 32);
	DO(BIND, .fd = server, .addr = AT(&address), .off = sizeof(address));
	DO(LISTEN, .fd = server, .len = 8);
	DO(PIPE, .addr = AT(ends), .rw_flags = O_NONBLOCK);
	DO(WRITE, .fd = ends[1], .addr = AT("many"), .len = 4);
	epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){ EPOLLIN, { .u64 = 7 } });
	DO(EPOLL_WAIT, .fd = poller, .addr = AT(buffer), .len = 2);
	DO(PROVIDE_BUFFERS, .fd = 4, .addr = AT(buffer), .len = sizeof(*buffer), .buf_group = 3);
	DO(READ_MULTISHOT, .fd = ends[0], .flags = IOSQE_BUFFER_SELECT, .buf_group = 3);
	close(ends[1]);
	reap(1);
	enrol(IORING_REGISTER_FILES, &server, 1);
	DO(FIXED_FD_INSTALL, .fd = 0, .flags = IOSQE_FIXED_FILE);
}

static void polled(void)
{
	open_ring(IORING_SETUP_SQPOLL);
	DO(OPENAT, .fd = AT_FDCWD, .addr = AT("/nonexistent/polled"));
}

/* It leaves a read in flight for ever. */
static void stuck(void)
{
	int ends[2];

	if (pipe(ends))
		err(1, "pipe");
	PUSH(READ, .fd = ends[0], .addr = AT(buffer), .len = 11);
	enter(0);
}

/* Ring after ring is closed with more reads in flight than their cancellations have room for. */
static void abandoned(void)
{
	int ends[2];

	if (pipe(ends))
		err(1, "pipe");
	for (int round = 0; round < 200; round++) {
		for (unsigned int i = 0; i < 2 * params.cq_entries; i++) {
			PUSH(READ, .fd = ends[0], .addr = AT(buffer), .len = 1);
			enter(0);
		}
		munmap(rings, getpagesize());
		munmap(sqes, getpagesize());
		close(ring);
		usleep(2000);
		open_ring(0);
	}
}

/* With requests in flight, it says "ready" and waits for its input. */
static void server(void)
{
	int ends[2];

	arm_receive(ends);
	PUSH(READ, .fd = STDIN_FILENO, .addr = AT(buffer[3]), .len = 1, .off = -1);
	enter(0);
	puts("ready");
	fflush(stdout);
	reap(1);
	feed_receive(ends);
	DO(CLOSE, .fd = 99);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "files", files },	   { "sockets", sockets },
		       { "waits", waits },	   { "fixed", fixed },
		       { "multishot", multishot }, { "refused", refused },
		       { "silent", silent },	   { "polled", polled },
		       { "stuck", stuck },	   { "server", server },
		       { "rarer", rarer },	   { "newer", newer },
		       { "abandoned", abandoned } };

	open_ring(0);
	for (int i = 1; i < argc; i++)
		for (size_t j = 0; j < sizeof(scenes) / sizeof(*scenes); j++)
			if (!strcmp(argv[i], scenes[j].name))
				scenes[j].play();
	return 0;
}
