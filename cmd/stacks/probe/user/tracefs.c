#include "cmd/stacks/probe/user/tracefs.h"

#include "core/base/text.h"
#include "core/event/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>

#define DEFINITIONS "uprobe_events"
#define GROUP "ktrace/"
#define DEFINITIONS_MAX (64 << 20)
/* A killed ktrace may close the sweeper's lifeline long before its last perf event. */
#define SWEEP_PAUSE_US 50000
#define SWEEP_TRIES 12000

/* How the names of our events begin. The sweeper's copy still names us. */
static char our_prefix[64];

/* Never with O_TRUNC, which removes everybody's events. */
static int open_definitions(int tracefs)
{
	return openat(tracefs, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
}

/* Remove the events whose names begin so. The kernel refuses, and this is false, for any in use. */
static bool sweep(int tracefs, const char *prefix)
{
	_cleanup_(closep) int definitions = open_definitions(tracefs);
	_cleanup_(closep) int listing = openat(tracefs, DEFINITIONS, O_RDONLY | O_CLOEXEC);
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	const char *last = "";
	bool busy = false;

	strbuf_read_fd(&text, listing, DEFINITIONS_MAX);
	for (char *rest = strbuf_str(&text), *line; (line = strsep(&rest, "\n"));) {
		const char *name = after_prefix(line, "p:") ?: after_prefix(line, "r:");

		*strchrnul(line, ' ') = '\0';
		if (name && starts_with(name, prefix) && strcmp(name, TAKE(last, name)))
			busy |= dprintf(definitions, "-:%s\n", name) < 0 && errno == EBUSY;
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
	for (int tries = 0; tries < SWEEP_TRIES && !sweep(tracefs, our_prefix); tries++)
		usleep(SWEEP_PAUSE_US);
}

bool user_events_open(struct user_events *events)
{
	_cleanup_(closep) int tracefs = -1;

	if (events->sweeper.pid)
		return true;
	snprintf(our_prefix, sizeof(our_prefix), GROUP "n%ju_%d_",
		 (uintmax_t)procfs_pid_namespace(), getpid());
	tracefs = tracefs_open();
	/* The name is not ours, so that killing all that are called ktrace spares it. */
	if (faccessat(tracefs, DEFINITIONS, W_OK, AT_EACCESS) ||
	    orphan_start(&events->sweeper, "uprobe-sweeper", sweep_after_maker, tracefs))
		return false;
	/* With no other ktrace about, any events are those of one that died with its sweeper. */
	events->presence = open_definitions(tracefs);
	if (!flock(events->presence, LOCK_EX | LOCK_NB))
		sweep(tracefs, GROUP);
	flock(events->presence, LOCK_SH);
	sweep(tracefs, our_prefix);
	events->tracefs = TAKE_FD(tracefs);
	return true;
}

void user_events_close(struct user_events *events)
{
	if (!TAKE(events->sweeper.pid, 0))
		return;
	if (sweep(events->tracefs, our_prefix))
		dprintf(events->sweeper.lifeline, "\n");
	close(events->sweeper.lifeline);
	close(events->presence);
	close(events->tracefs);
}

int user_events_define(struct user_events *events, const struct probe_site *const *sites,
		       size_t count)
{
	_cleanup_(closep) int definitions = open_definitions(events->tracefs);
	_cleanup_(freep) char *name = xasprintf("%s%u", our_prefix, events->count++);
	_cleanup_(freep) char *path = xasprintf("events/%s/id", name);

	/* Definitions of the same name add up to one event. */
	for (size_t i = 0; i < count; i++)
		if (dprintf(definitions, "%c:%s %s:0x%" PRIx64 "(0x%" PRIx64 ")\n",
			    sites[i]->at_return ? 'r' : 'p', name, sites[i]->path, sites[i]->addr,
			    sites[i]->semaphore) < 0)
			return -ENOMEDIUM;
	return (int)read_number_at(events->tracefs, path, 0) ?: -ENOMEDIUM;
}
