#include "core/os/perf_event.h"

#include "core/base/alloc.h"
#include "core/base/strbuf.h"

#include <errno.h>
#include <sys/syscall.h>

int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd;

	attr->size = sizeof(*attr);
	fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int perf_open_pmu(const char *pmu, struct perf_event_attr *attr, pid_t pid, int cpu)
{
	_cleanup_(freep) char *path = xasprintf("/sys/bus/event_source/devices/%s/type", pmu);
	_cleanup_(strbuf_deinit) struct strbuf type = {};

	if (strbuf_read_file(&type, path, 64))
		return -EOPNOTSUPP;
	attr->type = strtoul(strbuf_str(&type), NULL, 10);
	return perf_open(attr, pid, cpu);
}
