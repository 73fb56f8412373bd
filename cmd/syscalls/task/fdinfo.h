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

struct fdinfo_socket {
	uint64_t inode;	   /* 0 if the descriptor is not a socket */
	char protocol[32]; /* the name of the kernel's struct proto: "TCP", "UNIX-STREAM" */
	int family;	   /* which member below is valid; AF_UNSPEC if the endpoints are unknown */
	bool settled;	   /* they cannot change, so sock_diag need not be asked again */
	union {
		struct {
			uint8_t local[16], remote[16];
			uint16_t local_port, remote_port; /* in host order */
		} inet;
		struct {
			uint64_t peer;	       /* its inode, or 0 */
			unsigned int name_len; /* an abstract name starts with a zero byte */
			char name[108];
		} local;
		struct {
			unsigned int protocol;
			uint32_t port;
		} netlink;
	};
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
	struct fdinfo_socket socket;
};

/* Remembers sockets' endpoints, and holds the path that fdinfo_read() returned last. */
struct fdinfo_cache;

struct fdinfo_cache *fdinfo_cache_new(void);
void fdinfo_cache_free(struct fdinfo_cache *cache);
DEFINE_CLEANUP(struct fdinfo_cache *, fdinfo_cache_free);

/*
 * Describe descriptor `fd` of task `tid`, which may be AT_FDCWD or FD_ROOT. The path
 * is always read, the rest as `details` asks. False if there is no such descriptor.
 */
bool fdinfo_read(struct fdinfo_cache *cache, pid_t tid, int fd, unsigned int details,
		 struct fdinfo *info);

/* Note its endpoints. A TCP or Unix socket whose connection has ended gets those that it had. */
void fdinfo_remember_socket(struct fdinfo_cache *cache, struct fdinfo_socket *socket);
