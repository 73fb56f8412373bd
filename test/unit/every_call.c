/*
 * every_call SEED ROUNDS WILDNESS [NAME... | !NAME...]: make the calls of each ABI with
 * invented arguments, for a tracer to show. The same seed gives the same calls.
 *
 * None of them runs. A seccomp filter hands every call to a second process, which only supplies the
 * invented result; if that process dies they fail with ENOSYS.
 */
#include "test/unit/invent.h"

#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* The one call that the filter lets through is exit_group with this as its last argument. */
#define PASSWORD 0x600dbeef

struct shared {
	volatile int listener;
	volatile int64_t ret;
};

static _Noreturn void answer_calls(struct shared *shared)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (!shared->listener)
		usleep(100);
	for (;;) {
		struct seccomp_notif call = {};

		if (ioctl(shared->listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;

		ioctl(shared->listener, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){ .id = call.id, .val = shared->ret });
	}
}

static void intercept_calls(struct shared *shared)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[5])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PASSWORD, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	long child = syscall(SYS_clone, CLONE_FILES, NULL, NULL, NULL, 0), listener;

	if (!child)
		answer_calls(shared);
	if (child < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		err(1, "cannot prepare the filter");
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			   &(struct sock_fprog){ ARRAY_SIZE(code), code });
	if (listener < 0)
		err(1, "cannot install the filter");
	shared->listener = listener;
}

/* The stack pointer is an argument too. */
#ifdef __aarch64__
static void make_call(enum abi abi, uint64_t nr, const uint64_t *args)
{
	__asm__ volatile("mov x8, %[nr]; ldp x0, x1, [%[args]]; ldp x2, x3, [%[args], 16];"
			 "ldp x4, x5, [%[args], 32]; ldr x9, [%[args], 48];"
			 "mov x10, sp; mov sp, x9; svc 0; mov sp, x10"
			 :
			 : [nr] "r"(nr), [args] "r"(args)
			 : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "x9", "x10", "memory");
}
#else
static void call_x86_64(uint64_t nr, const uint64_t *args)
{
	__asm__ volatile("mov 24(%[args]), %%r10; mov 32(%[args]), %%r8; mov 40(%[args]), %%r9;"
			 "mov %%rsp, %%r12; mov 48(%[args]), %%rsp; syscall; mov %%r12, %%rsp"
			 : "+a"(nr)
			 : "D"(args[0]), "S"(args[1]), "d"(args[2]), [args] "b"(args)
			 : "rcx", "r8", "r9", "r10", "r11", "r12", "memory");
}

static void call_i386(uint64_t nr, const uint64_t *args)
{
	__asm__ volatile("mov %%rbp, %%r13; mov %%rsp, %%r12; mov %[args], %%r14;"
			 "mov 40(%%r14), %%rbp; mov 48(%%r14), %%rsp; int $0x80;"
			 "mov %%r12, %%rsp; mov %%r13, %%rbp"
			 : "+a"(nr)
			 : "b"(args[0]), "c"(args[1]), "d"(args[2]), "S"(args[3]),
			   "D"(args[4]), [args] "r"(args)
			 : "r8", "r9", "r10", "r11", "r12", "r13", "r14", "memory");
}

static void make_call(enum abi abi, uint64_t nr, const uint64_t *args)
{
	(abi == ABI_COMPAT ? call_i386 : call_x86_64)(nr, args);
}
#endif

static bool is_wanted(enum abi abi, const struct sys_call *call, char **names)
{
	/* The kernel exempts these two from seccomp, and kills whoever calls the first. */
	if (abi == ABI_NATIVE &&
	    (!strcmp(call->name, "uretprobe") || !strcmp(call->name, "uprobe")))
		return false;
	for (char **name = names; *name; name++)
		if (!strcmp(*name + (**name == '!'), call->name))
			return **name != '!';
	return !*names || **names == '!';
}

static void *map_shared(uint64_t addr, size_t size)
{
	void *map = mmap((void *)addr, size, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS | (addr ? MAP_FIXED_NOREPLACE : 0), -1, 0);

	if (map == MAP_FAILED)
		err(1, "cannot map memory");
	return memset(map, 0, size);
}

int main(int argc, char **argv)
{
	struct invention v = { .bad_pointers = 10, .arena = map_shared(ARENA_BASE, ARENA_SIZE) };
	struct shared *shared = map_shared(0, sizeof(*shared));
	uint64_t seed, rounds;

	if (argc < 4)
		errx(2, "usage: every_call SEED ROUNDS WILDNESS [NAME...]");
	seed = strtoull(argv[1], NULL, 0);
	rounds = strtoull(argv[2], NULL, 0);
	v.wildness = strtoul(argv[3], NULL, 0);
	/* Something for -y to show. */
	if (open("/", O_PATH) < 0 || open("/dev/zero", O_RDONLY) < 0)
		err(1, "cannot open descriptors");
	intercept_calls(shared);

	for (enum abi abi = 0; abi < ABIS_TRACED; abi++) {
		for (unsigned int index = 0; index < SYS_URING_BASE; index++) {
			const struct sys_call *call = sys_call_by_index(abi, index);

			if (!call || !is_wanted(abi, call, argv + 4))
				continue;
			v.seed = seed << 32 | index << 1 | abi;
			for (size_t left = rounds * (count_call_cases(call) + 3) / 4; left;
			     left--) {
				invent_call(&v, abi, call);
				shared->ret = v.regs.ret;
				make_call(abi, v.regs.nr, v.regs.args);
			}
		}
	}
	syscall(SYS_exit_group, 0, 0, 0, 0, 0, PASSWORD);
	abort();
}
