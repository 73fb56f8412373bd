"""`stacks --off-cpu` and `--wall`. The truth is what waiter.c measures of itself, and what /proc says of it.

A kernel may withhold probes from some tasks, and with them a wake-up. So that every single one is seen is checked in
guests, whose kernels are known.
"""
import collections
import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import ROOT, Tracer, ktrace, records, wait_for
from harness.stacks import run_stacks
from harness.waits import (MS, WAITS, assert_equal_spans, having, names, stacks_of, total, under, waiter,
                           weights_by)

pytestmark = pytest.mark.usefixtures("bpf")

DEADLOCKED = {"left", "right"}
IN_CONDITION = {"condition", "timed"}
IDLE = IN_CONDITION | {"poll", "ppoll", "select", "epoll", "accept", "sigwait", "waiter"}


def tasks(pid):
    return {int(task.name): task for task in Path(f"/proc/{pid}/task").iterdir()}


def await_state(pid, letters):
    wait_for(lambda: all((task / "stat").read_text().rpartition(") ")[2][0] in letters and
                         not (task / "syscall").read_text().startswith("running") for task in tasks(pid).values()),
             f"the state {letters}")


def read_until_ready(process):
    lines = []
    while "ready" not in (line := process.stdout.readline()) and line:
        lines.append(line)
    return "".join(lines)


@contextlib.contextmanager
def at_rest(*args, flags=()):
    with subprocess.Popen([waiter(*flags), *map(str, args)], stdout=subprocess.PIPE, text=True) as process:
        try:
            read_until_ready(process)
            await_state(process.pid, "SZ")
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def hung():
    with at_rest("hang") as process:
        yield process.pid


def attach(pid, *options):
    """For a tenth of a second or a little more, which every thread must have."""
    began = time.monotonic_ns()
    stacks = stacks_of(run_stacks("--off-cpu", "--per-thread", "-D", 0.1, "-p", pid, *options))
    if stacks:
        assert_equal_spans(stacks, 100 * MS, time.monotonic_ns() - began)
    return stacks


def run_slow(*options):
    text = run_stacks(*options, "--", waiter(), "slow")
    return stacks_of(text), {call["name"]: call for call in records(text, "call")}


@pytest.fixture(scope="module")
def slow():
    return run_slow("--off-cpu", "-P")


@pytest.fixture(scope="module")
def woken():
    return run_slow("--off-cpu", "--wakers")


def stolen():
    """The time so far that the kernel has charged to no thread, although one had the CPU."""
    irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[6:9])
    return (irq + softirq + steal) * 1000 * MS // os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("function, state, count, least", [
    ("wait_for_timer", "sleeping", 6, 180), ("wait_for_peer", "sleeping", 1, 200),
    ("wait_for_packet", "sleeping", 1, 100), ("wait_for_vfork", "blocked", 1, 100)])
def test_a_known_wait(slow, function, state, count, least):
    stacks, calls = slow
    call = calls[function]
    own = under(having(stacks, pid=call["pid"]), function)
    [wait] = having(own, state=state)
    assert (wait["count"], wait["unit"], wait["tid"], wait["truncated"]) == (count, "ns", None, None)
    assert names(wait)[-1] == "_start" and names(wait, "kernel")[0] == "__schedule"
    assert 0.95 * (call["elapsed"] - call["ran"]) <= total(own) <= call["elapsed"]
    # The rest of it was spent waiting for a CPU, in the same place.
    assert having(own, state="runnable", kernel=wait["kernel"], user=wait["user"], waker=None)
    assert wait["weight"] >= 0.9 * least * MS


def test_off_cpu_has_no_time_on_the_cpu(slow):
    stacks, calls = slow
    assert "running" not in weights_by(stacks, "state")
    assert total(under(stacks, "compute")) <= calls["compute"]["elapsed"] - 0.95 * calls["compute"]["ran"]


