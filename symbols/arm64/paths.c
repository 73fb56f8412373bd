#include "symbols/arm64/paths.h"

#define STEPS_MAX 512

static void branch(struct paths *paths, uint64_t target)
{
	for (size_t i = 0; i < paths->target_count; i++)
		if (paths->targets[i] == target)
			return;
	if (paths->target_count == PATHS_MAX)
		return;
	paths->targets[paths->target_count++] = target;
	paths->waiting[paths->waiting_count++] = (struct path){ target, paths->at.effects };
}

void paths_begin(struct paths *paths, struct code *code, uint64_t addr)
{
	paths->code = code;
	paths->at.effects = effects_none();
	paths->waiting_count = paths->target_count = paths->steps = 0;
	paths->goes_on = false;
	branch(paths, addr);
}

bool paths_next(struct paths *paths)
{
	while (paths->steps++ < STEPS_MAX && (paths->goes_on || paths->waiting_count)) {
		enum a64_flow flow;

		if (paths->goes_on) {
			effects_add(&paths->at.effects, paths->insn);
			paths->at.addr += A64_SIZE;
		} else {
			paths->at = paths->waiting[--paths->waiting_count];
		}
		paths->insn = code_at(paths->code, paths->at.addr);
		flow = a64_flow(paths->insn);
		paths->goes_on = a64_goes_on(flow);
		if (flow == A64_JUMP || flow == A64_JUMP_IF)
			branch(paths, a64_target(paths->insn, paths->at.addr));
		else if (flow != A64_NEXT)
			return true;
	}
	return false;
}

void paths_give_up(struct paths *paths)
{
	paths->goes_on = false;
}
