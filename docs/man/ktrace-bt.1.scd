KTRACE-BT(1)

# NAME

ktrace-bt - kernel back traces in which every frame is proved

# SYNOPSIS

*ktrace bt* [_option_...] _pid_... | *-p* _pid_ | *--all*

*ktrace bt* [_option_...] *--core* _vmcore_ [_pid_... | *-p* _pid_ | *--all*]

*ktrace bt* [_option_...] *--text* _file_ [*--kernel* _image_ | *--core* _vmcore_]

*btx* [_option_...] [_file_]

# EXAMPLES

See where a task waits. This one waits for a lock on a file:

```
# ktrace bt 268
PID: 268      TASK: ff1e85a881e08000  CPU: 1    COMMAND: "flock"
 #0 [ff4c3c2e40aef970] __schedule at ffffffff88ad26da
 #1 [ff4c3c2e40aef9e8] schedule at ffffffff88ad2e07
 #2 [ff4c3c2e40aef9f8] locks_lock_inode_wait at ffffffff882cf597
 #3 [ff4c3c2e40aefa58] __do_sys_flock at ffffffff882cf875
 ...
```

```
ktrace bt --state D --group          # a hung machine on one screen
ktrace bt --state D --waits --group  # and who holds it up
ktrace bt 181 --user                 # a stuck thread, down to main
ktrace bt --core /var/crash/vmcore   # why the kernel died
```

Clean up a trace from a bug report, or one inside crash:

```
btx --kernel vmlinuz-6.1.0-59-amd64 report.txt
crash> bt | ktrace bt --text - --core vmcore
```

# DESCRIPTION

*ktrace bt* prints where tasks are in the kernel. It reads the running machine, a dump,
or text that somebody pasted. It needs no debug package, and it stops no task. Dumps and
text may come from x86-64 or arm64, whichever of the two ktrace runs on.

The layout is that of *crash*(8). Each line has the _slot_, which is the place on the stack
that holds a return address, then the function, and then the address itself. The saved
registers follow an interrupt, an exception or a system call.

A stack also holds stale return addresses, left by calls that have long returned. To tell
them from real frames, ktrace reads the kernel's code. A frame is _proved_ if its address
follows a call that leads to the function above it. A frame that is not proved ends in
*(unverified)*. A trace that stops short of the bottom of its stack, or is seen to lack
frames, ends in *(incomplete:* _why_*)*. Except with *--text*, incomplete traces are also
counted on standard error.

## The running kernel

This needs root and the kernel's BTF. ktrace reads memory through BPF, or through
_/proc/kcore_ where BPF is not allowed. It accepts a stack only if the task stayed off the
CPU while it was read. A task that is on a CPU is marked *(running)*. Its stack comes from
one perf sample, so its frames have no slots.

## Dumps

*--core* reads ELF dumps from kdump or QEMU, and makedumpfile's compressed and flattened
forms. By default it shows the cause of the panic and the task that crashed. If no task
crashed, it shows those that were running. PID 0 selects the idle tasks. From a damaged
dump you get whatever can still be read.

## Who holds it

*--waits* adds a line that says what each task waits for, and who holds that. It follows
the owners, also through tasks that you did not select, and ends with each task at the
root of a chain and with each deadlock. Below those are the tasks that they hold up.

```
ROOT: backup [310] in state D, waits for page lock of /srv/db, on device vda
    job [402] waits for flock on /run/db.lock, held by backup [310]
      cron [401] waits for a child, job [402]

DEADLOCK:
  left [526] waits for pthread mutex 0x4c1140, held by right [527]
  right [527] waits for pthread mutex 0x4c1180, held by left [526]
```

An owner is proved, or there is none. These are the kinds of wait, as JSON names them:

*mutex*, *rwsem*, *spinlock*
	A kernel lock; a spinlock sleeps only with PREEMPT_RT. It is named if it is a
	variable, a process's *mmap_lock*, or the lock of an inode. The kernel does not record
	who the readers of an rwsem are, so you get only their number.