@pytest.mark.parametrize("function, context, in_kernel, in_user", [
    ("wait_for_peer", "task", "vfs_write", "send_reply"), ("wait_for_packet", "softirq", "tcp_v4_rcv", "send_packet")])
def test_a_waker_that_is_a_task(woken, function, context, in_kernel, in_user):
    stacks, calls = woken
    [waker] = (stack["waker"] for stack in under(stacks, function, "sleeping"))
    assert (waker["context"], waker["pid"], waker["comm"]) == (context, calls[function]["peer"], "peer")
    assert names(waker, "kernel")[0] == "try_to_wake_up" and in_kernel in names(waker, "kernel")
    assert in_user in names(waker) and names(waker)[-1] == "_start"


@pytest.mark.parametrize("half", ["-K", "-U"])
def test_a_timer_is_nobody(half):
    """Most of the program's sleeps are ended by one."""
    sleeps = having(run_slow("--off-cpu", "--wakers", half)[0], state="sleeping")
    waker = max(sleeps, key=lambda stack: stack["count"])["waker"]
    assert (waker["context"], waker["pid"], waker["comm"], waker["user"], waker["truncated"]) == (
        "timer", None, None, [], None)
    assert ("hrtimer_wakeup" in names(waker, "kernel")) == (half == "-K")


@pytest.mark.parametrize("children", [False, True])
def test_a_child_is_a_waker_whether_or_not_it_is_in_the_scope(tmp_path, children):
    with at_rest("gated") as process, Tracer(tmp_path, "stacks", "--json", "--off-cpu", "--wakers", "-P", "-p",
                                             process.pid, *["--children"] * children) as tracer:
        process.send_signal(signal.SIGUSR1)
        peer = records(process.stdout.read())[-1]["peer"]
        stacks = stacks_of(tracer.wait())
    [waker] = (stack["waker"] for stack in under(stacks, "wait_for_peer", "sleeping"))
    assert waker["pid"] == peer and names(waker)[1:4] == ["send_reply", "slow", "main"]
    assert bool(having(stacks, pid=peer)) == children
    [found] = under(stacks, "await_start", "sleeping")
    assert found["waker"]["pid"] == os.getpid()


@pytest.mark.parametrize("mode, states, expected", [
    ("--off-cpu", "D", {"blocked"}), ("--off-cpu", "sleeping,Blocked", {"sleeping", "blocked"}),
    ("--off-cpu", "R", {"runnable"}), ("--wall", "r", {"runnable", "running"}), ("--wall", "running", {"running"}),
    ("--wall", "S", {"sleeping"})])
def test_state(mode, states, expected):
    stacks, _ = run_slow(mode, "--state", states)
    assert set(weights_by(stacks, "state")) == expected
    assert not [stack for stack in stacks if "lost" in (stack["truncated"] or "")]


def test_min_goes_by_each_wait():
    stacks, calls = run_slow("--off-cpu", "--min", "90ms", "--state", "S,D")
    assert all(stack["weight"] >= stack["count"] * 90 * MS for stack in stacks)
    assert under(stacks, "wait_for_peer") and under(stacks, "wait_for_vfork")
    # Six of 30 ms, unless the machine has stalled.
    assert total(under(stacks, "wait_for_timer")) <= max(calls["wait_for_timer"]["elapsed"] - 150 * MS, 0) * 1.5
    assert total(under(stacks, "wait_for_timer"), "count") < 6


def test_wall_gives_the_time_on_the_cpu_to_its_samples():
    stacks, calls = run_slow("--wall")
    call = calls["compute"]
    assert total(under(stacks, "compute", "running")) >= 0.95 * call["ran"]
    assert total(under(stacks, "compute")) == pytest.approx(call["elapsed"], rel=0.05)
    assert all(stack["kernel"] == stack["user"] == [] for stack in having(stacks, truncated="between samples"))
    assert {stack["state"] for stack in having(stacks, truncated="between samples")} == {"running"}


