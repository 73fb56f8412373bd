"""`ktrace bio` on file systems: the real owner and the file."""
import pytest

from harness import program
from harness.bio import Trace, slow_unless, values

MIB = 1 << 20
MOUNT = "/dev/shm/a mount"

# xfs needs more room than the guest's disk has.
MAKE = {
    "ext4": "disk=/dev/vda; mkfs.ext4 -qF -b 4096 -E nodiscard,lazy_itable_init=0 $disk",
    "xfs": "disk=/dev/loop41; truncate -s 320M image; losetup $disk image; undo losetup -d $disk; mkfs.xfs -qK $disk",
    "btrfs": "disk=/dev/vda; mkfs.btrfs -qfK $disk >/dev/null",
}
# Timers would otherwise do I/O at any point of a test.
QUIET = {"ext4": "-o commit=300,no_prefetch_block_bitmaps", "xfs": "", "btrfs": "-o commit=300"}


def mounted(kind):
    return f"""
        modprobe {kind}; {MAKE[kind]}
        m='{MOUNT}' user={program("disk_user.c")}; mkdir -p "$m"; undo 'umount -q "$m"'
        mount {QUIET[kind]} $disk "$m"
        write="$dd if=/dev/zero conv=notrunc" read="$dd of=/dev/null"
        forget() {{ $dd if="$1" iflag=nocache count=0; }}
    """


@pytest.fixture(scope="module", params=MAKE)
def trace(vm, request):
    slow_unless(request, request.param == "ext4" or vm.kernel == "6.12")
    result = Trace(vm, mounted(request.param) + """
        mkdir "$m/folder"; $write of="$m/old" bs=1M count=1; $write of="$m/half_old" bs=1M count=1
        start bio --json --summary
        step old; as late $write of="$m/half_old" bs=1M seek=2 count=1; sync
        step buffered; as buffered $write of="$m/folder/buffered" bs=64k count=256; sync
        step read; forget "$m/old"; as read $read if="$m/old" bs=4k
        step direct; as direct $write of="$m/direct" bs=256k count=4 oflag=direct
        as direct_read $read if="$m/direct" bs=1M iflag=direct
        step aio; as aio $user aio "$m/direct" 8
        step uring; as uring $user uring "$m/direct"
        step from_map; $user direct-from-map "$m/target" "$m/old"; $user direct-from-map /dev/nullb0 "$m/old"
        step mapped; as mapped $user mapped "$m/mapped"; sync
        step fsync; as fsync $write of="$m/synced" bs=4k count=1 conv=fsync
        step deleted; $user deleted "$m/deleted"
        step two; as first $write of="$m/two" bs=1M count=2; as second $write of="$m/two" bs=1M seek=2 count=3; sync
        step again; as again $write of="$m/two" bs=1M count=1; sync
        step renamed; $write of="$m/folder/before" bs=4k count=1; mv "$m/folder/before" "$m/folder/after"
        mv "$m/folder" "$m/moved"; sync
        step small; as small $user files "$m/small" 20; sync
        step umount; as umount $write of="$m/last" bs=1M count=1; umount "$m"
        step end; note in_flight $(in_flight); stop""")
    result.kind, result.kernel = request.param, vm.kernel
    result.disk = "loop41" if request.param == "xfs" else "vda"
    return result


def on_file(step, name, **wanted):
    return step.rows(file=f"{MOUNT}/{name}", **wanted)


def total(rows):
    return sum(row["bytes"] for row in rows)


def summed(trace, kind, **wanted):
    [record] = trace.all.rows(type=f"summary_{kind}", **wanted)
    return record["write_bytes"]


def test_buffered_write_is_the_writers_after_it_has_gone(trace):
    rows = on_file(trace["buffered"], "folder/buffered")
    assert total(rows) == 16777216
    assert values(rows, "pid", "comm", "kind", "op") == {(trace.pid("buffered"), "dd", "writeback", "write")}
    assert any((row["via"] or "").startswith("kworker/") for row in rows)
    assert summed(trace, "process", pid=trace.pid("buffered")) == 16777216
    assert summed(trace, "file", file=f"{MOUNT}/folder/buffered") == 16777216


