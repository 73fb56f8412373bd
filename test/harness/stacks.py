"""Running `ktrace stacks` on user code, and reading what it counted."""
import collections
import os
import re
import shutil
from collections.abc import Iterable
from typing import Any

from harness import PROGRAMS, ktrace, records


def private_libc() -> dict[str, str]:
    """An environment in which `c:` is a copy of libc, so that probes on it touch nobody else."""
    folder = PROGRAMS / "private-libc"
    if not folder.exists():
        folder.mkdir(parents=True)
        shutil.copy("/lib/x86_64-linux-gnu/libc.so.6", folder)
    return {**os.environ, "LD_LIBRARY_PATH": str(folder)}


def paths(output: str) -> "collections.Counter[str]":
    """The user halves in JSON output as "leaf caller ...", each up to main or a thread's function.

    What lies below those differs with the C library and its debug files, so it is only checked to be complete.
    """
    found: collections.Counter[str] = collections.Counter()
    for stack in records(output, "stack"):
        names = [frame["name"] or "?" for frame in stack["user"]]
        if stack["truncated"]:
            names.append(f"[{stack['truncated']}]")
        elif ends := [at for at, name in enumerate(names[:-1]) if name in ("main", "worker")]:
            del names[ends[0] + 1:]
        found[" ".join(names)] += stack["count"]
    return found


def without_libc(found: "collections.Counter[str]") -> "collections.Counter[str]":
    """Leave out what libc puts between a function of ours and its callback."""
    merged: collections.Counter[str] = collections.Counter()
    for path, count in found.items():
        merged[re.sub(r"(?<=handler) .* (?=interrupt)|(?<=compare) .* (?=library)", " ", path)] += count
    return merged


def run_stacks(*args: object, **options: Any) -> str:
    """The JSON output of a run that must succeed and lose nothing."""
    result = ktrace("stacks", "--json", *args, **options)
    assert result.returncode == 0, result.stderr
    assert records(result.stdout, "end")[0]["lost"] == 0
    return result.stdout


def in_order(wanted: Iterable[object], found: Iterable[object]) -> bool:
    rest = iter(found)
    return all(each in rest for each in wanted)
