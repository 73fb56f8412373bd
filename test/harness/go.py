"""Building Go programs, and reading what their runtime says of their stacks."""
import dataclasses
import functools
import itertools
import os
import shutil
import subprocess
from pathlib import Path

from harness import PROCESSOR, PROGRAMS, ROOT, Record
from harness.stacks import in_order
from harness.toolchains import CACHE, conda

Place = tuple[str, str, int]


def goroot(version: str) -> Path:
    """Debian has 1.19."""
    debian = Path(f"/usr/lib/go-{version}")
    return debian if debian.exists() else conda(f"go-nocgo={version}") / "go"


@dataclasses.dataclass(frozen=True)
class Build:
    version: str
    traits: str = ""  # of: cgo pie library plugin stripped strip lld sectionless

    def __str__(self) -> str:
        return "-".join([self.version, *self.traits.split()])

    def has(self, trait: str) -> bool:
        return trait in self.traits.split()


def go_build(build: Build, source: str = "./gopher") -> str:
    """`source` is in test/programs, or a package of Go's own."""
    return built(build, source, PROCESSOR.get())


@functools.cache
def built(build: Build, source: str, processor: str) -> str:
    path = PROGRAMS / f"go-{build}-{processor}" / Path(source).stem
    target = {"GOARCH": "arm64", "CC": str(ROOT / "test/tools/arm64-cc")} if processor == "arm64" else {"CC": "gcc"}
    folder = ROOT / "test/programs" / source
    link = ["-s -w"] * build.has("stripped") + ["-extldflags=-fuse-ld=lld"] * build.has("lld")
    modes = {"library": "c-shared", "plugin": "plugin", "pie": "pie"}
    mode = next((mode for trait, mode in modes.items() if build.has(trait)), "exe")
    root = goroot(build.version)
    subprocess.run([root / "bin/go", "build", "-buildvcs=false", f"-buildmode={mode}", f"-ldflags={' '.join(link)}",
                    "-o", path, "." if folder.is_dir() else source], check=True,
                   cwd=folder if folder.is_dir() else ROOT / "test/programs",
                   env={**os.environ, "GOROOT": str(root), "GOCACHE": str(CACHE / "go-cache"), "GOTOOLCHAIN": "local",
                        "GOPROXY": "off", "CGO_ENABLED": str(int(build.has("cgo"))), **target})
    if build.has("strip"):
        subprocess.run(["strip", path], check=True)
    if build.has("sectionless"):
        subprocess.run([shutil.which("llvm-objcopy") or "llvm-objcopy-14", "--strip-sections", path], check=True)
    return str(path)


def printed(stderr: str) -> list[list[list[str]]]:
    """What gopher's mark() has printed: for each call, each caller's function, file, line and address."""
    return [[frame.split(" ") for frame in line.removeprefix("callers ").split(";")[:-1]]
            for line in stderr.splitlines() if line.startswith("callers ")]


def callers(stderr: str) -> list[list[Place]]:
    return [[(name, file, int(line)) for name, file, line, _ in stack] for stack in printed(stderr)]


def names(frames: list[Record]) -> list[str]:
    return [frame["name"] or "?" for frame in frames]


def above_mark(frames: list[Record]) -> list[Record]:
    return frames[names(frames).index("main.mark") + 1:]


def as_go_sees_it(frames: list[Record]) -> list[Place]:
    """The runtime knows nothing of C, or of the assembly between that and Go."""
    return [(frame["name"], frame["file"], frame["line"]) for frame in above_mark(frames)
            if frame["language"] == "go" and frame["name"] not in ("crosscall2", "runtime.asmcgocall")]


def but_for_c(stacks: list[list[Place]]) -> list[list[Place]]:
    """The runtime puts a stand-in for asmcgocall, and ends the stack of a C thread with the goroutine that it lends."""
    return [[place for place in (stack[:-1] if stack[-2][0] == "runtime.cgocallback" else stack)
             if place[0] != "runtime.systemstack_switch"] for stack in stacks]


def assert_steps_are_whole(stops: list[Record], stderr: str) -> None:
    """One instruction calls, returns or stays. So, from a stack that the runtime vouches for, none can skip a frame."""
    truth = [int(address) for *_, address in printed(stderr)[0]]
    base = truth[-3:]
    assert len(stops) > 5000
    assert [stop for stop in stops if stop["truncated"]] == []
    stacks = [stop["ours"] for stop in stops]
    # It yields once, and the scheduler's stack is no goroutine's.
    parts = [(ours, list(part)) for ours, part in itertools.groupby(stacks, lambda stack: bool(stack[-3:] == base))]
    assert [ours for ours, _ in parts] == [True, False, True]
    assert len({stack[-1] for stack in parts[1][1]}) == 1
    for _, part in parts:
        for before, after in zip(part, part[1:]):
            outer, inner = sorted((before, after), key=len)
            # A signal adds two frames: the interrupted one, and the code that returns to that.
            assert len(inner) - len(outer) <= 2 and inner[1 - len(outer):] == outer[1:], (before, after)


def assert_calls_of_the_runtime(found: list[Record], stderr: str) -> None:
    """For gopher's mode "system"."""
    ours = [call for call in found if "main.system" in names(call["stack"])]
    assert {call.get("truncated") for call in ours} == {None}
    assert {tuple(as_go_sees_it(call["stack"])) for call in ours} == {tuple(callers(stderr)[0])}
    for name, *path in (("mmap", "runtime.systemstack", "runtime.(*mheap).alloc", "runtime.mallocgc", "main.allocate"),
                        ("rt_sigreturn", "syscall.Tgkill", "main.interrupt"),
                        ("rt_sigreturn", "runtime.asyncPreempt", "main.loop"),
                        ("clone", "syscall.rawVforkSyscall", "syscall.forkAndExecInChild1", "main.spawn")):
        assert any(call["name"] == name and in_order(path, names(call["stack"])) for call in ours), name
