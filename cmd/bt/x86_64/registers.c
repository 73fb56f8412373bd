#include "cmd/bt/registers.h"
#include "cmd/bt/x86_64/operations.h"

#define USER32_CS 0x23
#define NATIVE_FUTEX 202
#define NATIVE_RESTART_SYSCALL 219
#define I386_RESTART_SYSCALL 0
#define I386_FUTEX 240
#define I386_FUTEX_TIME64 422

void x86_64_put_text(struct strbuf *buf, const union regs *all, enum saved_regs saved)
{
	const struct x86_64_regs *regs = &all->x86_64;
	const struct {
		const char *label;
		uint64_t value;
	} general[] = {
		{ "\n    RAX: ", regs->ax },  { "  RBX: ", regs->bx },
		{ "  RCX: ", regs->cx },      { "\n    RDX: ", regs->dx },
		{ "  RSI: ", regs->si },      { "  RDI: ", regs->di },
		{ "\n    RBP: ", regs->bp },  { "   R8: ", regs->r8 },
		{ "   R9: ", regs->r9 },      { "\n    R10: ", regs->r10 },
		{ "  R11: ", regs->r11 },     { "  R12: ", regs->r12 },
		{ "\n    R13: ", regs->r13 }, { "  R14: ", regs->r14 },
		{ "  R15: ", regs->r15 },     { "\n    ORIG_RAX: ", regs->orig_ax },
	};

	put_hex(buf, "    RIP: ", regs->ip, 16);
	put_hex(buf, "  RSP: ", regs->sp, 16);
	put_hex(buf, "  RFLAGS: ", regs->flags, 8);
	for (size_t i = 0; saved == REGS_FULL && i < ARRAY_SIZE(general); i++)
		put_hex(buf, general[i].label, general[i].value, 16);
	put_hex(buf, saved == REGS_FULL ? "  CS: " : "\n    CS: ", (uint16_t)regs->cs, 4);
	put_hex(buf, "  SS: ", (uint16_t)regs->ss, 4);
	strbuf_putc(buf, '\n');
}

void x86_64_put_json(struct json *json, const union regs *all, enum saved_regs saved)
{
	static const char *const names[] = { "r15",    "r14", "r13", "r12",	 "rbp", "rbx",
					     "r11",    "r10", "r9",  "r8",	 "rax", "rcx",
					     "rdx",    "rsi", "rdi", "orig_rax", "rip", "cs",
					     "rflags", "rsp", "ss" };

	_Static_assert(ARRAY_SIZE(names) * 8 == sizeof(all->x86_64), "a name for each register");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		json_hex_if(json, names[i], all->words[i],
			    saved == REGS_FULL || i >= offsetof(struct x86_64_regs, ip) / 8);
}

/* restart_syscall() finds the arguments of the call that it takes up still in their registers. */
bool x86_64_futex_call(const union regs *all, struct futex_call *call)
{
	const struct x86_64_regs *regs = &all->x86_64;
	const uint32_t number = regs->orig_ax;

	if ((uint16_t)regs->cs != USER32_CS) {
		*call = (struct futex_call){ regs->di, regs->si, regs->dx, regs->r10 };
		return number == NATIVE_FUTEX || number == NATIVE_RESTART_SYSCALL;
	}
	*call = (struct futex_call){ (uint32_t)regs->bx, regs->cx, regs->dx, (uint32_t)regs->si,
				     true };
	return number == I386_FUTEX || number == I386_FUTEX_TIME64 ||
	       number == I386_RESTART_SYSCALL;
}
