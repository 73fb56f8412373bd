"""Probes in arm64 programs. The truth is their source, and what they print when they are left alone."""
import collections
import re

import pytest

from harness import program, records
from harness.go import Build, go_build
from harness.leaks import HEAP, OPERATORS, blocks, held, leaker
from harness.strace import arm32


def counts(arm64, arguments):
    """By the function that was probed, with what the program printed and ktrace's notes."""
    result = arm64.run(f"ktrace stacks --json -o log {arguments} && echo LOG && cat log")
    assert result.returncode == 0, result.stderr
    printed, _, log = result.stdout.partition("LOG\n")
    found = collections.Counter()
    for stack in records(log, "stack"):
        found[tuple(frame["name"] for frame in stack["user"][:2])] += stack["count"]
    return found, printed, result.stderr


def test_each_kind_of_first_instruction(arm64):
    path = program("arm64_entries.c", "-O1")
    found, printed, notes = counts(arm64, f"'{path}:at_*' -- {path}")
    assert printed == arm64.output(path) == f"{50 * (1 + 2 + 3 + 4 + 5) + 50 * 51 // 2}\n"
    assert found == {(f"at_{name}", "main"): 50 for name in ("literal", "signing", "landing_pad", "branch", "page")}
    assert sorted(re.findall(r"skipping (\w+)", notes)) == ["at_exclusive", "at_literal_in_a_loop"]


def test_a_marker_with_a_semaphore(arm64):
    """Python passes this one for each call of sys.audit()."""
    found, _, _ = counts(arm64, "u:/usr/bin/python3:python:audit -- python3 -Sc 'pass'")
    more, _, _ = counts(arm64, "u:/usr/bin/python3:python:audit -- "
                        "python3 -Sc 'import sys; [sys.audit(\"x\") for _ in range(40)]'")
    assert 40 <= more.total() - found.total() <= 41  # the import may be audited too


def test_a_call_in_go_counts_once_though_the_stack_grows(arm64):
    path = go_build(Build("1.19"))
    assert counts(arm64, f"'{path}:main.desc*' -- {path} grow")[0].total() == 2001


def test_no_probe_goes_into_32_bit_code(arm64):
    path = arm32()
    result = arm64.run(f"ktrace stacks {path}:_start -- {path}")
    assert (result.returncode, result.stdout) == (1, "") and "32-bit ARM" in result.stderr


@pytest.mark.parametrize("signing", ["none", "standard"])
def test_leaks_of_each_function(arm64, signing):
    """malloc gets its large blocks from mmap, which must not count again."""
    flag = f"-mbranch-protection={signing}"
    for command, expected in ((f"{leaker('glibc', flag)} heap", HEAP),
                              (f"{leaker('glibc', flag, cpp=True)} operators escapes",
                               {**OPERATORS, **blocks(6, after=301)})):
        log = arm64.output(f"ktrace stacks --leaks --json -o log -- {command} >/dev/null; cat log")
        assert held(records(log)) == expected
