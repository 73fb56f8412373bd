/*
 * Plans capture all that the decoder reads. Every row of the table is decoded twice with random
 * arguments: from the whole of a made-up task, and from what its plans captured of that task.
 */
#include "bpf/syscalls/machine.h"
#include "cmd/syscalls/bpf/captured.h"
#include "cmd/syscalls/bpf/plan.h"
#include "test/unit/unit.h"

#include <fcntl.h>
#include <sys/socket.h>

#define BASE 0x10000
#define SIZE (2 * ARCH_PAGE_MIN)
#define OPEN_FDS 40
#define NETLINK_FD 3
#define STEPS_MAX 5000
#define ROUNDS 20
#define ROUNDS_PER_CASE 8

static struct {
	struct plans *plans;
	char memory[SIZE];
	struct capture capture;
	uint64_t seed;
	unsigned int failures;
} world;

/* The task */

static ssize_t read_task(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	if (addr - BASE >= SIZE)
		return -EFAULT;
	size = MIN(size, BASE + SIZE - addr);
	memcpy(buf, world.memory + (addr - BASE), size);
	return size;
}

static bool is_open(int fd)
{
	return fd == AT_FDCWD || (fd >= 0 && fd < OPEN_FDS);
}

static bool describe_task_fd(struct sys_view *view, int fd, unsigned int details,
			     struct fdinfo *info)
{
	*info = (struct fdinfo){ .path = "/file", .path_len = strlen("/file") };
	if (fd == NETLINK_FD)
		info->socket = (struct socket_info){ 7, "NETLINK", AF_NETLINK, .netlink.port = 9 };
	return details == FDINFO_NETLINK ? fd == NETLINK_FD : is_open(fd);
}

static uint64_t random_word(void)
{
	uint64_t bits = random_next(&world.seed), rest = bits >> 8;

	switch (bits % 16) {
	case 0:
		return 0;
	case 1 ... 4:
		return rest % 8;
	case 5 ... 6:
		return rest % 130;
	case 7:
		return rest % 2 ? rest : BASE + SIZE - rest % 64;
	default:
		return BASE + rest % SIZE / 8 * 8;
	}
}

static void fill_memory(enum abi abi)
{
	for (size_t at = 0; at < SIZE; at += abi_word(abi)) {
		uint64_t word = random_word();

		memcpy(world.memory + at, &word, abi_word(abi));
	}
	/* Strings that are longer than -s, and that cross a page. */
	memset(world.memory + ARCH_PAGE_MIN - 200, 'x', 400);
}

/* The machine */

static const struct plan_op *machine_op(__u32 at)
{
	return at < world.plans->ops.count ? &world.plans->ops.items[at] : NULL;
}

static long machine_read(void *to, __u32 size, __u64 address)
{
	return read_task(NULL, address, to, size) == size ? 0 : -EFAULT;
}

static long machine_read_string(void *to, __u32 size, __u64 address)
{
	ssize_t got = read_task(NULL, address, to, size);
	const char *end = got > 0 ? memchr(to, '\0', got) : NULL;

	if (!end && got != size)
		return -EFAULT;
	((char *)to)[size - 1] = '\0';
	return end ? end - (char *)to + 1 : size;
}

static void machine_pid(struct capture *capture, int pid)
{
}

static void machine_lookup(struct capture *capture, int dir, __u64 address, unsigned int how)
{
}

static bool machine_is_unmapped(struct capture *capture, __u64 address)
{
	return address - BASE >= SIZE;
}

static bool machine_file(struct capture *capture, int fd, unsigned int wants)
{
	bool netlink = fd == NETLINK_FD && wants & (WANT_NETLINK | WANT_SOCKET);
	struct chunk *chunk = chunk_begin(capture);

	if (netlink) {
		*(struct socket_info *)(chunk + 1) =
			(struct socket_info){ 7, "NETLINK", AF_NETLINK, .netlink.port = 9 };
		chunk_end(capture, chunk, CHUNK_SOCKET, fd, sizeof(struct socket_info));
		chunk = chunk_begin(capture);
	}
	if (wants & WANT_PATH && is_open(fd)) {
		struct captured_file *file = memset(chunk + 1, 0, sizeof(*file));

		memcpy(file + 1, "/file", sizeof("/file"));
		chunk_end(capture, chunk, CHUNK_FILE, fd, sizeof(*file) + strlen("/file"));
	}
	return netlink;
}

