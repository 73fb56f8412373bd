/*
 * arm64 kernels, on any processor: page tables of every geometry, and the walk over a stack that is
 * laid out by hand for the code below.
 */
#include "cmd/bt/dump/paging.h"
#include "cmd/bt/kernel/direct_map.h"
#include "cmd/bt/kernel/prepare.h"
#include "cmd/bt/paste/paste.h"
#include "cmd/bt/unwind/unwind.h"
#include "test/unit/flat_mem.h"
#include "test/unit/unit.h"

/* Memory of which only a few words are set. */
struct sparse {
	struct mem mem;
	struct {
		uint64_t addr, value;
	} words[16];
	size_t count;
};

static ssize_t sparse_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct sparse *sparse = container_of(mem, struct sparse, mem);

	memset(buf, 0, size);
	for (size_t i = 0; i < sparse->count; i++)
		if (sparse->words[i].addr - addr < size)
			memcpy((char *)buf + (sparse->words[i].addr - addr),
			       &sparse->words[i].value, 8);
	return size;
}

static void poke(struct sparse *sparse, uint64_t addr, uint64_t value)
{
	sparse->words[sparse->count].addr = addr;
	sparse->words[sparse->count++].value = value;
}

#define ROOT 0x40200000ULL
#define MAPPED 0xffffffc123456000

/* The indexes and entries are worked out by hand, from the architecture's manual. */
static const struct geometry {
	int page_size, built_bits, cpu_bits;
	uint64_t indexes[5]; /* of MAPPED */
	size_t levels;
	uint64_t last_entry, physical;
} geometries[] = {
	{ 4096, 39, 39, { 0x104, 0x11a, 0x56 }, 3, 0x00e8000087654703, 0x87654000 },
	{ 4096, 48, 48, { 0x1ff, 0x104, 0x11a, 0x56 }, 4, 0x00e8ff0087654703, 0xff0087654000 },
	{ 4096, 48, 48, { 0x1ff, 0x104, 0x11a }, 3, 0x00e8000087600701, 0x87656000 }, /* a block */
	{ 4096, 52, 48, { 0x1ff, 0x104, 0x11a, 0x56 }, 4, 0x00e8000087654703, 0x87654000 },
	{ 4096,
	  52,
	  52,
	  { 0xf, 0x1ff, 0x104, 0x11a, 0x56 },
	  5,
	  0x00e9000087654603,
	  0x9000087654000 },
	{ 16384, 47, 47, { 0x7fc, 0x91, 0x515 }, 3, 0x00e8000087654703, 0x87656000 },
	{ 16384, 48, 48, { 1, 0x7fc, 0x91, 0x515 }, 4, 0x00e8000087654703, 0x87656000 },
	{ 16384, 52, 52, { 0x1f, 0x7fc, 0x91, 0x515 }, 4, 0x00ea000087654503, 0x6000087656000 },
	{ 65536, 42, 42, { 0x1e09, 0x345 }, 2, 0x00e8000087650703, 0x87656000 },
	{ 65536, 48, 48, { 0x3f, 0x1e09, 0x345 }, 3, 0x00e8000087650703, 0x87656000 },
	{ 65536, 52, 48, { 0x3ff, 0x1e09, 0x345 }, 3, 0x00e8000087650703, 0x87656000 },
	{ 65536, 52, 52, { 0x3ff, 0x1e09, 0x345 }, 3, 0x00e800008765a703, 0xa000087656000 },
};

static char *describe(const struct geometry *geometry)
{
	return xasprintf("PAGESIZE=%d\nSYMBOL(swapper_pg_dir)=ffffffe000200000\n"
			 "SYMBOL(_stext)=ffffffe000010000\nNUMBER(VA_BITS)=%d\n"
			 "NUMBER(kimage_voffset)=0xffffffdfc0000000\nNUMBER(TCR_EL1_T1SZ)=%#x\n",
			 geometry->page_size, geometry->built_bits, 64 - geometry->cpu_bits);
}

