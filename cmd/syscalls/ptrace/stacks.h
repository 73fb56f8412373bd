/* -k: the named stack of a stopped task, and the address spaces that it takes to name one. */
#pragma once

#include "cmd/syscalls/event.h"

struct stack_reader;

struct stack_reader *stack_reader_new(bool source_lines);
void stack_reader_free(struct stack_reader *reader);

/* Valid until the next call. NULL if the task has gone. */
const struct stack *stack_reader_walk(struct stack_reader *reader, pid_t pid, pid_t tid,
				      struct mem *mem);

/* Add the calls that stack_reader_saw() must be told of, traced or not. */
void stack_reader_needs(struct call_set *calls);
/* A call of process `pid` has returned. */
void stack_reader_saw(struct stack_reader *reader, pid_t pid, const struct sys_regs *regs);
/* The process has ended, or run another program. */
void stack_reader_forget(struct stack_reader *reader, pid_t pid);