/* Returns false if it takes too long, as it can where addresses serve as counts. */
static bool run_plan(uint32_t start, const struct sys_event *call, struct strbuf *chunks)
{
	struct capture *capture = &world.capture;
	unsigned int steps = 0;

	machine_reset(capture, start, 0, (const __u64 *)call->args, call->ret);
	while (capture->at && steps++ < STEPS_MAX && chunks->len < 4 * SIZE) {
		machine_step(capture);
		strbuf_put(chunks, capture->data, TAKE(capture->used, 0));
	}
	return !capture->at;
}

/* Decoding */

static bool list_file(const struct file_ref *file, void *out)
{
	strbuf_printf(out, " [%d %s]", file->fd, file->path ?: "");
	return false;
}

static void decode(const struct sys_settings *settings, struct sys_event call,
		   struct sys_view *entry, struct sys_view *exit, struct strbuf *out)
{
	const struct sys_format *format = &settings->format;
	const struct decode_options options = { .string_limit = format->string_limit,
						.fd_details = format->fd_details };
	_cleanup_(decoder_deinit) struct decoder decoder = { &options };
	struct sys_regs regs;

	call.entry = entry;
	sys_event_regs(&call, &regs);
	regs.show = call_set_has(&format->abbrev, call.abi, call.nr) ? 0 : SHOW_FULL;
	decode_enter(&decoder, &regs, out);
	sys_regs_files(&regs, list_file, out);

	sys_regs_look(&regs, exit);
	regs.ret = call.ret;
	decode_exit(&decoder, &regs, out);
	decode_result(&decoder, &regs, out);
	if (format->dump_reads.given)
		decode_dump(&decoder, &regs, out);
}

static void report(const struct sys_event *call, const char *whole, const char *captured)
{
	size_t same = 0;

	while (whole[same] == captured[same])
		same++;
	same -= MIN(same, 100);
	print_error("abi %d, returning %d: %.50s\n   whole: %.200s\ncaptured: %.200s\n", call->abi,
		    (int)call->ret, whole, whole + same, captured + same);
	world.failures++;
}

/*
 * Returns whether it did compare. After a success the exit falls back only on what the call cannot
 * have changed: anything else from the entry would be stale.
 */
static bool compare(const struct sys_settings *settings, const struct plan_row *row,
		    const struct sys_event *call, struct captured_context *context)
{
	_cleanup_(strbuf_deinit) struct strbuf before = {}, after = {}, whole = {}, part = {};
	struct sys_view task = { { read_task }, describe_task_fd };
	bool failed = call->ret < 0;
	_cleanup_(captured_deinit) struct captured entry = {}, exit = {};

	if (!run_plan(row->start[PHASE_ENTER], call, &before) ||
	    !run_plan(row->start[failed ? PHASE_FAILURE : PHASE_SUCCESS], call, &after) ||
	    !run_plan(row->start[failed ? PHASE_ENTER : PHASE_AGAIN], call, &after))
		return false;
	captured_init(&entry, context);
	captured_init(&exit, context);
	captured_set(&entry, before.data, before.len);
	captured_set(&exit, after.data, after.len);

	decode(settings, *call, &task, &task, &whole);
	decode(settings, *call, &entry.view, &exit.view, &part);
	if (strcmp(strbuf_str(&whole), strbuf_str(&part)) != 0)
		report(call, whole.data, part.data);
	return true;
}

/* Calls */

/* Steer the switches on registers to a random case each. Returns how many cases there are. */
static unsigned int steer(const struct type *type, uint64_t *args)
{
	unsigned int total = 0, count = 0;
	uint64_t ignored[SYS_REGISTERS];
	uint64_t bits = random_next(&world.seed);

	if (type->kind == KIND_POINTER)
		return steer(type->target, args);
	if (type->kind == KIND_PARAMS)
		for (const struct param *param = type->params; param->type; param++)
			total += steer(param->type, args);
	if (type->kind != KIND_SWITCH || type->length.from != FROM_ARG)
		return total;

	/* Reservoir sampling, weighted by the cases below each. */
	total = 1 + steer(type->target, args);
	for (const struct choice *choice = type->cases; choice->type; choice++) {
		count = 1 + steer(choice->type, ignored);
		total += count;
		bits = random_next(&bits);
		if (bits % total < count) {
			args[type->length.arg] = choice->value;
			steer(choice->type, args);
		}
	}
	return total;
}

