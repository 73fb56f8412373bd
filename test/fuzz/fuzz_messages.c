/*
 * Netlink messages, control messages and socket addresses. The input is a byte of options, the
 * socket's netlink protocol, and bytes that one sendmsg gives as its name, data and control.
 */
#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/task/fdinfo.h"
#include "cmd/syscalls/task/view.h"
#include "core/base/mem.h"

#include <sys/socket.h>

#include <linux/netlink.h>

#define HEADERS 0x1000
#define DATA 0x2000

struct task {
	struct mem mem;
	struct sys_view view;
	uint64_t headers[10]; /* struct msghdr, its struct iovec, and a netlink address */
	const uint8_t *data;
	size_t size;
	unsigned int protocol;
};

static ssize_t read_task(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct task *task = container_of(mem, struct task, mem);
	const uint8_t *from = addr < DATA ? (const uint8_t *)task->headers : task->data;
	size_t room = addr < DATA ? sizeof(task->headers) : task->size;

	addr -= addr < DATA ? HEADERS : DATA;
	if (addr >= room)
		return -EFAULT;
	size = MIN(size, room - addr);
	memcpy(buf, from + addr, size);
	return size;
}

static bool describe_fd(struct sys_view *view, int fd, unsigned int details, struct fdinfo *info)
{
	*info = (struct fdinfo){ .path = "", .socket = { 1, "NETLINK", AF_NETLINK } };
	info->socket.netlink.port = 1;
	info->socket.netlink.protocol = container_of(view, struct task, view)->protocol;
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* For generic netlink the decoder would ask this machine's kernel for names. */
	if (size < 2 || data[1] == NETLINK_GENERIC)
		return 0;
	size -= 2;

	struct task task = {
		.mem = { read_task },
		.view.describe_fd = describe_fd,
		.headers = { DATA, size, HEADERS + 7 * 8, 1, DATA, size, 0, DATA, size,
			     AF_NETLINK },
		.data = data + 2,
		.size = size,
		.protocol = data[1],
	};
	struct decode_options options = {
		.json = data[0] & 1,
		.string_limit = data[0] & 2 ? 0 : STRING_LIMIT_DEFAULT,
		.constants = (data[0] >> 2 & 3) % 3,
	};
	struct sys_regs regs = {
		.abi = ABI_NATIVE,
		.call = sys_call_by_name(ABI_NATIVE, "sendmsg"),
		.args = { 3, HEADERS },
		.show = data[0] & 16 ? SHOW_FULL : 0,
		.mem = &task.mem,
		.view = &task.view,
	};
	_cleanup_(decoder_deinit) struct decoder decoder = { .options = &options };
	_cleanup_(strbuf_deinit) struct strbuf out = {};

	/* Data is taken for netlink only beside such an address. */
	if (!(data[0] & 32)) {
		task.headers[0] = HEADERS + 9 * 8;
		task.headers[1] = 2;
	}
	decode_enter(&decoder, &regs, &out);
	/* Every group was closed, the line is one line, and it grows no faster than the input. */
	if (decoder.depth || memchr(out.data, '\n', out.len) || out.len > 4096 + 512 * size)
		abort();
	decode_exit(&decoder, &regs, &out);
	return 0;
}
