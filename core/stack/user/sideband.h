/*
 * Having the kernel report mappings, execs, forks and exits in the event stream. It reports those
 * of every task: events that only the scope inherits would be dropped when it runs a set-id
 * program.
 */
#pragma once

#include "core/base/vec.h"
#include "core/event/stream.h"
#include "symbols/space.h"

#include "core/os/perf_event.h"
#include <linux/perf_event.h>

/* Again after STREAM_REWIRED; records may go missing meanwhile. Logs failures. */
int sideband_open(fdvec *events, struct stream *stream);

/* The other records, less the time that follows each. */

/* PERF_RECORD_COMM */
struct sideband_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
struct sideband_task {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

/* Its path lives in the record. */
struct mapping_info sideband_mapping(const struct perf_mmap *record);
