/*
 * What a descriptor refers to, for -y and -yy, for path filters, and for the decoders that
 * depend on it: netlink by protocol, ioctl by device.
 *
 * decode/descriptors.c prints it. fdinfo_read() asks /proc and sock_diag about a stopped
 * task. An engine that captured the facts in the kernel fills in struct fdinfo itself, and passes
 * each socket through fdinfo_remember_socket().
 */
#pragma once

#include "bpf/lib/dentry.h"
#include "bpf/syscalls/socket.h"
#include "core/base/strbuf.h"

#include <limits.h>
#include <sys/types.h>

/* The words of --decode-fds: -y is FDINFO_PATH and -yy is FDINFO_ALL. */
enum fdinfo_detail {
	FDINFO_PATH = 1 << 0,
	FDINFO_SOCKET = 1 << 1,
	FDINFO_DEV = 1 << 2,
	FDINFO_PIDFD = 1 << 3,
	FDINFO_ALL = (1 << 4) - 1,
	/* Alone: as FDINFO_SOCKET for a netlink socket, and a quick no for anything else. */
	FDINFO_NETLINK = 1 << 4,
	FDINFO_EVENTFD = 1 << 5,
	FDINFO_SIGNALFD = 1 << 6,
};

struct fdinfo {
	const char *path; /* as /proc/PID/fd shows it, without " (deleted)"; terminated */
	size_t path_len;
	bool deleted;
	mode_t mode; /* only the type matters, and only for devices; else it may be 0 */
	dev_t rdev;  /* as makedev() makes it */
	pid_t pid;   /* the process of a pidfd, or 0 */
	uint32_t mount_namespace;     /* of FD_ROOT */
	bool is_eventfd, is_signalfd; /* set only if their details were asked for */
	struct {
		uint64_t count;
		int id, semaphore; /* the last is -1 before Linux 6.5 */
	} eventfd;
	uint64_t signalfd_mask;
	struct socket_info socket;
};

/* Remembers sockets' endpoints, and holds the path that fdinfo_read() returned last. */
struct fdinfo_cache {
	struct socket_info sockets[1024]; /* by the low bits of the inode */
	char path[PATH_MAX + sizeof(" (deleted)")];
};

/*
 * Describe descriptor `fd` of task `tid`, which may be AT_FDCWD or FD_ROOT. The path
 * is always read, the rest as `details` asks. False if there is no such descriptor.
 */
bool fdinfo_read(struct fdinfo_cache *cache, pid_t tid, int fd, unsigned int details,
		 struct fdinfo *info);

/* Note its endpoints. A TCP or Unix socket whose connection has ended gets those that it had. */
void fdinfo_remember_socket(struct fdinfo_cache *cache, struct socket_info *socket);
