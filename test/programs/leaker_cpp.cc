// leaker_cpp SCENE...: as leaker.c, for C++'s operators and for the ways to leave an allocator
// other than by returning. With OWN_MALLOC it has a malloc of its own, which calls a hook.
#include <atomic>
#include <cassert>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <new>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define AT(name, call)                                         \
	extern "C" __attribute__((noinline)) void *at_##name() \
	{                                                      \
		void *volatile block = (call);                 \
		return block;                                  \
	}

static volatile size_t too_much = SIZE_MAX / 4;
static const std::align_val_t wide{ 64 };

#ifdef OWN_MALLOC
extern "C" void *__libc_malloc(size_t size);
extern "C" void *__libc_realloc(void *old, size_t size);
static void *(*volatile next_malloc)(size_t) = __libc_malloc;
static void *(*volatile next_realloc)(void *, size_t) = __libc_realloc;

// Each ends in a jump through a pointer, as do the wrappers that use dlsym(). The headers declare
// that malloc never throws, so it has another name here.
void *own_malloc(size_t size) asm("malloc");
void *own_realloc(void *old, size_t size) asm("realloc");

__attribute__((noipa, optimize("O2", "optimize-sibling-calls"))) void *own_malloc(size_t size)
{
	if (size == too_much)
		std::get_new_handler()();
	return next_malloc(size);
}

__attribute__((noipa, optimize("O2", "optimize-sibling-calls"))) void *own_realloc(void *old,
										   size_t size)
{
	return next_realloc(old, size);
}

AT(refused, own_malloc(too_much))
#else
AT(refused, operator new(too_much))
#endif

AT(new, operator new(201))
AT(new_array, operator new[](202))
AT(nothrow, operator new(203, std::nothrow))
AT(nothrow_array, operator new[](204, std::nothrow))
AT(aligned, operator new(205, wide))
AT(aligned_array, operator new[](206, wide))
AT(aligned_nothrow, operator new(207, wide, std::nothrow))
AT(aligned_nothrow_array, operator new[](208, wide, std::nothrow))
AT(refused_nothrow, operator new(too_much, std::nothrow))
AT(not_grown, malloc(109))
AT(after, malloc(301))

static void operators()
{
	assert(at_new() && at_new_array() && at_nothrow() && at_nothrow_array());
	assert(at_aligned() && at_aligned_array());
	assert(at_aligned_nothrow() && at_aligned_nothrow_array());
	operator delete(at_new());
	operator delete(at_new(), 201);
	operator delete[](at_new_array());
	operator delete[](at_new_array(), 202);
	operator delete(at_nothrow(), std::nothrow);
	operator delete[](at_nothrow_array(), std::nothrow);
	operator delete(at_aligned(), wide);
	operator delete(at_aligned(), 205, wide);
	operator delete[](at_aligned_array(), wide);
	operator delete[](at_aligned_array(), 206, wide);
	operator delete(at_aligned_nothrow(), wide, std::nothrow);
	operator delete[](at_aligned_nothrow_array(), wide, std::nothrow);
	assert(!realloc(at_not_grown(), too_much));
}

// Whatever an abandoned call has left in the gap stays there.
static __attribute__((noinline)) void below(size_t gap, void *(*allocate)())
{
	void *unused = alloca(gap);

	asm volatile("" : : "r"(unused));
	allocate();
	asm volatile("");
}

static void refuse(std::new_handler handler, void *(*allocate)() = at_refused)
{
	std::set_new_handler(handler);
	below(32768, allocate);
}

static void carry_on(const char *how)
{
	below(65536, at_after);
	puts(how);
}

static sigjmp_buf back;
static ucontext_t outside, inside;

static void escapes()
{
	static char stack[1 << 18];

	try {
		refuse([] { throw 7; });
	} catch (int) {
		carry_on("thrown by the handler");
	}
#ifndef OWN_MALLOC
	try {
		refuse(nullptr);
	} catch (const std::bad_alloc &) {
		carry_on("bad_alloc");
	}
	refuse([] { throw std::bad_alloc(); }, at_refused_nothrow);
	carry_on("nothrow");
#endif
	if (!sigsetjmp(back, 0))
		refuse([] { longjmp(back, 1); });
	carry_on("longjmp");

	signal(SIGUSR1, [](int) { siglongjmp(back, 1); });
	if (!sigsetjmp(back, 1))
		refuse([] { raise(SIGUSR1); });
	carry_on("siglongjmp");

	if (!sigsetjmp(back, 0))
		refuse([] {
			void *frames[64];

			printf("%d frames\n", backtrace(frames, 64));
			longjmp(back, 1);
		});

	getcontext(&inside);
	inside.uc_stack = { stack, 0, sizeof(stack) };
	makecontext(
		&inside,
		[] {
			carry_on("swapcontext");
			siglongjmp(back, 1);
		},
		0);
	if (!sigsetjmp(back, 0))
		refuse([] { swapcontext(&outside, &inside); });
}

static std::atomic<int> signals;

static void on_alarm(int)
{
	void *frames[64];

	munmap(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	backtrace(frames, 64);
	signals++;
}

static void *allocate_under_signals(void *above)
{
	const stack_t stack = { above, 0, 1 << 17 };
	sigset_t none = {};

	sigaltstack(&stack, nullptr);
	pthread_sigmask(SIG_SETMASK, &none, nullptr);
	while (signals < 50)
		free(at_after());
	return nullptr;
}

// As a profiler's handler does, on a stack that lies above the thread's own.
static void interrupted()
{
	const itimerval often = { { 0, 3000 }, { 0, 3000 } };
	struct sigaction action = {};
	char above[1 << 17];
	pthread_t thread;

	on_alarm(0);
	action.sa_handler = on_alarm;
	action.sa_flags = SA_ONSTACK;
	sigaction(SIGALRM, &action, nullptr);
	sigaddset(&action.sa_mask, SIGALRM);
	sigprocmask(SIG_BLOCK, &action.sa_mask, nullptr);
	setitimer(ITIMER_REAL, &often, nullptr);
	pthread_create(&thread, nullptr, allocate_under_signals, above);
	pthread_join(thread, nullptr);
	carry_on("interrupted");
}

// It is killed for any call from 335 on, where the kernel has put those of its probes.
static void filtered()
{
	sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYS_rseq + 1, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const sock_fprog filter = { 4, code };

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	assert(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	carry_on("filtered");
}

int main(int, char **argv)
{
	// The first of each allocates.
	void *frame;

	backtrace(&frame, 1);
	puts("begun");
	while (*++argv) {
		if (!strcmp(*argv, "operators"))
			operators();
		if (!strcmp(*argv, "escapes"))
			escapes();
		if (!strcmp(*argv, "interrupted"))
			interrupted();
		if (!strcmp(*argv, "filtered"))
			filtered();
	}
	return 3;
}
