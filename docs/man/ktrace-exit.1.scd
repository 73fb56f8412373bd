KTRACE-EXIT(1)

# NAME

ktrace-exit - print each process that ends, with its status and the reason

# SYNOPSIS

*ktrace exit* [_option_...] [*--* _program_ [_arg_...]]

# EXAMPLES

Watch every process on the machine end:

```
# ktrace exit --utc
TIME-UTC     PCOMM            PID     PPID    TID     AGE(s)  EXIT_CODE
10:52:52.969 sh               154     146     154     0.98    code 5
10:52:54.253 abrt             161     146     161     0.14    signal 6 (ABRT), core dumped
```

```
ktrace exit -x -l           # what fails on this machine, and why
ktrace exit -x -k --last 8  # where each failure was, and what it did last
ktrace exit -x -l -- make   # which step of a build fails
ktrace exit -l -p 181       # wait for process 181, and say how it ended
```

# DESCRIPTION

*ktrace exit* prints a row for each process when its last thread ends. It sees all
users and containers, and also processes that stay zombies. It can be run under the
name *exitsnoop*.

PCOMM, PID and TID are the name and ids of the process, and PPID is the parent that
is notified of its end. An id is *-* if the task cannot be seen from ktrace's PID
namespace. AGE is the time since the fork. EXIT_CODE is the status that *wait*(2)
gives, and a plain 0 for success.

## The first cause

Many programs catch a fault or a signal and then end themselves, so their status hides
what went wrong. *-l* and *--json* also give what began it:

```
signal 6 (ABRT), after catching SEGV, fault at 0x40 in thread worker [212]
signal 2 (INT), after catching INT, sent by kill [215]
code 1, after catching SEGV, fault at 0x0 in thread server [218]
```

A fault counts as the cause if its handler was still running when the process raised a
signal, faulted again or exited. A fault that the process recovered from is never blamed.

A signal from outside counts as the cause if the process later sends itself the same
signal, or exits with 128 plus its number, as Java does. It also counts if its handler
raises another signal or exits with a failure.

## The post-mortem

*-k* and *--last* describe the thread that ended the process: the one that faulted first, raised the
signal or called *exit*(3). For a signal from outside it is the thread that the signal was sent to, which is
usually the main one. For a signal that had to wait, it is the one that unblocked it. With *-T* each row has its own thread's.

```
server  218  201  218  4.10  signal 6 (ABRT), after catching SEGV, fault at 0x0 in thread server [218]
  stack of thread server [218]:
    parse_header
    handle_request
    ...
  last calls of thread server [218]:
    openat(AT_FDCWD, "/etc/app.conf", O_RDONLY) = -1 ENOENT (No such file or directory)
    ...
```

If a fault is the first cause, the stack is that of the fault, whatever its handler did next. The calls go on to
the end, so they include the handler's. Where the kernel raised the signal in the thread itself, as it does for a broken
pipe and often for lack of memory, its frames come first.

# OPTIONS

*-t*, *--timestamp*
	Add the time of the exit, in the local time zone.

*--utc*
	Add the time of the exit, in UTC.

*-x*, *--failed*
	Leave out exits with status 0.

*-T*, *--threaded*, *--per-thread*
	Print a row for each thread, with its own status.

*-l*, *--long*
	Add why the process ended, and its arguments (ARGS). The reason is the fault and
	its thread, the sender of the signal, or the OOM killer and the cgroups involved.

*-k*, *--stack*
	As *-l*, and add the stack. It is taken at the death, or at a fault that has a handler. Until then
	ktrace only follows what each process maps. Stacks are as *ktrace*(1) describes them.

*--lines*
	As *-k*, with source lines and inlined calls.

*--last* _n_
	As *-l*, and add the last _n_ system calls, up to 1000, as *ktrace-syscalls*(1) prints them. Every
	thread in the scope keeps its calls in the kernel, which adds some 0.4 µs to each.

