#include "cmd/syscalls/bpf/dcache.h"

#include "core/base/log.h"
#include "core/os/procfs.h"

#include <bpf/bpf.h>
#include <fcntl.h>

/* In /proc/self. They have various lengths, since the samples also check our hash function. */
static const char *const names[] = { "fd",	"status",  "mountinfo", "oom_score_adj",
				     "environ", "cmdline", "task",	"ns" };

#define SAMPLES ARRAY_SIZE(names)

static uint64_t first_bucket(const struct dcache_sample *sample, unsigned int shift)
{
	return sample->bucket - (uint64_t)(sample->hash >> shift) * sizeof(uint64_t);
}

/* Another name may be put into a chain just as that is read, so one sample may disagree. */
static bool agrees(const struct dcache_sample *samples, const struct dcache_table *table)
{
	size_t count = 0;

	for (size_t i = 0; i < SAMPLES; i++)
		count += samples[i].bucket &&
			 first_bucket(&samples[i], table->shift) == table->buckets;
	return count >= SAMPLES - 1;
}

int dcache_find(volatile struct sys_state *state, int sampler)
{
	struct dcache_sample samples[SAMPLES];

	for (size_t i = 0; i < SAMPLES; i++) {
		_cleanup_(closep) int fd = procfs_open(getpid(), names[i], O_PATH);
		uint64_t argument = fd;
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument,
			    .ctx_size_in = sizeof(argument));

		if (bpf_prog_test_run_opts(sampler, &run))
			return log_errno("cannot prepare the syscall probes");
		samples[i] = state->sample;
	}
	for (unsigned int shift = 0; shift < 32; shift++) {
		for (size_t i = 0; i < 2; i++) {
			struct dcache_table table = { first_bucket(&samples[i], shift), shift };

			if (agrees(samples, &table)) {
				state->names = table;
				return 0;
			}
		}
	}
	return 0;
}
