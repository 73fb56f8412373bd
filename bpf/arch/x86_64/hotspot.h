/*
 * Rules for the code that HotSpot generates on x86-64. This is compiled for BPF and for the host.
 * The includer defines hotspot_stack(). For each address in the code cache it calls
 * hotspot_locate() and hotspot_classify(), then the step for that kind of code: BPF needs them to
 * be small functions.
 *
 * Compiled code uses %rbp as it likes, or leaves an older frame's there. So %rbp is followed only
 * where something shows that it is this frame's. Failing all, the rule stays RULE_UNSUPPORTED.
 */
#pragma once

#include "bpf/runtime/hotspot_vm.h"
#include "bpf/unwind/rule.h"

#define HOTSPOT_HAS_RULES true

/* A word of the stack; 0 if it cannot be read. */
HOTSPOT_INLINE __u64 hotspot_stack(struct hotspot_vm *vm, __u64 addr);

/* An interpreter's frame, in bytes below its frame pointer. */
#define HOTSPOT_SENDER_SP 8 /* the caller's stack pointer, before any room for arguments */
#define HOTSPOT_LAST_SP 16  /* its own during a call of Java, and else 0 */
#define HOTSPOT_METHOD 24
#define HOTSPOT_MIRROR 32 /* in a copy, the tag that the Method had then, shifted by 16 */
#define HOTSPOT_BCP 64
#define HOTSPOT_MONITORS 72 /* points at itself, less 16 bytes for each lock */
#define HOTSPOT_MONITORS_MAX 1024

/* The interpreter's bytecode pointer. Between methods it is the sender's sp, or where to return. */
#define HOTSPOT_R13 13
/* An exception goes from stub to stub with the return address in this. */
#define HOTSPOT_DX 1
/* More than any method's arguments and locals, or the registers that a stub saves. */
#define HOTSPOT_REACH (16 << 10)
#define HOTSPOT_ROOM_MAX 4096 /* by which an adapter moves the stack pointer */
#define HOTSPOT_FRAME_MAX (1 << 20)

/* Instructions, as little-endian words. */
#define OP_PUSH_DX 0x52
#define OP_PUSH_BP 0x55
#define OP_POP 0x58 /* with the register in bits 0 to 2 */
#define OP_HIGH_REGISTER 0x41
#define OP_POP_BP 0x5d
#define OP_POP_MEMORY 0x8f48
#define OP_CALL 0xe8
#define OP_CALL_REGISTER 0xd0ff	  /* with the register in bits 8 to 10 */
#define OP_SET_BP 0xec8b48	  /* mov %rsp, %rbp */
#define OP_SUB_SP 0xec8148	  /* bit 9 is set if the operand is one byte */
#define OP_ADD_BP 0xc58148	  /* likewise */
#define OP_SAVE_BP 0x246c8948	  /* mov %rbp, N(%rsp), */
#define OP_SAVE_BP_FAR 0x24ac8948 /* and with four bytes of N */
#define OP_POP_R13 0x5d41
#define OP_BX_TO_SP 0xe38b48

/* The return address is the last word of `size` bytes above `reg`. */
HOTSPOT_INLINE void hotspot_rule(struct unwind_rule *rule, __u8 reg, __s32 size, bool saves_fp)
{
	rule->kind = RULE_OFFSET;
	rule->reg = reg;
	rule->offset = size;
	rule->ra = (struct unwind_place){ .how = PLACE_AT_CFA, .offset = -8 };
	rule->fp = saves_fp ? (struct unwind_place){ .how = PLACE_AT_CFA, .offset = -16 } :
			      (struct unwind_place){ .how = PLACE_IN_REG, .reg = UNWIND_FP };
}

/* There is no frame, and the caller's stack pointer is in `reg`. */
HOTSPOT_INLINE void hotspot_rule_between(struct unwind_rule *rule, __u8 reg, __u8 ra_how,
					 __u8 ra_reg)
{
	hotspot_rule(rule, reg, 0, false);
	rule->ra = (struct unwind_place){ .how = ra_how, .reg = ra_reg };
}

HOTSPOT_INLINE void hotspot_rule_interpreted(struct unwind_rule *rule)
{
	rule->kind = RULE_DEREF;
	rule->reg = UNWIND_FP;
	rule->offset = -HOTSPOT_SENDER_SP;
	rule->ra = (struct unwind_place){ .how = PLACE_AT_REG, .reg = UNWIND_FP, .offset = 8 };
	rule->fp = (struct unwind_place){ .how = PLACE_AT_REG, .reg = UNWIND_FP };
}

