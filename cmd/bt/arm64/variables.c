/*
 * Without CONFIG_KALLSYMS_ALL, as in Debian 12, only functions have symbols. A variable can still
 * be found among the few addresses that some short function reads.
 */
#include "cmd/bt/arm64/operations.h"
#include "cmd/bt/kernel/kernel.h"
#include "cmd/bt/kernel/vmcoreinfo.h"
#include "core/arch/arm64/a64.h"

#define INSNS_MAX 64

enum access {
	ACCESS_NONE,
	ACCESS_LOAD,   /* of 64 bits */
	ACCESS_ATOMIC, /* exclusive, or a compare-and-swap */
};

static bool is_list_head(struct mem *mem, uint64_t addr)
{
	const uint64_t next = peek(mem, addr), previous = peek(mem, addr + 8);

	return next >= KERNEL_HALF && previous >= KERNEL_HALF && peek(mem, next + 8) == addr;
}

static bool leads_to_info(struct mem *mem, uint64_t addr)
{
	char start[sizeof(VMCOREINFO_START)];

	return !mem_read(mem, peek(mem, addr), start, sizeof(start)) &&
	       !memcmp(start, VMCOREINFO_START, strlen(VMCOREINFO_START));
}

static const struct variable {
	const char *name, *user;
	enum access access;
	bool (*fits)(struct mem *mem, uint64_t addr); /* NULL if the first does */
} variables[] = {
	{ "modules", "print_modules", ACCESS_LOAD, is_list_head },
	{ "bpf_kallsyms", "bpf_get_kallsym", ACCESS_LOAD, is_list_head },
	{ "vmcoreinfo_data", "crash_save_vmcoreinfo", ACCESS_LOAD, leads_to_info },
	{ "panic_cpu", "nmi_panic", ACCESS_ATOMIC },
};

/* At a64_rn() + `*offset`. */
static enum access access_of(uint32_t word, int64_t *offset)
{
	__u32 scaled;

	*offset = 0;
	if (a64_load(word, &scaled))
		*offset = scaled;
	else if ((word & 0xffe00400) == 0xf8400400 && a64_bits(word, 11, 1)) /* ldr, pre-indexed */
		*offset = a64_signed_bits(word, 12, 9);
	else
		return (word & 0x3f000000) == 0x08000000 ? ACCESS_ATOMIC : ACCESS_NONE;
	return ACCESS_LOAD;
}

static bool writes_rd(uint32_t word)
{
	const bool is_access = (word & 0x0a000000) == 0x08000000;

	return a64_flow(word) == A64_NEXT && (!is_access || a64_bits(word, 22, 1));
}

/* Follows the addresses in the registers from one instruction to the next. 0 if none fits. */
static uint64_t find_variable(const struct kernel *kernel, const struct variable *variable)
{
	const uint64_t start = kernel_symbol(kernel, variable->user);
	uint64_t known[A64_SP + 1] = {};
	uint32_t code[INSNS_MAX];

	if (!start || mem_read(kernel->code, start, code, sizeof(code)))
		return 0;
	for (size_t i = 0; i < INSNS_MAX; i++) {
		const uint64_t base = known[a64_rn(code[i])];
		int64_t offset;
		__s64 addend;
		__u64 value;

		if (base && access_of(code[i], &offset) == variable->access &&
		    (!variable->fits || variable->fits(kernel->data, base + offset)))
			return base + offset;
		if (!a64_address(code[i], start + i * A64_SIZE, &value))
			value = base && a64_add(code[i], &addend) ? base + addend : 0;
		if (writes_rd(code[i]))
			known[a64_rd(code[i])] = value;
	}
	return 0;
}

void arm64_add_variables(struct kernel *kernel)
{
	if (!kernel->data || kernel_symbol(kernel, "init_task"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const uint64_t addr = find_variable(kernel, &variables[i]);

		if (!addr)
			continue;
		kallsyms_add(kernel->symbols, addr, 'd', variables[i].name, NULL);
		kallsyms_add_end(kernel->symbols, addr + sizeof(uint32_t));
	}
}
