/*
 * Uprobe events that are defined in tracefs. Only those can be inherited by a task's children. And
 * before uprobe_multi they are the one way to remove many probes at once, where a perf event for
 * each would take a tenth of a second under a global lock.
 *
 * A definition outlives its maker and keeps its file's mount busy. So before the first is made, a
 * process is started that removes them all if we are killed.
 */
#pragma once

#include "cmd/stacks/probe/probe.h"
#include "core/os/orphan.h"

/* Zero is closed. */
struct user_events {
	struct orphan sweeper;
	int tracefs;
	int presence; /* each ktrace that has events holds a shared lock on it */
	unsigned int count;
};

/* False if tracefs cannot be used. May be called again. Nothing here logs. */
bool user_events_open(struct user_events *events);
/* Once no perf event uses them. */
void user_events_close(struct user_events *events);
/* Define sites of one file as a single event. Returns its id for perf, or -ENOMEDIUM. */
int user_events_define(struct user_events *events, const struct probe_site *const *sites,
		       size_t count);
