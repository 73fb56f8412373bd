KTRACE-STACKS(1)

# NAME

ktrace-stacks - count the stacks that lead to an event, or weigh them by time or bytes

# SYNOPSIS

*ktrace stacks* [_option_...] _pattern_ [*--* _program_ [_arg_...]]

*ktrace stacks* [_option_...] *--sample* _hz_ [*--* _program_ [_arg_...]]

*ktrace stacks* [_option_...] *--off-cpu*|*--wall*|*--leaks* [*--* _program_ [_arg_...]]

# EXAMPLES

Find who calls a function of a program. Here mid did, 300 times:

```
# ktrace stacks ./callers:leaf_a -- ./callers
  leaf_a
  mid
  main
  __libc_start_call_main
  __libc_start_main
  _start
    300
```

```
ktrace stacks -K submit_bio                 # who starts disk I/O
ktrace stacks c:malloc -- ./prog            # who allocates
ktrace stacks --off-cpu --top 10 -p 42 -D 10    # where it waits
ktrace stacks --leaks --older 5s -i 10 -p 42    # where it grows
ktrace stacks --sample 99 -D 10 --flamegraph cpu.svg    # a CPU profile
```

# DESCRIPTION

*ktrace stacks* takes the stack each time that a function is called or an event happens,
and counts equal stacks in the kernel. It prints them at the end, or at each interval,
with the most frequent last. It can be run under the name *stackcount*.

A stack begins with the probed function, and each frame is followed by its caller. The
kernel's frames come before the user's, and the count comes last. Stacks that read the
same are merged, although in JSON their frames must also be in the same files. A run that
counts nothing says so, and suggests why.

In place of a pattern, *--off-cpu* and *--wall* weigh each stack by time (see *WAITS*), and
*--leaks* by bytes (see *LEAKS*). A stack then ends with its weight, its state and its count,
as in "600.9 ms sleeping, 6 times" or "100000 bytes in 1000 blocks", and the heaviest comes
last. At the end, ktrace prints the totals by state on standard error.

# PATTERNS

The pattern says what to count. In it, a \* matches any run of characters.

_function_, *p::*_function_
	A function of the kernel or of a module. A compiler's copy of it, such as
	_function_.isra.0, matches if the kernel has no function of exactly that name,
	or if the pattern has a wildcard. An inlined function cannot be probed.

_library_*:*_function_, *p:*_library_*:*_function_
	A function in a library or a program, in every thread.

	_library_ is a short name (*c*, *libc.so.6*), a path, or a program on PATH. With
	*-p*, *--children* or *--cgroup*, it means each such file that those processes have
	mapped, even if it is deleted or in a container. Otherwise it means the file that the
	loader would give to _program_, or to a 64-bit program. If the traced processes load
	other files of that name later, those are probed too (see *LIMITS*). *pthread*, *dl*
	and *rt* mean libc on systems where they have moved into it.

	Every version, alias and compiler's copy of the function is counted, and so is each
	implementation of a function such as *strlen*, of which the loader picks one. You
	can give C++ and Rust names mangled, demangled, or without parameters and template
	arguments. A Go function has its package, as in *./server:main.handle*, and is found in a
	stripped program too.

*t:*_category_*:*_event_
	A tracepoint. That includes those of *t:syscalls:*, which see only 64-bit calls. You
	may leave out the *t:*, as for *perf*(1), unless a library of that name has such a
	function.

	If ktrace may neither read nor mount tracefs, it does not know the categories. It then
	accepts any, and *t:sched:\** stands for the tracepoints whose names begin with "sched".

*u:*_library_*:*_probe_
	A USDT probe, given as _name_ or _provider_*:*_name_. Its semaphore is raised while
	it is traced. If there is no such probe but there is a function of that name, ktrace
	traces the function and says so.

# WAITS

With *--off-cpu*, a stack weighs the time for which threads that left their CPU there did
not run. Only time during the run counts. So a thread that is blocked from before the start
until after the end is shown with its stack and the length of the run, and with *-i* each
report has its own part of a long wait. The times of all threads are added up.

The time is kept apart by the thread's state. The letters are those of *ps*(1).

sleeping (S)
	It waits for an event, such as a timer, a socket, a pipe or a lock of its own program.

