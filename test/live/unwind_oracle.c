/*
 * Runs a program under ptrace and has libdwfl unwind it, as a judge of our own unwinder.
 *
 *	unwind_oracle calls PROGRAM...	print the stack at each system call of each thread
 *	unwind_oracle steps PROGRAM...	from its SIGTRAP on, print both stacks at each instruction
 *	unwind_oracle follow PROGRAM...	likewise on arm64, but the judge is the calls that it makes
 *	unwind_oracle methods TID COUNT	step a running thread, and print a runtime's frames
 *
 * The output is JSON Lines.
 */
#include "cmd/syscalls/task/tracee.h"
#include "core/base/strbuf.h"
#include "core/os/procfs.h"
#include "symbols/unwind/unwinder.h"

#include <elfutils/libdwfl.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

struct oracle {
	struct mem mem;
	pid_t pid;
	int mem_fd;
	struct strbuf maps;
	Dwfl *dwfl;
	struct space *space;
	struct unwind_tables *tables;
	size_t frames;
	/* For `follow`: where the calls and signals under way will return, outermost first. */
	bool follows;
	VEC(uint64_t) returns;
	uint64_t last_ip;
};

#ifdef __aarch64__
#define LINK(saved) ((saved).regs[30])

/* Negative outside a system call. */
static int call_of(pid_t tid, const struct kregs *regs)
{
	int number = -1;

	ptrace(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL,
	       &(struct iovec){ &number, sizeof(number) });
	return number;
}

/* Unlike int3, a brk would be run again. */
static void pass_breakpoint(pid_t tid)
{
	struct kregs regs;
	struct iovec vector = { &regs, sizeof(regs) };

	ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector);
	if ((uint32_t)ptrace(PTRACE_PEEKTEXT, tid, regs.ip, NULL) >> 21 == 0x6a1) {
		regs.ip += 4;
		ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &vector);
	}
}
#else
#define LINK(saved) 0

static int call_of(pid_t tid, const struct kregs *regs)
{
	return regs->orig_ax;
}

static void pass_breakpoint(pid_t tid)
{
}
#endif

static ssize_t read_tracee(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	ssize_t got = pread(container_of(mem, struct oracle, mem)->mem_fd, buf, size, addr);

	return got > 0 ? got : -EFAULT;
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static void follow_mappings(struct oracle *oracle)
{
	static const Dwfl_Callbacks callbacks = { dwfl_linux_proc_find_elf, no_debug_file };
	_cleanup_(strbuf_deinit) struct strbuf maps = {};
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/maps", oracle->pid);
	strbuf_read_file(&maps, path, 1 << 24);
	if (!strcmp(strbuf_str(&maps), strbuf_str(&oracle->maps)))
		return;
	oracle->maps.len = 0;
	strbuf_put(&oracle->maps, maps.data, maps.len);
	space_read_maps(oracle->space);
	dwfl_end(oracle->dwfl);
	oracle->dwfl = dwfl_begin(&callbacks);
	if (dwfl_linux_proc_report(oracle->dwfl, oracle->pid) ||
	    dwfl_report_end(oracle->dwfl, NULL, NULL) ||
	    dwfl_linux_proc_attach(oracle->dwfl, oracle->pid, true))
		errx(1, "libdwfl cannot attach: %s", dwfl_errmsg(-1));
}

static int print_frame(Dwfl_Frame *frame, void *context)
{
	struct oracle *oracle = context;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL) || oracle->frames == UNWIND_MAX_FRAMES)
		return DWARF_CB_ABORT;
	printf("%s%" PRIu64, oracle->frames++ ? "," : "", pc);
	return DWARF_CB_OK;
}

static void print_ours(const struct user_stack *stack)
{
	printf(",\"ours\":[");
	for (size_t i = 0; i < stack->count; i++)
		printf("%s%" PRIu64, i ? "," : "", stack->frames[i].addr);
	printf("],\"truncated\":\"%s\"", unwind_end_text(stack->end) ?: "");
}

/* The first stack is taken from us, and proved as its functions return. */
static void print_followed(struct oracle *oracle, bool was_signalled)
{
	static struct user_stack stack;
	struct user_thread thread;
	uint32_t last = 0;

	if (!oracle->last_ip)
		space_read_maps(oracle->space);
	arch_read_thread(oracle->pid, &thread);
	unwinder_walk(oracle->tables, oracle->space, &oracle->mem, &thread, &stack);
	for (size_t i = stack.count; !oracle->last_ip && i > 1; i--)
		vec_push(&oracle->returns, stack.frames[i - 1].addr);
	mem_read(&oracle->mem, oracle->last_ip, &last, sizeof(last));
	if (was_signalled)
		vec_push(&oracle->returns, oracle->last_ip);
	/* bl or blr */
	if (was_signalled ||
	    (thread.regs.ip != oracle->last_ip && (last >> 26 == 0x25 || last >> 16 == 0xd63f)))
		vec_push(&oracle->returns, LINK(thread.regs));
	else if (oracle->returns.count &&
		 thread.regs.ip == oracle->returns.items[oracle->returns.count - 1])
		oracle->returns.count--;
	oracle->last_ip = thread.regs.ip;
	printf("{\"type\":\"stop\",\"theirs\":[%lu", thread.regs.ip);
	for (size_t i = oracle->returns.count; i--;)
		printf(",%" PRIu64, oracle->returns.items[i]);
	printf("]");
	print_ours(&stack);
	printf("}\n");
}

