#include "core/os/perf_event.h"

#include "core/base/alloc.h"
#include "core/os/procfs.h"

#include <errno.h>
#include <fcntl.h>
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

	attr->type = read_number_at(AT_FDCWD, path, UINT32_MAX);
	return attr->type == UINT32_MAX ? -EOPNOTSUPP : perf_open(attr, pid, cpu);
}
