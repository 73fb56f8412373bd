/*
 * Much arm64 code has no unwind information: the vDSO, PLTs, the C library's start files, all of
 * musl. That of clang before 15 is right only at calls. So an instruction gets its rule from the
 * next place on its path where one is certain: a return, or a call that is described.
 */
#include "bpf/arch/arm64/rules.h"
#include "symbols/arm64/paths.h"
#include "symbols/unwind/cfi.h"
#include "symbols/unwind/code_rules.h"

#include <asm/unistd.h>

#define PROLOGUE_REACH 1024 /* instructions */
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

static struct unwind_rule mended(struct unwind_rule rule)
{
	/* Its size depends on that of SVE's vectors, but it may well have a frame record. */
	if (rule.kind == RULE_UNSUPPORTED)
		return (struct unwind_rule){ .kind = RULE_NONE };
	/* glibc's lazy binding does not count the two words that the PLT has pushed. */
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

static bool saves_return(uint32_t insn)
{
	struct a64_access access;

	return a64_access(insn, &access) && !access.is_load && a64_rn(insn) == A64_SP &&
	       access.count &&
	       (access.regs[0] == A64_LR || access.regs[access.count - 1] == A64_LR);
}

/* For a call, by the nearest prologue before it, if a path leads from there. */
static struct unwind_rule rule_by_prologue(struct code *code, uint64_t call)
{
	struct unwind_rule rule;
	struct paths paths;
	uint64_t addr = call;

	while (!saves_return(code_at(code, addr)) && call - addr < PROLOGUE_REACH * A64_SIZE)
		addr -= A64_SIZE;
	while (a64_flow(code_at(code, addr - A64_SIZE)) == A64_NEXT &&
	       call - addr < PROLOGUE_REACH * A64_SIZE)
		addr -= A64_SIZE;
	for (paths_begin(&paths, code, addr); paths_next(&paths);)
		if (paths.at.addr == call && effects_from_entry(&paths.at.effects, &rule))
			return rule;
	return (struct unwind_rule){ .kind = RULE_NONE };
}

/*
 * A call that never returns is followed by other code. That finds no return address, since the call
 * has overwritten x30 and nothing there will load it from where it was saved.
 */
static bool derive(struct code_rules *rules, uint64_t addr, bool by_prologue,
		   struct unwind_rule *rule)
{
	struct paths paths;

	for (paths_begin(&paths, &rules->code, addr); paths_next(&paths);) {
		struct unwind_rule there = certain_rule(rules, paths.at.addr, paths.insn);

		if (there.kind == RULE_NONE && by_prologue && a64_is_call(paths.insn))
			there = rule_by_prologue(&rules->code, paths.at.addr);
		else if (there.kind == RULE_NONE)
			continue;
		if (effects_undo(&paths.at.effects, &there)) {
			*rule = there;
			return true;
		}
		paths_give_up(&paths);
	}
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
	struct unwind_rule rule = describe(rules->object, &rules->here, addr);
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
	if (rule.kind == RULE_NONE || (rule.kind == RULE_OFFSET && !rule.signal))
		derive(rules, addr, false, &rule);
	/* The function does not return from here. */
	if (rule.kind == RULE_NONE)
		derive(rules, addr, true, &rule);
	if (rule.kind == RULE_OFFSET && !rule.offset && tests_clone(code, addr))
		rule.kind = RULE_CLONED;
	return rule;
}

/* A return to a trampoline is looked up in the last byte before it, whatever that belongs to. */
struct unwind_rule code_rules_find(struct code_rules *rules, uint64_t addr, uint64_t *size)
{
	uint64_t start = addr - addr % A64_SIZE, next = start + A64_SIZE;

	*size = next - addr;
	if (!is_system_call(&rules->code, next, __NR_rt_sigreturn))
		return rule_of_instruction(rules, start);
	if (*size == 1)
		return rule_of_instruction(rules, next);
	--*size;
	return rule_of_instruction(rules, start);
}
