"""exit, on programs of our own. wait() is the oracle."""
import contextlib
import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import KTRACE, Tracer, borrow_fd, ktrace, program, records, run, wait_for
from harness.causes import RESENT, SURVIVED, assert_first_cause, assert_own_doing, catcher

pytestmark = pytest.mark.usefixtures("bpf")


def endings():
    return program("endings.c", "-pthread")


def traced(*argv, options=(), **more):
    result = ktrace("exit", "--json", *options, "--", *argv, **more)
    return result, records(result.stdout, "exit")


def no_core():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def as_returncode(row):
    return row["code"] if row["signal"] is None else -signal.Signals[row["signal"]]


@pytest.mark.parametrize("mode", ["late-exit", "late-fault", "worker-fault", "worker-exec", "raw-exit"])
def test_one_row_at_the_real_end_with_the_status_of_wait(mode, tmp_path):
    expected = run(endings(), mode, cwd=tmp_path).returncode
    result, rows = traced(endings(), mode, cwd=tmp_path)
    assert [as_returncode(row) for row in rows] == [expected]
    assert rows[0]["age"] >= 0.2
    assert result.returncode == (expected if expected >= 0 else 128 - expected)


def test_a_fault_names_its_thread_and_the_core_dump(tmp_path):
    def allow_core():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

    child = subprocess.Popen([endings(), "worker-fault"], cwd=tmp_path, preexec_fn=allow_core)
    dumped = os.WCOREDUMP(os.waitpid(child.pid, 0)[1])
    _, [row] = traced(endings(), "worker-fault", cwd=tmp_path, preexec_fn=allow_core)
    assert (row["cause"], row["core"], row["fault"]["addr"]) == ("fault", dumped, "0x0")
    assert row["fault"]["tid"] != row["pid"]


@pytest.mark.parametrize("mode, name, status", [("cut-name", r"приложе\xd0", "code 3"),
                                                ("newline", r"two\nlines", "code 4")])
def test_odd_names_stay_on_one_row(mode, name, status):
    _, row = ktrace("exit", "--", endings(), mode).stdout.splitlines()
    assert row.startswith(name + " ") and row.endswith(status)


def test_json_gives_back_the_bytes_of_a_name():
    _, [row] = traced(endings(), "cut-name")
    assert row["comm"].encode(errors="surrogateescape") == "приложение".encode()[:15]


def test_signals_have_names():
    assert ktrace("exit", "--", endings(), "realtime").stdout.endswith("signal 36 (RTMIN+2)\n")
    assert ktrace("exit", "--", "sh", "-c", "kill -USR1 $$").stdout.endswith("signal 10 (USR1)\n")


def test_the_sender_and_the_arguments_of_an_older_process(tmp_path):
    with subprocess.Popen(["sleep", "100"]) as child, Tracer(tmp_path, "exit", "--json", "-p", child.pid) as tracer:
        child.kill()
        [row] = records(tracer.wait(), "exit")  # it is a zombie still
    assert (row["pid"], row["ppid"], row["uid"]) == (child.pid, os.getpid(), os.getuid())
    assert (row["cause"], row["sender"]["pid"], row["argv"]) == ("signal", os.getpid(), ["sleep", "100"])


@pytest.mark.parametrize("mode", RESENT)
def test_a_caught_signal_keeps_its_first_cause(mode):
    result, rows = traced(catcher(), *mode.split(), preexec_fn=no_core)
    assert_first_cause(mode, rows[-1], result.stderr)


@pytest.mark.parametrize("mode", SURVIVED)
def test_a_fault_that_was_survived_is_not_blamed(mode):
    _, rows = traced(catcher(), *mode.split(), preexec_fn=no_core)
    assert len(rows) == (2 if "term" in mode else 1)  # a child sends the SIGTERM
    assert_own_doing(rows[-1])


def test_pythons_faulthandler_and_keyboard_interrupt():
    _, [row] = traced(sys.executable, "-X", "faulthandler", "-c", "import ctypes; ctypes.c_int.from_address(64).value",
                      preexec_fn=no_core)
    assert (row["cause"], row["caught"], row["fault"]["addr"]) == ("fault", "SIGSEGV", "0x40")
    text = ktrace("exit", "-l", "--", "env", "--default-signal=INT", sys.executable, "-c",
                  "import os; os.posix_spawn('/bin/kill', ['kill', '-INT', str(os.getpid())], {}); os.wait()").stdout
    assert re.search(r"signal 2 \(INT\), after catching INT, sent by kill \[\d+\]   \S*python", text)


def test_a_broken_pipe_is_not_sent_by_its_victim():
    _, rows = traced("env", "--default-signal=PIPE", "sh", "-c", "yes | true", options=["-x"])
    assert [(row["comm"], row["signal"], row["sender"]) for row in rows] == [("yes", "SIGPIPE", None)]


def test_long_rows():
    text = ktrace("exit", "-l", "--", "sh", "-c", "kill -9 $$", "x").stdout
    assert re.search(r"signal 9 \(KILL\), sent by sh \[\d+\]   +sh -c 'kill -9 \$\$' x\n", text)


