/* Asking the kernel for a socket's endpoints, through NETLINK_SOCK_DIAG. */
#pragma once

#include "bpf/syscalls/socket.h"

#include <stdbool.h>
#include <sys/types.h>

/* Whether sockdiag_query() can know about sockets of this protocol. */
bool sockdiag_knows(const char *protocol);

/*
 * Fill in the endpoints of task `tid`'s `socket`, given its inode and protocol, if the kernel lists
 * it. It is found sooner if it is still as it was `before`, which may be NULL.
 */
void sockdiag_query(struct socket_info *socket, pid_t tid, const struct socket_info *before);
