/* The files of --flamegraph and --pprof, which cover a whole run. */
#pragma once

#include "core/stack/format/flamegraph.h"
#include "core/stack/format/pprof.h"

/* Zero may be deinitialised. */
struct profile_files {
	const char *graph_path, *pprof_path;
	struct flamegraph *graph;
	struct pprof *pprof;
};

/* Either path may be NULL. Refuses one that is also the other, or one of `output`. Logs failures.
 */
int profile_files_open(struct profile_files *files, const char *graph, const char *pprof,
		       const struct output_options *output);
void profile_files_deinit(struct profile_files *files);

/* For pprof, the profile's detail must be `exact`. */
void profile_files_add(struct profile_files *files, const struct profile *profile);
/*
 * Call once; `events` is flamegraph_write()'s. Unless `told` is NULL it gets a line for each file,
 * which says that this holds `amount`, and how to open it. Logs failures.
 */
int profile_files_write(struct profile_files *files, const struct pprof_run *run,
			const char *events, struct strbuf *told, const char *amount);