static unsigned int make_call(enum abi abi, const struct sys_call *known, struct sys_event *call)
{
	static const struct sys_operation operation;
	const struct type params = { KIND_PARAMS, .params = known->signature->params };
	uint64_t bits = random_next(&world.seed), *args = call->args;
	unsigned int cases;

	*call = (struct sys_event){ .abi = abi, .nr = known->index };
	call->ret = bits % 4 ? (int64_t)(bits >> 8) % (bits & 4 ? 6 : 200) : -EINTR;
	for (size_t i = 0; i < SYS_REGISTERS; i++)
		args[i] = random_word();
	if (known->signature->classes & CLASS_NETWORK && bits & 8)
		args[0] = NETLINK_FD;
	if (known->signature->classes & CALL_MMSGHDR && call->ret > 0)
		call->ret = MIN((int64_t)(uint32_t)args[2], call->ret);
	cases = steer(&params, args);

	for (unsigned int i = 0; i < known->packed_count; i++)
		memcpy(world.memory + i * sizeof(uint32_t), &args[i], sizeof(uint32_t));
	if (known->index >= SYS_URING_BASE)
		call->operation = &operation;
	if (known->packed_count)
		args[known->packed_at] = BASE;
	for (unsigned int nr = 0; known->index >= SYS_NR_LIMIT && nr < SYS_NR_LIMIT; nr++) {
		const struct sys_call *outer = sys_call_by_number(abi, nr);

		if (outer && outer->subcalls &&
		    known->index - outer->subcalls + 0U < SYS_SUBCALLS) {
			call->nr = nr;
			args[0] = known->index - outer->subcalls;
		}
	}
	for (size_t i = 0; abi == ABI_COMPAT && i < SYS_REGISTERS; i++)
		args[i] = (uint32_t)args[i];
	return cases;
}

static void check_table(const struct sys_settings *settings)
{
	struct captured_context context = {};
	unsigned int rows = 0;

	world.plans = plans_compile(settings);
	world.failures = 0;
	for (unsigned int row = 0; row < ARRAY_SIZE(world.plans->rows); row++) {
		enum abi abi = row / SYS_ROWS;
		unsigned int index = row % SYS_ROWS, rounds = 1, failures = world.failures;
		const struct sys_call *known =
			index < SYS_INDEX_LIMIT ? sys_call_by_index(abi, index) : NULL;
		struct sys_event call;

		if (!known || known->subcalls)
			continue;
		rows++;
		fill_memory(abi);
		for (unsigned int round = 0, tries = 0;
		     round < rounds && failures == world.failures; tries++) {
			assert_true(tries < 100 * rounds + 100);
			rounds = ROUNDS + ROUNDS_PER_CASE * make_call(abi, known, &call);
			round += compare(settings, &world.plans->rows[row], &call, &context);
		}
	}
	plans_free(world.plans);
	assert_int_equal(world.failures, 0);
	assert_true(rows > 800);
}

static void test_by_default(void **state)
{
	struct sys_settings settings = {};

	sys_settings_init(&settings);
	check_table(&settings);
}

static void test_verbose_with_paths(void **state)
{
	struct sys_settings settings = {};

	sys_settings_init(&settings);
	settings.format.abbrev = (struct call_set){};
	settings.format.fd_details = FDINFO_ALL;
	check_table(&settings);
}

static void test_short_strings(void **state)
{
	struct sys_settings settings = {};

	sys_settings_init(&settings);
	settings.format.fd_details = FDINFO_PATH;
	for (settings.format.string_limit = 0; settings.format.string_limit < 4;
	     settings.format.string_limit += 3)
		check_table(&settings);
}

static void test_whole_strings_and_dumps(void **state)
{
	struct sys_settings settings = {};

	sys_settings_init(&settings);
	settings.format.dump_reads.given = settings.format.dump_writes.given = true;
	check_table(&settings);
	settings.format.dump_reads.given = settings.format.dump_writes.given = false;
	settings.format.string_limit = STRING_LIMIT_NONE;
	check_table(&settings);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_by_default),
		cmocka_unit_test(test_verbose_with_paths),
		cmocka_unit_test(test_short_strings),
		cmocka_unit_test(test_whole_strings_and_dumps),
	};

	world.seed = argc > 1 ? strtoull(argv[1], NULL, 0) : 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
