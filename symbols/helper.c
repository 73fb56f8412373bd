#include "symbols/helper.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/orphan.h"
#include "core/base/procfs.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

/* Without progress; the same, once a file system is known to be hung; and for a whole job. */
#define PATIENCE_MS 2000
#define SHORT_PATIENCE_MS 500
#define JOB_NS (10 * NS_PER_SEC)

struct header {
	helper_job *job;
	int error;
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
static int channel = -1;
static bool is_helper;
static VEC(struct stuck) stuck_helpers;

static bool send_packet(struct header header, void *message, size_t size, int fd)
{
	struct iovec parts[] = { { &header, sizeof(header) }, { message, size } };
	struct msghdr packet = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	union control control = { { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };

	if (fd >= 0) {
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		packet.msg_control = &control;
		packet.msg_controllen = sizeof(control);
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &packet, MSG_NOSIGNAL)) > 0;
}

/* Returns the size of the message, or -1. `*fd` is set only if one came. */
static ssize_t receive_packet(struct header *header, void *message, size_t size, int *fd)
{
	struct iovec parts[] = { { header, sizeof(*header) }, { message, size } };
	union control control = {};
	struct msghdr packet = { .msg_iov = parts,
				 .msg_iovlen = ARRAY_SIZE(parts),
				 .msg_control = &control,
				 .msg_controllen = sizeof(control) };
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(channel, &packet, MSG_CMSG_CLOEXEC));

	if (got <= 0)
		return -1;
	if (control.header.cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return got - (ssize_t)sizeof(*header);
}

static void serve(int socket)
{
	_Alignas(max_align_t) char message[HELPER_MESSAGE_MAX];
	struct header header;
	ssize_t size;

	channel = socket;
	is_helper = true;
	/* End with ktrace, in any wait that allows it. */
	signal(SIGIO, SIG_DFL);
	fcntl(ORPHAN_LIFELINE, F_SETFL, O_ASYNC);
	for (int fd = -1; (size = receive_packet(&header, message, sizeof(message), &fd)) >= 0;
	     fd = -1) {
		int result = header.job(message, fd);

		/* Closing can hang too, so it is part of the job. */
		if (result >= 0) {
			send_packet((struct header){}, NULL, 0, result);
			close(result);
		}
		send_packet((struct header){ .error = MIN(result, 0), .done = true }, message, size,
			    -1);
	}
}

void helper_progress(void)
{
	if (is_helper && !send_packet((struct header){}, NULL, 0, -1))
		_exit(0);
}

static int start(void)
{
	int ends[2], err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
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

/* A helper that was left behind ends when its file system answers. */
static bool is_hung(uint64_t place)
{
	bool hung = false;

	for (size_t i = stuck_helpers.count; i--;) {
		struct stuck *stuck = &stuck_helpers.items[i];

		if (poll(&(struct pollfd){ stuck->lifeline }, 1, 0) > 0) {
			close(stuck->lifeline);
			*stuck = stuck_helpers.items[--stuck_helpers.count];
		} else {
			hung |= stuck->place == place;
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

static int await_result(const struct helper_call *call)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + JOB_NS;
	struct header header = {};
	int fd = -EMFILE; /* the kernel drops one that we have no room for */

	while (!header.done) {
		/* One that has come by then stays open, since closing it would hang us too. */
		if (!await_packet(deadline))
			return -ETIMEDOUT;
		if (receive_packet(&header, call->message, call->size, &fd) < 0)
			return -EPIPE;
	}
	return header.error ?: fd;
}

int helper_run(const struct helper_call *call)
{
	struct header header = { call->job };
	int result;

	if (is_hung(call->place))
		return -ETIMEDOUT;
	if (channel < 0 || !send_packet(header, call->message, call->size, call->fd)) {
		helper_dismiss();
		result = start();
		if (result)
			return result;
		if (!send_packet(header, call->message, call->size, call->fd))
			return -errno;
	}
	result = await_result(call);
	if (result == -ETIMEDOUT) {
		log_note(
			"the file system of %s has not answered in time. Until it does, frames in its files will have no name.",
			call->path);
		close(TAKE_FD(channel));
		vec_push(&stuck_helpers, { call->place, helper.lifeline });
	}
	return result;
}
