#include "core/syscalls/errand.h"

#include "core/base/alloc.h"
#include "core/base/procfs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define PATIENCE_MS 500
#define BUSY_ROUNDS 20

/* In memory that both processes share. */
struct desk {
	void (*job)(void *data);
	_Alignas(max_align_t) char data[ERRAND_DATA_MAX];
};

struct resting {
	dev_t device;
	uint64_t until;
};

static struct {
	pid_t pid, former;
	int socket; /* a byte asks for the job, and another says that it is done */
	struct desk *desk;
	VEC(struct resting) resting;
} helper;

_Noreturn static void serve(int socket)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "ktrace-errand");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Stuck, it must not keep our readers waiting or our probes attached. */
	dup2(socket, 0);
	closefrom(1);
	while (read(0, &byte, 1) == 1) {
		helper.desk->job(helper.desk->data);
		send(0, &byte, 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

static bool hire(void)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;
	helper.desk = mmap(NULL, sizeof(*helper.desk), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (helper.desk == MAP_FAILED)
		out_of_memory();
	/* With no exit signal it is hidden from the ptrace engine, which waits for any child. */
	pid = syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (!pid)
		serve(ends[1]);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		munmap(helper.desk, sizeof(*helper.desk));
		return false;
	}
	helper.pid = pid;
	helper.socket = ends[0];
	return true;
}

static void fire(int wait_options)
{
	helper.former = TAKE(helper.pid, 0);
	kill(helper.former, SIGKILL);
	close(helper.socket);
	munmap(helper.desk, sizeof(*helper.desk));
	waitpid(helper.former, NULL, __WCLONE | wait_options);
}

void errand_dismiss(void)
{
	if (helper.pid)
		fire(0);
}

bool errand_is_helper(pid_t pid)
{
	return pid && (pid == helper.pid || pid == helper.former);
}

/* A helper that only waits for a CPU is not stuck. */
static bool await_answer(void)
{
	for (int round = 0; round < BUSY_ROUNDS; round++) {
		struct pollfd answer = { helper.socket, POLLIN };

		if (poll(&answer, 1, PATIENCE_MS) > 0)
			return true;
		if (procfs_state(helper.pid) != 'R')
			return poll(&answer, 1, 0) > 0;
	}
	return false;
}

bool errand_run(void (*job)(void *data), void *data, size_t size)
{
	char byte = 0;
	bool done;

	if (!helper.pid && helper.former)
		waitpid(helper.former, NULL, __WCLONE | WNOHANG);
	/* On a machine that has no process to spare, taking the risk beats knowing nothing. */
	if (!helper.pid && !hire()) {
		job(data);
		return true;
	}
	helper.desk->job = job;
	memcpy(helper.desk->data, data, size);
	done = send(helper.socket, &byte, 1, MSG_NOSIGNAL) == 1 && await_answer() &&
	       read(helper.socket, &byte, 1) == 1;
	memcpy(data, helper.desk->data, size);
	if (!done)
		fire(WNOHANG);
	return done;
}

bool errand_run_on(dev_t device, void (*job)(void *data), void *data, size_t size)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	size_t kept = 0;

	vec_for_each(resting, &helper.resting)
		if (now < resting->until)
			helper.resting.items[kept++] = *resting;
	helper.resting.count = kept;
	vec_for_each(resting, &helper.resting)
		if (resting->device == device)
			return false;
	if (errand_run(job, data, size))
		return true;
	vec_push(&helper.resting, { device, now + ERRAND_REST_NS });
	return false;
}
