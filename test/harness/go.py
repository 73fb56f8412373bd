"""Building Go programs, and reading what their runtime says of their stacks."""
import dataclasses
import functools
import os
import shutil
import subprocess
from pathlib import Path

from harness import PROCESSOR, PROGRAMS, ROOT, Record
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
