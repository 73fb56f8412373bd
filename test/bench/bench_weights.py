"""What --off-cpu and --leaks cost the traced program, beside offcputime, memleak and heaptrack."""
import contextlib
import glob
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import KTRACE, program, records, run
from harness.bench import measure_once, medians, report, settle
from harness.leaks import private

ROUNDS = 5
# What an interpreter does all day, with stacks of some 20 frames.
PYTHON = """
import json, sys, time
for line in sys.stdin:
    start = time.perf_counter_ns()
    for _ in range(5):
        json.loads(json.dumps([{"key": str(n), "list": [n, n + .5]} for n in range(4000)]))
    print(time.perf_counter_ns() - start, flush=True)
"""


@contextlib.contextmanager
def running(argv: Sequence[object], environment: dict[str, str]) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(list(map(str, argv)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True, env=environment) as process:
        yield process
        process.communicate()


def one_round(workload: "subprocess.Popen[str]") -> float:
    assert workload.stdin and workload.stdout
    print(file=workload.stdin, flush=True)
    return next(float(line) for line in workload.stdout if line[0].isdigit())


def timed(workload: "subprocess.Popen[str]") -> float:
    """The first round warms the tracer up."""
    one_round(workload)
    return statistics.median(one_round(workload) for _ in range(3))


def under(tracer: Sequence[str], workload: "subprocess.Popen[str]", seconds: float,
          environment: dict[str, str] | None = None) -> tuple[float, str]:
    """The time, and the tracer's output. The peers say nothing once they are live, so they get `seconds`."""
    with tempfile.TemporaryFile("w+") as out:
        process = subprocess.Popen([*tracer, "-p", str(workload.pid)], stdout=out, stderr=subprocess.DEVNULL,
                                   env=environment)
        time.sleep(seconds)
        taken = timed(workload)
        assert process.poll() is None, f"{tracer[0]} did not run"
        process.send_signal(signal.SIGINT)
        process.wait()
        settle()
        out.seek(0)
        return taken, out.read()


def whole_share(output: str) -> float:
    (summary,) = records(output, "summary")
    assert not records(output, "end")[0]["lost"]
    return float(100 * summary["complete"] / summary["events"])


def switch_cost(name: str, mode: str) -> None:
    runs = []
    with running([program("workloads.c", "-O2", "-pthread"), mode, 100000], dict(os.environ)) as workload:
        for _ in range(ROUNDS):
            ours, output = under([KTRACE, "stacks", "--off-cpu", "--json"], workload, 1)
            theirs, listing = under(["offcputime"], workload, 1)
            runs.append((timed(workload), ours, theirs))
    bare, ours, theirs = medians(runs)
    report(f"--off-cpu: added to a switch / offcputime's, {name}", (ours - bare) / (theirs - bare), "x",
           f"{ours - bare:.0f} ns, {theirs - bare:.0f} ns, to {bare:.0f} ns", at_most=1.5)
    report("--off-cpu: stacks that are whole", whole_share(output), "%",
           f"offcputime reaches main: {'yes' if ' main' in listing else 'never'}", at_least=99)


def bcc_environment(folder: Path) -> dict[str, str]:
    """memleak compiles against a kernel's headers, but reads nothing that differs between kernels."""
    own = sorted(glob.glob("/usr/src/linux-headers-*-cloud-amd64"))[-1]
    for part in (own.replace("cloud-amd64", "common"), own):
        run("cp", "-rsn", f"{part}/.", folder)
    return {**os.environ, "BCC_KERNEL_SOURCE": str(folder), "PYTHONUNBUFFERED": "1"}


def allocation_cost(name: str, argv: Sequence[object], folder: Path) -> None:
    environment = {**private(), "PYTHONMALLOC": "malloc"}
    memleak = ["memleak-bpfcc", "-O", f"{environment['LD_LIBRARY_PATH']}/libc.so.6", "-o", "0", "1"]
    runs = []
    with running(argv, environment) as workload:
        for _ in range(3):
            ours, output = under([KTRACE, "stacks", "--leaks", "--json"], workload, 1)
            theirs, listing = under(memleak, workload, 6, bcc_environment(folder))
            assert "allocations from stack" in listing
            with running(["heaptrack", "-o", folder / "heap", *argv], environment) as loaded:
                runs.append((timed(workload), ours, theirs, timed(loaded)))
    bare, ours, theirs, heaptrack = medians(runs)
    report(f"--leaks: time of {name} / under memleak", ours / theirs, "x",
           f"slower by {ours / bare:.1f}x, memleak {theirs / bare:.1f}x, heaptrack {heaptrack / bare:.1f}x; "
           f"{whole_share(output):.1f}% whole", at_most=1)


def jemalloc_cost() -> None:
    """memleak does not start on it, so this stands beside our own cost with glibc."""
    times = []
    for library in ("-lc", "-ljemalloc"):
        with running([program("workloads.c", "-O2", "-pthread", library), "heap", 100000], private()) as workload:
            times.append(under([KTRACE, "stacks", "--leaks"], workload, 2)[0] - timed(workload))
    report("--leaks: added to malloc and free, jemalloc / glibc", times[1] / times[0], "x",
           f"{times[1]:.0f} ns, {times[0]:.0f} ns")


def million_blocks(folder: Path) -> None:
    """The program is no child of ktrace's, so that its memory is not counted."""
    with running([program("workloads.c", "-O2", "-pthread"), "hoard", 1000000], private()) as workload:
        script = f'(until [ -s {folder}/out ]; do sleep .1; done; echo >/proc/{workload.pid}/fd/0) & exec "$@"'
        cost = measure_once(["sh", "-c", script, "sh", KTRACE, "stacks", "--leaks", "--json", "-o", folder / "out",
                             "-D", 15, "-p", workload.pid])
    blocks = max(stack["count"] for stack in records((folder / "out").read_text(), "stack"))
    assert blocks == 1000000
    report("--leaks: memory with a million live blocks", cost.peak_mib, "MiB",
           f"{cost.cpu_seconds:.2f} s of CPU", at_most=64)


def main() -> None:
    switch_cost("200 threads", "switches")
    switch_cost("none alike", "varied")
    with tempfile.TemporaryDirectory() as folder:
        allocation_cost("malloc and free", [program("workloads.c", "-O2", "-pthread"), "heap", 100000], Path(folder))
        jemalloc_cost()
        allocation_cost("python3", ["/usr/bin/python3", "-c", PYTHON], Path(folder))
        million_blocks(Path(folder))
