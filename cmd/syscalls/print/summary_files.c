#include "cmd/syscalls/print/summary_files.h"

#include "core/base/text.h"

#include <sys/socket.h>

/* Where Linux begins, by default, to pick the ports of clients. */
#define EPHEMERAL_PORT_MIN 32768

struct summary_files {
	struct subjects named; /* the paths or the address in the call's arguments */
	struct peers peers;
	bool served[UINT16_MAX + 1]; /* by port */
	struct strbuf remote;
};

struct descriptors {
	int fds[2];
	size_t count;
};

struct summary_files *summary_files_new(void)
{
	return xnew(struct summary_files);
}

void summary_files_free(struct summary_files *files)
{
	if (!files)
		return;
	subjects_deinit(&files->named);
	peers_deinit(&files->peers);
	strbuf_deinit(&files->remote);
	free(files);
}

/* Of "host:port". */
static uint16_t port_of(const char *address)
{
	const char *colon = strrchr(address, ':');

	return colon ? strtoul(colon + 1, NULL, 10) : 0;
}

/* `remote` may be NULL. Where no call has shown a port to be a server's, its number has to. */
static bool is_served(const struct summary_files *files, uint16_t port, const char *remote)
{
	return files->served[port] ||
	       (port < EPHEMERAL_PORT_MIN && (!remote || port < port_of(remote)));
}

/* The client's port is left out, so that all connections of two hosts and a service are one. */
static void put_inet(struct summary_files *files, struct strbuf *name,
		     const struct socket_info *socket, const char *remote, bool is_client)
{
	uint16_t port = socket->inet.local_port;

	if (!remote && socket->inet.remote_port) {
		files->remote.len = 0;
		quote_endpoint(&files->remote, socket->family, socket->inet.remote,
			       socket->inet.remote_port);
		remote = strbuf_str(&files->remote);
	}
	is_client = is_client || !is_served(files, port, remote);
	if (is_client && remote) {
		strbuf_printf(name, "*->%s", remote);
		return;
	}
	quote_endpoint(name, socket->family, socket->inet.local, port);
	if (remote)
		strbuf_printf(name, "->%s", remote);
	if (remote || is_client) {
		name->len = (char *)memrchr(name->data, ':', name->len) - name->data;
		strbuf_puts(name, ":*");
	}
}

static void put_unix(struct strbuf *name, const struct socket_info *socket)
{
	size_t size = MIN(socket->local.name_len, sizeof(socket->local.name));
	const char *own = socket->local.name;

	if (size)
		strbuf_printf(name, "%s%.*s", *own ? "" : "@", (int)size - !*own, own + !*own);
	else if (socket->local.peer)
		strbuf_printf(name, "%llu->%llu", socket->inode, socket->local.peer);
}

/* As -yy has it, with * for what differs from one connection to the next. */
static void put_socket(struct summary_files *files, struct strbuf *name, const struct fdinfo *info,
		       const char *call)
{
	const char *remote = files->named.count ? files->named.list[0].text.data : NULL;
	const struct peer *peer = peers_find(&files->peers, info);
	const struct socket_info *socket = &info->socket;
	bool is_inet = socket->family == AF_INET || socket->family == AF_INET6;

	if (remote && !strcmp(call, "bind"))
		files->served[port_of(TAKE_PTR(remote))] = true;
	if (is_inet && (!strcmp(call, "listen") || starts_with(call, "accept")))
		files->served[socket->inet.local_port] = true;

	strbuf_printf(name, "%s:[", *socket->protocol ? socket->protocol : "socket");
	if (is_inet && (remote || socket->inet.remote_port || !peer))
		put_inet(files, name, socket, remote, peer);
	else if (remote || peer)
		strbuf_printf(name, "*->%s", remote ?: peer->text);
	else if (socket->family == AF_UNIX)
		put_unix(name, socket);
	strbuf_putc(name, ']');
}

static void put_descriptor(struct summary_files *files, struct strbuf *name,
			   const struct sys_regs *regs, int fd)
{
	struct fdinfo info;

	if (!regs->view->describe_fd(regs->view, fd, FDINFO_PATH | FDINFO_SOCKET, &info))
		return;
	if (info.socket.inode)
		put_socket(files, name, &info, regs->call->name);
	else
		strbuf_puts(name, info.path);
}

static bool add_descriptor(const struct file_ref *file, void *context)
{
	struct descriptors *found = context;

	/* A poll() may have one descriptor twice. */
	if (!file->path && !(found->count && found->fds[0] == file->fd))
		found->fds[found->count++] = file->fd;
	return found->count == ARRAY_SIZE(found->fds);
}

static void put_copy(struct summary_files *files, struct strbuf *name, const struct sys_regs *regs,
		     const int fds[2])
{
	bool from_second = starts_with(regs->call->name, "sendfile");

	put_descriptor(files, name, regs, fds[from_second]);
	if (!name->len)
		return;
	strbuf_putc(name, '\0');
	put_descriptor(files, name, regs, fds[!from_second]);
	name->len -= !name->data[name->len - 1];
}

void summary_files_enter(struct summary_files *files, struct call_file *file,
			 const struct sys_regs *regs)
{
	struct strbuf *name = &file->name;
	struct descriptors found = {};

	name->len = 0;
	file->by_path = false;
	if (!regs->call || !regs->view)
		return;
	subjects_enter(&files->named, &files->peers, regs);
	if (files->named.count && !sys_call_is(regs->call, CLASS_NETWORK)) {
		strbuf_puts(name, files->named.list[0].text.data);
		file->by_path = true;
		return;
	}
	sys_regs_files(regs, add_descriptor, &found);
	if (found.count == 2 && sys_call_is(regs->call, CALL_COPIES))
		put_copy(files, name, regs, found.fds);
	else if (found.count == 2 && found.fds[0] != (int)regs->args[0])
		strbuf_puts(name, "[several files]");
	else if (found.count)
		put_descriptor(files, name, regs, found.fds[0]);
}

void summary_files_exit(struct call_file *file, const struct sys_regs *regs)
{
	struct arguments arguments;
	struct fdinfo info;

	if (!file->by_path || !regs->view || sys_regs_error(regs))
		return;
	sys_regs_arguments(regs, &arguments);
	if (arguments.result->type->flags & TYPE_FD &&
	    regs->view->describe_fd(regs->view, regs->ret, FDINFO_PATH, &info)) {
		file->name.len = 0;
		strbuf_puts(&file->name, info.path);
	}
}