static void pages_of_every_size_are_found(void **state)
{
	for (const struct geometry *each = geometries; each < geometries + ARRAY_SIZE(geometries);
	     each++) {
		_cleanup_(freep) char *info = describe(each);
		struct sparse ram = { { sparse_read } };
		uint64_t page[ARCH_PAGE_MIN / 8];
		struct paging paging;

		for (size_t i = 0; i < each->levels; i++)
			poke(&ram, ROOT + (i << 16) + 8 * each->indexes[i],
			     i + 1 < each->levels ? (ROOT + ((i + 1) << 16)) | 3 :
						    each->last_entry);
		poke(&ram, each->physical, 42);
		poke(&ram, 0x40010000, 43);
		assert_int_equal(paging_init(&paging, &(struct dumpfile){ .physical = &ram.mem,
									  .info = info }),
				 0);
		assert_int_equal(paging_read_page(&paging, MAPPED, page), 0);
		assert_int_equal(page[0], 42);
		assert_int_equal(paging_read_page(&paging, 0xffffffe000010000, page), 0);
		assert_int_equal(page[0], 43);
		assert_int_equal(paging_read_page(&paging, MAPPED + (1 << 30), page), -EFAULT);
		assert_int_equal(paging_read_page(&paging, MAPPED ^ 1ULL << each->cpu_bits, page),
				 -EFAULT);
		paging_deinit(&paging);
	}
}

/* 64 KiB pages and 42 bits: two levels. RAM begins at 1 GiB. */
static void a_programs_memory_is_found_through_the_direct_map(void **state)
{
	const uint64_t base = 0xfffffc0000000000 - 0x40000000, pgd = base + 0x40400000;
	const uint64_t last_entry = base + 0x40410000 + 8UL * 0x1234, addr = 0x3fff2345678;
	_cleanup_(freep) char *start = describe(&geometries[8]);
	_cleanup_(freep) char *info = xasprintf("%sNUMBER(PHYS_OFFSET)=0x40000000\n", start);
	struct sparse ram = { { sparse_read } };
	struct kernel kernel = { .data = &ram.mem,
				 .symbols = kallsyms_new(),
				 .info = info,
				 .processor = processor_of_elf(EM_AARCH64) };
	struct direct_map map;

	poke(&ram, base + ROOT, 0x00e8000040000701);
	poke(&ram, pgd + 8UL * 0x1fff, 0x40410003);
	poke(&ram, last_entry, 0x00e8000040550f43);
	assert_true(direct_map_find(&map, &kernel, pgd));
	assert_int_equal(direct_map_translate(&map, pgd, addr), base + 0x40555678);
	assert_int_equal(direct_map_translate(&map, pgd, addr | 0xb4ULL << 56), base + 0x40555678);
	assert_int_equal(direct_map_translate(&map, pgd, addr | 1ULL << 42), 0);
	assert_int_equal(direct_map_is_mapped(&map, pgd, base + 0x40555678), 1);
	assert_int_equal(direct_map_is_mapped(&map, pgd, base + 0x40565678), 0);
	poke(&ram, last_entry, 0x0420000040550f42); /* hidden by NUMA balancing */
	assert_int_equal(direct_map_translate(&map, pgd, addr), base + 0x40555678);
	poke(&ram, last_entry, 0x0000000040550f04); /* swapped out */
	assert_int_equal(direct_map_translate(&map, pgd, addr), 0);
	poke(&ram, last_entry, 0x00e8000040550f53); /* a device */
	assert_int_equal(direct_map_translate(&map, pgd, addr), 0);
	kallsyms_free(kernel.symbols);
}

#define CODE_AT 0xffff800080000000
#define STACK_AT 0xffff800080004000
#define STACK_BYTES (16 << 10)
#define USER_REGS_AT (STACK_AT + STACK_BYTES - 336)

