"""Every row of the table against the installed strace. test/unit/every_call.c makes the calls; none of them runs."""
import functools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, ROOT, differences, program, run
from harness.compare import mismatches
from harness.strace import ENGINES, mask, tracer

EVERY_CALL = BUILD / "test/every_call"
SEED = os.environ.get("ROWS_SEED", "1")

# strace 6.1 overruns a buffer and dies on a large signal set under -X verbose.
SIGNAL_SETS = """rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigtimedwait rt_sigtimedwait_time64 ptrace
    rt_sigsuspend sigreturn signalfd signalfd4 ppoll ppoll_time64 pselect6 pselect6_time64 epoll_pwait epoll_pwait2
    io_pgetevents io_pgetevents_time64 sigaction sigprocmask sigpending sigsuspend sgetmask ssetmask""".split()


def rows_of(*patterns):
    text = "".join(path.read_text() for pattern in patterns for path in (ROOT / "cmd/syscalls").glob(pattern))
    return set(re.findall(r"^[A-Z_]+\((\w+),", text, re.M))


def names_of(abi):
    text = (ROOT / f"cmd/syscalls/x86_64/numbers_{abi}.def").read_text()
    return set(re.findall(r"^[A-Z_]+\([^,]+, (\w+)", text, re.M))


NEVER_RETURN = {"exit", "exit_group"}  # real programs test these
ALL_NAMES = (names_of("x86_64") | names_of("i386")) - {"uretprobe", "uprobe"} - NEVER_RETURN
FAMILIES = rows_of("table/families/*.c", "table/ioctl/*.c", "table/net*/*.c") & ALL_NAMES


@functools.cache
def trace(command, options, rounds, names):
    with tempfile.NamedTemporaryFile("r", errors="replace") as out:
        result = run(*command, "-o", out.name, *options.split(), EVERY_CALL, SEED, rounds, 0, *names, cwd="/",
                     stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        assert result.returncode == 0
        lines = Path(out.name).read_text(errors="replace").split("\n")
    start = next(at for at, line in enumerate(lines) if re.match(r'seccomp\(|.*"name":"seccomp"', line))
    return [line for line in lines[start + 1:] if line and not line.startswith("[ Process")]


def compare(engine, options, rounds, names):
    theirs = trace(("strace",), options, rounds, names)
    ours = trace(tuple(tracer(engine)), options, rounds, names)
    assert len(ours) == len(theirs)
    wrong = mismatches(zip(ours, theirs), differences.ROWS + differences.FAMILIES + differences.OF_32_BITS)
    assert not wrong, f"{len(wrong)} lines differ:\n" + "\n".join(wrong[:12])
    return ours


@pytest.fixture(params=ENGINES)
def engine(request):
    if request.param == "bpf":
        request.getfixturevalue("bpf")
    return request.param


def without(*names):
    return tuple(f"!{name}" for name in sorted({*names, *NEVER_RETURN}))


def test_every_row_prints_what_strace_prints(engine):
    lines = compare(engine, "", 12, without(*FAMILIES))
    assert {line.split("(")[0] for line in lines} >= ALL_NAMES - FAMILIES - {"socketcall", "ipc"}


def test_the_families_do_too(engine):
    lines = compare(engine, "", 6, tuple(sorted(FAMILIES)))
    assert {line.split("(")[0] for line in lines} >= FAMILIES


@pytest.mark.parametrize("options", ["-v -y", "-X verbose -x -s 5", "-X raw -xx", "-e raw=all", "-e verbose=none"])
def test_styles(engine, options):
    compare(engine, options, 3, without(*FAMILIES, *(SIGNAL_SETS if "-X verbose" in options else [])))


@pytest.mark.parametrize("name", "%file %desc %network %process %signal %ipc %memory %creds %clock %pure %stat %lstat "
                                 "%fstat %%stat %statfs %fstatfs %%statfs".split())
def test_classes_are_straces(name):
    def selected(command):
        lines = trace(command, f"-e raw=all -e trace=seccomp,{name}", 1, without("ioctl"))
        return {line.split("(")[0] for line in lines if "(" in line and not line.startswith("syscall_0x")}

    known = {line.split("(")[0] for line in trace(("strace",), "-e raw=all", 1, without("ioctl"))}
    assert selected(tuple(tracer("ptrace"))) & known == selected(("strace",))


def test_every_row_gives_json(engine):
    def distinct(members):
        assert len(dict(members)) == len(members), members
        return dict(members)

    lines = trace(tuple(tracer(engine)), "--json -v -y", 2, without())
    parsed = [json.loads(line, object_pairs_hook=distinct) for line in lines]
    calls = [record for record in parsed if record["type"] == "syscall"]
    assert {call["name"] for call in calls} >= ALL_NAMES - {"socketcall", "ipc"}
    assert all(isinstance(call["args"], dict) for call in calls)


@pytest.mark.parametrize("options", ["", "-v -y -e read=all -e write=all"])
@pytest.mark.parametrize("bits", ["-m64", "-m32"])
def test_what_real_calls_give_back(engine, bits, options, tmp_path):
    for name in ("one", "two" * 20):
        (tmp_path / name).write_text("contents")
    (tmp_path / "link").symlink_to("one")

    def lines(*command):
        result = run(*command, *options.split(), program("results.c", bits), cwd=tmp_path, stdout=subprocess.DEVNULL)
        assert result.returncode == 0, result.stderr
        text = result.stderr[result.stderr.index("sched_yield("):]
        # Hide what the clock, the kernel's counters and the choice of pids decide.
        text = re.sub(r" /\* [-\d]+T[^*]*\*/| /\* [\d.]+ s \*/", "", text)
        text = re.sub(r"(\w*(sec|time|pid|ru_\w+)=)\d+", r"\1N", text)
        text = re.sub(r"^((wait4|clone).*= )\d+$", r"\1N", text, flags=re.M)
        return [re.sub(r" += ", " = ", line) for line in mask(text)]

    assert lines(*tracer(engine)) == lines("strace")


@pytest.mark.parametrize("bits", ["-m64", "-m32"])
def test_layouts_are_those_of_the_kernels_headers(bits):
    result = run("gcc", bits, "-fsyntax-only", "-DARCH=x86_64", f"-I{ROOT}", ROOT / "test/unit/layouts.h")
    assert result.returncode == 0, result.stderr
