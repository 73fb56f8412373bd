/* Whether a call has really failed, and on what: a file, an address, a descriptor or nothing. */
#pragma once

#include "cmd/syscalls/event.h"

enum subject_kind {
	SUBJECT_NONE, /* the text is the call's name */
	SUBJECT_PATH,
	SUBJECT_ADDRESS,
	SUBJECT_FD,   /* the text is what it refers to; empty if it is not open */
	SUBJECT_PAIR, /* two, of which either may be at fault: their descriptions, with a NUL
			 between */
};

struct subject {
	enum subject_kind kind;
	int fd;
	uint32_t mounts; /* the mount namespace, in which alone a path means one file */
	struct strbuf text;
};

/* Those of a task's present call. Zero is empty. */
struct subjects {
	struct subject list[2];
	size_t count;
};

/* The addresses that sockets were connected to, by the low bits of the inode. Zero is empty. */
struct peers {
	struct peer {
		uint64_t inode;
		enum subject_kind kind;
		char *text;
	} slots[1 << 14];
};

void subjects_deinit(struct subjects *subjects);
void peers_deinit(struct peers *peers);

/* What a socket was seen to be connected to, or NULL. */
const struct peer *peers_find(struct peers *peers, const struct fdinfo *info);

/* At entry: the paths or the address that the call names. */
void subjects_enter(struct subjects *subjects, struct peers *peers, const struct sys_regs *regs);
/*
 * At exit. Returns the errno of a real failure, which then has one subject; 0 for a success; and -1
 * for an error that only answers a question or asks for another try. `call` is set to the name of
 * the call that failed, which for SO_ERROR is not this one. `view` knows the descriptors.
 */
int subjects_exit(struct subjects *subjects, struct peers *peers, const struct sys_regs *regs,
		  struct sys_view *view, const char **call);
/* Make a pair of two subjects. */
void subjects_join(struct subjects *subjects);

/* As the table shows it. The caller frees it. */
char *subject_describe(enum subject_kind kind, int fd, const char *text);