/* Each function has 16 instructions to itself. */
enum {
	EL0,
	EL1,
	HANDLER,
	SYSCALL,
	A,
	B,
	C,
	LEAF,
	SLEEP,
	MODULE,
	FUNCTIONS
};

#define AT(function, insn) (CODE_AT + 4UL * (16 * (function) + (insn)))
#define B_TO(to, from, insn) (0x14000000 | ((16 * ((to) - (from)) - (insn)) & 0x3ffffff))
#define BL(to, from, insn) (0x80000000 | B_TO(to, from, insn))
#define PACIASP 0xd503233f
#define PUSH_32 0xa9be7bfd /* stp x29, x30, [sp, #-32]! */
#define SET_FP 0x910003fd  /* mov x29, sp */
#define POP_32 0xa8c27bfd
#define BLR_X1 0xd63f0020
#define NOP 0xd503201f
#define RET 0xd65f03c0
#define SIGNED(addr) ((addr) ^ 0x5a35ULL << 48)

/* clang-format off */
static const uint32_t code[FUNCTIONS][16] = {
	[EL0] = { BL(SYSCALL, EL0, 0) },
	[EL1] = { BL(HANDLER, EL1, 0) },
	[HANDLER] = { PUSH_32, SET_FP, BL(SLEEP, HANDLER, 2), POP_32, RET },
	/* sub sp, sp, x4 */
	[SYSCALL] = { PUSH_32, SET_FP, 0xcb2463ff, BLR_X1 },
	/* sub sp, sp, #80; stp x29, x30, [sp, #32]; add x29, sp, #32 */
	[A] = { PACIASP, 0xd10143ff, 0xa9027bfd, 0x910083fd, BL(B, A, 4) },
	[B] = { NOP, NOP, B_TO(C, B, 2) },
	[C] = { PACIASP, PUSH_32, SET_FP, BL(LEAF, C, 3), BL(SLEEP, C, 4), POP_32, RET },
	[LEAF] = { NOP, RET },
	[SLEEP] = { PUSH_32, SET_FP, BL(LEAF, SLEEP, 2), POP_32, RET },
	/* The call goes to a veneer: adrp x16, .; add x16, x16, #SLEEP; br x16 */
	[MODULE] = { PUSH_32, SET_FP, 0x94000002, RET, 0x90000010, 0x91000210 | 64 * SLEEP << 10, 0xd61f0200 },
};
/* clang-format on */

/* Where the records lie. Each function's stack pointer is at its record, but for those two. */
#define SYSCALL_RECORD (USER_REGS_AT - 32)
#define A_SP (SYSCALL_RECORD - 64 - 80)
#define A_RECORD (A_SP + 32)
#define C_RECORD (A_SP - 32)
#define SLEEP_RECORD (C_RECORD - 32)
#define CONTEXT STACK_AT /* x29, sp and pc */

struct toy {
	struct flat_mem flat;
	struct kernel kernel;
	struct backtrace trace;
	uint64_t memory[2 * STACK_BYTES / 8];
};

static uint64_t *word_at(struct toy *toy, uint64_t addr)
{
	return &toy->memory[(addr - CODE_AT) / 8];
}

static void put_record(struct toy *toy, uint64_t at, uint64_t fp, uint64_t lr)
{
	word_at(toy, at)[0] = fp;
	word_at(toy, at)[1] = lr;
}

static void put_context(struct toy *toy, uint64_t record)
{
	put_record(toy, CONTEXT, record, record);
	word_at(toy, CONTEXT)[2] = AT(SLEEP, 3);
}

