/*
 * The input is a struct call, and all of it is the memory of the task, from address 0 on. Chance
 * would seldom hit an ioctl's request, so the call is then made again with arguments invented from
 * its row, and the rest of the input flips the bits that they point to.
 */
#include "cmd/syscalls/task/fdinfo.h"
#include "cmd/syscalls/task/view.h"
#include "core/base/strbuf.h"
#include "test/unit/flat_mem.h"
#include "test/unit/invent.h"

#include <sys/socket.h>

/* Of a row's cases, so many are tried with each input. */
#define CASES_MAX 64

struct call {
	uint16_t nr;
	uint8_t abi, style;
	int32_t ret;
	int32_t args[SYS_ARGS + 1];
};

/* Half of what lies outside was not captured. */
static ssize_t read_input(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	ssize_t got = flat_mem_read(mem, addr, buf, size);

	return got < 0 && addr & 1 ? -ENODATA : got;
}

/* Descriptor N is a socket of netlink's protocol N. */
static bool describe_fd(struct sys_view *view, int fd, unsigned int details, struct fdinfo *info)
{
	*info = (struct fdinfo){
		.path = "",
		.socket = { 7, "NETLINK", AF_NETLINK, .netlink = { .protocol = fd, .port = 9 } },
	};
	return fd >= 0 && fd < 32;
}

static void decode(struct sys_regs regs, uint8_t style, struct flat_mem memory)
{
	struct decode_options options = { .string_limit = STRING_LIMIT_DEFAULT,
					  .json = style & 1,
					  .constants = (style >> 2) % 3 };
	_cleanup_(decoder_deinit) struct decoder d = { .options = &options };
	_cleanup_(strbuf_deinit) struct strbuf out = {};
	struct sys_view view = { .describe_fd = describe_fd };

	regs.mem = &memory.mem;
	regs.view = &view;
	regs.show = style & 2 ? SHOW_FULL : 0;
	sys_regs_resolve(&regs);
	decode_enter(&d, &regs, &out);
	decode_exit(&d, &regs, &out);
	decode_result(&d, &regs, &out);
	decode_dump(&d, &regs, &out);
}

static void decode_invented(const struct sys_regs *regs, uint8_t style, const uint8_t *flips,
			    size_t size)
{
	static char arena[ARENA_SIZE];
	const struct sys_call *row = sys_call_by_number(regs->abi, regs->nr);
	struct invention v = { .seed = regs->args[SYS_ARG_SP], .arena = arena, .used = ARENA_SIZE };

	for (size_t left = row ? MIN(count_call_cases(row), CASES_MAX) : 0; left; left--) {
		invent_call(&v, regs->abi, row);
		for (size_t i = 0; i < MIN(size, v.used); i++)
			arena[i] ^= flips[i];
		decode(v.regs, style,
		       (struct flat_mem){ { read_input }, ARENA_BASE, arena, v.used });
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sys_regs regs = {};
	struct call call;

	if (size < sizeof(call))
		return 0;
	memcpy(&call, data, sizeof(call));
	regs.abi = call.abi % ABI_COUNT;
	regs.nr = call.nr % SYS_NR_LIMIT;
	regs.ret = call.ret;
	for (size_t i = 0; i < ARRAY_SIZE(call.args); i++)
		regs.args[i] = call.args[i];
	decode(regs, call.style, (struct flat_mem){ { read_input }, 0, data, size });
	decode_invented(&regs, call.style, data + sizeof(call), size - sizeof(call));
	return 0;
}
