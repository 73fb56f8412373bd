/*
 * The unwinder and the call check, on a stack that real code has built. The code below runs on a
 * stack of its own, and both are then shown to ktrace at kernel addresses.
 */
#include "cmd/bt/kernel/prepare.h"
#include "cmd/bt/unwind/unwind.h"
#include "test/unit/unit.h"

#define CODE_AT 0xffffffff81000000
#define STACK_AT 0xffffc90000004000
#define STACK_BYTES (16 << 10)

#define FUNCTION(name) ".globl toy_" #name "\ntoy_" #name ":\n"
#define ENTER "push %rbp; mov %rsp, %rbp\n"

/* clang-format off */
__asm__(".text\n"
	/* toy_start(top of the stack, where to save the stack pointer) */
	FUNCTION(start) "push %rbx; mov %rsp, %rbx; mov %rdi, %rsp; call toy_syscall\n"
		"mov %rbx, %rsp; pop %rbx; ret\n"
	/* Its frame has a size known only at run time, and then holds what `earlier` left there. */
	FUNCTION(syscall) ENTER "mov $16, %eax; sub %rax, %rsp; call toy_earlier\n"
		"sub $256, %rsp; call toy_a; leave; ret\n"
	FUNCTION(earlier) ENTER "sub $32, %rsp; lea toy_helper(%rip), %rax; call *%rax; leave; ret\n"
	FUNCTION(helper) ENTER "call toy_leaf; pop %rbp; ret\n"
	FUNCTION(leaf) "ret\n"
	FUNCTION(a) ENTER "call toy_b; pop %rbp; ret\n"
	FUNCTION(b) "jmp toy_c\n"
	FUNCTION(c) ENTER "push %r12; test %rsi, %rsi; jnz toy_c_cold\n"
		"1: pop %r12; pop %rbp; ret\n"
	FUNCTION(c_cold) "lea toy_schedule(%rip), %rax; call *%rax; jmp 1b\n"
	FUNCTION(schedule) ENTER "call toy_switch; pop %rbp; ret\n"
	FUNCTION(switch) "push %rbp; mov %rsp, (%rsi); subq $40, (%rsi); pop %rbp; ret\n"
	FUNCTION(endless) "call toy_endless; ret\n"
	FUNCTION(sysret) "swapgs; sysretq\n"
	FUNCTION(end) "int3\n");
/* clang-format on */

void toy_start(void *top, uint64_t *saved_sp);
extern const char toy_syscall[], toy_earlier[], toy_helper[], toy_leaf[], toy_a[], toy_b[], toy_c[],
	toy_c_cold[], toy_schedule[], toy_switch[], toy_endless[], toy_sysret[], toy_end[];

struct toy {
	struct mem mem;
	struct kernel kernel;
	struct backtrace trace;
	uint64_t stack[STACK_BYTES / 8];
};

static uint64_t code_address(const char *code)
{
	return CODE_AT + ((uintptr_t)code - (uintptr_t)toy_start);
}

static ssize_t toy_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	struct toy *toy = container_of(mem, struct toy, mem);

	if (addr >= CODE_AT && addr < code_address(toy_end)) {
		size = MIN(size, code_address(toy_end) - addr);
		memcpy(buf, (const char *)toy_start + (addr - CODE_AT), size);
	} else if (addr - STACK_AT < STACK_BYTES) {
		size = MIN(size, STACK_AT + STACK_BYTES - addr);
		memcpy(buf, (char *)toy->stack + (addr - STACK_AT), size);
	} else {
		return -EFAULT;
	}
	return size;
}

