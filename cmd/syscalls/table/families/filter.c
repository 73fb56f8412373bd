/* Classic BPF programs, as socket filters and under seccomp, and the seccomp call. */
#include "cmd/syscalls/table/families/filter.h"

#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/table/net/socket.h"
#include "cmd/syscalls/table/uapi/seccomp.h"

#include <linux/audit.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#define UNKNOWN "BPF_???"

static const struct names classic_classes =
	NAMES(UNKNOWN, N(BPF_LD), N(BPF_LDX), N(BPF_ST), N(BPF_STX), N(BPF_ALU), N(BPF_JMP),
	      N(BPF_RET), N(BPF_MISC));
static const struct names extended_classes =
	NAMES(UNKNOWN, N(BPF_LD), N(BPF_LDX), N(BPF_ST), N(BPF_STX), N(BPF_ALU), N(BPF_JMP),
	      N(BPF_JMP32), N(BPF_ALU64));
static const struct names sizes = NAMES(UNKNOWN, N(BPF_W), N(BPF_H), N(BPF_B), N(BPF_DW));
static const struct names modes = NAMES(UNKNOWN, N(BPF_IMM), N(BPF_ABS), N(BPF_IND), N(BPF_MEM),
					N(BPF_LEN), N(BPF_MSH), N(BPF_XADD));
static const struct names sources = NAMES(UNKNOWN, N(BPF_K), N(BPF_X));
static const struct names arithmetic = NAMES(
	UNKNOWN, N(BPF_ADD), N(BPF_SUB), N(BPF_MUL), N(BPF_DIV), N(BPF_OR), N(BPF_AND), N(BPF_LSH),
	N(BPF_RSH), N(BPF_NEG), N(BPF_MOD), N(BPF_XOR), N(BPF_MOV), N(BPF_ARSH), N(BPF_END));
static const struct names jumps =
	NAMES(UNKNOWN, N(BPF_JA), N(BPF_JEQ), N(BPF_JGT), N(BPF_JGE), N(BPF_JSET), N(BPF_JNE),
	      N(BPF_JSGT), N(BPF_JSGE), N(BPF_CALL), N(BPF_EXIT), N(BPF_JLT), N(BPF_JLE),
	      N(BPF_JSLT), N(BPF_JSLE), V(BPF_JCOND, 0xe0));
static const struct names results = NAMES(UNKNOWN, N(BPF_K), N(BPF_X), N(BPF_A));
static const struct names transfers = NAMES(UNKNOWN, N(BPF_TAX), N(BPF_TXA));

void put_opcode(struct decoder *d, uint16_t code, bool extended)
{
	unsigned int class = BPF_CLASS(code), known = 0xffff;

	put_open(d, GROUP_FLAGS);
	put_enum(d, extended ? &extended_classes : &classic_classes, class);
	if (!extended && (class == BPF_ST || class == BPF_STX)) {
		known = class;
	} else if (class <= BPF_STX) {
		put_enum(d, &sizes, BPF_SIZE(code));
		if (extended && BPF_MODE(code) == BPF_LEN)
			put_enum(d, &NAMES(NULL, V(BPF_MEMSX, 0x80)), BPF_MODE(code));
		else if (extended && BPF_MODE(code) == BPF_MSH)
			put_unnamed(d, UNKNOWN, BPF_MODE(code));
		else
			put_enum(d, &modes, BPF_MODE(code));
	} else if (class == BPF_ALU || (extended && class == BPF_ALU64)) {
		put_enum(d, &sources, BPF_SRC(code));
		put_enum(d, &arithmetic, BPF_OP(code));
	} else if (class == BPF_JMP || (extended && class == BPF_JMP32)) {
		put_enum(d, &sources, BPF_SRC(code));
		put_enum(d, &jumps, BPF_OP(code));
	} else if (class == BPF_RET) {
		put_enum(d, &results, BPF_RVAL(code));
		known = class | BPF_RVAL(code);
	} else {
		put_enum(d, &transfers, BPF_MISCOP(code));
		known = 0xff;
	}
	if (code & ~known)
		put_unnamed(d, UNKNOWN, code & ~known);
	put_close(d);
}

