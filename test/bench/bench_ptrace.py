"""The ptrace engine against strace. Both write to a file, and nothing is pinned to a CPU."""
import tempfile

from harness.bench import measure, report
from harness.strace import scenes, tracer

DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1"]


def compare(what: str, words: list[str], at_least: float, rounds: int = 3) -> None:
    with tempfile.NamedTemporaryFile() as out:
        ours, theirs = measure([*tracer("ptrace"), "-o", out.name, *words], ["strace", "-o", out.name, *words],
                               rounds=rounds)
    report(f"{what}: faster than strace by", theirs.seconds / ours.seconds, "x",
           f"{1000 * ours.seconds:.1f} ms against {1000 * theirs.seconds:.1f}; "
           f"CPU {1000 * ours.cpu_seconds:.0f} ms against {1000 * theirs.cpu_seconds:.0f}", at_least=at_least)


def main() -> None:
    compare("dd bs=1", [*DD, "count=20000"], 1.5)
    compare("find", ["find", "/usr/include", "/usr/share/doc"], 1.5)
    compare("four busy threads", ["-f", scenes(), "busy-threads", "10000"], 1)
    compare("fork loop", ["-f", scenes(), "fork-loop", "1000"], 1)
    compare("start-up", ["true"], 1, rounds=21)
    compare("--seccomp-bpf, no call matches",
            ["-f", "--seccomp-bpf", "-e", "openat", scenes(), "busy-threads", "10000"], 10)
    compare("-k", ["-k", *DD, "count=1000"], 5)


if __name__ == "__main__":
    main()
