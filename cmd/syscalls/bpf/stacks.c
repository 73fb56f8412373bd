#include "cmd/syscalls/bpf/stacks.h"

#include "core/stack/user/user_stacks.h"

struct stack_namer {
	struct user_stacks *stacks;
	struct stack stack;
};

int stack_namer_open(struct stack_namer **result, struct bpf_object *obj,
		     const struct target *target, struct stream *stream,
		     const struct sys_settings *settings)
{
	const struct user_stacks_options options = {
		.by_address = true,
		.resolve_flags = settings->format.source_lines ? RESOLVE_LINES : 0,
	};
	char **program = settings->common.target.program;
	_cleanup_(freep) char *path = program ? spawn_find(program[0]) : NULL;
	struct stack_namer *namer = *result = xnew(struct stack_namer);
	int err = user_stacks_open(&namer->stacks, obj, target, stream, &options);

	if (!err && path)
		user_stacks_expect(namer->stacks, path);
	return err;
}

void stack_namer_free(struct stack_namer *namer)
{
	if (!namer)
		return;
	user_stacks_free(namer->stacks);
	stack_deinit(&namer->stack);
	free(namer);
}

bool stack_namer_feed(struct stack_namer *namer, const struct record *record)
{
	if (user_stacks_tidy_is_due(namer->stacks))
		user_stacks_tidy(namer->stacks);
	return user_stacks_feed(namer->stacks, record);
}

const struct stack *stack_namer_name(struct stack_namer *namer, uint64_t id)
{
	user_stacks_read(namer->stacks, id, &namer->stack);
	return &namer->stack;
}
