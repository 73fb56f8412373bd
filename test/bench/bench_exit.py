"""exit: start-up beside libbpf-tools' exitsnoop, a storm of exits, and what a post-mortem costs the living."""
import re
import tempfile

from harness import KTRACE, program, records, run
from harness.bench import measure_once, medians, readiness, report, settle
from harness.guest import KERNELS, Guest


def start_up(kernel: str) -> None:
    ours, theirs = readiness(Guest(kernel), ("PCOMM", "ktrace exit"), ("PCOMM", "exitsnoop"), rounds=7)
    report(f"time until ready, to exitsnoop's ({kernel})", ours.seconds / theirs.seconds, "x",
           f"{ours.seconds:.2f} s, {theirs.seconds:.2f} s", at_most=1.5)
    report(f"peak memory ({kernel})", ours.peak_mib, "MiB", f"exitsnoop {theirs.peak_mib:.1f}", at_most=24)


def storm(count: int) -> tuple[list[str], float]:
    """The times of the rows, and the peak memory."""
    half = f"{program('endings.c', '-pthread')} storm {count // 2}"
    with tempfile.NamedTemporaryFile("r") as out:
        cost = measure_once([KTRACE, "exit", "-x", "--json", "--output", out.name, "--", "sh", "-c",
                             f"{half} & {half}; wait"])
        return [row["time"] for row in records(out.read(), "exit")], cost.peak_mib


def time_per_call(*prefix: str) -> float:
    """In ns, by dd's own clock, which leaves out the tracer's start."""
    settle()
    text = run(*prefix, "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=1000000").stderr
    [seconds] = re.findall(r"copied, ([\d.]+) s", text)
    return float(seconds) * 1e9 / 2_000_000


def post_mortem(where: str, *pin: str) -> None:
    tracers = [["syscalls"], ["syscalls", "-e", "none"], ["exit", "--last", "32"], ["exit", "-k"]]
    alone, *traced = medians([time_per_call(*pin), *(time_per_call(*pin, KTRACE, *words, "-o", "/dev/null", "--")
                                                     for words in tracers)] for _ in range(5))
    full, hooks, last, stacks = (each - alone for each in traced)
    report(f"what --last adds to a call, to a full trace, {where}", last / full, "x",
           f"{last:.0f} ns, {full:.0f} ns; the hooks alone {hooks:.0f} ns", at_most=0.5)
    report(f"a call under -k, to an untraced one, {where}", 1 + stacks / alone, "x", f"{alone:.0f} ns", at_most=1.02)


def main() -> None:
    post_mortem("spare core")
    post_mortem("one core", "taskset", "-c", "0")
    (_, half_peak), (times, peak) = storm(50_000), storm(100_000)
    report("rows of 100,000 exits from both cores", len(times), "", at_least=100_000)
    report("rows out of order", sum(a > b for a, b in zip(times, times[1:])), "", at_most=0)
    report("memory, to that for half as many", peak / half_peak, "x", f"{peak:.1f} MiB", at_most=1.1)
    for kernel in KERNELS:
        start_up(kernel)
