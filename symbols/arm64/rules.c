/*
 * Much arm64 code has no unwind information: the vDSO, PLTs, the C library's start files, all of
 * musl. That of clang before 15 is right only at calls. So an instruction gets its rule from the
 * next place on its path where one is certain: a return, or a call that is described.
 */
#include "bpf/arch/arm64/unwind.h"
#include "symbols/arm64/code.h"
#include "symbols/arm64/effects.h"
#include "symbols/unwind/cfi.h"
#include "symbols/unwind/code_rules.h"

#include <asm/unistd.h>

#define STEPS_MAX 512
#define BRANCHES_MAX 32
#define PLT_PUSHES 16
#define STUB_WORDS_MAX 4 /* before its jump */

#define MOV_X8(number) (0xd2800008 | (number) << 5)
#define CMP_X0_0 0xf100001f
#define PUSH_X16_X30 0xa9bf7bf0
#define IS_CBZ_X0(insn) (((insn)&0x7f00001f) == 0x34000000)
#define IS_B_EQ(insn) (((insn)&0xff00001f) == 0x54000000)
#define IS_ADRP_X16(insn) (((insn)&0x9f00001f) == 0x90000010)

/* libdw's latest answer. */
struct described {
	uint64_t addr, size;
	struct unwind_rule rule;
};

struct code_rules {
	struct object *object;
	struct described here, ahead;
	struct code code;
};

struct path {
	uint64_t addr;
	struct effects effects;
};

/* Each jump's target is taken up once. */
struct search {
	struct path paths[BRANCHES_MAX];
	uint64_t targets[BRANCHES_MAX];
	size_t path_count, target_count, steps;
};

/* No rule that is made here looks at a stack. */
UNWIND_INLINE bool unwind_read(struct unwind_cursor *cursor, __u64 addr, bool narrow, __u64 *value)
{
	return false;
}

struct code_rules *code_rules_new(struct object *object)
{
	struct code_rules *rules = xnew(struct code_rules);

	rules->object = object;
	rules->code.file = object->file;
	return rules;
}

void code_rules_free(struct code_rules *rules)
{
	free(rules);
}

/* glibc's lazy binding does not count the two words that the PLT has pushed into its frame. */
static struct unwind_rule mended(struct unwind_rule rule)
{
	if (rule.kind == RULE_OFFSET && rule.reg == UNWIND_SP && !rule.signal &&
	    rule.ra.how == PLACE_AT_CFA && rule.ra.offset == 8 && rule.fp.how == PLACE_IN_REG) {
		rule.offset += PLT_PUSHES;
		rule.ra.offset -= PLT_PUSHES;
	}
	return rule;
}

static struct unwind_rule describe(struct object *object, struct described *latest, uint64_t addr)
{
	if (addr - latest->addr >= latest->size) {
		latest->addr = addr;
		latest->rule = mended(cfi_find_rule(object, addr, &latest->size));
	}
	return latest->rule;
}

static bool is_system_call(struct code *code, uint64_t addr, uint32_t number)
{
	return code_at(code, addr) == MOV_X8(number) && code_at(code, addr + A64_SIZE) == A64_SVC_0;
}

/* Is it the jump of a PLT stub or of a veneer? That of lazy binding has pushed two words. */
static bool ends_stub(struct code *code, uint64_t addr, struct unwind_rule *rule)
{
	uint32_t through = a64_rn(code_at(code, addr));

	for (int back = 0; (through == 16 || through == 17) && back < STUB_WORDS_MAX; back++) {
		addr -= A64_SIZE;
		if (IS_ADRP_X16(code_at(code, addr))) {
			unwind_rule_bare(rule, code_at(code, addr - A64_SIZE) == PUSH_X16_X30 ?
						       PLT_PUSHES :
						       0);
			return true;
		}
	}
	return false;
}

/* For an instruction that is no plain jump, and does not just go on to the next. */
static struct unwind_rule certain_rule(struct code_rules *rules, uint64_t addr, uint32_t insn)
{
	enum a64_flow flow = a64_flow(insn);
	struct unwind_rule rule;

