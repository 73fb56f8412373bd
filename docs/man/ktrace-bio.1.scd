KTRACE-BIO(1)

# NAME

ktrace-bio - print each block I/O, with the process and the file that caused it

# SYNOPSIS

*ktrace bio* [_option_...] [_duration_] [*--* _program_ [_arg_...]]

# EXAMPLES

Watch every I/O on the machine:

```
# ktrace bio
TIME(s)     COMM           PID     DISK      T SECTOR     BYTES   LAT(ms)
0.000000    dd             231     vda       W 800        4096       0.41
0.002113    [journal]      0       vda       W 262152     12288      0.38
```

```
ktrace bio --summary-only 10          # top processes and files in 10 s
ktrace bio -l -m 20 -d vg0-data       # what takes over 20 ms on a volume
ktrace bio -t -m 1000 --stuck 5       # errors, and I/O that crawls or hangs
ktrace bio -l -- sh -c 'make; sync'   # what a build reads and writes
ktrace bio --summary-only --stacks 10 # and from where in the code
```

# DESCRIPTION

*ktrace bio* prints a row for each request that a disk completes, and for each I/O on a
_volume_, which is a device-mapper, md or zram device or an NVMe drive with paths. It
includes devices that appear while it runs. It can be run under the name *biosnoop*.

TIME is when the I/O completed, in seconds since the first row. SECTOR is where on DISK
it began, in units of 512 bytes from the start of the whole disk, and BYTES is its size.
LAT is the time from the first issue to the completion, so it includes retries. If the
I/O failed, the row ends with its error, such as EIO.

T is the type: *R* (read), *W* (write), *F* (flush), *D* (discard), *Z* (write zeroes),
*E* (secure erase) or *O* (other, such as managing zones).

## The owner

COMM and PID name the _owner_: the process that caused the I/O, whoever submitted it.
COMM is the name of its thread. *-p*, *--cgroup* and _program_ select I/O by its owner.

A buffered or mapped write belongs to the process that first dirtied the pages, even if
that has since exited. Readahead, swap-in, libaio, io_uring and the flush of an fsync
belong to the process that asked for them.

Some I/O belongs to no single process. It has PID 0, those options never select it, and
COMM says what it is:

*[pre-trace]*
	The kernel wrote back pages that were already dirty when tracing began.

*[journal]*
	ext4 wrote to its journal, or xfs to its log.

*[metadata]*
	A file system wrote its own blocks in the background.

*[swap]*
	The kernel's threads swapped pages out.

*[loop]*
	A loop device worked on its backing file. The row of the loop device itself has
	the owner.

*[kernel]*
	A work queue did anything else, or the thread of a volume did something without
	saying for whom, such as writing parity or resyncing.

*[writeback]*, *[unknown]*
	ktrace has forgotten the writer, or did not see the request being made. See
	*LIMITS*.

The kernel merges neighbouring I/O into one request. If several processes share a
request, its row names the first of them, or the first that is selected, and has the
flag *several-owners*.

## The file

*-l* shows the file for buffered, mapped and direct I/O. The path is the one that the
file has at the time of the I/O, as seen from ktrace's mount namespace. For a file with
hard links it is any one of them.

If none of ktrace's mounts leads to the file, as for a container's volume, the path
begins with *...* and goes on from the root of the file system. *(deleted)* follows the
path of a deleted file, and *(and others)* means that the request spans several files.

## The stack

*--stacks* ends with the bytes by user stack and name of the process, the heaviest last:

```
  write
  write_table
  main
    server
    4194304 bytes written in 4 I/Os
```

A read or a direct write belongs to the stack that asked for it, be that a system call or
an access to a mapping. A buffered or mapped write belongs, page by page, to the stack that
dirtied the page, however much later it is written. What a process swaps out to make room
belongs to the stack that needed the memory. The stacks add up to the total of
*--summary*: the bytes that the rows read or wrote, without *stacked* rows unless *-d* is
given.

Bytes without an owner have *[no stack]*, and a name such as *[journal]* or *[pre-trace]*.
*[merged]* is the part of a selected request that belongs to a process which is not
selected. What io_uring's own threads or a kernel server do has a name, but no stack. So has
an io_uring request that is issued after the call that submitted it, such as a linked one.
*ktrace-stacks*(1) describes the frames, and why a stack may be truncated.

## Volumes

I/O on a volume has several rows. One is on the volume, with the latency seen at that
level. Each device below has another, with the flag *stacked* and the same owner and
file. If the volume does not say whose I/O it passes down, the row below has no owner.

An NVMe drive that can have several controllers, such as *nvme0n1* with its partitions,
counts as a volume. Each path to it, such as *nvme0c0n1*, is a disk below it.

## Comparing with diskstats

