/* The compressed kernel that distributions install as /boot/vmlinuz. */
#pragma once

#include <stddef.h>

/*
 * Returns a descriptor for the ELF file inside. Failures are logged under the name `path`, but for
 * -ENOEXEC, which means that `data` is no such file.
 */
int vmlinuz_unpack(const void *data, size_t size, const char *path);
