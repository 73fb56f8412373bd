"""Crashed guests for the tests and benchmarks of `bt`, and the truth about their tasks."""
import atexit
import collections
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import ARM64_BUILD, KTRACE, ROOT, Record, building_for, ktrace, records, run, stuck
from harness.guest import GUEST, Guest, require

# Skylake has four levels of page tables, and needs every mitigation; QEMU's default has five.
MITIGATED = ("--cpu", "Skylake-Client", "--append", "spectre_v2=retpoline retbleed=stuff")
MACHINES = {
    "6.1-kdump": ("6.1", "--kdump", "--crash", "nmi", "--snapshots", "1"),
    "6.12-mitigated": ("6.12", *MITIGATED, "--crash", "null", "--tracer", "function_graph", "--snapshots", "1"),
    "6.1-mitigated": ("6.1", *MITIGATED, "--tracer", "function_graph", "--snapshots", "3"),
    "6.12-plain": ("6.12", "--tracer", "function", "--snapshots", "3"),
    "6.12-kdump": ("6.12", "--kdump", "--append", "", "--crash", "null"),
    "6.12-nmi": ("6.12", *MITIGATED, "--crash", "nmi"),
    "6.1-fp": ("6.1-fp", *MITIGATED, "--crash", "null", "--tracer", "function_graph", "--snapshots", "3"),
    "6.1-many": ("6.1", "--many", "2500"),
}
# For the matrix. 6.1 names no variables, so no pointer of it can be cleared, and kexec-tools 2.0.25 fails on it.
ARM64_MACHINES = {
    "6.1-arm64": ("6.1-arm64", "--tracer", "function_graph", "--snapshots", "1"),
    "6.12-arm64": ("6.12-arm64", "--crash", "null", "--tracer", "function_graph", "--snapshots", "1"),
    "6.12-16k-arm64": ("6.12-16k-arm64", "--kdump", "--crash", "null", "--tracer", "function", "--snapshots", "1"),
    "7.3-arm64": ("7.3-arm64", "--cpu", "neoverse-n1", "--append", "", "--snapshots", "1"),
    "7.3-rt-arm64": ("7.3-rt-arm64", "--crash", "null", "--tracer", "function_graph", "--snapshots", "1"),
}

# Runs in the guest while its tasks are parked.
LIVE = """
cd /dev/shm; cp {ktrace} .
setpriv --bounding-set -bpf,-sys_admin,-perfmon ./ktrace bt --all --json >live-kcore
mount --bind /dev/null /proc/kcore
./ktrace bt --all --json >live-bpf
./ktrace bt --state D --group --method=scan >live-hung
./ktrace bt --text t --json >live-text
taskset 2 cat /dev/urandom >/dev/null & busy=$!
taskset 1 ./ktrace bt $busy --user --json >live-running; kill $busy
unshare --pid --fork --mount-proc sh -c './park select >/dev/null; exec ./ktrace bt --all --json' >live-namespace
cp live-* /out/
"""

Stack = list[tuple[str, int]]


@functools.cache
def store() -> Path:
    """KTRACE_DUMPS names a folder in which dumps are kept from one run to the next."""
    if kept := os.environ.get("KTRACE_DUMPS"):
        return Path(kept)
    folder = tempfile.mkdtemp(prefix="ktrace-dumps-")
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


def image(kernel: str, kind: str = "vmlinuz") -> str:
    require(kernel)
    return subprocess.check_output([GUEST, kind, kernel], text=True).strip()


def backtraces(*args: object, status: int = 0, **options: object) -> list[Record]:
    result = ktrace("bt", "--json", *args, **options)
    assert result.returncode == status, result.stderr
    return records(result.stdout, "backtrace")


def places(trace: Record) -> Stack:
    return [(frame["name"], frame["offset"]) for frame in trace["frames"]]


def names(trace: Record) -> list[str]:
    return [frame["name"] for frame in trace["frames"]]


def proc_stack(text: str) -> Stack:
    return [(name, int(offset, 16)) for name, offset in re.findall(r"\] (\S+)\+0x(\w+)/", text)]


def assert_equals_proc(trace: Record, truth: Stack) -> None:
    """/proc/PID/stack leaves out the scheduler's own functions, which are at the top."""
    found = places(trace)
    assert truth and found[-len(truth):] == truth, trace["comm"]
    above = found[:-len(truth)]
    assert all(re.search("switch_to|sched|nanosleep|wait_for_|_lock|_down", name) for name, _ in above), found
    assert trace["complete"]


class Dump:
    """One of MACHINES or ARM64_MACHINES, crashed. See test/tools/make-dump for its files."""

    def __init__(self, name: str) -> None:
        self.name, self.folder = name, store() / name
        self.kernel, *self.options = (MACHINES | ARM64_MACHINES)[name]
        arm64 = name in ARM64_MACHINES
        if not (self.folder / "done").exists():
            require(self.kernel)
            self.folder.mkdir(parents=True, exist_ok=True)
            with building_for("arm64" if arm64 else "x86_64"):
                waits = "" if self.kernel == "6.1-fp" else stuck.before_a_crash()  # it cannot throttle I/O
            live = LIVE.format(ktrace=ARM64_BUILD / "ktrace" if arm64 else KTRACE)
            (self.folder / "live").write_text("" if "--many" in self.options else live + waits)
            Guest.stop_running()
            made = run(ROOT / "test/tools/make-dump", self.kernel, self.folder, *self.options,
                       "--script", self.folder / "live", timeout=3600)
            assert made.returncode == 0, made.stderr
            (self.folder / "done").touch()
        self.core = self.folder / "vmcore"
        self.pids = {name: int(pid) for name, pid in map(str.split, self.text("pids").splitlines())}
        self.truth: dict[int, Stack] = collections.defaultdict(list)
        for line in self.text("stacks").splitlines():
            self.truth[int(line.split("/")[4])] += proc_stack(line)
        self.skipped = [self._restore_skipped_caller()] if self.kernel == "6.1-fp" else []

    def _restore_skipped_caller(self) -> str:
        """The kernel's frame pointers pass over the caller of the copy that faulted. Its log has it as a guess."""
        log = self.text("sysrq-t.txt").partition("task:kernfault")[2]
        name, offset = re.findall(r" R15: .*\n.* \? (\S+)\+0x(\w+)/", log)[0]
        stack = self.truth[self.pids["kernfault"]]
        stack.insert([name for name, _ in stack].index("asm_exc_page_fault") + 2, (name, int(offset, 16)))
        return str(name)

    def text(self, name: str) -> str:
        return (self.folder / name).read_text()

    def converted(self, *flags: str) -> Path:
        """The dump as makedumpfile writes it with these flags."""
        path = self.folder / ("vmcore" + "".join(flags))
        if not path.exists():
            with path.with_suffix(".flat-new").open("w") as flat:
                made = run("makedumpfile", *flags, self.folder / "vmcore.kd", *([] if "-F" in flags else [path]),
                           stdout=flat)
            assert made.returncode == 0, made.stderr
            if "-F" in flags:
                path.with_suffix(".flat-new").rename(path)
        return path

    def assert_parked(self, traces: list[Record]) -> None:
        by_tid = {trace["tid"]: trace for trace in traces}
        for pid in self.pids.values():
            assert_equals_proc(by_tid[pid], self.truth[pid])


@functools.cache
def dump(name: str) -> Dump:
    return Dump(name)
