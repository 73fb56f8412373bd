/* Process ids, with what -Y and --decode-pids add to them. */
#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/decode/walk.h"
#include "cmd/syscalls/task/view.h"

#include <limits.h>

void put_pid(struct decoder *d, enum pid_kind kind, int pid)
{
	const struct decode_options *options = d->options;
	bool named = options->pid_comms && kind <= PID_THREAD;
	struct sys_view *view = d->regs->view;
	struct pidinfo info = {};

	put_int(d, pid);
	if (!(named || options->pid_namespaces) || d->json || pid == 0 || pid == -1 ||
	    pid == INT_MIN || (pid < 0 && kind != PID_GROUP) || !view ||
	    !view->describe_pid(view, abs(pid), &info))
		return;
	if (named && *info.comm)
		quote_comm(d->out, info.comm, options->hex);
	if (options->pid_namespaces && info.own != abs(pid))
		put_rawf(d, " /* %d in strace's PID NS */", info.own);
}

bool decode_is_caller(struct decoder *d, int pid)
{
	struct sys_view *view = d->regs->view;
	struct pidinfo info;

	return pid > 0 && view && view->describe_pid && view->describe_pid(view, pid, &info) &&
	       info.own == d->regs->tid;
}
