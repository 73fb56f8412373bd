KTRACE(1)

# NAME

ktrace - answer the questions that people ask of a sick Linux machine

# SYNOPSIS

*ktrace* _command_ [_option_...] [*--* _program_ [_arg_...]]

# EXAMPLES

```
ktrace exit -x -l                    # what fails on this machine, and why
ktrace bio --summary-only 10         # who uses the disks for ten seconds
ktrace stacks c:malloc -- ./prog     # who calls malloc
ktrace stacks --off-cpu -p 42 -D 10  # where a slow process waits
ktrace stacks --leaks -p 42 -D 60    # where a growing process allocates
ktrace syscalls -f --failures make   # which missing file breaks the build
ktrace bt --state D --group          # where the hung tasks are stuck
```

If you are new to ktrace, start with the guide, which works through troubles like
these with their real output. It is _docs/guide.md_ in the source, and is installed
in _/usr/share/doc/ktrace_ or _/usr/local/share/doc/ktrace_.

# COMMANDS

Each of the first five has a page of its own. This page describes what they share.

*exit*
	Why did it die? See *ktrace-exit*(1).

*bio*
	Who uses the disk? See *ktrace-bio*(1).

*stacks*
	Who calls this? See *ktrace-stacks*(1).

*syscalls*
	What does it ask of the kernel? See *ktrace-syscalls*(1).

*bt*
	Where is it stuck, or where did the kernel crash? See *ktrace-bt*(1).

*doctor* [*--debug-bpf*]
	Report what each command can do on this kernel as this user, and what would
	fix the rest. It finds out by running each command for a moment, on a process
	of its own. The status is 1 if some command cannot run at all.

*links* _dir_
	Make symlinks in _dir_ that run a command under another name: *ktrace-*_name_
	for each command; *exitsnoop*, *biosnoop* and *stackcount*, each also with
	*-bpfcc*; *strace*; and *btx*. A file that already exists is left alone, and
	the status is then 1. Packages install only the *ktrace-*_name_ links.

*completion* bash|zsh|fish
	Print the shell's completion script. Packages install it. Without a package,
	run *source <(ktrace completion bash)*, the same for zsh, or
	*ktrace completion fish | source*.

# SHARED OPTIONS

Short options keep the meaning that they have in the tool that a command
replaces, so only *-h*, *-o* and *-p* are the same everywhere. *bt* takes only
those that its page lists.

## What to trace

A program, *-p* or *--cgroup* sets the _scope_ of a trace. Without one, *exit*,
*bio* and *stacks* trace the whole machine.

*--* _program_ [_arg_...]
	Start the program once tracing is live, trace it and its descendants, and
	end when it ends. *syscalls* follows the descendants only with *-f*. The program
	inherits none of ktrace's descriptors, signal settings or raised limits. If
	tracing ends first, the program runs on.

*-p*, *--pid* _pid_[,_pid_...]
	Trace these processes until they have all gone. Give the pids as ktrace's own
	PID namespace numbers them. White space separates them too, so
	*-p "$(pidof nginx)"* works.

*--children*
	With *-p*, also trace the descendants of those processes, present and future,
	until they have gone too. A process that was orphaned before the trace began is
	no longer a descendant, so use *--cgroup* for it. Without this option, a run
	that left children out ends with a hint.

*--cgroup* _path_
	Trace this cgroup (v2) and those below it. Give its directory, or its path as
	_/proc/PID/cgroup_ spells it.

*--duration* _time_
	Stop after this long. A time is a number with a unit, such as *20ms* or *1.5m*.
	The units are *ns*, *us*, *ms*, *s*, *m*, *h* and *d*. Here a bare number means
	seconds.

## How to write it

*--json*
	Write JSON Lines in place of text. See *JSON*.

*-o*, *--output* _file_
	Write to this file in place of standard output (standard error for
	*syscalls*). See *FILES*.

*--timeline* _file_
	With *exit*, *bio* or *syscalls*, also write the events as a timeline that
	Perfetto opens. See *TIMELINE*.

*--label* _text_
	Add this text as a column, or as the JSON key _label_, so that outputs can be
	told apart after merging. An empty label stands for the command's name. See
	*MERGING OUTPUTS*.

*--buffer-size* _size_
	Set the size of the perf buffer in which each CPU's events wait for ktrace.
	Raise it if events are lost. The size is from 4K to 1G, such as *1.5M*, and is
	rounded up to a power of two.

	Each command's page gives its default. On a machine with many CPUs the default
	is halved until all the buffers fit in 64 MiB, and within *ulimit -l* where that
	applies, but not below 256K. For *syscalls* those figures are 128 MiB and 512K.

*--debug-bpf*
	Show libbpf's log.

*-h*, *--help*; *--version*
	Show the command's options, with examples; or show the version.

# OUTPUT

The header, the banner or the _start_ record is written only when tracing is
live, so a script can wait for it. Rows come in the order of their times, and
each reaches a file or a pipe within 0.2 seconds.

In text, control characters, invisible formatting characters and invalid UTF-8
are written as \\n, \\t, \\r or \\xNN, and a backslash is doubled.

## Ending a trace

