"""Exact counts from threads that preempt each other. The truth is the work that contention.c was told to do."""
import collections
import re

import pytest

from harness import records
from harness.dumps import assert_equals_proc, proc_stack

THREADS = 16
# lseek(fd, N, SEEK_SET) returns N, so a line shows by itself whether its result is its own.
SEEK = re.compile(r"^(\d+) +lseek\(\d+, (\d+), SEEK_SET\) += (.*)$", re.M)
SYSCALLS = "ktrace syscalls -f -qq --whole-lines"


def engine(machine, record_property, since=(5, 17)):
    """Where BPF should work it must not be given up for ptrace; elsewhere it must be."""
    if machine.version >= since:
        return "--engine=bpf"
    record_property("outcome", "ptrace")
    return ""


def quiet(machine, script):
    """What a script prints. It must succeed, and report no loss."""
    result = machine.run(script)
    assert result.returncode == 0 and not re.search("lost|skipped|missing", result.stderr), result.stderr
    return result.stdout


def assert_every_seek(text, rounds, threads=THREADS):
    seeks = collections.defaultdict(list)
    for tid, offset, result in SEEK.findall(text):
        seeks[tid].append((offset, result))
    assert list(seeks.values()) == [[(str(n), str(n)) for n in range(1, rounds + 1)]] * threads


def assert_honest_seeks(machine, result, rounds, threads):
    """Where the kernel can skip probes: no line is wrong or doubled, and whatever is missing is admitted."""
    seeks = SEEK.findall(result.stdout)
    assert result.returncode == 0 and "--buffer-size" not in result.stderr, result.stderr
    assert [seek for seek in seeks if seek[2] not in (seek[1], "? <unavailable>")] == []
    assert "<detached" not in result.stdout
    assert len(set(seeks)) == len(seeks)
    admitted = sum(map(int, re.findall(r"ktrace: (?:lost|the kernel skipped a probe up to) (\d+)", result.stderr)))
    assert threads * rounds - sum(offset == value for _, offset, value in seeks) <= admitted
    if machine.version < (7, 0):
        assert_every_seek(result.stdout, rounds, threads)


def stacks(machine, arguments):
    found = records(quiet(machine, f"ktrace stacks --json {arguments}"))
    assert found[-1]["lost"] == 0 and "skipped" not in {record["type"] for record in found}
    return [record for record in found if record["type"] == "stack"]


def hits(found, half, name):
    return sum(stack["count"] for stack in found if name in [frame["name"] for frame in stack[half]])


def test_exit(contended):
    found = records(quiet(contended, f"ktrace exit --json -- contention fork {THREADS} 5"))
    children = [row for row in found if row["type"] == "exit" and row["code"] == 7]
    assert len({row["pid"] for row in children}) == len(children) == THREADS * 5
    assert {tuple(row["argv"]) for row in children} == {("contention", "fork", str(THREADS), "5")}
    assert [record["type"] for record in found] == ["start", *["exit"] * (THREADS * 5 + 1), "end"]


def test_bio(contended):
    *text, before, after = quiet(contended, f"""
        mkfs.ext4 -qF -b 4096 -O ^has_journal -E lazy_itable_init=0 /dev/vda 16M; mkdir m; mount /dev/vda m
        dd if=/dev/zero of=m/db bs=1M count=6 conv=fsync status=none
        read -r before _ </sys/block/vda/stat
        ktrace bio --json -- contention read {THREADS} 40 m/db
        read -r after _ </sys/block/vda/stat
        umount m; echo $before; echo $after""").splitlines()
    rows = records("\n".join(text), "bio")
    assert len({row["sector"] for row in rows}) == len(rows) == THREADS * 40 == int(after) - int(before)
    assert {(row["comm"], row["op"], row["bytes"], row["file"][-5:]) for row in rows} == {
        ("contention", "read", 4096, "/m/db")}


def test_stacks_on_a_kernel_function(contended):
    function = contended.call_prefix + "lseek"
    found = stacks(contended, f"-K {function} -- contention lseek {THREADS} 500")
    assert [(stack["kernel"][0]["name"], stack["count"]) for stack in found] == [(function, THREADS * 500)]


def test_stacks_by_fentry(contended, record_property):
    """While a run of this kind is preempted, the kernel skips it. 5.10 runs it, but may then refuse the stack."""
    function = contended.call_prefix + "lseek"
    if contended.processor == "arm64" and contended.version < (6, 4):
        result = contended.run(f"ktrace stacks -K --attach=fentry {function} -- true")
        assert result.returncode == 1 and "refuses fentry" in result.stderr
        record_property("outcome", "refused")
        return
    found = records(contended.output(
        f"ktrace stacks --json -K --attach=fentry {function} -- contention lseek {THREADS} 200"))
    counted = [record for record in found if record["type"] in ("stack", "skipped")]
    assert sum(record["count"] for record in counted) == THREADS * 200
    assert [stack["kernel"][0]["name"] for stack in counted if stack["type"] == "stack" and not stack["truncated"]] == [
        function]


