/* The ioctls of KVM: of /dev/kvm, of a machine and of its processors. */
#include "cmd/syscalls/table/uapi/kvm.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/kvm.h>

static const struct names capabilities = NAMES(
	"KVM_CAP_???", N(KVM_CAP_IRQCHIP), N(KVM_CAP_HLT), N(KVM_CAP_MMU_SHADOW_CACHE_CONTROL),
	N(KVM_CAP_USER_MEMORY), N(KVM_CAP_SET_TSS_ADDR), N(KVM_CAP_VAPIC), N(KVM_CAP_EXT_CPUID),
	N(KVM_CAP_CLOCKSOURCE), N(KVM_CAP_NR_VCPUS), N(KVM_CAP_NR_MEMSLOTS), N(KVM_CAP_PIT),
	N(KVM_CAP_NOP_IO_DELAY), N(KVM_CAP_PV_MMU), N(KVM_CAP_MP_STATE), N(KVM_CAP_COALESCED_MMIO),
	N(KVM_CAP_SYNC_MMU), N(KVM_CAP_IOMMU), N(KVM_CAP_DESTROY_MEMORY_REGION_WORKS),
	N(KVM_CAP_USER_NMI), N(KVM_CAP_SET_GUEST_DEBUG), N(KVM_CAP_REINJECT_CONTROL),
	N(KVM_CAP_IRQ_ROUTING), N(KVM_CAP_IRQ_INJECT_STATUS), N(KVM_CAP_ASSIGN_DEV_IRQ),
	N(KVM_CAP_JOIN_MEMORY_REGIONS_WORKS), N(KVM_CAP_MCE), N(KVM_CAP_IRQFD), N(KVM_CAP_PIT2),
	N(KVM_CAP_SET_BOOT_CPU_ID), N(KVM_CAP_PIT_STATE2), N(KVM_CAP_IOEVENTFD),
	N(KVM_CAP_SET_IDENTITY_MAP_ADDR), N(KVM_CAP_XEN_HVM), N(KVM_CAP_ADJUST_CLOCK),
	N(KVM_CAP_INTERNAL_ERROR_DATA), N(KVM_CAP_VCPU_EVENTS), N(KVM_CAP_S390_PSW),
	N(KVM_CAP_PPC_SEGSTATE), N(KVM_CAP_HYPERV), N(KVM_CAP_HYPERV_VAPIC), N(KVM_CAP_HYPERV_SPIN),
	N(KVM_CAP_PCI_SEGMENT), N(KVM_CAP_PPC_PAIRED_SINGLES), N(KVM_CAP_INTR_SHADOW),
	N(KVM_CAP_DEBUGREGS), N(KVM_CAP_X86_ROBUST_SINGLESTEP), N(KVM_CAP_PPC_OSI),
	N(KVM_CAP_PPC_UNSET_IRQ), N(KVM_CAP_ENABLE_CAP), N(KVM_CAP_XSAVE), N(KVM_CAP_XCRS),
	N(KVM_CAP_PPC_GET_PVINFO), N(KVM_CAP_PPC_IRQ_LEVEL), N(KVM_CAP_ASYNC_PF),
	N(KVM_CAP_TSC_CONTROL), N(KVM_CAP_GET_TSC_KHZ), N(KVM_CAP_PPC_BOOKE_SREGS),
	N(KVM_CAP_SPAPR_TCE), N(KVM_CAP_PPC_SMT), N(KVM_CAP_PPC_RMA), N(KVM_CAP_MAX_VCPUS),
	N(KVM_CAP_PPC_HIOR), N(KVM_CAP_PPC_PAPR), N(KVM_CAP_SW_TLB), N(KVM_CAP_ONE_REG),
	N(KVM_CAP_S390_GMAP), N(KVM_CAP_TSC_DEADLINE_TIMER), N(KVM_CAP_S390_UCONTROL),
	N(KVM_CAP_SYNC_REGS), N(KVM_CAP_PCI_2_3), N(KVM_CAP_KVMCLOCK_CTRL), N(KVM_CAP_SIGNAL_MSI),
	N(KVM_CAP_PPC_GET_SMMU_INFO), N(KVM_CAP_S390_COW), N(KVM_CAP_PPC_ALLOC_HTAB),
	N(KVM_CAP_READONLY_MEM), N(KVM_CAP_IRQFD_RESAMPLE), N(KVM_CAP_PPC_BOOKE_WATCHDOG),
	N(KVM_CAP_PPC_HTAB_FD), N(KVM_CAP_S390_CSS_SUPPORT), N(KVM_CAP_PPC_EPR),
	N(KVM_CAP_ARM_PSCI), N(KVM_CAP_ARM_SET_DEVICE_ADDR), N(KVM_CAP_DEVICE_CTRL),
	N(KVM_CAP_IRQ_MPIC), N(KVM_CAP_PPC_RTAS), N(KVM_CAP_IRQ_XICS), N(KVM_CAP_ARM_EL1_32BIT),
	N(KVM_CAP_SPAPR_MULTITCE), N(KVM_CAP_EXT_EMUL_CPUID), N(KVM_CAP_HYPERV_TIME),
	N(KVM_CAP_IOAPIC_POLARITY_IGNORED), N(KVM_CAP_ENABLE_CAP_VM), N(KVM_CAP_S390_IRQCHIP),
	N(KVM_CAP_IOEVENTFD_NO_LENGTH), N(KVM_CAP_VM_ATTRIBUTES), N(KVM_CAP_ARM_PSCI_0_2),
	N(KVM_CAP_PPC_FIXUP_HCALL), N(KVM_CAP_PPC_ENABLE_HCALL), N(KVM_CAP_CHECK_EXTENSION_VM),
	N(KVM_CAP_S390_USER_SIGP), N(KVM_CAP_S390_VECTOR_REGISTERS), N(KVM_CAP_S390_MEM_OP),
	N(KVM_CAP_S390_USER_STSI), N(KVM_CAP_S390_SKEYS), N(KVM_CAP_MIPS_FPU), N(KVM_CAP_MIPS_MSA),
	N(KVM_CAP_S390_INJECT_IRQ), N(KVM_CAP_S390_IRQ_STATE), N(KVM_CAP_PPC_HWRNG),
	N(KVM_CAP_DISABLE_QUIRKS), N(KVM_CAP_X86_SMM), N(KVM_CAP_MULTI_ADDRESS_SPACE),
	N(KVM_CAP_GUEST_DEBUG_HW_BPS), N(KVM_CAP_GUEST_DEBUG_HW_WPS), N(KVM_CAP_SPLIT_IRQCHIP),
	N(KVM_CAP_IOEVENTFD_ANY_LENGTH), N(KVM_CAP_HYPERV_SYNIC), N(KVM_CAP_S390_RI),
	N(KVM_CAP_SPAPR_TCE_64), N(KVM_CAP_ARM_PMU_V3), N(KVM_CAP_VCPU_ATTRIBUTES),
	N(KVM_CAP_MAX_VCPU_ID), N(KVM_CAP_X2APIC_API), N(KVM_CAP_S390_USER_INSTR0),
	N(KVM_CAP_MSI_DEVID), N(KVM_CAP_PPC_HTM), N(KVM_CAP_SPAPR_RESIZE_HPT),
	N(KVM_CAP_PPC_MMU_RADIX), N(KVM_CAP_PPC_MMU_HASH_V3), N(KVM_CAP_IMMEDIATE_EXIT),
	N(KVM_CAP_MIPS_VZ), N(KVM_CAP_MIPS_TE), N(KVM_CAP_MIPS_64BIT), N(KVM_CAP_S390_GS),
	N(KVM_CAP_S390_AIS), N(KVM_CAP_SPAPR_TCE_VFIO), N(KVM_CAP_X86_DISABLE_EXITS),
	N(KVM_CAP_ARM_USER_IRQ), N(KVM_CAP_S390_CMMA_MIGRATION), N(KVM_CAP_PPC_FWNMI),
	N(KVM_CAP_PPC_SMT_POSSIBLE), N(KVM_CAP_HYPERV_SYNIC2), N(KVM_CAP_HYPERV_VP_INDEX),
	N(KVM_CAP_S390_AIS_MIGRATION), N(KVM_CAP_PPC_GET_CPU_CHAR), N(KVM_CAP_S390_BPB),
	N(KVM_CAP_GET_MSR_FEATURES), N(KVM_CAP_HYPERV_EVENTFD), N(KVM_CAP_HYPERV_TLBFLUSH),
	N(KVM_CAP_S390_HPAGE_1M), N(KVM_CAP_NESTED_STATE), N(KVM_CAP_ARM_INJECT_SERROR_ESR),
	N(KVM_CAP_MSR_PLATFORM_INFO), N(KVM_CAP_PPC_NESTED_HV), N(KVM_CAP_HYPERV_SEND_IPI),
	N(KVM_CAP_COALESCED_PIO), N(KVM_CAP_HYPERV_ENLIGHTENED_VMCS), N(KVM_CAP_EXCEPTION_PAYLOAD),
	N(KVM_CAP_ARM_VM_IPA_SIZE), N(KVM_CAP_MANUAL_DIRTY_LOG_PROTECT), N(KVM_CAP_HYPERV_CPUID),
	N(KVM_CAP_MANUAL_DIRTY_LOG_PROTECT2), N(KVM_CAP_PPC_IRQ_XIVE), N(KVM_CAP_ARM_SVE),
	N(KVM_CAP_ARM_PTRAUTH_ADDRESS), N(KVM_CAP_ARM_PTRAUTH_GENERIC), N(KVM_CAP_PMU_EVENT_FILTER),
	N(KVM_CAP_ARM_IRQ_LINE_LAYOUT_2), N(KVM_CAP_HYPERV_DIRECT_TLBFLUSH),
	N(KVM_CAP_PPC_GUEST_DEBUG_SSTEP), N(KVM_CAP_ARM_NISV_TO_USER),
	N(KVM_CAP_ARM_INJECT_EXT_DABT), N(KVM_CAP_S390_VCPU_RESETS), N(KVM_CAP_S390_PROTECTED),
	N(KVM_CAP_PPC_SECURE_GUEST), N(KVM_CAP_HALT_POLL), N(KVM_CAP_ASYNC_PF_INT),
	N(KVM_CAP_LAST_CPU), N(KVM_CAP_SMALLER_MAXPHYADDR), N(KVM_CAP_S390_DIAG318),
	N(KVM_CAP_STEAL_TIME), N(KVM_CAP_X86_USER_SPACE_MSR), N(KVM_CAP_X86_MSR_FILTER),
	N(KVM_CAP_ENFORCE_PV_FEATURE_CPUID), N(KVM_CAP_SYS_HYPERV_CPUID), N(KVM_CAP_DIRTY_LOG_RING),
	N(KVM_CAP_X86_BUS_LOCK_EXIT), N(KVM_CAP_PPC_DAWR1), N(KVM_CAP_SET_GUEST_DEBUG2),
	N(KVM_CAP_SGX_ATTRIBUTE), N(KVM_CAP_VM_COPY_ENC_CONTEXT_FROM), N(KVM_CAP_PTP_KVM),
	N(KVM_CAP_HYPERV_ENFORCE_CPUID), N(KVM_CAP_SREGS2), N(KVM_CAP_EXIT_HYPERCALL),
	N(KVM_CAP_PPC_RPT_INVALIDATE), N(KVM_CAP_BINARY_STATS_FD),
	N(KVM_CAP_EXIT_ON_EMULATION_FAILURE), N(KVM_CAP_ARM_MTE),
	N(KVM_CAP_VM_MOVE_ENC_CONTEXT_FROM), N(KVM_CAP_VM_GPA_BITS), N(KVM_CAP_XSAVE2),
	N(KVM_CAP_SYS_ATTRIBUTES), N(KVM_CAP_PPC_AIL_MODE_3), N(KVM_CAP_S390_MEM_OP_EXTENSION),
	N(KVM_CAP_PMU_CAPABILITY), N(KVM_CAP_DISABLE_QUIRKS2), N(KVM_CAP_VM_TSC_CONTROL),
	N(KVM_CAP_SYSTEM_EVENT_DATA), N(KVM_CAP_ARM_SYSTEM_SUSPEND), N(KVM_CAP_S390_PROTECTED_DUMP),
	N(KVM_CAP_X86_TRIPLE_FAULT_EVENT), N(KVM_CAP_X86_NOTIFY_VMEXIT),
	N(KVM_CAP_VM_DISABLE_NX_HUGE_PAGES), N(KVM_CAP_S390_ZPCI_OP), N(KVM_CAP_S390_CPU_TOPOLOGY),
	N(KVM_CAP_DIRTY_LOG_RING_ACQ_REL), V(KVM_CAP_S390_PROTECTED_ASYNC_DISABLE, 0xe0),
	V(KVM_CAP_DIRTY_LOG_RING_WITH_BITMAP, 0xe1), V(KVM_CAP_PMU_EVENT_MASKED_EVENTS, 0xe2),
	V(KVM_CAP_COUNTER_OFFSET, 0xe3), V(KVM_CAP_ARM_EAGER_SPLIT_CHUNK_SIZE, 0xe4),
	V(KVM_CAP_ARM_SUPPORTED_BLOCK_SIZES, 0xe5), V(KVM_CAP_ARM_SUPPORTED_REG_MASK_RANGES, 0xe6),
	V(KVM_CAP_USER_MEMORY2, 0xe7), V(KVM_CAP_MEMORY_FAULT_INFO, 0xe8),
	V(KVM_CAP_MEMORY_ATTRIBUTES, 0xe9), V(KVM_CAP_GUEST_MEMFD, 0xea), V(KVM_CAP_VM_TYPES, 0xeb),
	V(KVM_CAP_PRE_FAULT_MEMORY, 0xec), V(KVM_CAP_X86_APIC_BUS_CYCLES_NS, 0xed),
	V(KVM_CAP_X86_GUEST_MODE, 0xee), V(KVM_CAP_ARM_WRITABLE_IMP_ID_REGS, 0xef),
	V(KVM_CAP_ARM_EL2, 0xf0), V(KVM_CAP_ARM_EL2_E2H0, 0xf1),
	V(KVM_CAP_RISCV_MP_STATE_RESET, 0xf2), V(KVM_CAP_ARM_CACHEABLE_PFNMAP_SUPPORTED, 0xf3),
	V(KVM_CAP_GUEST_MEMFD_FLAGS, 0xf4), V(KVM_CAP_ARM_SEA_TO_USER, 0xf5),
	V(KVM_CAP_S390_USER_OPEREXEC, 0xf6), V(KVM_CAP_S390_KEYOP, 0xf7),
	V(KVM_CAP_S390_VSIE_ESAMODE, 0xf8), V(KVM_CAP_S390_HPAGE_2G, 0xf9),
	V(KVM_CAP_PPC_COMPAT_CAPS, 0xfa), V(KVM_CAP_ARM_PMU_V3_STRICT, 0xfb));