	/* The authenticating returns name no register. */
	if ((flow == A64_RETURN && a64_rn(insn) >= A64_LR) ||
	    (flow == A64_JUMP_INDIRECT && code_follows_epilogue(&rules->code, addr))) {
		unwind_rule_bare(&rule, 0);
		return rule;
	}
	rule = describe(rules->object, &rules->ahead, addr);
	if (rule.kind == RULE_NONE && flow == A64_JUMP_INDIRECT)
		ends_stub(&rules->code, addr, &rule);
	return rule;
}

static void branch(struct search *search, const struct path *path, uint64_t target)
{
	for (size_t i = 0; i < search->target_count; i++)
		if (search->targets[i] == target)
			return;
	if (search->target_count == BRANCHES_MAX)
		return;
	search->targets[search->target_count++] = target;
	search->paths[search->path_count++] = (struct path){ target, path->effects };
}

/*
 * A call that never returns is followed by other code. That finds no return address, since the call
 * has overwritten x30 and nothing there will load it from where it was saved.
 */
static bool follow(struct code_rules *rules, struct search *search, struct path path,
		   struct unwind_rule *rule)
{
	for (; search->steps++ < STEPS_MAX; path.addr += A64_SIZE) {
		uint32_t insn = code_at(&rules->code, path.addr);
		enum a64_flow flow = a64_flow(insn);

		if (flow == A64_JUMP || flow == A64_JUMP_IF) {
			branch(search, &path, a64_target(insn, path.addr));
		} else if (flow != A64_NEXT) {
			*rule = certain_rule(rules, path.addr, insn);
			if (rule->kind != RULE_NONE)
				return effects_undo(&path.effects, rule);
		}
		if (!a64_goes_on(flow))
			return false;
		effects_add(&path.effects, insn);
	}
	return false;
}

static bool derive(struct code_rules *rules, uint64_t addr, struct unwind_rule *rule)
{
	struct search search;

	search.path_count = search.target_count = search.steps = 0;
	branch(&search, &(struct path){ .effects = effects_none() }, addr);
	while (search.path_count)
		if (follow(rules, &search, search.paths[--search.path_count], rule))
			return true;
	return false;
}

/* Parent and new thread both run the C library's test of what clone has returned. */
static bool tests_clone(struct code *code, uint64_t addr)
{
	uint32_t insn = code_at(code, addr);

	if (IS_B_EQ(insn))
		insn = code_at(code, addr -= A64_SIZE);
	addr -= 2 * A64_SIZE;
	return (insn == CMP_X0_0 || IS_CBZ_X0(insn)) &&
	       (is_system_call(code, addr, __NR_clone) || is_system_call(code, addr, __NR_clone3));
}

static struct unwind_rule rule_of_instruction(struct code_rules *rules, uint64_t addr)
{
	struct unwind_rule rule = describe(rules->object, &rules->here, addr), derived;
	struct code *code = &rules->code;

	if (is_system_call(code, addr, __NR_rt_sigreturn) ||
	    is_system_call(code, addr - A64_SIZE, __NR_rt_sigreturn)) {
		unwind_rule_signal(&rule, UNWIND_SP, 0);
		return rule;
	}
	/* That is how a thread calls its function. */
	if (rule.kind == RULE_NONE && a64_flow(code_at(code, addr)) == A64_CALL_INDIRECT &&
	    is_system_call(code, addr + A64_SIZE, __NR_exit))
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if ((rule.kind == RULE_NONE || (rule.kind == RULE_OFFSET && !rule.signal)) &&
	    derive(rules, addr, &derived))
		rule = derived;
	if (rule.kind == RULE_OFFSET && !rule.offset && tests_clone(code, addr))
		rule.kind = RULE_CLONED;
	return rule;
}

/* An instruction's last byte is where a return to the next one is looked up. */
struct unwind_rule code_rules_find(struct code_rules *rules, uint64_t addr, uint64_t *size)
{
	uint64_t start = addr - addr % A64_SIZE, next = start + A64_SIZE;
	enum a64_flow flow = a64_flow(code_at(&rules->code, start));

	*size = next - addr;
	if (flow == A64_CALL || flow == A64_CALL_INDIRECT ||
	    !is_system_call(&rules->code, next, __NR_rt_sigreturn))
		return rule_of_instruction(rules, start);
	if (*size == 1)
		return rule_of_instruction(rules, next);
	--*size;
	return rule_of_instruction(rules, start);
}
