#include "cmd/syscalls/trace.h"

#include "cmd/syscalls/hints.h"
#include "cmd/syscalls/refuse.h"
#include "cmd/syscalls/watchdog.h"
#include "core/event/reader.h"
#include "core/os/helper.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static void engine_free(struct engine *engine)
{
	engine->free(engine);
}

DEFINE_CLEANUP(struct engine *, engine_free);

/* Once the program and the command of -o are forked, and have kept what we were given. */
static void release_stdio(void)
{
	_cleanup_(closep) int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	/* Whoever is at the other end of these must see it when the program closes them. */
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	signal(SIGTTOU, SIG_IGN);
	reader_prepare();
}

/* Until then its id cannot have gone to another process. */
static bool is_unreaped(pid_t child)
{
	siginfo_t unused;

	return !waitid(P_PID, child, &unused, WEXITED | WNOHANG | WNOWAIT);
}

/* `fatal` is set to the signal that this process should die of, if any. */
static int run(const struct sys_settings *settings, int *fatal)
{
	_cleanup_(engine_freep) struct engine *engine = NULL;
	_cleanup_(printer_freep) struct printer *printer = NULL;
	int err = refuse_scope(&settings->common.target), status;
	struct session *session;
	pid_t program;

	err = err ?: sys_engine_open(&engine, settings);
	err = err ?: printer_open(&printer, settings, engine->session, engine->traits);
	if (err)
		return err;
	engine->printer = printer;
	session = engine->session;
	program = session->target.spawn.pid;
	if (settings->last)
		sigaddset(&session->signals, SIGUSR1);
	release_stdio();
	err = session_start(session);
	if (err)
		return err;
	watchdog_start(settings, engine);
	hints_at_start(settings);
	session_run(session);
	err = printer_finish(printer);
	if (!err && engine->saw_operations)
		hint_at_operations(settings);
	err = session_close_output(session) ?: err;
	watchdog_stop();
	status = session_status(session, err);

	if (status == 128 + printer_fatal_signal(printer))
		*fatal = printer_fatal_signal(printer);
	/* Scripts expect strace to pass on the signal that ends it, and to die of it. */
	if (settings->as_strace && session->signal) {
		*fatal = session->signal;
		if (program && is_unreaped(program))
			kill(program, *fatal);
	}
	return status;
}

static void die_of(int fatal)
{
	sigset_t set;

	/* A core of ours would overwrite the program's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(fatal, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, fatal);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(fatal);
}

static void do_nothing(int signal)
{
}

int sys_trace(const struct sys_settings *settings)
{
	int fatal = 0, status;

	/* Until the session waits for it. Unlike SIG_IGN, a handler does not pass to the program.
	 */
	if (settings->last && signal(SIGUSR1, do_nothing) == SIG_IGN)
		signal(SIGUSR1, SIG_IGN);
	status = run(settings, &fatal);
	helper_dismiss();
	if (fatal)
		die_of(fatal);
	return status;
}
