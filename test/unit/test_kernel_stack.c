/* Stacks as kernels give them that the guests do not cover: those built with frame pointers. */
#include "core/base/strbuf.h"
#include "core/trace/kernel_stack.h"
#include "test/unit/unit.h"

static void check(enum probe_hook hook, const __u64 *addrs, size_t depth, uint64_t caller,
		  const char *expected)
{
	char symbols[] = "1000 T probed\n1100 T caller\n1200 T outer\n1300 T asm_sysvec_timer\n"
			 "1400 T return_to_handler\n1500 T bpf_trace_run2\n1600 T __traceiter_x\n"
			 "1700 T _etext\n9000 t bpf_prog_1\t[bpf]\n";
	_cleanup_(kernel_names_deinit) struct kernel_names names = { .table = kallsyms_new(),
								     .checked = true };
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	_cleanup_(vec_deinitp) framevec frames = {};

	kallsyms_add_text(names.table, symbols);
	kallsyms_seal(names.table);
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
	      "caller bpf_prog_1 ? ");
	check(HOOK_FENTRY, (__u64[]){ 0x9010, 0xf000, 0x1005, 0x1110 }, 4, 0, "probed caller ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_caller_is_restored_once),
		cmocka_unit_test(only_an_interrupted_address_is_exact),
		cmocka_unit_test(tracing_is_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
