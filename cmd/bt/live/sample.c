#include "cmd/bt/live/sample.h"

#include "core/base/alloc.h"
#include "core/base/pages.h"
#include "core/os/perf_event.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include ARCH_BT(perf_regs.h)

#define PERIOD_NS 250000
#define WAIT_MS 20
#define RING_BYTES (64 << 10)

static ssize_t read_stack(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct sample *sample = container_of(mem, struct sample, stack);
	uint64_t at = addr - sample->user_regs.native.sp;

	if (at >= sample->stack_size)
		return -ENODATA;
	size = MIN(size, sample->stack_size - at);
	memcpy(buf, sample->stack_bytes + at, size);
	return size;
}

/* The call chain, the user's registers, the user's stack and the interrupted registers. */
static struct sample *parse(const uint64_t *word)
{
	struct sample *sample = xnew(struct sample);

	sample->stack.read = read_stack;
	for (uint64_t left = *word++; left; left--, word++)
		if (*word < PERF_CONTEXT_MAX && sample->count < SAMPLE_FRAMES_MAX)
			sample->addrs[sample->count++] = *word;
	sample->has_user_regs = *word++ != PERF_SAMPLE_REGS_ABI_NONE;
	if (sample->has_user_regs)
		word = take_regs(word, word[-1] == PERF_SAMPLE_REGS_ABI_32, &sample->user_regs);
	if (*word) {
		sample->stack_size = MIN(word[1 + *word / 8], SAMPLE_STACK_MAX);
		memcpy(sample->stack_bytes, word + 1, sample->stack_size);
		word += 1 + *word / 8;
	}
	if (word[1] != PERF_SAMPLE_REGS_ABI_NONE)
		take_regs(word + 2, word[1] == PERF_SAMPLE_REGS_ABI_32, &sample->regs);
	return sample;
}

/* Where the kernel throttles a timer at its first tick, the notice of that comes first. */
static const struct perf_event_header *find_sample(const struct perf_event_mmap_page *ring)
{
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	const struct perf_event_header *record;

	for (uint64_t at = 0; at < head; at += record->size) {
		record = (const void *)((const char *)ring + arch_page_size() + at);
		if (record->type == PERF_RECORD_SAMPLE)
			return record;
	}
	return NULL;
}

int sample_task(pid_t tid, int program, struct sample **sample)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR,
		.sample_regs_user = WANTED_REGS,
		.sample_regs_intr = WANTED_REGS,
		.sample_stack_user = SAMPLE_STACK_MAX,
		.exclude_callchain_user = true,
		.disabled = true,
		.wakeup_events = 1,
	};
	_cleanup_(closep) int fd = perf_open(&attr, tid, -1);
	const struct perf_event_header *record;
	struct perf_event_mmap_page *ring;

	if (fd < 0)
		return fd;
	if (program && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program))
		return -errno;
	ring = mmap(NULL, arch_page_size() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return -errno;
	/*
	 * Not PERF_EVENT_IOC_REFRESH: from commit 18dbcbfabfff to eb3182ef0405, a
	 * software clock that reaches its limit cancels its timer from within it, and hangs the
	 * CPU.
	 */
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	poll(&(struct pollfd){ fd, POLLIN }, 1, WAIT_MS);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	record = find_sample(ring);
	if (record)
		*sample = parse((const uint64_t *)(record + 1));
	munmap(ring, arch_page_size() + RING_BYTES);
	return record ? 0 : -ETIMEDOUT;
}
