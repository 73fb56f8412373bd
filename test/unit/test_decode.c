/* The decoder, on any arguments and memory: it ends, prints little, and its JSON is JSON. */
#include "cmd/syscalls/task/fdinfo.h"
#include "cmd/syscalls/task/view.h"
#include "core/base/alloc.h"
#include "core/base/mem.h"
#include "core/base/strbuf.h"
#include "test/unit/invent.h"
#include "test/unit/unit.h"

#include <ctype.h>

struct task {
	struct mem mem;
	struct sys_view view;
	char *arena;
	size_t captured; /* the arena's bytes past these give -ENODATA */
};

static ssize_t read_arena(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	struct task *task = container_of(mem, struct task, mem);
	uint64_t offset = addr - ARENA_BASE;

	if (offset >= task->captured)
		return offset < ARENA_SIZE ? -ENODATA : -EFAULT;
	size = MIN(size, task->captured - offset);
	memcpy(buf, task->arena + offset, size);
	return size;
}

static bool describe_fd(struct sys_view *view, int fd, unsigned int details, struct fdinfo *info)
{
	static const char path[] = "/a \"<\377\n>";

	*info = (struct fdinfo){ .path = path, .path_len = strlen(path) };
	return fd & 1;
}

/* Each returns the end of the JSON that starts at `at`, or NULL if there is none. */

static const char *skip_string(const char *at)
{
	if (*at++ != '"')
		return NULL;
	for (; *at != '"'; at++) {
		if ((uint8_t)*at < ' ' || (*at == '\\' && (!*++at || !strchr("\"\\tnru", *at))))
			return NULL;
	}
	return at + 1;
}

static const char *skip_value(const char *at)
{
	char close = *at == '{' ? '}' : ']';

	if (*at == '"')
		return skip_string(at);
	if (!strncmp(at, "null", 4) || !strncmp(at, "true", 4) || !strncmp(at, "false", 5))
		return at + (*at == 'f' ? 5 : 4);
	if (*at != '{' && *at != '[') {
		at += *at == '-';
		return !isdigit(*at) ? NULL : at + (*at == '0' ? 1 : strspn(at, "0123456789"));
	}
	if (at[1] == close)
		return at + 2;
	do {
		at++;
		if (close == '}' && (!(at = skip_string(at)) || *at++ != ':'))
			return NULL;
		at = skip_value(at);
	} while (at && *at == ',');
	return at && *at == close ? at + 1 : NULL;
}

static void assert_json(const char *text)
{
	const char *end = skip_value(text);

	if (!end || *end)
		fail_msg("not JSON: %s", text);
}

static const char *decode(const struct decode_options *options, struct sys_regs regs,
			  struct task *task, struct strbuf *out)
{
	_cleanup_(decoder_deinit) struct decoder d = { .options = options };

	task->mem.read = read_arena;
	regs.mem = &task->mem;
	regs.view = &task->view;
	sys_regs_resolve(&regs);
	out->len = 0;
	strbuf_puts(out, options->json ? "{\"args\":" : "");
	decode_enter(&d, &regs, out);
	decode_exit(&d, &regs, out);
	strbuf_puts(out, options->json ? "" : " ");
	decode_result(&d, &regs, out);
	strbuf_puts(out, options->json ? "}" : "");
	return strbuf_str(out);
}

static void check_invented(struct invention *v, struct task *task, struct strbuf *out)
{
	struct decode_options options = {
		.string_limit = below(v, 8) ? below(v, 40) : STRING_LIMIT_NONE,
		.hex = below(v, 4),
		.constants = below(v, 3),
		.fd_details = below(v, 2) ? FDINFO_ALL : 0,
	};
	const char *text;

	v->regs.show = below(v, 4) ? below(v, 2) * SHOW_FULL : below(v, 8);
	if (is_wild(v))
		v->regs.ret = wild_number(v);
	task->captured = below(v, 4) ? ARENA_SIZE : below(v, v->used + 1);

	text = decode(&options, v->regs, task, out);
	assert_in_range(out->len, 1,
			options.string_limit < 40 && !v->regs.show ? 1 << 18 : 1 << 24);
	for (size_t i = 0; i < out->len; i++)
		if (text[i] < ' ' || text[i] > '~')
			fail_msg("not one line of plain text: %s", text);
	options.json = true;
	assert_json(decode(&options, v->regs, task, out));
}