static void print_stop(struct oracle *oracle, pid_t tid, bool ours_too)
{
	static struct user_stack stack;
	struct user_thread thread;
	bool whole;

	arch_read_thread(tid, &thread);
	if (!oracle->dwfl || call_of(tid, &thread.regs) >= 0)
		follow_mappings(oracle);
	oracle->frames = 0;
	printf("{\"type\":\"stop\",\"pid\":%d,\"call\":%d,\"theirs\":[", oracle->pid,
	       call_of(tid, &thread.regs));
	whole = !dwfl_getthread_frames(oracle->dwfl, tid, print_frame, oracle);
	printf("],\"theirs_whole\":%s", whole ? "true" : "false");
	if (ours_too) {
		unwinder_walk(oracle->tables, oracle->space, &oracle->mem, &thread, &stack);
		print_ours(&stack);
	}
	printf("}\n");
}

/* A runtime's other threads would preempt one that is as slow as this. Asleep, they hold no lock.
 */
static void hold_other_threads(pid_t pid)
{
	_cleanup_(vec_deinitp) pidvec tids = {};

	procfs_list_threads(pid, &tids);
	vec_for_each(tid, &tids) {
		if (*tid == pid || ptrace(PTRACE_SEIZE, *tid, NULL, PTRACE_O_EXITKILL))
			continue;
		while (!ptrace(PTRACE_INTERRUPT, *tid, NULL, NULL) &&
		       waitpid(*tid, NULL, __WALL) > 0) {
			struct sys_regs call = { .tid = *tid };

			if (arch_read_call(&call, false) && (int)call.nr >= 0 && call.ret < 0)
				break;
			ptrace(PTRACE_CONT, *tid, NULL, 0);
			usleep(1000);
		}
	}
}

static void run_steps(struct oracle *oracle)
{
	bool stepping = false;
	int status, pending = 0;

	while (!ptrace(stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, oracle->pid, NULL, pending) &&
	       waitpid(-1, &status, __WALL) > 0 && WIFSTOPPED(status)) {
		int sent = TAKE(pending, WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status));

		if (!pending && !TAKE(stepping, true)) {
			pass_breakpoint(oracle->pid);
			hold_other_threads(oracle->pid);
		}
		if (stepping && oracle->follows)
			print_followed(oracle, sent);
		else if (stepping)
			print_stop(oracle, oracle->pid, true);
	}
}

static void run_calls(struct oracle *oracle)
{
	struct __ptrace_syscall_info info;
	pid_t tid;
	int status;

	ptrace(PTRACE_SYSCALL, oracle->pid, NULL, 0);
	while ((tid = waitpid(-1, &status, __WALL)) > 0) {
		int stop = WIFSTOPPED(status) ? WSTOPSIG(status) : SIGTRAP;

		if (stop == (SIGTRAP | 0x80) &&
		    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) > 0 &&
		    info.op == PTRACE_SYSCALL_INFO_ENTRY)
			print_stop(oracle, tid, false);
		ptrace(PTRACE_SYSCALL, tid, NULL,
		       (stop & 0x7f) == SIGTRAP || stop == SIGSTOP ? 0 : stop);
	}
}

static void print_methods(struct oracle *oracle)
{
	static struct user_stack stack;
	struct user_thread thread;

	arch_read_thread(oracle->pid, &thread);
	unwinder_walk(oracle->tables, oracle->space, &oracle->mem, &thread, &stack);
	printf("{\"type\":\"stop\",\"whole\":%s,\"methods\":\"",
	       stack.end == UNWIND_COMPLETE ? "true" : "false");
	for (size_t i = 0; i < stack.count; i++)
		if (stack.frames[i].method)
			printf("%s;", stack.frames[i].method->name);
	printf("\"}\n");
}

static void run_methods(struct oracle *oracle, long count)
{
	int status, pending = 0;

	space_read_maps(oracle->space);
	while (count-- && !ptrace(PTRACE_SINGLESTEP, oracle->pid, NULL, pending) &&
	       waitpid(oracle->pid, &status, __WALL) > 0 && WIFSTOPPED(status)) {
		pending = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
		print_methods(oracle);
	}
	ptrace(PTRACE_DETACH, oracle->pid, NULL, pending);
}

static pid_t launch(char **command, int options)
{
	pid_t pid = fork();

	if (!pid) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(*command, command);
		err(1, "%s", *command);
	}
	waitpid(pid, NULL, 0);
	if (ptrace(PTRACE_SETOPTIONS, pid, NULL,
		   PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | options))
		err(1, "ptrace");
	return pid;
}

static pid_t attach(pid_t tid)
{
	if (ptrace(PTRACE_SEIZE, tid, NULL, 0) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL))
		err(1, "ptrace");
	return waitpid(tid, NULL, __WALL);
}

int main(int argc, char **argv)
{
	_cleanup_(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(0);
	struct oracle oracle = { .mem.read = read_tracee };
	bool steps, methods;
	char path[64];

	if (argc < 3)
		errx(2,
		     "usage: unwind_oracle calls|steps|follow PROGRAM [ARG...] | methods TID COUNT");
	oracle.follows = !strcmp(argv[1], "follow");
	steps = oracle.follows || !strcmp(argv[1], "steps");
	methods = !strcmp(argv[1], "methods") && argc == 4;
	oracle.pid = methods ? attach(strtol(argv[2], NULL, 10)) :
			       launch(argv + 2, steps ? 0 : PTRACE_O_TRACECLONE);
	snprintf(path, sizeof(path), "/proc/%d/mem", oracle.pid);
	oracle.mem_fd = open(path, O_RDONLY);
	oracle.space = space_new(symbolizer, oracle.pid);
	oracle.tables = tables_new();

	if (methods)
		run_methods(&oracle, strtol(argv[3], NULL, 10));
	else
		(steps ? run_steps : run_calls)(&oracle);
	dwfl_end(oracle.dwfl);
	strbuf_deinit(&oracle.maps);
	vec_deinit(&oracle.returns);
	space_free(oracle.space);
	tables_free(oracle.tables);
	return 0;
}
