#include "cmd/bt/arm64/operations.h"
#include "cmd/bt/kernel/kernel.h"
#include "cmd/bt/kernel/unpack.h"
#include "cmd/bt/kernel/vmcoreinfo.h"
#include "core/arch/arm64/a64.h"

#define CODE_BASE 0xffff000000000000 /* 52 bits only add room for RAM */
#define FLAT_IMAGE_BASE 0xffff800080000000

/* Fields of an Image's header, and of that of EFI's compressed form. */
#define IMAGE_MAGIC 0x38
#define ZBOOT_MAGIC 4
#define ZBOOT_OFFSET 8
#define ZBOOT_LENGTH 12
#define ZBOOT_METHOD 24
#define ZBOOT_END 56

static enum function_role role_of(const char *name)
{
	return ROLE_ORDINARY;
}

/* The way back to user mode counts too. Entries from there are named after its level. */
static bool starts_stack(const char *name, bool in_entry)
{
	if (in_entry)
		return starts_with_any(
			name, WORDS("el0", "ret_to_user", "work_pending", "finish_ret_to_user"));
	return !strcmp(name, "__primary_switched") || !strcmp(name, "__secondary_switched");
}

/* Devices are mapped among the modules, and all code that is made at run time has a name. */
static bool may_be_code(const struct kernel *kernel, uint64_t addr)
{
	const struct ksym *symbol = kallsyms_at(kernel->symbols, addr);

	if (symbol)
		return ksym_is_code(symbol);
	vec_for_each(module, &kernel->modules)
		if (range_has(module->text, addr))
			return true;
	return false;
}

/* Unless told otherwise, a program has as many bits of address as the kernel's code lies in. */
static int own_address_bits(void)
{
	return 64 - __builtin_clzll((uintptr_t)__builtin_frame_address(0) << 8 >> 8);
}

static void prepare(struct kernel *kernel)
{
	const uint64_t page_size =
		kernel->info ? vmcoreinfo_number(kernel->info, "PAGESIZE") : arch_page_size();

	kernel->stack_size = MAX(kernel->stack_size, MIN(page_size, 64 << 10));
	kernel->signature_mask =
		-(1ULL << (arm64_address_bits(kernel->info) ?: own_address_bits()));
	arm64_add_variables(kernel);
	kernel->entry_frame_size = ktypes_size(kernel->types, "pt_regs");
	kernel->entry_record_at = ktypes_offset(kernel->types, "pt_regs", "stackframe");
	kernel->hook_return = kernel->hook_return				      ?:
				      kernel_symbol(kernel, "__kretprobe_trampoline") ?:
				      kernel_symbol(kernel, "kretprobe_trampoline");
}

/* Either a gzip file, or EFI's form, in which only gzip's length includes the unpacked size. */
static bool find_payload(const uint8_t *data, size_t size, struct vmlinuz *vmlinuz)
{
	if (size < ZBOOT_END)
		return false;
	*vmlinuz = (struct vmlinuz){ 0, size };
	if (memcmp(data + ZBOOT_MAGIC, "zimg", 4))
		return !memcmp(data, "\x1f\x8b", 2);
	vmlinuz->start = le32(data + ZBOOT_OFFSET);
	vmlinuz->length = le32(data + ZBOOT_LENGTH);
	if (memcmp(data + ZBOOT_METHOD, "gzip", 4))
		vmlinuz->length += sizeof(uint32_t);
	return true;
}

static uint64_t place_flat_image(int fd)
{
	char magic[4] = {};

	if (pread(fd, magic, sizeof(magic), IMAGE_MAGIC) < 0 ||
	    memcmp(magic, "ARMd", sizeof(magic)))
		return 0;
	return FLAT_IMAGE_BASE;
}

const struct processor arm64_processor = {
	.name = "arm64",
	.elf_machine = EM_AARCH64,

	.code_base = CODE_BASE,
	.kaslr_step = 64 << 10,
	.call_length = A64_SIZE,
	.decode = arm64_decode,
	.role_of = role_of,
	.starts_stack = starts_stack,
	.may_be_code = may_be_code,
	.pass_veneer = arm64_pass_veneer,

	.regs_size = offsetof(struct arm64_regs, orig_x0),
	.ip_at = offsetof(struct arm64_regs, pc),
	.link_register = A64_LR,
	.ip_name = "PC",
	.put_text = arm64_put_text,
	.put_json = arm64_put_json,
	.futex_call = arm64_futex_call,

	.saved_sp = "thread.cpu_context.sp",
	.thread_pointer = "thread.uw.tp_value",
	.prepare = prepare,
	.unwind = arm64_unwind,

	.find_paging = arm64_find_paging,
	.find_direct_map = arm64_find_direct_map,
	.find_payload = find_payload,
	.place_flat_image = place_flat_image,
	.flat_text_offset = 64 << 10,
};