@pytest.mark.parametrize("options", [[], ["--sample", "7"], ["-i", "70ms"]], ids=" ".join)
def test_wall_agrees_with_the_scheduler(tmp_path, options):
    """Two of the threads spin on one CPU. The others nap, work in short bursts, or wake each other."""
    with at_rest("work", 500) as process:
        launched, stolen_before = time.monotonic_ns(), stolen()
        with Tracer(tmp_path, "stacks", "--json", "--wall", "--per-thread", *options, "-p", process.pid) as tracer:
            started = time.monotonic_ns()
            process.send_signal(signal.SIGUSR1)
            threads = records(read_until_ready(process))
            elapsed = time.monotonic_ns() - started
            stacks = stacks_of(tracer.stop())
    assert len(threads) == 6
    assert_equal_spans(stacks, elapsed, time.monotonic_ns() - launched)
    slack = stolen() - stolen_before + 20 * MS
    for thread in threads:
        weights = weights_by(having(stacks, tid=thread["tid"]), "state")
        # The scheduler's clock stands still during a switch, which shows in threads that do little else.
        if thread["name"] == "spin":
            assert 0.95 * thread["ran"] <= weights["running"] <= 1.05 * thread["ran"] + slack
            assert weights["runnable"] == pytest.approx(thread["delayed"], rel=0.05) and thread["delayed"] > 100 * MS


def test_wall_without_user_frames_calls_no_sample_incomplete():
    text = run_stacks("--wall", "-K", "--", waiter(), "slow")
    [call], [summary] = having(records(text, "call"), name="compute"), records(text, "summary")
    assert total(having(stacks_of(text), truncated="user code", state="running")) >= call["ran"] / 2
    assert summary["complete"] == summary["events"]


def test_wall_of_short_lived_threads():
    text = run_stacks("--wall", "--per-thread", "--", waiter(), "brief", 40, 4)
    stacks, lives = stacks_of(text), records(text, "life")
    assert len(lives) == 40
    for life in lives:
        own = having(stacks, tid=life["tid"])
        assert total(having(own, truncated="not yet started"), "count") == 1
        # It is joined before it has quite ended.
        assert life["inside"] <= total(own) and total(own) - total(under(own, "do_exit")) <= life["outside"] * 1.05 + MS


@pytest.mark.parametrize("mode, flags", [("hang", ()), ("hang", ("-m32",)), ("hang", ("-static",)), ("headless", ())])
def test_a_deadlock_from_before_the_start(mode, flags):
    with at_rest(mode, flags=flags) as process:
        stacks = attach(process.pid)
        in_proc = {tid: re.findall(r"\] (\w+)", (task / "stack").read_text())
                   for tid, task in tasks(process.pid).items()}
    assert sorted(stack["comm"] for stack in stacks) == sorted(DEADLOCKED | IDLE - {"waiter" * (mode == "headless")})
    for stack in stacks:
        assert (stack["state"], stack["count"], stack["truncated"], stack["pid"]) == ("sleeping", 1, None, process.pid)
        # Some entries of system calls have several names.
        assert [re.sub(r"^__\w+?_sys_|\..*", "", name) for name in names(stack, "kernel")] == [
            re.sub(r"^__\w+?_sys_", "", name) for name in in_proc[stack["tid"]]]
        assert ("main" if stack["comm"] == "waiter" else "stuck") in names(stack)[:-1]
    assert {stack["comm"] for stack in under(stacks, "lock_both")} == DEADLOCKED


def test_threads_with_the_same_stack_are_summed(hung):
    stacks = stacks_of(run_stacks("--off-cpu", "-D", 0.1, "-p", hung))
    [deadlock], [main] = under(stacks, "lock_both"), under(stacks, "main")
    assert (deadlock["count"], deadlock["pid"], deadlock["tid"]) == (2, None, None)
    assert deadlock["weight"] == pytest.approx(2 * main["weight"], rel=0.01)


