#include "cmd/syscalls/ptrace/seccomp.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define emit(program, ...) vec_push(program, (struct sock_filter)__VA_ARGS__)
#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define VERDICT(stop) \
	BPF_STMT(BPF_RET | BPF_K, (stop) ? SECCOMP_RET_TRACE | SECCOMP_MARK : SECCOMP_RET_ALLOW)

const char *seccomp_lacks(void)
{
	if (!syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &(uint32_t){ SECCOMP_RET_TRACE }))
		return NULL;
	return "seccomp filters are not available. Use a kernel built with CONFIG_SECCOMP_FILTER, "
	       "outside any sandbox that forbids them.";
}

/*
 * One comparison for each run of numbers with the same verdict. The list need not be a tree: the
 * kernel runs it once for each number, and skips it from then on for those that it allows.
 */
static void compile_abi(seccomp_program *program, const struct call_set *calls, enum abi abi)
{
	bool stop = call_set_needs_number(calls, abi, 0);

	emit(program, LOAD(nr));
	for (unsigned int nr = 1; nr <= SYS_NR_LIMIT; nr++) {
		if (call_set_needs_number(calls, abi, nr) == stop)
			continue;
		emit(program, BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, nr, 1, 0));
		emit(program, VERDICT(stop));
		stop = !stop;
	}
	emit(program, VERDICT(stop));
}

void seccomp_compile(seccomp_program *program, const struct call_set *calls)
{
	emit(program, LOAD(arch));
	for (enum abi abi = 0; abi < ABIS_TRACED; abi++) {
		size_t start;

		/* A conditional jump reaches only 255 instructions. */
		emit(program, BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, abi_audit_arch(abi), 1, 0));
		emit(program, BPF_STMT(BPF_JMP | BPF_JA, 0));
		start = program->count;
		compile_abi(program, calls, abi);
		program->items[start - 1].k = program->count - start;
	}
	emit(program, VERDICT(true));
}

static int try_install(const seccomp_program *program)
{
	const struct sock_fprog filter = { program->count, program->items };

	/* The filter is no sandbox, so it must not slow the program with one's mitigations. */
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter))
		return -errno;
	return 0;
}

int seccomp_install(const seccomp_program *program)
{
	int err = try_install(program);

	if (err != -EACCES)
		return err;
	/* Only where it is required: it keeps set-user-ID programs from working. */
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return try_install(program);
}
