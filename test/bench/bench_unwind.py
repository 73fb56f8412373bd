"""User stacks: how many are whole, and what they cost beside bpftrace and perf."""
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from harness import KTRACE, ROOT, program, records, run
from harness.bench import measure, report
from harness.stacks import private_libc, run_stacks

PYTHON = "/usr/bin/python3"
# Probes go on a copy of libc, so that they touch no other process.
LIBRARIES = private_libc()["LD_LIBRARY_PATH"]
WITH_LIBC = ["env", f"LD_LIBRARY_PATH={LIBRARIES}"]
# A stack has reached the entry point if it ends in one of these: the program's, the loader's or a thread's.
ENTRY = re.compile(r"_start|_dl_start_user|_*clone3?")
WORKLOAD = "import json, re\nfor i in range(2500): re.findall(r'\\d+', json.dumps([{'key': n} for n in range(400)]))"


def bpftrace_share(argv: list[str]) -> float:
    """Its stacks come without names once the program has gone, so this is a ceiling: those with a caller's caller."""
    probe = f"uprobe:{LIBRARIES}/libc.so.6:malloc {{ @[ustack] = count(); }}"
    output = run(*WITH_LIBC, "bpftrace", "-e", f"{probe.replace('{', '/pid == cpid/ {')}", "-c", " ".join(argv)).stdout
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
    bare, ours, theirs = map(statistics.median, zip(*runs))
    report("cost of an event at 20 frames / bpftrace's", (ours - bare) / (theirs - bare), "x",
           f"{ours - bare:.0f} ns, {theirs - bare:.0f} ns", at_most=3)


def profile_cost(folder: Path) -> None:
    """CPU time of the whole run, less that of the workload alone."""
    work = [PYTHON, "-c", WORKLOAD]
    data = folder / "perf.data"
    perf = f'perf record -q -N -e cpu-clock -F 999 --call-graph dwarf -o {data} -- "$@" && perf script -i {data}'
    bare, ours, theirs = (cost.cpu_seconds for cost in measure(
        work, [KTRACE, "stacks", "--sample", 999, "--", *work], ["sh", "-c", perf, "sh", *work], rounds=3))
    report("CPU of a profile: perf's with DWARF / ours", (theirs - bare) / max(ours - bare, 0.01), "x",
           f"{theirs - bare:.2f} s, {ours - bare:.2f} s, over a workload of {bare:.2f} s", at_least=5)


def short_run() -> None:
    (cost,) = measure([*WITH_LIBC, KTRACE, "stacks", "c:malloc", "--", PYTHON, "-c", "pass"])
    report("c:malloc -- python3 -c pass: time", cost.seconds, "s", at_most=1)
    report("c:malloc -- python3 -c pass: memory", cost.peak_mib, "MiB", at_most=64)


def many_stacks() -> None:
    path = program("frames.c", "-O0")
    commands = [[KTRACE, "stacks", "-f", f"{path}:target", "--", path, "quiet", f"distinct={count}"]
                for count in (1, 25000, 100000)]
    lines = {line for line in run(*commands[-1]).stdout.splitlines() if line.startswith("_start;")}
    report("of 100,000 distinct stacks, reported whole", len(lines), "", at_least=100000)
    base, quarter, full = measure(*commands, rounds=3)
    for what, unit, (none, some, most) in (("time", "s", (base.seconds, quarter.seconds, full.seconds)),
                                           ("memory", "MiB", (base.peak_mib, quarter.peak_mib, full.peak_mib))):
        report(f"{what} for each stack, at 100,000 / at 25,000", (most - none) / (some - none) / 4, "x",
               f"{none:.2f}, {some:.2f} and {most:.2f} {unit} for 1, 25,000 and 100,000", at_most=1.5)


def main() -> None:
    for tool in ("bpftrace", "perf", "rustc"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is not installed")
    with tempfile.TemporaryDirectory() as folder:
        whole_stacks(Path(folder))
        event_cost()
        profile_cost(Path(folder))
    short_run()
    many_stacks()


if __name__ == "__main__":
    main()
