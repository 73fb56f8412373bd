"""User probes leave the traced program, other processes and the machine as they were."""
import pytest

from harness import program
from harness.bio import slow_unless
from harness.guest import Guest
from harness.probed import total

# `byte PID` prints the first byte of visit() in that process. Killing $gate ends the input ./gate.
FAMILY = """
    cp {family} family; visit=$((0x$(nm family | awk '$3 == "visit" {{print $1}}')))
    byte() {{ dd if=/proc/$1/mem bs=1 skip=$visit count=1 status=none | od -An -tx1; }}
    await() {{ until [ -s $1 ]; do sleep 0.05; done; }}
    mkfifo never gate; sleep 999 >never & jobs=$!; sleep 999 >gate & gate=$!
    ./family wait <never >idle & bystander=$!; await idle
    trap 'kill -9 $bystander $jobs $gate 2>/dev/null; wait; rmdir /sys/fs/cgroup/scope{{/below,}} 2>/dev/null' EXIT
"""


def family_script(script):
    return FAMILY.format(family=program("family.c", "-O1", "-no-pie")) + script


def in_first_processes(folded):
    return total("".join(line for line in folded.splitlines(True) if ";in_first_process;" in line))


def assert_counted(vm, folded, calls, messages):
    """Before 6.12 a fork at birth races with ktrace, so only the first process of each family is certain."""
    assert in_first_processes(folded) == calls // 1000 * 200, messages
    if vm.kernel == "6.1" and "had to be given the probe" in messages:
        assert total(folded) <= calls
    else:
        assert total(folded) == calls, messages


@pytest.mark.parametrize("kernel", ["6.18", pytest.param("7.2", marks=pytest.mark.slow),
                                    pytest.param("7.3", marks=pytest.mark.slow)])
def test_a_long_nop_is_not_turned_into_a_call(kernel):
    """The program checks its red zone and a forked child, and the status is its own."""
    nops = program("nops.c", "-O1")
    output = Guest(kernel).output(f"""
        ktrace stacks -f -r 'u:{nops}:five|joined' -- {nops} && ktrace stacks -f '{nops}:starts_*' -- {nops}""")
    assert [line.partition(";main;")[2] for line in output.splitlines()] == [
        f"check;{name} 100" for name in ("in_five", "in_joined", "starts_five", "starts_jump", "starts_lea",
                                         "starts_loop", "starts_ten")]


def test_a_launched_tree_alone_has_breakpoints(vm):
    """Its short-lived tasks share a CPU with their parents, which is when the kernel swaps perf events."""
    result = vm.run(family_script("""
        ktrace stacks -f ./family:visit --output out -- sh -c './family wait <gate >ready & echo $! >pid; wait' &
        tracer=$!; await ready; await pid
        ./family wait <never >later & jobs+=" $!"; await later
        echo $(byte $(cat pid)) $(byte $bystander) $(byte $!)
        kill $gate; finish"""))
    seen, _, folded = result.stdout.partition("\n")
    assert [byte == "cc" for byte in seen.split()] == [True, False, False], result.stderr
    assert_counted(vm, folded, 1000, result.stderr)


def test_a_cgroup_alone_has_breakpoints(vm):
    """One member is there from the start, and the other is moved in."""
    result = vm.run(family_script("""
        mkdir -p /sys/fs/cgroup/scope/below
        ./family wait <gate >one & one=$!; ./family wait <gate >two & two=$!; await one; await two
        echo $one >/sys/fs/cgroup/scope/below/cgroup.procs
        ktrace stacks -f --cgroup scope ./family:visit >out 2>err & tracer=$!; await err
        echo $(byte $one) $(byte $two) $(byte $bystander)
        echo $two >/sys/fs/cgroup/scope/cgroup.procs; until [ $(byte $two) = cc ]; do sleep 0.1; done
        echo $(byte $one) $(byte $two) $(byte $bystander)
        kill $gate; wait $one $two; stop; cat err >&2"""))
    before, after, folded = result.stdout.split("\n", 2)
    assert [byte == "cc" for byte in f"{before} {after}".split()] == [True, False, False, True, True, False]
    assert_counted(vm, folded, 2000, result.stderr)
    assert "had to be given the probe" in result.stderr


