/* The calls that only x86 has. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/x86_64/uapi.h"

#include <asm/ldt.h>
#include <asm/prctl.h>

static void show_user_desc(struct decoder *d, const void *data, size_t size)
{
	const struct uapi_user_desc *desc = data;

	put_open(d, GROUP_STRUCT);
	put_value(member(d, "entry_number"), &t_uid, desc->entry_number);
	put_mask(member(d, "base_addr"), desc->base_addr, 8);
	put_mask(member(d, "limit"), desc->limit, 8);
	put_uint(member(d, "seg_32bit"), desc->seg_32bit);
	put_uint(member(d, "contents"), desc->contents);
	put_uint(member(d, "read_exec_only"), desc->read_exec_only);
	put_uint(member(d, "limit_in_pages"), desc->limit_in_pages);
	put_uint(member(d, "seg_not_present"), desc->seg_not_present);
	put_uint(member(d, "useable"), desc->useable);
	if (d->regs->abi == ABI_NATIVE)
		put_uint(member(d, "lm"), desc->lm);
	put_close(d);
}

static const struct type t_user_desc = OPAQUE(struct uapi_user_desc, show_user_desc);
const struct type t_backwards_tls = OUT(t_user_desc);
const struct type t_tls = TYPE(.kind = KIND_SWITCH, LENGTH(CONST(0)), .target = &t_addr,
			       .cases = (const struct choice[]){
				       CASE(, 0, IN(t_user_desc), .abis = 1 << ABI_COMPAT), {} });

static void show_queried_desc(struct decoder *d, uint64_t addr)
{
	struct uapi_user_desc desc;
	int err = decode_before(d, addr, &desc, sizeof(desc.entry_number));

	if (err || decode_terse(d)) {
		put_unread(d, addr, err);
	} else if (!d->error) {
		put_target(d, &t_user_desc, addr);
	} else {
		put_open(d, GROUP_STRUCT);
		put_value(member(d, "entry_number"), &t_uid, desc.entry_number);
		put_more(d);
		put_close(d);
	}
}

static void note_entry(struct decoder *d)
{
	uint32_t entry;

	if (decode_terse(d) || decode_read(d, d->regs->args[0], &entry, sizeof(entry)))
		return;
	put_open(d, GROUP_NOTE);
	put_uint(labelled(d, "entry_number"), entry);
	put_close(d);
}

static const struct result r_entry = { &t_ulong, note_entry };

SYSCALL(set_thread_area, 0, r_entry, (u_info, IN_AGAIN(t_user_desc)));
SYSCALL(get_thread_area, 0, r_int, (u_info, UPDATE(t_user_desc, .show = show_queried_desc)));
/* The kernel returns this call's errors in 32 bits, so they pass for a success. */
static void show_int_result(struct decoder *d, uint64_t value)
{
	const char *name = sys_errno_name(-(int64_t)(int32_t)value);

	put_uint(d, value);
	if (name)
		put_rawf(d, " %s (%s)", name, strerror(-(int32_t)value));
}

static const struct result r_narrow = { &CUSTOM_LONG(show_int_result) };

SYSCALL(modify_ldt, 0, r_narrow, (func, t_int),
	(ptr, IN(SWITCH(ARG(2), t_none, (sizeof(struct uapi_user_desc), t_user_desc)))),
	(bytecount, t_ulong));
SYSCALL(iopl, 0, r_int, (level, t_int));
SYSCALL(ioperm, 0, r_int, (from, t_hex_long), (num, t_hex_long), (turn_on, t_int));

/* The trampolines of user probes make these. */
SYSCALL(uretprobe, 0, r_int);
SYSCALL(uprobe, 0, r_int);

enum {
	SHSTK_ENABLE = 0x5001,
	SHSTK_DISABLE = 0x5002,
	SHSTK_LOCK = 0x5003,
	SHSTK_UNLOCK = 0x5004,
	SHSTK_STATUS = 0x5005,
};

static const struct names arch_codes =
	NAMES("ARCH_???", N(ARCH_SET_GS), N(ARCH_SET_FS), N(ARCH_GET_FS), N(ARCH_GET_GS),
	      N(ARCH_GET_CPUID), N(ARCH_SET_CPUID), N(ARCH_GET_XCOMP_SUPP), N(ARCH_GET_XCOMP_PERM),
	      N(ARCH_REQ_XCOMP_PERM), N(ARCH_GET_XCOMP_GUEST_PERM), N(ARCH_REQ_XCOMP_GUEST_PERM),
	      N(ARCH_MAP_VDSO_X32), N(ARCH_MAP_VDSO_32), N(ARCH_MAP_VDSO_64),
	      V(ARCH_GET_UNTAG_MASK, 0x4001), V(ARCH_ENABLE_TAGGED_ADDR, 0x4002),
	      V(ARCH_GET_MAX_TAG_BITS, 0x4003), V(ARCH_FORCE_TAGGED_SVA, 0x4004),
	      V(ARCH_SHSTK_ENABLE, SHSTK_ENABLE), V(ARCH_SHSTK_DISABLE, SHSTK_DISABLE),
	      V(ARCH_SHSTK_LOCK, SHSTK_LOCK), V(ARCH_SHSTK_UNLOCK, SHSTK_UNLOCK),
	      V(ARCH_SHSTK_STATUS, SHSTK_STATUS));
