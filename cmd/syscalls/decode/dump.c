/* -e read= and -e write=: all the data of a call, in hex and as text. */
#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/decode/walk.h"
#include "core/base/strbuf.h"

#include <inttypes.h>

#define ROW 16
#define IOV_MAX_COUNT 1024

static void dump_row(struct strbuf *out, uint64_t offset, unsigned int digits, const uint8_t *data,
		     size_t size)
{
	strbuf_puts(out, " | ");
	strbuf_put_hex(out, offset, digits);
	for (size_t i = 0; i < ROW; i++) {
		strbuf_fill(out, ' ', i % 8 ? 1 : 2);
		if (i < size)
			strbuf_put_hex(out, data[i], 2);
		else
			strbuf_puts(out, "  ");
	}
	strbuf_puts(out, "  ");
	for (size_t i = 0; i < ROW; i++)
		strbuf_putc(out, i >= size			  ? ' ' :
				 data[i] >= ' ' && data[i] <= '~' ? data[i] :
								    '.');
	strbuf_puts(out, " |\n");
}

static void dump_buffer(struct decoder *d, uint64_t addr, uint64_t size)
{
	unsigned int digits = 5;
	uint8_t data[4096];

	while (size && digits < 16 && (size - 1) >> digits * 4)
		digits++;
	for (uint64_t at = 0; at < size; at += sizeof(data)) {
		int err;
		size_t got =
			decode_read_some(d, addr + at, data, MIN(size - at, sizeof(data)), &err);

		for (size_t row = 0; row < got; row += ROW)
			dump_row(d->out, at + row, digits, data + row, MIN(got - row, ROW));
		if (err == -EFAULT && !at && !got)
			return;
		if (err) {
			strbuf_printf(d->out,
				      " | <%s %" PRIu64 " byte%s from pid %d @%#" PRIx64 ">\n",
				      err == -ENODATA ? "Did not capture" : "Cannot fetch",
				      size - at - got, size - at - got == 1 ? "" : "s",
				      d->regs->tid, addr + at + got);
			return;
		}
	}
}

/* A header that leads to data. One that was not captured must not pass for the end of the data. */
static bool read_header(struct decoder *d, uint64_t addr, void *header, size_t size)
{
	int err = decode_read(d, addr, header, size);

	if (err == -ENODATA)
		strbuf_printf(d->out,
			      " | <Did not capture the buffers from pid %d @%#" PRIx64 ">\n",
			      d->regs->tid, addr);
	return !err;
}

static void dump_iovec(struct decoder *d, uint64_t addr, uint64_t count, uint64_t total)
{
	unsigned int word = decode_word(d);
	char iov[16];
	int err = 0;

	/* The kernel takes nothing from a list that it cannot read to its end. */
	for (unsigned int i = 0; i < MIN(count, IOV_MAX_COUNT) && !err; i++)
		err = decode_read(d, addr + i * word * 2, iov, word * 2);
	if (err == -EFAULT)
		return;

	for (unsigned int i = 0; i < MIN(count, IOV_MAX_COUNT) && total; i++) {
		uint64_t size;

		if (!read_header(d, addr + i * word * 2, iov, word * 2))
			return;
		size = MIN(load_uint(iov + word, word), total);
		if (!size)
			continue;
		total -= size;
		strbuf_printf(d->out, " * %" PRIu64 " bytes in buffer %u\n", size, i);
		dump_buffer(d, load_uint(iov, word), size);
	}
}

static void dump_message(struct decoder *d, uint64_t addr, uint64_t total)
{
	struct msghdr_64 header;

	if (read_header(d, addr, &header, ABI_SIZE(d, msghdr)))
		dump_iovec(d, ABI_UINT(d, msghdr, &header, msg_iov),
			   ABI_UINT(d, msghdr, &header, msg_iovlen), total);
}

static void dump_messages(struct decoder *d, uint64_t addr, uint64_t count)
{
	struct mmsghdr_64 header;

	for (unsigned int i = 0; i < MIN(count, IOV_MAX_COUNT); i++, addr += ABI_SIZE(d, mmsghdr)) {
		if (!read_header(d, addr, &header, ABI_SIZE(d, mmsghdr)))
			return;
		strbuf_printf(d->out, " = %" PRIu64 " buffers in vector %u\n",
			      ABI_UINT(d, msghdr, &header, msg_iovlen), i);
		dump_message(d, addr, ABI_UINT(d, mmsghdr, &header, msg_len));
	}
}

void decode_dump(struct decoder *d, const struct sys_regs *regs, struct strbuf *out)
{
	uint32_t classes = regs->call ? regs->call->signature->classes : 0;
	bool failed = sys_regs_error(regs);
	/* What was written is shown whole, even if the kernel took less or none of it. */
	uint64_t total = classes & CALL_READS ? (uint64_t)regs->ret : UINT64_MAX;

	if (!(classes & (CALL_READS | CALL_WRITES)) ||
	    (failed && classes & (CALL_READS | CALL_MMSGHDR)))
		return;
	d->regs = regs;
	d->out = out;
	if (classes & CALL_MMSGHDR)
		dump_messages(d, regs->args[1], regs->ret);
	else if (classes & CALL_MSGHDR)
		dump_message(d, regs->args[1], total);
	else if (classes & CALL_IOVEC)
		dump_iovec(d, regs->args[1], regs->args[2], total);
	else
		dump_buffer(d, regs->args[1], MIN(regs->args[2], total));
}
