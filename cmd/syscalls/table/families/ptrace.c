/* The ptrace call. */
#include "cmd/syscalls/table/uapi/ptrace.h"
#include "cmd/syscalls/table/families/filter.h"

#include <elf.h>

#include ARCH_SYSCALLS(ptrace.h)

#include <linux/ptrace.h>

static const struct names requests = NAMES(
	"PTRACE_???", N(PTRACE_TRACEME), N(PTRACE_PEEKTEXT), N(PTRACE_PEEKDATA),
	V(PTRACE_PEEKUSER, 3), N(PTRACE_POKETEXT), N(PTRACE_POKEDATA), V(PTRACE_POKEUSER, 6),
	N(PTRACE_CONT), N(PTRACE_KILL), N(PTRACE_SINGLESTEP), N(PTRACE_ATTACH), N(PTRACE_DETACH),
	N(PTRACE_SYSCALL), N(PTRACE_SYSEMU), N(PTRACE_SYSEMU_SINGLESTEP), N(PTRACE_SETOPTIONS),
	N(PTRACE_GETEVENTMSG), N(PTRACE_GETSIGINFO), N(PTRACE_SETSIGINFO), N(PTRACE_GETREGSET),
	N(PTRACE_SETREGSET), N(PTRACE_SEIZE), N(PTRACE_INTERRUPT), N(PTRACE_LISTEN),
	N(PTRACE_PEEKSIGINFO), N(PTRACE_GETSIGMASK), N(PTRACE_SETSIGMASK),
	N(PTRACE_SECCOMP_GET_FILTER), N(PTRACE_SECCOMP_GET_METADATA), N(PTRACE_GET_SYSCALL_INFO),
	N(PTRACE_GET_RSEQ_CONFIGURATION), V(PTRACE_SET_SYSCALL_USER_DISPATCH_CONFIG, 0x4210),
	V(PTRACE_GET_SYSCALL_USER_DISPATCH_CONFIG, 0x4211), V(PTRACE_SET_SYSCALL_INFO, 0x4212),
	ARCH_REQUEST_NAMES);
static const struct names options =
	NAMES("PTRACE_O_???", N(PTRACE_O_TRACESYSGOOD), N(PTRACE_O_TRACEFORK),
	      N(PTRACE_O_TRACEVFORK), N(PTRACE_O_TRACECLONE), N(PTRACE_O_TRACEEXEC),
	      N(PTRACE_O_TRACEVFORKDONE), N(PTRACE_O_TRACEEXIT), N(PTRACE_O_TRACESECCOMP),
	      N(PTRACE_O_EXITKILL), N(PTRACE_O_SUSPEND_SECCOMP));
static const struct names peek_flags =
	NAMES("PTRACE_PEEKSIGINFO_???", N(PTRACE_PEEKSIGINFO_SHARED));
static const struct names stops =
	NAMES("PTRACE_SYSCALL_INFO_???", N(PTRACE_SYSCALL_INFO_NONE), N(PTRACE_SYSCALL_INFO_ENTRY),
	      N(PTRACE_SYSCALL_INFO_EXIT), N(PTRACE_SYSCALL_INFO_SECCOMP));