static const struct names actions =
	NAMES("SECCOMP_RET_???", N(SECCOMP_RET_KILL_PROCESS), N(SECCOMP_RET_KILL_THREAD),
	      N(SECCOMP_RET_TRAP), N(SECCOMP_RET_ERRNO), N(SECCOMP_RET_USER_NOTIF),
	      N(SECCOMP_RET_TRACE), N(SECCOMP_RET_LOG), N(SECCOMP_RET_ALLOW));
static const struct names ancillary = NAMES(
	"SKF_AD_???", N(SKF_AD_PROTOCOL), N(SKF_AD_PKTTYPE), N(SKF_AD_IFINDEX), N(SKF_AD_NLATTR),
	N(SKF_AD_NLATTR_NEST), N(SKF_AD_MARK), N(SKF_AD_QUEUE), N(SKF_AD_HATYPE), N(SKF_AD_RXHASH),
	N(SKF_AD_CPU), N(SKF_AD_ALU_XOR_X), N(SKF_AD_VLAN_TAG), N(SKF_AD_VLAN_TAG_PRESENT),
	N(SKF_AD_PAY_OFFSET), N(SKF_AD_RANDOM), N(SKF_AD_VLAN_TPID));

static void put_seccomp_operand(struct decoder *d, const struct uapi_sock_filter *insn)
{
	if (BPF_CLASS(insn->code) != BPF_RET) {
		put_hex(d, insn->k);
		return;
	}
	put_open(d, GROUP_FLAGS);
	put_enum(d, &actions, insn->k & SECCOMP_RET_ACTION_FULL);
	if (insn->k & SECCOMP_RET_DATA)
		put_hex(d, insn->k & SECCOMP_RET_DATA);
	put_close(d);
}

/* A load from a negative offset reads something other than the packet. */
static void put_socket_operand(struct decoder *d, const struct uapi_sock_filter *insn)
{
	uint32_t k = insn->k;

	if (BPF_CLASS(insn->code) != BPF_LD || BPF_MODE(insn->code) != BPF_ABS ||
	    k < (uint32_t)SKF_LL_OFF) {
		put_hex(d, k);
		return;
	}
	put_open(d, GROUP_TEXT);
	if (k >= (uint32_t)SKF_AD_OFF) {
		put_name(d, "SKF_AD_OFF", (uint32_t)SKF_AD_OFF);
		put_raw(d, "+");
		put_enum(d, &ancillary, k - SKF_AD_OFF);
	} else {
		uint32_t base = k >= (uint32_t)SKF_NET_OFF ? SKF_NET_OFF : SKF_LL_OFF;

		put_name(d, base == (uint32_t)SKF_NET_OFF ? "SKF_NET_OFF" : "SKF_LL_OFF", base);
		put_raw(d, "+");
		put_uint(d, k - base);
	}
	put_close(d);
}

static void put_instruction(struct decoder *d, const void *data,
			    void (*put_operand)(struct decoder *, const struct uapi_sock_filter *))
{
	struct uapi_sock_filter insn;

	memcpy(&insn, data, sizeof(insn));
	put_raw(element(d), insn.jt || insn.jf ? "BPF_JUMP" : "BPF_STMT");
	put_open(d, GROUP_CALL);
	put_opcode(member(d, "code"), insn.code, false);
	if (insn.jt || insn.jf) {
		put_hex(member(d, "k"), insn.k);
		put_hex(member(d, "jt"), insn.jt);
		put_hex(member(d, "jf"), insn.jf);
	} else {
		put_operand(member(d, "k"), &insn);
	}
	put_close(d);
}

static void show_socket_instruction(struct decoder *d, const void *data, size_t size)
{
	put_instruction(d, data, put_socket_operand);
}

static void show_seccomp_instruction(struct decoder *d, const void *data, size_t size)
{
	put_instruction(d, data, put_seccomp_operand);
}

#define INSTRUCTION(hook) TYPE(FIELDS(struct uapi_sock_filter, (code, t_hex)), .show_data = (hook))

const struct type t_socket_instruction = INSTRUCTION(show_socket_instruction);
const struct type t_seccomp_instruction = INSTRUCTION(show_seccomp_instruction);

void put_filter_at(struct decoder *d, uint64_t addr, uint64_t count)
{
	if (decode_full(d))
		put_array_at(d, &t_socket_instruction, addr, MIN(count, BPF_MAXINSNS));
	else
		put_addr(d, addr);
}

