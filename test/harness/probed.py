"""test/programs/probed.c and its library, with the calls that it makes."""
import functools
from pathlib import Path

from harness import ROOT, program

CALLS = {"plain": 32, "plain*": 32, "versioned": 7, "chosen": 5, "cloned": 6, "split": 6, "split*": 6, "many_*": 12}
SALES = 9
THREADS = 3


@functools.cache
def library() -> str:
    built = Path(program("probed_lib.c", "-O2", "-shared", "-fPIC", "-Wl,-soname,libprobed.so.1",
                         f"-Wl,--version-script={ROOT}/test/programs/probed_lib.map"))
    return str(built.replace(built.parent.parent / "libprobed.so.1"))


def probed(*flags: str) -> str:
    """It finds the library through its RUNPATH."""
    library()
    return program("probed.c", "-O1", f"-L{Path(library()).parent}", "-l:libprobed.so.1", "-Wl,-rpath,$ORIGIN/..",
                   *flags)


def total(folded: str) -> int:
    """The events in the output of stacks -f."""
    return sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines())