static const struct names register_sets = NAMES(
	"NT_???", N(NT_PRSTATUS), N(NT_FPREGSET), N(NT_PRPSINFO), N(NT_PRXREG), N(NT_PLATFORM),
	N(NT_AUXV), N(NT_GWINDOWS), N(NT_ASRS), N(NT_PSTATUS), N(NT_PSINFO), N(NT_PRCRED),
	N(NT_UTSNAME), N(NT_LWPSTATUS), N(NT_LWPSINFO), N(NT_PRFPXREG), N(NT_PPC_VMX),
	N(NT_PPC_SPE), N(NT_PPC_VSX), N(NT_PPC_TAR), N(NT_PPC_PPR), N(NT_PPC_DSCR), N(NT_PPC_EBB),
	N(NT_PPC_PMU), N(NT_PPC_TM_CGPR), N(NT_PPC_TM_CFPR), N(NT_PPC_TM_CVMX), N(NT_PPC_TM_CVSX),
	N(NT_PPC_TM_SPR), N(NT_PPC_TM_CTAR), N(NT_PPC_TM_CPPR), N(NT_PPC_TM_CDSCR), N(NT_PPC_PKEY),
	N(NT_386_TLS), N(NT_386_IOPERM), N(NT_X86_XSTATE), N(NT_S390_HIGH_GPRS), N(NT_S390_TIMER),
	N(NT_S390_TODCMP), N(NT_S390_TODPREG), N(NT_S390_CTRS), N(NT_S390_PREFIX),
	N(NT_S390_LAST_BREAK), N(NT_S390_SYSTEM_CALL), N(NT_S390_TDB), N(NT_S390_VXRS_LOW),
	N(NT_S390_VXRS_HIGH), N(NT_S390_GS_CB), N(NT_S390_GS_BC), N(NT_S390_RI_CB),
	V(NT_S390_PV_CPU_DATA, 0x30e), N(NT_ARM_VFP), N(NT_ARM_TLS), N(NT_ARM_HW_BREAK),
	N(NT_ARM_HW_WATCH), N(NT_ARM_SYSTEM_CALL), N(NT_ARM_SVE), N(NT_ARM_PAC_MASK),
	N(NT_ARM_PACA_KEYS), N(NT_ARM_PACG_KEYS), N(NT_ARM_TAGGED_ADDR_CTRL),
	N(NT_ARM_PAC_ENABLED_KEYS), V(NT_ARM_SSVE, 0x40b), V(NT_ARM_ZA, 0x40c),
	V(NT_METAG_CBUF, 0x500), V(NT_METAG_RPIPE, 0x501), V(NT_METAG_TLS, 0x502),
	V(NT_ARC_V2, 0x600), N(NT_VMCOREDD), N(NT_MIPS_DSP), N(NT_MIPS_FP_MODE), N(NT_MIPS_MSA),
	V(NT_LOONGARCH_CPUCFG, 0xa00), V(NT_LOONGARCH_CSR, 0xa01), V(NT_LOONGARCH_LSX, 0xa02),
	V(NT_LOONGARCH_LASX, 0xa03), V(NT_LOONGARCH_LBT, 0xa04), N(NT_PRXFPREG), N(NT_FILE),
	N(NT_SIGINFO), V(NT_PPC_DEXCR, 0x111), V(NT_PPC_HASHKEYR, 0x112), V(NT_X86_SHSTK, 0x204),
	V(NT_X86_XSAVE_LAYOUT, 0x205), V(NT_ARM_ZT, 0x40d), V(NT_ARM_FPMR, 0x40e),
	V(NT_ARM_POE, 0x40f), V(NT_ARM_GCS, 0x410), V(NT_RISCV_CSR, 0x900),
	V(NT_RISCV_VECTOR, 0x901), V(NT_RISCV_TAGGED_ADDR_CTRL, 0x902), V(NT_RISCV_USER_CFI, 0x903),
	V(NT_LOONGARCH_HW_BREAK, 0xa05), V(NT_LOONGARCH_HW_WATCH, 0xa06));

static void put_register_set(struct decoder *d, uint64_t addr, uint64_t size)
{
	uint64_t set = d->regs->args[2];
	const struct type *type =
		&(set == NT_PRSTATUS ? ptrace_registers : ptrace_fp_registers)[d->regs->abi];
	size_t known = type_size(type, d->regs->abi);
	char data[REGISTER_SET_MAX];

	if ((set != NT_PRSTATUS && set != NT_FPREGSET) || !known || !size ||
	    size % decode_word(d)) {
		put_addr(d, addr);
	} else if (decode_fetch(d, addr, data, MIN(size, known))) {
		put_open(d, GROUP_STRUCT);
		put_fields(d, type, data, MIN(size, known));
		for (const struct field *field = type->fields; field->type; field++)
			if (field->offset[0] < size && size < field->offset[0] + field->size[0])
				put_data(member(d, field->name), field->type,
					 data + field->offset[0], size - field->offset[0]);
		if (size > known)
			put_more(d);
		put_close(d);
	}
}

