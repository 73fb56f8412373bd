/* The parts of `ktrace bio` that need no kernel: the summary, the mount table and the names. */
#include "cmd/bio/histogram.h"
#include "cmd/bio/summary.h"
#include "test/unit/unit.h"

#include <errno.h>

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void percentiles_are_within_one_percent(void **state)
{
	uint64_t seed = 1;

	for (size_t count = 1; count < 3000; count = 3 * count + 1) {
		_cleanup_(freep) struct histogram *histogram = xnew(struct histogram);
		_cleanup_(freep) uint64_t *values = xcalloc(count, sizeof(*values));

		for (size_t i = 0; i < count; i++) {
			values[i] = random_next(&seed);
			values[i] >>= random_next(&seed) % 64;
			histogram_add(histogram, values[i]);
		}
		qsort(values, count, sizeof(*values), compare_values);
		for (unsigned int percent = 1; percent <= 100; percent++) {
			uint64_t exact = values[howmany(count * percent, 100) - 1];
			uint64_t found = histogram_percentile(histogram, percent);

			assert_true(found >= exact && found - exact <= exact / 100);
		}
		assert_int_equal(histogram_percentile(histogram, 100), values[count - 1]);
	}
}

static void ranges_are_exact_at_powers_of_two(void **state)
{
	_cleanup_(freep) struct histogram *histogram = xnew(struct histogram);

	for (uint64_t value = 0; value < 5000; value++)
		histogram_add(histogram, value);
	assert_int_equal(histogram_between(histogram, 0, 1024), 1024);
	assert_int_equal(histogram_between(histogram, 1024, 2048), 1024);
	assert_int_equal(histogram_between(histogram, 4096, 8192), 5000 - 4096);
}

static void a_full_topn_keeps_the_top_of_both_orders(void **state)
{
	_cleanup_(topn_deinit) struct topn topn = {};
	_cleanup_(vec_deinitp) topn_entryvec top = {};

	topn_entry(&topn, "big", 3)->usage = (struct usage){ 1, 1 << 30 };
	topn_entry(&topn, "busy", 4)->usage = (struct usage){ 1000 };
	for (uint64_t key = 0; key < 2 * TOPN_LIMIT; key++)
		topn_entry(&topn, &key, sizeof(key))->usage = (struct usage){ 2, 4096 };

	assert_in_range(HASH_COUNT(topn.entries), 2, TOPN_LIMIT);
	assert_int_equal(HASH_COUNT(topn.entries) + topn.evicted, 2 * TOPN_LIMIT + 2);
	topn_list(&topn, 1, &top);
	assert_int_equal(top.count, 2);
	assert_string_equal(top.items[0]->key, "big");
	assert_string_equal(top.items[1]->key, "busy");
}

static struct bio_event io_of(const char *comm, uint32_t pid, const char *disk, enum bio_op op,
			      uint32_t bytes, uint64_t latency)
{
	struct bio_event io = { .event.time = 1 + latency,
				.cause = { .owner.pid = pid,
					   .kind = pid ? BIO_KIND_DATA : BIO_KIND_JOURNAL },
				.issued = 1,
				.bytes = bytes,
				.owner_bytes = bytes,
				.file_bytes = bytes,
				.op = op };

	snprintf(io.cause.owner.comm, COMM_SIZE, "%s", pid ? "a thread" : "");
	snprintf(io.cause.owner.process, COMM_SIZE, "%s", comm);
	snprintf(io.disk, sizeof(io.disk), "%s", disk);
	return io;
}

/* A write through a volume, a merged read, a discard that failed, and a journal write. */
static char *summary_of_sample(bool json)
{
	_cleanup_(io_summary_deinit) struct io_summary summary = {};
	_cleanup_(output_deinit) struct output out = {};
	struct file_name data = { .path = "/srv/a\nb" };
	struct bio_event io = io_of("db", 7, "dm-0", BIO_OP_WRITE, 8192, 3000000);

	io_summary_add(&summary, &io, &data);
	io = io_of("db", 7, "vda", BIO_OP_WRITE, 8192, 1500000);
	io.event.flags = BIO_STACKED;
	io_summary_add(&summary, &io, &data);

	io = io_of("grep", 9, "vda", BIO_OP_READ, 12288, 300000);
	io.owner_bytes = io.file_bytes = 1024;
	io.cause.deleted = true;
	io_summary_add(&summary, &io, &data);

	io = io_of("grep", 9, "vda", BIO_OP_DISCARD, 1 << 30, 300000);
	io.error = EIO;
	io_summary_add(&summary, &io, NULL);
	io = io_of("", 0, "vda", BIO_OP_WRITE, 512, 300000);
	io_summary_add(&summary, &io, NULL);

	output_open(&out, &(struct output_options){ .json = json }, -1);
	io_summary_print(&summary, &out, OUTPUT_NO_TIME, 10);
	return xstrdup(strbuf_str(&out.buf));
}

