"""HotSpot: how many samples are whole, and what they cost. The real application is javac."""
import collections
import contextlib
import ctypes
import os
import re
import resource
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import KTRACE, ROOT, Record, records, run, wait_for
from harness.bench import one_round, report, slow_down
from harness.java import NO_JAVA, calls, jdk, methods

SOURCES = 400
FAST = 4999
# The VM makes these calls itself, or they are of code that has no class file.
UNSEEN = re.compile(r"<clinit>|\.loadClass$|\$\$Lambda|java\.lang\.invoke\.|(Exception|Error)\.<init>|\.addClass$"
                    r"|\.findNative$|\$Proxy|jdk\.internal\.reflect\.")
# javac over and over. Each line of input asks for one round, and gets its time.
ROUNDS = """
public class Rounds {
    public static void main(String[] args) throws Exception {
        while (System.in.read() >= 0) {
            long start = System.nanoTime();
            for (int i = 0; i < 5; i++)
                javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, args);
            System.out.println((System.nanoTime() - start) / 1e9);
        }
    }
}
"""


def invoked(version: int, classes: set[str]) -> dict[str, set[str] | None]:
    """By javap, the names of the methods that each method's bytecodes call. None for a native one."""
    found: dict[str, set[str] | None] = {}
    owner = caller = ""
    for line in run(jdk(version) / "bin/javap", "-c", "-p", "-cp", calls(version)[-3], *classes).stdout.splitlines():
        if match := re.match(r"(?:\w+ )*(?:class|interface) ([\w.$]+)", line):
            owner = match[1]
        elif match := re.match(r"  \S.*?([\w.$]+)\(|  static \{", re.sub(r"^  (?=[\w.$]+\()", "  _ ", line)):
            caller = f"{owner}.{'<clinit>' if not match[1] else '<init>' if match[1] == owner else match[1]}"
            found[caller] = None if " native " in line else found.get(caller, set())
        elif (match := re.search(r'// (?:Interface)?Method (?:\S+\.)?"?([\w$<>]+)"?:', line)) and \
                (names := found.get(caller)) is not None:
            names.add(match[1])
    return found


def report_whole(what: str, version: int, stacks: list[Record], entry: str) -> None:
    """Of the samples in Java or marked as lacking it, but for those of the VM's own start and other threads."""
    paths: collections.Counter[tuple[str, ...]] = collections.Counter()
    cut = 0
    for stack in stacks:
        names = tuple(frame["name"] for frame in reversed(methods(stack["user"])))
        if stack["truncated"] == NO_JAVA or (names and stack["truncated"]):
            cut += stack["count"]
        elif entry in names:
            paths[names] += stack["count"]
    known = invoked(version, {name.rpartition(".")[0] for path in paths for name in path if not UNSEEN.search(name)})

    def is_call(caller: str, callee: str) -> bool:
        names = known.get(caller)
        return names is None or callee.rpartition(".")[2] in names or bool(UNSEEN.search(callee))

    steps = [caller for path in paths for caller in path[:-1]]
    checked = sum(known.get(caller) is not None for caller in steps) / len(steps)
    assert checked > 0.5, "javap has not shown the classes"
    wrong = sum(count for path, count in paths.items() if path[0] != entry or not all(map(is_call, path, path[1:])))
    total = sum(paths.values()) + cut
    report(f"samples that reach main, no frame skipped: {what}", 100 * (total - cut - wrong) / total, "%",
           f"{total} samples; {cut} marked, {wrong} refuted by javap, which knows {checked:.0%} of the callers",
           at_least=90)


@contextlib.contextmanager
def bpf_statistics() -> Iterator[None]:
    """The kernel times BPF programs while this descriptor, of BPF_ENABLE_STATS, is open."""
    fd = ctypes.CDLL(None, use_errno=True).syscall(321, 32, struct.pack("I", 0), 4)
    assert fd >= 0, os.strerror(ctypes.get_errno())
    yield
    os.close(fd)


def bpf_seconds(pid: int) -> float:
    programs = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            if match := re.search(r"prog_id:\s+(\d+)\nrun_time_ns:\s+(\d+)", path.read_text()):
                programs[match[1]] = int(match[2])
    return sum(programs.values()) / 1e9


def report_cost(what: str, argv: list[str], folder: Path) -> None:
    """The target loses the time of the BPF programs, which run in its place."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = folder / "times"
    done.write_text("")
    script = f'/usr/bin/time -f "%U %S" -o {done} "$@"; read -r _'
    command = [KTRACE, "stacks", "--sample", "99", "-o", "/dev/null", "--", "sh", "-c", script, "sh", *argv]
    with bpf_statistics(), subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as tracer:
        wait_for(done.read_text, "the program", 300)
        in_bpf = bpf_seconds(tracer.pid)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    target = sum(map(float, done.read_text().split()))
    own = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime - target
    report(f"CPU time lost to BPF at 99 Hz: {what}", 100 * in_bpf / target, "%",
           f"{in_bpf * 1e3:.1f} ms of {target:.1f} s; ktrace itself took {own:.2f} s", at_most=1)


def report_slow_down(folder: Path) -> None:
    (folder / "Rounds.java").write_text(ROUNDS)
    command = [f"{jdk(21)}/bin/java", "Rounds.java", "-encoding", "UTF-8", "-d", ".", "Calls0.java"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as workload:
        for _ in range(60):  # until the JIT has done most of its work
            one_round(workload)
        report("javac's slow-down at 99 Hz as ktrace begins", slow_down(workload, 99), "%", "it reads libjvm.so then")
        fast = slow_down(workload, FAST, warm_up=3)
    report("the same later, scaled down from a faster timer", fast * 99 / FAST, "%",
           f"{fast:.1f}% at {FAST} Hz", at_most=1)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text = (ROOT / "test/programs/Calls.java").read_text()
        for number in range(SOURCES):
            (folder / f"Calls{number}.java").write_text(text.replace("Calls", f"Calls{number}"))
        for version in 17, 21, 25:
            javac = [f"{jdk(version)}/bin/javac", "-encoding", "UTF-8", "-d", name, *map(str, folder.glob("*.java"))]
            for what, argv, entry in ((f"a loop, {version}", calls(version, "-Dms=2000", "spin"), "Calls.main"),
                                      (f"javac {version}", javac, "com.sun.tools.javac.Main.main")):
                output = run(KTRACE, "stacks", "--json", "-U", "--sample", "999", "--", *argv).stdout
                report_whole(what, version, records(output, "stack"), entry)
                report_cost(what, argv, folder)
        report_slow_down(folder)


if __name__ == "__main__":
    main()
