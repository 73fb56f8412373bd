"""HotSpot's frames, against Throwable.getStackTrace() and jstack."""
import collections
import contextlib
import itertools
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, Tracer, ktrace, records, run, wait_for
from harness.java import NO_JAVA, calls, classes, jdk, jstack, library, methods, spelled, told
from harness.stacks import run_stacks

VERSIONS = [17, 21, 25]
SCENES = "recursion", "lambda", "exception", "arguments", "jni", "reflection", "deoptimised"
# Code is compiled at once when it is hot, so that each run goes through all tiers.
BATCH = "-Xbatch"


def names(frames):
    return [frame["name"] for frame in methods(frames)]


def until_wait(process):
    """What it prints on the way to its next scene "wait"."""
    lines = itertools.takewhile(lambda line: not line.startswith("Calls.waits"), process.stdout)
    return "".join(lines)


@contextlib.contextmanager
def started(version, *words):
    """A JVM that waits for a byte of input before its scenes, and for another after them."""
    with subprocess.Popen(calls(version, "wait", *words, "wait"), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          encoding="utf-8") as process:
        try:
            until_wait(process)
            wait_for(lambda: any(path.read_text().startswith("0 0x0 ") for path in Path(
                f"/proc/{process.pid}/task").glob("*/syscall")), "its read")
            yield process
        finally:
            process.kill()


def traced(tmp_path, command, version, *words, meanwhile=contextlib.nullcontext):
    """The stacks that the program has told, ktrace's output, and its notes."""
    with started(version, *words) as process, Tracer(tmp_path, *command, "-p", process.pid) as tracer:
        with meanwhile(tracer):
            os.write(process.stdin.fileno(), b"x")
            truths = told(until_wait(process))
        tracer.process.send_signal(signal.SIGINT)
        tracer.process.wait()
    return truths, tracer.text(), tracer.err.read_text()


def traced_calls(tmp_path, engine, version, *words, **how):
    truths, output, notes = traced(tmp_path, ["syscalls", "--json", "-f", f"--engine={engine}", "-k", "--lines", "-e",
                                              "trace=getppid", "-o", "/dev/stdout"], version, *words, **how)
    return truths, records(output, "syscall"), notes


def check_calls(tmp_path, engine, version, *words, **how):
    truths, found, _ = traced_calls(tmp_path, engine, version, BATCH, *words, *SCENES, **how)
    assert len(truths) == 10 * len(SCENES)
    assert [spelled(call["stack"]) for call in found] == truths
    assert {call["truncated"] for call in found} == {None}
    return [call["stack"] for call in found]


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
@pytest.mark.parametrize("version", VERSIONS)
def test_each_call_has_the_frames_that_the_jvm_has(tmp_path, version, engine):
    stacks = check_calls(tmp_path, engine, version)
    assert [frame for stack in stacks for frame in stack if frame.get("inlined")]
    assert {frame["object"] for stack in stacks for frame in methods(stack)
            if frame["name"] == "Calls.mark"} == {"Calls.java"}
    # Native code keeps its place between Java's.
    mixed = [frame["name"] for frame in stacks[SCENES.index("jni") * 10]]
    assert [name for name in mixed if name and name.startswith(("Java_", "Calls."))] == [
        "Java_Calls_target", "Calls.target", "Calls.mark", "Java_Calls_callBack", "Calls.callBack", "Calls.run",
        "Calls.main"]


@pytest.mark.parametrize("meanwhile", [contextlib.nullcontext, Tracer.stopped])
@pytest.mark.parametrize("version", [17, 25])
def test_frames_that_are_full_of_stale_words(tmp_path, version, meanwhile):
    """The first compiler's are large, and much of what the interpreter left there is never overwritten."""
    check_calls(tmp_path, "bpf", version, "-XX:TieredStopAtLevel=1", meanwhile=meanwhile)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["-Xint", "-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation",
                                    "-XX:+UseSerialGC", "-XX:+UseZGC", "-XX:+PreserveFramePointer", "-Xshare:off"])
