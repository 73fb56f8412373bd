"""--timeline, as Perfetto reads it. Expected values come from strace, wait() and the programs' own sleeps."""
import os
import re
import signal

import pytest

from harness import KTRACE, ktrace, records, run
from harness.perfetto import slices
from harness.strace import ENGINES, background, mask, scenes, syscalls, tracer

MS = 1_000_000
JOB = ["sh", "-c", "cd /none; sleep 0.2; exec cat /dev/null"]


def calls(timeline, argument="ret"):
    return [each for each in slices(timeline.read_bytes(), argument) if each.category == "syscall"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("output", [[], ["--json"], ["-ff"], ["-c"], ["--failures"], ["-c", "--json"]], ids=" ".join)
def test_each_call_is_a_slice_on_its_threads_track(bpf, engine, output, tmp_path):
    assert run("strace", "-ff", "-o", tmp_path / "strace", *JOB).returncode == 0
    expected = [re.findall(r"^(\w+)\(", path.read_text(), re.M) for path in tmp_path.glob("strace.*")]
    result = syscalls(engine, "-f", *output, "-o", tmp_path / "out", "--timeline", tmp_path / "t", *JOB)
    assert result.returncode == 0, result.stderr

    found = calls(tmp_path / "t", "errno")
    assert sorted([each.name for each in found if each.tid == tid] for tid in {each.tid for each in found}) == \
        sorted(expected)
    assert {(each.depth, each.pid == each.tid, each.process, each.thread) for each in found} == \
        {(0, True, "cat", "cat"), (0, True, "sleep", "sleep")}
    [chdir], [sleep] = ([each for each in found if each.name == name] for name in ("chdir", "clock_nanosleep"))
    assert chdir.argument == "ENOENT" and sleep.duration >= 200 * MS
    assert chdir.start < sleep.start and sleep.start + sleep.duration < found[-1].start


@pytest.mark.parametrize("engine", ENGINES)
def test_the_output_stays_as_it_is(bpf, engine, tmp_path):
    job = ["-k", "-y", "-e", "openat,kill", "sh", "-c", "trap : USR1; kill -USR1 $$ </dev/null"]
    plain, both = syscalls(engine, *job), syscalls(engine, "--timeline", tmp_path / "t", *job)
    assert [re.sub(r"kill\(\d+", "", line) for line in mask(both.stderr)] == \
        [re.sub(r"kill\(\d+", "", line) for line in mask(plain.stderr)]
    found = slices((tmp_path / "t").read_bytes(), "stack[0].name")
    assert [(each.category, each.name, each.duration > 0, each.argument) for each in found[-3:]] == \
        [("syscall", "kill", True, "kill"), ("signal", "SIGUSR1", False, "kill"), ("exit", "exit", False, "")]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_exec_in_a_thread_overlaps_nothing(bpf, engine, tmp_path):
    syscalls(engine, "-f", "--timeline", tmp_path / "t", scenes(), "exec-in-thread")
    found = calls(tmp_path / "t")
    assert {each.depth for each in found} == {0}
    assert [each.tid for each in found if each.name == "execve"] == [found[0].pid] * 2


@pytest.mark.parametrize("engine", ENGINES)
def test_a_call_that_never_returns_lasts_until_the_end(bpf, engine, tmp_path):
    result = syscalls(engine, "--json", "--duration", "1.5", "-e", "clock_nanosleep", "--timeline", tmp_path / "t",
                      "sleep", "2.5")
    [sleep] = slices((tmp_path / "t").read_bytes(), "status")
    assert result.returncode == 0 and sleep.argument == "detached" and sleep.duration > 0


def test_a_process_is_a_slice_from_its_birth_to_its_exit(bpf, tmp_path):
    odd = tmp_path / 'a"b\\c\x1b'
    odd.symlink_to("/bin/false")
    result = ktrace("exit", "--timeline", tmp_path / "t", "--", "sh", "-c", 'sleep 0.2; "$0"; kill -USR1 $$', odd)
    assert result.returncode == 128 + signal.SIGUSR1 and result.stdout.endswith("signal 10 (USR1)\n")
    shell, sleep, false = slices((tmp_path / "t").read_bytes(), "code")
    assert [(each.name, each.argument) for each in (sleep, false)] == [("sleep", "0"), (odd.name, "1")]
    assert sleep.duration >= 200 * MS and sleep.start + sleep.duration < false.start
    assert shell.start < sleep.start and false.start + false.duration < shell.start + shell.duration


def test_a_loss_is_marked(bpf, tmp_path):
    """The program stops ktrace, its parent, and makes more calls than the buffer holds."""
    job = "kill -STOP $PPID; dd if=/dev/zero of=/dev/null bs=1 count=20000 status=none; kill -CONT $PPID"
    result = syscalls("bpf", "-f", "--json", "--on-overflow=drop", "--buffer-size=64K", "--timeline", tmp_path / "t",
                      "sh", "-c", job)
    found = slices((tmp_path / "t").read_bytes(), "count")
    [end] = records(result.stderr, "end")
    assert sum(int(each.argument) for each in found if each.category == "lost") == end["lost"] > 0


def test_memory_does_not_grow_with_the_events(tmp_path):
    def peak(count):
        result = run("/usr/bin/time", "-f%M", *tracer("ptrace"), "-o/dev/null", "--timeline", tmp_path / "t",
                     "dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}", "status=none")
        return int(result.stderr) << 10

    few, many = peak(100), peak(20000)
    assert (tmp_path / "t").stat().st_size > 8 << 20 and many - few < 1 << 20


@pytest.mark.parametrize("options, status, message", [
    ("--timeline t -o t", 2, "the timeline and the output would both go to t"),
    ("--timeline - -o -", 2, "the timeline and the output would both go to /dev/stdout"),
    ("--timeline kept", 2, "would overwrite kept, which the program is given"),
    ("--timeline none/t", 1, "none/t"),
    ("--timeline /dev/full", 1, "cannot write to /dev/full: No space left on device"),
])
@pytest.mark.parametrize("command", ["exit", "syscalls"])
def test_refusals(bpf, command, options, status, message, tmp_path):
    (tmp_path / "kept").write_text("kept")
    result = run(KTRACE, command, *options.split(), "--", "true", "kept", cwd=tmp_path)
    assert result.returncode == status and message in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "kept")]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_timeline_that_fails_ends_the_trace(bpf, engine):
    with background("sleep", "600") as sleeper:
        result = syscalls(engine, "-c", "-p", sleeper.pid, "--timeline", "/dev/full")
    assert result.returncode == 1 and result.stderr.count("cannot write to /dev/full") == 1


def test_a_stalled_reader_of_the_timeline_is_named(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with open(fifo, "r+b", 0):
        result = syscalls("ptrace", "--duration", "1", "-o/dev/null", "--timeline", fifo,
                          "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=100000", "status=none")
    assert result.returncode == 1 and result.stderr.count("has stalled") == 1
    assert f"{fifo} is incomplete" in result.stderr


def test_a_refused_start_leaves_the_file_alone(bpf, tmp_path):
    (tmp_path / "t").write_text("kept")
    assert ktrace("exit", "-o", "/dev/full", "--timeline", tmp_path / "t", "--", "true").returncode == 1
    assert (tmp_path / "t").read_text() == "kept"