@pytest.mark.parametrize("option, kept, dropped", [("-K", "kernel", "user"), ("-U", "user", "kernel")])
def test_one_half_of_a_deadlock(hung, option, kept, dropped):
    whole = {stack["tid"]: stack[kept] for stack in attach(hung)}
    assert {stack["tid"]: (stack[kept], stack[dropped]) for stack in attach(hung, option)} == {
        tid: (frames, []) for tid, frames in whole.items()}


def test_the_line_of_a_deadlock(hung):
    source = (ROOT / "test/programs/waiter.c").read_text().splitlines()
    [frame] = having(having(attach(hung, "--lines"), comm="left")[0]["user"], name="lock_both")
    assert "/* the deadlock */" in source[frame["line"] - 1]


def test_a_stopped_process():
    with at_rest("hang") as process:
        process.send_signal(signal.SIGSTOP)
        await_state(process.pid, "T")
        stacks = attach(process.pid, "--state", "T")
    assert {stack["comm"] for stack in under(stacks, "do_signal_stop", "stopped")} == DEADLOCKED | IDLE
    assert {stack["comm"] for stack in under(stacks, "lock_both")} == DEADLOCKED


def test_a_process_that_is_stopped_and_continued(tmp_path):
    with at_rest("crowd", 1) as process, Tracer(tmp_path, "stacks", "--json", "--off-cpu", "-p", process.pid) as tracer:
        asked = time.monotonic_ns()
        process.send_signal(signal.SIGSTOP)
        await_state(process.pid, "T")
        time.sleep(0.1)
        process.send_signal(signal.SIGCONT)
        await_state(process.pid, "S")
        longest = time.monotonic_ns() - asked
        stops = having(stacks_of(tracer.stop()), state="stopped")
    assert [stack["count"] == 1 and 100 * MS <= stack["weight"] <= longest for stack in stops] == [True, True]


def by_interval(stacks):
    intervals = collections.defaultdict(list)
    for stack in stacks:
        intervals[stack["time"]].append(stack)
    return list(intervals.values())


def test_each_interval_has_its_part_of_a_wait(hung, tmp_path):
    launched = time.monotonic_ns()
    with Tracer(tmp_path, "stacks", "--json", "--off-cpu", "--per-thread", "-i", "50ms", "-p", hung) as tracer:
        started = time.monotonic_ns()
        wait_for(lambda: tracer.text().count('"comm":"left"') >= 8, "eight intervals")
        elapsed = time.monotonic_ns() - started
        stacks = stacks_of(tracer.stop())
    assert_equal_spans(stacks, elapsed, time.monotonic_ns() - launched)
    for interval in by_interval(stacks)[:8]:
        [left] = having(interval, comm="left")
        assert (left["count"], left["truncated"]) == (1, None) and under([left], "lock_both")
        assert left["weight"] < total(having(stacks, comm="left")) * 0.9


def test_min_goes_by_the_length_so_far(hung):
    assert attach(hung, "--min", "1m") == []
    stacks = having(stacks_of(run_stacks("--off-cpu", "--per-thread", "--min", "300ms", "-i", "50ms", "-D", 0.6,
                                         "-p", hung)), comm="left")
    # It is counted from its discovery, a little before the start. Nothing of it is left out in the end.
    assert stacks[0]["weight"] >= 200 * MS and total(stacks) >= 600 * MS


@pytest.mark.parametrize("flags", [(), ("-m32",), ("-static",)], ids=" ".join)
def test_no_idle_leaves_the_deadlock(flags):
    with at_rest("hang", flags=flags) as process:
        for half, left in ([], DEADLOCKED), (["-U"], DEADLOCKED), (["-K"], DEADLOCKED | IN_CONDITION):
            assert {stack["comm"] for stack in attach(process.pid, "--no-idle", *half)} == left, half


def test_no_idle_leaves_a_wait_for_a_lock_in_epoll_and_says_what_it_left_out(monkeypatch):
    monkeypatch.setenv("EPOLL_FOR_LOCK", "1")
    with at_rest("hang") as process:
        result = ktrace("stacks", "--json", "--off-cpu", "--per-thread", "--no-idle", "-D", 0.1, "-p", process.pid)
    assert {stack["comm"] for stack in stacks_of(result.stdout)} == DEADLOCKED | {"epoll"}
    assert f"left out {(len(IDLE) - 1) / len(IDLE | DEADLOCKED):.0%} of the time" in result.stderr