/* The address in one of a frame's own pointers, which may be a count of words back from `fp`. */
HOTSPOT_INLINE __u64 hotspot_absolute(const struct hotspot_vm *vm, __u64 fp, __u64 value)
{
	return vm->layout.is_relative & value >> 63 ? fp + value * 8 : value;
}

HOTSPOT_INLINE __u64 hotspot_frame_address(struct hotspot_vm *vm, __u64 below_fp)
{
	return hotspot_absolute(vm, vm->fp, hotspot_stack(vm, vm->fp - below_fp));
}

/* Could this word of the stack be the last of an interpreter's frame? */
HOTSPOT_INLINE bool hotspot_is_monitors(__u64 addr, __u64 value)
{
	return !((addr - value) & ~(HOTSPOT_MONITORS_MAX - 16ULL));
}

HOTSPOT_INLINE bool hotspot_fp_is_interpreted(struct hotspot_vm *vm, __u64 sp)
{
	__u64 last = vm->fp - HOTSPOT_MONITORS;

	return last - sp < HOTSPOT_FRAME_MAX &&
	       hotspot_is_monitors(last, hotspot_frame_address(vm, HOTSPOT_MONITORS));
}

/* The ConstMethod of what the frame at `fp` runs, if it is one of the interpreter's. */
HOTSPOT_INLINE __u64 hotspot_frame_constant(struct hotspot_vm *vm, __u64 fp)
{
	return hotspot_pointer(vm,
			       hotspot_stack(vm, fp - HOTSPOT_METHOD) + vm->layout.method_const);
}

/* Deoptimisation leaves stale words in a frame, so one that looks like its last needs a Method. */
HOTSPOT_INLINE bool hotspot_frame_has_class(struct hotspot_vm *vm, __u64 fp)
{
	return hotspot_class_name(
		vm, hotspot_pointer(vm, hotspot_frame_constant(vm, fp) + vm->layout.const_pool));
}

/*
 * For a copy of the stack, which is made upwards: what to keep of a word, if it may say what an
 * interpreter's frame runs, or else 0. `*monitors` is where the latest frame begins.
 */
HOTSPOT_INLINE __u64 hotspot_copy_word(struct hotspot_vm *vm, __u64 *monitors, __u64 addr,
				       __u64 value)
{
	__u64 below_fp = *monitors + HOTSPOT_MONITORS - addr;
	__u64 as_monitors = hotspot_absolute(vm, addr + HOTSPOT_MONITORS, value);

	if (hotspot_is_monitors(addr, as_monitors) &&
	    hotspot_frame_has_class(vm, addr + HOTSPOT_MONITORS)) {
		*monitors = addr;
		return as_monitors;
	}
	if (below_fp == HOTSPOT_LAST_SP)
		return hotspot_absolute(vm, addr + HOTSPOT_LAST_SP, value);
	if (below_fp == HOTSPOT_METHOD || (vm->with_lines && below_fp == HOTSPOT_BCP))
		return value;
	if (below_fp != HOTSPOT_MIRROR)
		return 0;
	return (__u64)hotspot_tag(vm, hotspot_frame_constant(vm, addr + HOTSPOT_MIRROR)) << 16;
}

/* Returns HOTSPOT_INTERPRETED, HOTSPOT_COMPILED or HOTSPOT_STUB, or NONE if that is all. */
HOTSPOT_INLINE enum hotspot_kind hotspot_classify(struct hotspot_vm *vm,
						  const struct unwind_cursor *cursor,
						  struct unwind_rule *rule)
{
	const struct hotspot_layout *at = &vm->layout;

	*rule = (struct unwind_rule){ .kind = RULE_UNSUPPORTED };
	vm->callee = HOTSPOT_KIND(vm->mark);
	vm->mark = HOTSPOT_MARK(HOTSPOT_TRANSITION, 0);
	vm->position = 0;
	vm->fp = cursor->regs[UNWIND_FP] * (cursor->known >> UNWIND_FP & 1);
	if (cursor->spilled >> UNWIND_FP & 1)
		vm->fp = hotspot_stack(vm, vm->fp);
	if (hotspot_is_interpreter(vm, cursor->pc))
		return HOTSPOT_INTERPRETED;
	if (cursor->pc == vm->call_stub_return) {
		vm->mark = HOTSPOT_MARK(HOTSPOT_FROM_NATIVE, 0);
		hotspot_rule(rule, UNWIND_FP, 16, true);
		return HOTSPOT_NONE;
	}
	if (!vm->blob)
		return HOTSPOT_NONE;
	vm->frame_size = (__s32)hotspot_peek(vm, vm->blob + at->blob_frame_size, 4) * 8LL;
	if (vm->frame_size > HOTSPOT_FRAME_MAX)
		vm->frame_size = 0;
	return hotspot_is_nmethod(vm, vm->blob) ? HOTSPOT_COMPILED : HOTSPOT_STUB;
}

