/*
 * Where decoded values go: strace's text or JSON, from the same calls.
 *
 *	put_open(d, GROUP_STRUCT);
 *	put_fd(member(d, "fd"), fd);
 *	put_flags(member(d, "events"), &poll_events, events);
 *	put_close(d);
 *
 * In JSON a member that was cut short is followed by KEY_truncated, and one that the call changed
 * by KEY_out.
 */
#pragma once

#include "cmd/syscalls/decode/decoder.h"

#include <errno.h>

enum group {
	/* Objects in JSON. */
	GROUP_STRUCT, /* {a=1, b=2} */
	GROUP_CALL,   /* (1, 2): put_raw() the macro's name first */
	GROUP_LIST,   /* [1, 2] */
	GROUP_BARE,   /* 1, 2 */
	GROUP_NOTE,   /* after a return value: " (1, 2)", or nothing if it stays empty */
	/* Arrays in JSON. */
	GROUP_ARRAY, /* [1, 2] */
	GROUP_SET,   /* [1 2] */
	GROUP_FLAGS, /* A|B; flags inside it join it */
	/* Others. */
	GROUP_REF,     /* [1]: what a pointer leads to. JSON has the value alone */
	GROUP_TEXT,    /* whatever is put inside, run together; one string in JSON */
	GROUP_COMMENT, /* the same in a C comment, after a value; not in JSON */
};

void put_open(struct decoder *d, enum group group);
void put_close(struct decoder *d);

/* Start a member of an object; `key` is a literal. Returns `d`. */
struct decoder *member(struct decoder *d, const char *key);
/* The same, with "key=" in the text even where the group shows no keys. */
struct decoder *labelled(struct decoder *d, const char *key);
/* The same, with a key that only JSON shows. */
struct decoder *unlabelled(struct decoder *d, const char *key);
/* Start an element of an array. Values do so themselves; put_raw() does not. */
struct decoder *element(struct decoder *d);
/* " => ", between a member's value at entry and at exit. */
struct decoder *put_arrow(struct decoder *d);
/* The arrow and the new value, if the member's number has changed. */
void put_change(struct decoder *d, uint64_t before, uint64_t after);
/* "...", in place of the rest of the group. */
void put_more(struct decoder *d);
/* The rest of an array cannot be read from `addr` on. */
void put_more_unread(struct decoder *d, uint64_t addr, int err);

/* Values */

void put_int(struct decoder *d, int64_t value);
void put_uint(struct decoder *d, uint64_t value);
void put_hex(struct decoder *d, uint64_t value);		     /* %#x */
void put_mask(struct decoder *d, uint64_t mask, unsigned int width); /* %#0*x */
void put_octal(struct decoder *d, uint64_t value);		     /* %#03o */
void put_number(struct decoder *d, enum format format, uint64_t value);
void put_addr(struct decoder *d, uint64_t addr);
/* A pointer whose target is not shown. `err` is what decode_read() gave, or 0. */
void put_unread(struct decoder *d, uint64_t addr, int err);
/* A literal that is no constant's name; a string in JSON. */
void put_word(struct decoder *d, const char *word);

enum quote_flag {
	QUOTE_CUT = 1 << 0, /* there was more: "..." follows */
	QUOTE_HEX = 1 << 1, /* every byte as \xNN */
};

/* Exactly these bytes, quoted. */
void put_quoted(struct decoder *d, const void *data, size_t size, unsigned int flags);
/* The same, cut to -s. */
void put_bytes(struct decoder *d, const void *data, size_t size, unsigned int flags);
/* A character constant, as 'a' or '\n'; a number in JSON. */
void put_char(struct decoder *d, uint64_t c);
/* A `char name[size]`: up to its NUL, and marked as cut if it has none. */
void put_chars(struct decoder *d, const void *data, size_t size);

/* Constants. These follow -X. */

