KTRACE-SYSCALLS(1)

# NAME

ktrace-syscalls - print the system calls and signals of a program, as strace does

# SYNOPSIS

*ktrace syscalls* [_option_...] [*--*] _program_ [_arg_...]

*ktrace syscalls* [_option_...] *-p* _pid_[,_pid_]

# EXAMPLES

See what a program does with a file:

```
$ ktrace syscalls -P /etc/app.conf cat /etc/app.conf
openat(AT_FDCWD, "/etc/app.conf", O_RDONLY) = -1 ENOENT (No such file or directory)
cat: /etc/app.conf: No such file or directory
+++ exited with 1 +++
```

```
ktrace syscalls -f -e %file make            # the files that a build uses
ktrace syscalls -f --failures ./server      # the missing file that stops it
ktrace syscalls -f -T -yy -p 181            # what a process waits for
ktrace syscalls -c -f -p 181 --duration 10  # its calls in ten seconds
ktrace syscalls -f --under /etc --json -o etc.jsonl ./server
```

Test how a program copes with a full disk, or with short writes:

```
ktrace syscalls -P app.log -e inject=write:error=ENOSPC:when=3+ ./server
ktrace syscalls -e inject=write:fd=1:short=1 ./filter
```

# DESCRIPTION

*ktrace syscalls* prints a line on standard error for each system call of a program, with
its arguments and its result. The lines and options are those of strace 6.1, with most of the
options of later releases. It can be run under the name *strace*.

A signal is shown between *---*, and the end of a task between *+++*. If something else is
printed while a call is in progress, the call is split over two lines:

```
[pid  4711] read(0,  <unfinished ...>
[pid  4712] --- SIGTERM {si_signo=SIGTERM, si_code=SI_USER, si_pid=181, si_uid=0} ---
[pid  4711] <... read resumed>"y\\n", 1024) = 2
```

ktrace has two ways to trace, and a line means the same from either. The *ptrace*
engine needs no privilege, and stops the task at each call. The *bpf* engine
needs root, and does not stop it. ktrace chooses one by itself: see *ENGINES*.

# WHAT TO TRACE

*-p*, *--attach*, *--pid* _pid_[,_pid_]
	Attach to these threads, or with *-f* to all threads of their processes. Separate the
	ids with commas or white space. You can repeat the option, and give a program too.

*--children*
	With *-p*, also attach to the descendants that already exist. This implies *-f*,
	which by itself follows only those that are created later.

*--cgroup* _path_
	Trace this cgroup and those below it. This needs the BPF engine.

*-f*, *--follow-forks*, *-F*
	Trace threads and children too. *-ff* adds *--output-separately*.

*-E*, *--env* _var_[=_value_]
	Set a variable for the program. Without a value, remove it.

*-u*, *--user* _name_|_uid_:_gid_
	Run the program as this user. This needs root, and lets set-user-ID programs work.
	The static build accepts only numbers.

*--argv0* _name_
	Give the program this as its first argument, in place of its name.

*-b*, *--detach-on* *execve*
	Let a task go when it runs another program.

*-D*, *-DD*, *-DDD*, *--daemonize*[=*grandchild*|*pgroup*|*session*]
	Let the program keep ktrace's own pid and parent. The tracer then runs apart from
	it: as an orphan, in a process group of its own, or in a session of its own.

*-I*, *--interruptible* _when_
	Choose what SIGINT, SIGTERM, SIGHUP and SIGQUIT do. With *1* or *anywhere* they kill
	ktrace at once. With *2* or *waiting* they end the trace in good order. With *3* or
	*never* they are ignored. *4* or *never_tstp* ignores SIGTSTP too, and is the
	default with *-D*. See *ENDING* for the default otherwise.

*--kill-on-exit*
	Kill the traced tasks if ktrace ends first. This cannot be used with *-p*.

*--syscall-limit* _n_
	End the trace after this many calls have passed the filters.

*--duration* _time_
	End the trace after this long, such as *10* (seconds) or *20ms*.

# FILTERS

Several options take a _set_, which is *all*, *none* or a list with commas. A *!* in front
means everything else. A later set replaces an earlier one.

*-e* _qualifier_=_set_ is another way to write *--*_qualifier_=_set_, and *-e* _set_ means
*--trace*. Qualifiers can be shortened to *t* (trace), *a* (abbrev), *v* (verbose), *x* (raw),
*s* (signal), *r* (read), *w* (write), *q* (quiet) and *fd* (trace-fds).

