"""`syscalls --min` and `--last`. The oracles are the times that a program asks to sleep for, and strace."""
import os
import re
import signal
import sys
import time

import pytest

from harness import ktrace, records, run, wait_for
from harness.deaths import deaths
from harness.strace import background, mask, status_field, syscalls, tracer, wait_for_text

pytestmark = pytest.mark.usefixtures("bpf")
both_engines = pytest.mark.parametrize("engine", ["bpf", "ptrace"])

NAPS = """
import os, select, signal
def nap(reader, ms):
    poll = select.poll(); poll.register(reader); poll.poll(ms)
signal.signal(signal.SIGUSR2, lambda *_: None)
reader, writer = os.pipe()
for ms in (0, 1, 450, 1, 0, 600):
    nap(reader, ms); os.kill(os.getpid(), signal.SIGUSR2)
"""


@both_engines
def test_min_shows_the_slow_calls_and_nothing_else(engine):
    text = syscalls(engine, "--min", "400ms", "-y", "-k", "--json", sys.executable, "-c", NAPS).stderr
    assert {record["type"] for record in records(text)} <= {"start", "unfinished", "syscall", "end"}
    calls = records(text, "syscall")
    assert [(call["name"], call["args"]["timeout"]) for call in calls] == [("poll", 450), ("poll", 600)]
    for call in calls:
        assert call["duration_ns"] >= call["args"]["timeout"] * 10**6 and "pipe:[" in str(call["args"])
        assert "nap" in [frame["name"] for frame in call["stack"]]


@both_engines
def test_min_counts_only_the_slow_calls(engine):
    rows = records(syscalls(engine, "--min", "400ms", "-cw", "--json", sys.executable, "-c", NAPS).stderr, "summary")
    assert {row["name"]: row["calls"] for row in rows if row["name"] != "total"} == {"poll": 2}


def test_min_is_applied_in_the_kernel(tmp_path):
    """With the reader stopped, the smallest buffer would overflow."""
    script = "kill -STOP $PPID; dd if=/dev/zero of=/dev/null bs=1 count=50000; kill -CONT $PPID"
    ktrace("syscalls", "-f", "--min", "1m", "--json", "--on-overflow=drop", "--buffer-size", "64K",
           "-o", tmp_path / "out", "sh", "-c", script)
    [end] = records((tmp_path / "out").read_text(), "end")
    assert (end["events"], end["lost"]) == (0, 0)


@both_engines
@pytest.mark.parametrize("attached", [False, True])
def test_min_shows_a_call_while_it_hangs(engine, attached, tmp_path):
    out = tmp_path / "out"
    options = [*tracer(engine), "--min", "300ms", "-e", "read", "-o", out]
    with background(*([] if attached else options), "head", "-c1") as head:
        wait_for(lambda: not attached or status_field(head.pid, "State") == "S", "head to read")
        with background(*([*options, "-p", head.pid] if attached else ["true"])) as other:
            wait_for_text(out, "read(0,  <unfinished ...>\n")
            head.communicate("x")
            other.wait()
    assert re.fullmatch(r'read\(0,  <unfinished ...>\n<... read resumed>"x", 1\) += 1 <\d+\.\d{6}>\n', out.read_text())


def test_a_call_that_returned_while_ptrace_was_held_up_does_not_hang(tmp_path):
    out = tmp_path / "out"
    with background(*tracer("ptrace"), "--json", "-e", "read", "-o", out, "head", "-c1") as traced:
        def head_is(state):
            return run("pgrep", "-x", "-r", state, "-P", traced.pid, "head").stdout

        wait_for(lambda: head_is("S"), "head to read")
        traced.send_signal(signal.SIGSTOP)
        wait_for(lambda: status_field(traced.pid, "State") == "T", "ktrace to stop")
        before = records(out.read_text(), "unfinished")
        os.write(traced.stdin.fileno(), b"x")
        wait_for(lambda: head_is("t"), "the read to return")
        time.sleep(1.1)
        traced.send_signal(signal.SIGCONT)
        assert traced.wait() == 0
    assert records(out.read_text(), "syscall")[-1]["args"]["buf"] == "x"
    assert records(out.read_text(), "unfinished") == before


@both_engines
@pytest.mark.parametrize("count", [1, 7, 100])
def test_last_is_the_end_of_straces_output(engine, count):
    argv = [deaths(), "exit", 300]
    assert mask(syscalls(engine, "--last", count, *argv).stderr) == mask(run("strace", *argv).stderr)[-count - 1:]


@both_engines
def test_last_prints_on_request_and_goes_on(engine, tmp_path):
    out = tmp_path / "out"
    with background(*tracer(engine), "--last", 2, "--json", "-e", "read,write", "-o", out, "cat") as cat:
        def echo(*words):
            for word in words:
                print(word, file=cat.stdin, flush=True)
                assert cat.stdout.readline() == word + "\n"

        def calls():
            return [(call["name"], call["args"]["buf"]) for call in records(out.read_text(), "syscall")]

        echo("one", "two")
        [pid] = run("pgrep", "-x", "-P", cat.pid, "cat").stdout.split()
        wait_for(lambda: status_field(pid, "State") == "S", "cat to read")
        assert calls() == []
        cat.send_signal(signal.SIGUSR1)
        wait_for_text(out, '"unfinished"')
        assert calls() == [("read", "two\n"), ("write", "two\n")]
        echo("three", "four")
        cat.stdin.close()
        assert cat.wait() == 0
    assert calls()[2:] == [("write", "four\n"), ("read", "")]


@both_engines
@pytest.mark.parametrize("ignored", [False, True])
def test_last_leaves_the_program_its_signals(engine, ignored):
    def prepare():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN if ignored else signal.SIG_DFL)

    argv = ["grep", "^Sig[BIC]", "/proc/self/status"]
    assert syscalls(engine, "--last", 1, *argv, preexec_fn=prepare).stdout == run(*argv, preexec_fn=prepare).stdout


def test_last_keeps_calls_from_the_ends_of_many_threads():
    script = """if True:
        import os, threading, time
        for _ in range(20):
            (thread := threading.Thread(target=time.sleep, args=(999,), daemon=True)).start()
            while not open(f"/proc/{thread.native_id}/syscall").read().startswith("230 "):
                time.sleep(0.001)
        for _ in range(5):
            os.getppid()
        os._exit(0)"""
    text = syscalls("bpf", "-f", "--last", 4, "--json", sys.executable, "-c", script).stderr
    assert [call["name"] for call in records(text, "syscall")] == ["getppid"] * 3 + ["exit_group"]


@pytest.mark.parametrize("options, word", [("--last 3 -c", "-c"), ("--last 3 -ff -o x", "-ff"), ("--last 0", "from 1"),
                                           ("--last 3 --timeline x", "--timeline"), ("--min 1 --failures", "-Z"),
                                           ("--min soon", "--min")])
def test_what_cannot_work_is_refused(options, word, tmp_path):
    result = ktrace("syscalls", *options.split(), "true", cwd=tmp_path)
    assert result.returncode == 2 and word in result.stderr