static const struct names memory_flags = NAMES("KVM_MEM_???", N(KVM_MEM_LOG_DIRTY_PAGES),
					       N(KVM_MEM_READONLY), V(KVM_MEM_GUEST_MEMFD, 4));
static const struct names leaf_flags =
	NAMES("KVM_CPUID_FLAG_???", N(KVM_CPUID_FLAG_SIGNIFCANT_INDEX),
	      N(KVM_CPUID_FLAG_STATEFUL_FUNC), N(KVM_CPUID_FLAG_STATE_READ_NEXT));
static const struct names states =
	NAMES("KVM_MP_STATE_???", N(KVM_MP_STATE_RUNNABLE), N(KVM_MP_STATE_UNINITIALIZED),
	      N(KVM_MP_STATE_INIT_RECEIVED), N(KVM_MP_STATE_HALTED), N(KVM_MP_STATE_SIPI_RECEIVED),
	      N(KVM_MP_STATE_STOPPED), N(KVM_MP_STATE_CHECK_STOP), N(KVM_MP_STATE_OPERATING),
	      N(KVM_MP_STATE_LOAD), N(KVM_MP_STATE_AP_RESET_HOLD), N(KVM_MP_STATE_SUSPENDED));
static const struct names devices =
	NAMES("KVM_DEV_TYPE_???", N(KVM_DEV_TYPE_FSL_MPIC_20), N(KVM_DEV_TYPE_FSL_MPIC_42),
	      N(KVM_DEV_TYPE_XICS), N(KVM_DEV_TYPE_VFIO), N(KVM_DEV_TYPE_ARM_VGIC_V2),
	      N(KVM_DEV_TYPE_FLIC), N(KVM_DEV_TYPE_ARM_VGIC_V3), N(KVM_DEV_TYPE_ARM_VGIC_ITS),
	      N(KVM_DEV_TYPE_XIVE), N(KVM_DEV_TYPE_ARM_PV_TIME), V(KVM_DEV_TYPE_RISCV_AIA, 0xb),
	      V(KVM_DEV_TYPE_LOONGARCH_IPI, 0xc), V(KVM_DEV_TYPE_LOONGARCH_EIOINTC, 0xd),
	      V(KVM_DEV_TYPE_LOONGARCH_PCHPIC, 0xe), V(KVM_DEV_TYPE_LOONGARCH_DMSINTC, 0xf),
	      V(KVM_DEV_TYPE_ARM_VGIC_V5, 0x10));