On SIGINT, SIGTERM or SIGHUP, ktrace prints the remaining events and its report, and
exits. A closed pipe ends it quietly. If the disk fills, ktrace says so once, stops
tracing, waits for a program that it has started, and exits with 1.

A signal or *--duration* switches tracing off at once, even if whatever reads the
output has stalled, as a pager or a stopped terminal does. ktrace goes on writing
the rest for as long as the reader takes some of it every two seconds, or until a
second signal. If it has to give up, it says how many lines were not written, and
the status is 1.

You can still page through a final report at leisure. If the reader had not stalled
before *--duration* or Ctrl-C ended the trace, ktrace waits for it until another
signal comes.

## Lost events

If events come faster than ktrace can take them, some are lost. They are counted
exactly, and reported both where they happened and as a total at the end. With text
these reports go to standard error, and with JSON they are _lost_ and _end_ records.

The kernel can also skip a probe while another BPF program is busy on that CPU. It
does not say which task was running, so the event may or may not have been in scope.
Skipped probes are therefore reported separately, at the end, as the most events that
may be missing. From Linux 7.0 this can also happen when dozens of runnable threads
on one CPU are all busy in the same tracepoints.

# FILES

A trace can hold arguments, environments, data and kernel addresses. So a new output
file has mode 0600, and under *sudo* it belongs to the user who ran *sudo*. A file
that already exists keeps its mode and owner. It is emptied only once tracing is
live, so a run that is refused leaves it as it was.

To guard against slips, ktrace refuses to write to an ELF file or a script, or to
overwrite a file that is an argument of the program that it starts.

As root it also refuses a path that another user may have planted. That is one with
a symlink of theirs anywhere in it, a file of theirs in a folder that all can write,
or a hard link in such a folder or in one of theirs. The user who ran *sudo* does not
count as another user.

# JSON

Each line is one object, which begins with _time_ (RFC 3339, UTC, nine decimals)
and _type_. An unknown value is null, and an address is a hexadecimal string. A byte
0xNN that is not part of valid UTF-8 is written as the lone surrogate \\udcNN,
from which it can be recovered (in Python, with the _surrogateescape_ handler).

All commands write the following records. Each command's page describes its own.

_start_
	This is the first record. It has ktrace's _version_, the _command_, the _host_
	and the _kernel_.

_lost_
	At this point _count_ events are missing. _what_ says which, in words for people.

_skipped_
	The kernel skipped a probe up to _count_ times, in traced tasks or in others.

_end_
	This is the last record. It has the totals _events_ and _lost_.

A frame of a stack is an object with these keys:

_addr_
	Its address. A Python frame has none.

_name_, _offset_
	Its function, and how far into that the address lies. Without a name, the offset
	is into the object. Python and Java frames have no offset.

_object_
	The file of its code, a module, or "kernel". For Python and Java it is the source file.

_language_
	"python", "go", "java" or "jit" (see *LANGUAGES*), or null for other code.

_file_, _line_, _inlined_
	Only with *--lines*: its place in the source, and whether it was inlined into the next frame.
	A frame of Go always has _inlined_.

# LANGUAGES

Wherever ktrace shows a user stack, the frames of these languages stand in their true
place among those of C. That is so in *stacks*, *syscalls -k* and *bt --user*. Nothing is
loaded into the program, and only a JIT with a perf map needs a flag. While the kernel walks
the stacks of a program that ktrace has started, a helper process, *ktrace-scout*, watches for
the runtimes that the program loads. It ends with ktrace.

## Python

A frame of CPython 3.8 to 3.14 is shown as "handle (service.py)", and with *--lines* as
"handle (service.py:11)". From 3.11 the name has its class, as in "Queue.get (queue.py)".

The interpreter's own C frames give way to the Python frames that they run. Those of
extension modules and libraries stay, and so do the interpreter's above the innermost
Python frame. For any other version, ktrace says once that it shows only the C frames.

A stack lacks Python frames, and says so, in these cases:

- The thread is in a subinterpreter.
- It is the first process of its interpreter, ktrace did not start it, and ktrace has yet to
  open that file. This usually lasts some milliseconds.
- *bt --user* finds the thread running, on a kernel before 6.1 or without BPF.

Up to 3.10, each Python frame takes several of the C stack. So a recursion of some hundreds is
marked as too deep, although up to 1024 of its Python frames are shown.

## Go

From Go 1.19, names, lines and inlined calls come from the program's own table, so a stripped
program gives the same stacks as any other. Inlined calls are shown even without *--lines*.
A stack goes on across the system stack, signal handlers and cgo.

Only a goroutine that is on a thread has a stack. One that waits for a channel, a mutex or
the network is on none, so *stacks --off-cpu* and *bt* do not show it.

## Java

A frame of HotSpot 17, 21 or 25 is shown as "com.shop.Service.handle", whether it is interpreted,
compiled or inlined. *--lines* adds its line. The VM's own C++ frames stay, and its stubs
have the VM's names for them. For any other version, ktrace says so once. That JVM then needs
*-XX:+PreserveFramePointer* and a perf map, as from *jcmd* _pid_ *Compiler.perfmap*.