For a disk, take the rows without the flag *implied*, and add any reported loss. Their
number equals the reads, writes and discards in _/proc/diskstats_, and their bytes equal
its sectors. The kernel counts each *F* and *Z* there as a write. An *implied* row is a
flush that the kernel added before or after a write that had to be durable.

For a volume the bytes agree too, but the counts may not. A row is an I/O as it was
submitted, while diskstats counts each piece that the volume cuts it into, and for some
volumes counts no flushes. The kernel itself gets some bytes wrong: it counts those of
dm-raid twice, and none for the partitions of an NVMe drive with paths.

# OPTIONS

*-d*, *--disk* _disk_
	Trace only this disk, partition or volume. Give a name such as *vda* or *dm-0*, a
	device-mapper name, or any path of the device, such as */dev/vda1*. A directory,
	such as */srv*, stands for the whole device that its file system is on, except on
	btrfs.

*-m*, *--min* _time_
	Hide I/O whose latency is less than this, from the summary too. A bare number means
	milliseconds. I/O that failed is always shown.

*-Q*, *--queue*, *--queued*
	Add the column QUE, the time from the request's creation to its issue. It is 0 on a
	volume.

*-P*, *--pattern*
	Add a column with *S* (sequential) or *R* (random). An I/O is sequential if it begins
	where the one issued before it on that disk ended, whoever owned that.

*-l*, *--long*
	Add the columns FLAGS, ERROR and FILE. The flags are those under *JSON*. They begin
	with the _kind_, unless that is *data*, and end with *via=*_thread_ if a kernel thread
	submitted the I/O.

*-t*, *--timestamp*
	Show the time of day, in the local time zone.

*--utc*
	Show the time of day, in UTC.

*--stuck* _time_
	Also report each I/O that is still queued or in flight this long after it was
	submitted. A bare number means seconds. The row ends with *STUCK* and has the times
	so far. It is printed once, within 0.2 s of that moment, and the usual row follows
	when the I/O ends.

*--summary*
	End with the totals, the top processes and files, and each disk's latencies: the
	median, the 99th percentile, the maximum and a histogram.

	So that nothing counts twice, the totals, processes and files leave out *stacked*
	rows, unless *-d* is given. Only bytes that were read or written are counted. When a
	request is shared, the bytes that are not those of the process or file that it
	names are listed as *[merged]*.

*--summary-only*
	Print that summary, and no rows.

*--top* _n_
	In the summary, list the first _n_ by bytes and the first _n_ by operations. The
	default is 10, and the most is 1000000. This implies *--summary*.

*--stacks*
	End with the stacks that caused the I/O. See *The stack*. It needs Linux 6.1.

*--lines*
	Add source lines and inlined calls to the stacks.

*--flamegraph* _file_, *--pprof* _file_
	Draw the stacks as an SVG flame graph, or write them as a gzipped pprof profile, as
	*ktrace-stacks*(1) does. Text has the stacks themselves only if *--stacks* is given too.

*--timeline* _file_
	Also write a timeline in which each I/O is a bar on a track of its disk. See
	*ktrace*(1).

_duration_
	The same as *--duration*. After *-p*, a number that is likely to be a second pid is
	refused.

*-c*
	The same as *--cgroup*.

*-v*, *--verbose*
	The same as *--debug-bpf*.

*ktrace*(1) describes *-p*, *--pid*, *--children*, *--cgroup*, *--duration*, *--json*, *-o*,
*--output*, *--label*, *--buffer-size*, *--debug-bpf*, *-h*, *--help* and *--version*.
The default buffer is 4M for each CPU, or 8M with stacks.

# JSON

Each row is a _bio_ record, or with *--stuck* a _stuck_ record. Both have these keys:

_pid_, _tid_, _comm_
	The owner, or null if there is none.

_kind_
	*data* if the owner submitted the I/O itself. Otherwise one of *writeback*,
	*pre-trace*, *metadata*, *journal*, *swap*, *loop* and *kernel*.

_via_
	The kernel thread that submitted it.

_disk_, _partition_
	Their names, such as *vda* and *vda1*.

_op_
	One of *read*, *write*, *flush*, *discard*, *write_zeroes*, *secure_erase*,
	*zone_append*, *zone_open*, *zone_close*, *zone_finish*, *zone_reset*,
	*zone_reset_all* and *other*.

_sector_, _bytes_, _queue_ns_, _latency_ns_, _error_
	The same as the columns. A flush has no sector.

_pattern_
	Either *sequential* or *random*.

_flags_
	A list drawn from *sync*, *readahead*, *preflush*, *fua*, *implied*, *stacked*,
	*requeued* (it was issued more than once) and *partial* (it completed in parts).

_file_, _file_in_fs_
	The path of the file. If none of ktrace's mounts leads there, _file_in_fs_ has the
	path within the file system instead.