*flock*, *posix_lock*, *ofd_lock*
	The owner is a process that has the lock now, even if the one that took it has gone.

*pthread_mutex*, *pthread_join*, *futex*
	The mutexes are those of glibc, and any with priority inheritance. Condition
	variables, semaphores and the locks of other runtimes are a *futex* with no owner.

*child*, *vfork*
	*wait4*(2) and *waitid*(2) have an owner if only one child can end them.

*pipe_read*, *pipe_write*
	The owner is a process that has the other end.

*page*
	A page that is locked, as while it is read in, or under writeback. It has a file
	and a device, and no owner.

Where the owner is a process, its main thread is named, and the chain goes on from there.
Of several processes one is named, and the others are counted.

A cycle is a deadlock only if its tasks cannot break it: there is no timeout, no timer that
would interrupt a call, no other thread of an owning process, no other process that shares the
file or pipe, no FIFO that anyone may open, and no signal handler that could write to its own
process's pipe. Otherwise it is shown as a chain, with a root that waits too. A signal from
outside, as from *timeout*(1), is not foreseen. On the running kernel a deadlock is read a second
time, and counts only if all its tasks slept throughout.

## Text

*--text* reads the kernel's oops, panic, warning, hung-task and sysrq traces,
_/proc/PID/stack_, and the output of crash's *bt*, *bt -t* and *foreach bt*. It writes the
text again without the stale frames, and renumbers the rest. Other lines pass through.
*btx* is short for *ktrace bt --text -*.

You need not tidy the text first. Whatever a logger, *grep* or a mailer has put before each
line does no harm. Nor do colours, JSON records, or line ends that were wrapped, escaped or
lost. The log may come from an old kernel or another processor (ARM, powerpc, s390,
RISC-V, MIPS), and may have been through _decode_stacktrace.sh_ or syzkaller. Lines with
different caller ids (*[T336]*, *[C1]*) or host names are kept apart, and each trace is
written in one piece.

To check the frames, ktrace needs the code of the kernel that printed them. It takes that
from *--core*, from *--kernel*, or from the running kernel if the frames fit it. An image or
dump that does not fit the text is refused. Without the code, ktrace drops only the lines
that the kernel marked with *?*, and the rest are unverified.

With the code, a trace is complete only if it has its heading, each frame calls the one
above, and the last is the bottom of a stack. One line with a *?* may be kept, as unverified:
when the fault was in a small function, a kernel built with frame pointers puts that mark on
its true caller. On arm64 the kernel leaves such a caller out. ktrace takes it from the *lr* line of
an oops, and where there is none marks the trace incomplete. After a call that ends its function,
that kernel names the next one, so ktrace adds *(at the end of* _NAME_*)*.

If the text is ambiguous, the trace is marked incomplete, and the reason is also given on
standard error. That happens in these cases:

- Several CPUs wrote at once without caller ids, or two consoles wrote each line twice
  (use *uniq*). The trace then names no task.
- Lines were left out (*...*), dropped by the logger, or cut short.
- The lines are in reverse order, as from *journalctl -r*.
- The kernel marked every frame with *?*. All of them are then kept.

# OPTIONS

_pid_
	Show this one task, as crash does. It may be a thread.

*-p*, *--pid* _pid_[,_pid_]
	Show all threads of these processes.

*--children*
	Also show all threads of their descendants.

*--all*
	Show every task.

*--cgroup* _cgroup_
	Show only tasks in this cgroup or below it. Give a path as in _/proc/PID/cgroup_, or
	a directory of the v2 hierarchy. If no tasks are named, this implies *--all*.

*--state* _state_[,_state_]
	Show only tasks in these states. Use R, S, D, T, t, X, Z, P or I as in *ps*(1), or
	crash's RU, IN, UN, ST, TR, DE, ZO, PA or ID. Case matters only for T and t.
	If no tasks are named, this implies *--all*.

*--core* _vmcore_
	Read this dump.

*--text* _file_
	Filter this text. *-* means standard input.