static int set_up(void **state)
{
	static const char *const names[] = {
		"el0t_64_sync", "el1h_64_irq", "handler",  "syscall", "a", "b", "c",
		"leaf",		"sleep",       "in_module"
	};
	struct toy *toy = *state = xnew(struct toy);
	struct kernel *kernel = &toy->kernel;

	memcpy(toy->memory, code, sizeof(code));
	toy->flat = FLAT_MEM(CODE_AT, toy->memory, sizeof(toy->memory));
	*kernel = (struct kernel){ &toy->flat.mem, &toy->flat.mem, kallsyms_new(),
				   .processor = processor_of_elf(EM_AARCH64),
				   .info = "PAGESIZE=4096\nNUMBER(VA_BITS)=48\n" };
	for (int i = 0; i < FUNCTIONS; i++)
		kallsyms_add(kernel->symbols, AT(i, 0), 't', names[i], i == MODULE ? "demo" : NULL);
	kallsyms_add(kernel->symbols, AT(MODULE, 1), 't', "$x", "demo");
	kallsyms_add_end(kernel->symbols, AT(FUNCTIONS, 0));
	kernel_prepare(kernel, MODULE_SYMBOLS_KNOWN);
	kernel->entry_text = (struct range){ AT(EL0, 0), AT(HANDLER, 0) };
	kernel->entry_frame_size = 336;
	kernel->entry_record_at = 304;
	put_record(toy, SYSCALL_RECORD, USER_REGS_AT + 304, AT(EL0, 1));
	put_record(toy, A_RECORD, SYSCALL_RECORD, SIGNED(AT(SYSCALL, 4)));
	put_record(toy, C_RECORD, A_RECORD, SIGNED(AT(A, 5)));
	put_record(toy, SLEEP_RECORD, C_RECORD, AT(C, 5));
	put_context(toy, SLEEP_RECORD);
	toy->trace.task = (struct ktask){ .stack = STACK_AT, .saved_sp = CONTEXT + 8 };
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

/* The frames, and then why it is incomplete. */
static void assert_trace(const struct backtrace *trace, const char *expected)
{
	char found[512] = "";

	vec_for_each(frame, &trace->frames)
		snprintf(found + strlen(found), sizeof(found) - strlen(found), "%s:%s ",
			 frame->frame.name ?: "?", link_name(frame->link));
	snprintf(found + strlen(found), sizeof(found) - strlen(found), "%s",
		 trace->incomplete ?: "");
	assert_string_equal(found, expected);
}

static void expect(struct toy *toy, const union regs *regs, const char *expected)
{
	for (enum unwind_method method = METHOD_AUTO; method <= METHOD_SCAN; method++) {
		backtrace_clear(&toy->trace);
		unwind_task(&toy->kernel, regs, &(struct unwind_options){ method, true },
			    &toy->trace);
		assert_trace(&toy->trace, expected);
	}
}

#define CALLERS "a:tail syscall:indirect el0t_64_sync:direct "
#define GAP "some frames cannot be found"

static union regs regs_of(uint64_t pc, uint64_t lr, uint64_t fp, uint64_t sp)
{
	return (union regs){ .arm64 = { { [29] = fp, lr }, sp, pc, 0x3c5 } };
}

static void signed_records_are_proved(void **state)
{
	struct toy *toy = *state;

	*word_at(toy, A_SP + 8) = SIGNED(AT(SLEEP, 3));
	expect(toy, NULL, "sleep:top c:direct " CALLERS);
	assert_int_equal(toy->trace.dropped.count, 1);
	assert_string_equal(toy->trace.dropped.items[0].reason, "calls leaf, not a");
}

static void the_link_register_counts_only_while_there_is_no_record(void **state)
{
	const union regs in_c[] = {
		regs_of(AT(C, 0), AT(A, 5), A_RECORD, A_SP),
		regs_of(AT(C, 2), SIGNED(AT(A, 5)), A_RECORD, C_RECORD),
		regs_of(AT(C, 3), SIGNED(AT(A, 5)), C_RECORD, C_RECORD),
		regs_of(AT(C, 5), AT(C, 5), C_RECORD, C_RECORD),
		regs_of(AT(C, 6), SIGNED(AT(A, 5)), A_RECORD, A_SP),
	};
	union regs regs = regs_of(AT(LEAF, 1), AT(C, 4), C_RECORD, C_RECORD);

	for (size_t i = 0; i < ARRAY_SIZE(in_c); i++)
		expect(*state, &in_c[i], "c:top " CALLERS);
	expect(*state, &regs, "leaf:top c:direct " CALLERS);
	regs = regs_of(0, AT(SYSCALL, 4), SYSCALL_RECORD, A_SP + 80);
	expect(*state, &regs, "?:top syscall:indirect el0t_64_sync:direct ");
	/* The indirect call in the next record would fit any function. */
	regs = regs_of(AT(LEAF, 1), 7, A_RECORD, A_SP);
	expect(*state, &regs, "leaf:top syscall:unverified el0t_64_sync:direct " GAP);
}

static void an_entry_leads_to_what_it_interrupted(void **state)
{
	const union regs regs = regs_of(AT(LEAF, 1), AT(C, 4), C_RECORD, C_RECORD);
	const uint64_t at = C_RECORD - 336;
	struct toy *toy = *state;

	memcpy(word_at(toy, at), &regs, sizeof(regs));
	put_record(toy, at - 64, at - 32, AT(HANDLER, 3));
	put_context(toy, at - 64);
	for (int is_new = 0; is_new < 2; is_new++) {
		const uint64_t record = at + (toy->kernel.entry_record_at = is_new ? 296 : 304);

		put_record(toy, record, is_new ? 0 : C_RECORD, is_new ? 0 : AT(LEAF, 1));
		put_record(toy, at - 32, record, AT(EL1, 1));
		expect(toy, NULL,
		       "sleep:top handler:direct el1h_64_irq:direct leaf:interrupt c:direct " CALLERS);
	}
}

static void a_veneer_is_seen_through(void **state)
{
	struct toy *toy = *state;

	assert_int_equal(site_route(&toy->kernel, site_at(&toy->kernel, AT(MODULE, 3), false),
				    site_at(&toy->kernel, AT(SLEEP, 3), false)),
			 ROUTE_DIRECT);
	assert_string_equal(site_at(&toy->kernel, AT(MODULE, 3), false)->frame.name, "in_module");
}

static void the_code_makes_up_for_a_broken_frame_pointer(void **state)
{
	*word_at(*state, SLEEP_RECORD) = A_RECORD;
	expect(*state, NULL, "sleep:top c:direct " CALLERS);
}

static void the_frame_after_a_lost_one_is_not_proved(void **state)
{
	*word_at(*state, C_RECORD + 8) = 0x4141414141414141;
	expect(*state, NULL, "sleep:top c:direct syscall:unverified el0t_64_sync:direct " GAP);
	*word_at(*state, C_RECORD) = 0x4141414141414141;
	expect(*state, NULL, "sleep:top c:direct syscall:unverified el0t_64_sync:direct " GAP);
}

/* Whatever is done to the stack, the walk ends, and never goes down it. */
static void damage_never_derails_it(void **state)
{
	struct toy *toy = *state;
	const size_t count = (USER_REGS_AT - SLEEP_RECORD) / 8;
	uint64_t *stack = word_at(toy, SLEEP_RECORD), seed = 1;

	for (int round = 0; round < 2000; round++) {
		const uint64_t choice = random_next(&seed);

		stack[random_next(&seed) % count] =
			choice & 1 ? SLEEP_RECORD + choice / 2 % count * 8 :
				     AT(choice / 2 % FUNCTIONS, choice / 64 % 6);
		backtrace_clear(&toy->trace);
		unwind_task(&toy->kernel, NULL, &(struct unwind_options){ round % 2, true },
			    &toy->trace);
		for (size_t i = 1; i < toy->trace.frames.count; i++)
			assert_true(toy->trace.frames.items[i].sp >=
				    toy->trace.frames.items[i - 1].sp);
	}
}

static ssize_t never_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	fail();
	return -EFAULT;
}

