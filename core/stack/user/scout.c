#include "core/stack/user/scout.h"

#include "core/base/intern.h"
#include "core/event/ring.h"
#include "core/os/perf_event.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define RING_SIZE (32 << 10)
#define START_SECONDS 2
#define FILES_KEPT 65536

/* What the scout inherits. */
static const struct target *scope;
static sem_t *ready;

struct scout {
	struct kernel_runtimes runtimes;
	VEC(struct ring) rings;
	VEC(struct pollfd) waits;
	struct intern files; /* that it has looked at */
};

static void watch_cpu(struct scout *scout, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.exclude_kernel = 1,
		.mmap = 1,
		.mmap2 = 1,
	};
	int fd = perf_open(&attr, -1, cpu);
	struct ring ring;

	if (fd < 0 || ring_open(&ring, cpu, RING_SIZE, 1))
		return;
	ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring.fd);
	vec_push(&scout->rings, ring);
	vec_push(&scout->waits, { ring.fd, POLLIN });
}

static bool is_new_file(struct scout *scout, const struct perf_mmap *record)
{
	const uint64_t key[] = { record->major, record->minor, record->inode, record->generation };
	size_t known;

	if (scout->files.ends.count == FILES_KEPT)
		intern_deinit(&scout->files);
	known = scout->files.ends.count;
	return intern_add(&scout->files, key, sizeof(key)) == known;
}

static void examine(struct scout *scout, const struct perf_mmap *record, const char *name)
{
	_cleanup_(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(0);
	_cleanup_(freep) char *path =
		xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, record->pid, record->start,
			  record->start + record->size);
	int fd = root_open(NULL, path);
	struct object *object;

	/* Only root may use map_files. Should the name be another file's, that has another key. */
	if (fd < 0)
		fd = root_open(NULL, name);
	if (!symbolizer_adopt(symbolizer, fd, path, &object))
		kernel_runtimes_add_file(&scout->runtimes, object);
}

static void read_ring(struct scout *scout, struct ring *ring)
{
	struct perf_mmap record;
	char name[PATH_MAX + 1] = "";

	for (ring_refresh(ring); ring->tail != ring->head; ring_consume(ring, record.header.size)) {
		ring_copy(ring, 0, &record, sizeof(record));
		if (record.header.type != PERF_RECORD_MMAP2 || !record.inode ||
		    !target_has_process(scope, record.pid) || !is_new_file(scout, &record))
			continue;
		ring_copy(ring, sizeof(record), name,
			  MIN(record.header.size - sizeof(record), PATH_MAX));
		examine(scout, &record, name);
	}
}

static void run(int files_fd)
{
	struct scout scout = { .runtimes.files_fd = files_fd };

	/* End with ktrace, in any wait that allows it. */
	signal(SIGIO, SIG_DFL);
	fcntl(ORPHAN_LIFELINE, F_SETFL, O_ASYNC);
	vec_push(&scout.waits, { ORPHAN_LIFELINE, POLLIN });
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
		watch_cpu(&scout, cpu);
	sem_post(ready);
	while (poll(scout.waits.items, scout.waits.count, -1) > 0 && !scout.waits.items->revents)
		vec_for_each(ring, &scout.rings)
			read_ring(&scout, ring);
	_exit(0);
}

void scout_start(struct orphan *scout, const struct target *target,
		 const struct kernel_runtimes *runtimes)
{
	struct timespec deadline;

	scope = target;
	ready = mmap(NULL, sizeof(*ready), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (ready == MAP_FAILED)
		out_of_memory();
	sem_init(ready, true, 0);
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += START_SECONDS;
	if (!orphan_start(scout, "ktrace-scout", run, runtimes->files_fd))
		sem_clockwait(ready, CLOCK_MONOTONIC, &deadline);
	munmap(ready, sizeof(*ready));
}

void scout_stop(struct orphan *scout)
{
	if (TAKE(scout->pid, 0))
		close(scout->lifeline);
}