*--timeline* _file_
	Also write a timeline in which each process is a bar from its birth to its exit.
	See *ktrace*(1).

*-c*
	The same as *--cgroup*.

*-v*, *--verbose*
	The same as *--debug-bpf*.

*ktrace*(1) describes *-p*, *--pid*, *--children*, *--cgroup*, *--duration*, *--json*, *-o*,
*--output*, *--label*, *--buffer-size*, *--debug-bpf*, *-h*, *--help* and *--version*.
The default buffer is 2M for each CPU, and 8M with *-k*. *--last* adds one of 8M.

# JSON

Each row is an _exit_ record, with these keys:

_pid_, _tid_, _ppid_, _comm_, _uid_, _age_
	The ids, the name and the user of the process, and its age in seconds.

_code_, _signal_, _core_
	The exit code or the name of the signal, of which one is null, and whether the
	process dumped core.

_cause_
	One of *exit*, *signal*, *fault* and *oom*. An exit from inside a fault's handler
	is a *fault* that has a _code_.

_caught_
	The signal that the process caught before it ended itself, or null. If there is
	one, _sender_ or _fault_ describes that signal.

_sender_
	The _pid_, _comm_ and _uid_ of the process that sent the fatal signal.

_fault_
	The _tid_ and _comm_ of the thread that faulted, the address _addr_, and the
	si_code as _code_.

_oom_cgroup_, _oom_limit_cgroup_
	The memory cgroup of the OOM killer's victim, and the cgroup whose limit was
	reached, which may be an ancestor. The second is null if the whole machine ran
	out of memory.

_argv_, _argv_truncated_
	The arguments as they stood at the end, and whether they were cut.

_ns_pid_, _cgroup_
	The pid in the process's own namespace, and its cgroup (v2).

_thread_
	With *-k* or *--last*: the _tid_ and _comm_ of the thread that ended the process, or null if
	its report was lost.

_kernel_, _user_, _truncated_
	With *-k*: its frames, leaf first, and why any are missing. The kernel's are those that raised the
	signal in this thread, or else those of its exit. There are none for a fault that had a handler.

_last_calls_, _last_calls_truncated_
	With *--last*: its calls as _syscall_ records, oldest first, and why any are missing.

# LIMITS

*-k* and *--last* need Linux 6.1, and before 6.16 *-k* needs kprobes. If the OOM killer has taken
its victim's memory before that gets to run, the stack is cut short.

*--last* has no calls from before tracing began, and none made through io_uring. It keeps 16 KiB of a call's
arguments, and as much of its results. A thread takes 2 KiB of the kernel's memory, and a busy one some 400 bytes
more for each of the _n_ calls. There is room for 65,536 threads and 96 MiB of their calls; past
that, ktrace says what is missing. When many die at once, their calls wait to be read in up to 256 MiB more.
On a real-time kernel the room is set aside at the start, and is for 16,384 threads, 24 MiB and 32 MiB.

Arguments are cut at 16384 bytes, and the cut is marked. They are unknown if their page
was swapped out or reaped by the OOM killer, and on a kernel older than 6.16 that has
no kprobes.

A cgroup's path is unknown if it has more than 2048 bytes or 32 levels.

The sender of a signal is unknown if it was sent before tracing began, or if many
thousands of other signals were sent between it and the exit.

Some runtimes leave their handler before they give up, as Go does when it turns a
fault into a panic. As far as the kernel can tell they have recovered, so the row shows
only how the process ended itself. The same goes for an exit that comes after a
signal's handler has returned, unless its code is 128 plus that signal.

# DIFFERENCES FROM EXITSNOOP

- A process with threads is reported when its last thread ends, with the status of the
  whole process. exitsnoop reports the end of the main thread.
- An exec from a thread is not taken for an exit.
- Every signal has its name.
- *-p* takes a list, and ktrace ends when those processes have gone.

# SEE ALSO

*ktrace*(1), *wait*(2)