*--kernel* _image_
	Read the kernel's code from this vmlinuz (gzip, xz, zstd or lz4) or vmlinux. That of
	arm64 may be a plain Image, a gzipped one, or in EFI's compressed form. With a
	dump, it supplies the symbols and types that the dump lacks, and the boot code that
	the kernel has freed.

*--group*
	Print each distinct stack once, with its state and its tasks, and without slots or
	registers. The most common comes first. With *--core*, this implies *--all* unless
	tasks are named.

*--waits*
	Say what each task waits for and who holds it; see *Who holds it*. If no tasks are
	named, this implies *--all*. With *--group*, tasks stay together if their chains have
	the same root, and only what their waits have in common is shown.

*--explain*
	Also print each code address on the stack that is not a frame, and why it is not.

*--method*=*auto*|*scan*
	*auto* unwinds by the kernel's ORC tables or frame pointers. Where those stop, it
	searches the stack for addresses that can be proved. *scan* uses only that search.
	On arm64 it finds each frame by the size that the code gives it, and follows the frame
	pointer only where that size varies.

*--user*
	Go on into the user stack of a live task, as it was at the same instant.
	For Python, Go and Java, see *LANGUAGES* in *ktrace*(1).

*--lines*
	Add source positions and inlined calls. For kernel frames this needs a vmlinux
	with DWARF, either from *--kernel* or an installed one.

*--flamegraph* _file_
	Also draw the stacks as an SVG flame graph, in which each task counts once.

*ktrace*(1) describes *--json*, *-o*, *--output*, *--label* (which needs *--json* here),
*--debug-bpf*, *-h*, *--help* and *--version*.

# JSON

For a dump or text, _time_ is null, and the _start_ record describes the machine that
ktrace ran on. A dump's panic is a _panic_ record, with _message_ and _kernel_. Each trace
is a _backtrace_ record, with these keys:

_pid_, _tid_, _comm_, _task_, _cpu_, _state_, _running_
	The ids and name of the task, its address, its last CPU, the letter of its state, and
	whether it was on that CPU. Whatever pasted text does not say is null.

_frames_
	The frames, innermost first, each as in *ktrace*(1), and with _slot_ and
	_link_. Interrupted code is a frame too, and has _regs_ if they are known.

_dropped_
	The addresses on the stack that are not frames, each with its _reason_.

_complete_, _truncated_
	Whether the trace reaches the bottom of the stack with no frame seen to be
	missing, and if not, why.

_user_regs_
	The registers that were saved on entry from user mode, or null. On arm64 they are _x0_ to
	_x30_, _sp_, _pc_, _pstate_ and, in a system call, _orig_x0_ and _syscallno_.

_user_, _user_truncated_
	With *--user*, the user frames, and why they stop early.

_count_, _tasks_
	With *--group*, the number of tasks that have this stack, and a list of them all.

_waits_for_
	With *--waits*, null or an object. It has the _kind_; the _addr_ of the lock, futex,
	pipe or page; its _name_, _file_ and _device_; the _process_ whose *mmap_lock* it is;
	the _owner_, with _pid_, _tid_ and _comm_; and the numbers of _other_owners_ and of
	_readers_. What is not known is null.

With *--waits*, a _root_ record follows for each task at the root of a chain, with _pid_,
_tid_, _comm_, _state_, the _function_ in which it sleeps, and _waits_for_. A _deadlock_ record has
the _tasks_ of a cycle, of which each waits for the next. Both list the tasks behind them as
_blocked_. A task in either list has _pid_, _tid_, _comm_ and _waits_for_.

A frame's _link_ says how it was proved:

