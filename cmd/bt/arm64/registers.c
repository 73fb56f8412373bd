#include "cmd/bt/registers.h"
#include "cmd/bt/arm64/operations.h"
#include "core/arch/arm64/a64.h"

#include <stdio.h>

#define NATIVE_FUTEX 98
#define NATIVE_RESTART_SYSCALL 128
#define ARM_RESTART_SYSCALL 0
#define ARM_FUTEX 240
#define ARM_FUTEX_TIME64 422

void arm64_put_text(struct strbuf *buf, const union regs *all, enum saved_regs saved)
{
	const struct arm64_regs *regs = &all->arm64;

	put_hex(buf, "     PC: ", regs->pc, 16);
	put_hex(buf, "   LR: ", regs->x[A64_LR], 16);
	put_hex(buf, "   SP: ", regs->sp, 16);
	for (int i = A64_FP; i >= 0; i--) {
		strbuf_printf(buf, "%s%sX%d", i % 3 == 2 ? "\n    " : "  ", i < 10 ? " " : "", i);
		put_hex(buf, ": ", regs->x[i], 16);
	}
	strbuf_putc(buf, '\n');
	if (regs->pstate & PSTATE_UNKNOWN)
		return;
	strbuf_puts(buf, "  ");
	if (regs->in_syscall) {
		put_hex(buf, "  ORIG_X0: ", regs->orig_x0, 16);
		put_hex(buf, "  SYSCALLNO: ", (uint32_t)regs->syscallno, 1);
	}
	put_hex(buf, "  PSTATE: ", regs->pstate, 8);
	strbuf_putc(buf, '\n');
}

void arm64_put_json(struct json *json, const union regs *all, enum saved_regs saved)
{
	const struct arm64_regs *regs = &all->arm64;
	char name[16];

	for (int i = 0; i <= A64_LR; i++) {
		snprintf(name, sizeof(name), "x%d", i);
		json_hex_if(json, name, regs->x[i], true);
	}
	json_hex_if(json, "sp", regs->sp, true);
	json_hex_if(json, "pc", regs->pc, true);
	json_hex_if(json, "pstate", regs->pstate, !(regs->pstate & PSTATE_UNKNOWN));
	json_hex_if(json, "orig_x0", regs->orig_x0, regs->in_syscall);
	json_hex_if(json, "syscallno", (uint32_t)regs->syscallno, regs->in_syscall);
}

/* restart_syscall() finds the arguments of the call that it takes up still in their registers. */
bool arm64_futex_call(const union regs *all, struct futex_call *call)
{
	const struct arm64_regs *regs = &all->arm64;
	const int32_t number = regs->in_syscall ? regs->syscallno : -1;

	if (!(regs->pstate & PSTATE_32_BIT)) {
		*call = (struct futex_call){ regs->orig_x0, regs->x[1], regs->x[2], regs->x[3] };
		return number == NATIVE_FUTEX || number == NATIVE_RESTART_SYSCALL;
	}
	*call = (struct futex_call){ (uint32_t)regs->orig_x0, regs->x[1], regs->x[2],
				     (uint32_t)regs->x[3], true };
	return number == ARM_FUTEX || number == ARM_FUTEX_TIME64 || number == ARM_RESTART_SYSCALL;
}
