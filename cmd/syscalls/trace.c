#include "cmd/syscalls/trace.h"

#include "cmd/syscalls/hints.h"
#include "cmd/syscalls/print/printer.h"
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
static void settle_in(void)
{
	_cleanup_(closep) int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	/* Whoever is at the other end of these must see it when the program closes them. */
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	reader_settle_in();
}

/* `fatal` is set to the signal that killed the program, if one did. */
static int pump(struct engine *engine, struct printer *printer, int *fatal)
{
	bool wanted = printer_start(printer), stopped = false;
	const struct sys_event *event;
	int result;

	for (;;) {
		if (unlikely(!wanted) && !TAKE(stopped, true))
			engine->stop(engine);
		result = engine->next(engine, &event);
		if (result <= 0)
			return result;
		if (event->kind == SYS_EV_ENDED && event->tid == engine->program)
			*fatal = WIFSIGNALED(event->status) ? WTERMSIG(event->status) : 0;
		wanted = printer_event(printer, event);
	}
}

/* Until then its id cannot have gone to another process. */
static bool is_unreaped(pid_t child)
{
	siginfo_t unused;

	return !waitid(P_PID, child, &unused, WEXITED | WNOHANG | WNOWAIT);
}

static int run(const struct sys_settings *settings, int *fatal)
{
	_cleanup_(engine_freep) struct engine *engine = NULL;
	_cleanup_(printer_freep) struct printer *printer = NULL;
	int err = sys_engine_open(&engine, settings) ?: printer_open(&printer, settings, engine);
	int written, status;

	if (err)
		return err;
	settle_in();
	err = engine->start(engine);
	if (err)
		return err;
	watchdog_start(settings, engine);
	hints_at_start(settings);
	err = pump(engine, printer, fatal);
	written = printer_finish(printer);
	watchdog_stop();
	status = engine->finish(engine, output_broke(written));

	if (err || written || status != 128 + *fatal)
		*fatal = 0;
	/* Scripts expect strace to pass on the signal that ends it, and to die of it. */
	if (settings->as_strace && engine->interrupted) {
		*fatal = engine->interrupted;
		if (engine->program && is_unreaped(engine->program))
			kill(engine->program, *fatal);
	}
	return err ?: written ?: status;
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

int sys_trace(const struct sys_settings *settings)
{
	int fatal = 0, status = run(settings, &fatal);

	helper_dismiss();
	if (fatal)
		die_of(fatal);
	return status;
}
