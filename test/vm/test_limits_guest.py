"""The limits in the manual that take a guest to reach. The rest are in live/test_limits.py."""
import pytest

from harness import records
from harness.bio import disk_stacks, quiet_ext4


@pytest.mark.slow
def test_too_many_functions_for_fentry(vm):
    result = vm.run("ktrace stacks --attach fentry 'tcp_*' -- echo ran")
    assert (result.returncode, result.stdout) == (2, "") and "the limit with fentry is 64" in result.stderr


@pytest.mark.slow
def test_a_cgroup_path_is_whole_or_unknown(vm):
    within = ["/d" * 31, ("/" + "w" * 250) * 7]
    beyond = ["/d" * 33, ("/" + "w" * 250) * 9]
    output = vm.output(f"""
        cat >job <<'END'
        for path in {" ".join(within + beyond)}; do
            mkdir -p /sys/fs/cgroup$path; (echo $BASHPID >/sys/fs/cgroup$path/cgroup.procs; exit 3)
        done
        find /sys/fs/cgroup/{{d,www*}} -depth -type d -delete\nEND
        ktrace exit -x --json -- bash job""")
    assert [row["cgroup"] for row in records(output, "exit")] == [*within, None, None]


@pytest.mark.slow
def test_a_kernel_stack_that_is_cut_is_marked(vm):
    """No stock path is 127 frames deep, so the kernel's own limit is lowered."""
    output = vm.output(f"""undo() {{ :; }}; modprobe ext4
        trap 'sysctl -q kernel.perf_event_max_stack=127' EXIT
        until sysctl -q kernel.perf_event_max_stack=3; do sleep 0.2; done
        ktrace stacks --json -K t:sched:sched_process_exit -- true
        ktrace exit --json -k -- true
        {quiet_ext4("/dev/vda")}
        (cd disk; ktrace bio --json --stacks -o /out/bio -- {disk_stacks()} >/dev/null); umount disk
        until sysctl -q kernel.perf_event_max_stack=127; do sleep 0.2; done""")
    assert [row["truncated"] for row in records(output, "exit")] == ["kernel stack too deep"]
    functions = {frame["name"] for stack in records((vm.out / "bio").read_text(), "stack") for frame in stack["user"]}
    assert "read_aio" in functions and not functions & {"spin", "wait_in_ring"}
    assert [stack["truncated"] for stack in records(output, "stack")] == ["kernel stack too deep"]
