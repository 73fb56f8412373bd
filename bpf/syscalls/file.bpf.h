/* What a descriptor of the current task refers to, captured while the call has it open. */
#pragma once

#include "bpf/lib/path.bpf.h"
#include "bpf/syscalls/task.bpf.h"
#include "bpf/syscalls/task_files.bpf.h"
#include "bpf/syscalls/uring/ring.bpf.h"
#include "bpf/syscalls/workspace.bpf.h"

#include <bpf/bpf_endian.h>
#include <linux/fcntl.h>
#include <linux/stat.h>

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define AF_NETLINK 16

struct CORE_TYPE mnt_namespace {
	struct ns_common ns;
};

struct CORE_TYPE nsproxy {
	struct mnt_namespace *mnt_ns;
};

struct CORE_TYPE socket {
	struct file *file;
	struct sock *sk;
};

struct CORE_TYPE sock {
	struct {
		__be32 skc_daddr, skc_rcv_saddr;
		__be16 skc_dport;
		__u16 skc_num;
		unsigned short skc_family;
		struct in6_addr {
			char bytes[16];
		} skc_v6_daddr, skc_v6_rcv_saddr;
	} CORE_TYPE __sk_common;
	__u16 sk_protocol;
	struct socket *sk_socket;
};

struct CORE_TYPE unix_address {
	int len;
};

struct CORE_TYPE unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct CORE_TYPE netlink_sock {
	__u32 portid;
};

/* ktrace runs this itself, once. */
SEC("raw_tp")
int learn_root(void *ctx)
{
	const struct path *root = task_directory(current_task(), true);

	state.root_dentry = (__u64)BPF_CORE_READ(root, dentry);
	state.root_vfsmount = (__u64)BPF_CORE_READ(root, mnt);
	return 0;
}

static __always_inline struct file *file_of(int fd)
{
	struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
	struct file *file = NULL;

	if ((unsigned int)fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(file), table->fd + fd);
	return file;
}

/* These two return the size of what they write, which is at most PATH_MAX. */
static __always_inline __u32 format_dentry(struct workspace *space, __u64 dentry, __u64 vfsmount,
					   void *to)
{
	space->walk.root_dentry = state.root_dentry;
	space->walk.root_vfsmount = state.root_vfsmount;
	path_of_dentry(&space->walk, dentry, vfsmount);
	return path_copy(&space->walk, to, PATH_MAX);
}

static __always_inline __u32 format_path(struct workspace *space, const struct path *path, void *to)
{
	return format_dentry(space, (__u64)BPF_CORE_READ(path, dentry),
			     (__u64)BPF_CORE_READ(path, mnt), to);
}

static __always_inline void put_inet(struct socket_info *to, struct sock *sock, int family)
{
	to->inet.local_port = BPF_CORE_READ(sock, __sk_common.skc_num);
	to->inet.remote_port = bpf_ntohs(BPF_CORE_READ(sock, __sk_common.skc_dport));
	if (family == AF_INET) {
		bpf_core_read(to->inet.local, 4, &sock->__sk_common.skc_rcv_saddr);
		bpf_core_read(to->inet.remote, 4, &sock->__sk_common.skc_daddr);
	} else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
		bpf_core_read(to->inet.local, 16, &sock->__sk_common.skc_v6_rcv_saddr);
		bpf_core_read(to->inet.remote, 16, &sock->__sk_common.skc_v6_daddr);
	}
	if (to->inet.local_port)
		to->family = family;
}

static __always_inline void put_unix(struct socket_info *to, struct unix_sock *sock)
{
	struct unix_address *address = BPF_CORE_READ(sock, addr);
	struct socket *peer = BPF_CORE_READ(sock, peer, sk_socket);
	/* A struct sockaddr_un follows the header. Only the family comes before its name. */
	__u64 size = BPF_CORE_READ(address, len) - sizeof(short);

	to->family = AF_UNIX;
	to->local.peer = BPF_CORE_READ(peer, file, f_inode, i_ino);
	barrier_var(size);
	if (size > sizeof(to->local.name))
		size = address ? sizeof(to->local.name) : 0;
	to->local.name_len = size;
	bpf_probe_read_kernel(to->local.name, size,
			      (void *)address + bpf_core_type_size(struct unix_address) +
				      sizeof(short));
}