static const struct type t_vector = ABI_STRUCT(
	range, (iov_base, IN(OPAQUE_BYTES(ABI_SIBLING(range, iov_len), REGISTER_SET_MAX))));

/* The kernel lowers the length to that of the set. */
static void show_vector(struct decoder *d, uint64_t addr)
{
	size_t word = decode_word(d);
	bool setting = d->regs->args[0] == PTRACE_SETREGSET;
	uint64_t *opened = &d->saved[0], *room = &d->saved[1];
	char vector[sizeof(struct range_64)];

	if (!d->exiting) {
		*opened = decode_fetch(d, addr, vector, 2 * word);
		if (!*opened)
			return;
		*room = load_uint(vector + word, word);
		put_open(d, GROUP_STRUCT);
		if (setting) {
			put_register_set(member(d, "iov_base"), load_uint(vector, word), *room);
			put_uint(member(d, "iov_len"), *room);
		}
	} else if (*opened) {
		bool read = !decode_read(d, addr, vector, 2 * word);
		uint64_t size = read ? load_uint(vector + word, word) : *room;

		if (!setting && read)
			put_register_set(member(d, "iov_base"), load_uint(vector, word),
					 MIN(size, *room));
		if (!setting)
			put_uint(member(d, "iov_len"), *room);
		put_change(d, *room, size);
		put_close(d);
	}
}

static void show_syscall_info(struct decoder *d, uint64_t addr)
{
#define HAS(name) (offsetof(struct uapi_ptrace_syscall_info, name) + sizeof(info.name) <= size)
	struct uapi_ptrace_syscall_info info = {};
	size_t size = MIN(MIN((uint64_t)d->regs->ret, d->regs->args[2]), sizeof(info));

	if (!size) {
		put_addr(d, addr);
		return;
	}
	if (!decode_fetch(d, addr, &info, size))
		return;
	put_open(d, GROUP_STRUCT);
	put_enum(member(d, "op"), &stops, info.op);
	if (HAS(arch))
		put_value(member(d, "arch"), &t_audit_arch, info.arch);
	if (HAS(instruction_pointer))
		put_addr(member(d, "instruction_pointer"), info.instruction_pointer);
	if (HAS(stack_pointer))
		put_addr(member(d, "stack_pointer"), info.stack_pointer);
	if (info.op == PTRACE_SYSCALL_INFO_EXIT && HAS(exit.rval)) {
		put_open(member(d, "exit"), GROUP_STRUCT);
		if (info.exit.is_error)
			put_value(member(d, "rval"), &t_errno, info.exit.rval);
		else
			put_int(member(d, "rval"), info.exit.rval);
		if (HAS(exit.is_error))
			put_uint(member(d, "is_error"), info.exit.is_error);
		put_close(d);
	} else if ((info.op == PTRACE_SYSCALL_INFO_ENTRY ||
		    info.op == PTRACE_SYSCALL_INFO_SECCOMP) &&
		   HAS(entry.nr)) {
		put_open(member(d, info.op == PTRACE_SYSCALL_INFO_ENTRY ? "entry" : "seccomp"),
			 GROUP_STRUCT);
		put_syscall_number(member(d, "nr"), info.arch, info.entry.nr);
		if (HAS(entry.args[0]))
			put_data(member(d, "args"), &t_reserved64, info.entry.args,
				 MIN(sizeof(info.entry.args),
				     size - offsetof(struct uapi_ptrace_syscall_info, entry.args)));
		if (info.op == PTRACE_SYSCALL_INFO_SECCOMP && HAS(seccomp.ret_data))
			put_uint(member(d, "ret_data"), info.seccomp.ret_data);
		put_close(d);
	}
	put_close(d);
}

