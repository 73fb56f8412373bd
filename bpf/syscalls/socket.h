/* A socket and its endpoints, as BPF captures them and as sock_diag gives them. */
#pragma once

#include <linux/types.h>

struct socket_info {
	__u64 inode;	   /* 0 if the descriptor is not a socket */
	char protocol[32]; /* the name of the kernel's struct proto: "TCP", "UNIX-STREAM" */
	__u32 family;	   /* which member below is valid; AF_UNSPEC if the endpoints are unknown */
	__u8 settled;	   /* they cannot change, so sock_diag need not be asked again */
	union {
		struct {
			__u8 local[16], remote[16];
			__u16 local_port, remote_port; /* in host order */
		} inet;
		struct {
			__u64 peer;	/* its inode, or 0 */
			__u32 name_len; /* an abstract name starts with a zero byte */
			char name[108];
		} local;
		struct {
			__u32 protocol, port;
		} netlink;
	};
};
