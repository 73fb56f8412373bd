#include "core/os/verifier.h"

#include "core/base/log.h"
#include "core/base/vec.h"
#include "core/os/thread.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sched.h>

/* A smaller program is verified in about the time that a thread and a stand-in take. */
#define INSTRUCTIONS_MIN 500
/* What an object may take for its maps and programs. */
#define DESCRIPTORS_AHEAD 120

struct job {
	pthread_t thread;
	struct bpf_program *program;
	struct bpf_prog_load_opts *options; /* what they point to lasts unless the object fails */
	struct bpf_insn *code;
	size_t count;
	int fd; /* or a negative errno */
};

/* libbpf's handlers belong to the process, and so do these. */
static VEC(struct job *) jobs;
static bool loading; /* any other caller of libbpf would be left with the stand-ins */

static void *load(void *context)
{
	struct job *job = context;

	job->fd = bpf_prog_load(bpf_program__type(job->program), bpf_program__name(job->program),
				"Dual MIT/GPL", job->code, job->count, job->options);
	return NULL;
}

static void job_free(struct job *job)
{
	free(job->options);
	free(job->code);
	free(job);
}

/* libbpf calls this with the program relocated, just before it would load it. */
static int hand_over(struct bpf_program *program, struct bpf_prog_load_opts *options, long unused)
{
	struct bpf_insn stand_in[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };
	size_t count = bpf_program__insn_cnt(program);
	struct job *job;

	if (!loading || count < INSTRUCTIONS_MIN)
		return 0;
	job = xnew(struct job);
	*job = (struct job){
		.program = program,
		/* The library can be newer than our headers, and this then larger than its type. */
		.options = xmemdup(options, options->sz),
		.code = xmemdup(bpf_program__insns(program), count * sizeof(*job->code)),
		.count = count,
	};
	if (thread_start(&job->thread, load, job)) {
		job_free(job);
		return 0;
	}
	vec_push(&jobs, job);
	options->func_info = options->line_info = NULL;
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, stand_in, ARRAY_SIZE(stand_in));
}

void verifier_go_parallel(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = hand_over);
	static bool done;
	cpu_set_t cpus;
	int first;

	if (TAKE(done, true) || log_verbose ||
	    (!sched_getaffinity(0, sizeof(cpus), &cpus) && CPU_COUNT(&cpus) == 1))
		return;
	libbpf_register_prog_handler("raw_tp+", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &options);
	libbpf_register_prog_handler("tracepoint+", BPF_PROG_TYPE_TRACEPOINT, 0, &options);
	/* Once threads share the table of descriptors, to enlarge it takes an RCU grace period. */
	first = open("/", O_PATH | O_CLOEXEC);
	close(fcntl(first, F_DUPFD_CLOEXEC, first + DESCRIPTORS_AHEAD));
	close(first);
}

int verifier_load(struct bpf_object *obj)
{
	int err;

	loading = true;
	err = bpf_object__load(obj);
	loading = false;
	vec_for_each(each, &jobs) {
		struct job *job = *each;

		pthread_join(job->thread, NULL);
		err = err ?: MIN(job->fd, 0);
		if (!err && dup3(job->fd, bpf_program__fd(job->program), O_CLOEXEC) < 0)
			err = -errno;
		closep(&job->fd);
		job_free(job);
	}
	vec_deinit(&jobs);
	return err;
}
