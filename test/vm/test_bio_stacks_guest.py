"""`bio --stacks` beyond test/matrix: other file systems, volumes, limits, filters and long waits."""
import gzip

import pytest

from harness.bio import Trace, bytes_by_function, disk_stacks, quiet_ext4
from harness.guest import Guest

EXT4 = quiet_ext4("/dev/vda")
LINEAR = "modprobe dm-mod; volume top '0 131072 linear /dev/vda 0'" + quiet_ext4("/dev/mapper/top")


@pytest.fixture(scope="module")
def vm():
    yield Guest("6.12")
    Guest.stop_running()


def traced(vm, setup, options, job):
    """The trace and its stacks, which must add up to its rows."""
    trace = Trace(vm, f"""{setup}
        sync; step all; export -f in_cgroup
        ktrace bio --json --stacks {options} -- bash -c 'cd disk; {job}; sync -f .'; step end""")
    stacks = trace.all.rows(type="stack")
    rows = [row for row in trace.all.rows() if row["op"] in ("read", "write") and
            ("-d " in options or "stacked" not in row["flags"])]
    assert sum(stack["weight"] for stack in stacks) == sum(row["bytes"] for row in rows) > 0
    assert not trace.all.rows(type="overflow")
    return stacks


def check_program(vm, setup, options="", prefix="", then=":"):
    stacks = traced(vm, setup, options, f"({prefix} {disk_stacks()}) >/out/truth; {then}")
    found, wanted = bytes_by_function(stacks, (vm.out / "truth").read_text())
    assert found == wanted


def test_io_that_a_limit_delays_keeps_its_stack(vm):
    """The limit also keeps write_first's pages waiting while write_again dirties them."""
    check_program(vm, EXT4 + """
        echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/slow; undo rmdir /sys/fs/cgroup/slow
        echo "$(</sys/block/vda/dev) rbps=1000000 wbps=600000" >/sys/fs/cgroup/slow/io.max""", prefix="in_cgroup slow")


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "-d vda"])
def test_volume(vm, options):
    check_program(vm, LINEAR, options)


@pytest.mark.slow
@pytest.mark.parametrize("make", [
    "modprobe xfs; disk=/dev/loop41; truncate -s 320M image; losetup $disk image; undo losetup -d $disk\n"
    "mkfs.xfs -qK $disk",
    "modprobe btrfs; disk=/dev/vda; mkfs.btrfs -qfK $disk >&2"], ids=["xfs", "btrfs"])
def test_other_file_systems(vm, make):
    stacks = traced(vm, f"{make}; mkdir disk; mount $disk disk; undo umount disk", "", f"{disk_stacks()} >/out/truth")
    found, wanted = bytes_by_function(stacks, (vm.out / "truth").read_text())
    if "btrfs" in make:  # it leaves a direct read to io_uring's worker, which has no user stack
        wanted["none", "read"] += wanted["read_uring", "read"]
        wanted["read_uring", "read"] = 0
    assert found == wanted


@pytest.mark.slow
def test_a_page_keeps_its_stack_for_minutes(vm):
    """The unwinder forgets what it has not seen for two rounds of a minute, and a round needs events."""
    check_program(vm, EXT4, then="for i in $(seq 26); do sleep 5; done")


def test_anothers_part_of_a_request_has_no_stack(vm):
    stacks = traced(vm, EXT4 + """
        mkfifo go done; (read <go; $dd if=/dev/zero of=disk/both bs=8k count=1; echo >done) &""",
                    "--flamegraph /out/io.svg --pprof /out/io.pb.gz",
                    "echo >../go; read <../done; head -c 4096 /dev/zero >>both")
    assert {stack["comm"]: (stack["weight"], bool(stack["user"])) for stack in stacks
            if stack["state"] == "written"} == {"[merged]": (8192, False), "head": (4096, True)}
    assert "[merged]" in (vm.out / "io.svg").read_text()
    assert b"[merged]" in gzip.decompress((vm.out / "io.pb.gz").read_bytes())


@pytest.mark.slow
def test_min_hides_bytes_from_the_stacks_too(vm):
    stacks = traced(vm, EXT4 + """
        modprobe dm-delay; volume slow '0 2048 delay /dev/nullb0 0 600'""", "--min 500",
                    f"{disk_stacks()} >/dev/null; dd status=none if=/dev/mapper/slow of=/dev/null count=1 iflag=direct")
    assert [(stack["comm"], stack["weight"]) for stack in stacks] == [("dd", 512)]
