/*
 * Having the kernel report mappings, execs, forks and exits in the event stream. It reports those
 * of every task: events that only the scope inherits would be dropped when it runs a set-id
 * program.
 */
#pragma once

#include "core/base/vec.h"
#include "core/event/stream.h"
#include "symbols/space.h"

#include <linux/perf_event.h>

/* Again after STREAM_REWIRED; records may go missing meanwhile. Logs failures. */
int sideband_open(fdvec *events, struct stream *stream);

/* The records, less the time that follows each. */

struct sideband_mmap {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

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
struct mapping_info sideband_mapping(const struct sideband_mmap *record);