static void a_pointer_to_a_device_is_not_followed(void **state)
{
	struct toy *toy = *state;

	toy->flat.mem.read = never_read;
	assert_false(site_at(&toy->kernel, CODE_AT + 0x100010, false)->is_code);
}

struct text_case {
	struct toy *toy;
	const char *text, *expected;
	int traces;
};

static int check_passage(void *context, struct passage *passage)
{
	struct text_case *each = context;

	if (!passage->is_trace)
		return 0;
	assert_null(paste_defies_check(passage));
	paste_check(&each->toy->kernel, passage, true, &each->toy->trace);
	assert_trace(&each->toy->trace, each->expected);
	each->traces++;
	return 0;
}

#define LOGGED " a+0x14/0x40\n syscall+0x10/0x40\n el0t_64_sync+0x4/0x40\n"

static void text_is_checked(void **state)
{
	struct text_case cases[] = {
		{ *state,
		  "pc : leaf+0x4/0x40\nlr : c+0x10/0x40\nCall trace:\n leaf+0x4/0x40\n" LOGGED,
		  "leaf:top c:direct " CALLERS },
		{ *state,
		  "pc : leaf+0x4/0x40\nlr : c+0x10/0x40\nCall trace:\n leaf+0x4/0x40 (P)\n c+0x10/0x40 (L)\n" LOGGED,
		  "leaf:top c:direct " CALLERS },
		{ *state,
		  "pc : c+0xc/0x40\nlr : a+0x14/0x40\nCall trace:\n c+0xc/0x40 (P)\n a+0x14/0x40 (L)\n" LOGGED,
		  "c:top " CALLERS },
		{ *state, "Call trace:\n leaf+0x4/0x40 (P)\n c+0x10/0x40 (L)\n" LOGGED,
		  "leaf:top c:direct " CALLERS },
		{ *state,
		  "Call trace:\n handler+0xc/0x40\n el1h_64_irq+0x4/0x40\n c+0xc/0x40\n" LOGGED,
		  "handler:top el1h_64_irq:direct c:interrupt " CALLERS },
		{ *state,
		  "Call trace:\n el1h_64_irq+0x4/0x40\n leaf+0x4/0x40 (P)\n syscall+0x10/0x40\n el0t_64_sync+0x4/0x40\n",
		  "el1h_64_irq:top leaf:interrupt syscall:unverified el0t_64_sync:direct " LACKS_LEAF_CALLER },
		{ *state, "Call trace:\n handler+0xc/0x40\n el1h_64_irq+0x4/0x40\n",
		  "handler:top el1h_64_irq:direct the text stops before the bottom of the stack" },
		{ *state, "Call trace:\n sleep+0xc/0x40\n" LOGGED,
		  "sleep:top a:unverified syscall:indirect el0t_64_sync:direct the text lacks some frames, or joins two traces" },
		/* crash, on a kernel that was moved by 0x1230000. */
		{ *state,
		  " #0 [ffff800080007d00] c at ffff800081230190\n #1 [ffff800080007d40] a at ffff800081230110\n"
		  " #2 [ffff800080007d90] syscall at ffff8000812300cc\n"
		  " #3 [ffff800080007fe0] el0t_64_sync at ffff800081230000\n",
		  "c:top " CALLERS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_(paste_deinit) struct paste paste = { check_passage, &cases[i] };

		assert_int_equal(paste_feed(&paste, cases[i].text, strlen(cases[i].text)), 0);
		assert_int_equal(paste_finish(&paste), 0);
		assert_int_equal(cases[i].traces, 1);
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_of_every_size_are_found),
		cmocka_unit_test(a_programs_memory_is_found_through_the_direct_map),
		TEST(signed_records_are_proved),
		TEST(the_link_register_counts_only_while_there_is_no_record),
		TEST(an_entry_leads_to_what_it_interrupted),
		TEST(a_veneer_is_seen_through),
		TEST(the_code_makes_up_for_a_broken_frame_pointer),
		TEST(the_frame_after_a_lost_one_is_not_proved),
		TEST(damage_never_derails_it),
		TEST(a_pointer_to_a_device_is_not_followed),
		TEST(text_is_checked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
