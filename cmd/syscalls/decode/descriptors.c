/* Descriptors, with what -y and -yy add to them. */
#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/decode/types.h"
#include "cmd/syscalls/decode/walk.h"
#include "cmd/syscalls/table/net/network.h"
#include "cmd/syscalls/task/fdinfo.h"
#include "cmd/syscalls/task/sockdiag.h"
#include "cmd/syscalls/task/view.h"
#include "core/base/strbuf.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

void quote_endpoint(struct strbuf *out, int family, const uint8_t *address, uint16_t port)
{
	char text[INET6_ADDRSTRLEN];

	inet_ntop(family, address, text, sizeof(text));
	strbuf_printf(out, family == AF_INET6 ? "[%s]:%u" : "%s:%u", text, port);
}

static void print_unix(struct strbuf *out, const struct socket_info *socket, enum hex_style hex)
{
	size_t len = MIN(socket->local.name_len, sizeof(socket->local.name));
	const char *name = socket->local.name;

	strbuf_put_uint(out, socket->inode);
	if (socket->local.peer)
		strbuf_printf(out, "->%llu", socket->local.peer);
	if (!len)
		return;
	strbuf_puts(out, name[0] ? ",\"" : ",@\"");
	if (name[0])
		quote_inside(out, name, strnlen(name, len), hex, false);
	else
		quote_inside(out, name + 1, len - 1, hex, false);
	strbuf_putc(out, '"');
}

static void print_netlink(struct strbuf *out, const struct socket_info *socket)
{
	const char *name = names_find(&netlink_protocols, socket->netlink.protocol);

	if (name)
		strbuf_printf(out, "%s:%u", name + strlen("NETLINK_"), socket->netlink.port);
	else
		strbuf_put_uint(out, socket->netlink.protocol);
}

static void print_socket(struct strbuf *out, const struct socket_info *socket, enum hex_style hex)
{
	static const uint8_t any[16];

	strbuf_printf(out, "<%s:[", socket->protocol);
	switch (socket->family) {
	case AF_INET:
	case AF_INET6:
		quote_endpoint(out, socket->family, socket->inet.local, socket->inet.local_port);
		if (socket->inet.remote_port ||
		    memcmp(socket->inet.remote, any, socket->family == AF_INET ? 4 : 16)) {
			strbuf_puts(out, "->");
			quote_endpoint(out, socket->family, socket->inet.remote,
				       socket->inet.remote_port);
		}
		break;
	case AF_UNIX:
		print_unix(out, socket, hex);
		break;
	case AF_NETLINK:
		print_netlink(out, socket);
		break;
	default:
		strbuf_put_uint(out, socket->inode);
	}
	strbuf_puts(out, "]>");
}

/* What follows the number: "</dev/null<char 1:3>>", "<TCP:[127.0.0.1:80]>", or nothing. */
static void print_details(struct decoder *d, const struct fdinfo *info)
{
	unsigned int details = d->options->fd_details;
	enum hex_style hex = d->options->hex;
	struct strbuf *out = d->out;
	bool device = details & FDINFO_DEV && !info->deleted &&
		      (S_ISCHR(info->mode) || S_ISBLK(info->mode));

	if (details & FDINFO_SOCKET && info->socket.inode &&
	    sockdiag_knows(info->socket.protocol)) {
		print_socket(out, &info->socket, hex);
	} else if (details & FDINFO_PIDFD && info->pid) {
		strbuf_printf(out, "<pid:%d>", info->pid);
	} else if (info->is_eventfd) {
		strbuf_printf(out, "<{eventfd-count=%#" PRIx64 ", eventfd-id=%d",
			      info->eventfd.count, info->eventfd.id);
		if (info->eventfd.semaphore >= 0)
			strbuf_printf(out, ", eventfd-semaphore=%d", info->eventfd.semaphore);
		strbuf_puts(out, "}>");
	} else if (info->is_signalfd) {
		struct decoder set = { .options = d->options, .regs = d->regs };

		strbuf_puts(out, "<signalfd:");
		sink_start(&set, out, GROUP_TEXT);
		put_data(&set, &t_sigset, &info->signalfd_mask, sizeof(info->signalfd_mask));
		strbuf_putc(out, '>');
	} else if (device || details & FDINFO_PATH) {
		strbuf_putc(out, '<');
		quote_inside(out, info->path, info->path_len, hex, true);
		if (device)
			strbuf_printf(out, "<%s %u:%u>", S_ISCHR(info->mode) ? "char" : "block",
				      major(info->rdev), minor(info->rdev));
		strbuf_puts(out, info->deleted ? ">(deleted)" : ">");
	}
}