def test_stacks_on_a_tracepoint(contended):
    found = stacks(contended, f"-K t:filelock:flock_lock_inode -- contention flock {THREADS} 500")
    assert hits(found, "kernel", "locks_lock_inode_wait") == THREADS * 500
    assert {stack["kernel"][0]["name"] for stack in found} == {"flock_lock_inode"}


def test_stacks_on_a_system_call(contended):
    [stack] = stacks(contended, f"-K t:syscalls:sys_exit_lseek -- contention lseek {THREADS} 500")
    assert (stack["count"], stack["kernel"][-1]["name"]) == (THREADS * 500, contended.call_entry)
    assert stack["kernel"][0]["name"] != stack["kernel"][1]["name"]


def test_stacks_on_a_user_function(contended, record_property):
    command = f"-U c:malloc -- contention malloc {2 * THREADS} 200"
    if contended.version < (6, 1):
        result = contended.run(f"ktrace stacks {command}")
        assert result.returncode == 1 and "Linux 6.1" in result.stderr
        record_property("outcome", "refused")
        return
    named = [([frame["name"] for frame in stack["user"]], stack["count"]) for stack in stacks(contended, command)]
    assert [(names[:3], count) for names, count in named if "work" in names] == [
        (["malloc", "work", "start_thread"], 2 * THREADS * 200)]


def test_stacks_by_sampling(contended):
    found = stacks(contended, f"--sample 499 -- contention flock {THREADS} 1000")
    assert hits(found, "kernel", "locks_lock_inode_wait")
    if contended.version >= (6, 1):
        locking = [stack for stack in found if hits([stack], "kernel", "locks_lock_inode_wait")]
        callers = {tuple(frame["name"] for frame in stack["user"][:2]) for stack in locking}
        assert callers - {("_exit", "__run_exit_handlers"), ()} == {("flock", "work")}


def test_syscalls(contended, record_property):
    how = engine(contended, record_property)
    rounds = 500 if how else 50
    assert_every_seek(quiet(contended, f"{SYSCALLS} {how} -o log contention lseek {THREADS} {rounds}; cat log"), rounds)


def test_syscalls_with_stacks(contended, record_property):
    how = engine(contended, record_property, since=(6, 1))
    text = quiet(contended, f"{SYSCALLS} {how} -k -e lseek -o log contention lseek {THREADS} 50; cat log")
    assert_every_seek(text, 50)
    assert len(re.findall(r"lseek.*\n > .*lseek.*\n > .*\(work\+.*\n > .*start_thread", text)) == THREADS * 50


def test_syscalls_with_signals(contended, record_property):
    how = engine(contended, record_property)
    text = quiet(contended, f"{SYSCALLS} {how} -e tkill,rt_sigreturn -o log contention signal {THREADS} 40; cat log")
    steps = collections.defaultdict(list)
    for tid, step in re.findall(r"^(\d+) +(tkill.*= 0|--- SIGUSR1|rt_sigreturn)", text, re.M):
        steps[tid].append(step[:3])
    assert list(steps.values()) == [["tki", "---", "rt_"] * 40] * THREADS


def test_syscalls_with_a_stalled_reader(contended, record_property):
    how = engine(contended, record_property)
    rounds, small = (500, "--buffer-size=128K") if how else (100, "")
    assert_every_seek(quiet(contended, f"""
        {SYSCALLS} {how} {small} -e lseek -o '|head -c 1 >log; sleep 1; cat >>log' contention lseek {THREADS} {rounds}
        cat log"""), rounds)


def test_syscalls_ended_by_a_signal(contended, record_property):
    """The reader never reads. The program is held until SIGTERM, and then runs to its end."""
    how = engine(contended, record_property)
    quiet(contended, f"""
        mkfifo pipe; sleep 100 <pipe & reader=$!
        ktrace syscalls -f {how and how + " --buffer-size=128K"} \\
            sh -c 'contention lseek {THREADS} 700; : >done' 2>pipe & tracer=$!
        until pid=$(pidof contention) && grep -qs '^State:.t' /proc/$pid/task/*/status; do sleep 0.1; done
        kill $tracer; wait $tracer; until [ -e done ]; do sleep 0.1; done; kill $reader""")


def test_syscalls_attached_to_busy_threads(contended, record_property):
    """Tracing begins wherever in a call each thread happens to be, and that is no loss."""
    how = engine(contended, record_property)
    text = quiet(contended, f"""
        nice -n 19 contention lseek 4 2000000000 & pid=$!
        until [ $(ls /proc/$pid/task | wc -l) -gt 4 ]; do sleep 0.1; done
        for i in 1 2; do {SYSCALLS} {how and how + " --on-overflow=wait"} \\
            --duration 0.2 -e lseek -p $pid -o log || exit; done
        kill $pid; cat log""")
    seeks = collections.defaultdict(list)
    for tid, offset, result in SEEK.findall(text):
        assert result == offset
        seeks[tid].append(int(offset))
    assert seeks and all(got == list(range(got[0], got[-1] + 1)) for got in seeks.values())


