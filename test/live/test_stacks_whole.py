"""Stacks whose frames or names are hard to come by, and those that must not be called complete."""
import os
import re
import shutil
import subprocess

import pytest

from harness import Tracer, ktrace, program, records, run
from harness.stacks import paths, run_stacks

pytestmark = pytest.mark.usefixtures("bpf")
GETPPID = "t:syscalls:sys_enter_getppid"
SKIPPING = "frame pointers that may skip frames"
NO_TABLES = ("-O2", "-fno-omit-frame-pointer", "-fno-asynchronous-unwind-tables")


def frames(*flags):
    return program("frames.c", *(flags or ["-O2"]))


def reasons(*args, **options):
    output = run_stacks(*args, **options)
    [summary] = records(output, "summary")
    return summary["complete"], summary["truncated"]


def test_a_function_without_a_frame_pointer_hides_its_caller():
    path = frames(*NO_TABLES)
    assert reasons(f"{path}:target", "--", path, "frameless=3", "repeat=2") == (2, {SKIPPING: 3})


def test_frame_pointers_of_unknown_functions_prove_nothing():
    path = frames(*NO_TABLES, "-s")
    assert reasons("-U", GETPPID, "--", path, "repeat=3") == (0, {SKIPPING: 3})


@pytest.mark.parametrize("options, expected", [
    ("-Xmx1g", (0, {SKIPPING: 5})), ("-XX:+PreserveFramePointer", (5, {})),
    ("-XX:+PreserveFramePointer -XX:-PreserveFramePointer", (0, {SKIPPING: 5}))])
def test_code_of_a_jvm(tmp_path, options, expected):
    shutil.copy(program("frames_plugin.c", "-shared", "-fPIC", "-DINNER=one", "-DROOM=1"), tmp_path / "libjvm.so")
    env = {"LD_PRELOAD": str(tmp_path / "libjvm.so")}
    with subprocess.Popen([frames(), *options.split(), "wait", "jit=5"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, env=env) as process:
        process.stdout.readline()
        with Tracer(tmp_path, "stacks", "--json", "-U", "-p", process.pid, GETPPID) as tracer:
            process.stdin.close()
            [summary] = records(tracer.wait(), "summary")
    assert (summary["complete"], summary["truncated"]) == expected


def test_a_stack_without_frames_is_not_complete():
    """The parent is told of the exit once the memory has gone."""
    assert reasons("-U", "t:signal:signal_generate", "--", "true") == \
        (0, {"an exit or exec that has released the stack": 1})


def test_two_copies_of_a_program(tmp_path):
    one, two = (shutil.copy(frames(), tmp_path / name) for name in ("one", "two"))
    argv = ["-U", GETPPID, "--", "sh", "-c", f"{one} repeat=3; {two} repeat=5"]
    ours = [stack for stack in records(run_stacks(*argv), "stack") if stack["user"][1]["name"] == "target"]
    assert [(stack["user"][1]["object"], stack["count"]) for stack in ours] == [(str(one), 3), (str(two), 5)]
    assert ";main;repeat;target;syscall 8\n" in ktrace("stacks", "-f", *argv).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to make a set-id program")
def test_after_a_set_id_program(tmp_path):
    setid = shutil.copy("/usr/bin/env", tmp_path / "setid")
    os.chown(setid, 0, 65534)
    os.chmod(setid, 0o2755)
    assert paths(run_stacks("-U", GETPPID, "--", setid, frames(), "repeat")) == {"syscall target repeat main": 1}


@pytest.mark.parametrize("kind, how, when", [
    *(("program", how, when) for how in ("anon", "shared", "file") for when in ("before", "after")),
    ("library", "anon", "before"), ("library", "file", "after")])
def test_code_that_was_moved(tmp_path, kind, how, when):
    path = program("moved.c", "-O2", *(["-shared", "-fPIC"] if kind == "library" else []))
    if kind == "library":
        assert not run("gcc", path, "-o", tmp_path / "user").returncode
        path = tmp_path / "user"
    with subprocess.Popen([path, how, when], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with Tracer(tmp_path, "stacks", "--json", "-U", "-p", process.pid, GETPPID) as tracer:
            process.stdin.close()
            assert paths(tracer.wait()) == {"syscall leaf mid main": 300}


def test_a_jit_beside_a_file_that_is_only_read_takes_no_name_from_it(tmp_path):
    with subprocess.Popen([program("moved.c", "-O2"), "jit", "before"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with Tracer(tmp_path, "stacks", "--json", "-U", "-p", process.pid, GETPPID) as tracer:
            process.stdin.close()
            assert paths(tracer.wait()) == {"syscall leaf ? main": 300}


def test_moved_code_cannot_be_probed():
    with subprocess.Popen([program("moved.c", "-O2"), "anon", "before"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert "has moved code of 'moved'" in ktrace("stacks", "--list", "-p", process.pid, "moved:leaf").stderr


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
@pytest.mark.parametrize("shape, function", [("overflow", "bottomless"), ("overflow_thread", "bottomless"),
                                             ("overflow_leap", "bottomless_leap")])
def test_a_stack_that_has_overflowed(engine, shape, function):
    result = ktrace("syscalls", f"--engine={engine}", "-f", "-k", "-e", "trace=none", "--", frames(), shape)
    assert result.stderr.count(f"({function}+") >= 1024


@pytest.mark.slow
def test_a_call_that_blocks_for_minutes_keeps_its_stack():
    """Stacks that have not been seen for two minutes are dropped."""
    script = "sleep 200 & for i in $(seq 130); do cd /nope; sleep 1; done 2>&-; kill $!"
    result = ktrace("syscalls", "--engine=bpf", "-fkZ", "-e", "trace=clock_nanosleep,chdir", "--", "sh", "-c", script,
                    timeout=200)
    assert re.search(r"ERESTART_RESTARTBLOCK.*\n > .*\(clock_nanosleep\+", result.stderr)
