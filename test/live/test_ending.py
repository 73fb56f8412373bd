"""How a trace ends, whatever its reader does, and what becomes of the traced program."""
import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import socket
import subprocess
import termios
import time
from pathlib import Path

import pytest

from harness import KTRACE, ktrace, program, run, wait_for

pytestmark = pytest.mark.usefixtures("bpf")

GIVEN_UP = re.compile(r"^ktrace: the reader has stalled, so the last (\d+) lines were not written", re.M)
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@contextlib.contextmanager
def running(*argv, **options):
    with subprocess.Popen([str(word) for word in argv], **{**PIPES, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def busy():
    """It prints its pid, makes calls until its input is closed, and then says that nothing disturbed it."""
    return [program("numbered.c", "-O1", "-pthread"), 1, 1, 0]


def is_writing(pid):
    return Path(f"/proc/{pid}/syscall").read_text().startswith("1 ")


def wait_for_stall(tracer, pid):
    wait_for(lambda: is_writing(tracer.pid) and "tracing stop" in Path(f"/proc/{pid}/status").read_text(), "the stall")


def runs_to_its_end(process):
    process.stdin.close()
    return select.select([process.stdout], [], [], 30)[0] and process.stdout.readline() == "undisturbed\n"


def small_pipe():
    ends = os.pipe()
    fcntl.fcntl(ends[1], fcntl.F_SETPIPE_SZ, 4096)
    return open(ends[0]), open(ends[1], "w")


@pytest.mark.parametrize("command", ["exit", "syscalls --engine=bpf -e none", "syscalls --engine=ptrace -e none"])
def test_a_signal_that_was_blocked_and_pending_at_the_start_ends_nothing(command):
    def leave_pending():
        for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM:
            signal.pthread_sigmask(signal.SIG_BLOCK, [number])
            os.kill(os.getpid(), number)

    result = ktrace(*command.split(), "--", "sh", "-c", "sleep 0.3; exit 7", preexec_fn=leave_pending)
    assert result.returncode == 7 and re.search("(code|exited with) 7", result.stdout + result.stderr)


@pytest.mark.parametrize("options", ["--engine=bpf", "--engine=ptrace", "-c", "-Y"])
def test_the_launched_process_is_reaped_when_it_ends(options):
    script = "for i in $(seq 500); do kill -0 $$ || exec echo gone; sleep 0.02; done & exit 7"
    result = ktrace("syscalls", "-f", options, "-o", "/dev/null", "sh", "-c", script)
    assert (result.returncode, result.stdout) == (7, "gone\n")


@pytest.mark.parametrize("engine", [["--engine=ptrace"], ["--on-overflow=wait", "--buffer-size=256K"]])
@pytest.mark.parametrize("attached, ending", [(False, []), (True, []), (False, ["--duration=2"]),
                                              (True, ["--duration=2"])])
def test_the_program_is_let_go_before_a_stalled_reader_is_given_up(engine, attached, ending):
    with contextlib.ExitStack() as stack:
        if attached:
            target = stack.enter_context(running(*busy()))
            pid = int(target.stdout.readline())
            tracer = stack.enter_context(running(KTRACE, "syscalls", *engine, *ending, "-p", pid))
        else:
            target = tracer = stack.enter_context(running(KTRACE, "syscalls", *engine, *ending, *busy()))
            pid = int(target.stdout.readline())
        wait_for_stall(tracer, pid)
        if not ending:
            tracer.terminate()
        assert runs_to_its_end(target)
        numbers = [int(n) for n in re.findall(r"^lseek\(1000, (\d+),", tracer.stderr.read(), re.M)]
        assert tracer.wait(30) == 0
    assert numbers == list(range(numbers[0], numbers[-1] + 1))


@pytest.mark.parametrize("engine, reader", [("bpf", "terminal"), ("ptrace", "terminal"), ("bpf", "socket"),
                                            ("ptrace", "fifo"), ("bpf", "command"), ("ptrace", "command")])
def test_a_second_signal_gives_up_any_reader(engine, reader, tmp_path):
    with contextlib.ExitStack() as stack:
        options, stderr = [], subprocess.PIPE
        if reader == "terminal":
            _, stderr = (stack.enter_context(open(end, "rb", 0)) for end in pty.openpty())
        elif reader == "socket":
            _, stderr = map(stack.enter_context, socket.socketpair())
        else:
            os.mkfifo(fifo := tmp_path / "fifo")
            stack.enter_context(open(fifo, "r+b", 0))
            options = ["-o", fifo if reader == "fifo" else f"|exec cat >{fifo} 2>&-"]
        tracer = stack.enter_context(
            running(KTRACE, "syscalls", f"--engine={engine}", *options, *busy(), stderr=stderr))
        pid = int(tracer.stdout.readline())
        if reader == "terminal":
            termios.tcflow(stderr, termios.TCOOFF)
        if reader == "command":
            wait_for(lambda: any(map(is_writing, run("pgrep", "-xP", tracer.pid, "cat").stdout.split())), "cat's stall")
        wait_for_stall(tracer, pid)
        tracer.send_signal(signal.SIGHUP)
        assert runs_to_its_end(tracer)
        time.sleep(0.2)
        tracer.terminate()
        assert tracer.wait(30) == 1
        assert not options or GIVEN_UP.search(tracer.stderr.read())


def test_what_is_given_up_is_counted():
    """The message finds room even in the pipe that is full. The program is reaped meanwhile."""
    reader, writer = small_pipe()
    script = "echo $$ >&3; for i in $(seq 200); do (:); done"
    with reader, running("sh", "-c", 'exec "$@" 3>&2 2>&1', "sh", KTRACE, "exit", "--", "bash", "-c", script,
                         stdout=writer) as tracer:
        writer.close()
        pid = int(tracer.stderr.readline())
        wait_for(lambda: not os.path.exists(f"/proc/{pid}"), "the program to be reaped")
        tracer.terminate()
        assert tracer.wait(30) == 1
        written, unwritten, _ = GIVEN_UP.split(reader.read())
    header, seq, shell = 1, 1, 1
    assert written.count("\n") - 1 + int(unwritten) == header + seq + 200 + shell


def test_a_deadline_takes_the_probes_away_from_a_stalled_reader():
    def has_probes(pid):
        return "bpf_link" in run("ls", "-l", f"/proc/{pid}/fd").stdout

    reader, writer = small_pipe()
    with reader, writer, running("sleep", 60) as target:
        print(end="x" * 4096, file=writer, flush=True)
        with running(KTRACE, "exit", "-p", target.pid, "--duration=.5", stdout=writer) as tracer:
            wait_for(lambda: is_writing(tracer.pid), "the stall")
            wait_for(lambda: not has_probes(tracer.pid), "the probes to go")
            assert tracer.poll() is None
            assert tracer.wait(30) == 1
            assert GIVEN_UP.search(tracer.stderr.read())[1] == "1"


def test_the_report_at_a_deadline_waits_for_a_pager():
    reader, writer = small_pipe()
    with reader, writer, running(*busy()) as target:
        print(end="x" * 4096, file=writer, flush=True)
        with running(KTRACE, "syscalls", "-c", "-q", "-p", target.pid, "--duration=.1", stderr=writer) as tracer:
            writer.close()
            wait_for(lambda: is_writing(tracer.pid), "the stall")
            time.sleep(2.5)
            assert " lseek\n" in reader.read()
            assert tracer.wait(30) == 0


LAUNCHERS = [["exit"], ["stacks", "--sample=9"], *(["syscalls", f"--engine={engine}", "-e", "none"]
                                                   for engine in ("bpf", "ptrace"))]


@pytest.mark.parametrize("command", LAUNCHERS, ids=["exit", "stacks", "bpf", "ptrace"])
@pytest.mark.parametrize("trap, status", [("-", 130), ("'exit 0'", 0), ("'exit 9'", 9), ("''", 130)],
                         ids=["dies", "succeeds", "fails", "runs-on"])
def test_after_ctrl_c_the_status_is_0_only_if_the_programs_is(command, trap, status):
    with running(KTRACE, *command, "-o", "-", "--", "sh", "-c", f"trap {trap} INT; echo ready >&2; read line",
                 process_group=0) as tracer:
        while tracer.stderr.readline() != "ready\n":
            assert tracer.poll() is None
        os.killpg(tracer.pid, signal.SIGINT)
        assert (128 - tracer.returncode if tracer.wait(30) < 0 else tracer.returncode) == status


@pytest.mark.parametrize("line, advice", [("#!/missing/sh\n", "/missing/sh is missing"),
                                          ("#!/bin/sh\r\n", "carriage return")])
@pytest.mark.parametrize("command", LAUNCHERS, ids=["exit", "stacks", "bpf", "ptrace"])
def test_a_missing_interpreter_is_named(command, line, advice, tmp_path):
    (script := tmp_path / "script").write_bytes(line.encode())
    script.chmod(0o755)
    result = ktrace(*command, "--", script)
    assert result.returncode == 127 and advice in result.stderr and "PATH" not in result.stderr


@pytest.mark.parametrize("engine", ["ptrace", "bpf"])
def test_a_program_runs_though_the_trace_ends_before_its_first_record_is_taken(engine, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with open(fifo, "r+b", 0) as full:
        full.write(bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
        result = ktrace("syscalls", f"--engine={engine}", "--json", "--duration", "0.2", "-o", fifo, "echo", "ran")
    assert result.stdout == "ran\n" and GIVEN_UP.search(result.stderr)


@pytest.mark.parametrize("engine", ["ptrace", "bpf"])
def test_a_program_runs_though_the_reader_has_left_before_the_first_line(engine):
    reader, writer = os.pipe()
    os.close(reader)
    result = ktrace("syscalls", f"--engine={engine}", "echo", "ran", stderr=writer)
    os.close(writer)
    assert result.stdout == "ran\n"
