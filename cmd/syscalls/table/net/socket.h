/* The parts of the socket calls that live in files of their own. */
#pragma once

#include "cmd/syscalls/table/net/network.h"

/* sizeof(struct sockaddr_storage): the kernel takes and gives no longer address. */
#define SOCKADDR_MAX 128

/* A socket address of any family, from at least its two bytes of family. */
void put_sockaddr(struct decoder *d, const void *data, size_t size);
/* The same from the task's memory; or the pointer, if it cannot be one. Returns its family. */
int put_sockaddr_at(struct decoder *d, uint64_t addr, int size);
extern const struct type t_sockaddr; /* held in a structure */

/* What is sent or received through the socket in register 0: netlink messages, or else bytes. */
void put_payload_at(struct decoder *d, uint64_t addr, uint64_t size);

/* A msg_control buffer. */
void put_control_at(struct decoder *d, uint64_t addr, uint64_t total);
/* More than the kernel's default limit on one call's control messages. */
#define CONTROL_MAX 131072

/* The value-result length that register `arg` points to: the lesser of entry and exit. */
bool socklen_filled(struct decoder *d, unsigned int arg, int *length);
extern const struct type t_socklen; /* [128 => 16] */

/* A classic BPF program of `count` instructions, which only -v shows. */
void put_filter_at(struct decoder *d, uint64_t addr, uint64_t count);

extern const struct type t_msg_flags, t_ucred, t_socket_instruction;
extern const struct names socket_levels;

void put_socket_option(struct decoder *d, uint32_t level, uint32_t option, bool get);

/* What follows the family, in an address of at least 16 bytes. */
void put_ax25_members(struct decoder *d, const uint8_t *address, size_t size);