/* Returns whether it is a netlink socket. */
static __always_inline bool put_socket(struct capture *capture, int fd, struct file *file,
				       bool any_family)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);
	int family = BPF_CORE_READ(sock, __sk_common.skc_family);
	struct chunk *chunk = chunk_begin(capture);
	struct socket_info *to;

	if (!chunk || !sock || (family != AF_NETLINK && !any_family))
		return false;
	to = (void *)(chunk + 1);
	bpf_probe_read_kernel(to, sizeof(*to), NULL); /* which clears it */
	to->inode = BPF_CORE_READ(file, f_inode, i_ino);
	bpf_probe_read_kernel_str(to->protocol, sizeof(to->protocol),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (family == AF_NETLINK) {
		to->family = family;
		to->netlink.protocol = BPF_CORE_READ(sock, sk_protocol);
		to->netlink.port = BPF_CORE_READ((struct netlink_sock *)sock, portid);
	} else if (CAPTURES_FILES && (family == AF_INET || family == AF_INET6)) {
		put_inet(to, sock, family);
	} else if (CAPTURES_FILES && family == AF_UNIX && bpf_core_type_exists(struct unix_sock)) {
		put_unix(to, (void *)sock);
	}
	chunk_end(capture, chunk, CHUNK_SOCKET, fd, sizeof(*to));
	return family == AF_NETLINK;
}

/* A pidfd has had a file system of its own since 6.9. */
static __always_inline __u32 pidfd_pid(struct file *file)
{
	__u64 magic = BPF_CORE_READ(file, f_inode, i_sb, s_magic), name = 0;
	struct pid *pid;

	bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (magic == PID_FS_MAGIC)
		pid = BPF_CORE_READ(file, f_inode, i_private);
	else if (magic == ANON_INODE_FS_MAGIC && name == *(const __u64 *)"[pidfd]")
		pid = BPF_CORE_READ(file, private_data);
	else
		return 0;
	return target_config.pid_namespace ? target_number((__u64)pid, NUMBER_OF_PID) :
					     BPF_CORE_READ(pid, numbers[0].nr);
}

/* A length of 0 is for a name that is not known. */
static __always_inline bool name_is_wanted(__u32 length)
{
	return !length || config.name_lengths >> length % 64 & 1;
}

/* The top of a mount goes by the name of the place that it is on. */
static __always_inline bool path_is_wanted(const struct path *path)
{
	struct dentry *dentry;

	if (!config.prefilters)
		return true;
	dentry = BPF_CORE_READ(path, dentry);
	return name_is_wanted(BPF_CORE_READ(dentry, d_name.len)) ||
	       dentry == BPF_CORE_READ(path, mnt, mnt_root) ||
	       dentry == BPF_CORE_READ(dentry, d_parent);
}

static __always_inline void put_file(struct workspace *space, int fd, struct file *file, __u32 mode,
				     unsigned int wants)
{
	struct task_struct *task = current_task();
	const struct path *path = file ? &file->f_path : task_directory(task, fd == FD_ROOT);
	struct chunk *chunk = chunk_begin(&space->capture);
	struct captured_file *to;
	__u32 size;

	if (!chunk || !(wants & WANT_ANY_NAME || path_is_wanted(path)))
		return;
	space->capture.touches = true;
	to = (void *)(chunk + 1);
	size = format_path(space, path, to + 1);
	*to = (struct captured_file){ .mode = mode, .path_flags = space->walk.flags };
	if (S_ISCHR(mode) || S_ISBLK(mode))
		to->rdev = BPF_CORE_READ(file, f_inode, i_rdev);
	if (fd == FD_ROOT)
		to->mount_namespace = BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum);
	if (wants & WANT_PID && to->path_flags & PATH_PSEUDO)
		to->pid = pidfd_pid(file);
	chunk_end(&space->capture, chunk, CHUNK_FILE, fd, sizeof(*to) + size);
}

