#include "cmd/stacks/format/owner.h"

#include "cmd/stacks/standard.h"
#include "core/base/text.h"

/* How the names of their files begin. */
static const char *const runtime_files[] = {
	"libc.so",     "libc-2.",     "libc.musl-", "ld-linux",	 "ld-musl-",
	"ld-2.",       "libpthread",  "librt.so",   "librt-2.",	 "libdl.so",
	"libdl-2.",    "libstdc++",   "libc++",	    "libgcc_s.", "libjemalloc",
	"libtcmalloc", "libmimalloc", "[vdso]",	    NULL
};

/* A static program has the same code in its own file, as any program has C++'s templates. */
static const char *const runtime_prefixes[] = {
	/* The C library and allocators. */
	"__", "_IO_", "_dl_", "_int_", "_nl_", "_rjem_", "je_", "pthread_", "sem_", "cnd_", "mtx_",
	"thrd_", "futex_", "lll_", "epoll_", "sysmalloc", "tcache_",

	/* C++, Rust and Go. */
	"operator new", "std::", "alloc::", "core::", "runtime.", "runtime/internal/", "internal/",
	"syscall.", "crosscall", NULL
};

static const char *const runtime_names[] = {
	/* What starts a program or a thread. */
	"_start", "_start_c", "libc_start_main_stage2", "start_thread", "clone", "clone3",
	"threadentry",
	/* What allocates. */
	"malloc", "calloc", "realloc", "reallocarray", "memalign", "posix_memalign",
	"aligned_alloc", "valloc", "pvalloc", "mallocx", "rallocx", "xallocx", "default_malloc",
	"mmap", "mmap64", "mremap", "munmap", "free", "strdup", "strndup", "wcsdup", "asprintf",
	"vasprintf", "getline", "getdelim", "fopen", "fopen64", "fdopen", "opendir", "opendir_tail",
	"tzset_internal", "allocate_stack", "allocate_dtv",
	/* What waits. */
	"syscall", "sleep", "usleep", "nanosleep", "clock_nanosleep", "pause", "sched_yield",
	"sigsuspend", "sigwait", "sigwaitinfo", "sigtimedwait", "poll", "ppoll", "select",
	"pselect", "wait", "wait3", "wait4", "waitpid", "waitid", "fork", "_Fork", "vfork",
	"execve", "system", "do_system", "posix_spawn", "posix_spawnp", "popen", "pclose", "exit",
	"_exit", "_Exit", "open", "open64", "openat", "openat64", "creat", "close", "read", "readv",
	"pread", "pread64", "preadv", "write", "writev", "pwrite", "pwrite64", "pwritev",
	"sendfile", "splice", "sync", "fsync", "fdatasync", "msync", "flock", "fcntl", "fcntl64",
	"ioctl", "accept", "accept4", "connect", "recv", "recvfrom", "recvmsg", "recvmmsg", "send",
	"sendto", "sendmsg", "sendmmsg", "msgrcv", "msgsnd", "semop", "semtimedop", "do_futex_wait",
	/* What does either for stdio. */
	"fread", "fgets", "fgetc", "getc", "getchar", "scanf", "fscanf", "fwrite", "fputs", "fputc",
	"puts", "putc", "putchar", "printf", "fprintf", "vfprintf", "printf_core", "fflush",
	"fclose", "new_do_write", "fread_unlocked", "fgets_unlocked", "fwrite_unlocked",
	"fputs_unlocked", NULL
};

static const char *const scheduler_prefixes[] = { "schedule",	    "__schedule",
						  "io_schedule",    "preempt_schedule",
						  "__cond_resched", "_cond_resched",
						  "context_switch", "finish_task_switch",
						  "trace_sched_",   NULL };

/* A template's name begins with the type that it returns: "void std::vector<int>::resize(...)". */
static const char *without_return_type(const char *name)
{
	const char *start = name;
	int depth = 0;

	for (; *name && (depth || *name != '('); name++) {
		depth += (*name == '<') - (*name == '>');
		if (!depth && *name == ' ')
			start = name + 1;
		else if (!depth && starts_with(name, "operator"))
			break;
	}
	return start;
}

static bool is_runtime(const struct frame *frame)
{
	return (frame->object && starts_with_any(basename(frame->object), runtime_files)) ||
	       (frame->name &&
		(starts_with_any(without_return_type(frame->name), runtime_prefixes) ||
		 is_one_of(frame->name, runtime_names)));
}

/* How well a user frame says who asked. What Python or Java calls in C only does its bidding. */
enum claim {
	CLAIM_NONE,
	CLAIM_STANDARD_GO,
	CLAIM_FUNCTION,
	CLAIM_STANDARD_METHOD,
	CLAIM_METHOD,
};

static enum claim claim_of(const struct frame *frame)
{
	if (frame_is_method(frame))
		return frame_is_standard(frame) ? CLAIM_STANDARD_METHOD : CLAIM_METHOD;
	if (is_runtime(frame))
		return CLAIM_NONE;
	return frame_is_standard(frame) ? CLAIM_STANDARD_GO : CLAIM_FUNCTION;
}

/* The innermost of those with the best claim, or NULL. */
static const struct frame *find_asker(const framevec *frames)
{
	const struct frame *asker = NULL;
	enum claim best = CLAIM_NONE;

	vec_for_each(frame, frames) {
		enum claim claim = claim_of(frame);

		if (claim > best) {
			best = claim;
			asker = frame;
		}
	}
	return asker;
}

/* Under Python or Java, the places in a stripped library would crowd out all that has a name. */
static const struct frame *find_leaf(const framevec *frames)
{
	const struct frame *named = NULL;

	vec_for_each(frame, frames) {
		if (!named && frame->name)
			named = frame;
		if (frame_is_method(frame))
			return named;
	}
	return frames->count ? frames->items : NULL;
}

const struct frame *sample_owner(const struct profile_sample *sample)
{
	const struct stack *stack = &sample->stack;

	if (sample->key.state && sample->key.state != STATE_RUNNING) {
		const struct frame *asker = find_asker(&stack->user);

		if (asker)
			return asker;
		vec_for_each(frame, &stack->kernel)
			if (!frame->name || !starts_with_any(frame->name, scheduler_prefixes))
				return frame;
	}
	return stack->kernel.count ? stack->kernel.items : find_leaf(&stack->user);
}
