/* The compressed kernel inside a file that a machine boots. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Where the payload is said to lie. Its last word is the unpacked size. */
struct vmlinuz {
	uint64_t start, length;
};

static inline uint32_t le32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

/*
 * A descriptor for the unpacked kernel. Failures are logged under the name `path`, but for
 * -ENOEXEC, which means that `data` is no such file.
 */
int vmlinuz_unpack(const void *data, size_t size, const char *path);
