/* Asking the kernel for a socket's endpoints, through NETLINK_SOCK_DIAG. */
#pragma once

#include "cmd/syscalls/task/fdinfo.h"

/* Whether sockdiag_query() can know about sockets of this protocol. */
bool sockdiag_knows(const char *protocol);

/*
 * Fill in the endpoints of task `tid`'s `socket`, given its inode and protocol, if the kernel lists
 * it. It is found sooner if it is still as it was `before`, which may be NULL.
 */
void sockdiag_query(struct fdinfo_socket *socket, pid_t tid, const struct fdinfo_socket *before);
