/* Opening perf events. Each returns a descriptor or a negative errno, and does not log. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

/* `pid` or `cpu` may be -1, for any. Fills in `attr->size`. */
int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu);
/* The same for a PMU such as "kprobe", whose type is looked up. -EOPNOTSUPP if there is none. */
int perf_open_pmu(const char *pmu, struct perf_event_attr *attr, pid_t pid, int cpu);

/* PERF_RECORD_MMAP2 */
struct perf_mmap {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};