static const struct names irqfd_flags =
	NAMES("KVM_IRQFD_FLAG_???", N(KVM_IRQFD_FLAG_DEASSIGN), N(KVM_IRQFD_FLAG_RESAMPLE));
static const struct names eventfd_flags =
	NAMES("KVM_IOEVENTFD_FLAG_???", N(KVM_IOEVENTFD_FLAG_DATAMATCH), N(KVM_IOEVENTFD_FLAG_PIO),
	      N(KVM_IOEVENTFD_FLAG_DEASSIGN), N(KVM_IOEVENTFD_FLAG_VIRTIO_CCW_NOTIFY));

static const struct type t_region = STRUCT(struct uapi_kvm_userspace_memory_region, (slot, t_uint),
					   (flags, FLAGS(memory_flags)), (guest_phys_addr, t_hex),
					   (memory_size, t_u64), (userspace_addr, t_hex));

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
static const struct type t_state = STRUCT(struct uapi_kvm_mp_state, (mp_state, ENUM(states)));
static const struct type t_line = STRUCT(struct uapi_kvm_irq_level, (irq, t_uint), (level, t_uint));
static const struct type t_msi =
	STRUCT(struct uapi_kvm_msi, (address_lo, t_hex), (address_hi, t_hex), (data, t_hex),
	       (flags, t_hex), (devid, t_uint));
