/* Sizes that the kernel fixes. */
#pragma once

/* A task's name, with its terminator. */
#define COMM_SIZE 16
/* As many as it can be built for. */
#define CPUS_MAX 8192
/* Of its own dev_t. */
#define KERNEL_MINOR_BITS 20
