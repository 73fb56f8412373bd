/*
 * From Linux 6.18, the first hit of a probe on a long no-op rewrites it as a call into a
 * trampoline. On five bytes, that call overwrites the red zone, and a forked child inherits it
 * without the trampoline. No other place will do for the probe: the next instruction may be jumped
 * to. But once the kernel has failed to rewrite a probe, it leaves that probe a breakpoint in every
 * process. So the first hit comes from a child of ours that has no room for a trampoline.
 */
#include "cmd/stacks/probe/user/user.h"
#include "core/base/log.h"
#include "symbols/process.h"
#include "symbols/x86_64/code.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define NR_UPROBE 336
#define CALL_SIZE 5
#define CALL_REACH ((2ULL << 30) + (1 << 20))
#define TRAP_FLAG 0x100

static const uint8_t *volatile step_at;
static sigjmp_buf stepped;

/* The call that the trampolines make. From anywhere else it fails, but not as an unknown one. */
static bool kernel_rewrites_nops(void)
{
	return syscall(NR_UPROBE) && errno != ENOSYS;
}

/* The kernel also counts the moves and jumps that assemblers pad with. */
static bool does_nothing(const struct code_walk *walk)
{
	const ZydisDecodedOperand *to = &walk->operands[0], *from = &walk->operands[1];

	switch (walk->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return to->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !to->imm.value.s;
	case ZYDIS_MNEMONIC_LEA:
		return !from->mem.disp.value;
	case ZYDIS_MNEMONIC_MOV:
		return to->type == ZYDIS_OPERAND_TYPE_REGISTER && from->type == to->type;
	default:
		return walk->instruction.mnemonic == ZYDIS_MNEMONIC_NOP;
	}
}

static bool is_long_nop(const struct object *object, uint64_t offset)
{
	struct code_walk walk;

	code_walk_init_at_offset(&walk, object->file, offset, ZYDIS_MAX_INSTRUCTION_LENGTH);
	return code_walk_next(&walk) && walk.instruction.length >= CALL_SIZE && does_nothing(&walk);
}

static bool is_rewritten(const struct object *object, uint64_t offset, uint8_t first_byte)
{
	uint8_t original;

	return first_byte != (uint8_t)*ARCH_BREAKPOINT &&
	       pread(object->file->fd, &original, 1, offset) == 1 && first_byte != original;
}

static bool is_rewritten_in(pid_t pid, const struct object *object, const sitevec *nops)
{
	_cleanup_(process_maps_deinit) struct process_maps maps = {};
	_cleanup_(closep) int memory = -1;
	struct mapping_info info;
	uint8_t byte;

	if (process_maps_read(&maps, pid) || !strstr(maps.text.data, "[uprobes-trampoline]"))
		return false;
	memory = procfs_open(process_live_thread(pid), "mem", O_RDONLY);
	while (process_maps_next(&maps, &info)) {
		vec_for_each(nop, nops) {
			uint64_t into = (*nop)->addr - info.offset;

			if (info.inode == object->key.inode && into < info.end - info.start &&
			    pread(memory, &byte, 1, info.start + into) == 1 &&
			    is_rewritten(object, (*nop)->addr, byte))
				return true;
		}
	}
	return false;
}

/* After a failure, the kernel would put its breakpoint over such a call and never mend the rest. */
static bool is_rewritten_anywhere(const struct object *object, const sitevec *nops)
{
	_cleanup_(vec_deinitp) pidvec pids = {};

	procfs_list_processes(&pids);
	vec_for_each(pid, &pids)
		if (is_rewritten_in(*pid, object, nops))
			return true;
	return false;
}

/* The first trap is our own, and returns to the file's code. The second comes one step later. */
static void on_trap(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (!step_at)
		siglongjmp(stepped, 1);
	registers[REG_RIP] = (greg_t)TAKE_PTR(step_at);
	registers[REG_EFL] |= TRAP_FLAG;
}

static void step_over(const uint8_t *instruction)
{
	step_at = instruction;
	if (!sigsetjmp(stepped, true))
		raise(SIGTRAP);
}

/* In the child, which stops until the probes are in it. Returns whether they stay breakpoints. */
static bool hit_without_room(const struct object *object, const sitevec *nops)
{
	size_t size = roundup(object->file->size, getpagesize());
	uint8_t *room =
		mmap(NULL, size + 2 * CALL_REACH, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *code = room + CALL_REACH;
	sigset_t none;

	if (room == MAP_FAILED || mmap(code, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
				       object->file->fd, 0) == MAP_FAILED)
		return false;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO },
		  NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	raise(SIGSTOP);
	vec_for_each(nop, nops)
		step_over(code + (*nop)->addr);

	/* With room to spare, see that the kernel has given up for good. */
	munmap(room, CALL_REACH);
	vec_for_each(nop, nops) {
		step_over(code + (*nop)->addr);
		if (is_rewritten(object, (*nop)->addr, code[(*nop)->addr]))
			return false;
	}
	return true;
}

static bool keep_breakpoints(struct probes *probes, const struct object *object,
			     const sitevec *nops)
{
	int status, err;
	pid_t child;

	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child)
		_exit(!hit_without_room(object, nops));
	if (child < 0 || waitpid(child, &status, WUNTRACED) < 0 || !WIFSTOPPED(status))
		return false;
	/* The kernel remembers for as long as a probe exists, so these stay until the end. */
	err = user_probes_place_idle(probes, nops, child);
	kill(child, err ? SIGKILL : SIGCONT);
	return waitpid(child, &status, 0) > 0 && !status;
}

int user_probes_guard_nops(struct probes *probes, const struct object *object, const sitevec *sites)
{
	_cleanup_(vec_deinitp) sitevec nops = {};

	vec_for_each(site, sites)
		if (!elf_file_is_compat(object->file) && is_long_nop(object, (*site)->addr))
			vec_push(&nops, *site);
	if (!nops.count || !kernel_rewrites_nops())
		return 0;
	if (is_rewritten_anywhere(object, &nops))
		return log_error(
			-EBUSY,
			"another tracer has had a probe in %s turned into a call, and ours would corrupt it. End that tracer first.",
			object->path);
	if (!keep_breakpoints(probes, object, &nops))
		return log_error(
			-EOPNOTSUPP,
			"the kernel would turn a probe on %s into a call, which can corrupt the program. Lift any ulimit -v, or trace another function.",
			nops.items[0]->name);
	return 0;
}