[[ *top*
:[ It is the first frame.
|  *direct*
:  It calls the function above.
|  *tail*
:  It calls a function that jumps to the one above.
|  *indirect*
:  It calls through a pointer, and lies in just the right slot.
|  *interrupt*
:  It was interrupted, and entry code saved its registers.
|  *unverified*
:  None of these could be shown.

# DIFFERENCES FROM CRASH

- Stale return addresses are not shown, and true ones are not skipped.
- The slot of frame 0 is where its address lies, not the stack pointer.
- Names keep their suffixes, such as _.isra.0_.
- Every interrupt has its *[exception RIP]* block, which is not repeated as a
  numbered frame. A task that was running has one too, with its CPU's registers.
- On arm64 that block is *[exception PC]*. An address is the return address, 4 more than crash
  shows, and its slot is where it lies, not the next frame record. The caller of interrupted code
  that has no frame record is shown too, though _/proc/PID/stack_ lacks it.
- There are none of crash's other commands, and none of the options of its *bt*.

# LIMITS

A trace ends at 1024 frames. *--lines* does not cover modules. A vmlinuz may have 256 MiB,
and 1 GiB when unpacked.

*--user* reads _/proc/PID/maps_ and _mem_, so it waits for a process whose memory map is
locked. You can kill it while it waits. Of a running task's stack it copies 48 KiB at once,
and adds the frames beyond that only if they were the same before and after.

*--waits* does not see through *poll*(2), sockets or semaphores. It names no owner outside
ktrace's PID namespace, nor that of a pthread mutex which is swapped out, or which
containers share and in which the owner's id fits tasks of several. A file is named
as in the waiter's mount namespace. To find who has a pipe or a file lock, it reads the
descriptors of all processes once. Those outside its PID namespace count among the other owners.

## Dumps

- A dump must be from Linux 4.10 or later. The panic message is read from 5.10 on.
- Its pages may be compressed with zlib, LZO, snappy or zstd, up to 64 TiB of addresses. A
  flattened dump is first rearranged in *$TMPDIR* or _/var/tmp_, and needs its own
  size in free space there. You have to join the parts of a split dump first.
- If the kernel lacks CONFIG_KALLSYMS_ALL, ktrace needs a vmlinux to name the frames of
  modules and to find the task that crashed. On arm64 it does not.
- QEMU does not save where an arm64 CPU came from if it had just taken an exception. That
  trace then lacks the interrupted function, and is marked incomplete.
- The owner of a plain pthread mutex is in the memory of its program, which makedumpfile
  leaves out from *-d 8* on.
- Only the first 8192 modules are read.
- makedumpfile before 1.7.6 mistakes some slab pages of newer kernels for those of
  programs, so at *-d 31* it leaves out tasks and tracers' records. Use a newer one,
  or *-d 23*.
- The kernel frees its boot code, so the last frames of the first idle task are
  unverified without *--kernel*.

## Text

- ktrace reads only x86-64 and arm64 code, so traces from other processors stay unverified.
  So do traces whose offsets a decoder has removed.
- A vmlinuz holds no modules, so with *--kernel* their frames and the caller of each stay
  unverified, and a stale frame may remain among them. A few calls that the kernel
  patches in at boot stay unverified too. *--core* has the code of modules.
- ktrace cannot restore a frame that the text lacks, and crash leaves out interrupted
  functions and the callers of traced ones. The trace is then marked incomplete, and the
  frames after the gap are unverified. Next to the gap a stale frame may remain or,
  rarely, a true one be dropped.
- If a frame was cut from a log without a mark, ktrace does not notice when it was the
  first frame, or when its caller called it through a pointer.
- An excerpt that does not begin at *#0* is all unverified, and so is the output of
  *bt -T*. Use *bt -t*, which also has the frames that *bt* leaves out.
- Frames of the form *{name+123}*, from x86-64 before Linux 2.6.18, are not read, nor are
  crash's frames for 32-bit ARM. Before 2.6.25 the kernel did not mark stale frames, so
  they remain.
- The text may be of any length, with lines of up to 1 MiB. A trace of more than 4096
  lines or 16 MiB is checked in parts, which are marked incomplete. You have to convert
  UTF-16 first.

# EXIT STATUS

The status is 0 if the traces were printed, even if some are incomplete. It is 1 if a file
is unusable or does not match, if a named task is missing, or if a dump's list of tasks is
broken. Whatever could be read is still printed then. Wrong usage gives 2.

# SEE ALSO

*ktrace*(1), *ktrace-stacks*(1), *crash*(8), *makedumpfile*(8)