io (D)
	The kernel counts it as waiting for I/O, as on a read from a disk or an *fsync*.

blocked (D)
	It waits uninterruptibly for something else, such as a lock in the kernel.

stopped (T)
	It is stopped by a signal or a debugger.

runnable (R)
	It waits for a CPU, having been preempted, throttled or woken. So one sleep is counted
	twice under the same stack: as sleeping until the wake-up, and then as runnable. A new
	thread's wait for its first turn is shown as *[not yet started]*.

running (R)
	It is on a CPU. Only *--wall* has this state.

With *--wall*, ktrace also samples the CPUs. A sample weighs all the time that its thread
has run since its last one, and what is left at the end is shown as *[between samples]*. So
each thread's times add up to the time that passed, which *--per-thread* shows. With *-K*, samples
outside the kernel are shown as *[user code]*.

Threads that only wait for work often weigh the most. *--no-idle* and *--exclude* leave them out.

# LEAKS

With *--leaks*, a stack weighs the bytes that were allocated there during the run and have
not been freed. The sizes are those that the program asked for. Blocks from before the run
are not seen, and freeing one is no error. Whether a block is a leak or a cache is for you
to judge: *--older* leaves out the young, and with *-i* each report shows only what has grown
since the one before. The totals, *--flamegraph* and *--pprof* still show all that is left at
the end.

ktrace follows *malloc*, *calloc*, *realloc*, their aligned forms, C++'s *new*, and anonymous
*mmap*, *mremap* and *munmap*. It finds them by name in every file that the traced processes
have mapped, so glibc, musl and jemalloc all work, whether static, shared or preloaded.
A call inside another is counted once, as the outer one, so the allocator's own mappings
do not appear. Nor does address space that is only reserved, with PROT_NONE, unless it is for
a thread's stack.

A block is _live_ while its process runs. What a process had not freed when it ended is
kept apart as _exited_, and shown as "left at exit". An exec frees all of the old program's
blocks. After a fork, a block that both have belongs to the parent.

Each allocation and its free take three traps into the kernel, which add about 2 µs with the C
library's allocator and 6 µs with any other. A program that allocates all the time runs tens of
times slower, so keep the run short on a busy service.

# USER STACKS

Programs need no frame pointers, because ktrace unwinds their stacks by each file's
.eh_frame or .debug_frame. This happens in the kernel, and works from a process's first
instruction on, for 64-bit and 32-bit code, signal handlers and the vDSO. Code without
unwind information, such as a JIT's, is walked by its frame pointers. Code that a process
has moved onto other memory, such as huge pages, is unwound and named from the file that
it came from. For Python, Go, Java and other JITs, see *LANGUAGES* in *ktrace*(1).

A stack is _complete_ if it reaches the entry point of its program or thread with no frame
missing. At the end, ktrace prints the share of complete stacks on standard error. A stack
with no frame at all, like that of a kernel thread under *-U*, is shown as *[no stack]*. Any
other that is not complete ends with *[truncated:* _reason_*]*, for one of these reasons:

no unwind information or frame pointer
	The code is hand-written assembly, or comes from a JIT that keeps no frame pointer.

frame pointers that may skip frames
	The walk reached the end, but it passed a function that is not known to have set its
	frame pointer, and such a function hides its caller. This happens with stripped code
	that has no unwind information, and with a JVM that ktrace does not read, unless it has
	*-XX:+PreserveFramePointer*.

a switch to Go's system stack
	The goroutine that made the switch could not be found, so its frames are missing.

Python frames that could not be read; Java frames that could not be read
	The runtime's own record of the calls could not be followed. The frames that are
	shown are right, but some are missing.

an exit or exec that has released the stack
	The event came when the process no longer had a user stack.

a 32-bit program, which is not unwound on arm64
	Such a stack has no user frames.

unsupported unwind information
	The frame is described by a rare form of DWARF expression, or the information for
	4 KiB of the file's code took more than a second to read.

bad return address
	The unwind information is wrong for that instruction, or the stack is damaged.

unreadable stack memory
	The stack is swapped out.

unreadable file
	The file was deleted before ktrace could open it, or the process is outside
	ktrace's PID namespace.