def test_an_empty_cgroup_misses_nothing_of_its_first_programs(vm, request):
    slow_unless(request, vm.kernel == "6.12")
    result = vm.run(family_script("""
        mkdir /sys/fs/cgroup/scope; enter='echo $$ >/sys/fs/cgroup/scope/cgroup.procs; exec ./family'
        ktrace stacks -f --cgroup scope ./family:visit >out 2>err & tracer=$!; await err
        sh -c "$enter once"; sh -c "$enter wait" <gate >ready & member=$!; await ready
        for try in $(seq 100); do [ $(byte $bystander) = cc ] && sleep 0.1; done
        echo $(byte $member) $(byte $bystander)
        kill $gate; wait $member; stop; cat err >&2"""))
    seen, _, folded = result.stdout.partition("\n")
    assert [byte == "cc" for byte in seen.split()] == [True, False], result.stderr
    assert_counted(vm, folded, 1001, result.stderr)
    assert vm.kernel == "6.1" or "had to be given" not in result.stderr


def test_a_set_id_program_keeps_the_probe(vm, request):
    slow_unless(request, vm.kernel == "6.12")
    result = vm.run(family_script("""
        chown 1234 family; chmod u+s family
        ktrace stacks -f ./family:visit --output out -- sh -c './family wait <gate >ready' & tracer=$!
        await ready; sleep 1; kill $gate; finish"""))
    # Each "once" starts the set-id program anew, and races with ktrace.
    assert in_first_processes(result.stdout) == 200
    assert (200 if vm.kernel == "6.1" else 960) <= total(result.stdout) <= 1000
    assert "had to be given the probe" in result.stderr


@pytest.mark.parametrize("scope", ["", "-- sleep 2"])
def test_nothing_stays_after_sigkill(vm, request, scope):
    """The whole process group is killed."""
    slow_unless(request, (vm.kernel == "6.1") != bool(scope))
    output = vm.output(f"""
        mkdir m; mount -t tmpfs none m; cp /lib/x86_64-linux-gnu/libc.so.6 m
        setsid ktrace stacks "$PWD/m/libc.so.6:strto*" --output out {scope} & tracer=$!
        until [ -s out ]; do kill -0 $tracer || exit; sleep 0.05; done
        kill -KILL -- -$tracer; wait
        for try in $(seq 100); do umount m && break; sleep 0.1; done
        cat /sys/kernel/tracing/uprobe_events; grep $PWD /proc/mounts
        sleep 0.2; pgrep -r R,S,D -l 'ktrace|sweeper'; true""")
    assert output == ""


def test_the_next_run_removes_what_a_killed_container_left(vm, request):
    slow_unless(request, vm.kernel == "6.12")
    left, remaining = vm.output(family_script("""
        unshare --pid --fork --kill-child --mount-proc ktrace stacks ./family:visit --output out -- sleep 99 &
        await out; pkill -KILL -x uprobe-sweeper; kill -KILL $!
        while pgrep -r R,S,D 'ktrace|sweeper' >/dev/null; do sleep 0.1; done; sleep 1
        wc -l </sys/kernel/tracing/uprobe_events
        ktrace stacks ./family:visit -- true >/dev/null; wc -l </sys/kernel/tracing/uprobe_events""")).split()
    assert (left, remaining) == ("1", "0")


def test_descriptors_stay_flat_as_members_come_and_go(vm, request):
    slow_unless(request, vm.kernel == "6.12")
    result = vm.run(family_script("""
        mkdir /sys/fs/cgroup/scope; procs=/sys/fs/cgroup/scope/cgroup.procs
        ./family wait <gate >one & one=$!; await one; echo $one >$procs
        ktrace stacks -f --cgroup scope ./family:visit >out 2>err & tracer=$!; await err
        for n in $(seq 600); do (echo $BASHPID >$procs; read -t 0.01 <never); done
        ls /proc/$tracer/fd | wc -l; echo $(byte $bystander); kill $gate; wait $one; stop; cat err >&2"""))
    descriptors, bystander, folded = result.stdout.split("\n", 2)
    assert int(descriptors) < 350 and bystander != "cc", result.stderr
    assert_counted(vm, folded, 1000, result.stderr)
