"""`stacks --off-cpu` and `--wall` where they need a machine of their own: disks, cgroups, everybody, and crowds."""
import json
import re

import pytest

from harness import program, records
from harness.bio import slow_unless
from harness.waits import (MS, assert_counts, assert_equal_spans, having, names, stacks_of, total, under, waiter,
                           weights_by)

# `launch ARGS` starts a waiter as $pid, and `await N` waits until it has been ready so often.
PRELUDE = """
    await() { until [ $(grep -c ready truth) = $1 ]; do sleep 0.05; done; }
    launch() { : >truth; ${WAITER:-$waiter} "$@" >truth & pid=$!; await 1; }
    mark() { echo '{"type":"mark","name":"'$1'","time":'${EPOCHREALTIME/./}'000}'; }
    trap 'kill -9 $(jobs -p) 2>/dev/null' EXIT
"""


def output(vm, script, **options):
    return vm.output(f"waiter={waiter()}{PRELUDE}{script}", **options)


def marks(text):
    return {mark["name"]: mark["time"] for mark in records(text, "mark")}


def test_a_disk_and_its_interrupt(vm, request):
    slow_unless(request, vm.kernel == "6.1")
    text = output(vm, """
        launch work 500 /dev/vda
        start stacks --json --off-cpu --wakers --per-thread -p $pid || exit
        read -r before _ </sys/block/vda/stat; kill -USR1 $pid; await 2; read -r after _ </sys/block/vda/stat
        stop && cat truth && echo '{"type":"disk","reads":'$((after - before))'}'""")
    stacks = stacks_of(text)
    for thread in records(text, "thread"):
        assert_counts(stacks, thread)
    waits = under(stacks, "read_disk", "io")
    assert 0 < total(waits, "count") <= records(text, "disk")[0]["reads"]
    assert under(stacks, "io_schedule", "sleeping", "blocked") == []
    # The completion may be left to ksoftirqd.
    interrupts = having((stack["waker"] for stack in waits), context="interrupt")
    assert under(interrupts, "vring_interrupt") or under(interrupts, "blk_complete_reqs")
    assert all((waker["pid"], waker["comm"], waker["user"]) == (None, None, []) for waker in interrupts)
    assert all(re.search("interrupt|sysvec", names(waker, "kernel")[-1]) for waker in interrupts)


def test_tasks_that_enter_and_leave_a_cgroup_in_their_sleep(vm, request):
    slow_unless(request, vm.kernel == "6.12")
    text = output(vm, """
        group=/sys/fs/cgroup/waits; mkdir -p $group/below
        launch crowd 1; echo $pid >$group/below/cgroup.procs; stays=$pid
        launch crowd 2; echo $pid >$group/cgroup.procs; leaves=$pid
        launch crowd 3; enters=$pid
        launch crowd 4
        mark launched; start stacks --json --off-cpu --per-thread --cgroup $group || exit
        mark started; sleep 0.3
        mark moving; echo $leaves >$group/../cgroup.procs; echo $enters >$group/cgroup.procs; mark moved
        sleep 0.5; mark stopping; stop || exit
        kill $stays $enters; wait $stays $enters; rmdir $group/below $group""")
    stacks, at = stacks_of(text), marks(text)
    assert all(under([stack], "pause", "sleeping") and not stack["truncated"] for stack in stacks)
    by_size = {len(own := having(stacks, pid=pid)): own for pid in weights_by(stacks, "pid")}
    assert set(by_size) == {2, 3, 4}
    whole, left, entered = (by_size[size][0]["weight"] for size in (2, 3, 4))
    assert whole >= at["stopping"] - at["started"]
    before, after = at["moving"] - at["started"], at["stopping"] - at["moved"]
    assert before <= left <= whole - after and after <= entered <= whole - before


@pytest.mark.slow
def test_a_task_that_wakes_soon_after_it_was_moved(vm):
    text = output(vm, """
        group=/sys/fs/cgroup/woken; mkdir $group; launch gated
        start stacks --json --off-cpu --cgroup $group || exit
        echo $pid >$group/cgroup.procs; mark moved; sleep 1; mark waking; kill -USR1 $pid; wait $pid
        stop; rmdir $group""")
    [wait] = under(stacks_of(text), "await_start", "sleeping")
    assert wait["weight"] >= marks(text)["waking"] - marks(text)["moved"]


def test_the_whole_machine(vm, request):
    slow_unless(request, vm.kernel == "6.12")
    text, _, tasks = output(vm, """
        launch hang; ls -d /proc/[0-9]*/task/* >before
        ktrace stacks --json --wall --per-thread -D 0.5 || exit
        echo ===; ls -d /proc/[0-9]*/task/* | grep -Fxf before""").partition("===")
    stacks = stacks_of(text)
    lasting = {int(path.rpartition("/")[2]) for path in tasks.split()}
    assert lasting <= set(weights_by(stacks, "tid")) and 0 not in weights_by(stacks, "tid")
    assert_equal_spans([stack for stack in stacks if stack["tid"] in lasting], 500 * MS, 5000 * MS)
    [creator, *_] = having(stacks, pid=2, state="sleeping")
    assert "kthreadd" in names(creator, "kernel") and (creator["user"], creator["truncated"]) == ([], None)
    assert {stack["comm"] for stack in under(stacks, "lock_both")} == {"left", "right"}


