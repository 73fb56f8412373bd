/* decode_speed text|json LINES: decode a typical mix of calls from our own memory; print lines per
 * CPU-second. */
#include "cmd/syscalls/decode/decode.h"
#include "core/base/clock.h"
#include "core/base/mem.h"
#include "core/base/strbuf.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static ssize_t read_own(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	memcpy(buf, (void *)addr, size);
	return size;
}

int main(int argc, char **argv)
{
	static char path[512] = "/usr/lib/x86_64-linux-gnu/libc.so.6";
	static char data[512] = "\177ELF\2\1\1\3\0\0\0\0\0\0\0\0text that follows\n";
	static struct stat status = { .st_mode = S_IFREG | 0644, .st_size = 1922136 };
	struct sys_regs calls[] = {
		{ .nr = SYS_openat, .args = { AT_FDCWD, (uint64_t)path, O_CLOEXEC }, .ret = 3 },
		{ .nr = SYS_newfstatat,
		  .args = { 3, (uint64_t)path + 99, (uint64_t)&status, AT_EMPTY_PATH } },
		{ .nr = SYS_read, .args = { 3, (uint64_t)data, 832 }, .ret = 832 },
		{ .nr = SYS_write, .args = { 1, (uint64_t)data, 1 }, .ret = 1 },
		{ .nr = SYS_mmap,
		  .args = { 0, 8192, PROT_READ, MAP_PRIVATE | MAP_DENYWRITE, 3 },
		  .ret = 0x7f13b694e000 },
		{ .nr = SYS_futex, .args = { (uint64_t)data, FUTEX_WAKE_PRIVATE, 1 } },
		{ .nr = SYS_access, .args = { (uint64_t)path, R_OK }, .ret = -ENOENT },
		{ .nr = SYS_close, .args = { 3 } },
	};
	const struct decode_options options = { .json = argc > 1 && !strcmp(argv[1], "json"),
						.string_limit = STRING_LIMIT_DEFAULT };
	uint64_t lines = argc > 2 ? strtoull(argv[2], NULL, 10) : 1000000;
	_cleanup_(decoder_deinit) struct decoder d = { .options = &options };
	_cleanup_(strbuf_deinit) struct strbuf out = {};
	struct mem mem = { read_own };
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (uint64_t i = 0; i < lines; i++) {
		struct sys_regs *regs = &calls[i % ARRAY_SIZE(calls)];

		regs->mem = &mem;
		sys_regs_resolve(regs);
		decode_enter(&d, regs, &out);
		decode_exit(&d, regs, &out);
		decode_result(&d, regs, &out);
		if (out.len > 64 << 10)
			out.len = 0;
	}
	printf("%.0f\n", 1e9 * lines / (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start));
	return 0;
}
