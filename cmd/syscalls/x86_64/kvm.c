/* The ioctls of KVM that carry x86's registers. */
#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/x86_64/uapi.h"

#include <linux/kvm.h>

static const struct names leaf_flags =
	NAMES("KVM_CPUID_FLAG_???", N(KVM_CPUID_FLAG_SIGNIFCANT_INDEX),
	      N(KVM_CPUID_FLAG_STATEFUL_FUNC), N(KVM_CPUID_FLAG_STATE_READ_NEXT));

/* Without -v the text marks each run of registers that it leaves out. */
static void show_registers(struct decoder *d, const void *data, size_t size)
{
	static const char names[][7] = { "rax", "rbx", "rcx", "rdx", "rsi", "rdi",
					 "rsp", "rbp", "r8",  "r9",  "r10", "r11",
					 "r12", "r13", "r14", "r15", "rip", "rflags" };
	const unsigned int always = 1 << 0 | 3 << 6 | 3 << 16;

	put_open(d, GROUP_STRUCT);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (decode_full(d) || always >> i & 1)
			put_hex(member(d, names[i]), ((const uint64_t *)data)[i]);
		else if (always >> (i - 1) & 1)
			put_more(d);
	}
	put_close(d);
}

static const struct type t_registers = OPAQUE(struct uapi_kvm_regs, show_registers);
static const struct type t_segment =
	STRUCT(struct uapi_kvm_segment, (base, t_hex), (limit, t_uint), (selector, t_uint),
	       (type, t_uint), (present, t_uint), (dpl, t_uint), (db, t_uint), (s, t_uint),
	       (l, t_uint), (g, t_uint), (avl, t_uint));
static const struct type t_table = STRUCT(struct uapi_kvm_dtable, (base, t_hex), (limit, t_uint));
static const struct type t_special = STRUCT(
	struct uapi_kvm_sregs, (cs, t_segment), VERBOSE(ds, t_segment), VERBOSE(es, t_segment),
	VERBOSE(fs, t_segment), VERBOSE(gs, t_segment), VERBOSE(ss, t_segment),
	VERBOSE(tr, t_segment), VERBOSE(ldt, t_segment), VERBOSE(gdt, t_table),
	VERBOSE(idt, t_table), VERBOSE(cr0, t_u64), VERBOSE(cr2, t_u64), VERBOSE(cr3, t_u64),
	VERBOSE(cr4, t_u64), VERBOSE(cr8, t_u64), VERBOSE(efer, t_u64), VERBOSE(apic_base, t_hex),
	VERBOSE(interrupt_bitmap, t_reserved64));

static const struct type t_leaf =
	STRUCT(struct uapi_kvm_cpuid_entry2, (function, t_hex), (index, t_hex),
	       (flags, FLAGS(leaf_flags)), (eax, t_hex), (ebx, t_hex), (ecx, t_hex), (edx, t_hex));

static void show_leaves(struct decoder *d, const void *data, size_t size)
{
	const struct uapi_kvm_cpuid2 *list = data;

	put_open(d, GROUP_STRUCT);
	put_uint(member(d, "nent"), list->nent);
	member(d, "entries");
	if (decode_full(d) || !list->nent) {
		put_array_at(d, &t_leaf, d->addr + size, list->nent);
	} else {
		put_open(d, GROUP_ARRAY);
		put_more(d);
		put_close(d);
	}
	put_close(d);
}

static const struct type t_leaves = TYPE(
	FIELDS(struct uapi_kvm_cpuid2, (nent, t_uint)),
	.target = &ARRAY(t_leaf, SIBLING(struct uapi_kvm_cpuid2, nent)), .show_data = show_leaves);
static const struct type t_msr = STRUCT(struct uapi_kvm_msr_entry, (index, t_hex), (data, t_hex));
static const struct type t_msrs =
	TYPE(FIELDS(struct uapi_kvm_msrs, (nmsrs, t_uint), TRAILER(nmsrs, entries)),
	     .target = &ARRAY(t_msr, SIBLING(struct uapi_kvm_msrs, nmsrs)));

/* clang-format off */
const struct type t_ioctl_kvm_arch = REQUESTS(t_ioctl_unknown,
	(KVM_GET_REGS, OUT(t_registers)),
	(KVM_SET_REGS, IN(t_registers)),
	(KVM_GET_SREGS, OUT(t_special)),
	(KVM_SET_SREGS, IN(t_special)),
	(KVM_GET_SUPPORTED_CPUID, OUT(t_leaves)),
	(KVM_GET_EMULATED_CPUID, OUT(t_leaves)),
	(KVM_GET_CPUID2, OUT(t_leaves)),
	(KVM_SET_CPUID2, IN(t_leaves)),
	(KVM_GET_MSRS, OUT(t_msrs)),
	(KVM_SET_MSRS, IN(t_msrs)));
/* clang-format on */
