"""Go's stacks, judged by what runtime.Callers says of them."""
import collections
import contextlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, ktrace, records, run, wait_for
from harness.go import (Build, as_go_sees_it, assert_calls_of_the_runtime, assert_steps_are_whole, but_for_c, callers,
                        go_build, names)
from harness.stacks import in_order, private_libc, run_stacks

pytestmark = pytest.mark.usefixtures("bpf")

OLD, NEW = Build("1.19", "stripped"), Build("1.26", "cgo stripped")
OLD_CGO = Build("1.19", "cgo")
OTHERS = [Build("1.19", "pie"), Build("1.19", "cgo pie strip"), Build("1.19", "cgo pie stripped lld"),
          Build("1.20", "cgo"), Build("1.21", "pie stripped"), Build("1.21", "cgo"), Build("1.23", "cgo pie strip"),
          Build("1.25"), Build("1.25", "cgo stripped"), Build("1.26"), Build("1.26", "pie stripped"),
          Build("1.26", "cgo pie lld"), Build("1.26", "sectionless")]


def slow(*builds):
    return [pytest.param(build, marks=pytest.mark.slow) for build in builds]


each_build = pytest.mark.parametrize("build", [OLD, NEW, *slow(OLD_CGO, *OTHERS)], ids=str)
old_and_new = pytest.mark.parametrize("build", [OLD, NEW], ids=str)
ENGINES = ["ptrace", "bpf"]


def calls(tmp_path, engine, which, *argv):
    result = ktrace("syscalls", f"--engine={engine}", "-f", "-k", "--lines", "--json", "-o", tmp_path / "out", "-e",
                    f"trace={which}", *argv)
    assert result.returncode == 0, result.stderr
    return records((tmp_path / "out").read_text(), "syscall"), result.stderr


@each_build
@pytest.mark.parametrize("engine", ENGINES)
def test_system_calls(tmp_path, build, engine):
    found, stderr = calls(tmp_path, engine, "getppid", go_build(build))
    assert len(found) == (10 if build.has("cgo") else 8)
    assert {call.get("truncated") for call in found} == {None}
    assert [as_go_sees_it(call["stack"]) for call in found] == but_for_c(callers(stderr))


@each_build
def test_a_probe(build):
    path = go_build(build)
    result = ktrace("stacks", "--json", "--lines", f"{path}:main.mark", "--", path)
    stacks = records(result.stdout, "stack")
    assert {(stack["truncated"], stack["count"]) for stack in stacks} == {(None, 1)}
    assert sorted(as_go_sees_it(stack["user"]) for stack in stacks) == sorted(but_for_c(callers(result.stderr)))


@pytest.mark.parametrize("engine", ENGINES)
def test_c_frames_are_in_their_place(tmp_path, engine):
    (*_, nested, foreign), _ = calls(tmp_path, engine, "getppid", go_build(OLD_CGO))
    known = ("main.callback", "c_relay", "runtime.cgocall", "c_thread", "main.main")
    assert [(frame["name"], frame["language"]) for frame in nested["stack"] if frame["name"] in known] == \
        [("main.callback", "go"), ("c_relay", None), ("runtime.cgocall", "go")] * 3 + [("main.main", "go")]
    assert [name for name in names(foreign["stack"]) if name in known] == ["main.callback", "c_relay", "c_thread"]


@pytest.mark.parametrize("build", slow(Build("1.19", "cgo library"), Build("1.26", "cgo library stripped")), ids=str)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_library(tmp_path, build, engine):
    found, stderr = calls(tmp_path, engine, "getppid", sys.executable, "-c",
                          f"import ctypes; ctypes.CDLL({go_build(build)!r}).Marks()")
    assert len(found) == 10 and {call.get("truncated") for call in found} == {None}
    assert [as_go_sees_it(call["stack"]) for call in found] == but_for_c(callers(stderr))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_a_plugin(tmp_path, engine):
    found, _ = calls(tmp_path, engine, "getppid", go_build(OLD_CGO, "./plugged"),
                     go_build(Build("1.19", "cgo plugin"), "./plugged"))
    assert len(found) == 30 and {call.get("truncated") for call in found} == {None}
    assert all(in_order(["getppid", "plugged.Call", "main.main"], names(call["stack"])) for call in found)


@pytest.mark.parametrize("engine", ENGINES)
def test_two_runtimes(tmp_path, engine):
    """Until the tables are loaded, there is a copy of only one goroutine's stack."""
    found, _ = calls(tmp_path, engine, "getppid", go_build(OLD_CGO, "./host"),
                     go_build(Build("1.19", "cgo library"), "./host"))
    whole = ["main.Call", "main.library", "main.main"]
    assert len(found) == 30 and not found[-1].get("truncated")
    for call in found:
        ours = [name for name in names(call["stack"]) if name in whole]
        assert ours == (whole[:len(ours)] if engine == "bpf" and call.get("truncated") else whole)


@each_build
@pytest.mark.parametrize("engine", ENGINES)
def test_the_runtimes_own_calls(tmp_path, build, engine):
    found, stderr = calls(tmp_path, engine, "mmap,rt_sigreturn,clone,clone3", go_build(build), "system")
    assert_calls_of_the_runtime(found, stderr)