bool decode_describe_fd(struct decoder *d, int fd, unsigned int details, struct fdinfo *info)
{
	struct sys_view *view = d->regs->view;

	return view && view->describe_fd(view, fd, details, info);
}

static void put_endpoint(struct decoder *d, int family, const uint8_t *address, uint16_t port)
{
	char text[INET6_ADDRSTRLEN];

	inet_ntop(family, address, text, sizeof(text));
	put_open(d, GROUP_STRUCT);
	put_quoted(member(d, "address"), text, strlen(text), 0);
	put_uint(member(d, "port"), port);
	put_close(d);
}

static void put_socket_members(struct decoder *d, const struct socket_info *socket)
{
	const char *name = socket->local.name;
	size_t len = MIN(socket->local.name_len, sizeof(socket->local.name));

	put_quoted(member(d, "protocol"), socket->protocol, strlen(socket->protocol), 0);
	put_uint(member(d, "inode"), socket->inode);
	if (socket->family == AF_INET || socket->family == AF_INET6) {
		put_endpoint(member(d, "local"), socket->family, socket->inet.local,
			     socket->inet.local_port);
		member(d, "remote");
		if (socket->inet.remote_port)
			put_endpoint(d, socket->family, socket->inet.remote,
				     socket->inet.remote_port);
	} else if (socket->family == AF_UNIX) {
		member(d, "name");
		if (len)
			put_quoted(d, name, *name ? strnlen(name, len) : len, 0);
		member(d, "peer");
		if (socket->local.peer)
			put_uint(d, socket->local.peer);
	} else if (socket->family == AF_NETLINK) {
		put_enum(member(d, "netlink"), &netlink_protocols, socket->netlink.protocol);
		put_uint(member(d, "port"), socket->netlink.port);
	}
}

/* For JSON: what print_details() says, as data. */
static void put_detail_members(struct decoder *d, const struct fdinfo *info)
{
	unsigned int details = d->options->fd_details;

	if (details & FDINFO_SOCKET && info->socket.inode) {
		put_open(member(d, "socket"), GROUP_STRUCT);
		put_socket_members(d, &info->socket);
		put_close(d);
	} else if (details & FDINFO_DEV && (S_ISCHR(info->mode) || S_ISBLK(info->mode))) {
		put_open(member(d, "device"), GROUP_STRUCT);
		put_word(member(d, "type"), S_ISCHR(info->mode) ? "char" : "block");
		put_uint(member(d, "major"), major(info->rdev));
		put_uint(member(d, "minor"), minor(info->rdev));
		put_close(d);
	} else if (details & FDINFO_PIDFD && info->pid) {
		put_int(member(d, "pid"), info->pid);
	}
}

static void put_ring_file(struct decoder *d, int fd)
{
	char word[24];

	snprintf(word, sizeof(word), "fixed:%d", fd - FD_FIXED);
	put_word(d, fd == FD_UNKNOWN ? "?" : word);
}

static void put_fd_number(struct decoder *d, int fd, bool is_dir)
{
	if (is_dir && fd == AT_FDCWD)
		put_name_decimal(d, "AT_FDCWD", fd);
	else if (unlikely(fd >= FD_FIXED) && fd <= FD_UNKNOWN && d->regs->operation)
		put_ring_file(d, fd);
	else
		put_int(d, fd);
}

static void put_described_fd(struct decoder *d, int number, int fd, bool is_dir)
{
	unsigned int details = d->options->fd_details;
	struct fdinfo info;
	bool known = details && (fd >= 0 || (is_dir && fd == AT_FDCWD)) &&
		     decode_describe_fd(d, fd, details, &info);

	if (!d->json || !details) {
		put_fd_number(d, number, is_dir);
		if (known)
			print_details(d, &info);
		return;
	}
	put_open(d, GROUP_STRUCT);
	put_fd_number(member(d, "fd"), number, is_dir);
	member(d, "path");
	if (known)
		put_quoted(d, info.path, info.path_len, 0);
	if (known && details != FDINFO_PATH) {
		put_open(member(d, "description"), GROUP_TEXT);
		print_details(d, &info);
		put_close(d);
		put_detail_members(d, &info);
	}
	put_close(d);
}

void put_foreign_fd(struct decoder *d, int number, int fd)
{
	put_described_fd(d, number, fd, false);
}

void put_fd(struct decoder *d, int fd)
{
	put_foreign_fd(d, fd, fd);
}

void put_dirfd(struct decoder *d, int fd)
{
	put_described_fd(d, fd, fd, true);
}