@pytest.mark.parametrize("version", VERSIONS)
def test_other_options(tmp_path, version, option):
    check_calls(tmp_path, "bpf", version, option)


@pytest.mark.parametrize("version", [21, 25])
def test_a_virtual_thread_is_whole_or_marked(tmp_path, version):
    truths, stacks, _ = traced_calls(tmp_path, "bpf", version, BATCH, "virtual", "yielding")
    assert len(stacks) == len(truths) == 20
    for stack, truth in zip(stacks, truths):
        found = spelled(stack["stack"])
        if stack["truncated"]:
            assert stack["truncated"] == NO_JAVA and len(found) > 2 and found == truth[:len(found)]
        else:
            assert found[:len(truth)] == truth and "ForkJoinWorkerThread.run" in found[-1]
    assert not any(stack["truncated"] for stack in stacks[:10]) and any(stack["truncated"] for stack in stacks)


def test_a_class_is_not_taken_for_the_one_that_had_its_place(tmp_path):
    truths, stacks, _ = traced_calls(tmp_path, "bpf", 17, "-XX:+UseSerialGC", "unloading")
    assert len(stacks) == len(set(truths)) == 20
    for stack, truth in zip(stacks, truths):
        unloaded = stack["truncated"] == NO_JAVA
        assert spelled(stack["stack"]) == tuple(call for call in truth if not (unloaded and "$Proxy" in call))


def test_too_deep_a_stack_keeps_its_inner_frames(tmp_path):
    [truth], [stack], _ = traced_calls(tmp_path, "bpf", 17, "deep")
    found = spelled(stack["stack"])
    assert stack["truncated"] and len(found) > 400 and found == truth[:len(found)]


@pytest.mark.parametrize("version", VERSIONS)
def test_waiting_threads_are_as_jstack_has_them(version):
    with started(version) as process:
        traces = records(ktrace("bt", "--json", "--user", "--lines", "-p", process.pid).stdout, "backtrace")
        waits = records(run_stacks("--off-cpu", "--lines", "-D", "0.1", "-p", process.pid), "stack")
        truths = set(jstack(version, process.pid).values()) - {()}
    assert len(truths) >= 4
    for stacks in traces, waits:
        assert {spelled(stack["user"]) for stack in stacks} - {()} == truths


def test_bt_of_a_running_thread():
    with started(17, "-Dms=100000", "spin") as process:
        os.write(process.stdin.fileno(), b"x")
        wait_for(lambda: "Calls.handle" in str(jstack(17, process.pid)["main"]), "its loop")
        traces = records(ktrace("bt", "--json", "--user", "-p", process.pid).stdout, "backtrace")
    assert ["Calls.spin", "Calls.main"] in [names(trace["user"])[-2:] for trace in traces]


@pytest.mark.parametrize("mode", ["probe", "--leaks"])
def test_a_probe_and_a_leak(tmp_path, mode):
    what = f"{library()}:Java_Calls_target" if mode == "probe" else mode
    truths, output, _ = traced(tmp_path, ["stacks", "--json", "--lines", what], 17, "-Drounds=1000", "lambda", "jni")
    found = collections.Counter()
    for stack in records(output, "stack"):
        if "Java_Calls_target" in [frame["name"] for frame in stack["user"]]:
            found[spelled(stack["user"])] += stack["count"]
    assert found == collections.Counter(truths) and len(truths) == 20


def test_a_wait_that_begins_while_tracing(tmp_path):
    _, output, _ = traced(tmp_path, ["stacks", "--json", "--off-cpu"], 21, "virtual")
    assert ["java.lang.Thread.join", "Calls.virtual", "Calls.main"] in [
        names(stack["user"])[-3:] for stack in records(output, "stack") if not stack["truncated"]]


