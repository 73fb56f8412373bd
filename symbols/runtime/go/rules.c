#include "symbols/runtime/go/rules.h"

#include "symbols/runtime/go/frames.h"

#include <string.h>

#define FRAME_MAX (INT32_MAX - 16)

static const struct {
	const char *name;
	enum go_role role;
} roles[] = {
	{ "_rt0_" GO_ARCH "_linux", ROLE_ENTRY },
	{ "_rt0_" GO_ARCH, ROLE_ENTRY },
	{ "runtime.sigtramp", ROLE_HANDLER },
	{ "runtime.asyncPreempt", ROLE_INJECTED },
	{ "runtime.sigpanic0", ROLE_INJECTED },
	{ "runtime.sigpanic", ROLE_INJECTED },
	{ "runtime.clone", ROLE_CLONE },
	{ "syscall.rawVforkSyscall", ROLE_VFORK },
	{ "runtime.mcall", ROLE_MCALL },
	{ "runtime.morestack", ROLE_MCALL },
	{ "runtime.morestack_noctxt", ROLE_MCALL },
	{ "gogo", ROLE_GOGO },
	{ "runtime.cgocallback", ROLE_CALLBACK },
	{ "runtime.schedule", ROLE_SCHEDULER },
	{ "runtime.coroswitch_m", ROLE_SCHEDULER },
};

static const struct unwind_rule unsupported = { .kind = RULE_UNSUPPORTED };

struct go_rules {
	struct go_table *table;
	struct go_function restorer; /* that signal handlers return to; empty if it is not Go's */
	/* The last function whose code was followed. */
	uint64_t followed;
	go_instructions instructions;
};

struct go_rules *go_rules_new(struct go_table *table)
{
	struct go_rules *rules = xnew(struct go_rules);

	rules->table = table;
	if (GO_HAS_RESTORER &&
	    !go_table_find(table, "runtime.sigreturn__sigaction", GO_ASSEMBLY, &rules->restorer) &&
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

static enum go_role role_of(struct go_table *table, const struct go_function *function)
{
	const char *name = function->name.is_wrapper ? "" : go_table_name(table, function->name);

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!strcmp(name, roles[i].name))
			return roles[i].role;
	return ROLE_NONE;
}

static struct unwind_rule assembly_rule(struct go_rules *rules, const struct go_function *function,
					enum go_role role, const struct go_run *frame,
					uint64_t addr, uint64_t *end)
{
	const struct go_instruction *instruction;

	if (TAKE(rules->followed, function->addr) != function->addr)
		go_assembly_follow(rules->table, function, &rules->instructions);
	instruction = vec_find_covering(&rules->instructions, addr, size, addr);
	if (!instruction)
		return unsupported;
	*end = instruction->addr + instruction->size;
	return go_instruction_rule(function, role, frame, &rules->instructions,
				   instruction - rules->instructions.items);
}

/* `*end` comes as the function's. */
static struct unwind_rule function_rule(struct go_rules *rules, const struct go_function *function,
					uint64_t addr, uint64_t *end)
{
	enum go_role role = role_of(rules->table, function);
	struct unwind_rule rule;
	struct go_run frame;

	if (role == ROLE_ENTRY || (function->flags & GO_TOP_FRAME && role != ROLE_HANDLER))
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (!go_table_value(rules->table, function, function->frame_sizes, addr, &frame))
		return (struct unwind_rule){ .kind = RULE_NONE };
	*end = go_begins_frame(&frame, addr) ? addr + 1 : frame.end;
	if (frame.value > FRAME_MAX)
		return unsupported;
	if (go_must_follow(function, role))
		return assembly_rule(rules, function, role, &frame, addr, end);
	if (frame.value < 0)
		return unsupported;
	rule = go_frame_rule(role, &frame, addr);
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
		*rule = go_restorer_rule;
	else
		*rule = function_rule(rules, &function, addr, &end);
	*size = (addr < restorer ? MIN(end, restorer) : end) - addr;
	return true;
}