struct fprog_64 {
	uint16_t len;
	uint64_t filter;
};

struct fprog_32 {
	uint16_t len;
	uint32_t filter;
};

#define PROGRAM(instruction)                                                                 \
	ABI_STRUCT(fprog, (len, t_uint),                                                     \
		   (filter, IN(ARRAY(instruction, ABI_SIBLING(fprog, len),                   \
				     .max = BPF_MAXINSNS * sizeof(struct uapi_sock_filter)), \
			       .flags = TYPE_IF_VERBOSE)))

const struct type t_sock_fprog = PROGRAM(t_socket_instruction);
const struct type t_seccomp_fprog = PROGRAM(t_seccomp_instruction);

static const struct names architectures = NAMES(
	"AUDIT_ARCH_???", N(AUDIT_ARCH_SPARC), N(AUDIT_ARCH_M68K), N(AUDIT_ARCH_MIPS),
	N(AUDIT_ARCH_PARISC), N(AUDIT_ARCH_PPC), N(AUDIT_ARCH_S390), N(AUDIT_ARCH_ARMEB),
	N(AUDIT_ARCH_SH), N(AUDIT_ARCH_H8300), N(AUDIT_ARCH_M32R), N(AUDIT_ARCH_OPENRISC),
	N(AUDIT_ARCH_ARCOMPACTBE), N(AUDIT_ARCH_XTENSA), N(AUDIT_ARCH_C6XBE), N(AUDIT_ARCH_HEXAGON),
	N(AUDIT_ARCH_NDS32BE), N(AUDIT_ARCH_MICROBLAZE), N(AUDIT_ARCH_ARCV2BE), N(AUDIT_ARCH_FRV),
	N(AUDIT_ARCH_I386), N(AUDIT_ARCH_MIPSEL), N(AUDIT_ARCH_ARM), N(AUDIT_ARCH_SHEL),
	N(AUDIT_ARCH_CRIS), N(AUDIT_ARCH_ARCOMPACT), N(AUDIT_ARCH_UNICORE), N(AUDIT_ARCH_NIOS2),
	N(AUDIT_ARCH_C6X), N(AUDIT_ARCH_NDS32), N(AUDIT_ARCH_TILEPRO), N(AUDIT_ARCH_TILEGX32),
	N(AUDIT_ARCH_ARCV2), N(AUDIT_ARCH_RISCV32), N(AUDIT_ARCH_CSKY), N(AUDIT_ARCH_LOONGARCH32),
	N(AUDIT_ARCH_MIPS64), N(AUDIT_ARCH_PARISC64), N(AUDIT_ARCH_PPC64), N(AUDIT_ARCH_S390X),
	N(AUDIT_ARCH_SH64), N(AUDIT_ARCH_SPARC64), N(AUDIT_ARCH_MIPS64N32), N(AUDIT_ARCH_MIPSEL64),
	N(AUDIT_ARCH_PPC64LE), N(AUDIT_ARCH_SHEL64), N(AUDIT_ARCH_IA64), N(AUDIT_ARCH_X86_64),
	N(AUDIT_ARCH_AARCH64), N(AUDIT_ARCH_TILEGX), N(AUDIT_ARCH_RISCV64),
	N(AUDIT_ARCH_LOONGARCH64), N(AUDIT_ARCH_ALPHA), N(AUDIT_ARCH_MIPSEL64N32));

const struct type t_audit_arch = ENUM(architectures);

void put_syscall_number(struct decoder *d, uint32_t arch, uint64_t nr)
{
	enum abi abi = abi_of_audit_arch(arch);
	const struct sys_call *call = NULL;
	char name[64];

	if (arch == abi_audit_arch(abi))
		call = sys_call_by_number(abi, nr);
	if (call && abi == d->regs->abi) {
		snprintf(name, sizeof(name), "__NR_%s", call->name);
		put_name_decimal(d, name, nr);
		return;
	}
	put_uint(d, nr);
	if (call && decode_style(d) != CONST_RAW)
		put_comment(d, call->name);
}

static const struct names operations =
	NAMES("SECCOMP_SET_MODE_???", N(SECCOMP_SET_MODE_STRICT), N(SECCOMP_SET_MODE_FILTER),
	      N(SECCOMP_GET_ACTION_AVAIL), N(SECCOMP_GET_NOTIF_SIZES));
