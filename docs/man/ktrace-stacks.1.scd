KTRACE-STACKS(1)

# NAME

ktrace-stacks - count the stacks that lead to a function or an event

# SYNOPSIS

*ktrace stacks* [_option_...] _pattern_ [*--* _program_ [_arg_...]]

*ktrace stacks* [_option_...] *--sample* _hz_ [*--* _program_ [_arg_...]]

# DESCRIPTION

Stacks are counted in the kernel, and printed at the end or at each interval, by
ascending count. Frames are leaf first, the kernel's and then the user's. The
probed function is the first frame and its caller the second. Stacks that read
the same are merged. It also runs as *stackcount*.

# PATTERNS

_function_, *p::*_function_
	A kernel function, also of a module. A compiler's copy of it, such as
	_function_.isra.0, matches if the kernel has no function of exactly that name
	or if the pattern has a wildcard. An inlined function cannot be probed.

_library_*:*_function_, *p:*_library_*:*_function_
	A function in a library or a program. _library_ is a short name (*c*), a path,
	or a program on PATH.

*t:*_category_*:*_event_
	A tracepoint, those of *t:syscalls:* included (64-bit calls only). Without
	tracefs the categories are unknown: any is accepted, and *t:sched:\** stands
	for the tracepoints whose names begin with "sched".

*u:*_library_*:*_probe_
	A USDT probe.

A \* matches any run of characters.

# OPTIONS

*-r*, *--regexp*
	The pattern's last part is an extended regular expression, which must match at
	the start of a name.

*--list*
	Print what the pattern matches, and trace nothing.

*--sample* _hz_
	Count a timer's ticks on busy CPUs, in place of a pattern: a CPU profile.

*--attach* multi|kprobe|fentry
	How to probe kernel functions. By default it is the first of these that the
	kernel has; but a plain name takes one kprobe, which needs no symbol table and
	so starts sooner.

*-c*, *--cpu* _cpu_
	Count only on this CPU.

*-D*
	The same as *--duration*.

*-K*, *--kernel-stacks-only*; *-U*, *--user-stacks-only*
	Take only that half of each stack.

*-P*, *--perpid*
	Count each process apart, and name it.

*-s*, *--offset*; *-v*, *--verbose*
	Add each frame's offset in its function; add its address.

*--lines*
	Add source files, lines and inlined calls, from DWARF.

*--debuginfod*
	Fetch missing debug files from the servers in DEBUGINFOD_URLS. Without it,
	ktrace never uses the network.

*-d*, *--delimited*
	Put *--* between kernel and user frames.

*-i*, *--interval* _secs_
	Report this often. The counts then start again.

*-T*, *--timestamp*
	Head each report with the time. A label follows it.

*-f*, *--folded*
	Print only lines of the form _label_;_comm_;_root_;...;_leaf_ _count_, as flame
	graph tools read them. The label is there with *--label* and the process's name
	with *-P*. The banner goes to standard error.

*--flamegraph* _file_
	Also draw the whole run as one self-contained SVG file.

*--debug*
	First print the BPF program as the kernel holds it, with its source lines.

*-p*, *--pid*, *--cgroup*, *--duration*, *--json*, *--output*, *--label*,
*--buffer-size*, *--debug-bpf*, *-h*, *--help* and *--version* are in *ktrace*(1).

# JSON

A _stack_ record has _count_; _kernel_ and _user_, lists of frames, leaf first;
_truncated_, which says why the stack stops early, or is null; and with *-P*, _pid_
and _comm_. _tid_ is null.

A frame has _addr_, _name_, _offset_ and _object_, and with *--lines* _file_, _line_
and _inlined_. Where stacks were merged, the addresses and offsets are those of
one of them: *-s* and *-v* keep them apart.

With *--list*, each _probe_ record has _name_ and _object_.

# LIMITS

A pattern has at most 4096 bytes. A regular expression has no back references,
and its repeats multiply to at most 4096.

A pattern that matches more than 2048 probes, or 64 with fentry, is refused before
anything attaches.

A kernel stack is cut at 127 frames, and marked.

An interval holds 1048576 distinct stacks. Hits on further ones are counted as
lost, as are hits on new stacks while the perf buffer is full.

The kernel skips a probe that fires inside another BPF program on the same CPU.
These are reported as lost where it counts them, which for kprobes is from Linux
6.7.

# EXAMPLES

Who starts disk I/O:

	ktrace stacks -K submit_bio

Who allocates:

	ktrace stacks c:malloc -- ./prog

A CPU profile of ten seconds:

	ktrace stacks --sample 99 -D 10 --flamegraph cpu.svg

# SEE ALSO

*ktrace*(1)
