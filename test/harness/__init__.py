"""What the tests and benchmarks share: the built binary, sample programs and a running tracer."""
import contextlib
import contextvars
import ctypes
import functools
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KTRACE_BUILD", ROOT / "build")).resolve()
KTRACE = str(BUILD / "ktrace")
# Workers run side by side, and none may rebuild a program that another is running.
PROGRAMS = BUILD / "programs" / os.environ.get("PYTEST_XDIST_WORKER", "")
ARM64_BUILD = ROOT / "build-arm64"
PROCESSOR = contextvars.ContextVar("processor", default="x86_64")

Record = dict[str, Any]


def run(*argv: object, timeout: float = 120, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Run a command to its end and capture its output."""
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.run([str(word) for word in argv], text=True, errors="surrogateescape", timeout=timeout,
                          check=False, **options)


def ktrace(*args: object, **options: Any) -> "subprocess.CompletedProcess[str]":
    return run(KTRACE, *args, **options)


def records(text: str, kind: str | None = None) -> list[Record]:
    """Parse JSON Lines, keeping the records of one type if `kind` is given."""
    parsed = [json.loads(line) for line in text.split("\n") if line]
    return [record for record in parsed if kind in (None, record["type"])]


@contextlib.contextmanager
def building_for(processor: str) -> Iterator[None]:
    """Meanwhile, programs are compiled for a guest of that processor."""
    former = PROCESSOR.set(processor)
    yield
    PROCESSOR.reset(former)


def program(source: str, *flags: str, compiler: str = "gcc") -> str:
    """Compile test/programs/SOURCE once for each set of flags. Guests see the result too."""
    if PROCESSOR.get() == "arm64":
        compiler = str(ROOT / "test/tools" / {"clang": "arm64-cc", "gcc": "arm64-gcc", "g++": "arm64-g++"}[compiler])
    return compiled(source, flags, compiler)


@functools.cache
def compiled(source: str, flags: tuple[str, ...], compiler: str) -> str:
    variant = "".join(c if c.isalnum() else "_" for c in "".join((Path(compiler).name, *flags)))
    # Another worker may be running its own copy.
    path = PROGRAMS / (variant + os.environ.get("PYTEST_XDIST_WORKER", "")) / Path(source).stem
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([compiler, str(ROOT / "test/programs" / source), "-o", str(path), *flags], check=True)
    return str(path)


def wait_for(condition: Callable[[], object], what: str, timeout: float = 60) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.005)


def borrow_fd(pid: int, fd: int) -> int:
    """A copy of a child's descriptor, by pidfd_getfd."""
    pidfd = os.pidfd_open(pid)
    copy: int = ctypes.CDLL(None).syscall(438, pidfd, fd, 0)
    os.close(pidfd)
    assert copy >= 0
    return copy


class Tracer:
    """ktrace in the background, writing to a file. Entering waits until tracing is live."""

    def __init__(self, folder: Path, *args: object, prefix: Sequence[str] = ()) -> None:
        self.out, self.err = folder / "tracer.out", folder / "tracer.err"
        with self.out.open("w") as out, self.err.open("w") as err:
            self.process = subprocess.Popen([*prefix, KTRACE, *map(str, args)], stdin=subprocess.DEVNULL,
                                            stdout=out, stderr=err)

    def __enter__(self) -> "Tracer":
        wait_for(lambda: self.out.stat().st_size or self.process.poll() is not None, "the header")
        return self

    def __exit__(self, *error: object) -> None:
        self.process.kill()
        self.process.wait()

    def text(self) -> str:
        return self.out.read_text(errors="surrogateescape")

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        """Meanwhile it reads nothing, loads no tables and makes no report."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
        yield
        self.process.send_signal(signal.SIGCONT)

    def wait(self, status: int = 0) -> str:
        assert self.process.wait(120) == status, self.err.read_text()
        return self.text()

    def stop(self, how: int = signal.SIGINT) -> str:
        self.process.send_signal(how)
        return self.wait()
