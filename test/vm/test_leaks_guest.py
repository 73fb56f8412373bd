"""--leaks on a cgroup and on the whole machine, where the probes are on the system's own libc."""
import pytest

from harness import program, records
from harness.leaks import HEAP, MAPPINGS, OPERATORS, blocks, held, leaker

# `hold PROGRAM` starts one that waits after its scenes, until `kill $writer`.
HOLD = """
mkfifo input; sleep 1000 >input & writer=$!
hold() { : >ready; "$@" wait <input >ready & until [ -s ready ]; do sleep 0.05; done; }
"""
FSOPEN = 430
JOIN = "join() { echo $BASHPID >/sys/fs/cgroup/leaks/cgroup.procs; exec \"$@\"; }; mkdir /sys/fs/cgroup/leaks"


def test_the_whole_machine(vm):
    found = records(vm.output(f"""{HOLD}
        start stacks --leaks --json
        {leaker()} heap; hold {leaker()} mappings
        stop; kill $writer; ! grep . /sys/kernel/tracing/uprobe_events"""))
    assert (held(found, state="exited"), held(found, state="live")) == (HEAP, MAPPINGS)


@pytest.mark.slow
def test_a_cgroup(vm):
    """Its member has an allocator of its own, and a process outside it does the same work."""
    found = records(vm.output(f"""{HOLD}{JOIN}
        hold join {leaker("jemalloc")} before wait heap mappings; member=$!
        start stacks --leaks --json --cgroup leaks
        {leaker("jemalloc")} heap; kill $writer; wait $member
        stop; rmdir /sys/fs/cgroup/leaks; ! grep . /sys/kernel/tracing/uprobe_events"""))
    assert held(found, state="exited") == held(found) == {**HEAP, **MAPPINGS}


@pytest.mark.slow
def test_without_tracefs(vm):
    """The probes are then bound to a process, or go into every one, and 6.1 needs an event for each."""
    found = records(vm.output(f"""
        unshare --mount sh -ec 'umount -R /sys/kernel/tracing /sys/kernel/debug
            {program("deny_call.c")} {FSOPEN} ktrace stacks --leaks --json -o log -- \\
                {leaker("jemalloc", cpp=True)} operators escapes' >&2; [ $? = 3 ] && cat log"""))
    assert held(found) == {**OPERATORS, **blocks(6, after=301)}
