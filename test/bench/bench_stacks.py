"""stacks on kernel functions: start-up beside bpftrace."""
from harness.bench import readiness, report
from harness.guest import KERNELS, Guest


def bpftrace(pattern: str) -> tuple[str, str]:
    """Its banner comes before it attaches, and a timer's first tick after."""
    return "live", f"""bpftrace -e 'kprobe:{pattern} {{ @[kstack] = count(); }} i:ms:10 {{ printf("live\\n"); }}'"""


def main() -> None:
    for kernel in KERNELS:
        guest = Guest(kernel)
        ours, theirs = readiness(guest, ("Tracing", "ktrace stacks -K submit_bio"), bpftrace("submit_bio"), rounds=3)
        report(f"submit_bio: ready sooner than bpftrace ({kernel})", theirs.seconds / ours.seconds, "x",
               f"{ours.seconds:.2f} s, {theirs.seconds:.2f} s", at_least=5)
    ours, theirs = readiness(guest, ("Tracing", "ktrace stacks -K 'tcp_*'"), bpftrace("tcp_*"), rounds=1)
    report(f"'tcp_*': attach and detach, faster than bpftrace ({kernel})",
           theirs.seconds_to_end / ours.seconds_to_end, "x",
           f"{ours.seconds_to_end:.2f} s, {theirs.seconds_to_end:.2f} s", at_least=10)
