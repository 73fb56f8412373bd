/* The structures of KVM's requests on x86, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_kvm_userspace_memory_region {
	uint32_t slot, flags;
	uint64_t guest_phys_addr, memory_size, userspace_addr;
};

struct uapi_kvm_regs {
	uint64_t rax, rbx, rcx, rdx, rsi, rdi, rsp, rbp, r8, r9, r10, r11, r12, r13, r14, r15, rip,
		rflags;
};

struct uapi_kvm_segment {
	uint64_t base;
	uint32_t limit;
	uint16_t selector;
	uint8_t type, present, dpl, db, s, l, g, avl, unusable, padding;
};

struct uapi_kvm_dtable {
	uint64_t base;
	uint16_t limit, padding[3];
};

struct uapi_kvm_sregs {
	struct uapi_kvm_segment cs, ds, es, fs, gs, ss, tr, ldt;
	struct uapi_kvm_dtable gdt, idt;
	uint64_t cr0, cr2, cr3, cr4, cr8, efer, apic_base, interrupt_bitmap[4];
};

struct uapi_kvm_cpuid_entry2 {
	uint32_t function, index, flags, eax, ebx, ecx, edx, padding[3];
};

struct uapi_kvm_cpuid2 {
	uint32_t nent, padding;
};

struct uapi_kvm_msr_entry {
	uint32_t index, reserved;
	uint64_t data;
};

struct uapi_kvm_msrs {
	uint32_t nmsrs, pad;
};

struct uapi_kvm_irq_level {
	union {
		uint32_t irq;
		int32_t status;
	};
	uint32_t level;
};

struct uapi_kvm_irqfd {
	uint32_t fd, gsi, flags, resamplefd;
	uint8_t pad[16];
};

struct uapi_kvm_ioeventfd {
	uint64_t datamatch, addr;
	uint32_t len;
	int32_t fd;
	uint32_t flags;
	uint8_t pad[36];
};

struct uapi_kvm_enable_cap {
	uint32_t cap, flags;
	uint64_t args[4];
	uint8_t pad[64];
};

struct uapi_kvm_mp_state {
	uint32_t mp_state;
};

struct uapi_kvm_create_device {
	uint32_t type, fd, flags;
};

struct uapi_kvm_msi {
	uint32_t address_lo, address_hi, data, flags, devid;
	uint8_t pad[12];
};