def test_a_jvm_from_its_start_under_ptrace(tmp_path):
    result = ktrace("syscalls", "--json", "-f", "--engine=ptrace", "-k", "--lines", "-o", tmp_path / "out",
                    *calls(21, "-Drounds=10", "jni"))
    found = records((tmp_path / "out").read_text(), "syscall")
    assert [spelled(call["stack"]) for call in found if call["name"] == "getppid"] == told(result.stdout) != []
    assert [call for call in found if "java.lang.System.initPhase2:" in " ".join(spelled(call.get("stack") or []))]


def samples(*words):
    """The kernel takes none within the tracepoint programs of other tests' `syscalls`, which run for every task."""
    result = ktrace("stacks", "--json", *words)
    assert result.returncode == 0, result.stderr
    assert {lost["what"] for lost in records(result.stdout, "lost")} <= {"samples that fell inside a BPF tool's work"}
    return records(result.stdout, "stack")


def chain_leaves(version, scene, *options):
    """Samples of Chain.java by their innermost numbered method. Each that is not marked must have all its callers."""
    leaves = collections.Counter()
    for stack in samples("-U", "--sample", 4999, "--", jdk(version) / "bin/java", "-XX:CompileCommand=quiet", *options,
                         "-cp", classes(), "Chain", scene, 0.5):
        path = re.findall(r"\bChain\S*\.(main|[a-z]\d)\b", " ".join(reversed(names(stack["user"]))))
        if path and not stack["truncated"]:
            assert path == ["main", *(f"{path[-1][0]}{number}" for number in range(1, len(path)))]
            leaves[path[-1]] += stack["count"]
    return leaves


@pytest.mark.parametrize("option", ["-XX:-Inline", "-XX:CompileCommand=exclude,Chain::a3"])
@pytest.mark.parametrize("version", VERSIONS)
def test_samples_of_short_calls(version, option):
    assert {"a1", "a2", "a3", "a5"} <= set(chain_leaves(version, "calls", option))


@pytest.mark.parametrize("option", ["-XX:-PreserveFramePointer", "-XX:+PreserveFramePointer",
                                    "-XX:CompileCommand=exclude,Chain::a5"])
@pytest.mark.parametrize("version", VERSIONS)
def test_every_instruction_of_calls_and_exceptions(version, option):
    """The calls go all the way down and all the way up, so a stack that turns elsewhere has a frame too few or many."""
    command = [jdk(version) / "bin/java", BATCH, "-XX:-Inline", "-XX:CompileCommand=quiet", option, "-cp", classes()]
    with subprocess.Popen([*command, "Chain", "alternating"], stdout=subprocess.PIPE) as java:
        try:
            stops = records(run(BUILD / "test/unwind_oracle", "methods", int(java.stdout.readline()), 8000).stdout)
        finally:
            java.kill()
    paths = ["".join(re.findall(r"Chain[$\d]*\.a(\d);", stop["methods"])) for stop in stops if stop["whole"]]
    assert len(paths) > 0.8 * len(stops) and set(paths) == {"54321"[start:] for start in range(6)}
    assert any(stop["whole"] and stop["methods"].startswith("ExceptionBlob;Chain.a4;") for stop in stops)
    depths = [depth for depth, _ in itertools.groupby(map(len, paths))]
    turns = {now for before, now, after in zip(depths, depths[1:], depths[2:]) if (before < now) == (after < now)}
    assert turns == {0, 5}