static const struct type t_irqfd = STRUCT(
	struct uapi_kvm_irqfd, (fd, t_fd), (gsi, t_uint), (flags, FLAGS(irqfd_flags)),
	(resamplefd, IF_ANY(SIBLING(struct uapi_kvm_irqfd, flags), KVM_IRQFD_FLAG_RESAMPLE, t_fd)));
static const struct type t_ioeventfd =
	STRUCT(struct uapi_kvm_ioeventfd, (datamatch, t_hex), (addr, t_hex), (len, t_uint),
	       (fd, t_fd), (flags, FLAGS(eventfd_flags)));
static const struct type t_enable = STRUCT(struct uapi_kvm_enable_cap, (cap, ENUM(capabilities)),
					   (flags, t_hex), (args, t_reserved64));
static const struct type t_device =
	STRUCT(struct uapi_kvm_create_device, GIVEN(type, ENUM(devices)), GIVEN(flags, t_hex),
	       FILLED(fd, t_fd));

/* clang-format off */
const struct type t_ioctl_kvm = REQUESTS(t_ioctl_unknown,
	(KVM_CHECK_EXTENSION, ENUM(capabilities)),
	(KVM_ENABLE_CAP, IN(t_enable)),
	(KVM_CREATE_VM, t_hex_long, &r_fd),
	(KVM_CREATE_VCPU, t_uint, &r_fd),
	(KVM_CREATE_DEVICE, INOUT(t_device)),
	(KVM_SET_USER_MEMORY_REGION, IN(t_region)),
	(KVM_GET_REGS, OUT(t_registers)),
	(KVM_SET_REGS, IN(t_registers)),
	(KVM_GET_SREGS, OUT(t_special)),
	(KVM_SET_SREGS, IN(t_special)),
	(KVM_GET_SUPPORTED_CPUID, OUT(t_leaves)),
	(KVM_GET_EMULATED_CPUID, OUT(t_leaves)),
	(KVM_GET_CPUID2, OUT(t_leaves)),
	(KVM_SET_CPUID2, IN(t_leaves)),
	(KVM_GET_MSRS, OUT(t_msrs)),
	(KVM_SET_MSRS, IN(t_msrs)),
	(KVM_GET_MP_STATE, OUT(t_state)),
	(KVM_SET_MP_STATE, IN(t_state)),
	(KVM_IRQ_LINE, IN(t_line)),
	(KVM_IRQ_LINE_STATUS, IN(t_line)),
	(KVM_SIGNAL_MSI, IN(t_msi)),
	(KVM_IRQFD, IN(t_irqfd)),
	(KVM_IOEVENTFD, IN(t_ioeventfd)));
/* clang-format on */
