/*
 * Each layout that kallsyms, ORC and tasks have had, written here as the kernel's build writes it.
 */
#include "cmd/bt/kernel/tasks.h"
#include "cmd/bt/x86_64/orc.h"
#include "core/base/strbuf.h"
#include "symbols/kernel/kallsyms_packed.h"
#include "test/unit/flat_mem.h"
#include "test/unit/unit.h"

#include <bpf/btf.h>

#define TEXT 0xffffffff81000000
#define TABLE_AT 0xffffffff82000000
#define COUNT 300
#define LONG_NAME 200

enum release {
	LINUX_6_1,  /* offsets first; per-CPU addresses are absolute */
	LINUX_6_12, /* offsets last */
	LINUX_6_15, /* all offsets count up from the base */
	LINUX_7_0,  /* and here from themselves */
};

static void put_number(struct strbuf *image, uint64_t value, size_t width)
{
	strbuf_put(image, &value, width);
}

static void align(struct strbuf *image, enum release release)
{
	strbuf_fill(image, 0, -image->len % (release == LINUX_7_0 ? 4 : 8));
}

static void put_offsets(struct strbuf *image, enum release release)
{
	for (uint64_t i = 0; i < COUNT; i++) {
		uint64_t addr = TEXT + 16 * i;

		if (release == LINUX_7_0)
			put_number(image, addr - (TABLE_AT + image->len), 4);
		else
			put_number(image, release == LINUX_6_15 ? addr - TEXT : TEXT - 1 - addr, 4);
	}
	align(image, release);
	if (release != LINUX_7_0)
		put_number(image, TEXT, 8);
}

/* Token 1 is "sym_", and each printable character is its own. The last name needs two bytes of
 * length. */
static void put_table(struct strbuf *image, enum release release)
{
	size_t names, markers[2], tokens;
	uint16_t index[256];

	strbuf_fill(image, 'x', 64);
	if (release == LINUX_6_1)
		put_offsets(image, release);
	put_number(image, COUNT, 4);
	align(image, release);
	names = image->len;
	for (size_t i = 0; i < COUNT - 1; i++) {
		if (i % 256 == 0)
			markers[i / 256] = image->len - names;
		strbuf_printf(image, "\5T\1%03zu", i);
	}
	put_number(image, (LONG_NAME & 0x7f) | 0x80 | LONG_NAME >> 7 << 8, 2);
	strbuf_fill(image, 't', LONG_NAME);
	align(image, release);
	put_number(image, markers[0], 4);
	put_number(image, markers[1], 4);
	tokens = image->len;
	for (int i = 0; i < 256; i++) {
		index[i] = image->len - tokens;
		strbuf_puts(image, i < ' ' || i > '~' ? "sym_" : (char[]){ i, 0 });
		strbuf_putc(image, 0);
	}
	align(image, release);
	strbuf_put(image, index, sizeof(index));
	if (release != LINUX_6_1)
		put_offsets(image, release);
	strbuf_fill(image, 0, 64);
}

static void kallsyms_is_found_in_every_layout(void **state)
{
	for (enum release release = LINUX_6_1; release <= LINUX_7_0; release++) {
		_cleanup_(kallsyms_freep) struct kallsyms *table = kallsyms_new();
		_cleanup_(strbuf_deinit) struct strbuf image = {};
		struct kallsyms_layout layout;
		size_t count;

		put_table(&image, release);
		assert_false(kallsyms_locate(image.data, image.len, TABLE_AT, TEXT + 1, &layout));
		assert_true(kallsyms_locate(image.data, image.len, TABLE_AT, TEXT, &layout));
		assert_int_equal(kallsyms_add_packed(table,
						     &FLAT_MEM(TABLE_AT, image.data, image.len).mem,
						     &layout),
				 0);
		kallsyms_seal(table);
		count = kallsyms_all(table)->count;
		assert_int_equal(strlen(kallsyms_all(table)->items[COUNT - 1].name), LONG_NAME - 1);
		assert_int_equal(count, COUNT);
		assert_string_equal(kallsyms_at(table, TEXT + 16 * 271 + 3)->name, "sym_271");
		assert_int_equal(kallsyms_next_named(table, "sym_007", NULL)->addr, TEXT + 16 * 7);
	}
}

