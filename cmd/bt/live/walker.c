#include "cmd/bt/live/walker.h"

#include "core/event/features.h"
#include "core/event/loader.h"
#include "core/event/slim_types.h"
#include "core/stack/user/user_stacks.h"

#include "walker.bpf.skel.h"

/* For one stack, with the names of all its functions. */
#define BUFFER_SIZE (2 << 20)
#define BUFFER_FLOOR (256 << 10)
#define BUFFERS_BUDGET (32 << 20)

struct walker {
	struct walker_bpf *bpf;
	struct stream *stream;
	struct user_stacks *stacks;
};

void walker_free(struct walker *walker)
{
	if (!walker)
		return;
	user_stacks_free(walker->stacks);
	stream_free(walker->stream);
	walker_bpf__destroy(walker->bpf);
	free(walker);
}

static int load(struct walker *walker, const struct user_stacks_options *options)
{
	_cleanup_(slim_types_deinit) struct slim_types types = {};
	/* No process is read until it is asked for. */
	struct target_process own = { getpid(), -1 };
	struct target target = { .processes = { &own, 1 }, .cgroup_fd = -1 };
	struct bpf_object *obj;

	walker->bpf = walker_bpf__open_opts(slim_types_init(&types));
	if (!walker->bpf)
		return -errno;
	obj = walker->bpf->obj;
	stream_configure(obj);
	user_stacks_configure(obj, &target);
	return target_configure(&(struct target){ .cgroup_fd = -1 }, obj) ?:
		       loader_load(obj, &types)				  ?:
		       stream_open(&walker->stream, obj, stream_fit_size(BUFFER_SIZE, BUFFER_FLOOR, BUFFERS_BUDGET), false) ?:
		       user_stacks_open(&walker->stacks, obj, &target, walker->stream, options);
}

struct walker *walker_new(unsigned int symbolizer_flags, unsigned int resolve_flags)
{
	const struct user_stacks_options options = { .by_address = true,
						     .resolve_flags = resolve_flags,
						     .symbolizer_flags = symbolizer_flags };
	struct walker *walker;

	if (feature_lacks_bpf() || feature_lacks_user_stacks())
		return NULL;
	walker = xnew(struct walker);
	if (!load(walker, &options))
		return walker;
	walker_free(walker);
	return NULL;
}

int walker_prepare(struct walker *walker, pid_t pid)
{
	user_stacks_expect_process(walker->stacks, pid);
	walker->bpf->bss->taken_id = UNWIND_ID_NONE;
	return bpf_program__fd(walker->bpf->progs.walk_sample);
}

bool walker_read(struct walker *walker, struct stack *stack)
{
	const struct record *record;
	enum unwind_end end;

	stream_refresh(walker->stream, clock_ns(CLOCK_MONOTONIC), true);
	while ((record = stream_next(walker->stream)))
		user_stacks_feed(walker->stacks, record);
	end = user_stacks_read(walker->stacks, walker->bpf->bss->taken_id, stack);
	return end != UNWIND_NO_PYTHON && end != UNWIND_NO_JAVA;
}