def test_code_between_two_inlined_calls_of_a_method_is_their_callers():
    leaves = chain_leaves(17, "inlined", *(f"-XX:CompileCommand=dontinline,Chain::{name}" for name in ("b1", "b3")))
    assert leaves["b1"] > 10 * leaves["b2"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_method_is_not_taken_for_one_of_a_class_that_is_loaded_anew(version):
    assert {"c1", "d1"} <= set(chain_leaves(version, "unloading", BATCH, "-XX:+UseSerialGC"))


def is_the_vms_own_yield(frames):
    """It makes one when it has to wait for another thread, as in loading a class."""
    native = itertools.takewhile(lambda frame: not frame["language"], frames)
    return any(frame["name"] and "yield" not in frame["name"].lower() for frame in native)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_copy_that_is_read_late_is_not_named_after_newer_code(tmp_path, version):
    command = [jdk(version) / "bin/java", BATCH, "-XX:+UseSerialGC", "-cp", classes(), "Chain", "replacing"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as java:
        def replace():
            java.stdin.write(b"\n")
            java.stdout.readline()

        java.stdout.readline()
        replace()
        with Tracer(tmp_path, "syscalls", "--json", "-f", "--engine=bpf", "-k", "-e", "sched_yield",
                    "-o", "/dev/stdout", "-p", java.pid) as tracer:
            with tracer.stopped():  # so the kernel copies each stack that ends in the C library
                for _ in range(6):
                    replace()
            found = records(tracer.stop(), "syscall")

    def path_of(call):
        return " ".join(re.findall(r"\.([cd]\d)\b", " ".join(names(call["stack"])))), bool(call["truncated"])

    paths = set(map(path_of, found))
    assert ("d2 d1", False) in paths and not {path for path, _ in paths} & {"d2 c1", "c2 d1"}
    assert all(is_the_vms_own_yield(call["stack"]) for call in found if path_of(call) in {("c1", False), ("d1", False)})


@pytest.mark.parametrize("version, words", [(17, "--sample 999"), (21, "--sample 999"), (17, "--sample 999 -Xint"),
                                            (21, "--wall"), (25, "--sample 999")])
def test_samples_skip_no_frame(version, words):
    mode, _, option = words.partition(" -")
    stacks = samples(*mode.split(), "--", *calls(version, *([f"-{option}"] if option else []), "spin"))
    paths = collections.Counter()
    for stack in stacks:
        path = tuple(reversed(names(stack["user"])))
        if {"Calls.handle", "Calls.digest"} & set(path):
            paths[stack["truncated"] or path[:4]] += stack["count"]
    whole = "Calls.main", "Calls.spin", "Calls.handle", "Calls.digest"
    assert set(paths) <= {whole, whole[:3], NO_JAVA}
    assert paths[whole] > 20 and paths[NO_JAVA] < sum(paths.values()) / 10


@pytest.mark.parametrize("version", VERSIONS)
def test_samples_between_compiled_code_and_the_interpreter(tmp_path, version):
    _, output, _ = traced(tmp_path, ["stacks", "--json", "-U", "--sample", "4999"], version, "-Drounds=10000000",
                          "-XX:CompileCommand=exclude,Calls::mark", "arguments")
    whole = "Calls.main", "Calls.run", "Calls.größe𝒳", "Calls.mark"
    paths = {tuple(name for name in reversed(names(stack["user"])) if name.startswith("Calls."))[:4]
             for stack in records(output, "stack") if not stack["truncated"]}
    assert whole in paths
    assert {path for path in paths if "Calls.run" in path} <= {whole[:2], whole[:3], whole}


def test_another_users_jvm_in_its_own_namespaces():
    inside = f"mount --bind {jdk(21)} /mnt; mount --bind {classes()} /srv; exec setpriv --reuid=65534 " \
        "/mnt/bin/java -XX:-UsePerfData -XX:-Inline -cp /srv Chain calls 0.5"
    stacks = samples("-U", "--sample", 999, "--", "unshare", "--fork", "--pid", "--mount-proc", "sh", "-ec", inside)
    assert ["Chain.a1", "Chain.main"] in [names(stack["user"])[-2:] for stack in stacks if not stack["truncated"]]


@pytest.mark.slow
def test_another_version_has_native_frames_and_one_note(tmp_path):
    _, stacks, notes = traced_calls(tmp_path, "bpf", 23, "-Drounds=10", "jni")
    assert notes.count("Java frames are read from HotSpot 17, 21 and 25") == 1
    assert len(stacks) == 10
    for stack in stacks:
        assert stack["truncated"] and stack["stack"][1]["name"] == "Java_Calls_target"
        assert not methods(stack["stack"])