static void a_symbol_ends_with_its_region(void **state)
{
	_cleanup_(kallsyms_freep) struct kallsyms *table = kallsyms_new();
	char text[] = "ffffffffc0008000 t loose\t[b]\n"
		      "ffffffffc0000ff0 t last\t[a]\n"
		      "ffffffffc0010000 t other\t[c]\n";

	kallsyms_add_text(table, text);
	kallsyms_add_end(table, 0xffffffffc0002000);
	kallsyms_seal(table);
	assert_string_equal(kallsyms_at(table, 0xffffffffc0001fff)->name, "last");
	assert_null(kallsyms_at(table, 0xffffffffc0002000));
	assert_string_equal(kallsyms_at(table, 0xffffffffc0008fff)->module, "b");
	assert_null(kallsyms_at(table, 0xffffffffc0009000));
}

/* A function's start, its body with bp saved, saved registers, the end of a stack, and a gap. */
static void orc_is_read_in_every_format(void **state)
{
	static const struct {
		enum orc_format format;
		uint16_t flags[5];
	} cases[] = {
		{ ORC_FORMAT_4_14, { 0x005, 0x014, 0x105, 0x400, 0 } },
		{ ORC_FORMAT_4_14, { 0x005, 0x014, 0x505, 0x800, 0 } }, /* 6.3 */
		{ ORC_FORMAT_6_4, { 0x205, 0x214, 0xb05, 0x100, 0 } },
		{ ORC_FORMAT_7_1, { 0x203, 0x284, 0xb03, 0x100, 0 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct {
			int32_t ips[5];
			int16_t entries[5][3];
		} data;
		struct mem *mem = &FLAT_MEM(TABLE_AT, &data, sizeof(data)).mem;
		struct orc_table table = { TABLE_AT, TABLE_AT + sizeof(data.ips), 5 };
		struct orc_row row;

		for (int k = 0; k < 5; k++) {
			data.ips[k] = TEXT + 16 * k - (TABLE_AT + 4 * k);
			memcpy(data.entries[k], (int16_t[]){ 8 + 8 * k, -16, cases[i].flags[k] },
			       6);
		}
		assert_int_equal(orc_detect(mem, &table, TEXT + 16), ORC_FORMAT_NONE);
		table.format = orc_detect(mem, &table, TEXT);
		assert_int_equal(table.format, cases[i].format);
		row = orc_find(mem, &table, TEXT + 31);
		assert_true(row.type == ORC_CALL && row.frame_base == ORC_BASE_BP &&
			    row.frame_offset == 16);
		assert_true(row.bp_base == ORC_BASE_FRAME && row.bp_offset == -16);
		assert_int_equal(orc_find(mem, &table, TEXT + 32).type, ORC_REGS);
		assert_int_equal(orc_find(mem, &table, TEXT + 48).type, ORC_END);
		assert_int_equal(orc_find(mem, &table, TEXT + 64).type, ORC_UNDEFINED);
		assert_int_equal(orc_find(mem, &table, TEXT - 1).type, ORC_UNDEFINED);
	}
}

static int add_structure(struct btf *btf, const char *name, const char *member, int type,
			 int offset)
{
	int id = btf__add_struct(btf, name, 4096);

	assert_int_equal(btf__add_field(btf, member, type, offset * 8, 0), 0);
	return id;
}

/* RHEL 9 has both members, and its task_cpu() reads the task's own. */
static void a_task_has_its_cpu_in_one_of_two_places(void **state)
{
	for (int has_both = 0; has_both <= 1; has_both++) {
		struct btf *btf = btf__new_empty();
		int number = btf__add_int(btf, "int", 4, 0);
		struct task_layout layout;
		struct flat_mem image;
		struct ktypes *types;
		const void *data;
		uint32_t size;

		add_structure(btf, "task_struct", "thread_info",
			      add_structure(btf, "thread_info", "cpu", number, 20), 0);
		if (has_both)
			btf__add_field(btf, "cpu", number, 100 * 8, 0);
		data = btf__raw_data(btf, &size);
		image = FLAT_MEM(TABLE_AT, data, size);
		types = ktypes_from_btf(&image.mem, TABLE_AT, TABLE_AT + size);
		task_layout_init(&layout,
				 &(struct kernel){ .types = types, .processor = processors[0] });
		assert_int_equal(layout.cpu, has_both ? 100 : 20);
		ktypes_free(types);
		btf__free(btf);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kallsyms_is_found_in_every_layout),
		cmocka_unit_test(a_symbol_ends_with_its_region),
		cmocka_unit_test(orc_is_read_in_every_format),
		cmocka_unit_test(a_task_has_its_cpu_in_one_of_two_places),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
