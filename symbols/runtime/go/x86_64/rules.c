#include "symbols/runtime/go/rules.h"

#include "symbols/runtime/go/x86_64/assembly.h"

#include <ucontext.h>

#define WORD 8
#define IN_CONTEXT(reg) offsetof(ucontext_t, uc_mcontext.gregs[reg])

/* What is special about a function. */
enum role {
	ROLE_NONE,
	ROLE_ENTRY,
	ROLE_HANDLER,  /* of signals: the runtime's own tracebacks end there */
	ROLE_INJECTED, /* that handler makes it seem that the interrupted code has called it */
	ROLE_CLONE,
	ROLE_VFORK, /* keeps its return address in a register, as the child shares the stack */
	ROLE_MCALL,
	ROLE_GOGO,
	ROLE_CALLBACK,
	ROLE_SCHEDULER,
};

static const struct {
	const char *name;
	enum role role;
} roles[] = {
	{ "_rt0_amd64_linux", ROLE_ENTRY },
	{ "_rt0_amd64", ROLE_ENTRY },
	{ "runtime.sigtramp", ROLE_HANDLER },
	{ "runtime.asyncPreempt", ROLE_INJECTED },
	{ "runtime.sigpanic0", ROLE_INJECTED },
	{ "runtime.sigpanic", ROLE_INJECTED },
	{ "runtime.clone", ROLE_CLONE },
	{ "syscall.rawVforkSyscall", ROLE_VFORK },
	{ "runtime.mcall", ROLE_MCALL },
	{ "runtime.morestack", ROLE_MCALL },
	{ "gogo", ROLE_GOGO },
	{ "runtime.cgocallback", ROLE_CALLBACK },
	{ "runtime.schedule", ROLE_SCHEDULER },
	{ "runtime.coroswitch_m", ROLE_SCHEDULER },
};

static const struct unwind_rule outermost = { .kind = RULE_OUTERMOST };
static const struct unwind_rule unsupported = { .kind = RULE_UNSUPPORTED };

static const struct unwind_rule signal_return = {
	.kind = RULE_DEREF,
	.reg = UNWIND_SP,
	.offset = IN_CONTEXT(REG_RSP),
	.ra = { IN_CONTEXT(REG_RIP), PLACE_AT_REG, UNWIND_SP },
	.fp = { IN_CONTEXT(REG_RBP), PLACE_AT_REG, UNWIND_SP },
	.base = { IN_CONTEXT(REG_RBX), PLACE_AT_REG, UNWIND_SP },
	.signal = true,
};

struct go_rules {
	struct go_table *table;
	struct go_function restorer; /* that signal handlers return to; empty if libc's is used */
	/* The last function whose code was followed. */
	uint64_t followed;
	go_instructions instructions;
};

struct go_rules *go_rules_new(struct go_table *table)
{
	struct go_rules *rules = xnew(struct go_rules);

	rules->table = table;
	if (!go_table_find(table, "runtime.sigreturn__sigaction", GO_ASSEMBLY, &rules->restorer) &&
	    !go_table_find(table, "runtime.sigreturn", GO_ASSEMBLY, &rules->restorer))
		rules->restorer = (struct go_function){};
	return rules;
}

void go_rules_free(struct go_rules *rules)
{
	if (rules)
		vec_deinit(&rules->instructions);
	free(rules);
}

static enum role role_of(struct go_table *table, const struct go_function *function)
{
	const char *name = function->name.is_wrapper ? "" : go_table_name(table, function->name);

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!strcmp(name, roles[i].name))
			return roles[i].role;
	return ROLE_NONE;
}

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

/*
 * Up to 1.20, %rbp is saved by the instruction after the one that makes the frame. That is never a
 * call, so it is looked up by its first byte. Later versions have not yet changed %rbp there.
 */
static bool begins_frame(const struct go_run *frame, uint64_t addr)
{
	return frame->index == 1 && addr == frame->start;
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
static struct unwind_rule switched_rule(const struct go_frame_state *state, enum role role,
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

static struct unwind_rule instruction_rule(const struct go_instruction *instruction, size_t index,
					   enum role role, const struct go_run *frame)
{
	const struct go_frame_state *state = &instruction->state;
	int16_t depth = state->registers[UNWIND_SP];
	struct unwind_rule rule = based_on(
		UNWIND_SP, depth, frame->value > 0 && !begins_frame(frame, instruction->addr));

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

static struct unwind_rule assembly_rule(struct go_rules *rules, const struct go_function *function,
					enum role role, const struct go_run *frame, uint64_t addr,
					uint64_t *end)
{
	const struct go_instruction *instruction;

	if (TAKE(rules->followed, function->addr) != function->addr)
		go_assembly_follow(rules->table, function, &rules->instructions);
	instruction = vec_find_covering(&rules->instructions, addr, size, addr);
	if (!instruction)
		return unsupported;
	*end = instruction->addr + instruction->size;
	return instruction_rule(instruction, instruction - rules->instructions.items, role, frame);
}

/* `*end` comes as the function's. */
static struct unwind_rule function_rule(struct go_rules *rules, const struct go_function *function,
					uint64_t addr, uint64_t *end)
{
	enum role role = role_of(rules->table, function);
	struct unwind_rule rule;
	struct go_run frame;

	if (role == ROLE_ENTRY || (function->flags & GO_TOP_FRAME && role != ROLE_HANDLER))
		return outermost;
	if (!go_table_value(rules->table, function, function->frame_sizes, addr, &frame))
		return (struct unwind_rule){ .kind = RULE_NONE };
	*end = begins_frame(&frame, addr) ? addr + 1 : frame.end;
	if (frame.value > INT32_MAX - WORD)
		return unsupported;
	if (function->flags & GO_WRITES_SP || role == ROLE_VFORK)
		return assembly_rule(rules, function, role, &frame, addr, end);
	if (frame.value < 0)
		return unsupported;
	rule = based_on(UNWIND_SP, frame.value + WORD, frame.value && !begins_frame(&frame, addr));
	rule.injected = role == ROLE_INJECTED;
	rule.go_step = role == ROLE_SCHEDULER ? GO_STEP_SCHEDULER : GO_STEP_NONE;
	return rule;
}

bool go_rules_find(struct go_rules *rules, uint64_t addr, struct unwind_rule *rule, uint64_t *size)
{
	/* It is returned to without a call, and so looked up a byte before its start. */
	uint64_t restorer = rules->restorer.addr - 1, end;
	struct go_function function;

	if (!go_table_function_at(rules->table, addr, &function))
		return false;
	end = function.addr + function.size;
	if (addr - restorer <= rules->restorer.size)
		*rule = signal_return;
	else
		*rule = function_rule(rules, &function, addr, &end);
	*size = (addr < restorer ? MIN(end, restorer) : end) - addr;
	return true;
}
