"""Python's stacks: how many are whole, what sampling costs the program, and ktrace's CPU beside py-spy's."""
import os
import resource
import subprocess
from collections.abc import Sequence

from harness import KTRACE, records, run
from harness.bench import one_round, report, slow_down
from harness.pythons import DEBIAN, SERVICE, python, python_frames
from harness.toolchains import conda

FLAKE8 = ["/usr/bin/flake8", "--isolated", "--exit-zero", "-qq", "-j1", "/usr/lib/python3.11/asyncio"]
FAST = 4999
# flake8 over and over, with stacks of some 20 Python frames. Each line of input asks for one round, and gets its time.
ROUNDS = """
import sys, time
from flake8.main import cli
for line in sys.stdin:
    start = time.perf_counter()
    cli.main(["--isolated", "-qq", "-j1", "/usr/lib/python3.11/argparse.py"])
    print(time.perf_counter() - start, flush=True)
"""


def whole(what: str, interpreter: str, script: Sequence[object]) -> None:
    """A sample that is cut counts against us, whether or not it can be seen to be the application's."""
    stacks = records(run(KTRACE, "stacks", "--json", "-U", "--sample", 999, "--", interpreter, *script).stdout, "stack")
    good = sum(stack["count"] for stack in stacks if not stack["truncated"] and
               python_frames(stack["user"])[-1:] == [["<module>", str(script[0]), None]])
    cut = sum(stack["count"] for stack in stacks if stack["truncated"])
    report(f"samples that reach the entry point: {what}", 100 * good / (good + cut), "%", f"{good} of {good + cut}",
           at_least=95)


def cpu_of(tracer: Sequence[object], workload: "subprocess.Popen[str]") -> float:
    """All that a run takes, from its start to its report."""
    with subprocess.Popen([*map(str, tracer), "-p", str(workload.pid)], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        while process.poll() is None:
            one_round(workload)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert process.returncode == 0
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    for build in "debian", "3.9-stripped", "3.14":
        whole(f"service.py, {build}", python(build), [SERVICE])
    whole("flake8", DEBIAN, FLAKE8)
    with subprocess.Popen([DEBIAN, "-c", ROUNDS], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as workload:
        one_round(workload)
        report("flake8's slow-down at 99 Hz, by the clock", slow_down(workload, 99), "%", "within the machine's noise")
        fast = slow_down(workload, FAST)
        report("the same, scaled down from a faster timer", fast * 99 / FAST, "%", f"{fast:.1f}% at {FAST} Hz",
               at_most=1)
        for seconds in 5, 30:
            theirs = cpu_of([conda("py-spy=0.4.2") / "bin/py-spy", "record", "--native", "-r", 99, "-d", seconds, "-f",
                             "raw", "-o", os.devnull], workload)
            for more in list[str](), ["--lines"]:
                ours = cpu_of([KTRACE, "stacks", "-f", "-U", *more, "--sample", 99, "-D", seconds], workload)
                report(" ".join([f"CPU in {seconds} s over py-spy record --native's", *more]), ours / theirs, "x",
                       f"{ours:.2f} s and {theirs:.2f} s", at_most=0.33)
        workload.communicate()