*--trace* _calls_
	Show only these calls. Each member of the set is a name, a number, */*_regex_ or a
	class. The classes are *%file*, *%desc*, *%process*, *%net* (*%network*), *%signal*,
	*%ipc*, *%memory*, *%creds*, *%clock*, *%pure*, *%stat*, *%lstat*, *%fstat*, *%%stat*,
	*%statfs*, *%fstatfs* and *%%statfs*, and the first seven also work without the *%*.
	A member that begins with *?* is allowed to match nothing. One that ends in *@64* or
	*@32* applies to only that ABI. On arm64, the name of a call that only 32-bit ARM has,
	such as *open*, is taken and matches nothing.

*-P*, *--trace-path* _path_
	Show only calls that touch this file, whether by descriptor, by an absolute or relative
	name, from a directory's descriptor, or through symlinks. A name is matched by what it
	meant at the time of the call. A hard link counts as another file.

	The file need not exist. If a relative _path_ does not, it also matches that very text,
	in whichever directory it is used.

*--under* _dir_
	Like *-P*, but for this directory and everything below it.

*--trace-fds* _fds_
	Show only calls on these descriptors. If *-P* or *--under* is given too, a call
	needs to match only one of them.

*--signal* _signals_
	Show only these signals, given by name (*SIGIO*, *io*) or number.

*--status* _statuses_
	Show only calls that are *successful*, *failed*, *unfinished* (they never
	returned), *unavailable* (their result could not be read) or *detached*. Each call
	is then printed whole, when it ends.

*-z*, *--successful-only*; *-Z*, *--failed-only*
	The same as *--status=successful* and *--status=failed*.

*--min* _time_
	Show or count only calls that take at least this long, such as *20ms*. A bare number is seconds. The BPF
	engine drops the others in the kernel. It implies *-T*, and leaves out signals and exits unless *--signal* or
	*--quiet* is given. A call that is still blocked after that time, and after 0.25 s, is shown as
	*<unfinished ...>*, and resumed when it returns. Of a call that began before tracing, only the time
	since then is known. An idle server's waits are slow calls too: leave them out with *-e '!epoll_wait,futex'*.

*--last* _n_
	Keep only the last _n_ calls that pass the filters, up to a million, with the signals and exits among them.
	Print them at the end, and whenever ktrace gets SIGUSR1, which also shows the calls that have begun
	among them and not returned. No call is printed twice. It excludes *-c*, *--failures*, *-ff* and
	*--timeline*.

# OUTPUT

*-o*, *--output* _file_
	Write to this file, or to standard output for *-*. If _file_ begins with *|* or *!*, the
	rest is a shell command to write to.

*-A*, *--output-append-mode*
	Append to the file.

*--output-separately*
	Write each task's lines to _file_._tid_. This cannot be used with standard output, a
	command or a report.

*--whole-lines*
	Print each call on one line, when it returns. Only a call that has been blocked
	for a second is still shown as unfinished, and later as resumed.

*--json*
	Write records in place of lines. See *JSON*.

*--timeline* _file_
	Also write a timeline in which each call is a bar on its thread's track. See
	*ktrace*(1).

*--label* _text_
	Start each line with this text. With *-t*, a line has the time, then the label, and
	then the task's id.

*--quiet*[=_messages_], *--silent*, *--silence*
	Leave out these kinds of messages: *attach*, *exit*, *path-resolution*, *personality*,
	*thread-execve* (also called *superseded*) or *hints*.

*-q*, *-qq*, *-qqq*
	*-q* leaves out *attach* and *personality*, *-qq* also *exit*, and *-qqq* all messages.
	*-q* is the default when a program's trace goes to a file, or *--failures* replaces it.

*-d*, *--debug*, *--debug-bpf*
	Show which engine runs, and libbpf's log.

*-h*, *--help*; *-V*, *--version*
	Show the options; or the version.

# WHAT A LINE SHOWS

These options add to each line. A _precision_ is *s*, *ms*, *us* or *ns*.

*-t*, *-tt*, *-ttt*
	Add the time of day. *-tt* has microseconds, and *-ttt* counts seconds since 1970.

*--absolute-timestamps*, *--timestamps*[=[format:]_format_,[precision:]_precision_]
	The same, with a choice of precision. The format is *none*, *time* or *unix*.

*-r*, *--relative-timestamps*[=_precision_]
	Add the time since the line before.

*-T*, *--syscall-times*[=_precision_]
	Add the time from the call's entry to its exit.

*--always-show-pid*
	Add the task's id, even while there is only one task.

*-i*, *--instruction-pointer*; *-n*, *--syscall-number*
	Add the address of the call; or its number.

*-k*, *--stack-trace*, *--stack-traces*[=*symbol*|*source*]
	Print the stack under each call and signal. A frame has the file, the function, and
	the offset in the file. Code that no symbol covers has no name. *-kk*, *--lines* and
	*source* add source lines and inlined calls. A Python or Java frame has only its
	function, as in " > handle (service.py)". See *LANGUAGES* in *ktrace*(1).

*--stack-trace-frame-limit* _n_
	Show only the innermost _n_ frames, and mark the cut.

*-y*, *-yy*, *--decode-fds*[=_details_]
	Say what each descriptor refers to. *-y* gives the detail *path*, and *-yy* adds
	*socket*, *dev* and *pidfd*. The details *eventfd* and *signalfd* must be asked for by
	name, and need ptrace.

*-Y*, *--pidns-translation*, *--decode-pids* _details_
	Explain process ids, as they were at the call. The detail *comm*, or *-Y*, adds the
	name. *pidns*, or *--pidns-translation*, adds the number in ktrace's own PID namespace.

*--namespace* *new*
	Show the namespaces that *unshare* or *setns* has entered. This needs ptrace.

*--read* _fds_, *--write* _fds_
	Dump all the data that is read from, or written to, these descriptors.

# HOW ARGUMENTS LOOK

*-s*, *--string-limit* _n_|*all*
	Cut strings and arrays at this length. The default is 32. Paths are never cut.

*-v*, *--no-abbrev*; *--abbrev* _calls_
	Show structures and environments whole; or abbreviate them only for these calls.

*--verbose* _calls_
	Read structures only for these calls, and show addresses for the rest.

*--raw* _calls_
	Show the arguments of these calls in hex, undecoded.

*-x*, *-xx*, *--strings-in-hex*[=*none*|*non-ascii-chars*|*non-ascii*|*all*]
	Choose what is written in hex: nothing, the bytes that need an escape, the strings that
	hold such bytes (*-x*), or all strings (*-xx*).

*-X*, *--const-print-style* *abbrev*|*raw*|*verbose*
	Show constants by name, by number, or both.

*-N*, *--arg-names*
	Show each argument with its name, which is also its key in JSON.

*--color*[=*auto*|*always*|*never*]
	Color names, strings, constants and results. *auto* does so on a terminal, unless
	NO_COLOR is set. Without the option there is no color.

*-a*, *--columns* _n_
	Align results at this column, up to 4096. The default is 40.

# REPORTS

*-c*, *--summary-only*; *-C*, *--summary*
	Print a table with the time, calls and errors of each system call. *-c* prints it in
	place of the lines, and *-C* after them. The time is that spent running in the kernel.

*--by* *file*|*process*
	With *-c* or *-C*, make a row for each file, pipe or socket peer, or for each process,
	and add the bytes that its calls read, wrote or copied. Each call is in one row, so the
	totals are those of *-c*. The time includes waiting, as with *-w*. To see the time in
	the kernel beside it, give *-U total-time,wall-total*.

	A call belongs to the first path that it names, or else to its descriptor. A path that
	is opened goes by the file that it leads to. Other rows are:

	- _from_ *->* _to_, for *sendfile*, *splice*, *tee* and *copy_file_range*.
	- *TCP:[\*->10.0.0.5:5432]* for all connections to that server, and
	  *TCP:[10.0.0.1:80->10.0.0.7:\*]* for all from that client. UDP and Unix sockets are
	  written alike. If ktrace saw neither the *connect* nor a *listen* or *accept* on the
	  port, the server is the end with the lower port, if that is below 32768. *TCP:[]* is
	  any socket that has no address yet.
	- *[several files]*, for a *poll* or *select* on more than one descriptor.
	- *[no file]*, for all other calls.
	- *[others]*: beyond 32768 rows, the smallest are added up here. A file or process
	  that comes up again after that has only its later calls in its own row.

*-w*, *--summary-wall-clock*
	Sum the time from entry to exit instead, which includes waiting.

*-U*, *--summary-columns* _columns_
	Show these columns, in the order given. They are *time-percent* (*time*), *total-time*,
	*min-time*, *max-time*, *avg-time*, *calls*, *errors* and *name*. There are also
	*wall-total*, *wall-min*, *wall-max* and *wall-avg*, which run from entry to exit even
	without *-w*, and with *--by* there is *bytes*.

*-S*, *--summary-sort-by* _column_
	Sort by one of those columns, or by *nothing*. The default is *time*.

*-O*, *--summary-syscall-overhead* _time_
	Subtract this from the time of each call. A _time_ is a number with *s*, *ms*, *us* or
	*ns*. A bare number means microseconds.

*--failures*
	List the calls that failed, in place of the lines. With *-C*, the lines and the table of *-c*
	are printed too.

## The table of failures

*--failures* prints a row for each errno and each thing that a call failed on, with the most
recent last. That thing is an absolute path, as seen from ktrace's own root. If the call has
no path, it is the address of a socket, or else a descriptor, or else nothing. An error that
the program fetches with SO_ERROR counts as a failure of *connect*.

Some calls take two files, such as *rename*, *mount* and *sendfile*. If the error can only be
about one of them, as EEXIST is about a new name, the call is listed under that one.
Otherwise its row has both, as _from_ -> _to_, in the order of the arguments.

Programs fail harmlessly all the time, so the table leaves out these, and only counts them:

- A missing file that was found later in the same mount namespace.
- A miss that was part of a search, which means that the same thread found a file of that
  name elsewhere within its next 16 files. For libraries and modules the suffix may differ,
  as with _.so_ and _.a_. A program that exec missed must then be run, since one that is
  merely there may still lack its interpreter.
- All but the first failure of a loop that closes or marks one descriptor after another.
- The oldest failures, once there are more than 200,000 different ones.

Errors that only answer a question, or ask for another try, are not failures at all:

- EAGAIN, unless it means a limit or a taken lock, as from *clone* or *flock*.
- EINTR, EINPROGRESS, ENOTTY and ESPIPE.
- EALREADY and EISCONN from connect, and ENOTSOCK from the calls that ask about a socket.
- EINVAL from readlink, arch_prctl and PR_CAPBSET_READ, and ENODATA from getxattr.
- ECHILD from a wait, ESRCH for signal 0, and EBADF from F_GETFD.
- The timeouts of futex, message queues and io_uring.

A long table ends with a line that points to the likely cause. It gives the last four names
to fail, the latest first, and how many rows each has. So that a parallel build shows what
stopped it, a child's failures are dated by when it is waited for, and are ignored here if it
exits with 0. The line also ignores the locale files and _/etc/ld.so.preload_, which the
C library looks for in every process.

# IO_URING

The BPF engine shows each io_uring operation as the call that it stands for, when it
completes. The line is marked, and has the time of the submission:

```
openat(AT_FDCWD, "app.conf", O_RDONLY) = 4 <io_uring> <0.000021>
pread64(fixed:1</var/db>, "copy me", 7, 0) = 7 <io_uring> <0.000310>
timeout({tv_sec=1, tv_nsec=0}, 0, 0) = -1 ETIME (Timer expired) <io_uring> <1.000093>
```

Filters and reports take operations as they take calls. This needs Linux 6.0. The ptrace
engine cannot see them, and says so once; *ENGINES* tells when that is the default.

- A read or write at an offset is *pread64*, *pwrite64*, *preadv* or *pwritev*. A send is
  *sendto*, a receive *recvfrom*, and an accept *accept4*.
- An operation that is no call has its own name: *nop*, *poll_add*, *poll_remove*, *timeout*,
  *timeout_remove*, *link_timeout*, *async_cancel*, *files_update*, *provide_buffers*,
  *remove_buffers*, *msg_ring*, *uring_cmd*, *fixed_fd_install* and *recv_zc*. An opcode
  that ktrace does not know is *io_uring_op*.
- *fixed:*_N_ is slot _N_ of the ring's fixed files.
- The time of *-T*, *--min* and *-c -w* runs from submission to completion. *-c* without *-w*
  counts operations in their calls' rows, and adds no time for them: their CPU time is
  in *io_uring_enter* or in the kernel's threads. A hint says so.
- A multishot request has a line for each completion, timed from the one before. Two that
  share a ring and a _user_data_ are both taken for the later one.
- One that is in flight for a second is also shown as *<unfinished ...>*.
- What an SQPOLL thread submits is shown under the first thread of its process.
- One that was submitted before the trace began has only its file, as in *read(4, ...)*. The
  number is *?* for a fixed file or one above 4095.
- One that gives no CQE in time, under IOSQE_CQE_SKIP_SUCCESS or when the queue is full, is
  shown a little later, without a duration or the data that it read. *--min* leaves it out.
  If the process ends first, its result is *?*.
- One that is in flight when its process ends has the result *?*. *--min* shows it only if it
  has been shown as unfinished.
- A provided buffer is shown as NULL where its address cannot be had: for a send, a
  bundle, or from Linux 6.10 a receive that is done at once in the middle of a batch.
- 131,072 may be in flight at once, or 16,384 before Linux 6.1 and on a real-time kernel.
  Any more are counted as lost.

# INJECTION

*--inject* _calls_:_part_[:_part_...]
	Change these calls, if they pass the filters. A rule is made of the parts below. The
	last two choose the calls, and it needs at least one of the others.

	*error=*_errno_
		Skip the call, and fail it with this error: a name, or 1 to 4095.

	*retval=*_n_
		Skip the call, and return this value.

	*syscall=*_name_
		With either of those, make this *%pure* call in its place.

	*signal=*_signal_
		Send this signal at the call's entry.

	*delay_enter=*_time_, *delay_exit=*_time_
		Hold the thread for this long.

	*poke_enter=@argN=*_hex_, *poke_exit=*...
		Overwrite what argument N (1 to 6) points to, with up to 1024 bytes.
		Separate several with commas.

	*short=*_n_
		Make the call, but for at most this many bytes.

	*fd=*_fds_
		Change only calls on these descriptors.

	*when=*_first_[*..*_last_][*+*[_step_]]
		Change only these calls, counted from 1 for each rule, thread and system
		call. The numbers are below 2^32.

*--fault* _calls_[:*error=*_errno_][:*fd=*_fds_][:*when=*...]
	Like *--inject*, with *error=ENOSYS* as the default.

Changed calls are marked *(INJECTED)* or *(DELAYED)*. Several rules may name the same
call. If they fire together, their delays add up, and for other actions the later rule
wins. A rule that never fired is reported at the end.

A poke is refused if that argument is not a pointer in one of the rule's traced calls. In some
calls, such as *fcntl*, this depends on the command. A call that has no pointer is then
left alone, with a message. The argument of an unknown *ioctl* counts as a pointer.

*short=* works on the read, write, send and receive calls, their vector forms,
sendfile, splice, tee, copy_file_range and getrandom. It does not work on sendmmsg, recvmmsg
or calls inside socketcall. The line shows the size that the program asked for. The
lengths of a vector are changed in the program's memory until the call returns.

# ENGINES

*--engine* *auto*|*bpf*|*ptrace*
	Choose the engine. *--cgroup*, *--buffer-size* and *--on-overflow=drop* need BPF.

*auto*, the default, uses BPF except in these cases:

- ktrace starts the program, and the lines go where that program writes: to a terminal, or to
  the file or pipe of its standard output or error. Only ptrace keeps the program's output in
  its place among the lines. For speed, use *-o* _file_. This does not apply to *--min* and *--last*.
- An option needs ptrace. Those are *--inject*, *--fault*, *-b*, *-D*, *-I*, *--kill-on-exit*,
  *--seccomp-bpf*, *--namespace*, and the details *eventfd* and *signalfd*.
- The kernel refuses BPF, for any reason. No message is printed then, but *-d* or
  *--engine=bpf* says why.
- From Linux 7.0, ktrace starts the program and has no access to tracefs. The kernel could
  then skip calls.

# THE PTRACE ENGINE

It needs Linux 5.3. *ktrace doctor* says what you are allowed to trace, and a refused attach
says why. A task can have only one tracer, so you cannot use a debugger at the same time.
Attaching makes a few calls that have a timeout, such as epoll_wait, fail once with EINTR.
Unless ktrace runs as root, set-user-ID programs gain no privileges.

If _/proc_ belongs to a PID namespace outside ktrace's, ktrace refuses *-P*, *--under*,
*--failures*, *-k*, and *-f* with *-p*. Before Linux 6.9 it also refuses *-y*, *-Y* and
the other options that read _/proc_.

*--seccomp-bpf*
	Stop the program only in the calls that are traced, which is faster. This needs *-f*
	and a program. *-p*, *-b*, *--syscall-limit* and *--duration* switch it off, with a message.

	The seccomp filter cannot be removed again, and it needs a tracer. So if the trace ends
	early, ktrace stays on silently until the program exits. If ktrace is killed, or
	gets a second signal, the program is killed. Without root, set-user-ID programs
	gain no privileges. A call that the program's own filter denies is not seen.

Under ptrace, a signal that the program ignores still wakes it. Where that would make a call
fail with EINTR, ktrace shows ERESTARTNOHAND and restarts the call, and ends it when its
original timeout is over. This has limits:

- It needs _/proc_, and covers only traced threads. Without *-f*, such a signal can
  make another thread's wait fail while the traced one is stopped.
- A socket's timeout, or one in memory registered with io_uring, begins again with
  each signal.
- A wait can take up to twice its timeout if *--seccomp-bpf* leaves the call out, or
  if the trace ends meanwhile.

# THE BPF ENGINE

It needs Linux 5.17, BTF, the BPF JIT, and root or CAP_BPF with CAP_PERFMON.

The kernel copies each call's arguments to a buffer, and the task goes on. So attaching
disturbs nothing, the task may have a debugger, and it runs on whatever happens to ktrace.

It is fastest when the kernel can do the work. *-e trace*, *-z* and *-Z* filter in the kernel,
and *-P* mostly does. *-c* counts there too, unless it comes with a filter on files,
*--by*, *--failures*, *--timeline*, *--syscall-limit*, or a *wall-* column without *-w*.

The traced processes may have 131,072 threads at once, or 16,384 before Linux 6.1
and on a real-time kernel.
The calls of any more are counted as lost.

*--on-overflow* *wait*|*drop*
	Choose what happens when the output cannot keep up with the program. The default is
	*wait* for a program that ktrace starts, and *drop* for *-p* and *--cgroup*.

	*drop* never delays the program. Each gap is marked with the number of calls and
	signals that are missing there, and the total comes at the end.

	*wait* loses nothing. When a thread has got too far ahead, a helper process,
	*ktrace-holder*, stops it between two calls. The thread is under ptrace only while
	it is stopped, is sent no signal, and runs on if ktrace or the helper is killed.
	Signals for it, except SIGKILL, wait until it goes on.

	Until the thread has stopped, what does not fit in the buffer is _spilled_ to kernel
	memory, which counts against ktrace's memory cgroup. The spill grows as needed, up to
	256M. Before Linux 6.1 and on a real-time kernel it is a fixed 32M.

*--buffer-size* _size_
	Set the size of each CPU's buffer, up to 1G. A size below 64K is raised to that.

	The default is 4M with *wait* and 8M with *drop*. It is 32M with *--read*, *--write*, or
	an *-s* of more than a 256th of that default, and 256K when *-c* counts in the kernel. On
	a machine with many CPUs it is halved until all the buffers fit in 128 MiB, but not
	below 512K.

## Limits of waiting

- A task that has a debugger, or that this user may not ptrace, cannot be stopped. It is
  slowed instead, by spinning for 1 to 8 ms after each call. Conversely, a debugger cannot
  attach to a thread while ktrace has it stopped.
- While a main thread is stopped, or a thread that has forked, signals for the process
  wake another thread. So these threads are only slowed at first, and are stopped once the
  output has been behind for 0.1 s.
- If an ignored signal then makes the other thread's call fail with EINTR, the helper restarts
  the call, with its whole timeout. The thread waits up to 20 ms for that, and can still get
  EINTR if the helper comes later.
- Such a signal would also cut a write short. So while another thread is blocked in a write,
  ktrace keeps slowing in place of stopping. It does so until half of the remaining buffer is
  full or 16M have been spilled, which by default is some ten seconds of spinning. After that,
  or in a write that begins later, the count can be short, as under any ptracer.
- Calls are dropped, and counted, if the spill is full or memory is short. Spilled calls
  also take a little room in the buffer. A slowed task uses that up after a few minutes in
  which no output is read, or sooner if its calls carry much data or there are over 32 CPUs.
- With *--cgroup*, keep whatever reads the output outside the cgroup.

## Data that is not captured

Sometimes the kernel cannot copy an argument. The line then says *not captured*, and never
shows wrong data. This applies to:

- Memory that is swapped out, or that the task has mapped but never touched, if the call did
  not read it either. For a mapped file, ktrace reads such a page from the file if it can. The
  file must be reachable by name, must not be on FUSE, and cannot have changed. The task must
  also not have written to any page of a private mapping that holds it, as it has to a
  program's data.
- The first argument after an exec of a script, at times.
- Whatever goes beyond an eighth of the buffer, at a call's entry and again at its
  exit. *wait* raises that to eight times the buffer, up to
  about 16M, or 2M where the spill is fixed. Each string takes about 20 bytes more than its length.
  *--engine=ptrace* has no such limit.
- The former value of what a call changes, if the call began before tracing did.

A path of more than 4095 bytes or 256 levels is shown with "..." in place of its beginning.

## Other differences from ptrace

- Lines come up to 0.1 s after the call, so on a terminal they can follow the
  program's own output.
- A signal that the task ignores interrupts no call. It is shown after the call
  during which it came.
- *-P* and *--under* follow some symlinks only when the line is written. If the link has been
  removed or replaced by then, the call is left out and counted. Where the kernel caches no
  names, as on virtiofs or 9p with _cache=none_, it cannot even be counted. Two kinds of link
  are followed at the call, and so are safe: a task's _fd_, _cwd_, _root_ or _exe_ in _/proc_, and
  one whose text the kernel keeps with its inode. tmpfs and ext4 do that for short links, but
  xfs, btrfs and overlays do not.
- A call for which seccomp kills the thread outright has no line.
- *-f* also follows children made with CLONE_UNTRACED.
- If *-p* finds a process stopped, it says so only if the parent has not yet been told,
  since the signal is no longer known after that.
- "runs in 32 bit mode" is said only of calls that are shown.
- With *--cgroup*, tasks outside ktrace's PID namespace are left out.
- From Linux 7.0, calls can be missed on a CPU where another BPF tool and a thread
  in ktrace's probe have both been preempted. A call whose exit was missed ends in
  "<unavailable>" and counts as lost. *ktrace*(1) says how the rest are reported.

# ENDING

The trace ends when all traced tasks have gone. The status is the program's, and
if a signal killed the program, the same signal kills ktrace. The status is 126 or 127 if the
program cannot be run, 1 if nothing could be attached or the output failed, and
2 for wrong usage.

A signal, a closed pipe, *--duration* or *--syscall-limit* ends the trace early. The
tasks then run on, and the status is 0. The exception is a signal while ktrace runs a program:
then the status is 0 only if the program has exited with 0, as *ktrace*(1) explains.

When a program's trace goes to a file, Ctrl-C reaches only the program, so that the trace
shows what the program does about it.

None of this is delayed if whatever reads the output has stalled. The tasks are let go at
once, and Ctrl-C then ends the trace too. *ktrace*(1) says what becomes of the output.

Under the name *strace*, signals work as they do in strace. With *-o* and a program,
they are ignored. Otherwise ktrace ends the trace, passes the signal on to the
program, and dies of it.

# JSON

*ktrace*(1) describes what all records share, and the frames of a _stack_. A record about a
task also has its _pid_, _tid_ and _comm_.

_syscall_
	A call has ended. The record is written at its exit, but has the time of its entry. It
	has _name_, _nr_, _abi_ (*x86_64*, *i386* or *arm64*), _args_, _ret_, _errno_, _duration_ns_,
	_injected_ and _stack_. Where they apply, it also has _detail_ (the note after a result),
	_delayed_, _ip_ (with *-i*) and _truncated_ (with *-k*). A call without a result has a
	_status_, as *--status* names it.

	An io_uring operation also has _via_, which is *io_uring*, and the object _io_uring_, with
	_opcode_, _user_data_, _sqe_flags_ and _cqe_flags_. Its _nr_ and _duration_ns_ may be null.

	_args_ has a key for each parameter, and is nested as the data is. A constant is its name,
	or a number if it has none. Flags and sets are arrays, NULL is null, and an address is a
	hex string. A pointer whose target is not shown is *{"addr": ...}*, with
	*"captured": false* if the BPF engine could not copy it.

	If a member _KEY_ was cut short, by *-s* or for lack of *-v*, *KEY_truncated* follows it.
	If the call changed it, *KEY_out* follows it. With *-y* a descriptor is
	*{"fd": ..., "path": ...}*, and a call that returns one also has *ret_path*.

	With *-yy* a descriptor also has _description_, which is its text in a line, and
	one of these: _device_ (with _type_, _major_ and _minor_), the _pid_ of a pidfd, or _socket_.
	Every socket has _protocol_ and _inode_. An IP socket adds _local_ and _remote_, each with
	_address_ and _port_. A Unix socket adds _name_ and _peer_, and a netlink socket _netlink_
	and _port_.

_unfinished_
	A call has been blocked for a second, or as *--min* says. The record has _name_, _nr_, _abi_, and the _args_
	known so far. The _syscall_ record follows when the call ends.

_signal_, _stopped_
	A signal has arrived, or has stopped the task. Both have _signal_ and _stack_, and the
	first also has the siginfo as _info_.

_exit_
	A task has ended. The record has _code_ or _signal_, _core_, and _cause_ (*exit* or
	*signal*). The other keys of *ktrace-exit*(1) are null or absent.

_superseded_
	The thread _former_tid_ has called execve and taken over this _tid_.

_summary_
	This is a row of *-c*, with _name_, _abi_, _calls_, _errors_, _total_ns_, _min_ns_ and _max_ns_.
	With *--by*, _name_ and _abi_ are null, and it has _bytes_ and either _pid_ and _comm_, or
	_file_. That is null for *[no file]*. For a copy it is the source, and _to_file_ the destination.

_failure_
	This is a row of *--failures*. It has _errno_, _count_, up to four _calls_, and at most one
	of _path_, _address_, _fd_ and _pair_. If the _fd_ was open, _fd_path_ describes it, such as
	"pipe:[9]". _pair_ lists two files as the table spells them, of which either may be at fault.

# SOCKETS, NETLINK AND IOCTL

Netlink messages are decoded in full for links and their statistics, addresses,
routes, next hops, neighbours, multicast groups, rules, queueing disciplines and
sock_diag. Of other messages, the type and flags are decoded. Up to 1 MiB of a buffer is
shown, and up to 128 KiB of control messages.

As in strace, the protocol of a netlink socket is known only once it is bound. Under ptrace
without root, that protocol and the endpoints that *-yy* shows are known only in ktrace's own
network namespace. Under BPF, *-y* names the descriptors in the first 64 KiB of a request,
but not in the copy of the request that an error returns.

The arguments of ioctl are decoded for terminals and consoles, sockets and
interfaces, files and btrfs, the device mapper, block, loop, NBD, ATA, SCSI and flash
devices, KVM, input, video, GPIO and infrared devices, clocks, watchdogs, namespaces,
userfaultfd, perf and seccomp. Other requests are shown by name or as *\_IOC*(...),
with their argument in hex.

strace decodes a little more: the requests of TEE devices, the items that a btrfs search
finds, and a 32-bit program's video formats and btrfs transfers. It also has names for some
requests that the kernel's public headers lack. These things differ from strace too:

- A link's address is cut by the type of the link, not by the message's family.
- An interface of another network namespace is shown by number.
- Only the ATA commands that hdparm and smartctl commonly send have names. The
  *HDIO* settings of a 32-bit program are decoded too.
- A malformed attribute or structure may be shown in another way. A *bpf_attr* shows
  only the members that its size covers.
- The counters of *IFLA_INET6_STATS* are numbered on kernels that have reordered them.
- The *dev_idx* of an NFC address is a number, since it is not a network interface.
- PTRACE_PEEKUSER's offsets have no names in a 32-bit program.
- *-yy* shows the endpoints that a socket has at the call, not the first that were seen.
  A socket whose connection has ended keeps its last peer.
- With *-yy*, a file under _/proc/net_ is not called deleted.

# LIMITS

Most limits are given with their option or engine. In addition, *-s all* cuts a string of
1 GiB or more. *-k* shows up to 1024 frames, and finds names as *ktrace-stacks*(1) does.

So that a hung mount cannot hang ktrace, it leaves questions about files to a helper process,
*ktrace-files*. If a file system has not answered in two seconds, ktrace says so and leaves it
alone until it does. Meanwhile a page from it that is not in memory is *not captured*, and *-P*
and *--under* do not follow its symlinks.

ktrace can still get stuck, for example on the file of *-o*. It then exits with 1 some three
seconds after a signal or the end of *--duration*, or after a minute if it has already let the
tasks go. A write to a frozen file system cannot be interrupted at all, so there the exit waits
for the thaw. The BPF engine lets the program go meanwhile, but the ptrace engine cannot.

# DIFFERENCES FROM STRACE

*-e kvm=vcpu* (*--kvm*) and *--tips* are refused by name, with status 2. So is any
option of a later strace that this page does not list.

Some differences are described under *THE BPF ENGINE*, *ENDING* and
*SOCKETS, NETLINK AND IOCTL*. These are the rest.

## Options

- *-P* also matches relative names and symlinks.
- *-o -* means standard output, not a file of that name.
- A regular expression may have no back references and no two repeats in a row, and the
  product of its repeat counts may be at most 256.
- Several injection rules on one call all apply, where strace keeps only the last.
- *-z*, *-Z* and *--status* apply to *-c* too. Nothing is subtracted from its times
  without *-O*.
- Short and long forms, such as *-t* and *--timestamps*, may be mixed. *-s* and
  *when=* take larger numbers. An empty *-p* or *-P* is refused.

## Messages and statuses

- A message such as "Process 7 attached" waits for the end of the line.
- Hints on standard error explain an empty trace, as from *-e open* where the C library calls
  openat, or from *-p* without *-f* on a process with threads.
- Warnings and errors are worded differently. *-d* and *-V* show ktrace's own log
  and version.
- A script without *#!* is run by *sh*. Wrong usage has status 2, and a program
  that cannot be run 126 or 127, where strace has 1.
- Lines reach a file within 0.2 s, not one by one.

## Decoding

- A call that strace 6.1 does not know is decoded, and filtered like any other.
  A call that ktrace does not know is never selected by a list of names, and is the row
  *unknown* in a summary. Calls of the x32 ABI are unknown, so *@x32* selects nothing.
- Constants, ioctl requests and netlink attributes newer than strace 6.1 are named, up
  to those of Linux 7.3.
- *-k* names only what a symbol covers. It shows the stack that called execve
  or exit directly under that call.
- A *retval=* from -4095 to -1 is shown as the error that the program sees.
- *ustat*, *olduname* and *oldolduname* are decoded, and *oldstat* shows only the
  members that it has.
- A buffer that the call did not fill, as with a size of 0 in *getxattr* or
  *getgroups*, is shown as an address. An attribute value that *-s* cuts always
  ends in "...", and only a NUL that ends the whole value is left out.
- With *-y*, the result of *open_by_handle_at* is shown as a descriptor, and that of
  *mount_setattr* is not. *pidfd_getfd* names the descriptor that it took.
- Some slips of strace's are not copied. They are the "|" that it drops from *semget*'s unknown
  flags or adds to *statx*'s under *-X raw*, "FUTEX_OP\_???" for known operations
  under *-X raw*, and the type that it omits from a failed 32-bit *msgrcv*.
- The flags in the mode that *get_mempolicy* gives are named.
- *restart_syscall* names the interrupted call only if ktrace showed it.
- *-e raw* shows the arguments of i386's old *mmap* and *select*, not their address.
- On arm64, *rt_sigreturn* shows the address of a mask that cannot be read, and the
  registers and features in KVM's requests are decoded. Requests of *ptrace* and KVM that
  only a 32-bit program or x86 has are not.

On arm64, the calls of 32-bit ARM programs are not traced. To run one or attach to one is
an error. One that turns up during a trace is named on stderr and runs on: the BPF engine
still shows its signals, its end and its 64-bit children, and the ptrace engine detaches from it
unless *--seccomp-bpf* is on.

# SEE ALSO

*ktrace*(1), *strace*(1), *syscalls*(2), *ptrace*(2)
