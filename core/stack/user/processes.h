/*
 * The address space of each traced process, as of the current place in the event stream: by the
 * time that an event is read, /proc may show another program, or nothing.
 */
#pragma once

#include "core/base/hash.h"
#include "core/event/stream.h"
#include "core/event/target.h"
#include "symbols/space.h"

struct processes;

/* A process can outlive its main thread, and its last events come after its exit record. */
enum process_state {
	PROCESS_LIVE,
	PROCESS_ENDING,
	PROCESS_GONE,
	PROCESS_FORGOTTEN,
};

/* One program in one process: an exec makes another. */
struct process {
	pid_t pid;
	UT_hash_handle hh;
	uint64_t id; /* never given to another */
	struct space *space;
	struct process_watcher *watcher;
	enum process_state state;
	uint64_t gone_by;
	unsigned int holders;
	bool stale; /* records were lost since the space was last read */
};

/* Called for a process that is new, or has mapped code. */
struct process_watcher {
	void (*changed)(struct process_watcher *watcher, struct process *process);
};

/*
 * Start following the scope, and read what its processes have mapped so far. With `beyond_scope`,
 * any other process is followed from when it is first heard of. Logs failures.
 */
int processes_open(struct processes **result, struct symbolizer *symbolizer,
		   const struct target *target, struct stream *stream, bool beyond_scope,
		   struct process_watcher *watcher);
void processes_free(struct processes *processes);

/* Take in a RECORD_SIDEBAND. */
void processes_feed(struct processes *processes, const struct record *record);
/* A few times a second, with the stream's time: forget the processes that have ended. */
void processes_age(struct processes *processes, uint64_t time);

/* Valid until the next record, unless held. The space of an unknown process is empty. */
struct process *processes_get(struct processes *processes, pid_t pid);
/* For a space that has proved wrong: ask /proc. False if the process has gone. */
bool process_reread(struct process *process);
/* Holders have frames in its anonymous code, so its perf map is followed for them. */
void process_hold(struct process *process);
void process_release(struct process *process);
