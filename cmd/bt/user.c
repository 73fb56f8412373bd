#include "cmd/bt/user.h"

#include "cmd/bt/live/walker.h"
#include "core/base/pages.h"
#include "core/stack/user/live_mem.h"
#include "symbols/unwind/unwinder.h"

#define ATTEMPTS 12
/* Of those, for a runtime's frames that could not be read. The cause may not pass. */
#define RESAMPLES 3

struct word {
	uint64_t addr, value;
};

typedef VEC(struct word) wordvec;

/* A sample's copy of the stack, and beyond that the memory of the task, which has run on. */
struct sampled_stack {
	struct mem mem;
	struct mem *copy, *live;
	wordvec outer; /* what was read from the latter */
};

/* Tasks come sorted, so the threads of a process follow each other. */
static bool find_space(struct user_reader *reader, pid_t pid)
{
	if (reader->space && reader->space_pid == pid)
		return true;
	space_freep(&reader->space);
	reader->space = space_new(reader->report->symbolizer, pid);
	reader->space_pid = space_read_maps(reader->space) ? 0 : pid;
	return reader->space_pid;
}

/* Without a `thread_pointer`, nothing is read that a runtime keeps for the thread. */
static void walk(struct user_reader *reader, struct mem *mem, const struct kregs *saved,
		 uint64_t thread_pointer)
{
	reader->tables = reader->tables ?: tables_new();
	reader->walked = reader->walked ?: xnew(struct user_stack);
	unwinder_walk(reader->tables, reader->space, mem,
		      &(struct user_thread){ *saved, thread_pointer }, reader->walked);
}

static ssize_t read_sampled(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	struct sampled_stack *stack = container_of(mem, struct sampled_stack, mem);
	struct word word = { addr };
	ssize_t got;

	if (!mem_read(stack->copy, addr, buf, size))
		return size;
	got = stack->live->read(stack->live, addr, buf, size);
	memcpy(&word.value, buf, MIN((size_t)MAX(got, 0), sizeof(word.value)));
	vec_push(&stack->outer, word);
	return got;
}

static int compare_words(const void *left, const void *right)
{
	const struct word *a = left, *b = right;

	return COMPARE(a->addr, b->addr) ?: COMPARE(a->value, b->value);
}

/* Words beyond the copy count if they were the same before the sample, as `earlier` shows. */
static bool walk_sampled(struct user_reader *reader, struct sample *sample, struct mem *live,
			 wordvec *earlier)
{
	struct sampled_stack stack = { { read_sampled }, &sample->stack, live };
	bool steady = true;

	walk(reader, &stack.mem, &sample->user_regs.native, 0);
	vec_for_each(word, &stack.outer)
		steady = steady && vec_search(earlier, word, compare_words);
	vec_deinit(earlier);
	*earlier = stack.outer;
	vec_sort(earlier, compare_words);
	if (!steady)
		walk(reader, &sample->stack, &sample->user_regs.native, 0);
	return steady;
}

static bool walk_resting(struct user_reader *reader, struct live *live, struct mem *mem,
			 const struct backtrace *trace)
{
	walk(reader, mem, &trace->user_regs.native,
	     peek(live->kernel.data, trace->task.saved_thread_pointer));
	if (live_has_rested(live, &trace->task))
		return true;
	/* Only the first frame, which came from the registers, is still sure. */
	reader->walked->count = MIN(reader->walked->count, 1);
	return false;
}

static unsigned int resolve_flags(const struct user_reader *reader)
{
	return reader->report->options->lines ? RESOLVE_LINES : 0;
}

/* Should the kernel walk the samples of the process in hand? */
static bool has_walker(struct user_reader *reader)
{
	const struct mapping *runtimes[RUNTIME_KINDS];

	if (!reader->space_pid || !space_find_runtimes(reader->space, runtimes))
		return false;
	if (!TAKE(reader->tried_walker, true))
		reader->walker = walker_new(reader->report->symbolizer->fetcher.flags,
					    resolve_flags(reader));
	return reader->walker;
}

/*
 * A probe cannot read pages that khugepaged is joining into a huge one. A read from here waits
 * until that is done, so the next sample finds them.
 */
static bool take_walked(struct user_reader *reader, const struct backtrace *trace)
{
	_cleanup_(lazy_mem_deinit) struct lazy_mem mem =
		lazy_mem_of(trace->task.pid, reader->space);

	if (walker_read(reader->walker, &reader->stack) || reader->resamples++ == RESAMPLES)
		return true;
	peek(&mem.mem, trace->user_regs.native.sp);
	return false;
}

/* Returns false if another attempt may give more, as when the task moved meanwhile. */
static bool read_stack(struct user_reader *reader, struct live *live, const struct backtrace *trace,
		       wordvec *earlier)
{
	struct live_mem mem;
	bool steady;

	reader->stack.user.count = 0;
	if (!find_space(reader, trace->task.pid)) {
		reader->stack.truncated = "its mappings cannot be read";
		return true;
	}
	if (live->sample && has_walker(reader))
		return live->sample_program && take_walked(reader, trace);
	live_mem_init(&mem, trace->task.tid, reader->space);
	if (mem.mem_fd < 0 && !live->sample) {
		live_mem_deinit(&mem);
		reader->stack.truncated = "its memory cannot be read";
		return true;
	}
	steady = live->sample ? walk_sampled(reader, live->sample, &mem.mem, earlier) :
				walk_resting(reader, live, &mem.mem, trace);
	live_mem_deinit(&mem);
	stack_set_user(&reader->stack, reader->space, reader->walked, resolve_flags(reader));
	if (!steady)
		reader->stack.truncated = "it ran while its stack was read";
	return steady;
}

/* The first walk reads the program's files. Later ones are quick, and every other is a sample's. */
bool user_backtrace(struct user_reader *reader, struct live *live, const struct ktask *task,
		    const struct unwind_options *options, struct backtrace *trace,
		    const struct stack **user)
{
	_cleanup_(vec_deinitp) wordvec earlier = {};
	bool there = true;

	reader->resamples = 0;
	for (int i = 0; i < ATTEMPTS; i++) {
		live->prefers_samples = i % 2 && i > 1;
		if (i && has_walker(reader))
			live->sample_program = walker_prepare(reader->walker, task->pid);
		there = live_backtrace(live, task, options, trace);
		*user = there && trace->has_user_regs ? &reader->stack : NULL;
		if (!*user || read_stack(reader, live, trace, &earlier))
			break;
	}
	live->prefers_samples = false;
	live->sample_program = 0;
	return there;
}

void user_reader_deinit(struct user_reader *reader)
{
	stack_deinit(&reader->stack);
	walker_free(reader->walker);
	free(reader->walked);
	space_freep(&reader->space);
	tables_freep(&reader->tables);
}