@pytest.mark.parametrize("half", ["", pytest.param("-U", marks=pytest.mark.slow)])
def test_little_of_the_whole_machine_is_not_idle(vm, request, half):
    slow_unless(request, vm.kernel == "6.12")
    stacks = stacks_of(output(vm, f"""
        launch hang; ktrace stacks --json --off-cpu --per-thread --no-idle --state S {half} -D 0.2"""))
    # The shells wait for their children, and ktrace's helper for a message.
    assert {stack["comm"] for stack in stacks} - {"bash", "sh", "busybox", "ktrace"} == {"left", "right"}


@pytest.mark.slow
def test_a_pid_namespace_has_its_own_threads_and_numbers(vm):
    result = vm.run(f"""
        (while sleep 0.05; do :; done) & outside=$!
        unshare --pid --fork --mount-proc sh -c '
            {waiter()} crowd 1 >truth & until [ -s truth ]; do sleep 0.05; done
            ktrace stacks --json --wall --per-thread -D 0.5; cat truth'; kill $outside""")
    stacks, pid = stacks_of(result.stdout), records(result.stdout, "ready")[0]["pid"]
    assert {stack["comm"] for stack in stacks} == {"sh", "waiter", "crowd", "ktrace"}
    assert {(stack["comm"], stack["pid"]) for stack in under(stacks, "pause")} == {("waiter", pid), ("crowd", pid)}
    assert "outside this PID namespace are left out" in result.stderr


@pytest.mark.slow
def test_a_frozen_cgroup(vm):
    """Its tasks are woken in order to freeze, and ps then shows them as sleeping."""
    stacks = stacks_of(output(vm, """
        group=/sys/fs/cgroup/frozen; mkdir $group; launch crowd 1; echo $pid >$group/cgroup.procs
        start stacks --json --off-cpu --per-thread -p $pid || exit
        echo 1 >$group/cgroup.freeze; sleep 0.5; echo 0 >$group/cgroup.freeze
        stop; kill $pid; wait $pid; rmdir $group"""))
    assert [stack["weight"] > 400 * MS for stack in under(stacks, "get_signal", "sleeping")] == [True, True]
    assert_equal_spans(stacks, 500 * MS, 60_000 * MS)


@pytest.mark.slow
def test_thousands_of_sleeping_threads(vm):
    text = output(vm, """
        launch crowd 4000; mark launched
        start stacks --json --off-cpu -p $pid || exit
        mark started; awk '/^RssAnon/ {print "{\\"type\\":\\"memory\\",\\"kib\\":" $2 "}"}' /proc/$tracer/status
        stop""")
    [crowd] = under(stacks_of(text), "stuck")
    assert (crowd["count"], crowd["truncated"]) == (4000, None)
    print("start:", (marks(text)["started"] - marks(text)["launched"]) // MS, "ms;", records(text, "memory"))
    assert records(text, "memory")[0]["kib"] < 32 << 10


@pytest.mark.slow
def test_a_storm_of_threads_loses_nothing_and_leaves_nothing(vm):
    text, _, table = output(vm, """
        launch storm 3000
        start stacks --json --wall --wakers -p $pid || exit
        kill -USR1 $pid; await 2; until [ $(ls /proc/$pid/task | wc -l) = 1 ]; do sleep 0.05; done; sleep 0.2
        bpftool --json map dump name waits_threads >table; stop && echo === && cat table""").partition("===")
    stacks = stacks_of(text)
    assert total(having(stacks, truncated="not yet started"), "count") == 3000
    assert len(json.loads(table)) == 1


def test_a_thread_that_is_stuck_on_a_hung_mount(vm, request):
    """It waits for a page of its own code, as would anybody who read that page through it."""
    slow_unless(request, vm.kernel == "6.12")
    text = output(vm, f"""
        mkdir nas; {program("mute_server.c")} nas $waiter & server=$!
        until [ -e nas/t ]; do sleep 0.05; done
        trap 'kill -9 $server $pid; umount -l nas' EXIT
        WAITER=nas/t launch evicted; kill -USR1 $server; kill -USR1 $pid
        until grep -q fault /proc/$pid/stack; do sleep 0.05; done
        ktrace stacks --json --off-cpu -D 0.2 -p $pid >out & timeout 30 tail --pid $! -s 0.1 -f /dev/null && cat out""")
    [stack] = stacks_of(text)
    assert "filemap_fault" in names(stack, "kernel") and stack["user"] and stack["weight"] >= 200 * MS