static const struct names xfeatures =
	NAMES("XFEATURE_???", V(XFEATURE_FP, 0), V(XFEATURE_SSE, 1), V(XFEATURE_YMM, 2),
	      V(XFEATURE_BNDREGS, 3), V(XFEATURE_BNDCSR, 4), V(XFEATURE_OPMASK, 5),
	      V(XFEATURE_ZMM_Hi256, 6), V(XFEATURE_Hi16_ZMM, 7),
	      V(XFEATURE_PT_UNIMPLEMENTED_SO_FAR, 8), V(XFEATURE_PKRU, 9), V(XFEATURE_PASID, 10),
	      V(XFEATURE_LBR, 15), V(XFEATURE_XTILE_CFG, 17), V(XFEATURE_XTILE_DATA, 18));
static const struct names xfeature_masks = NAMES(
	"XFEATURE_MASK_???", V(XFEATURE_MASK_FPSSE, 3), V(XFEATURE_MASK_FP, 1),
	V(XFEATURE_MASK_SSE, 2), V(XFEATURE_MASK_YMM, 4), V(XFEATURE_MASK_BNDREGS, 8),
	V(XFEATURE_MASK_BNDCSR, 0x10), V(XFEATURE_MASK_AVX512, 0xe0), V(XFEATURE_MASK_OPMASK, 0x20),
	V(XFEATURE_MASK_ZMM_Hi256, 0x40), V(XFEATURE_MASK_Hi16_ZMM, 0x80),
	V(XFEATURE_MASK_PT, 0x100), V(XFEATURE_MASK_PKRU, 0x200), V(XFEATURE_MASK_PASID, 0x400),
	V(XFEATURE_MASK_LBR, 0x8000), V(XFEATURE_MASK_XTILE, 0x60000),
	V(XFEATURE_MASK_XTILE_CFG, 0x20000), V(XFEATURE_MASK_XTILE_DATA, 0x40000));

static const struct result r_xfeatures = { &t_hex_long, note_names, .names = &xfeature_masks };
static const struct type t_xfeature = ENUM_LONG(xfeatures, .flags = TYPE_UNOFFICIAL);
static const struct type t_xfeature_mask = OUT(FLAGS64(xfeature_masks, .flags = TYPE_UNOFFICIAL));
static const struct type t_shadow_stack =
	FLAGS_LONG(NAMES("ARCH_SHSTK_???", V(ARCH_SHSTK_SHSTK, 1), V(ARCH_SHSTK_WRSS, 2)));

SYSCALL(arch_prctl, 0, r_int, (code, ENUM(arch_codes)),
	(addr, SWITCH(ARG32(0), t_hex_long, (ARCH_GET_FS, OUT(t_addr)), (ARCH_GET_GS, OUT(t_addr)),
		      (ARCH_GET_CPUID, t_none), (ARCH_GET_XCOMP_SUPP, t_xfeature_mask),
		      (ARCH_GET_XCOMP_PERM, t_xfeature_mask),
		      (ARCH_GET_XCOMP_GUEST_PERM, t_xfeature_mask),
		      (ARCH_REQ_XCOMP_PERM, t_xfeature, &r_xfeatures),
		      (ARCH_REQ_XCOMP_GUEST_PERM, t_xfeature, &r_xfeatures),
		      (SHSTK_ENABLE, t_shadow_stack), (SHSTK_DISABLE, t_shadow_stack),
		      (SHSTK_LOCK, t_shadow_stack), (SHSTK_UNLOCK, t_shadow_stack),
		      (SHSTK_STATUS, OUT(t_shadow_stack)))));

/* What socketcall shows if it stands for no known call, or its arguments cannot be read. */
static const struct names socket_calls = DECIMAL_NAMES(
	NULL, V(SYS_SOCKET, 1), V(SYS_BIND, 2), V(SYS_CONNECT, 3), V(SYS_LISTEN, 4),
	V(SYS_ACCEPT, 5), V(SYS_GETSOCKNAME, 6), V(SYS_GETPEERNAME, 7), V(SYS_SOCKETPAIR, 8),
	V(SYS_SEND, 9), V(SYS_RECV, 10), V(SYS_SENDTO, 11), V(SYS_RECVFROM, 12),
	V(SYS_SHUTDOWN, 13), V(SYS_SETSOCKOPT, 14), V(SYS_GETSOCKOPT, 15), V(SYS_SENDMSG, 16),
	V(SYS_RECVMSG, 17), V(SYS_ACCEPT4, 18), V(SYS_RECVMMSG, 19), V(SYS_SENDMMSG, 20));

SYSCALL(socketcall, CLASS_DESC, r_int, (call, ENUM(socket_calls, .format = FORMAT_SIGNED)),
	(args, t_addr));
