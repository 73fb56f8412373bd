"""exit: start-up beside libbpf-tools' exitsnoop, and a storm of exits."""
import tempfile

from harness import KTRACE, program, records
from harness.bench import measure_once, readiness, report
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


def main() -> None:
    (_, half_peak), (times, peak) = storm(50_000), storm(100_000)
    report("rows of 100,000 exits from both cores", len(times), "", at_least=100_000)
    report("rows out of order", sum(a > b for a, b in zip(times, times[1:])), "", at_most=0)
    report("memory, to that for half as many", peak / half_peak, "x", f"{peak:.1f} MiB", at_most=1.1)
    for kernel in KERNELS:
        start_up(kernel)
