#include "core/os/helper.h"

#include "core/base/alloc.h"
#include "core/base/clock.h"
#include "core/os/orphan.h"
#include "core/os/procfs.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

/* Without progress; the same, once a file system is known to be hung; and for a whole job. */
#define PATIENCE_MS 2000
#define SHORT_PATIENCE_MS 500
#define JOB_NS (10 * NS_PER_SEC)

struct header {
	helper_job *job;
	int result; /* 1 stands for the descriptor that has come before */
	bool done;
};

struct stuck {
	uint64_t place;
	int lifeline;
};

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

static struct orphan helper;
static pid_t former_pid;
static int channel = -1;
static void *shared_message;
static bool is_helper;
static VEC(struct stuck) stuck_helpers;

static bool send_packet(struct header header, int fd)
{
	struct iovec part = { &header, sizeof(header) };
	struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };
	union control control = { { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };

	if (fd >= 0) {
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		packet.msg_control = &control;
		packet.msg_controllen = sizeof(control);
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &packet, MSG_NOSIGNAL)) > 0;
}

/* `*fd` is set only if one came. */
static bool receive_packet(struct header *header, int *fd)
{
	struct iovec part = { header, sizeof(*header) };
	union control control = {};
	struct msghdr packet = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control) };

	if (TEMP_FAILURE_RETRY(recvmsg(channel, &packet, MSG_CMSG_CLOEXEC)) <= 0)
		return false;
	if (control.header.cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return true;
}

static void serve(int socket)
{
	struct header header;

	channel = socket;
	is_helper = true;
	/* End with ktrace, in any wait that allows it. */
	signal(SIGIO, SIG_DFL);
	fcntl(ORPHAN_LIFELINE, F_SETFL, O_ASYNC);
	for (int fd = -1; receive_packet(&header, &fd); fd = -1) {
		int result = header.job(shared_message, fd);

		/* Closing can hang too, so it is part of the job. */
		if (result > 0) {
			send_packet((struct header){}, result);
			close(result);
		}
		send_packet((struct header){ .result = MIN(result, 1), .done = true }, -1);
	}
}

void helper_progress(void)
{
	if (is_helper && !send_packet((struct header){}, -1))
		_exit(0);
}

static int start(void)
{
	int ends[2], err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	if (shared_message)
		munmap(shared_message, HELPER_MESSAGE_MAX);
	shared_message = mmap(NULL, HELPER_MESSAGE_MAX, PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared_message == MAP_FAILED)
		out_of_memory();
	former_pid = helper.pid;
	err = orphan_start(&helper, "ktrace-files", serve, ends[1]);
	close(ends[1]);
	if (err)
		close(ends[0]);
	else
		channel = ends[0];
	return err;
}

void helper_dismiss(void)
{
	if (channel < 0)
		return;
	close(TAKE_FD(channel));
	close(helper.lifeline);
}

bool helper_has_pid(pid_t pid)
{
	return pid && (pid == helper.pid || pid == former_pid);
}

void helper_blame(uint64_t place)
{
	stuck_helpers.items[stuck_helpers.count - 1].place = place;
}

/* A helper that was left behind ends when its file system answers. */
bool helper_is_stuck_at(uint64_t place)
{
	bool hung = false;

	for (size_t i = stuck_helpers.count; i--;) {
		struct stuck *stuck = &stuck_helpers.items[i];

		if (poll(&(struct pollfd){ stuck->lifeline }, 1, 0) > 0) {
			close(stuck->lifeline);
			*stuck = stuck_helpers.items[--stuck_helpers.count];
		} else {
			hung |= place && stuck->place == place;
		}
	}
	return hung;
}

/* On a busy machine, a helper that is only waiting for a CPU gets more time. */
static bool await_packet(uint64_t deadline)
{
	int patience = stuck_helpers.count ? SHORT_PATIENCE_MS : PATIENCE_MS;
	struct pollfd answer = { channel, POLLIN };

	while (clock_ns(CLOCK_MONOTONIC) < deadline) {
		if (TEMP_FAILURE_RETRY(poll(&answer, 1, patience)))
			return true;
		if (procfs_state(helper.pid) != 'R')
			break;
	}
	return poll(&answer, 1, 0) > 0 && clock_ns(CLOCK_MONOTONIC) < deadline + NS_PER_SEC;
}

static int await_result(void)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + JOB_NS;
	struct header header = {};
	int fd = -EMFILE; /* the kernel drops one that we have no room for */

	while (!header.done) {
		/* One that has come by then stays open, since closing it would hang us too. */
		if (!await_packet(deadline))
			return -ETIMEDOUT;
		if (!receive_packet(&header, &fd))
			return -EPIPE;
	}
	/* A job's own time-out is not that of a helper which is still waiting. */
	if (header.result == -ETIMEDOUT)
		return -EHOSTDOWN;
	return header.result > 0 ? fd : header.result;
}

static bool send_call(const struct helper_call *call)
{
	memcpy(shared_message, call->message, call->size);
	return send_packet((struct header){ call->job }, call->fd);
}

int helper_run(const struct helper_call *call)
{
	int result;

	if (helper_is_stuck_at(call->place))
		return -EHOSTDOWN;
	if (channel < 0 || !send_call(call)) {
		helper_dismiss();
		result = start();
		if (result)
			return result;
		if (!send_call(call))
			return -errno;
	}
	result = await_result();
	memcpy(call->message, shared_message, call->size);
	if (result == -ETIMEDOUT) {
		close(TAKE_FD(channel));
		vec_push(&stuck_helpers, { call->place, helper.lifeline });
	}
	return result;
}
