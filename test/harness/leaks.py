"""The leaker programs as built for each allocator, and what their sources say that they leave."""
import functools
import os
import shutil
import unittest
from collections.abc import Iterable
from pathlib import Path

from harness import PROGRAMS, Record, program
from harness.go import Build, go_build

PAGE, MIB, THREADS = 4096, 1 << 20, 8
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
MUSL = Path("/lib/ld-musl-x86_64.so.1")
PRIVATE = PROGRAMS / "private-allocators"
JEMALLOC = PRIVATE / "libjemalloc.so.2"
FLAGS = ("-O1", "-w", "-pthread", "-fno-builtin")

# Bytes and blocks, by the function that allocated them, less its "at_".
Blocks = dict[str, tuple[int, int]]


def blocks(count: int = 1, **sizes: int) -> Blocks:
    return {name: (count * size, count) for name, size in sizes.items()}


HEAP = {
    **blocks(2, malloc=101, empty=0, calloc=7 * 103, calloc_small=9, from_null=107, posix_memalign=127,
             aligned_alloc=192, memalign=131, valloc=137, strdup=13, large=40 * MIB + 1, large_calloc=3 * (MIB + 1)),
    **blocks(grown=55, moved=70001, shrunk=11, reallocarray=5 * 113, large_grown=90 * MIB + 3, not_grown=109)}
MAPPINGS = {
    **blocks(mmap=10001, shared=PAGE, stack=5 * PAGE, left=3 * PAGE, right=2 * PAGE, under=7 * PAGE, over=2 * PAGE,
             mremap=300 * PAGE, mremap_shrunk=PAGE),
    "holed": (7 * PAGE, 2)}
OPERATORS = blocks(new=201, new_array=202, nothrow=203, nothrow_array=204, aligned=205, aligned_array=206,
                   aligned_nothrow=207, aligned_nothrow_array=208, not_grown=109)
GO = blocks(4, go=401)


def churned(rounds: int) -> Blocks:
    """After the scenes `threads` and `mapping-threads`."""
    return {**blocks(THREADS * rounds // 10, malloc=101), **blocks(THREADS * rounds // 2, mremap=300 * PAGE)}


def need(path: str | Path | None, package: str) -> None:
    if not path or not os.path.exists(path):
        raise unittest.SkipTest(f"needs Debian's {package}")


@functools.cache
def private() -> dict[str, str]:
    """An environment with copies of the libraries, so that probes on them touch nobody else."""
    PRIVATE.mkdir(parents=True, exist_ok=True)
    for library in (LIBRARIES / "libc.so.6", LIBRARIES / "libstdc++.so.6", LIBRARIES / JEMALLOC.name, MUSL):
        if library.exists() and not (PRIVATE / library.name).exists():
            shutil.copy(library, PRIVATE)
    return {**os.environ, "LD_LIBRARY_PATH": str(PRIVATE)}


def leaker(allocator: str = "glibc", *more: str, cpp: bool = False) -> str:
    """`allocator` is glibc, musl or jemalloc, perhaps with "-static"."""
    name, _, static = allocator.partition("-")
    source, compiler = ("leaker_cpp.cc", "g++") if cpp else ("leaker.c", "gcc")
    flags = [*FLAGS, *more, *(["-static"] if static else [])]
    if name == "jemalloc":
        need(LIBRARIES / "libjemalloc.a", "libjemalloc-dev")
        flags += ["-ljemalloc", "-lm"]
    if name == "musl":
        need(shutil.which(compiler := "musl-gcc"), "musl-tools")
        private()
        flags += [] if static else [f"-Wl,--dynamic-linker={PRIVATE / MUSL.name}"]
    return program(source, *flags, compiler=compiler)


def go_program(source: str = "leaker_go.go") -> str:
    return go_build(Build("1.19", "cgo"), source)


def names(stack: Record) -> list[str]:
    return [frame["name"] or "?" for frame in stack["user"]]


def held(found: Iterable[Record], **wanted: object) -> Blocks:
    """The sums of the stacks that have these values. What the runtime holds for itself is left out."""
    sums: Blocks = {}
    for stack in found:
        if stack["type"] != "stack" or any(stack[key] != value for key, value in wanted.items()):
            continue
        assert stack["unit"] == "bytes" and stack["user"], stack
        for name in [name.removeprefix("at_") for name in names(stack) if name.startswith("at_")][:1]:
            size, count = sums.get(name, (0, 0))
            sums[name] = (size + stack["weight"], count + stack["count"])
    return sums