/*
 * The interpreter was interrupted. Returns whether it is entering or leaving a method, so that the
 * frame pointer is of no whole frame, or of one that need not be the next.
 */
HOTSPOT_INLINE bool hotspot_step_between(struct hotspot_vm *vm, const struct unwind_cursor *cursor,
					 struct unwind_rule *rule)
{
	__u64 sp = cursor->regs[UNWIND_SP], r13 = cursor->regs[HOTSPOT_R13];
	__u64 code = hotspot_peek(vm, cursor->pc, 5);

	if (code == ((__u64)OP_BX_TO_SP << 16 | OP_POP_R13)) {
		hotspot_rule_between(rule, UNWIND_BASE, PLACE_AT_REG, UNWIND_SP);
	} else if (hotspot_is_code(vm, r13) &&
		   ((code & 0xffffff) == OP_BX_TO_SP || cursor->regs[UNWIND_BASE] == sp)) {
		hotspot_rule_between(rule, UNWIND_BASE, PLACE_IN_REG, HOTSPOT_R13);
	} else if (vm->fp - sp <= HOTSPOT_MONITORS && !hotspot_fp_is_interpreted(vm, sp)) {
		hotspot_rule_interpreted(rule);
		if (vm->fp == sp) {
			rule->kind = RULE_OFFSET;
			rule->reg = HOTSPOT_R13;
			rule->offset = 0;
		}
	} else if (r13 + 8 - sp > HOTSPOT_REACH ||
		   hotspot_frame_address(vm, HOTSPOT_LAST_SP) == r13) {
		return false;
	} else if (hotspot_is_code(vm, cursor->regs[UNWIND_AX])) {
		hotspot_rule_between(rule, HOTSPOT_R13, PLACE_IN_REG, UNWIND_AX);
	} else if (hotspot_is_code(vm, hotspot_stack(vm, sp))) {
		hotspot_rule_between(rule, HOTSPOT_R13, PLACE_AT_REG, UNWIND_SP);
	} else {
		return sp != r13;
	}
	return true;
}

/* A frame that is calling Java comes next only after its callee, or if none could lie between. */
HOTSPOT_INLINE bool hotspot_frame_is_next(struct hotspot_vm *vm, const struct unwind_cursor *cursor)
{
	__u64 last_sp;

	if (vm->callee - HOTSPOT_INTERPRETED <= HOTSPOT_TRANSITION - HOTSPOT_INTERPRETED)
		return true;
	last_sp = hotspot_frame_address(vm, HOTSPOT_LAST_SP);
	/* In a copy, a zero may have been left out. */
	return last_sp < ARCH_PAGE_MIN || last_sp + 8 - cursor->regs[UNWIND_SP] <= 32 ||
	       (!cursor->is_return && last_sp == cursor->regs[HOTSPOT_R13]);
}

HOTSPOT_INLINE void hotspot_step_interpreted(struct hotspot_vm *vm,
					     const struct unwind_cursor *cursor,
					     struct unwind_rule *rule)
{
	const struct hotspot_layout *at = &vm->layout;
	__u64 method, constant, size, bci;

	if (!hotspot_fp_is_interpreted(vm, cursor->regs[UNWIND_SP]) ||
	    !hotspot_frame_is_next(vm, cursor))
		return;
	hotspot_rule_interpreted(rule);
	method = hotspot_stack(vm, vm->fp - HOTSPOT_METHOD);
	constant = hotspot_pointer(vm, method + at->method_const);
	vm->mark = HOTSPOT_MARK(HOTSPOT_INTERPRETED, method);
	vm->position = vm->is_copy ? hotspot_stack(vm, vm->fp - HOTSPOT_MIRROR) :
				     (__u32)hotspot_tag(vm, constant) << 16;
	vm->position |= HOTSPOT_NO_BCI;
	if (!vm->with_lines)
		return;
	size = hotspot_peek(vm, constant + at->const_code_size, 2);
	constant += at->sizeof_const;
	/* The frame's own is saved only for calls. */
	bci = cursor->regs[HOTSPOT_R13] - constant;
	if (cursor->is_return || bci >= size)
		bci = hotspot_stack(vm, vm->fp - HOTSPOT_BCP) - constant;
	if (bci < size)
		vm->position ^= HOTSPOT_NO_BCI ^ bci;
}