The JVM records inlining only at certain points in its code. So a sample in a small inlined
method may be counted for the caller, less often with
*-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints*.

A virtual thread is shown on top of the thread that carries it. Once it has yielded, its
outer frames may be missing, and the stack says so. So it does if the JVM ends before
ktrace has read its names, as one that lives for a tenth of a second may. That cannot happen
under *syscalls --engine=ptrace*.

## Other JIT compilers

ktrace takes the names of their code from /tmp/perf-_pid_.map, if that belongs to the
process's user or to root and is newer than the process. The language of those frames is "jit".
These programs write such a perf map if they are started as follows. If one of them
leaves frames without names for want of it, a hint at the end of the run says so.

node
	*--perf-basic-prof --interpreted-frames-native-stack*

Microsoft .NET
	*DOTNET_PerfMapEnabled=1* in the environment

Erlang
	*+JPperf true*

# TIMELINE

	ktrace syscalls -f -c --timeline make.json make

*--timeline* writes Trace Event JSON, which you can open at https://ui.perfetto.dev.
The life of a process, a system call or an I/O is drawn as a bar, on the track of its
thread or its disk. A disk has as many tracks as it had I/Os in flight at once.
Signals, exits under *syscalls*, stuck I/O and lost events are marks without a length.
Each bar or mark carries the keys of its JSON record. Whatever began before the trace
did, such as a process that was already running, is cut off at the start.

The usual output is still written, and the two cannot share a file. The timeline has
the single events even when that output is only a report, as with *-c*, *--failures*
or *--summary-only*. The file is made as described under *FILES*, and *-* means
standard output.

Events are written as they come, so ktrace's memory does not grow with them. The file
does, by some hundreds of bytes for each, so keep a busy trace short or filter it.
_docs/json.md_ in the source describes the format.

# MERGING OUTPUTS

Lines that begin with their time can be merged by *sort*(1). That is so for all JSON
records, and for text with timestamps. This puts the exits, the disk I/O and the
system calls of a job in one list:

```
rm -f exit.log disk.log
ktrace exit -t --label exit --output exit.log &
ktrace bio -t --label disk --output disk.log &
until [ -s exit.log ] && [ -s disk.log ]; do sleep 0.1; done
ktrace syscalls -tt --whole-lines --label call -o call.log -f ./job
kill %1 %2; wait
LC_ALL=C sort exit.log disk.log call.log
```

# PRIVILEGES

*syscalls --engine=ptrace*, *bt --core* and *bt --text* need no privilege. Everything
else loads BPF programs, which takes root, or CAP_BPF with CAP_PERFMON:

	setcap cap_bpf,cap_perfmon,cap_syslog+ep ktrace

Whoever may run that file can then trace every process and read any memory on the
machine, so restrict it to a group. Never make it set-user-ID.

Of the capabilities on its file, ktrace keeps only those three, CAP_IPC_LOCK,
CAP_SYS_NICE and CAP_SYS_ADMIN, and the ptrace engine keeps none. So it opens
files and attaches to processes with the user's own rights. A program that it starts
gets none of them. Ambient capabilities, such as those from systemd's
AmbientCapabilities=, are the user's own: ktrace uses them all, and a program
inherits them.

Some things differ when ktrace has capabilities in place of root. *ktrace doctor*
says which of these apply to you.

- Debian sets kernel.perf_event_paranoid to 3, which reserves perf buffers for
  CAP_SYS_ADMIN. Until you set it to 2, *exit*, *bio* and *stacks* cannot run, and
  *syscalls* uses its ptrace engine.
- Without CAP_IPC_LOCK, the perf buffers count against *ulimit -l*. The default
  ones shrink to fit, so a burst of events overflows them sooner.
- Without CAP_SYSLOG, kernel frames still have names, and *stacks* accepts the exact
  name of a kernel function. Wildcards, *-r*, *--list* and *bt* need it.
- Before Linux 6.10, probes on user functions may need CAP_SYS_ADMIN.
- Reading tracefs needs an ambient CAP_DAC_READ_SEARCH. Without it, tracepoints have no
  categories. From Linux 7.0, dozens of busy threads on one CPU can then also make the
  kernel skip the probes on system calls. ktrace reports that, and *syscalls* avoids it
  by using ptrace for a program that it starts.
- To read the libraries, user stacks and function names of another user's process,
  ktrace needs ambient CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.

# LIMITS

A value outside an option's range is refused before anything starts. Each command's
page lists its own limits under this heading.

# EXIT STATUS

The status is 0 on success, 1 on failure and 2 for wrong usage. If ktrace started a
program, the status is the program's. That is 128 plus the signal if one killed it,
126 if it cannot be run, and 127 if it or its interpreter is not found.

When a signal ends the trace, the program has a quarter of a second to end too, as
it usually does after Ctrl-C. If it runs on, the status is 128 plus the signal. So
after a signal, 0 means that the program exited with 0. If there is no program, or if
*--duration* ends the trace, the status is 0.

# SEE ALSO

*ktrace-exit*(1), *ktrace-bio*(1), *ktrace-stacks*(1), *ktrace-syscalls*(1),
*ktrace-bt*(1)
