/* Rows that core/syscalls/families is about to define. */
#include "core/syscalls/decode/types.h"

const struct type t_sock_fprog, t_seccomp_fprog;
SYSCALL(socket, 0, r_int, (arg1, t_hex_long));
SYSCALL(socketpair, 0, r_int, (arg1, t_hex_long));
SYSCALL(bind, 0, r_int, (arg1, t_hex_long));
SYSCALL(listen, 0, r_int, (arg1, t_hex_long));
SYSCALL(connect, 0, r_int, (arg1, t_hex_long));
SYSCALL(accept, 0, r_int, (arg1, t_hex_long));
SYSCALL(accept4, 0, r_int, (arg1, t_hex_long));
SYSCALL(getsockname, 0, r_int, (arg1, t_hex_long));
SYSCALL(getpeername, 0, r_int, (arg1, t_hex_long));
SYSCALL(send, 0, r_int, (arg1, t_hex_long));
SYSCALL(recv, 0, r_int, (arg1, t_hex_long));
SYSCALL(sendto, 0, r_int, (arg1, t_hex_long));
SYSCALL(recvfrom, 0, r_int, (arg1, t_hex_long));
SYSCALL(sendmsg, 0, r_int, (arg1, t_hex_long));
SYSCALL(recvmsg, 0, r_int, (arg1, t_hex_long));
SYSCALL(sendmmsg, 0, r_int, (arg1, t_hex_long));
SYSCALL(recvmmsg, 0, r_int, (arg1, t_hex_long));
SYSCALL(recvmmsg_time64, 0, r_int, (arg1, t_hex_long));
SYSCALL(shutdown, 0, r_int, (arg1, t_hex_long));
SYSCALL(getsockopt, 0, r_int, (arg1, t_hex_long));
SYSCALL(setsockopt, 0, r_int, (arg1, t_hex_long));
SYSCALL(ioctl, 0, r_int, (arg1, t_hex_long));
SYSCALL(bpf, 0, r_int, (arg1, t_hex_long));
SYSCALL(io_uring_setup, 0, r_int, (arg1, t_hex_long));
SYSCALL(io_uring_enter, 0, r_int, (arg1, t_hex_long));
SYSCALL(io_uring_register, 0, r_int, (arg1, t_hex_long));
SYSCALL(perf_event_open, 0, r_int, (arg1, t_hex_long));
SYSCALL(keyctl, 0, r_int, (arg1, t_hex_long));
SYSCALL(add_key, 0, r_int, (arg1, t_hex_long));
SYSCALL(request_key, 0, r_int, (arg1, t_hex_long));
SYSCALL(quotactl, 0, r_int, (arg1, t_hex_long));
SYSCALL(quotactl_fd, 0, r_int, (arg1, t_hex_long));
SYSCALL(ptrace, 0, r_int, (arg1, t_hex_long));
SYSCALL(seccomp, 0, r_int, (arg1, t_hex_long));