static void summary_as_text(void **state)
{
	_cleanup_(freep) char *text = summary_of_sample(false);

	assert_string_equal(
		text,
		"\n"
		"      OPS         BYTES          READ       WRITTEN\n"
		"        4         20992         12288          8704 total\n"
		"\n"
		"      OPS         BYTES          READ       WRITTEN PID     COMM\n"
		"        0         11264         11264             0 -       [merged]\n"
		"        1          8192             0          8192 7       db\n"
		"        2          1024          1024             0 9       grep\n"
		"        1           512             0           512 -       [journal]\n"
		"\n"
		"      OPS         BYTES          READ       WRITTEN FILE\n"
		"        0         11264         11264             0 [merged]\n"
		"        2          9216          1024          8192 /srv/a\\nb (deleted)\n"
		"\n"
		"      OPS         BYTES          READ       WRITTEN DISK      ERRORS    P50(ms)    P99(ms)    MAX(ms)\n"
		"        1          8192             0          8192 dm-0           0       3.00       3.00       3.00\n"
		"        4         20992         12288          8704 vda            1       0.30       1.50       1.50\n"
		"\n"
		"DISK        FROM(ms)     TO(ms)       OPS\n"
		"dm-0           2.097      4.194         1 |****************************************\n"
		"\n"
		"DISK        FROM(ms)     TO(ms)       OPS\n"
		"vda            0.262      0.524         3 |****************************************\n"
		"vda            0.524      1.049         0 |\n"
		"vda            1.049      2.097         1 |**************\n");
}

static void summary_as_json(void **state)
{
	static const char *const expected[] = {
		"\"summary\",\"ops\":4,\"bytes\":20992,\"read_bytes\":12288,\"write_bytes\":8704}\n",
		"\"write_bytes\":8192,\"pid\":7,\"comm\":\"db\",\"kind\":null}\n",
		"\"write_bytes\":512,\"pid\":null,\"comm\":null,\"kind\":\"journal\"}\n",
		"\"file\":\"/srv/a\\nb\",\"file_in_fs\":null,\"deleted\":true}\n",
		"\"disk\":\"dm-0\",\"errors\":0,\"p50_ns\":3000000,\"p99_ns\":3000000,\"max_ns\":3000000}\n",
		"\"summary_latency\",\"disk\":\"vda\",\"from_ns\":262144,\"to_ns\":524288,\"ops\":3}\n",
	};
	_cleanup_(freep) char *text = summary_of_sample(true);

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_non_null(strstr(text, expected[i]));
	assert_null(strstr(text, "\n\n"));
}

static void check_location(const struct mounts *mounts, int minor, const char *in_fs,
			   const char *expected)
{
	_cleanup_(freep) char *path = mounts_locate(mounts, BIO_DEVICE(8, minor), in_fs);

	assert_string_equal(path ?: "none", expected);
}

static void a_path_leads_to_the_file_or_is_absent(void **state)
{
	_cleanup_(mounts_deinit) struct mounts mounts = {};

	strbuf_puts(&mounts.text, "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
				  "21 20 8:2 /sub /bound rw - ext4 /dev/sda2 rw\n"
				  "22 20 8:2 / /with\\040space\\134 rw - ext4 /dev/sda2 rw\n"
				  "23 20 8:3 /@home /home rw - btrfs /dev/sda3 rw\n"
				  "24 20 8:4 / /mnt/under rw - ext4 /dev/sda4 rw\n"
				  "25 20 0:30 / /mnt rw - tmpfs none rw\n"
				  "26 20 8:5 / /twice rw - ext4 /dev/sda5 rw\n"
				  "27 26 8:6 / /twice rw - ext4 /dev/sda6 rw\n"
				  "28 20 8:7 /one /etc/hosts rw - ext4 /dev/sda7 rw\n"
				  "not a mount\n");
	mounts_parse(&mounts);
	check_location(&mounts, 1, "/etc/passwd", "/etc/passwd");
	check_location(&mounts, 1, "/homework", "/homework");
	check_location(&mounts, 1, "/home/covered", "none");
	check_location(&mounts, 2, "/sub/f", "/with space\\/sub/f");
	check_location(&mounts, 3, "/@home/me/f", "/home/me/f");
	check_location(&mounts, 3, "/@homework/f", "none");
	check_location(&mounts, 4, "/f", "none");
	check_location(&mounts, 5, "/f", "none");
	check_location(&mounts, 6, "/f", "/twice/f");
	check_location(&mounts, 7, "/one", "/etc/hosts");
	check_location(&mounts, 9, "/f", "none");
}

static void names_in_use_stay_and_others_go(void **state)
{
	_cleanup_(freep) struct bio_name *name = xcalloc(1, sizeof(*name) + 4000);
	_cleanup_(files_deinit) struct files files;
	uint32_t epoch = 0;

	files_init(&files, &epoch);
	name->size = 4000;
	memset(name->path, 'x', name->size);
	for (name->id = 1; *files.epoch < 4; name->id++) {
		files_add(&files, name, 0);
		assert_non_null(files_find(&files, 1, 0));
	}
	assert_null(files_find(&files, 2, 0));
	assert_int_equal(strlen(files_find(&files, name->id - 1, 0)->in_fs), 4000);
	assert_true(HASH_COUNT(files.names) < name->id / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_within_one_percent),
		cmocka_unit_test(ranges_are_exact_at_powers_of_two),
		cmocka_unit_test(a_full_topn_keeps_the_top_of_both_orders),
		cmocka_unit_test(summary_as_text),
		cmocka_unit_test(summary_as_json),
		cmocka_unit_test(a_path_leads_to_the_file_or_is_absent),
		cmocka_unit_test(names_in_use_stay_and_others_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
