"""Measuring commands, and printing each result as a ratio beside its peer and its target."""
import dataclasses
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterable, Sequence

from harness import KTRACE, ROOT
from harness.guest import Guest


def settle() -> None:
    """A probe that is attached just after another was removed waits for a grace period of RCU."""
    time.sleep(0.3)


@dataclasses.dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float


def measure_once(argv: Sequence[object]) -> Cost:
    """Run a command with its output discarded. It must succeed."""
    reader, writer = os.pipe()
    start = time.perf_counter()
    # time(1) stands between, or the peak would include this interpreter's own memory.
    subprocess.run(["/usr/bin/time", "-f", "%U %S %M", "-o", f"/dev/fd/{writer}", *map(str, argv)], check=True,
                   pass_fds=[writer], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    os.close(writer)
    with os.fdopen(reader) as figures:
        user, system, kib = map(float, figures.read().split())
    return Cost(seconds, user + system, kib / 1024)


def medians(runs: Iterable[Iterable[float]]) -> list[float]:
    """Of each figure, over the runs."""
    return [statistics.median(column) for column in zip(*runs)]


def measure(*commands: Sequence[object], rounds: int = 5) -> list[Cost]:
    """The median cost of each command. They take turns, so that they share the machine's moods."""
    runs = [[dataclasses.astuple(measure_once(argv)) for argv in commands] for _ in range(rounds)]
    return [Cost(*medians(costs)) for costs in zip(*runs)]


def one_round(workload: "subprocess.Popen[str]") -> float:
    assert workload.stdin and workload.stdout
    print(file=workload.stdin, flush=True)
    return float(workload.stdout.readline())


def slow_down(workload: "subprocess.Popen[str]", hertz: int, warm_up: int = 0) -> float:
    """In per cent: the median of rounds with the tracer, each over one without it just before."""
    ratios = []
    for _ in range(15):
        alone = one_round(workload)
        with subprocess.Popen([KTRACE, "stacks", "--json", "-U", "--sample", str(hertz), "-p", str(workload.pid)],
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tracer:
            assert tracer.stdout
            tracer.stdout.readline()
            for _ in range(warm_up):
                one_round(workload)
            ratios.append(one_round(workload) / alone)
            tracer.send_signal(signal.SIGINT)
            tracer.communicate()
        settle()
    return 100 * (statistics.median(ratios) - 1)


def report(what: str, value: float, unit: str, detail: str = "", *,
           at_least: float | None = None, at_most: float | None = None) -> None:
    """One line of the table. `detail` gives the figures that the value was made from."""
    target = ""
    if at_least is not None:
        target = f">= {at_least:g} " + ("met" if value >= at_least else "MISSED")
    if at_most is not None:
        target = f"<= {at_most:g} " + ("met" if value <= at_most else "MISSED")
    print(f"  {what:<58} {value:>10.2f} {unit:<6} {target:<16} {detail}".rstrip(), flush=True)


@dataclasses.dataclass
class Readiness:
    seconds: float
    seconds_to_end: float
    peak_mib: float


def readiness(guest: Guest, *tracers: tuple[str, str], rounds: int = 5) -> list[Readiness]:
    """For each pair of a word in the first line and a command: the medians of runs in turn, after one to warm up."""
    script = "\n".join(f"{ROOT}/test/tools/readiness {mark} {command} || exit" for mark, command in tracers)
    guest.output(script, 900)
    runs = [[map(int, line.split()) for line in guest.output(script, 900).splitlines()] for _ in range(rounds)]
    return [Readiness(ready / 1e6, end / 1e6, kib / 1024) for ready, end, kib in map(medians, zip(*runs))]