@each_build
def test_every_instruction(build):
    result = run(BUILD / "test/unwind_oracle", "steps", go_build(build), "steps", timeout=20)
    assert_steps_are_whole(records(result.stdout), result.stderr)


@each_build
@pytest.mark.parametrize("mode", [["--sample", "1999"], ["--wall"]], ids=" ".join)
def test_samples(build, mode):
    result = ktrace("stacks", "--json", "--lines", *mode, "--", go_build(build), "spin")
    stacks = [stack for stack in records(result.stdout, "stack") if stack["user"]]
    ours = [stack for stack in stacks if "main.spin" in names(stack["user"])]
    assert {(stack["truncated"], *as_go_sees_it(stack["user"])) for stack in ours} == \
        {(None, *callers(result.stderr)[0])}
    cut = [stack for stack in stacks if stack["truncated"]]
    assert sum(stack["count"] for stack in cut) < 0.01 * sum(stack["count"] for stack in ours)
    if mode != ["--wall"]:
        assert any("[vdso]" == stack["user"][0]["object"] for stack in ours)
        assert any("runtime.systemstack" in names(stack["user"]) for stack in ours)


@contextlib.contextmanager
def waiting(build):
    with subprocess.Popen([go_build(build), "wait"], stdin=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        [truth] = callers(process.stderr.readline())
        wait_for(lambda: Path(f"/proc/{process.pid}/syscall").read_text().startswith("0 0x0 "), "its read")
        yield process.pid, truth


@old_and_new
@pytest.mark.parametrize("command, kind", [(["bt", "--user"], "backtrace"),
                                           (["stacks", "--off-cpu", "-D", "0.1"], "stack")])
def test_threads_that_were_already_waiting(build, command, kind):
    with waiting(build) as (pid, truth):
        stacks = records(ktrace(*command, "--json", "--lines", "-p", pid).stdout, kind)
    assert [as_go_sees_it(stack["user"]) for stack in stacks if "main.mark" in names(stack["user"])] == [truth]
    assert not any(stack.get("truncated") or stack.get("user_truncated") for stack in stacks)
    assert any(in_order(["runtime.sysmon", "runtime.mstart"], names(stack["user"])) for stack in stacks)


def test_leaks_of_c_reach_the_goroutine():
    """The C library keeps the thread's table of local storage with its stack."""
    stacks = records(run_stacks("--leaks", "--", go_build(OLD_CGO), env=private_libc()), "stack")
    assert any(not stack["truncated"] and in_order(["c_start_thread", "runtime.cgocall", "main.marks", "main.main"],
                                                   names(stack["user"])) for stack in stacks)


def test_stripping_changes_nothing_and_lines_come_only_on_request():
    def stacks(build):
        found = records(run_stacks(f"{go_build(build)}:main.mark", "--", go_build(build)), "stack")
        assert not any(frame.get("line") for stack in found for frame in stack["user"])
        return sorted([(frame["name"], frame["offset"], frame.get("inlined", False)) for frame in stack["user"]]
                      for stack in found)

    assert stacks(OLD) == stacks(Build("1.19"))
    assert any(name == "main.inner" and inlined for stack in stacks(OLD) for name, _, inlined in stack)


@each_build
def test_a_call_counts_once_though_the_stack_grows(build):
    path = go_build(build)
    counts = collections.Counter()
    for pattern, mode in ("main.desc*", "grow"), ("main.größe", "marks"), ("runtime.args", "grow"):
        for stack in records(run_stacks(f"{path}:{pattern}", "--", path, mode), "stack"):
            counts[pattern] += stack["count"]
    # The last is called once, from assembly, through a wrapper of the same name.
    assert counts == {"main.desc*": 2001, "main.größe": 1, "runtime.args": 1}


def test_the_linkers_names_stand():
    """Of the first two, the wrapper has the suffix, and of the others the function."""
    path = go_build(Build("1.19"))
    for name in "runtime.args", "runtime.args.abi0", "runtime.rt0_go", "runtime.rt0_go.abi0", "runtime.args*":
        assert [stack["count"] for stack in records(run_stacks(f"{path}:{name}", "--", path), "stack")] == [1], name


@old_and_new
def test_list(build):
    path = go_build(build)
    listed = ktrace("stacks", "--list", f"{path}:main.*").stdout.replace(f"{path}:", "").split()
    assert {"main.mark", "main.generic[...]", "main.large.visit", "main.(*large).visit"} <= set(listed)
    missing = ktrace("stacks", f"{path}:main.nothing_like_it", "--", path)
    assert missing.returncode and "inlined everywhere" in missing.stderr


def test_a_table_of_an_unknown_version(tmp_path):
    """It has no symbols either. The runtime checks the number too, and dies of it with a message."""
    path = Path(shutil.copy(go_build(OLD), tmp_path))
    header = b"\xf0\xff\xff\xff\0\0\x01\x08"
    path.write_bytes(path.read_bytes().replace(header, b"\xf7" + header[1:]))
    result = ktrace("syscalls", "-k", "--json", "-o", tmp_path / "out", "-e", "trace=write", path)
    found = records((tmp_path / "out").read_text(), "syscall")
    assert len(found) > 1 and all(call.get("truncated") and set(names(call["stack"])) == {"?"} for call in found)
    assert result.stderr.count("does not have the tables of 64-bit Go") == 1