_deleted_, _several_files_, _several_owners_
	Whether the file is deleted, and whether the request has other files or owners too.

The summary is made of the following records. All but the last have _ops_, _bytes_,
_read_bytes_ and _write_bytes_.

_summary_
	The totals.

_summary_process_
	A process, with its _pid_ and the _comm_ of its main thread. I/O without an owner
	has a _kind_ instead, which may also be *merged*.

_summary_file_
	A file, with _file_, _file_in_fs_ and _deleted_. Both paths are null for *[merged]*.

_summary_disk_
	A disk, with _disk_, _errors_, _p50_ns_, _p99_ns_ and _max_ns_. A percentile is at
	most 1% too high.

_summary_latency_
	One line of a histogram, with _disk_, _from_ns_, _to_ns_ and _ops_.

Each stack is a _stack_ record, as in *ktrace-stacks*(1). Its _weight_ is in bytes, its
_state_ is *read* or *written*, and its _count_ is of the I/Os that it had a part in.
Processes of one _comm_ are added up, so _pid_ is null, and so are calls from different places
in a function. Each of those counts an I/O that they share.

If ktrace could not keep track of everything (see *LIMITS*), an _overflow_ record at the
end gives the _table_ that was full (*in_flight*, *links*, *dirty_pages* or *stacks*) and the
_count_ of I/Os affected. In text, this is a message on standard error.

# LIMITS

It needs Linux 5.10, or 5.12 or later. Linux 5.10 does not record the partition that an
I/O was made on, so there it is worked out from the sector, and a flush has none.

A buffered write has no row until it is written back, which can be after _program_ has
ended. End the program with *sync*(1) to see such writes. A write to a page that is
already dirty does not change its owner or its stack. Where the file system caches several
pages as one folio, the same holds for the folio.

Commands that a driver passes through, such as SMART queries, are left out, as they
are from diskstats.

## I/O from before the trace

Requests that were already in flight have no owner. If the whole machine is traced,
*--stuck* reports them when their disk completes nothing in the first _time_, but it
knows only the disk. I/O that was already waiting in a suspended volume is not seen. Use
*ktrace bt --state D* to find the tasks that wait for it.

## Unknown files and owners

The file is unknown for direct I/O on btrfs up to Linux 6.1 and on file systems that
do not use iomap, and if its path has more than 4096 bytes or 255 names. It is also
unknown for data that btrfs compresses or fscrypt encrypts, and such writes are
shown as *[kernel]* if a worker submits them. If a dirty file's name has left the
kernel's cache, as it does in an unmount, ktrace shows the name that the file had when
it was first written.

On ext4 it is the journal that makes the flush of an fsync. ktrace gives that flush to
the process that most recently began to wait in fsync, as far as it remembers them. It
goes to *[journal]* if no process has been waiting for less than a minute, or if ext4
was loaded after ktrace began.

On a kernel without kprobes, I/O that a cgroup's _io.max_ delays is shown as *[kernel]*.

Some volumes do not announce all that they pass down, so the rows below them may lack
the owner, although the volume's own rows have it. Among them are dm-multipath, dm-raid
and RAID 4, 5 and 6, and before Linux 5.18 also dm-crypt and dm-delay.

## Very heavy loads

ktrace remembers a bounded amount, and says at the end if that was not enough.

- With more than 16384 I/Os in flight (more on machines with over 32 GiB), a disk's
  further rows have no owner. Those of a volume, and those that need an owner to be
  selected, are counted as lost.
- If thousands of I/Os wait in volumes or on a cgroup's _io.max_ at once, some may lose
  their owner. Those that may have are counted.
- If thousands of threads, files or pieces of shared files are written before an earlier
  write reaches the disk, its writer may be forgotten. It is then shown as *[writeback]*
  and counted. With *-p*, *--cgroup* or a program, it is counted but not shown.
- With tens of thousands of processes or files, the summary drops the smallest.
- The stack of a dirty page may be forgotten once about half as much as the machine's memory
  has been written after it, or a thirtieth in scattered pages. So are those below a volume
  that copies its data, if one I/O has several, and those after the stack has changed 1000
  times within one I/O. Their bytes are marked as truncated, as are those of any stack after
  the first 262144, and the I/Os are counted.

# DIFFERENCES FROM BIOSNOOP

- Writeback is shown under its writer and not under kworker, and *--cgroup* selects by
  that owner.
- Flushes, discards and write-zeroes have letters of their own.
- Volumes have rows, and all rows are in order of time.
- QUE begins when the request is made, so it is known with any I/O scheduler.
- A row that failed has one more field, its error.
- *-d* with an unknown disk is an error.

# SEE ALSO

*ktrace*(1), *iostat*(1)