def test_exclude(hung):
    stacks = attach(hung, "--exclude", "lock_b*", "--exclude", "do_sys_poll")
    assert {stack["comm"] for stack in stacks} == IDLE - {"poll", "ppoll"}


def test_no_idle_is_named_when_it_would_help(hung):
    def hinted(*options):
        return "--no-idle leaves" in ktrace("stacks", "--off-cpu", "-D", 0.05, "-p", hung, *options).stderr

    assert hinted() and not hinted("--no-idle") and not hinted("--exclude", "*poll*", "--exclude", "pthread_cond*",
                                                               "--exclude", "*select*", "--exclude", "accept")


@pytest.mark.parametrize("arguments, said", [
    ("--off-cpu --wall", "exclude each other"), ("--wall --leaks", "exclude each other"),
    ("--off-cpu submit_bio", "takes the place of a pattern"), ("--wall --list", "takes the place of a pattern"),
    ("--off-cpu --sample 99", "takes no samples"), ("--sample 99 --min 1ms", "Add --off-cpu or --wall"),
    ("--sample 99 --min 0", "--min"), ("--leaks --wakers", "Add --off-cpu or --wall"),
    ("submit_bio --no-idle", "Add --off-cpu or --wall"), ("--off-cpu --older 1s", "Add --leaks"),
    ("--off-cpu --state running", "only with --wall"), ("--off-cpu --state running,sleeping", "only with --wall"),
    ("--wall --state S,live", "with --leaks"), ("--sample 99 --state S", "with --off-cpu"),
    ("--off-cpu --state S,", "not ''"), ("--off-cpu --state Z", "not 'Z'"), ("--off-cpu --min soon", "'soon'"),
    ("--off-cpu --wakers --top 3", "no wakers"),
    ("--wall -c 0", "Drop -c"), ("--off-cpu -K -U", "exclude each other")])
def test_a_refusal(arguments, said):
    result = ktrace("stacks", *arguments.split(), "--", "true")
    assert (result.returncode, result.stdout) == (2, "") and said in result.stderr


@pytest.mark.slow
def test_a_long_wait_keeps_its_stack_and_memory_stays_flat(tmp_path):
    """The ids of user stacks are renewed each minute, and those from before the last time are dropped."""
    def kib():
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{tracers[1].process.pid}/status").read_text())[1])

    with contextlib.ExitStack() as cleanup:
        found, seen = cleanup.enter_context(at_rest("crowd", 1)), cleanup.enter_context(at_rest("work", 1))
        churn = cleanup.enter_context(subprocess.Popen(["sh", "-c", "while sleep 0.02; do :; done"]))
        cleanup.callback(churn.kill)
        tracers = []
        for name, options in ("whole", []), ("intervals", ["-i", 1]):
            (tmp_path / name).mkdir()
            tracers.append(cleanup.enter_context(Tracer(
                tmp_path / name, "stacks", "--json", "--wall", "--wakers", "-P", *options, "--children",
                "-p", f"{found.pid},{seen.pid},{churn.pid}")))
        seen.send_signal(signal.SIGUSR1)
        peaks = [max(time.sleep(1) or kib() for _ in range(65)) for _ in range(4)]
        for stacks in (stacks_of(tracer.stop()) for tracer in tracers):
            assert total(under(having(stacks, pid=found.pid), "stuck", *WAITS)) > 259_000 * MS
            assert total(under(having(stacks, pid=seen.pid), "worker", *WAITS)) > 6 * 259_000 * MS
            assert not [stack for stack in stacks if "lost" in (stack["truncated"] or "")]
    print("KiB by minute:", peaks)
    assert peaks[3] <= peaks[1] * 1.1
