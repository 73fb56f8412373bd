#include "cmd/syscalls/ptrace/stacks.h"

#include "cmd/syscalls/task/tracee.h"
#include "core/base/hash.h"
#include "symbols/unwind/unwinder.h"

struct process {
	pid_t pid;
	struct space *space;
	bool stale;
	UT_hash_handle hh;
};

struct stack_reader {
	struct symbolizer *symbolizer;
	struct unwind_tables *tables;
	unsigned int resolve_flags;
	struct call_set unmapping;
	struct process *processes;
	struct user_stack walked;
	struct stack stack;
};

/* New code is noticed when a stack leads into it. These take away or replace what was there. */
void stack_reader_needs(struct call_set *calls)
{
	static const char *const names[] = { "mmap", "mmap2", "munmap", "mremap" };

	for (enum abi abi = 0; abi < ABIS_TRACED; abi++) {
		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			const struct sys_call *call = sys_call_by_name(abi, names[i]);

			if (call)
				call_set_add(calls, abi, call->index);
		}
	}
}

struct stack_reader *stack_reader_new(bool source_lines)
{
	struct stack_reader *reader = xnew(struct stack_reader);

	reader->tables = tables_new();
	reader->resolve_flags = source_lines ? RESOLVE_LINES : 0;
	reader->symbolizer = symbolizer_new(symbolizer_flags_for_run(reader->resolve_flags));
	stack_reader_needs(&reader->unmapping);
	return reader;
}

static void process_free(struct process *process)
{
	space_free(process->space);
	free(process);
}

void stack_reader_free(struct stack_reader *reader)
{
	hash_release(reader->processes, process_free);
	tables_free(reader->tables);
	symbolizer_free(reader->symbolizer);
	stack_deinit(&reader->stack);
	free(reader);
}

static struct process *find_process(struct stack_reader *reader, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(reader->processes, &pid, process);
	return process;
}

void stack_reader_saw(struct stack_reader *reader, pid_t pid, const struct sys_regs *regs)
{
	struct process *process;
	uint64_t start = regs->args[0], size = regs->args[1], result = regs->ret;

	if (!call_set_has_call(&reader->unmapping, regs->abi, regs->call))
		return;
	process = find_process(reader, pid);
	if (process && (space_overlap(process->space, start, start + size) ||
			space_overlap(process->space, result, result + size)))
		process->stale = true;
}

void stack_reader_forget(struct stack_reader *reader, pid_t pid)
{
	struct process *process = find_process(reader, pid);

	if (!process)
		return;
	HASH_DEL(reader->processes, process);
	process_free(process);
	tables_trim(reader->tables, reader->symbolizer);
}

static bool leaves_known_code(const struct user_stack *stack, const struct space *space)
{
	for (size_t i = 0; i < stack->count; i++)
		if (!stack->frames[i].method && !space_find(space, stack->frames[i].addr))
			return true;
	return stack->end != UNWIND_COMPLETE && stack->end < UNWIND_SKIPPING &&
	       stack->count < UNWIND_MAX_FRAMES;
}

const struct stack *stack_reader_walk(struct stack_reader *reader, pid_t pid, pid_t tid,
				      struct mem *mem)
{
	struct process *process = find_process(reader, pid);
	struct user_thread thread;

	if (!arch_read_thread(tid, &thread))
		return NULL;
	if (methods_are_many(&reader->symbolizer->methods))
		methods_age(&reader->symbolizer->methods);
	if (!process) {
		process = xnew(struct process);
		*process = (struct process){ pid, space_new(reader->symbolizer, pid), true };
		HASH_ADD_INT(reader->processes, pid, process);
	}
	if (!process->stale)
		unwinder_walk(reader->tables, process->space, mem, &thread, &reader->walked);
	if (TAKE(process->stale, false) || leaves_known_code(&reader->walked, process->space)) {
		space_read_maps(process->space);
		tables_trim(reader->tables, reader->symbolizer);
		unwinder_walk(reader->tables, process->space, mem, &thread, &reader->walked);
	}
	space_expect_jit_names(process->space);
	stack_set_user(&reader->stack, process->space, &reader->walked, reader->resolve_flags);
	return &reader->stack;
}