def test_pages_dirtied_before_the_trace(trace):
    """The kernel may merge the two files' writes, and btrfs may have begun on them before the start."""
    step = trace["old"]
    assert values(step.rows(kind="pre-trace"), "pid", "comm") == {(None, None)}
    assert values(step.rows(kind="writeback"), "pid", "file") == {(trace.pid("late"), f"{MOUNT}/half_old")}
    assert step.bytes(kind="writeback") == MIB or step.rows(several_owners=True)
    assert step.bytes(kind="pre-trace") + step.bytes(kind="writeback") == 3 * MIB or trace.kind == "btrfs"
    assert values(step.rows(op="write"), "kind") <= {"pre-trace", "writeback", "metadata", "journal"}


def test_readahead_is_the_readers(trace):
    rows = on_file(trace["read"], "old", op="read")
    assert total(rows) == MIB and values(rows, "pid") == {trace.pid("read")}
    assert any("readahead" in row["flags"] for row in rows) or trace.kind == "btrfs"


@pytest.mark.parametrize("step, owner, op, size", [
    ("direct", "direct", "write", MIB), ("direct", "direct_read", "read", MIB),
    ("aio", "aio", "read", 8 * 4096), ("uring", "uring", "read", 4096)])
def test_direct(trace, step, owner, op, size):
    """Newer btrfs makes direct writes through the cache."""
    rows = [row for row in trace[step].rows(pid=trace.pid(owner), op=op) if row["kind"] != "metadata"]
    assert total(rows) == size
    assert values(rows, "file") == {None if (trace.kind, trace.kernel) == ("btrfs", "6.1") else f"{MOUNT}/direct"}


def test_the_file_is_never_that_of_the_buffer(trace):
    rows = [row for row in trace["from_map"].rows(op="write", comm="disk_user") if row["kind"] != "metadata"]
    assert total(rows) == 2 * MIB
    assert values(rows, "disk", "file") <= {(trace.disk, f"{MOUNT}/target"), (trace.disk, None), ("nullb0", None)}


def test_mapped_write(trace):
    rows = on_file(trace["mapped"], "mapped", op="write")
    assert total(rows) == MIB and values(rows, "pid") == {trace.pid("mapped")}


def test_fsync_flush_is_the_callers(trace):
    assert values(trace["fsync"].rows(op="flush", disk=trace.disk), "pid") == {trace.pid("fsync")}


def test_deleted_file(trace):
    assert values(on_file(trace["deleted"], "deleted"), "deleted") == {True}
    assert values(on_file(trace.all, "mapped"), "deleted") == {False}


def test_two_writers_of_one_file(trace):
    """A request that holds pages of both names the first, and says so."""
    rows = on_file(trace["two"], "two")
    first, second = (total(row for row in rows if row["pid"] == trace.pid(name) and not row["several_owners"])
                     for name in ("first", "second"))
    both = total(row for row in rows if row["several_owners"])
    assert first <= 2 * MIB and 0 < second <= 3 * MIB and first + second + both == 5 * MIB
    assert summed(trace, "process", pid=trace.pid("first")) == 2 * MIB


def test_a_clean_file_starts_afresh(trace):
    assert values(on_file(trace["again"], "two"), "pid") == {trace.pid("again")}


def test_the_name_is_that_at_the_time_of_the_write(trace):
    assert values(trace["renamed"].rows(kind="writeback"), "file") == {f"{MOUNT}/moved/after"}


def test_request_that_spans_files(trace):
    rows = trace["small"].rows(kind="writeback")
    assert total(rows) == 20 * 4096 and values(rows, "pid") == {trace.pid("small")}
    assert all(row["several_files"] == (row["bytes"] > 4096) for row in rows)
    assert all(row["file"].startswith(f"{MOUNT}/small") for row in rows)
    assert any(row["several_files"] for row in rows) or trace.kind != "ext4"


