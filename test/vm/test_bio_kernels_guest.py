"""`ktrace bio` on each kernel, whose tracepoints, bios and ways to direct I/O all differ."""
import pytest

from harness import program
from harness.bio import Trace, values
from harness.guest import Guest

MIB = 1 << 20
QUICK = ("5.10", "7.3")
OTHERS = ("5.10-rt", "6.1-rt", "6.12-rt", "6.16", "6.16-rt", "6.17", "6.17-rt", "6.18", "6.18-rt", "7.2", "7.2-rt",
          "7.3-rt")
# A drive that could have several controllers, so that the kernel puts a volume above its one path.
SHARED_NVME = ("-drive driver=null-co,size=64M,read-zeroes=on,if=none,id=nv -device nvme-subsys,id=s0 "
               "-device nvme,serial=a,subsys=s0,id=c0 -device nvme-ns,drive=nv,bus=c0,shared=on").split()


@pytest.fixture(scope="module", params=[*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)])
def trace(request):
    yield Trace(Guest(request.param, *SHARED_NVME), f"""
        modprobe -a ext4 dm-mod nvme raid456; user={program("disk_user.c")}; note m $PWD/m
        write="$dd if=/dev/zero conv=notrunc" read="$dd of=/dev/null"
        $user partition /dev/vda 1 2048 65536; $user partition /dev/vda 2 131072 65536
        mkfs.ext4 -qF -b 4096 -E nodiscard,lazy_itable_init=0 /dev/vda1; mkdir m; mount -o commit=300 /dev/vda1 m
        $write of=m/first count=1; sync # it reads the block bitmap, which a timer would do at any time
        volume plain "0 8192 linear /dev/vda2 0
                      8192 8 error"
        $user partition /dev/vda 3 262144 4096; $user partition /dev/vda 4 270336 4096
        $user partition /dev/vda 5 278528 4096; echo md5 >/sys/module/md_mod/parameters/new_array
        set_md() {{ for setting; do echo ${{setting#*=}} >/sys/block/md5/md/${{setting%=*}}; done; }}
        set_md metadata_version=none level=raid5 raid_disks=3 layout=2 chunk_size=65536
        for n in 3 4 5; do set_md new_dev=$(</sys/class/block/vda$n/dev) dev-vda$n/slot=$((n - 3)); done
        set_md component_size=2048 resync_start=none array_state=active
        until [ -b /dev/nvme0n1 ]; do sleep 0.05; done; $user partition /dev/nvme0n1 2 2048 65536
        echo +io >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/slow
        echo "$(</sys/block/vda/dev) riops=10" >/sys/fs/cgroup/slow/io.max
        start bio --json
        step buffered; as buffered $write of=m/buffered bs=64k count=32; sync
        step two; as first $write of=m/two bs=1M count=1; as second $write of=m/two bs=1M seek=4 count=2; sync
        step direct; as direct $write of=m/direct bs=256k count=4 oflag=direct
        step direct_read; as direct_read $read if=m/direct bs=4k count=3 iflag=direct
        step aio; as aio $user aio m/direct 8
        step throttled; as throttled in_cgroup slow $user aio m/direct 5
        step read; $dd if=m/buffered iflag=nocache count=0; as read $read if=m/buffered
        step fsync; as fsync $write of=m/synced bs=4k count=1 conv=fsync
        step volume; as volume $read if=/dev/mapper/plain bs=4k count=1 iflag=direct
        step error; $read if=/dev/mapper/plain bs=4k skip=1024 count=1 iflag=direct 2>/dev/null || true
        step loop; losetup /dev/loop42 m/direct; as loop $write of=/dev/loop42 bs=64k count=1 oflag=direct; sync
        step parity; as parity $write of=/dev/md5 bs=4k count=32 seek=1 oflag=direct
        step nvme; as nvme $write of=/dev/nvme0n1p2 bs=4k count=3 oflag=direct
        step end; stop""")
    Guest.stop_running()


@pytest.mark.parametrize("step, name, op, size", [
    ("buffered", "buffered", "write", 2 * MIB), ("read", "buffered", "read", 2 * MIB),
    ("direct", "direct", "write", MIB), ("direct_read", "direct", "read", 3 * 4096),
    ("aio", "direct", "read", 8 * 4096), ("throttled", "direct", "read", 5 * 4096)])
def test_owner_and_file(trace, step, name, op, size):
    rows = trace[step].rows(file=f"{trace.notes['m']}/{name}", op=op)
    assert values(rows, "pid", "disk", "partition") == {(trace.pid(step), "vda", "vda1")}
    assert sum(row["bytes"] for row in rows) == size


def test_two_writers_of_one_file(trace):
    rows = trace["two"].rows(file=f"{trace.notes['m']}/two")
    assert sum(row["bytes"] for row in rows) == 3 * MIB
    first, second = (trace["two"].bytes(pid=trace.pid(name), kind="writeback", several_owners=False)
                     for name in ("first", "second"))
    assert first <= MIB and second <= 2 * MIB and first + second + trace["two"].bytes(several_owners=True) == 3 * MIB


def test_the_flush_of_an_fsync(trace):
    assert values(trace["fsync"].rows(op="flush"), "pid") == {trace.pid("fsync")}


def test_a_volume_on_a_partition(trace):
    assert [(row["disk"], row["partition"], row["sector"], row["pid"], "stacked" in row["flags"])
            for row in trace["volume"].rows(op="read")] == \
        [("vda", "vda2", 131072, trace.pid("volume"), True), ("dm-0", None, 0, trace.pid("volume"), False)]
    assert values(trace["error"].rows(op="read"), "disk", "error") == {("dm-0", "EIO")}


def test_a_loop_device(trace):
    assert trace["loop"].bytes(disk="loop42", op="write", pid=trace.pid("loop")) == 65536
    assert trace["loop"].bytes(kind="loop", op="write", file=f"{trace.notes['m']}/direct") == 65536


def test_members_of_an_array_with_parity(trace):
    step = trace["parity"]
    assert values(step.rows(disk="vda"), "pid") == {trace.pid("parity"), None}
    assert step.bytes(disk="vda", op="write", pid=trace.pid("parity")) == step.bytes(disk="md5", op="write") == \
        512 * step.stats("md5").write_sectors == 32 * 4096


def test_a_drive_with_paths(trace):
    step = trace["nvme"]
    assert [(row["disk"], row["partition"], row["sector"], row["pid"], "stacked" in row["flags"])
            for row in step.rows(op="write")[:2]] == \
        [("nvme0n1", "nvme0n1p2", 2048, trace.pid("nvme"), False), ("nvme0c0n1", None, 2048, trace.pid("nvme"), True)]
    assert step.bytes(disk="nvme0n1", op="write") == 3 * 4096
    step.check_against_diskstats("nvme0c0n1")


def test_rows_equal_diskstats(trace):
    trace.whole.check_against_diskstats("vda")
    assert values(trace.all.rows(type="end"), "lost") == {0}