static void test_any_arguments_and_memory(void **state)
{
	_cleanup_(strbuf_deinit) struct strbuf out = {};
	_cleanup_(freep) char *arena = xcalloc(1, ARENA_SIZE);
	struct invention v = { .seed = 1, .arena = arena };
	struct task task = { .view.describe_fd = describe_fd, .arena = arena };

	for (unsigned int i = 0; i < SYS_INDEX_LIMIT * ABI_COUNT; i++) {
		const struct sys_call *call = sys_call_by_index(i % ABI_COUNT, i / ABI_COUNT);

		for (size_t left = call ? 40 + 4 * count_call_cases(call) : 0; left; left--) {
			v.wildness = below(&v, 4) * 15;
			invent_call(&v, i % ABI_COUNT, call);
			for (size_t flips = v.wildness / 5; flips && v.used; flips--)
				arena[below(&v, v.used)] = below(&v, 256);
			check_invented(&v, &task, &out);
		}
	}
}

/* One x86-64 call, of whose memory only the first `captured` bytes are known. */
static void check(const char *name, const uint64_t args[SYS_ARGS], int64_t ret, const void *memory,
		  size_t captured, const char *text, const char *json)
{
	_cleanup_(strbuf_deinit) struct strbuf out = {};
	struct decode_options options = { .string_limit = 8 };
	struct task task = { .arena = (char *)memory, .captured = captured };
	struct sys_regs regs = { .nr = sys_call_by_name(ABI_NATIVE, name)->index, .ret = ret };

	memcpy(regs.args, args, SYS_ARGS * sizeof(*args));
	assert_string_equal(decode(&options, regs, &task, &out), text);
	options.json = true;
	assert_string_equal(decode(&options, regs, &task, &out), json);
}

#define ARGS(...) ((const uint64_t[SYS_ARGS]){ __VA_ARGS__ })

static void test_what_was_not_captured_says_so(void **state)
{
	check("chdir", ARGS(ARENA_BASE), 0, "/etc/passwd", 4,
	      "chdir(0x10000000 /* not captured */) = 0",
	      "{\"args\":{\"path\":{\"addr\":\"0x10000000\",\"captured\":false}},\"ret\":0,\"errno\":null}");
	check("write", ARGS(1, ARENA_BASE, 6), 6, "abcdef", 2,
	      "write(1, \"ab\"... /* not captured */, 6) = 6",
	      "{\"args\":{\"fd\":1,\"buf\":\"ab\",\"buf_truncated\":true,\"count\":6},\"ret\":6,\"errno\":null}");
	check("setgroups", ARGS(2, ARENA_BASE), 0, (int[]){ 3, 4 }, 4,
	      "setgroups(2, [3, ... /* 0x10000004, not captured */]) = 0",
	      "{\"args\":{\"size\":2,\"list\":[3],\"list_truncated\":true},\"ret\":0,\"errno\":null}");
}

static void test_json_is_nested_as_the_data_is(void **state)
{
	check("openat", ARGS(AT_FDCWD, ARENA_BASE, O_WRONLY | O_CREAT, 0644), -ENOENT, "a\377", 3,
	      "openat(AT_FDCWD, \"a\\377\", O_WRONLY|O_CREAT, 0644) = -1 ENOENT (No such file or directory)",
	      "{\"args\":{\"dirfd\":\"AT_FDCWD\",\"path\":\"a\\udcff\",\"flags\":[\"O_WRONLY\",\"O_CREAT\"],"
	      "\"mode\":420},\"ret\":-1,\"errno\":\"ENOENT\"}");
	check("poll", ARGS(ARENA_BASE, 1, -1), 1, (int[]){ 3, 0x10001 }, 8,
	      "poll([{fd=3, events=POLLIN}], 1, -1) = 1 ([{fd=3, revents=POLLIN}])",
	      "{\"args\":{\"fds\":[{\"fd\":3,\"events\":[\"POLLIN\"]}],\"nfds\":1,\"timeout\":-1},\"ret\":1,"
	      "\"errno\":null,\"detail\":{\"ready\":[{\"fd\":3,\"revents\":[\"POLLIN\"]}]}}");
	check("wait4", ARGS(-1, ARENA_BASE), 7, (int[]){ 0x300 }, 4,
	      "wait4(-1, [{WIFEXITED(s) && WEXITSTATUS(s) == 3}], 0, NULL) = 7",
	      "{\"args\":{\"pid\":-1,\"wstatus\":{\"value\":768,\"code\":3},\"options\":[],\"rusage\":null},"
	      "\"ret\":7,\"errno\":null}");
	check("sendfile", ARGS(1, 3, ARENA_BASE, 9), 9, (long[]){ 5 }, 8,
	      "sendfile(1, 3, [5] => [5], 9) = 9",
	      "{\"args\":{\"out_fd\":1,\"in_fd\":3,\"offset\":5,\"offset_out\":5,\"count\":9},\"ret\":9,\"errno\":null}");
}