static const struct names filter_flags =
	NAMES("SECCOMP_FILTER_FLAG_???", N(SECCOMP_FILTER_FLAG_TSYNC), N(SECCOMP_FILTER_FLAG_LOG),
	      N(SECCOMP_FILTER_FLAG_SPEC_ALLOW), N(SECCOMP_FILTER_FLAG_NEW_LISTENER),
	      N(SECCOMP_FILTER_FLAG_TSYNC_ESRCH), N(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV));

const struct type t_seccomp_flags = FLAGS(filter_flags);

/* clang-format off */
SYSCALL(seccomp, 0, r_int, (operation, ENUM(operations)),
	(flags, SWITCH(ARG32(0), t_hex, (SECCOMP_SET_MODE_FILTER, t_seccomp_flags))),
	(args, SWITCH(ARG32(0), t_addr,
		(SECCOMP_SET_MODE_FILTER, IN(t_seccomp_fprog)),
		(SECCOMP_GET_ACTION_AVAIL, IN(ENUM(actions))),
		(SECCOMP_GET_NOTIF_SIZES, OUT(STRUCT(struct uapi_seccomp_notif_sizes,
			(seccomp_notif, t_uint), (seccomp_notif_resp, t_uint),
			(seccomp_data, t_uint)))))));
/* clang-format on */

static void show_called(struct decoder *d, uint64_t nr)
{
	put_syscall_number(
		d, load_uint((const char *)d->parent + offsetof(struct uapi_seccomp_data, arch), 4),
		nr);
}

static const struct names answer_flags =
	NAMES("SECCOMP_USER_NOTIF_FLAG_???", N(SECCOMP_USER_NOTIF_FLAG_CONTINUE));
static const struct names addfd_flags =
	NAMES("SECCOMP_ADDFD_FLAG_???", N(SECCOMP_ADDFD_FLAG_SETFD), N(SECCOMP_ADDFD_FLAG_SEND));

static const struct type t_called = STRUCT(struct uapi_seccomp_data, (nr, CUSTOM(32, show_called)),
					   (arch, t_audit_arch), (instruction_pointer, t_addr),
					   (args, ARRAY(t_hex64, CONST(6), .flags = TYPE_WHOLE)));
static const struct type t_notice = STRUCT(struct uapi_seccomp_notif, (id, t_hex), (pid, t_tid),
					   (flags, t_hex), (data, t_called));
static const struct type t_answer =
	STRUCT(struct uapi_seccomp_notif_resp, (id, t_hex), (val, t_s64), (error, t_errno),
	       (flags, FLAGS(answer_flags)));
static const struct type t_addfd =
	STRUCT(struct uapi_seccomp_notif_addfd, (id, t_hex), (flags, FLAGS(addfd_flags)),
	       (srcfd, t_fd), (newfd, t_int), (newfd_flags, t_fd_open_flags));

/* The kernel wants it cleared, so at entry it is worth showing only if it is not. */
static void show_notice(struct decoder *d, uint64_t addr)
{
	struct uapi_seccomp_notif notice;

	if (!d->exiting) {
		d->saved[0] = !decode_read(d, addr, &notice, sizeof(notice)) &&
			      !all_zero(&notice, sizeof(notice));
		if (d->saved[0])
			put_target(d, &t_notice, addr);
	} else if (decode_fetch(d->saved[0] ? put_arrow(d) : d, addr, &notice, sizeof(notice))) {
		put_data(d, &t_notice, &notice, sizeof(notice));
	}
}

/* clang-format off */
const struct type t_ioctl_seccomp = REQUESTS(t_ioctl_unknown,
	(SECCOMP_IOCTL_NOTIF_RECV, INOUT(t_notice, .show = show_notice)),
	(SECCOMP_IOCTL_NOTIF_SEND, IN(t_answer)),
	(SECCOMP_IOCTL_NOTIF_ID_VALID, IN(t_hex64)),
	(_IOR(SECCOMP_IOC_MAGIC, 2, uint64_t), IN(t_hex64)), /* as Linux 5.0 numbered it */
	(SECCOMP_IOCTL_NOTIF_ADDFD, IN(t_addfd)));
/* clang-format on */
