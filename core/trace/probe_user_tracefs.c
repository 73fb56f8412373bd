#include "core/trace/probe_user_tracefs.h"

#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mount.h>

#define DEFINITIONS "uprobe_events"
#define GROUP "ktrace"
#define DEFINITIONS_MAX (64 << 20)
/* A killed ktrace may close the sweeper's lifeline long before its last perf event. */
#define SWEEP_PAUSE_US 50000
#define SWEEP_TRIES 12000

/* The sweeper's copy still names us. */
static pid_t maker;

/* Where it is not mounted, it is mounted for us alone, attached to no path. */
static int open_tracefs(void)
{
	_cleanup_(closep) int folder = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC),
			      context = -1;

	if (!faccessat(folder, DEFINITIONS, F_OK, AT_EACCESS))
		return TAKE_FD(folder);
	context = fsopen("tracefs", FSOPEN_CLOEXEC);
	fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

/* Never with O_TRUNC, which removes everybody's events. */
static int open_definitions(int tracefs)
{
	return openat(tracefs, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
}

static int read_file(int tracefs, const char *path, struct strbuf *text)
{
	_cleanup_(closep) int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : strbuf_read_fd(text, fd, DEFINITIONS_MAX);
}

/* An event is named "nNAMESPACE_PID_NUMBER" for its maker. Returns the part before the pid. */
static char *name_prefix(void)
{
	return xasprintf("n%ju_", (uintmax_t)procfs_pid_namespace());
}

/* Remove ours, and any whose maker and sweeper were both killed. False while ours are in use. */
static bool sweep(int tracefs)
{
	_cleanup_(closep) int definitions = open_definitions(tracefs);
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	_cleanup_(freep) char *prefix = name_prefix(), *start = xasprintf("p:" GROUP "/%s", prefix);
	const char *last = "";
	bool busy = false;

	read_file(tracefs, DEFINITIONS, &text);
	for (char *rest = strbuf_str(&text), *line; (line = strsep(&rest, "\n"));) {
		pid_t owner;

		*strchrnul(line, ' ') = '\0';
		if (!starts_with(line, start) || !strcmp(line, TAKE(last, line)))
			continue;
		owner = strtol(line + strlen(start), NULL, 10);
		if (owner != maker && (!kill(owner, 0) || errno != ESRCH))
			continue;
		if (dprintf(definitions, "-%s\n", strchr(line, ':')) < 0)
			busy |= owner == maker && errno == EBUSY;
	}
	return !busy;
}

/* A byte on the lifeline says that there is nothing left to do. */
static void sweep_after_maker(int tracefs)
{
	char done;

	signal(SIGTERM, SIG_IGN);
	if (chdir("/") || TEMP_FAILURE_RETRY(read(ORPHAN_LIFELINE, &done, 1)))
		return;
	for (int tries = 0; tries < SWEEP_TRIES && !sweep(tracefs); tries++)
		usleep(SWEEP_PAUSE_US);
}

bool user_events_open(struct user_events *events)
{
	_cleanup_(closep) int tracefs = -1;

	if (events->sweeper.pid)
		return true;
	maker = getpid();
	tracefs = open_tracefs();
	/* The name is not ours, so that killing all that are called ktrace spares it. */
	if (faccessat(tracefs, DEFINITIONS, W_OK, AT_EACCESS) ||
	    orphan_start(&events->sweeper, "uprobe-sweeper", sweep_after_maker, tracefs))
		return false;
	sweep(tracefs);
	events->tracefs = TAKE_FD(tracefs);
	return true;
}

void user_events_close(struct user_events *events)
{
	if (!TAKE(events->sweeper.pid, 0))
		return;
	if (sweep(events->tracefs))
		dprintf(events->sweeper.lifeline, "\n");
	close(events->sweeper.lifeline);
	close(events->tracefs);
}

int user_events_define(struct user_events *events, const struct probe_site *const *sites,
		       size_t count)
{
	_cleanup_(closep) int definitions = open_definitions(events->tracefs);
	_cleanup_(freep) char *prefix = name_prefix();
	_cleanup_(freep) char *name = xasprintf(GROUP "/%s%d_%u", prefix, maker, events->count++);
	_cleanup_(freep) char *path = xasprintf("events/%s/id", name);
	_cleanup_(strbuf_deinit) struct strbuf id = {};

	/* Definitions of the same name add up to one event. */
	for (size_t i = 0; i < count; i++)
		if (dprintf(definitions, "p:%s %s:0x%" PRIx64 "(0x%" PRIx64 ")\n", name,
			    sites[i]->path, sites[i]->addr, sites[i]->semaphore) < 0)
			return -ENOMEDIUM;
	return read_file(events->tracefs, path, &id) ? -ENOMEDIUM :
						       strtol(strbuf_str(&id), NULL, 10);
}
