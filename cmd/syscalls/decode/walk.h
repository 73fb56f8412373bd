/* For `show` hooks: reading the task's memory, and handing parts back to the schema. */
#pragma once

#include "cmd/syscalls/decode/codes.h"
#include "cmd/syscalls/decode/layouts.h"
#include "cmd/syscalls/decode/sink.h"

#include <string.h>

struct fdinfo;

/* All `size` bytes, or -EFAULT, or -ENODATA if they were not captured. */
int decode_read(struct decoder *d, uint64_t addr, void *buf, size_t size);
/* As many of them as can be read. `*err` says why there are no more, or is 0. */
size_t decode_read_some(struct decoder *d, uint64_t addr, void *buf, size_t size, int *err);
/* decode_read() from the target of a DIR_UPDATE parameter, as it was at entry. */
int decode_before(struct decoder *d, uint64_t addr, void *buf, size_t size);
/* At entry: keep `size` bytes for decode_before(). */
void keep_before(struct decoder *d, uint64_t addr, size_t size);
/*
 * Read a structure in order to show it. If it is NULL or unreadable, or the call has failed, or
 * -e verbose= leaves it out, put the address instead and return false.
 */
bool decode_fetch(struct decoder *d, uint64_t addr, void *buf, size_t size);
/* The same, but also after a failure: for what the call was given. */
bool decode_fetch_always(struct decoder *d, uint64_t addr, void *buf, size_t size);

/* What the engine knows of a descriptor; `details` are enum fdinfo_detail. */
bool decode_describe_fd(struct decoder *d, int fd, unsigned int details, struct fdinfo *info);

/* Whether `pid`, as the caller numbers tasks, is known to be the caller itself. */
bool decode_is_caller(struct decoder *d, int pid);

/* An unsigned number of 1, 2, 4 or 8 bytes, at any alignment. */
uint64_t load_uint(const void *data, size_t size);
int64_t load_int(const void *data, size_t size);
bool all_zero(const void *data, size_t size);

/* Members of `struct tag_64` or `struct tag_32` at `data`, by the ABI of the call. */
#define BY_ABI(d, wide, narrow) ((d)->regs->abi == ABI_COMPAT ? (narrow) : (wide))
#define ABI_SIZE(d, tag) LAYOUT_SIZE((d)->regs->abi, tag)
#define ABI_AT(d, tag, data, member) \
	((const char *)(data) + LAYOUT_OFFSET((d)->regs->abi, tag, member))
#define ABI_MEMBER_SIZE(d, tag, member) \
	BY_ABI(d, sizeof(((struct tag##_64 *)0)->member), sizeof(((struct tag##_32 *)0)->member))
#define ABI_UINT(d, tag, data, member) \
	load_uint(ABI_AT(d, tag, data, member), ABI_MEMBER_SIZE(d, tag, member))
#define ABI_INT(d, tag, data, member) \
	load_int(ABI_AT(d, tag, data, member), ABI_MEMBER_SIZE(d, tag, member))

static inline unsigned int decode_word(const struct decoder *d)
{
	return abi_word(d->regs->abi);
}

/* The style that -X asks for, where JSON has only one. */
static inline enum const_style decode_style(const struct decoder *d)
{
	return d->json ? CONST_ABBREV : d->constants;
}

/* Whether -v applies to this call. */
static inline bool decode_full(const struct decoder *d)
{
	return d->regs->show & SHOW_FULL;
}

/* Whether -e verbose= leaves this call out. */
static inline bool decode_terse(const struct decoder *d)
{
	return d->regs->show & SHOW_TERSE;
}

/* Whether an array has had as many elements as -s allows. */
static inline bool decode_enough(const struct decoder *d, uint64_t shown)
{
	return !decode_full(d) && shown >= d->options->string_limit;
}

/* A value of a type that fits a register. */
void put_value(struct decoder *d, const struct type *type, uint64_t value);
/* Any type, from `size` bytes that have been read. A structure shows the members that fit. */
void put_data(struct decoder *d, const struct type *type, const void *data, size_t size);
/* A structure's members, into a group that is already open. Its show_data hook is not called. */
void put_fields(struct decoder *d, const struct type *type, const void *data, size_t size);
/* As many `of` as fit `size` bytes, cut to -s. With `index`, as [[NAME]=1, [OTHER]=2]. */
void put_elements(struct decoder *d, const struct type *of, const void *data, size_t size,
		  const struct names *index);
/* One of them, which is number `at`. */
void put_element(struct decoder *d, const struct type *of, const void *data,
		 const struct names *index, size_t at);
/*
 * What `addr` points to, whether or not the call failed; or the address, and false. An array that
 * runs into unmapped memory gives false too.
 */
bool put_target(struct decoder *d, const struct type *target, uint64_t addr);

/* The same for lengths that a hook has worked out. `flags` are enum type_flag. */
void put_buffer_at(struct decoder *d, uint64_t addr, uint64_t size, unsigned int flags);
void put_string_at(struct decoder *d, uint64_t addr, uint64_t max, unsigned int flags);
void put_array_at(struct decoder *d, const struct type *of, uint64_t addr, uint64_t count);
/* Data is shown up to `total` bytes in all, by `show` if that is not NULL. */
void put_iovec_at(struct decoder *d, uint64_t addr, uint64_t count, uint64_t total,
		  void (*show)(struct decoder *d, uint64_t addr, uint64_t size));

/*
 * A pointer to a structure that the kernel completes: its GIVEN members are shown at entry, and
 * after a success its FILLED ones, inside the same braces.
 */
#define COMPLETED(structure) INOUT(structure, .show = show_completed)
#define GIVEN(name, type, ...) (name, type, .when = IF_ENTERING __VA_OPT__(|) __VA_ARGS__)
#define FILLED(name, type, ...) (name, type, .when = IF_EXITING __VA_OPT__(|) __VA_ARGS__)
void show_completed(struct decoder *d, uint64_t addr);

/* For the decoder's own files, not for hooks. */

/* The length of the string at `addr`; `size` if it is that long or longer; or a negative errno. */
long read_string(struct mem *mem, uint64_t addr, char *buf, size_t size);

/* How many bytes of `type` lie behind a pointer, by its length; 0 if a terminator decides. */
uint64_t type_extent(struct decoder *d, const struct type *type);
/* The case that a switch takes for this value of its selector, or NULL. */
const struct choice *switch_find(const struct type *type, enum abi abi, uint64_t selector);

bool flags_have_name(const struct names *names, uint64_t value);

static inline uint64_t low_bytes(uint64_t value, unsigned int size)
{
	return size >= 8 ? value : value & ((1ULL << size * 8) - 1);
}