/*
 * In interrupted code, returns whether the stack pointer is not that of a whole frame. Those are
 * aligned to 16 bytes, and the few instructions that have half of one are recognised.
 */
HOTSPOT_INLINE bool hotspot_step_partial(struct hotspot_vm *vm, const struct unwind_cursor *cursor,
					 struct unwind_rule *rule)
{
	__u64 sp = cursor->regs[UNWIND_SP], code = hotspot_pointer(vm, cursor->pc - 4);
	__u32 before = code, next = code >> 32;

	if (sp & 8) {
		/* A push and this move a word within a whole frame, even its return address. */
		if (vm->frame_size && (__u16)next == OP_POP_MEMORY)
			hotspot_rule(rule, UNWIND_SP, vm->frame_size + 8, true);
		else if (hotspot_is_code(vm, hotspot_stack(vm, sp)))
			hotspot_rule(rule, UNWIND_SP, 8, false);
		else
			return false;
		return true;
	}
	if ((__u8)next == OP_POP_BP || before == ((__u32)OP_SET_BP << 8 | OP_PUSH_BP) ||
	    (before >> 24 == OP_PUSH_BP &&
	     ((next & 0xfffdff) == OP_SUB_SP || (next & 0xffffff) == OP_SET_BP)))
		hotspot_rule(rule, UNWIND_SP, 16, true);
	else if (vm->frame_size && (next == OP_SAVE_BP || next == OP_SAVE_BP_FAR) &&
		 hotspot_peek(vm, cursor->pc + 4, 1) == (__u8)(vm->frame_size - 16))
		hotspot_rule(rule, UNWIND_SP, vm->frame_size, false);
	else
		return false;
	return true;
}

/* A frame that is to be deoptimised returns to a handler. The cursor gets its address back. */
HOTSPOT_INLINE void hotspot_step_compiled(struct hotspot_vm *vm, struct unwind_cursor *cursor,
					  struct unwind_rule *rule)
{
	const struct hotspot_layout *at = &vm->layout;
	__u64 sp = cursor->regs[UNWIND_SP];

	vm->mark = HOTSPOT_MARK(HOTSPOT_COMPILED, vm->blob);
	vm->position = hotspot_compile_id(vm, vm->blob);
	if (cursor->pc == hotspot_blob_address(vm, vm->blob, at->nmethod_deopt) ||
	    cursor->pc == hotspot_blob_address(vm, vm->blob, at->nmethod_deopt_handle)) {
		cursor->pc = hotspot_stack(
			vm, sp + hotspot_peek(vm, vm->blob + at->nmethod_original_pc, 4));
	} else if (!cursor->is_return && hotspot_step_partial(vm, cursor, rule)) {
		/* The method itself calls the jumps that follow its code. */
		if (cursor->pc - vm->blob >= hotspot_peek(vm, vm->blob + at->nmethod_stubs, 4))
			vm->mark = HOTSPOT_MARK(HOTSPOT_TRANSITION, 0);
		return;
	}
	if (vm->frame_size && !(sp & 8))
		hotspot_rule(rule, UNWIND_SP, vm->frame_size, true);
}

HOTSPOT_INLINE bool hotspot_is_pop(struct hotspot_vm *vm, __u64 addr)
{
	__u64 code = hotspot_peek(vm, addr, 2);

	return (code & 0xf8) == OP_POP || (code & 0xf8ff) == (OP_POP << 8 | OP_HIGH_REGISTER);
}

HOTSPOT_INLINE bool hotspot_follows_call(struct hotspot_vm *vm, __u64 addr)
{
	__u64 code = hotspot_peek(vm, addr - 5, 5);

	return (__u8)code == OP_CALL || (code >> 24 & 0xf8ff) == OP_CALL_REGISTER;
}

/*
 * An adapter makes room for arguments, and moves the return address below that. The interpreter
 * does not mind. For compiled code, its own stack pointer is first noted in %r13.
 */
HOTSPOT_INLINE void hotspot_step_adapter(struct hotspot_vm *vm, const struct unwind_cursor *cursor,
					 struct unwind_rule *rule)
{
	__u64 sp = cursor->regs[UNWIND_SP], top = hotspot_stack(vm, sp);
	bool may_have_moved = !(sp & 8) || cursor->regs[HOTSPOT_R13] - (sp + 16) < HOTSPOT_ROOM_MAX;

