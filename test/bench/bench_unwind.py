"""User stacks: how many are whole, and what they cost beside bpftrace and perf."""
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from harness import KTRACE, ROOT, program, records, run
from harness.bench import measure, measure_once, report
from harness.stacks import private_libc, run_stacks

PYTHON = "/usr/bin/python3"
# Probes go on a copy of libc, so that they touch no other process.
LIBRARIES = private_libc()["LD_LIBRARY_PATH"]
WITH_LIBC = ["env", f"LD_LIBRARY_PATH={LIBRARIES}"]
# A stack has reached the entry point if it ends in one of these: the program's, the loader's or a thread's.
ENTRY = re.compile(r"_start|_dl_start_user|_*clone3?")
WORKLOAD = """
import json, os, re, sys, time
while time.process_time() < int(sys.argv[1]):
    re.findall("[0-9]+", json.dumps([{"key": n} for n in range(4000)]))
print(time.process_time(), file=open(sys.argv[2], "w"), flush=True)
os._exit(0)
"""


def bpftrace_share(argv: list[str]) -> float:
    """Its stacks come without names once the program has gone, so this is a ceiling, by their depth."""
    probe = f"uprobe:{LIBRARIES}/libc.so.6:malloc /pid == cpid/ {{ @[ustack] = count(); }}"
    output = run(*WITH_LIBC, "bpftrace", "-e", probe, "-c", " ".join(argv)).stdout
    stacks = [(len(frames.strip().splitlines()), int(count))
              for frames, count in re.findall(r"@\[\n(.*?)\]: (\d+)", output, re.DOTALL)]
    # malloc, main, two frames of libc and _start are the least that a whole stack has.
    return 100 * sum(count for depth, count in stacks if depth >= 5) / sum(count for _, count in stacks)


def whole_stacks(folder: Path) -> None:
    (folder / "imports.py").write_text("import argparse, asyncio, json, ssl\n")
    rust = program("frames_rust.rs", "-O", compiler="rustc")
    for name, argv in (("python3", [PYTHON, str(folder / "imports.py")]),
                       ("git", ["/usr/bin/git", "-C", str(ROOT), "log", "-20", "--stat", f"--output={folder}/log"]),
                       ("a Rust program", [rust, "2000"])):
        stacks = records(run_stacks("c:malloc", "--", *argv, env=private_libc()), "stack")
        total = sum(stack["count"] for stack in stacks)
        whole = sum(stack["count"] for stack in stacks
                    if not stack["truncated"] and ENTRY.fullmatch(stack["user"][-1]["name"] or "_start"))
        report(f"c:malloc stacks that reach the entry point: {name}", 100 * whole / total, "%",
               f"{total} calls; bpftrace at most {bpftrace_share(argv):.1f}%", at_least=99)


def event_cost() -> None:
    """With frame pointers, so that bpftrace walks the same frames; the probed push is emulated, not stepped."""
    path = program("frames.c", "-O0")
    argv = [path, "quiet", "timed=100000"]
    commands = [argv, [KTRACE, "stacks", f"{path}:target", "--", *argv],
                ["bpftrace", "-e", f"uprobe:{path}:target {{ @[ustack] = count(); }}", "-c", " ".join(argv)]]
    runs = [[float(re.findall(r"([\d.]+) ns", run(*command).stderr)[0]) for command in commands] for _ in range(5)]
    bare, ours, theirs = (float(statistics.median(times)) for times in zip(*runs))
    report("cost of an event at 20 frames / bpftrace's", (ours - bare) / (theirs - bare), "x",
           f"{ours - bare:.0f} ns, {theirs - bare:.0f} ns", at_most=3)


def profile_cost(folder: Path, seconds: int) -> None:
    """The tools' own CPU time. What each does in the timer's interrupt is charged to the workload, and left out."""
    work = [PYTHON, "-c", WORKLOAD, str(seconds), str(folder / "spent")]
    data = folder / "perf.data"
    perf = f'perf record -q -N -e cpu-clock -F 999 --call-graph dwarf -o {data} -- "$@" && perf script -i {data}'
    costs = []
    for tool in ([KTRACE, "stacks", "--sample", "999", "--"], ["sh", "-c", perf, "sh"]):
        costs.append(measure_once([*tool, *work]).cpu_seconds - float((folder / "spent").read_text()))
    ours, theirs = costs
    report(f"CPU of a profile of {seconds} s at 999 Hz: perf's with DWARF / ours", theirs / ours, "x",
           f"{theirs:.2f} s, {ours:.2f} s", at_least=5)


def short_run() -> None:
    (cost,) = measure([*WITH_LIBC, KTRACE, "stacks", "c:malloc", "--", PYTHON, "-c", "pass"])
    report("c:malloc -- python3 -c pass: time", cost.seconds, "s", at_most=1)
    report("c:malloc -- python3 -c pass: memory", cost.peak_mib, "MiB", at_most=64)


def many_stacks() -> None:
    path = program("frames.c", "-O0")
    commands = [[KTRACE, "stacks", "-f", f"{path}:target", "--", path, "quiet", f"distinct={count}"]
                for count in (25000, 50000, 100000)]
    lines = {line for line in run(*commands[-1]).stdout.splitlines() if line.startswith("_start;")}
    report("of 100,000 distinct stacks, reported whole", len(lines), "", at_least=100000)
    quarter, half, full = measure(*commands, rounds=3)
    for what, unit, sizes in (("time", "s", (quarter.seconds, half.seconds, full.seconds)),
                              ("memory", "MiB", (quarter.peak_mib, half.peak_mib, full.peak_mib))):
        report(f"{what} for 100,000 distinct stacks / for 25,000", sizes[2] / sizes[0], "x",
               ", ".join(f"{size:.2f}" for size in sizes) + f" {unit} for 25,000, 50,000 and 100,000", at_most=4.4)


def main() -> None:
    for tool in ("bpftrace", "perf", "rustc"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is not installed")
    with tempfile.TemporaryDirectory() as folder:
        whole_stacks(Path(folder))
        event_cost()
        for seconds in (3, 10):
            profile_cost(Path(folder), seconds)
    short_run()
    many_stacks()


if __name__ == "__main__":
    main()