def test_the_columns():
    before = time.time()
    header, row = ktrace("exit", "-t", "--utc", "--label", "EXIT", "--", "sh", "-c", "exit 5",
                         env={**os.environ, "TZ": "EST5"}).stdout.splitlines()
    assert header == "TIME-UTC     LABEL PCOMM            PID     PPID    TID     AGE(s)  EXIT_CODE"
    clock, _, _, pid, ppid, tid, age, *_ = row.split()
    assert row == "%s EXIT  %-16s %-7d %-7d %-7d %-7.2f code 5" % (clock, "sh", int(pid), int(ppid), int(tid),
                                                                   float(age))
    assert clock[:8] in {time.strftime("%T", time.gmtime(t)) for t in range(int(before), int(time.time()) + 1)}
    assert ktrace("exit", "-t", "--", "true", env={**os.environ, "TZ": "EST5"}).stdout.startswith("TIME-EST ")


def test_failed_only_and_descendants():
    _, rows = traced("sh", "-c", "/bin/true; /bin/false; sh -c '(exit 4); exit 0'", options=["-x"])
    assert [row["code"] for row in rows] == [1, 4]


def test_a_row_for_each_thread():
    _, rows = traced(endings(), "raw-exit", options=["-T"])
    assert [(row["tid"] == row["pid"], row["code"]) for row in rows] == [(True, 9), (False, 0)]


def test_inside_a_pid_namespace():
    script = f'sleep 100 & echo $! >&2; {KTRACE} exit --json -p $! | {{ read -r line; kill $!; cat; }}'
    result = run("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script)
    if "unshare" in result.stderr:
        pytest.skip(result.stderr)
    [row] = records(result.stdout, "exit")
    assert (row["pid"], row["ppid"], row["signal"]) == (int(result.stderr.split()[0]), 1, "SIGTERM")


def test_a_storm_is_whole_and_in_order():
    result, rows = traced("sh", "-c", f"{endings()} storm 2000 & {endings()} storm 2000; wait", options=["-x"])
    assert len(rows) == 4000
    assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)
    assert records(result.stdout, "end")[0]["lost"] == 0


def test_loss_is_counted_exactly():
    script = f"kill -STOP $PPID; {endings()} storm 1000; kill -CONT $PPID"
    result, rows = traced("sh", "-c", script, options=["-x", "--buffer-size", "4K"])
    lost = sum(record["count"] for record in records(result.stdout, "lost"))
    assert lost > 0 and len(rows) + lost == 1000
    assert [(end["events"], end["lost"]) for end in records(result.stdout, "end")] == [(len(rows), lost)]
    text = ktrace("exit", "-x", "--buffer-size", "4K", "--", "sh", "-c", script)
    assert f"{1001 - len(text.stdout.splitlines())} of 1000 events were lost" in text.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_drains_and_leaves_the_program_running(how, tmp_path):
    pid = tmp_path / "pid"
    with Tracer(tmp_path, "exit", "--json", "--", "sh", "-c",
                f"{endings()} storm 50; echo $$ >{pid}; exec sleep 100",
                prefix=["env", "--default-signal=HUP"]) as tracer:  # the tests may run under nohup
        wait_for(lambda: pid.exists() and pid.read_text(), "the program")
        tracer.process.send_signal(how)
        text = tracer.wait(128 + how)
    os.kill(int(pid.read_text()), signal.SIGKILL)  # it was left running
    assert [record["type"] for record in records(text)] == ["start"] + ["exit"] * 51 + ["end"]


def test_an_end_counts_once_while_another_process_shares_its_pidfd(tmp_path):
    """As a helper does that ktrace has forked, until it gets to close what it inherited."""
    with subprocess.Popen(["sleep", "100"]) as first, subprocess.Popen(["sleep", "100"]) as second, \
            Tracer(tmp_path, "exit", "-p", f"{first.pid},{second.pid}") as tracer, contextlib.ExitStack() as stack:
        stack.callback(second.kill)
        for fd in Path(f"/proc/{tracer.process.pid}/fd").iterdir():
            if "pidfd" in os.readlink(fd):
                stack.callback(os.close, borrow_fd(tracer.process.pid, int(fd.name)))
        first.kill()
        wait_for(lambda: f" {first.pid} " in tracer.text(), "the row")
        second.kill()
        assert f" {second.pid} " in tracer.wait()


def test_a_row_arrives_while_tracing_goes_on(tmp_path):
    with subprocess.Popen(["sleep", "100"]) as first, subprocess.Popen(["sleep", "100"]) as second:
        with Tracer(tmp_path, "exit", "-p", f"{first.pid},{second.pid}") as tracer:
            first.kill()
            wait_for(lambda: f" {first.pid} " in tracer.text(), "the row")
            assert tracer.process.poll() is None
            second.kill()
            assert len(tracer.wait().splitlines()) == 3