/* The kernel reads nothing if the size leaves no room for the first member. */
static void show_metadata(struct decoder *d, uint64_t addr)
{
	if (d->regs->args[2] >= sizeof(uint64_t))
		show_completed(d, addr);
	else if (!d->exiting)
		put_addr(d, addr);
}

static const struct type t_syscall_info = OUT(
	OPAQUE_BYTES(ARG(2), sizeof(struct uapi_ptrace_syscall_info)), .show = show_syscall_info);
static const struct type t_peek = STRUCT(struct uapi_ptrace_peeksiginfo_args, (off, t_u64),
					 (flags, FLAGS(peek_flags)), (nr, t_int));
static const struct type t_metadata =
	STRUCT(struct uapi_seccomp_metadata, GIVEN(filter_off, t_u64),
	       FILLED(flags, SWITCH(RET(), t_seccomp_flags, (0, t_none), (8, t_none))));

#define REQUEST(address, value) PARAMS((pid, t_tid), (addr, address), (data, value))
#define MASK(pointer) REQUEST(t_ulong, SWITCH(ARG(2), t_addr, (8, pointer(t_sigset))))

static const struct type t_task = PARAMS((pid, t_tid));
static const struct type t_resume = REQUEST(t_addr, t_signal);
static const struct type t_options = REQUEST(t_addr, FLAGS_LONG(options));
static const struct type t_offset = CUSTOM_LONG(show_user_offset);
static const struct type t_register_set =
	REQUEST(ENUM_LONG(register_sets), INOUT(t_vector, .show = show_vector));

/* clang-format off */
static const struct type t_arguments = SWITCH(ARG(0), REQUEST(t_addr, t_addr),
	(PTRACE_TRACEME, t_none),
	(PTRACE_ATTACH, t_task),
	(PTRACE_KILL, t_task),
	(PTRACE_INTERRUPT, t_task),
	(PTRACE_LISTEN, t_task),
	(PTRACE_CONT, t_resume),
	(PTRACE_SYSCALL, t_resume),
	(PTRACE_SINGLESTEP, t_resume),
	(PTRACE_SYSEMU, t_resume),
	(PTRACE_SYSEMU_SINGLESTEP, t_resume),
	(PTRACE_DETACH, t_resume),
	(PTRACE_SEIZE, t_options),
	(PTRACE_SETOPTIONS, t_options),
	(PTRACE_PEEKTEXT, REQUEST(t_addr, OUT(t_addr))),
	(PTRACE_PEEKDATA, REQUEST(t_addr, OUT(t_addr))),
	(PTRACE_PEEKUSR, REQUEST(t_offset, OUT(t_addr))),
	(PTRACE_POKEUSR, REQUEST(t_offset, t_addr)),
	ARCH_REQUEST_CASES
	(PTRACE_GETREGSET, t_register_set),
	(PTRACE_SETREGSET, t_register_set),
	(PTRACE_GETEVENTMSG, REQUEST(t_addr, OUT(t_ulong))),
	(PTRACE_GETSIGINFO, REQUEST(t_addr, OUT(t_siginfo))),
	(PTRACE_SETSIGINFO, REQUEST(t_addr, IN(t_siginfo))),
	(PTRACE_PEEKSIGINFO, REQUEST(IN(t_peek), OUT(ARRAY(t_siginfo, RET())))),
	(PTRACE_GETSIGMASK, MASK(OUT)),
	(PTRACE_SETSIGMASK, MASK(IN)),
	(PTRACE_SECCOMP_GET_FILTER,
	 REQUEST(t_ulong, OUT(ARRAY(t_seccomp_instruction, RET()), .flags = TYPE_IF_VERBOSE))),
	(PTRACE_SECCOMP_GET_METADATA, REQUEST(t_ulong, INOUT(t_metadata, .show = show_metadata))),
	(PTRACE_GET_SYSCALL_INFO, REQUEST(t_ulong, t_syscall_info)));
/* clang-format on */

SYSCALL(ptrace, 0, r_int, (request, ENUM_LONG(requests)), (arguments, t_arguments));
