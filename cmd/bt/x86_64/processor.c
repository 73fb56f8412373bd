#include "cmd/bt/kernel/kernel.h"
#include "cmd/bt/kernel/unpack.h"
#include "cmd/bt/x86_64/operations.h"

#define FIXMAP_BASE 0xffffffffff000000 /* where modules end */

/* Fields of the boot protocol's header. */
#define SETUP_SECTORS 0x1f1
#define HEADER_MAGIC 0x202
#define PAYLOAD_OFFSET 0x248
#define PAYLOAD_LENGTH 0x24c
#define HEADER_END 0x250

static enum function_role role_of(const char *name)
{
	if (strstr(name, "__x86_indirect_") || starts_with(name, "__SCT__"))
		return ROLE_FORWARDS;
	if (strstr(name, "return_thunk") ||
	    (starts_with(name, "srso_") && strstr(name, "safe_ret")))
		return ROLE_RETURNS;
	return starts_with(name, "asm_fred_entry") ? ROLE_ENTRY : ROLE_ORDINARY;
}

/* The way back to user mode counts too: its last instructions have left the task's stack. */
static bool starts_stack(const char *name, bool in_entry)
{
	return starts_with_any(name, WORDS("secondary_startup_64", "common_startup_64",
					   "rewind_stack_", "asm_fred_entrypoint_user", "entry_SYS",
					   "syscall_return_via_sysret", "sysret32_from_system_call",
					   "common_interrupt_return",
					   "swapgs_restore_regs_and_return_to_usermode"));
}

/* Stacks hold pointers to the interrupt controllers' registers. */
static bool may_be_code(const struct kernel *kernel, uint64_t addr)
{
	return addr < FIXMAP_BASE;
}

static bool find_payload(const uint8_t *data, size_t size, struct vmlinuz *vmlinuz)
{
	if (size < HEADER_END || memcmp(data + HEADER_MAGIC, "HdrS", 4))
		return false;
	vmlinuz->start = ((data[SETUP_SECTORS] ?: 4) + 1) * 512UL + le32(data + PAYLOAD_OFFSET);
	vmlinuz->length = le32(data + PAYLOAD_LENGTH);
	return true;
}

const struct processor x86_64_processor = {
	.name = "x86-64",
	.elf_machine = EM_X86_64,

	.code_base = IMAGE_BASE,
	.kaslr_step = 2 << 20,
	.call_length = 5,
	.call_pushes = 8,
	.decode = x86_64_decode,
	.role_of = role_of,
	.starts_stack = starts_stack,
	.shares_entries = true,
	.may_be_code = may_be_code,

	.regs_size = sizeof(struct x86_64_regs),
	.ip_at = offsetof(struct x86_64_regs, ip),
	.ip_name = "RIP",
	.put_text = x86_64_put_text,
	.put_json = x86_64_put_json,
	.futex_call = x86_64_futex_call,

	.saved_sp = "thread.sp",
	.thread_pointer = "thread.fsbase",
	.unwind = x86_64_unwind,

	.find_paging = x86_64_find_paging,
	.find_direct_map = x86_64_find_direct_map,
	.find_payload = find_payload,
};