static int set_up(void **state)
{
	const struct {
		const char *name, *code;
	} symbols[] = {
		{ "entry_SYSCALL_64", (const char *)toy_start },
		{ "syscall", toy_syscall },
		{ "earlier", toy_earlier },
		{ "helper", toy_helper },
		{ "leaf", toy_leaf },
		{ "a", toy_a },
		{ "b", toy_b },
		{ "c", toy_c },
		{ "c.cold", toy_c_cold },
		{ "schedule", toy_schedule },
		{ "switch", toy_switch },
		{ "endless", toy_endless },
		{ "syscall_return_via_sysret", toy_sysret },
		{ "_etext", toy_end },
	};
	struct toy *toy = *state = xnew(struct toy);
	uint64_t sp;

	toy_start((char *)toy->stack + STACK_BYTES - sizeof(struct x86_64_regs), &sp);
	for (uint64_t *word = toy->stack; word < toy->stack + ARRAY_SIZE(toy->stack); word++) {
		if (*word >= (uintptr_t)toy_start && *word < (uintptr_t)toy_end)
			*word += CODE_AT - (uintptr_t)toy_start;
		else if (*word - (uintptr_t)toy->stack < STACK_BYTES)
			*word += STACK_AT - (uintptr_t)toy->stack;
	}
	toy->mem.read = toy_read;
	toy->kernel = (struct kernel){ &toy->mem, &toy->mem, kallsyms_new(),
				       .processor = processor_of_elf(EM_X86_64) };
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		kallsyms_add(toy->kernel.symbols, code_address(symbols[i].code), 't',
			     symbols[i].name, NULL);
	kernel_prepare(&toy->kernel, MODULE_SYMBOLS_KNOWN);
	toy->stack[0] = sp + STACK_AT - (uintptr_t)toy->stack;
	toy->trace.task = (struct ktask){ .stack = STACK_AT, .saved_sp = STACK_AT };
	return 0;
}

static int tear_down(void **state)
{
	struct toy *toy = *state;

	backtrace_deinit(&toy->trace);
	kernel_deinit(&toy->kernel);
	free(toy);
	return 0;
}

static uint64_t *word_at(struct toy *toy, uint64_t slot)
{
	return &toy->stack[(slot - STACK_AT) / 8];
}

static void expect(struct toy *toy, const struct x86_64_regs *regs, enum unwind_method method,
		   const char *frames)
{
	char found[256] = "";

	backtrace_clear(&toy->trace);
	unwind_task(&toy->kernel, regs ? &(union regs){ .x86_64 = *regs } : NULL,
		    &(struct unwind_options){ method, true }, &toy->trace);
	vec_for_each(frame, &toy->trace.frames)
		snprintf(found + strlen(found), sizeof(found) - strlen(found), "%s:%s ",
			 frame->frame.name ?: "?", link_name(frame->link));
	assert_string_equal(found, frames);
}

#define CALLERS "c.cold:indirect a:tail syscall:direct entry_SYSCALL_64:direct "

static void frame_pointers_and_the_scan_find_the_same(void **state)
{
	struct toy *toy = *state;

	for (enum unwind_method method = METHOD_AUTO; method <= METHOD_SCAN; method++) {
		expect(toy, NULL, method, "schedule:top " CALLERS);
		assert_null(toy->trace.incomplete);
		assert_int_equal(toy->trace.dropped.count, 3);
		assert_string_equal(toy->trace.dropped.items[0].reason, "calls leaf, not syscall");
		assert_string_equal(toy->trace.dropped.items[1].reason,
				    "left over inside the frame of syscall");
		assert_string_equal(toy->trace.dropped.items[2].reason,
				    "calls earlier, not syscall");
	}
}

/* At its first instruction, a function has not yet pushed the frame pointer. */
static void an_interrupted_prologue_keeps_its_caller(void **state)
{
	struct toy *toy = *state;
	struct x86_64_regs regs = { .ip = code_address(toy_schedule), .cs = KERNEL_CS };

	expect(toy, NULL, METHOD_AUTO, "schedule:top " CALLERS);
	regs.sp = toy->trace.frames.items[1].slot;
	regs.bp = *word_at(toy, regs.sp - 8);
	expect(toy, &regs, METHOD_AUTO, "schedule:top " CALLERS);
	regs.ip = 0;
	expect(toy, &regs, METHOD_AUTO, "?:top " CALLERS);
	expect(toy, &regs, METHOD_SCAN, "?:top " CALLERS);
}

/* An NMI can come when the stack pointer is the user's again. */
static void the_way_back_to_user_mode_has_no_caller(void **state)
{
	struct toy *toy = *state;
	struct x86_64_regs regs = { .ip = code_address(toy_sysret),
				    .cs = KERNEL_CS,
				    .sp = 0x7ffc00001000 };

	for (enum unwind_method method = METHOD_AUTO; method <= METHOD_SCAN; method++) {
		expect(toy, &regs, method, "syscall_return_via_sysret:top ");
		assert_null(toy->trace.incomplete);
	}
}

