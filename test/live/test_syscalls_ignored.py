"""Under ptrace the kernel wakes a task even for a signal that it ignores. Untraced, no wait would notice."""
import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import program, wait_for
from harness.strace import IGNORED, background, status_field, tracer


@contextlib.contextmanager
def traced(options, *arguments, flags=(), **popen):
    with background(*tracer("ptrace"), "-f", *options, program("bystanders.c", "-pthread", *flags), *arguments,
                    **popen) as process:
        yield process, int(process.stdout.readline())


def pester_until(pid, done):
    for number in range(4000):
        if done(number):
            return
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, IGNORED[number % len(IGNORED)])
        time.sleep(0.005)
    pytest.fail("the wait never timed out")


@pytest.mark.parametrize("flags", [[], ["-m32"]])
@pytest.mark.parametrize("kind, options", [
    ("epoll_wait", []), ("sigtimedwait", []), ("epoll_wait", ["--seccomp-bpf", "-e", "chdir"]),
    ("epoll_wait", ["--seccomp-bpf", "-e", "epoll_wait"]), ("io_uring_enter", []),
    ("epoll_wait", ["--inject=epoll_wait:delay_exit=1ms:when=2+"]),
])
def test_a_wait_times_out_amid_ignored_signals(kind, options, flags):
    with traced(["-o", "/dev/null", *options], kind, "once", flags=flags) as (process, pid):
        pester_until(pid, lambda _: process.poll() is not None)
        assert process.stdout.read() == "undisturbed\n"


def test_a_socket_with_a_timeout_goes_on_waiting():
    with traced(["-o", "/dev/null"], "recv") as (process, pid):
        pester_until(pid, lambda sent: sent == 40)
        assert process.communicate()[0] == "undisturbed\n"


def test_leaving_from_behind_a_stalled_reader_fails_no_wait():
    with traced([], "epoll_wait", stderr=subprocess.PIPE) as (process, pid):
        wait_for(lambda: "pipe_write" in Path(f"/proc/{process.pid}/wchan").read_text(), "the reader to stall")
        pester_until(pid, lambda sent: sent == 4)
        process.terminate()
        wait_for(lambda: status_field(pid, "State") != "t", "the program to be let go")
        assert process.communicate()[0] == "undisturbed\n"


def test_a_signal_with_a_handler_still_fails_a_wait(tmp_path):
    with traced(["-o", tmp_path / "log", "-e", "epoll_wait"], "epoll_wait") as (process, pid):
        pester_until(pid, lambda _: (tmp_path / "log").read_text().count("ERESTARTNOHAND") > 1)
        waiter, = set(map(int, os.listdir(f"/proc/{pid}/task"))) - {pid}
        wait_for(lambda: status_field(waiter, "State") == "S", "the wait to go on")
        assert ctypes.CDLL(None).tgkill(pid, waiter, signal.SIGUSR1) == 0
        assert "Interrupted system call" in process.stdout.readline()


@pytest.mark.parametrize("options", [[], ["--seccomp-bpf", "-e", "chdir"], ["--seccomp-bpf", "-e", "epoll_wait"]])
def test_a_stop_still_fails_a_wait(options):
    """As it does untraced: see signal(7)."""
    script = "import ctypes, os; c = ctypes.CDLL(None); e = c.epoll_create1(0); print(os.getpid(), flush=True)\n" \
             "print(c.epoll_wait(e, ctypes.create_string_buffer(16), 1, 20000))"
    with background(*tracer("ptrace"), "-fo", "/dev/null", *options, sys.executable, "-c", script) as process:
        pid = int(process.stdout.readline())
        wait_for(lambda: Path(f"/proc/{pid}/syscall").read_text().startswith("232 "), "epoll_wait")
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: status_field(pid, "State") == "t" and not int(status_field(pid, "ShdPnd"), 16), "the stop")
        os.kill(pid, signal.SIGCONT)
        assert process.communicate()[0] == "-1\n"
