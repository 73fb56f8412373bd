/* The registers of x86, as the ptrace call reads and writes them. */
#include "cmd/syscalls/x86_64/ptrace.h"

#include "cmd/syscalls/table/families/families.h"

/* clang-format off */
#define REGISTER(name, member) { "8*" #name, offsetof(struct uapi_user_regs_struct, member) }
#define USER(member) { "offsetof(struct user, " #member ")", offsetof(struct uapi_user, member) }
/* clang-format on */

static const struct name user_area[] = {
	REGISTER(R15, r15),
	REGISTER(R14, r14),
	REGISTER(R13, r13),
	REGISTER(R12, r12),
	REGISTER(RBP, rbp),
	REGISTER(RBX, rbx),
	REGISTER(R11, r11),
	REGISTER(R10, r10),
	REGISTER(R9, r9),
	REGISTER(R8, r8),
	REGISTER(RAX, rax),
	REGISTER(RCX, rcx),
	REGISTER(RDX, rdx),
	REGISTER(RSI, rsi),
	REGISTER(RDI, rdi),
	REGISTER(ORIG_RAX, orig_rax),
	REGISTER(RIP, rip),
	REGISTER(CS, cs),
	REGISTER(EFL, eflags),
	REGISTER(RSP, rsp),
	REGISTER(SS, ss),
	USER(u_fpvalid),
	USER(i387),
	USER(u_tsize),
	USER(u_dsize),
	USER(u_ssize),
	USER(start_code),
	USER(start_stack),
	USER(signal),
	USER(reserved),
	USER(u_ar0),
	USER(u_fpstate),
	USER(magic),
	USER(u_comm),
	USER(u_debugreg),
	{ "sizeof(struct user)", sizeof(struct uapi_user) },
};

void show_user_offset(struct decoder *d, uint64_t offset)
{
	const struct name *below = &user_area[ARRAY_SIZE(user_area) - 1];

	/* These names would be wrong for the struct user of i386. */
	if (offset > below->value || d->regs->abi == ABI_COMPAT) {
		put_addr(d, offset);
		return;
	}
	while (below->value > offset)
		below--;
	if (!put_symbolic(d, GROUP_TEXT, offset, FORMAT_ADDRESS))
		return;
	put_raw(d, below->text);
	if (offset > below->value)
		put_rawf(d, "+%u", (unsigned int)(offset - below->value));
	put_close(d);
}

struct i386_registers {
	uint32_t ebx, ecx, edx, esi, edi, ebp, eax, xds, xes, xfs, xgs, orig_eax, eip, xcs, eflags,
		esp, xss;
};

struct i386_fpu {
	uint32_t cwd, swd, twd, fip, fcs, foo, fos, st_space[20];
};

#define HEX(name) (name, t_hex)

const struct type ptrace_registers[ABI_COUNT] = {
	STRUCT(struct uapi_user_regs_struct, HEX(r15), HEX(r14), HEX(r13), HEX(r12), HEX(rbp),
	       HEX(rbx), HEX(r11), HEX(r10), HEX(r9), HEX(r8), HEX(rax), HEX(rcx), HEX(rdx),
	       HEX(rsi), HEX(rdi), HEX(orig_rax), HEX(rip), HEX(cs), HEX(eflags), HEX(rsp), HEX(ss),
	       HEX(fs_base), HEX(gs_base), HEX(ds), HEX(es), HEX(fs), HEX(gs)),
	STRUCT(struct i386_registers, HEX(ebx), HEX(ecx), HEX(edx), HEX(esi), HEX(edi), HEX(ebp),
	       HEX(eax), HEX(xds), HEX(xes), HEX(xfs), HEX(xgs), HEX(orig_eax), HEX(eip), HEX(xcs),
	       HEX(eflags), HEX(esp), HEX(xss)),
};

const struct type ptrace_fp_registers[ABI_COUNT] = {
	STRUCT(struct uapi_user_fpregs_struct, HEX(cwd), HEX(swd), HEX(ftw), HEX(fop), HEX(rip),
	       HEX(rdp), HEX(mxcsr), HEX(mxcr_mask), (st_space, t_reserved),
	       (xmm_space, t_reserved), (padding, t_reserved)),
	STRUCT(struct i386_fpu, HEX(cwd), HEX(swd), HEX(twd), HEX(fip), HEX(fcs), HEX(foo),
	       HEX(fos), (st_space, t_reserved)),
};
