"""Comparing a line of ours with the installed strace's, where only a named difference may part them."""
import functools
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from . import PROCESSOR, ROOT, run
from .uapi import constants, definitions, evaluate

COMMENT = r" /\* (?:[^*]|\*(?!/))*? \*/"
TERM = rf"-?\w+(?:<<\w+)?(?:{COMMENT})?"
CONSTANT = re.compile(rf'("(?:[^"\\]|\\.)*"|{TERM}(?:\|{TERM})*)')
# Commands inside a buffer, which strace takes for requests, and requests whose size has changed since.
UNSTABLE = re.compile(r"B[CR]_|DRM_IOCTL_(SIS_|PANFROST_PERFCNT_DUMP|VIRTGPU_EXECBUFFER)")
REQUEST = re.compile(r"ioctl\([^,]*, (?:\w+ /\* )?(_IOC\([^)]*\)|[^,]*?)(?: \*/)?(?:, |\) =)")
ATTRIBUTE = re.compile(r"\{nla_len=\d+, nla_type=([^}]*)\}")
PADDING = re.compile(r"\) +=")
PIECE = re.compile(r'"(?:[^"\\]|\\.)*"|.')
NAME = r"\b_?[A-Z][A-Z0-9_]{2,}\w*"


class Difference(NamedTuple):
    """In lines where either tracer's matches `where`, what matches `part` is not compared, but for its group `keep`."""
    why: str
    where: str
    part: str


def strace_words() -> frozenset[str]:
    return words_of_strace(PROCESSOR.get())


@functools.cache
def words_of_strace(processor: str) -> frozenset[str]:
    """With every tail of each, since the linker lets strings share their ends."""
    folder = run(ROOT / "test/tools/fetch-sysroot").stdout.strip() + "/usr/bin" if processor == "arm64" else None
    strace = Path(shutil.which("strace", path=folder) or "strace")
    words = re.findall(r"[A-Z_]\w+", strace.read_bytes().decode("latin1"))
    return frozenset(word[at:] for word in words for at in range(len(word)))


def newer_names(text: str) -> set[str]:
    return set(re.findall(NAME, text)) - strace_words()


def spells_out(ours: str, theirs: str) -> bool:
    """Whether we name bits or a value that strace shows as a number, and name them as the kernel's headers do."""
    if ours.startswith('"') or theirs.startswith('"') or not re.search(NAME, ours):
        return False
    mine, wanted = re.findall(TERM, ours), re.findall(TERM, theirs)
    if len(mine) == len(wanted) == 1 and " /* " in ours:  # -X verbose
        number, _, comment = ours.removesuffix(" */").partition(" /* ")
        their_number, _, their_comment = theirs.removesuffix(" */").partition(" /* ")
        known = their_comment if "?" not in their_comment else ""
        return number == their_number and spells_out(comment, known or number)
    if len(mine) == len(wanted) > 1 and all(a == b or spells_out(a, b) for a, b in zip(mine, wanted)):
        return True
    rest = [re.sub(COMMENT, "", "|".join(term for term in terms if term not in other))
            for terms, other in ((mine, wanted), (wanted, mine))]
    if not all(rest) or re.search(NAME, rest[1]):
        return False
    value, their_value = evaluate(rest[0]), evaluate(rest[1])
    return value is not None and their_value in (value, value % 2**32, value % 2**64)


def with_shared_request_names(ours: str, theirs: str) -> tuple[str, str]:
    """Drivers come and go: we may have more of a request's names from the headers, and strace some that they lack."""
    mine, wanted = REQUEST.match(ours), REQUEST.match(theirs)
    if not mine or not wanted or mine[1] == wanted[1] or mine[1].startswith("EVIOC"):
        return ours, theirs
    names, their_names = ([name for name in request[1].split(" or ") if not UNSTABLE.match(name)]
                          for request in (mine, wanted))
    names, their_names = (
        [name for name in names if name in their_names or not (name in definitions() or name.startswith("_IOC("))],
        [name for name in their_names if name in names or name in definitions()])
    return ours.replace(mine[1], " or ".join(names), 1), theirs.replace(wanted[1], " or ".join(their_names), 1)


def cut_value(line: str, start: int) -> tuple[str, str]:
    """The line without the value of the netlink attribute whose header ends at `start`, and that value."""
    depth = 0
    for piece in PIECE.finditer(line, start) if line[start - 1:start + 2] == "}, " else ():
        depth += (piece[0] == "[") - (piece[0] == "]")
        if depth < 0:
            return line[:start] + line[piece.start():], line[start + 2:piece.start()]
    return line, ""


def without_newer_attributes(ours: str, theirs: str) -> tuple[str, str]:
    """strace shows their values as bytes. Where ours is a plain number, it must be what those bytes say."""
    at = their_at = 0
    while (mine := ATTRIBUTE.search(ours, at)) and (wanted := ATTRIBUTE.search(theirs, their_at)):
        at, their_at = mine.end(), wanted.end()
        if newer_names(mine[1]) and theirs.startswith(', "', their_at):
            (cut, value), (their_cut, data) = cut_value(ours, at), cut_value(theirs, their_at)
            if not (value.isdigit() and data.endswith('"')) or \
                    int(value) == int.from_bytes(bytes.fromhex(data.strip('"').replace("\\x", "")), "little"):
                ours, theirs = cut, their_cut
    return ours, theirs


def agree(ours: str, theirs: str) -> bool:
    ours, theirs = without_newer_attributes(*with_shared_request_names(ours, theirs))
    mine, wanted = CONSTANT.split(ours), CONSTANT.split(theirs)
    return len(mine) == len(wanted) and all(a == b or (at % 2 and spells_out(a, b))
                                            for at, (a, b) in enumerate(zip(mine, wanted)))


def kept(match: re.Match[str]) -> str:
    return match.groupdict().get("keep") or ""


def mismatches(pairs: Iterable[tuple[str, str]], differences: Iterable[Difference]) -> list[str]:
    """The pairs of our line and strace's that no difference explains."""
    unequal = [(PADDING.sub(") =", ours), PADDING.sub(") =", theirs)) for ours, theirs in pairs if ours != theirs]
    # All at once, which is faster.
    constants(name for ours, theirs in unequal for name in set(re.findall(NAME, ours)) if name not in theirs)
    rules = [(re.compile(difference.where), re.compile(difference.part)) for difference in differences]
    wrong = []
    for ours, theirs in (pair for pair in unequal if not agree(*pair)):
        mine, wanted = ours, theirs
        for where, part in rules:
            if where.search(ours) or where.search(theirs):
                mine, wanted = part.sub(kept, mine), part.sub(kept, wanted)
        if not agree(mine, wanted):
            wrong.append(f"strace: {theirs}\nktrace: {ours}")
    return wrong
