#include "core/stack/user/sideband.h"

#include "core/base/log.h"

#include <bpf/libbpf.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

int sideband_open(fdvec *events, struct stream *stream)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.exclude_kernel = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};

	fds_close(events);
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int ring = stream_sideband_fd(stream, cpu);
		int fd = ring < 0 ? ring : perf_open(&attr, -1, cpu);

		if (fd == -ENODEV)
			continue;
		if (fd >= 0)
			vec_push(events, fd);
		if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring))
			fd = -errno;
		if (fd < 0)
			return log_error(
				fd,
				"cannot follow the mapping of files, which user stacks need (%s). Run as root, or ask for none.",
				strerror(-fd));
	}
	return 0;
}

struct mapping_info sideband_mapping(const struct perf_mmap *record)
{
	return (struct mapping_info){
		.start = record->start,
		.end = record->start + record->size,
		.offset = record->offset,
		.device = makedev(record->major, record->minor),
		.inode = record->inode,
		.generation = record->generation,
		.path = record->path,
		.is_new = true,
	};
}
