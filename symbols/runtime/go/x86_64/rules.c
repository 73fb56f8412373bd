#include "symbols/runtime/go/frames.h"

#include <ucontext.h>

#define WORD 8
#define IN_CONTEXT(reg) offsetof(ucontext_t, uc_mcontext.gregs[reg])

static const struct unwind_rule outermost = { .kind = RULE_OUTERMOST };
static const struct unwind_rule unsupported = { .kind = RULE_UNSUPPORTED };

const struct unwind_rule go_restorer_rule = {
	.kind = RULE_DEREF,
	.reg = UNWIND_SP,
	.offset = IN_CONTEXT(REG_RSP),
	.ra = { IN_CONTEXT(REG_RIP), PLACE_AT_REG, UNWIND_SP },
	.fp = { IN_CONTEXT(REG_RBP), PLACE_AT_REG, UNWIND_SP },
	.base = { IN_CONTEXT(REG_RBX), PLACE_AT_REG, UNWIND_SP },
	.signal = true,
};

/* A function that has a frame keeps its caller's %rbp at the top. Any other register is lost. */
static struct unwind_rule based_on(int reg, int32_t offset, bool has_frame)
{
	return (struct unwind_rule){
		.kind = RULE_OFFSET,
		.reg = reg,
		.offset = offset,
		.ra = { -WORD, PLACE_AT_CFA },
		.fp = has_frame ? (struct unwind_place){ -2 * WORD, PLACE_AT_CFA } :
				  (struct unwind_place){ 0, PLACE_IN_REG, UNWIND_FP },
	};
}

static struct unwind_rule to_goroutine(enum go_step step, int32_t offset)
{
	struct unwind_rule rule = based_on(UNWIND_SP, offset, true);

	rule.go_step = step;
	if (offset <= WORD)
		rule.fp = (struct unwind_place){};
	if (step != GO_STEP_SYSTEMSTACK)
		rule.ra = (struct unwind_place){ 0, PLACE_IN_REG, UNWIND_BASE };
	rule.injected = step == GO_STEP_GOGO;
	return rule;
}

/* By a copy of the stack pointer: at best one that is still known after a call or a signal. */
static struct unwind_rule by_copy(const struct go_frame_state *state, bool has_frame)
{
	struct unwind_rule rule = based_on(UNWIND_SP, state->slot_offset, has_frame);

	if (state->registers[UNWIND_FP] != NO_DEPTH)
		return based_on(UNWIND_FP, state->registers[UNWIND_FP], has_frame);
	rule.kind = RULE_DEREF;
	rule.extra = state->slot;
	if (state->slot != NO_DEPTH)
		return rule;
	for (int i = 0; i < UNWIND_REGS; i++) {
		int reg = (UNWIND_BASE + i) % UNWIND_REGS;

		if (state->registers[reg] != NO_DEPTH)
			return based_on(reg, state->registers[reg], has_frame);
	}
	return unsupported;
}

/* Where the stack pointer has left the frame. */
static struct unwind_rule switched_rule(const struct go_frame_state *state, enum go_role role,
					int32_t frame_size)
{
	struct unwind_rule rule;

	if (role == ROLE_CLONE)
		return outermost;
	if (role == ROLE_MCALL || role == ROLE_GOGO)
		return to_goroutine(role == ROLE_MCALL ? GO_STEP_MCALL : GO_STEP_GOGO, 0);
	/* The goroutine's stack may have moved since, and only the runtime's copy moves with it. */
	if (state->saved != NO_DEPTH)
		return to_goroutine(GO_STEP_SYSTEMSTACK, state->saved);
	rule = by_copy(state, frame_size > 0);
	if (role == ROLE_CALLBACK && rule.kind == RULE_OFFSET) {
		rule.go_step = GO_STEP_CALLBACK;
		rule.extra = frame_size + WORD;
	}
	return rule;
}

bool go_must_follow(const struct go_function *function, enum go_role role)
{
	return function->flags & GO_WRITES_SP || role == ROLE_VFORK;
}

struct unwind_rule go_instruction_rule(const struct go_function *function, enum go_role role,
				       const struct go_run *frame, const go_instructions *all,
				       size_t index)
{
	const struct go_instruction *instruction = &all->items[index];
	const struct go_frame_state *state = &instruction->state;
	int16_t depth = state->registers[UNWIND_SP];
	struct unwind_rule rule = based_on(
		UNWIND_SP, depth, frame->value > 0 && !go_begins_frame(frame, instruction->addr));

	if (!instruction->is_reached)
		return unsupported;
	if (depth == NO_DEPTH)
		return switched_rule(state, role, frame->value);
	/* Parent and child both test the result. unwind_improvise() tells them apart at first. */
	if (role == ROLE_CLONE && index >= 1 && instruction[-1].is_syscall)
		return (struct unwind_rule){ .kind = RULE_NONE };
	if (role == ROLE_CLONE && index >= 2 && instruction[-2].is_syscall)
		return unsupported;
	if (depth >= WORD)
		return rule;
	rule.ra = (struct unwind_place){ 0, PLACE_IN_REG, state->popped };
	return depth || state->popped < 0 ? unsupported : rule;
}

struct unwind_rule go_frame_rule(enum go_role role, const struct go_run *frame, uint64_t addr)
{
	struct unwind_rule rule = based_on(UNWIND_SP, frame->value + WORD,
					   frame->value && !go_begins_frame(frame, addr));

	rule.injected = role == ROLE_INJECTED;
	return rule;
}
