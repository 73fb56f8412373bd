/* The arguments of ioctl requests: a switch on the request for each kind of file. */
#pragma once

#include "cmd/syscalls/table/families/families.h"

#include <linux/ioctl.h>

#define REQUESTS(otherwise, ...) SWITCH(ARG32(1), otherwise, __VA_ARGS__)

/* For a request whose number holds the size of a long or a pointer. */
#define ONLY_64 .abis = 1 << ABI_NATIVE
#define ONLY_32 .abis = 1 << ABI_COMPAT
#define SIZED(request, size) (((request) & ~IOCSIZE_MASK) | (size) << IOCSIZE_SHIFT)
#define BY_WORD(request, type) (request, type, ONLY_64), (SIZED(request, 4), type, ONLY_32)

extern const struct type t_ioctl_unknown;
extern const struct type t_get_int, t_set_int, t_get_uint, t_get_u64, t_set_u64;

extern const struct type t_ioctl_terminal, t_ioctl_console, t_ioctl_keymap;
extern const struct type t_ioctl_socket;
extern const struct type t_ioctl_file;
extern const struct type t_ioctl_block, t_ioctl_loop, t_ioctl_scsi, t_ioctl_disk;
extern const struct type t_ioctl_perf, t_ioctl_seccomp;
extern const struct type t_ioctl_btrfs, t_ioctl_dm, t_ioctl_kvm, t_ioctl_input, t_ioctl_gpio,
	t_ioctl_video;
extern const struct type t_ioctl_flash, t_ioctl_clock, t_ioctl_ptp, t_ioctl_infrared, t_ioctl_nbd;
extern const struct type t_ioctl_other;
extern const struct type t_ioctl_kvm_arch; /* from ARCH/kvm.c */