stack too large to copy
	The first time that ktrace meets a piece of code, it unwinds a copy of the stack.
	This stack was larger than such a copy, which covers 256 KiB and 4096 pointers.

frames lost to a full buffer
	The event is counted, but its stack is lost. Raise *--buffer-size*.

more than 1024 frames; kernel stack too deep; the kernel gave no stack
	See *LIMITS*.

# NAMES

ktrace takes function names from symbol tables, from MiniDebugInfo, and from debug files,
which it finds by build id or debuglink under /usr/lib/debug. It looks for these files,
and for a JIT's perf map, as the process sees them.

A frame that no symbol covers is shown as [object+0xADDRESS], with the address that
*addr2line*(1) takes. One outside any file is [unknown], and a PLT stub is _function_@plt.

When a file is mapped, ktrace copies its symbols and unwind information. So names survive
the end of the process or its container, and you can delete programs and unmount file
systems as if nothing were traced. There are two exceptions: ktrace keeps the files in
its own /usr open instead, and the kernel holds any file that has a probe on it.

# OPTIONS

*-r*, *--regexp*
	Take the last part of the pattern as an extended regular expression, which must match
	at the start of a name.

*--list*
	Print what the pattern matches, and trace nothing.

*--sample* _hz_
	Make a CPU profile: in place of a pattern, take the stack of each busy CPU this many
	times a second, up to 100000. With *-K*, samples in user code are left out. An idle
	CPU counts as busy while it runs softirqs. With *--wall*, this sets the rate, which is 499
	by default.

*--off-cpu*; *--wall*; *--leaks*
	Weigh the stacks by the time off the CPU; by the time on and off it; or by the bytes
	not yet freed.

*--min* _time_
	Leave out each wait that is shorter than this. A bare number is seconds. A wait that
	began before the run is measured from the run's start.

*--state* _state_[,_state_]
	Keep only these states, given by name or letter as under *WAITS*. With *--leaks*, the
	states are *live* and *exited*.

*--wakers*
	Under each wait, add who ended it, with that one's name, pid and stack. The waker need
	not be among the traced processes. It can also be "a timer" or "an interrupt", which has
	only kernel frames, or "a softirq in" a process, as when that sends over the loopback
	device. A wait that has not ended has no waker. This needs the addresses in /proc/kallsyms.

*--no-idle*
	Leave out the threads that sleep until there is work, and say how much that was. Those
	are the kernel's own threads, and any that sleep in *epoll_wait*, *poll*, *select*, *accept*,
	*pause*, *sigwait* or a condition variable, unless a compiled function in the stack has
	"Lock" in its name. So it also drops a client that waits for a reply in *poll*; *--exclude* is
	more exact.

	In Python and Java, a thread is also idle in a thread pool without a task, on an empty queue,
	and on an event or a condition. It is not while it waits for a lock, the GIL, a semaphore,
	a future, a full queue or another thread's end. Go's threads are idle without a goroutine.

*--exclude* _function_
	Leave out the stacks that have this function, in which \* is a wildcard. You can give it
	several times, and in any mode. A Python function may be given with its file, so
	"\* (queue.py)" stands for a whole module.

*--older* _time_
	Leave out the blocks that are younger than this at the time of the report, or were
	when their process ended. A block keeps its age when it is resized. A bare number is seconds.

*--max-blocks* _n_
	Follow up to this many blocks at once. The default is under *Blocks*.

*--attach* multi|kprobe|fentry
	Choose how to probe kernel functions. The default is the first of these that the
	kernel has. But for a plain name it is one kprobe, which needs no symbol table and
	so starts sooner.

*-c*, *--cpu* _cpu_
	Count only on this CPU. Waits and blocks belong to no CPU, so they cannot be chosen by it.

*-D*
	The same as *--duration*.

*-K*, *--kernel-stacks-only*; *-U*, *--user-stacks-only*
	Take only the kernel's frames; or only the user's.

*-P*, *--perpid*
	Count each process separately, and name it.

*--per-thread*
	Count each thread separately, and show it as _name_ [_pid_/_tid_]. Folded lines have only
	the name, so they merge the threads that share one.

*-s*, *--offset*; *-v*, *--verbose*
	Add each frame's offset in its function; or its address.

