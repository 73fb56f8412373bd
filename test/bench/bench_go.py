"""Go's stacks: how many are whole, and what sampling costs the program."""
import ctypes
import os
import re
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness import KTRACE, records, run
from harness.bench import report
from harness.go import Build, go_build, goroot, names

BPF_SYSCALL, BPF_ENABLE_STATS = 321, 32
FAST = 4999


def whole(what: str, argv: Sequence[object]) -> None:
    """A sample that is cut counts against us, whether or not it can be seen to be the application's."""
    quiet = ["sh", "-c", 'exec "$@" >/dev/null', "sh", *argv]
    stacks = records(run(KTRACE, "stacks", "--json", "-U", "--sample", 999, "--", *quiet).stdout, "stack")
    good = sum(stack["count"] for stack in stacks
               if not stack["truncated"] and names(stack["user"])[-1:] == ["runtime.goexit"])
    cut = sum(stack["count"] for stack in stacks if stack["truncated"])
    report(f"samples that reach the entry point: {what}", 100 * good / (good + cut), "%", f"{good} of {good + cut}",
           at_least=95)


def time_in_bpf(what: str, argv: Sequence[object]) -> None:
    """The kernel's own account of the programs, over the CPU time that the samples stand for."""
    stats = ctypes.CDLL(None).syscall(BPF_SYSCALL, BPF_ENABLE_STATS, bytes(128), 128)
    assert stats >= 0
    loop = ["sh", "-c", 'for _ in 1 2 3 4 5; do "$@" >/dev/null; done; echo ended >&2; read -r _', "sh"]
    with subprocess.Popen([KTRACE, "stacks", "--json", "-U", "--sample", "99", "--", *loop, *map(str, argv)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as tracer:
        assert tracer.stderr and "ended\n" in iter(tracer.stderr.readline, "")
        spent = sum(int(found) for info in Path(f"/proc/{tracer.pid}/fdinfo").iterdir()
                    for found in re.findall(r"run_time_ns:\s*(\d+)", info.read_text()))
        [end] = records(tracer.communicate("\n")[0], "end")
    os.close(stats)
    report(f"time in BPF at 99 Hz: {what}", 100 * spent / (end["events"] / 99 * 1e9), "%",
           f"{spent / end['events'] / 1000:.1f} µs a sample", at_most=1)


def slow_down(what: str, argv: Sequence[object]) -> None:
    """By the program's own CPU time, which has the timer's interrupts in it. 99 Hz is lost in the noise."""
    def seconds(*tracer: object) -> float:
        result = run(*tracer, "/usr/bin/time", "-f", "spent %U %S", *argv)
        return sum(map(float, re.findall(r"spent (\S+) (\S+)", result.stderr)[0]))

    fast = 100 * (statistics.median(seconds(KTRACE, "stacks", "-U", "--sample", FAST, "--") / seconds()
                                    for _ in range(5)) - 1)
    report(f"slow-down at 99 Hz, scaled from a faster timer: {what}", fast * 99 / FAST, "%",
           f"{fast:.1f}% at {FAST} Hz", at_most=1)


def main() -> None:
    root = goroot("1.26")
    gofmt = [root / "bin/gofmt", "-l", root / "src/net", root / "src/crypto"]
    for build in Build("1.19", "stripped"), Build("1.26", "stripped"):
        service = [go_build(build, "service.go")]
        whole(f"service.go, {build}", service)
    whole("gofmt", gofmt)
    time_in_bpf("service.go", service)
    time_in_bpf("gofmt", gofmt)
    slow_down("gofmt", gofmt)
