#include "core/trace/unwind/sideband.h"

#include "core/base/log.h"
#include "core/base/perf_event.h"
#include "core/base/procfs.h"

#include <bpf/libbpf.h>
#include <sys/ioctl.h>

/* Following a thread takes a descriptor for each CPU. Past this many, follow the CPUs. */
#define THREAD_EVENTS_MAX 1024
#define EVERY_TASK (-1)

static int follow(struct sideband *sideband, pid_t tid, bool children)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.exclude_kernel = 1,
		.inherit = tid != EVERY_TASK,
		.inherit_thread = tid != EVERY_TASK && !children,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int ring = stream_ring_fd(sideband->stream, cpu), fd;

		if (ring < 0)
			continue;
		fd = perf_open(&attr, tid, cpu);
		if (fd == -ESRCH)
			return 0;
		if (fd >= 0)
			vec_push(&sideband->fds, fd);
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

static bool has_id(const pidvec *ids, pid_t wanted)
{
	vec_for_each(id, ids)
		if (*id == wanted)
			return true;
	return false;
}

int sideband_open(struct sideband *sideband, const struct target *target,
		  const struct stream *stream)
{
	_cleanup_(vec_deinitp) pidvec followed = {};
	size_t before;

	sideband->stream = stream;
	if (!target->processes.count)
		return follow(sideband, EVERY_TASK, true);
	/* New threads inherit the events, but not from a thread that we had yet to reach. */
	do {
		_cleanup_(vec_deinitp) pidvec tids = {};

		before = followed.count;
		vec_for_each(process, &target->processes)
			procfs_list_threads(process->pid, &tids);
		if (MAX(before, tids.count) * libbpf_num_possible_cpus() > THREAD_EVENTS_MAX)
			return sideband_reopen(sideband);
		vec_for_each(tid, &tids) {
			int err;

			if (has_id(&followed, *tid))
				continue;
			err = follow(sideband, *tid, target->follows);
			if (err)
				return err;
			vec_push(&followed, *tid);
		}
	} while (followed.count > before);
	return 0;
}

int sideband_reopen(struct sideband *sideband)
{
	sideband_close(sideband);
	return follow(sideband, EVERY_TASK, true);
}

void sideband_close(struct sideband *sideband)
{
	vec_for_each(fd, &sideband->fds)
		close(*fd);
	vec_deinit(&sideband->fds);
}