/* `name`, which may be NULL, for a value that is otherwise shown in hex or in decimal. */
void put_name(struct decoder *d, const char *name, uint64_t value);
void put_name_decimal(struct decoder *d, const char *name, int64_t value);
void put_enum(struct decoder *d, const struct names *names, uint64_t value);
/* 0x1 followed by its name in a comment, even without -X verbose. */
void put_explained(struct decoder *d, const struct names *names, uint64_t value);
/* A constant that has no name; `unknown` is the comment on it, or NULL. */
void put_unnamed(struct decoder *d, const char *unknown, uint64_t value);
void put_flags(struct decoder *d, const struct names *names, uint64_t value);
/* An enum in `mask` and flags in the other bits, which -X verbose explains separately. */
void put_enum_and_flags(struct decoder *d, const struct names *kinds, uint64_t mask,
			const struct names *flags, uint64_t value);
/*
 * For a value that is spelled in several parts, which -X verbose puts in one comment. Returns
 * false if the number was all that is wanted; otherwise put the parts into the `group` that has
 * been opened (GROUP_FLAGS or GROUP_TEXT), then put_close().
 */
bool put_symbolic(struct decoder *d, enum group group, uint64_t value, enum format format);

/* Values with a meaning. */

enum pid_kind {
	PID_PROCESS,
	PID_THREAD,
	PID_GROUP,
	PID_SESSION,
};

void put_fd(struct decoder *d, int fd);
/* Another process's descriptor, of which the caller's `fd` is a copy. */
void put_foreign_fd(struct decoder *d, int number, int fd);
void put_dirfd(struct decoder *d, int fd);
void put_pid(struct decoder *d, enum pid_kind kind, int pid);
void put_signal(struct decoder *d, int signal);
void put_errno(struct decoder *d, uint64_t error); /* ENOENT for 2 */
/* A system call's number, as __NR_close if the AUDIT_ARCH_ `arch` is the caller's own. */
void put_syscall_number(struct decoder *d, uint32_t arch, uint64_t nr);
/* The numbers of the bits that are set, as [0 1 3]; then "..." if there are `more`. */
void put_cpus(struct decoder *d, const void *set, size_t size, bool more);
/* Clock ticks, with the seconds that they make. */
void put_ticks(struct decoder *d, uint64_t ticks);

/* Notes, after a return value. */

/* Start the member of a note that reads "left {tv_sec=1, tv_nsec=0}" or the like. */
struct decoder *note_part(struct decoder *d, const char *key);
/* A note of one word, unless that is NULL. */
void put_note_word(struct decoder *d, const char *key, const char *word);
/* Notes for a struct result with `names`: the name of the result, if it has one, as `key`. */
void note_name(struct decoder *d);
/* The flags that were returned. A `key` comes before them, and leaves out the "???" comment. */
void note_flags(struct decoder *d);
/* The same by name alone, and not at all under -X raw. */
void note_names(struct decoder *d);

/* Text only: JSON leaves these out, except inside a GROUP_TEXT. */

void put_raw(struct decoder *d, const char *text);
/* Slow: not for what programs do all the time. */
void put_rawf(struct decoder *d, const char *format, ...) __attribute__((format(printf, 2, 3)));
void put_comment(struct decoder *d, const char *text);
/* Seconds since 1970 as a date in a comment, with `digits` of fraction. Nothing for zero. */
void put_date(struct decoder *d, int64_t seconds, uint64_t fraction, unsigned int digits);
/* The same in brackets, after a return value. */
void put_date_note(struct decoder *d, int64_t seconds);

/* For the decoder's own files, not for hooks. */

/* Start at depth 0, in the list of a call's arguments or, as GROUP_TEXT, nowhere. */
void sink_start(struct decoder *d, struct strbuf *out, enum group group);
/* What is put next follows members that the caller wrote itself. */
void sink_follow(struct decoder *d);
/* Finish the members at depth 0, closing any group that a hook has left open. */
void sink_finish(struct decoder *d);
/* Whatever must precede a value. Returns the buffer to append it to. */
struct strbuf *sink_value(struct decoder *d);
/* For JSON: the value that was put last is incomplete. */
void sink_mark_cut(struct decoder *d);