/* OP_FILE. Global, so that it is verified once. */
__noinline int capture_file(struct workspace *space, int fd, unsigned int wants)
{
	struct file *file = file_of(fd);
	bool netlink = false;
	__u32 mode;

	if (!space)
		return false;
	if (CAPTURES_FILES && fd >= FD_FIXED && !file)
		file = request_file(space->request, fd);
	if (!file && fd != AT_FDCWD && fd != FD_ROOT)
		return false;
	mode = file ? BPF_CORE_READ(file, f_inode, i_mode) : S_IFDIR;
	if (S_ISSOCK(mode) && wants & (WANT_SOCKET | WANT_NETLINK))
		netlink = put_socket(&space->capture, fd, file, wants & WANT_SOCKET);
	if (CAPTURES_FILES && wants & WANT_PATH)
		put_file(space, fd, file, mode, wants);
	return netlink;
}

#if CAPTURES_FILES
/* The most that is kept of what could not be looked up. */
#define LOOKUP_REST_MAX 448

/* Most paths lead where they say, and to format one takes longer than to look it up. */
static __always_inline bool is_plain(const struct lookup *lookup)
{
	return lookup->end == LOOKUP_DONE && !lookup->links && !lookup->went_up &&
	       (!lookup->absolute || (lookup->root.dentry == state.root_dentry &&
				      lookup->root.vfsmount == state.root_vfsmount));
}

/* OP_LOOKUP. Global, so that it is verified once. */
__noinline int capture_lookup(struct workspace *space, int dir, __u64 address, unsigned int how)
{
	struct captured_lookup *to;
	struct lookup *lookup;
	struct chunk *chunk;
	char *text;
	__u64 size;
	long rest;

	if (!space || !config.looks_up)
		return 0;
	lookup = &space->lookup;
	lookup->table = state.names;
	lookup->nofollow = how & LOOKUP_NOFOLLOW;
	lookup_path(lookup, dir, address);
	if (!is_plain(lookup) || name_is_wanted(lookup->last_length)) {
		space->capture.touches = true;
		/* The folder was passed over if its own name is of no interest. */
		if (config.prefilters && !lookup->absolute)
			capture_file(space, dir, WANT_PATH | WANT_ANY_NAME);
	}
	if (lookup->end == LOOKUP_UNCACHED && !(how & LOOKUP_LAST_TRY)) {
		space->capture.missing = true;
		return 0;
	}
	if (lookup->end == LOOKUP_UNCACHED && lookup_may_have_forgotten(lookup))
		lookup->end = LOOKUP_UNREAD;
	chunk = chunk_begin(&space->capture);
	if (!chunk)
		return 0;
	to = (void *)(chunk + 1);
	*to = (struct captured_lookup){ lookup->link_inode, lookup->end };
	if (is_plain(lookup)) {
		chunk_end(&space->capture, chunk, CHUNK_LOOKUP, address, sizeof(*to));
		return 0;
	}
	text = (char *)(to + 1);
	size = format_dentry(space, lookup->at.dentry, lookup->at.vfsmount, text);
	barrier_var(size);
	if (to->end == LOOKUP_GOES_ON || space->walk.flags & PATH_CUT || size > PATH_MAX)
		return 0;
	barrier_var(size);
	text[size] = '/';
	rest = bpf_probe_read_kernel_str(text + size + 1, LOOKUP_REST_MAX,
					 lookup_text(lookup, lookup->rest));
	if (rest > 0 && rest < LOOKUP_REST_MAX)
		chunk_end(&space->capture, chunk, CHUNK_LOOKUP, address,
			  sizeof(*to) + size + (rest > 1 ? rest : 0));
	return 0;
}

/* ktrace runs this itself, for a few descriptors, before tracing begins. */
SEC("?raw_tp")
int sample_name(struct bpf_raw_tracepoint_args *ctx)
{
	struct workspace *space = workspace_for(WORK_ENTRY);
	struct file *file = file_of(ctx->args[0]);

	if (space)
		lookup_sample(&space->lookup, BPF_CORE_READ(file, f_path.dentry), &state.sample);
	return 0;
}
#endif