	if (!cursor->is_return &&
	    (hotspot_is_interpreter(vm, top) || (hotspot_is_code(vm, top) && !may_have_moved)))
		hotspot_rule(rule, UNWIND_SP, 8, false);
}

/* Returns whether the frame pointer is the stub's own. */
HOTSPOT_INLINE bool hotspot_step_by_pointer(struct hotspot_vm *vm, __u64 sp,
					    struct unwind_rule *rule)
{
	__u64 above = hotspot_stack(vm, vm->fp + 8);

	if (vm->fp - sp >= HOTSPOT_REACH || hotspot_fp_is_interpreted(vm, sp))
		return false;
	if (hotspot_is_code(vm, above)) {
		hotspot_rule(rule, UNWIND_FP, 16, true);
		return true;
	}
	/* The barrier at a method's entry first pushes -1, which a copy has as 1. */
	if ((above + 1) & ~2ULL || !hotspot_is_code(vm, hotspot_stack(vm, vm->fp + 16)))
		return false;
	hotspot_rule(rule, UNWIND_FP, 24, true);
	rule->fp.offset = -24;
	return true;
}

/* While its return address is off the stack, a stub is aligned but has no frame. */
HOTSPOT_INLINE bool hotspot_may_hold_return(struct hotspot_vm *vm,
					    const struct unwind_cursor *cursor)
{
	__u64 dx = cursor->regs[HOTSPOT_DX];

	return hotspot_is_code(vm, dx) && (hotspot_peek(vm, cursor->pc, 1) == OP_PUSH_DX ||
					   hotspot_stack(vm, cursor->regs[UNWIND_SP] - 8) == dx);
}

/* Has an interrupted stub saved %rbp at the top of its frame, and not yet pointed it there? */
HOTSPOT_INLINE bool hotspot_fp_is_callers(struct hotspot_vm *vm, const struct unwind_cursor *cursor)
{
	return vm->frame_size &&
	       (hotspot_stack(vm, cursor->regs[UNWIND_SP] + vm->frame_size - 16) == vm->fp ||
		(hotspot_peek(vm, cursor->pc, 3) & 0xfffdff) == OP_ADD_BP);
}

HOTSPOT_INLINE void hotspot_step_stub(struct hotspot_vm *vm, const struct unwind_cursor *cursor,
				      struct unwind_rule *rule)
{
	const struct hotspot_layout *at = &vm->layout;
	__u64 name = hotspot_pointer(vm, vm->blob + at->blob_name);
	__u64 sp = cursor->regs[UNWIND_SP], top;

	vm->mark = HOTSPOT_MARK(HOTSPOT_STUB, name);
	if (name == vm->bias + at->adapters_name) {
		hotspot_step_adapter(vm, cursor, rule);
		return;
	}
	if (!cursor->is_return) {
		if (hotspot_step_partial(vm, cursor, rule)) {
			/* Some callers have pushed arguments, so that their own size is wrong. */
			if (hotspot_is_pop(vm, hotspot_stack(vm, sp + rule->offset - 8)))
				rule->kind = RULE_UNSUPPORTED;
			return;
		}
		if (hotspot_may_hold_return(vm, cursor))
			return;
		if (hotspot_fp_is_callers(vm, cursor)) {
			hotspot_rule(rule, UNWIND_SP, vm->frame_size, true);
			return;
		}
	} else if (vm->frame_size) {
		hotspot_rule(rule, UNWIND_SP, vm->frame_size, true);
		return;
	} else if (!hotspot_follows_call(vm, cursor->pc)) {
		vm->mark = HOTSPOT_MARK(HOTSPOT_BARRIER, 0);
		return;
	}
	if (hotspot_step_by_pointer(vm, sp, rule) || cursor->is_return)
		return;
	top = hotspot_stack(vm, sp);
	if (vm->frame_size) {
		hotspot_rule(rule, UNWIND_SP, vm->frame_size, true);
	} else if (hotspot_is_interpreter(vm, top)) {
		hotspot_rule(rule, UNWIND_SP, 8, false);
	} else if (sp & 8 && name == vm->bias + at->flush_name) {
		vm->mark = HOTSPOT_MARK(HOTSPOT_FROM_NATIVE, name);
		hotspot_rule(rule, UNWIND_SP, 8, false);
	}
}