def test_syscalls_with_ignored_signals(contended, record_property):
    """While its main thread is held, the kernel wakes another for each signal that the program ignores."""
    # ptrace can restart only the threads that it traces.
    how = "--engine=bpf --buffer-size=128K" if engine(contended, record_property) else "-f"
    assert quiet(contended, f"""
        mkfifo pipe input output; sleep 100 <pipe & reader=$!
        ktrace syscalls {how} bystanders epoll_wait <input >output 2>pipe & tracer=$!
        exec 3>input 4<output; read pid <&4 || exit
        until grep -q '^State:.t' /proc/$pid/status; do sleep 0.05; done
        for i in $(seq 20); do sleep 0.01; kill -WINCH $pid; done
        kill $tracer; wait $tracer; exec 3>&-; cat <&4; kill $reader""") == "undisturbed\n"


def test_syscalls_beside_other_bpf_tools(contended, record_property):
    """While a map's reader is preempted the kernel skips programs. Calls may then be lost, but never silently."""
    how = engine(contended, record_property)
    rounds = 150 if how else 30
    result = contended.run(f"""
        contention maps 1 1 & reader=$!
        {SYSCALLS} {how} -e lseek -o log contention lseek {THREADS} {rounds}; status=$?
        kill $reader; cat log; exit $status""")
    assert_honest_seeks(contended, result, rounds, THREADS)


def test_syscalls_beside_a_user_of_task_storage(contended, record_property):
    """Before 7.0 nobody gets task storage on a CPU where one of its users is preempted, as is a task that frees one."""
    how = engine(contended, record_property)
    if not how:
        pytest.skip("this kernel has no task storage")
    result = contended.run(f"""
        contention storage 1 1 & user=$!
        {SYSCALLS} {how} -e lseek -o log contention lseek {THREADS} 150; status=$?
        kill $user && cat log && exit $status""")
    assert_honest_seeks(contended, result, 150, THREADS)


def without_tracefs(machine, arguments):
    """From 7.0 that leaves only the relays, and many threads can hold them all."""
    return machine.run(f"""
        sysctl -q kernel.perf_event_paranoid=2
        unshare --mount sh -ec 'umount -R /sys/kernel/tracing /sys/kernel/debug
            setpriv --bounding-set=-sys_admin {SYSCALLS} -o log {arguments}' && cat log""")


def test_syscalls_without_tracefs(contended, record_property):
    how = engine(contended, record_property)
    rounds = 100 if how else 10
    result = without_tracefs(contended, f"{how} -e lseek contention lseek 96 {rounds}")
    assert_honest_seeks(contended, result, rounds, 96)
    if contended.version < (7, 0):
        return
    text = without_tracefs(contended, f"{how} -e access,faccessat contention access 200 100").stdout
    assert set(re.findall(r'access(?:at)?\([^"]*"(.)", F_OK\) += (-?\d)', text)) == {("/", "0"), ("x", "-1")}
    assert_every_seek(without_tracefs(contended, "-e lseek contention lseek 96 5").stdout, 5, 96)


def test_bt(contended):
    text, _, truth = quiet(contended, """
        sleep 100 & sleeper=$!; nice -n 19 contention flock 1 100000000 & busy=$!
        until grep -q nanosleep /proc/$sleeper/stack && [ $(ls /proc/$busy/task | wc -l) = 3 ]; do sleep 0.1; done
        ktrace bt --json $sleeper $(ls /proc/$busy/task) && echo TRUTH && cat /proc/$sleeper/stack; status=$?
        kill $sleeper $busy; exit $status""").partition("TRUTH")
    traces = records(text, "backtrace")
    assert sorted(trace["comm"] for trace in traces) == ["contention"] * 3 + ["sleep"]
    # One that is caught in user mode has only its registers.
    assert any(trace["state"] == "R" and (trace["frames"] or trace["user_regs"]) for trace in traces)
    assert_equals_proc(next(trace for trace in traces if trace["comm"] == "sleep"), proc_stack(truth))


def test_a_real_time_program(contended):
    """It starts all its threads, and allocates for each, before any of the kernel's threads has the CPU."""
    if contended.version < (6, 1):
        pytest.skip("no table grows on this kernel")
    work = "-- taskset 1 chrt -f 50 contention lseek 100 1"
    assert_every_seek(quiet(contended, f"{SYSCALLS} --engine=bpf -e lseek -o /dev/stdout {work}"), 1, 100)
    assert len({stack["tid"] for stack in stacks(contended, f"--off-cpu --per-thread -K {work}")}) >= 100
    assert hits(stacks(contended, f"--leaks {work}"), "user", "pthread_create") > 0
    ends = records(quiet(contended, f"ktrace exit --json --threaded --last 16 {work}"), "exit")
    assert sum(call["name"] == "lseek" for end in ends for call in end["last_calls"]) == 100