*--lines*
	Add source files, lines and inlined calls, from DWARF or from the language's runtime.
	Kernel frames need the kernel's debug package for this.

*--debuginfod*
	Fetch missing debug files from the servers in DEBUGINFOD_URLS. Without this option,
	ktrace never uses the network.

*-d*, *--delimited*
	Put *--* between the kernel's frames and the user's.

*-i*, *--interval* _time_
	Print a report this often, and start the counts again after each.

*-T*, *--timestamp*
	Begin each report with the time, followed by the label if there is one.

*-f*, *--folded*
	Print each stack as one line, _label_;_comm_;_root_;...;_leaf_ _count_, which flame
	graph tools read. The label is there only with *--label*, and the name of the process
	only with *-P*. The banner goes to standard error.

	Where stacks are weighed, the number is microseconds or bytes. Times are rounded so that
	their sum stays true, but never down to zero. The state, such as *[sleeping]*, comes before
	the root; live blocks have none. A waker follows the leaf after *--*, with its own leaf
	first and its name last.

*--top* _n_
	In place of the stacks, print the _n_ functions with the most weight of their own. A
	function's total is the weight of all stacks that have it, and recursion counts once.
	With *-P*, each process has its own rows.

	A count or a CPU sample is the leaf's own. A wait or a block belongs to the function that
	asked for it. That is the innermost user frame outside the runtime, or else the innermost
	kernel frame outside the scheduler. The runtime is the C and C++ libraries, the loader, the
	vDSO, jemalloc, tcmalloc and mimalloc. In any file, it is also the common functions of the
	C library, names that begin with two underscores, and the core of the C++ and Rust
	standard libraries.

	In Python, Go and Java it is the innermost function outside the standard library, if there
	is one. Installed packages count as the application. C code that Python or Java has called
	owns no wait or block, and where such code has no name, its samples go to the nearest
	caller that has one.

*--flamegraph* _file_
	Draw the whole run as one self-contained SVG file, to open in a browser. For counts, user
	frames are orange, the kernel's are blue, and each language has a colour of its own. For time
	and bytes, the colours are those of the states, which the legend names, and the kernel's frames are paler. A waker stands upside down on the
	stack that it woke. Click to zoom, type / to search, and press Escape to reset.

	Unless you also give *-f*, *--json*, *--top* or *-o*, the five heaviest functions take the
	place of the stacks. The file is made in the same way as that of *-o*.

*--pprof* _file_
	Write the whole run as a gzipped profile for *go tool pprof*. It has addresses, mappings
	and build ids, and with *--lines* also lines and inlined calls. Each sample has a count and,
	except with a pattern, nanoseconds or bytes. Its labels are _state_ and _waker_, with *-P*
	also _pid_ and _comm_, and with *--per-thread* also _tid_. The file is made, and the stacks
	give way to a summary, as with *--flamegraph*.

*--debug*
	First print the BPF program as the kernel holds it, with its source lines.

*ktrace*(1) describes *-p*, *--pid*, *--children*, *--cgroup*, *--duration*, *--json*, *-o*,
*--output*, *--label*, *--buffer-size*, *--debug-bpf*, *-h*, *--help* and *--version*.
The default buffer is 2M for each CPU with *-K* or *--sample*. Otherwise it is 8M with up
to four CPUs, 4M with up to eight, and 2M with more.

# JSON

Each stack is a _stack_ record. It has the _count_, and the lists of frames _kernel_ and
_user_, innermost first. _truncated_ says why the stack stops early, or is null. With *-P*
it has the _pid_ and _comm_ of the process, and with *--per-thread* the _tid_ and the
thread's own _comm_.

_weight_, _unit_ ("ns" or "bytes") and _state_ are null where stacks are only counted. Otherwise
_count_ is the number of waits, samples or blocks. _waker_ is null, or has _context_ ("task",
"softirq", "interrupt" or "timer"), _pid_, _comm_, _kernel_, _user_ and _truncated_. An interrupt
or a timer has no _pid_ or _comm_.

*ktrace*(1) describes a frame. Where stacks were merged, the addresses and offsets are those of
one of them. Use *-s* or *-v* to keep them apart.

