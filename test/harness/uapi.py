"""The newest UAPI headers in Debian's archive, as the oracle for names that the installed strace is too old for."""
import collections
import functools
import re
from collections.abc import Iterable
from pathlib import Path

import pytest

from . import PROCESSOR, ROOT, run

MULTIARCH = {"x86_64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
COMPILERS = {"x86_64": "gcc", "arm64": str(ROOT / "test/tools/arm64-cc")}
FOLDERS = ["asm-generic", "linux", "mtd", "scsi", "drm", "sound", "misc", "rdma", "video", "xen", "cxl", "fwctl"]
# The headers that a program includes to get these.
THROUGH = {"asm-generic/unistd.h": "asm/unistd.h", "asm-generic/mman-common.h": "asm/mman.h",
           "asm-generic/fcntl.h": "asm/fcntl.h", "linux/mptcp_pm.h": "linux/mptcp.h"}
PRELUDES = ["", "#include <sys/socket.h>\n#include <stdint.h>\n", "#include <linux/fcntl.h>\n#include <linux/fs.h>\n"]
KNOWN: dict[str, dict[str, int | None]] = {processor: {} for processor in MULTIARCH}


@functools.cache
def headers() -> Path:
    result = run(ROOT / "test/tools/fetch-kernel", "headers", timeout=600)
    if result.returncode == 77:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip(), "usr/include")


def compiler() -> list[str]:
    """Like all here, for the processor that building_for() has chosen."""
    return [COMPILERS[PROCESSOR.get()], "-w", f"-I{headers()}", f"-I{headers() / MULTIARCH[PROCESSOR.get()]}"]


def definitions() -> dict[str, str]:
    """The header of each macro and enumerator."""
    return definitions_of(MULTIARCH[PROCESSOR.get()])


@functools.cache
def definitions_of(multiarch: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in (path for folder in (f"{multiarch}/asm", *FOLDERS)
                 for path in sorted((headers() / folder).rglob("*.h"))):
        text = re.sub(r"/\*.*?\*/", "", path.read_text(errors="replace"), flags=re.S)
        header = str(path.relative_to(headers())).removeprefix(f"{multiarch}/")
        for name in re.findall(r"^\s*#\s*define\s+(\w+)\s|^\s*(\w+)\s*(?:[=,]|$)", text, re.M):
            found.setdefault(name[0] or name[1], header)
    return {**dict.fromkeys(("SOL_MPTCP", "SOL_MCTP", "SOL_SMC"), "sys/socket.h"), **found}


def compiled(header: str, names: list[str]) -> dict[str, int]:
    """Each value is stored with bits flipped, since the assembler has another spelling for zero."""
    for prelude in PRELUDES:
        source = f"{prelude}#include <{THROUGH.get(header, header)}>\n" + "".join(
            f"const unsigned long long value_{name} = ({name}) ^ 0x5555555555555555;\n" for name in names)
        result = run(*compiler(), "-S", "-o-", "-xc", "-", input=source)
        if not result.returncode:
            return {name: (int(value) + 2**63) % 2**64 - 2**63 ^ 0x5555555555555555
                    for name, value in re.findall(r"^value_(\w+):\n\s+\.(?:quad|xword)\s+(-?\d+)", result.stdout, re.M)}
    if len(names) == 1:
        return {}
    half = len(names) // 2
    return compiled(header, names[:half]) | compiled(header, names[half:])


def constants(names: Iterable[str]) -> dict[str, int | None]:
    """The values of `names`, with None for one that the headers lack."""
    wanted, by_header, known = set(names), collections.defaultdict(list), KNOWN[PROCESSOR.get()]
    for name in sorted(wanted - known.keys()):
        known[name] = None
        if name in definitions():
            by_header[definitions()[name]].append(name)
    for header, group in by_header.items():
        known.update(compiled(header, group))
    return {name: known[name] for name in wanted}


def evaluate(expression: str) -> int | None:
    """Of numbers and constants joined by | and <<. None if the headers lack one of the names."""
    values = constants(re.findall(r"\b[A-Za-z_]\w*", expression))
    total = 0
    for term in expression.split("|"):
        numbers = [values[word] if word in values else int(re.sub("^0(?=[0-7])", "0o", word).rstrip("UL"), 0)
                   for word in map(str.strip, term.split("<<"))]
        if numbers[0] is None or numbers[-1] is None:
            return None
        total |= numbers[0] << numbers[-1] if len(numbers) > 1 else numbers[0]
    return total