def test_writeback_at_umount(trace):
    assert total(on_file(trace["umount"], "last", pid=trace.pid("umount"))) == MIB


def test_journal_and_metadata_are_labelled(trace):
    assert trace.all.rows(kind="metadata", op="write")
    assert values(trace.all.rows(kind="journal", op="write"), "pid") == (set() if trace.kind == "btrfs" else {None})
    assert values(trace.all.rows(kind="journal") + trace.all.rows(kind="metadata"), "file") == {None}
    assert not [row for row in trace.all.rows() if (row["comm"] or "").startswith(("kworker", "jbd2", "xfsaild"))]
    assert not trace.all.rows(kind=None)


def test_rows_equal_diskstats(trace):
    trace.whole.check_against_diskstats(trace.disk)
    assert trace.notes["in_flight"] == "0"


def test_program_is_filtered_by_the_real_owner(vm):
    """And the text of --long and --summary."""
    trace = Trace(vm, mounted("ext4") + """
        $write of="$m/others" bs=1M count=2 conv=fsync; $write of="$m/others" bs=4k seek=256 count=1
        ktrace bio -l --summary -- sh -c "$write of='$m/mine' bs=64k count=1; sync; $user deleted '$m/gone'" >text
        note mine "$(grep -m1 mine text)"; note gone "$(grep -m1 gone text)"; note others "$(grep -c others text)"
        note summary "$(grep mine text | tail -1)"; step end""")
    assert trace.notes["mine"].split()[1] == "dd" and trace.notes["mine"].endswith(f" - {MOUNT}/mine")
    assert " writeback," in trace.notes["mine"] and "via=kworker/" in trace.notes["mine"]
    assert trace.notes["gone"].endswith(f"{MOUNT}/gone (deleted)")
    assert trace.notes["others"] == "0"
    assert trace.notes["summary"] == f"1 65536 0 65536 {MOUNT}/mine"


def test_summary_only_and_the_hint_at_cached_writes(vm):
    trace = Trace(vm, mounted("ext4") + """
        ktrace bio --summary-only --top 1 --label x -- $write of="$m/data" bs=1M count=8 oflag=direct >text
        note first "$(head -1 text)"; note rows "$(grep -c 'LAT(ms)' text)"; note file "$(grep "$m/data" text)"
        note hint "$(ktrace bio -l -- $write of="$m/cached" count=1 2>&1 >/dev/null)"; step end""")
    assert trace.notes["first"].startswith("Tracing") and trace.notes["rows"] == "0"
    assert trace.notes["file"].split(maxsplit=5)[2:] == [str(8 * MIB), "0", str(8 * MIB), f"{MOUNT}/data"]
    assert "Run sync before the trace ends" in trace.notes["hint"]


@pytest.fixture(scope="module")
def scoped(vm, request):
    """Two tracers at once: of a cgroup and of a process."""
    slow_unless(request, vm.kernel == "6.1")
    return Trace(vm, mounted("ext4") + """
        echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control
        group=/sys/fs/cgroup/bio; mkdir -p $group/below; undo rmdir $group/below $group
        $write of="$m/file" bs=1M count=1 oflag=direct; mkfifo gate
        $write of="$m/swap" bs=1M count=48 oflag=direct; chmod 600 "$m/swap"; mkswap -q "$m/swap"
        (read <gate; exec $write of="$m/by_pid" bs=64k count=1 conv=fsync) & chosen=$!; note chosen $chosen
        ktrace bio --json --label pid -p $chosen >pid & by_pid=$!
        start bio --json --label cgroup --cgroup $group; await start pid
        step reads; as reads in_cgroup bio/below $read if="$m/file" bs=4k count=200 iflag=direct
        $read if="$m/file" bs=4k count=10 iflag=direct
        step buffered; as inside in_cgroup bio/below $write of="$m/inside" bs=1M count=1
        sync; $write of="$m/outside" bs=1M count=1; sync
        step throttled; echo "$(</sys/block/vda/dev) riops=10" >$group/io.max
        as throttled in_cgroup bio/below $user aio "$m/file" 5
        echo "$(</sys/block/vda/dev) riops=max" >$group/io.max
        step pid; echo >gate; wait $chosen $by_pid
        step swap; swapon "$m/swap"; undo 'swapoff "$m/swap"'; echo 6M >$group/memory.max
        as swapper in_cgroup bio/below $dd if=/dev/zero of=/dev/null bs=8M count=2
        step end; stop; cat pid""")