A _summary_ record comes before the _end_ record. It has the number of _events_, how many
of them have _complete_ stacks, and _truncated_, an object with a count for each reason.
Where stacks are weighed, it has the total _weight_, its _unit_, and _states_, an object with the
weight of each state; otherwise these are null. When counting with *-K*, the record is written
only if some stack was truncated.

With *--top*, each row is a _function_ record. It has _name_, _object_, _language_, _kernel_
(true or false), _own_, _total_, _own_percent_, _total_percent_, _unit_, _pid_, _tid_ and _comm_.

With *--list*, each match is a _probe_ record, with _name_ and _object_.

# LIMITS

## Patterns

A pattern may have 4096 bytes. A regular expression may have no back references and no two
repeats in a row, and the product of its repeat counts may be at most 256. A pattern that
matches more than 2048 probes, or 64 with fentry, is refused before anything is attached.

Inlined calls cannot be probed, nor can calls into the vDSO (*time*, *gettimeofday*). Code
that was moved onto other memory cannot be probed either, and ktrace says so.

Functions that share their code, such as *memcpy* and *memmove*, count each other's calls.
A call counts twice if one version or implementation of a function hands it to another.

## Stacks and names

A kernel stack is cut at 127 frames, or at kernel.perf_event_max_stack if that is
less, and a user stack at 1024. Both cuts are marked.

User stacks need Linux 6.1 and the BPF JIT. Without them, ktrace says that it shows only
kernel stacks, and refuses *-U*, probes on user code, *--off-cpu*, *--wall* and *--leaks*.

ktrace assumes that a JIT's code keeps its frame pointer, unless the JIT is a JVM or the
caller's code shows otherwise.

Frames can lack their names in these cases:

- The program has both exited and been deleted within a millisecond of its start, or
  within 50 ms under *--sample*. This never affects the program that ktrace starts.
- The file is on a file system that has stopped answering, such as a FUSE or network
  mount, and has not been read yet. Such a file system delays ktrace once, by two seconds.
- The file is on a server, and ktrace already holds 1 GiB of copies. Past that amount, a
  local file is kept open instead, until a second after its last process has ended.
- The file has no section headers. Or it has a table over 512 MiB or MiniDebugInfo over
  128 MiB, or it is a perf map over 1 GiB.
- The symbol is 16 KiB long or more. One that would demangle to more than that, or too
  slowly, stays mangled.

*--lines* reads up to 4 GiB of DWARF from a file into memory. If an address has more than 32
inlined calls, it shows the 31 innermost and one *[unknown]* for the rest. It has no lines
for kernel modules, and no inlined calls from split DWARF (.dwo).

In a static program, *--top* knows the C library only by its functions' names, so a rare one
may be taken for the program's own. In a pprof profile, each file keeps the addresses at which
it was first seen, and a waker is a label without its stack.

## Waits

A wait that was in progress at the start has a kernel stack without the scheduler's frames, as
in /proc/_pid_/stack. With *-i*, a wait is counted once in each interval that it touches.

ktrace follows up to 262144 threads, and counts the waits of any more as lost. A real-time
kernel sets some 30 MiB aside for them. Threads outside
its PID namespace are left out. A thread that enters or leaves the cgroup in its sleep is
noticed within about 50 ms, or when it wakes.

The states are the kernel's. A thread in a frozen cgroup is sleeping, and so may be one that
waits for a FUSE server. On a real-time kernel, a device's waker is its interrupt thread.

## Blocks

The kernel's table holds 2097152 blocks, or as many as *--max-blocks* says. It takes 16 bytes
for each that it could hold, and about 100 more for each that it does. On a real-time kernel
all of that is set aside at the start, with 10 MiB for threads, and the default is 262144. Blocks that do not fit
are counted as lost, with their bytes, even if they are freed later. Mappings are kept apart, and have no limit.

The table is read while the program runs, which takes some milliseconds. So a report of *-i* can
miss a block that moves in that moment, and the next then shows it as growth.

These are not seen: *brk*, direct system calls, *xallocx*, a reservation that *mprotect* opens,
the heap of a runtime such as Go's or Java's, and what a new-handler or a signal handler
allocates inside an allocator. Stripped static programs, pure Go and 32-bit programs are refused.
A mapping that was split is one block for each piece, and a thread's stack counts in full. A
process that leaves the cgroup keeps the blocks that it had.

