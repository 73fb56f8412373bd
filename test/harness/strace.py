"""Running `ktrace syscalls` beside the installed strace, which is the oracle for its lines."""
import contextlib
import re
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import KTRACE, program, run, wait_for

ENGINES = ["ptrace", "bpf"]
# The names by which `mishaps links` reaches its file.
LINKS_TO_REAL = ["before+", "new+", "absolute+", "deep/../up+", "fd+", "cwd+"]
# By bystanders.c, or by default.
IGNORED = [signal.SIGCHLD, signal.SIGWINCH, signal.SIGUSR2, signal.SIGURG]


def scenes(*flags: str) -> str:
    return program("scenes.c", "-O1", "-pthread", *flags)


def mishaps() -> str:
    return program("mishaps.c", "-O1", "-w")


def arm32() -> str:
    return program("arm32.c", "--target=armv7a-linux-gnueabihf", "-marm", "-nostdlib", "-static", "-O1",
                   compiler="clang")


def tracer(engine: str) -> list[str]:
    return [KTRACE, "syscalls", f"--engine={engine}"]


def syscalls(engine: str, *args: object, **options: Any) -> "subprocess.CompletedProcess[str]":
    return run(*tracer(engine), *args, **options)


def mask(text: str) -> list[str]:
    """The lines without what differs from run to run. Each task is named by its first appearance."""
    text = re.sub(r"^(ktrace|strace): ", "TRACER: ", text, flags=re.M)
    ids = re.findall(r"(?:^|\[pid +|PID=|Process |si_pid=|in pid |changed to )(\d{2,})\b(?![:.])", text, re.M)
    for index, pid in enumerate(dict.fromkeys(ids)):
        text = re.sub(rf"(\[pid) +{pid}\b|^{pid}\b *|\b{pid}\b", lambda m: f"{m[1] or ''}<task{index}>", text,
                      flags=re.M)
    text = re.sub(r"0x[0-9a-f]{7,}|(?<=\[)0000[0-9a-f]{12}(?=\])", "ADDR", text)
    text = re.sub(r"(pipe|socket):\[\d+\]", r"\1:[ADDR]", text)
    text = re.sub(r"si_([us])time=\d+( /\*.*?\*/)?", r"si_\1time=T", text)
    return [re.sub(r" += ", " = ", line) if "ADDR" in line or "<task" in line else line for line in text.splitlines()]


def both(engine: str, *args: object, **options: Any) -> tuple[list[str], list[str]]:
    """Our masked stderr and strace's. The program's output and the status must be the same under both."""
    ours, theirs = syscalls(engine, *args, **options), run("strace", *args, **options)
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout), ours.stderr
    return mask(ours.stderr), mask(theirs.stderr)


def status_field(pid: int, name: str) -> str:
    match = re.search(rf"^{name}:\t(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)
    assert match
    return match[1]


@contextlib.contextmanager
def background(*argv: object, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """A process with pipes for stdin and stdout, killed at the end if it is still there."""
    with subprocess.Popen([str(word) for word in argv], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def waiting_scene(*words: str) -> Iterator["subprocess.Popen[str]"]:
    """One of the scenes that say "ready" and then wait for stdin, once all its threads are asleep."""
    with background(scenes(), *words) as process:
        assert process.stdout and process.stdout.readline() == "ready\n"
        threads = [int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir()]
        wait_for(lambda: all(status_field(tid, "State") in "SZ" for tid in threads), "the scene to sleep")
        yield process


def wait_for_text(path: Path, text: str) -> None:
    wait_for(lambda: path.exists() and text in path.read_text(), f"{text!r} in {path}")
