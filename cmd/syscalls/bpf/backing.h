/* Reading a page that the task has never touched from the file that it maps there. */
#pragma once

#include "bpf/syscalls/syscalls.h"

#include <stdint.h>
#include <sys/types.h>

/* For a CHUNK_BACKING that covers `addr`. -ENODATA unless the file cannot have changed since. */
ssize_t backing_read(const struct chunk *chunk, uint64_t addr, void *buf, size_t size);
