/* Stacks as kernels give them that the guests do not cover: those built with frame pointers. */
#include "core/base/strbuf.h"
#include "core/stack/kernel_stack.h"
#include "test/unit/unit.h"

/* Functions of 0x100 bytes each, from 0x1000 on. */
static bool describe(const struct kernel_names *names, uint64_t addr, struct kernel_name *name)
{
	static const char *const functions[] = {
		"probed",	  "caller",	  "outer", "asm_sysvec_timer", "return_to_handler",
		"bpf_trace_run2", "__traceiter_x"
	};
	unsigned int offset = addr % 0x100;

	if (addr / 0x100 - 0x10 < ARRAY_SIZE(functions))
		sprintf(name->text, "%s+0x%x/0x100", functions[addr / 0x100 - 0x10], offset);
	else if (addr / 0x100 == 0x90)
		sprintf(name->text, "bpf_prog_0123456789abcdef+0x%x/0x100", offset);
	else if (addr / 0x100 == 0xa0)
		sprintf(name->text, "xfs_read+0x%x/0x100 [xfs]", offset);
	else
		sprintf(name->text, "0x%lx", addr);
	return true;
}

static void check(enum probe_hook hook, const __u64 *addrs, size_t depth, uint64_t caller,
		  const char *expected)
{
	_cleanup_(kernel_names_forget) struct kernel_names names = { .describe = describe };
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	_cleanup_(vec_deinitp) framevec frames = {};

	kernel_stack_resolve(&names, hook, addrs, depth, caller, &frames);
	vec_for_each(frame, &frames)
		strbuf_printf(&text, "%s ", frame->name ?: "?");
	assert_string_equal(strbuf_str(&text), expected);
}

static void the_caller_is_restored_once(void **state)
{
	check(HOOK_KPROBE, (__u64[]){ 0x1001, 0x1210 }, 2, 0x1110, "probed caller outer ");
	check(HOOK_KPROBE, (__u64[]){ 0x1001, 0x1110, 0x1210 }, 3, 0x1110, "probed caller outer ");
	check(HOOK_KPROBE, (__u64[]){ 0x1001, 0x1110 }, 2, 0x1401, "probed caller ");
}

static void only_an_interrupted_address_is_exact(void **state)
{
	check(HOOK_TIMER, (__u64[]){ 0x1100, 0x1310, 0x1100, 0x1100 }, 4, 0,
	      "caller asm_sysvec_timer caller probed ");
}

static void tracing_is_left_out(void **state)
{
	check(HOOK_TRACEPOINT, (__u64[]){ 0x9010, 0x1510, 0x1610, 0x1110, 0x9010, 0x1800 }, 6, 0,
	      "caller bpf_prog_0123456789abcdef ? ");
	check(HOOK_FENTRY, (__u64[]){ 0x9010, 0xf000, 0x1005, 0x1110 }, 4, 0, "probed caller ");
}

static void a_frame_has_its_module_and_offset(void **state)
{
	_cleanup_(kernel_names_forget) struct kernel_names names = { .describe = describe };
	struct frame frame = kernel_names_frame(&names, 0xa100, true);

	assert_string_equal(frame.name, "xfs_read");
	assert_string_equal(frame.object, "xfs");
	assert_int_equal(frame.offset, 0x100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_caller_is_restored_once),
		cmocka_unit_test(only_an_interrupted_address_is_exact),
		cmocka_unit_test(tracing_is_left_out),
		cmocka_unit_test(a_frame_has_its_module_and_offset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