static void the_check_carries_on_past_a_broken_frame_pointer(void **state)
{
	struct toy *toy = *state;

	expect(toy, NULL, METHOD_AUTO, "schedule:top " CALLERS);
	*word_at(toy, toy->trace.frames.items[1].slot - 8) = STACK_AT;
	expect(toy, NULL, METHOD_AUTO, "schedule:top " CALLERS);
}

static void the_frame_after_a_lost_one_is_not_proved(void **state)
{
	struct toy *toy = *state;

	expect(toy, NULL, METHOD_AUTO, "schedule:top " CALLERS);
	*word_at(toy, toy->trace.frames.items[2].slot) = 0x4141414141414141;
	expect(toy, NULL, METHOD_AUTO,
	       "schedule:top c.cold:indirect syscall:unverified entry_SYSCALL_64:direct ");
}

/* Whatever is done to the stack, the walk ends, and its slots ascend. */
static void damage_never_derails_it(void **state)
{
	struct toy *toy = *state;
	const size_t first = (toy->stack[0] - STACK_AT) / 8, count = ARRAY_SIZE(toy->stack) - first;
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		uint64_t *word = &toy->stack[first + random_next(&seed) % count];

		*word = toy->stack[first + random_next(&seed) % count] ?:
				CODE_AT + random_next(&seed) % 128;
		backtrace_clear(&toy->trace);
		unwind_task(&toy->kernel, NULL, &(struct unwind_options){ round % 2, true },
			    &toy->trace);
		for (size_t i = 1; i < toy->trace.frames.count; i++)
			assert_true(toy->trace.frames.items[i].slot >
				    toy->trace.frames.items[i - 1].slot);
	}
}

static void a_trace_ends_at_the_limit(void **state)
{
	const size_t call_size = 5;
	struct toy *toy = *state;
	struct x86_64_regs regs = { .ip = code_address(toy_endless),
				    .cs = KERNEL_CS,
				    .sp = STACK_AT };

	for (size_t i = 0; i < ARRAY_SIZE(toy->stack); i++)
		toy->stack[i] = regs.ip + call_size;
	for (enum unwind_method method = METHOD_AUTO; method <= METHOD_SCAN; method++) {
		backtrace_clear(&toy->trace);
		unwind_task(&toy->kernel, &(union regs){ .x86_64 = regs },
			    &(struct unwind_options){ method }, &toy->trace);
		assert_int_equal(toy->trace.frames.count, 1024);
		assert_string_equal(toy->trace.incomplete, "there are too many frames");
	}
}

/* A count of slots that ran past the last address would start again from 0, for ever. */
static void a_stack_at_the_end_of_memory_is_given_up(void **state)
{
	struct toy *toy = *state;
	struct x86_64_regs regs = { .ip = code_address(toy_a), .cs = KERNEL_CS };

	toy->kernel.entry_text = (struct range){ regs.ip, code_address(toy_b) };
	for (uint64_t below = 0; below < 256; below++) {
		const uint64_t stacks[] = { STACK_AT, -below - STACK_BYTES };

		regs.sp = -below - 8;
		for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
			toy->trace.task.stack = stacks[i];
			expect(toy, &regs, METHOD_SCAN, "a:top ");
			assert_string_equal(toy->trace.incomplete,
					    "the rest of its stack cannot be read");
		}
	}
}

static ssize_t never_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	fail();
	return -EFAULT;
}

static void a_pointer_to_a_device_is_not_followed(void **state)
{
	const uint64_t apic_register = 0xffffffffff5fc0b0;
	struct toy *toy = *state;

	toy->mem.read = never_read;
	assert_false(site_at(&toy->kernel, apic_register, false)->is_code);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(frame_pointers_and_the_scan_find_the_same),
		TEST(an_interrupted_prologue_keeps_its_caller),
		TEST(the_way_back_to_user_mode_has_no_caller),
		TEST(the_check_carries_on_past_a_broken_frame_pointer),
		TEST(the_frame_after_a_lost_one_is_not_proved),
		TEST(damage_never_derails_it),
		TEST(a_trace_ends_at_the_limit),
		TEST(a_stack_at_the_end_of_memory_is_given_up),
		TEST(a_pointer_to_a_device_is_not_followed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