ktrace sees through *env*, *sh -c* and similar wrappers to the first program. Any other allocator
is probed some milliseconds after it is loaded, and ktrace says so. Its earlier blocks are then
missing, as are the mappings that were made in that moment. In a cgroup, a process that ends
sooner than that is missed without a note.

Throws, *longjmp* and *swapcontext* are probed too, since they can leave an allocator, and so
each is slower by a trap. The C library's heap functions get the kernel's return probe, so a
backtrace that a signal handler takes inside them may end there.

musl has no unwind information, so a stack that passes through it, as from *strdup*, ends in it.
On Linux 6.11 to 6.12.13 and 6.13 to 6.13.2, return probes are unsafe under seccomp. ktrace uses
none there, which is slower, and says so if it then cannot see every return of a function.

## Lost events

Each distinct stack takes memory until it is printed, so give a profile of many hours an
*--interval*. One interval holds about a million distinct stacks. Hits on further ones
are counted as lost, as are hits on new stacks while the perf buffer is full.

Under *--sample*, the samples that the kernel withholds above
kernel.perf_event_max_sample_rate are counted as lost. So are those that fall inside another
BPF tool's program, and those that are missed when a CPU comes on line, for up to 0.1 s
and one period.

The kernel skips a probe that fires inside another BPF program on the same CPU, or
while another tool reads a BPF map there. If the whole machine is traced these count as
lost, and otherwise as skipped (see *ktrace*(1)). The kernel does not count a skipped kprobe
that interrupted another, and before Linux 6.7 it counts no skipped kprobes at all.

From Linux 7.0, each hit of a traced tracepoint runs several small programs, in every
process, so that threads which preempt each other lose nothing. Hits can still be skipped
if dozens of runnable threads on one CPU are all busy in that tracepoint.

## Probes on user code

So as not to slow other processes, ktrace places a user probe only in those that it traces.
A process gets the probe a moment late if it enters the cgroup from outside, or starts a
set-id program as another user. As a rule that is in time for a program that it then starts,
but it can be up to 200 ms late for code that is already loaded. Before Linux 6.12 the same
gap can open if a process forks, and one of the two exits before ktrace has seen the fork.
ktrace says at the end if any of this happened.

In the following cases the probe is placed in every process that maps the file, and slows
their calls to the function too:

- The cgroup has not yet had a member for a second.
- ktrace itself is among the traced processes.
- The traced processes have 4096 threads, or their number times that of the functions is
  more than 4096. ktrace says so.
- ktrace may not write to tracefs.

In the last two cases, *-p* without *--children* ties the probe to each main thread instead,
where it can. If that thread then ends early by a raw system call, or another thread calls
exec, later calls may be missed, and ktrace says so at the end.

The kernel ties a probe to an offset in a file. So do not overwrite a probed file in place while
tracing, or the probes may land inside the new code's instructions. Replace it by renaming.

A wrapper script or a new container may bring another copy of _library_. Up to 32 such copies
are probed, each a moment after it is loaded. ktrace names them at the end, so that you can
give the path and count every call. A probe keeps its file system busy, so without *-p* or
*--cgroup* only copies on ktrace's root file system are probed. A copy that a process had
loaded before it entered the cgroup is not noticed.

Some linkers, such as lld, put a USDT semaphore on a page that two segments share, and the
kernel then raises the wrong copy in a process that is starting. ktrace raises the right one
through /proc/_pid_/mem, while the process waits for up to 50 ms. It says at the end if that
failed or came too late.

If ktrace is killed, a process named *uprobe-sweeper* removes its probes from tracefs. If
both are killed, the probes stay defined but idle until the next such run.

# DIFFERENCES FROM STACKCOUNT

- Stacks that read the same are one entry, whichever processes and call sites they
  come from, unless *-P*, *-s* or *-v* tells them apart.
- Of a function's aliases, the public one is shown: malloc, not \_\_GI\_\_\_libc\_malloc.
- *-c* works for CPU 0 and for user probes.
- An unknown library or function is an error, with status 1.
- A probe on user code does not count ktrace's own calls.
- To keep up with a burst of new stacks, ktrace runs at nice -10, unless it was started
  with another value. A program that it starts does not.

# SEE ALSO

*ktrace*(1)