static void test_calls_newer_than_the_headers(void **state)
{
	for (unsigned int nr = 424; nr <= 472; nr++)
		assert_string_equal(sys_call_by_number(ABI_NATIVE, nr)->name,
				    sys_call_by_number(ABI_COMPAT, nr)->name);
	check("cachestat", ARGS(3, ARENA_BASE), 0, (long[]){ 0x1000, 9 }, 16,
	      "cachestat(3, {off=0x1000, len=9}, NULL, 0) = 0",
	      "{\"args\":{\"fd\":3,\"range\":{\"off\":4096,\"len\":9},\"cstat\":null,\"flags\":0},\"ret\":0,\"errno\":null}");
}

/* What stands before " <unfinished ...>" while the call blocks. */
static void check_entry(const char *name, const uint64_t args[SYS_ARGS], const void *memory,
			size_t captured, const char *text)
{
	_cleanup_(strbuf_deinit) struct strbuf out = {};
	const struct decode_options options = { .string_limit = 8 };
	_cleanup_(decoder_deinit) struct decoder d = { .options = &options };
	struct task task = { .mem.read = read_arena,
			     .arena = (char *)memory,
			     .captured = captured };
	struct sys_regs regs = { .nr = sys_call_by_name(ABI_NATIVE, name)->index,
				 .mem = &task.mem };

	memcpy(regs.args, args, SYS_ARGS * sizeof(*args));
	sys_regs_resolve(&regs);
	decode_enter(&d, &regs, &out);
	assert_string_equal(strbuf_str(&out), text);
}

static void test_a_call_that_gives_nothing_back_is_whole_at_entry(void **state)
{
	check_entry(
		"clone3", ARGS(ARENA_BASE, 88), (uint64_t[11]){ 0x4100 }, 88,
		"clone3({flags=CLONE_VM|CLONE_VFORK, exit_signal=0, stack=NULL, stack_size=0}, 88");
	check_entry(
		"clone3", ARGS(ARENA_BASE, 88), (uint64_t[11]){ 0x1000 }, 88,
		"clone3({flags=CLONE_PIDFD, pidfd=NULL, exit_signal=0, stack=NULL, stack_size=0}");
	check_entry("sendfile", ARGS(1, 2, 8, 9), NULL, 0, "sendfile(1, 2, 0x8, 9");
}

static void test_a_dump_says_that_its_vector_was_not_captured(void **state)
{
	_cleanup_(strbuf_deinit) struct strbuf out = {};
	struct decoder d = {};
	struct task task = { .mem.read = read_arena };
	struct sys_regs regs = { .nr = sys_call_by_name(ABI_NATIVE, "writev")->index,
				 .args = { 1, ARENA_BASE, 2 },
				 .tid = 7,
				 .mem = &task.mem };

	sys_regs_resolve(&regs);
	decode_dump(&d, &regs, &out);
	assert_string_equal(strbuf_str(&out),
			    " | <Did not capture the buffers from pid 7 @0x10000000>\n");
}

static void test_statmount_shows_its_lists(void **state)
{
	/* A struct mnt_id_req, then a struct statmount and its strings. */
	const struct {
		uint64_t request[4];
		uint32_t status[128];
		char strings[8];
	} memory = { { 32, 7, 0x400, 9 }, { 520, 0, 0x400, [32] = 2, 1 }, "\0ro\0a=b" };

	check("statmount", ARGS(ARENA_BASE, ARENA_BASE + 32, 520), 0, &memory, sizeof(memory),
	      "statmount({size=32, mnt_ns_fd=0, mnt_id=0x7, param=STATMOUNT_OPT_ARRAY, mnt_ns_id=0x9}, "
	      "{size=520, mask=STATMOUNT_OPT_ARRAY, opt_num=2, opt_array=[\"ro\", \"a=b\"]}, 520, 0) = 0",
	      "{\"args\":{\"req\":{\"size\":32,\"mnt_ns_fd\":0,\"mnt_id\":7,\"param\":[\"STATMOUNT_OPT_ARRAY\"],"
	      "\"mnt_ns_id\":9},\"buf\":{\"size\":520,\"mask\":[\"STATMOUNT_OPT_ARRAY\"],\"opt_num\":2,"
	      "\"opt_array\":[\"ro\",\"a=b\"]},\"bufsize\":520,\"flags\":[]},\"ret\":0,\"errno\":null}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_arguments_and_memory),
		cmocka_unit_test(test_what_was_not_captured_says_so),
		cmocka_unit_test(test_json_is_nested_as_the_data_is),
		cmocka_unit_test(test_calls_newer_than_the_headers),
		cmocka_unit_test(test_a_call_that_gives_nothing_back_is_whole_at_entry),
		cmocka_unit_test(test_a_dump_says_that_its_vector_was_not_captured),
		cmocka_unit_test(test_statmount_shows_its_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