def test_cgroup_has_all_its_reads_and_no_others(scoped):
    assert [row["pid"] for row in scoped["reads"].rows(label="cgroup")] == [scoped.pid("reads")] * 200


def test_cgroup_has_its_writeback(scoped):
    rows = scoped["buffered"].rows(label="cgroup", op="write")
    assert values(rows, "pid", "file") == {(scoped.pid("inside"), f"{MOUNT}/inside")} and total(rows) == MIB


def test_throttled_io_keeps_its_owner_and_file(scoped):
    rows = scoped["throttled"].rows(label="cgroup")
    assert [(row["pid"], row["file"]) for row in rows] == [(scoped.pid("throttled"), f"{MOUNT}/file")] * 5
    assert any(row["via"] for row in rows)


def test_pid(scoped):
    assert values(scoped.all.rows(label="pid"), "pid") == {scoped.pid("chosen")}
    assert scoped.all.bytes(label="pid", file=f"{MOUNT}/by_pid") == 65536


def test_swap(scoped):
    rows = scoped["swap"].rows(label="cgroup")
    assert values(rows, "kind", "op", "file") == {("swap", "read", None), ("swap", "write", None)}


@pytest.mark.slow
def test_file_system_of_another_mount_namespace(vm):
    trace = Trace(vm, MAKE["ext4"] + """
        mkdir mnt; start bio --json
        unshare -m sh -c "mount $disk mnt; $dd if=/dev/zero of=mnt/hidden bs=4k count=1 conv=fsync"
        step end; stop""")
    assert values(trace.all.rows(kind="writeback"), "file", "file_in_fs") == {(None, "/hidden")}


@pytest.mark.slow
def test_more_files_over_time_than_the_tables_hold(vm):
    trace = Trace(vm, mounted("ext4").replace("-b 4096", "-b 4096 -N 60000") + """
        start bio --json -d vda
        for round in $(seq 12); do as $round $user files "$m/$round." 3000; sync; done
        step end; stop""", 900)
    for number in range(1, 13):
        rows = trace.all.rows(pid=trace.pid(str(number)), kind="writeback")
        assert total(rows) == 3000 * 4096 and all(row["file"].startswith(f"{MOUNT}/{number}.") for row in rows)
    assert not trace.all.rows(type="overflow")


@pytest.mark.slow
def test_forgotten_writers_are_counted_and_not_guessed(vm):
    trace = Trace(vm, f"""
        exec 4</dev/nullb0 # the last close would write it back
        tune /proc/sys/vm/dirty_ratio 60; tune /proc/sys/vm/dirty_background_ratio 50
        start bio --json -d nullb0 --buffer-size 16M
        user={program("disk_user.c")}
        as first $user scatter /dev/nullb0 2000; as second $user scatter /dev/nullb0 24000; sync
        step end; stop""", 900)
    [overflow] = trace.all.rows(type="overflow")
    assert overflow["table"] == "dirty_pages" and overflow["count"] == len(trace.all.rows(pid=None)) > 0
    assert values(trace.all.rows(), "kind") == {"writeback"} and len(trace.all.rows()) >= 24000
    assert all(row["sector"] < 2000 * 256 for row in trace.all.rows(pid=trace.pid("first")))
    assert trace.all.rows(pid=trace.pid("second"))
