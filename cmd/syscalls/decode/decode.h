/*
 * The decoder: from a call's registers and its task's memory to strace's text or to JSON. This is
 * all that its users include.
 *
 *			text			JSON
 *	decode_enter	read(3, 		{"fd":3
 *	decode_exit	"abc", 10)		,"buf":"abc","count":10}
 *	decode_result	= 3			,"ret":3,"errno":null
 */
#pragma once

#include "cmd/syscalls/decode/codes.h"
#include "cmd/syscalls/decode/decoder.h"

/*
 * Once, at entry: set `call`, cut compat registers to 32 bits, see through socketcall and ipc,
 * and fetch arguments that are passed in memory.
 */
void sys_regs_resolve(struct sys_regs *regs);
/* The errno of a call that has returned, restart codes included; 0 after a success. */
int sys_regs_error(const struct sys_regs *regs);

/* At exit: the data that the call has read, written or copied. */
uint64_t sys_regs_bytes(const struct sys_regs *regs);

void sys_regs_arguments(const struct sys_regs *regs, struct arguments *arguments);

/* A file that a call names. */
struct file_ref {
	int fd;		  /* the descriptor; with a path, its directory or AT_FDCWD */
	const char *path; /* NULL for a bare descriptor */
	bool nofollow;	  /* the call is one that never follows a last symlink */
	uint64_t address; /* of the path */
};

/*
 * At entry, for -P: visit each descriptor and path of the call, those in poll's and select's sets
 * too, until `visit` returns true. Returns whether it did.
 */
bool sys_regs_files(const struct sys_regs *regs, bool (*visit)(const struct file_ref *, void *),
		    void *context);

void decoder_deinit(struct decoder *d);

/* Each appends to `out`, which need not be the same buffer each time. */
void decode_enter(struct decoder *d, const struct sys_regs *regs, struct strbuf *out);
void decode_exit(struct decoder *d, const struct sys_regs *regs, struct strbuf *out);
/* After decode_exit(). In JSON a note such as poll's ready descriptors adds "detail". */
void decode_result(struct decoder *d, const struct sys_regs *regs, struct strbuf *out);
/*
 * In place of decode_exit(), for a call that will not return: ")", after " <unfinished ...>" if
 * arguments were still to come. The caller adds "= ?".
 */
void decode_abandon(struct decoder *d, struct strbuf *out);
/* At exit, for -e read= and write=: lines of hex for a call with CALL_READS or CALL_WRITES. */
void decode_dump(struct decoder *d, const struct sys_regs *regs, struct strbuf *out);

/* "read", or "syscall_0x1f4" in `buf`. */
const char *sys_regs_name(const struct sys_regs *regs, char buf[32]);

/* The native siginfo that task `tid` got, as {si_signo=...} or in JSON. `view` may be NULL. */
#define SIGINFO_SIZE 128
#define SIGINFO_PID_AT(abi) ((abi) == ABI_COMPAT ? 12 : 16)
void decode_siginfo(const struct decode_options *options, struct sys_view *view, int tid,
		    const void *siginfo, struct strbuf *out);

/* The inside of a string literal. With `angles`, < and > are escaped too. */
void quote_inside(struct strbuf *out, const void *data, size_t size, enum hex_style style,
		  bool angles);
/* 127.0.0.1:80 or [::1]:80. */
void quote_endpoint(struct strbuf *out, int family, const uint8_t *address, uint16_t port);
/* A task's name as -Y adds it to its id: <bash>. */
void quote_comm(struct strbuf *out, const char *comm, enum hex_style style);
