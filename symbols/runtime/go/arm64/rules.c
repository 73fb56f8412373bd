/* A frame has the return address at its bottom, and the caller's x29 just below that. */
#include "symbols/runtime/go/frames.h"

#define WORD 8
/* A handler that fakes a call first pushes the link register, in so many bytes. */
#define INJECTED_SIZE 16

static const struct unwind_rule unsupported = { .kind = RULE_UNSUPPORTED };
const struct unwind_rule go_restorer_rule = { .kind = RULE_UNSUPPORTED };

static struct unwind_place in_register(int reg)
{
	return (struct unwind_place){ 0, PLACE_IN_REG, reg };
}

static struct unwind_place at_depth(int32_t depth)
{
	return (struct unwind_place){ -depth, PLACE_AT_CFA };
}

static struct unwind_rule as_injected(struct unwind_rule rule)
{
	rule.offset += INJECTED_SIZE;
	rule.ra.offset -= rule.ra.how == PLACE_AT_CFA ? INJECTED_SIZE : 0;
	rule.fp.offset -= rule.fp.how == PLACE_AT_CFA ? INJECTED_SIZE : 0;
	/* At its very end, it has popped that. */
	rule.base = rule.offset ? at_depth(INJECTED_SIZE) : in_register(A64_LR);
	rule.injected = true;
	return rule;
}

struct unwind_rule go_frame_rule(enum go_role role, const struct go_run *frame, uint64_t addr)
{
	struct unwind_rule rule = { .kind = RULE_OFFSET,
				    .reg = A64_SP,
				    .offset = frame->value,
				    .ra = in_register(A64_LR),
				    .fp = in_register(A64_FP) };

	if (frame->value > 0)
		rule.ra = (struct unwind_place){ 0, PLACE_AT_REG, A64_SP };
	if (frame->value > 0 && !go_begins_frame(frame, addr))
		rule.fp = (struct unwind_place){ -WORD, PLACE_AT_REG, A64_SP };
	return role == ROLE_INJECTED ? as_injected(rule) : rule;
}

/* Hand-written code may keep the return address anywhere. */
bool go_must_follow(const struct go_function *function, enum go_role role)
{
	return function->flags & (GO_ASSEMBLY | GO_WRITES_SP);
}

/* In memory, unless that has been given up: a register lasts only until the next call. */
static struct unwind_place place_of(const struct go_frame_state *state, int16_t value, int16_t slot)
{
	int16_t sp = go_depth(state, A64_SP);

	if (slot != NO_DEPTH && (sp == NO_DEPTH || slot <= sp + (sp > 0 ? WORD : 0)))
		return at_depth(slot);
	for (int reg = A64_LR; reg >= 0; reg--)
		if (state->registers[reg] == value)
			return in_register(reg);
	return (struct unwind_place){};
}

/* Once it has made a call, only the g knows where the goroutine is. */
static struct unwind_rule scheduling_rule(const struct go_instruction *instruction,
					  enum go_role role, struct unwind_rule rule)
{
	const struct go_frame_state *state = &instruction->state;

	if (state->registers[A64_LR] == HOLDS_RETURN && !a64_is_call(instruction->effect.insn)) {
		rule.base = in_register(GO_CALLERS_LR);
		return rule;
	}
	return (struct unwind_rule){
		.kind = RULE_OFFSET,
		.reg = A64_SP,
		.ra = in_register(GO_SAVED_PC),
		.base = in_register(A64_LR),
		.injected = role == ROLE_GOGO,
		/* gogo clears each member once it has loaded it, and the link register is the last.
		 */
		.go_step = state->registers[A64_LR] == HOLDS_LOADED ? GO_STEP_GOGO : GO_STEP_MCALL,
	};
}

/* After the call come a test of its result, the parent's return, and then the child's code. */
static enum unwind_kind kind_in_clone(const go_instructions *all, size_t index)
{
	enum unwind_kind kind = RULE_OFFSET;

	for (size_t i = 0; i < index; i++) {
		if (all->items[i].returns)
			return RULE_OUTERMOST;
		if (all->items[i].is_syscall)
			kind = RULE_CLONED;
	}
	return kind;
}

/* Where the stack pointer has left the frame. */
static struct unwind_rule switched_rule(const struct go_frame_state *state, enum go_role role,
					int32_t frame_size, struct unwind_rule rule)
{
	/* The goroutine's stack may have moved since, and only the runtime's copy moves with it. */
	if (state->saved != NO_DEPTH) {
		rule.offset = state->saved;
		rule.go_step = GO_STEP_SYSTEMSTACK;
		return rule;
	}
	if (go_depth(state, A64_FP) == NO_DEPTH)
		return unsupported;
	rule.reg = A64_FP;
	rule.offset = go_depth(state, A64_FP);
	if (role == ROLE_CALLBACK) {
		rule.go_step = GO_STEP_CALLBACK;
		rule.extra = frame_size;
	}
	return rule;
}

struct unwind_rule go_instruction_rule(const struct go_function *function, enum go_role role,
				       const struct go_run *frame, const go_instructions *all,
				       size_t index)
{
	const struct go_instruction *instruction = &all->items[index];
	const struct go_frame_state *state = &instruction->state;
	struct unwind_rule rule = {
		.kind = role == ROLE_CLONE ? kind_in_clone(all, index) : RULE_OFFSET,
		.reg = A64_SP,
		.offset = go_depth(state, A64_SP),
		.ra = place_of(state, HOLDS_RETURN, state->return_slot),
		.fp = place_of(state, HOLDS_CALLERS_FP, state->fp_slot),
	};

	if (a64_is_call(instruction->effect.insn))
		rule.ra = place_of(state, HOLDS_RETURN, go_state_after(instruction).return_slot);
	/* As after a jump through a table, or in a large frame. */
	if (!instruction->is_reached ||
	    (rule.offset == NO_DEPTH && !(function->flags & GO_WRITES_SP)))
		return function->flags & GO_WRITES_SP || frame->value < 0 ?
			       unsupported :
			       go_frame_rule(role, frame, instruction->addr);
	if (role == ROLE_MCALL || role == ROLE_GOGO)
		return scheduling_rule(instruction, role, rule);
	if (rule.offset == NO_DEPTH)
		return switched_rule(state, role, frame->value, rule);
	return role == ROLE_INJECTED ? as_injected(rule) : rule;
}
