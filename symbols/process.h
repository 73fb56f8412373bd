/* What /proc says of a process, whether or not its main thread still runs. Nothing here logs. */
#pragma once

#include "core/base/strbuf.h"
#include "core/os/perf_event.h"
#include "symbols/mapping.h"

/* A thread that still has the process's memory, the main one if it can; 0 if there is none. */
pid_t process_live_thread(pid_t pid);

/* The lines of a maps file, to step through. */
struct process_maps {
	struct strbuf text;
	size_t at;
};

/* -ESRCH if the process has gone, or has no memory of its own. */
int process_maps_read(struct process_maps *maps, pid_t pid);
/* The next executable mapping. Its path lives in `maps`. */
bool process_maps_next(struct process_maps *maps, struct mapping_info *info);
/* The same, for a mapping of any kind. */
bool process_maps_next_any(struct process_maps *maps, struct mapping_info *info);
void process_maps_deinit(struct process_maps *maps);
/* What a record of perf says of a new mapping. Its path lives in the record. */
struct mapping_info process_mapping_of(const struct perf_mmap *record);

/* The length of a mapping's path without " (deleted)". */
size_t process_path_length(const char *path);

/* Is it on the command line, or in a variable that the JVM reads? False if the process has gone. */
bool process_has_java_option(pid_t pid, const char *option);

struct process_identity {
	pid_t own_pid; /* as it knows itself, in its PID namespace */
	uid_t uid;
	time_t started; /* the time of day */
};

int process_identify(pid_t pid, struct process_identity *identity);
