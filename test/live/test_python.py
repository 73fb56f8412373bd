"""Python's frames, wherever a user stack is shown. The truth is what `traceback` says on the same line."""
import contextlib
import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import KTRACE, ktrace, records, run, wait_for
from harness.pythons import DEBIAN, SCENES, SERVICE, VERSIONS, outline, python, python_frames, told
from harness.stacks import private_libc, run_stacks
from harness.toolchains import conda

pytestmark = pytest.mark.usefixtures("bpf")

BUILDS = ["debian", *VERSIONS, "3.9-stripped", "3.12-shared", "3.14t"]
# One for each way in which frames are tied to the C stack.
KINDS = ["3.9-stripped", "debian", "3.14"]
UNREAD = "Python frames that could not be read"


@functools.cache
def calls(build, engine):
    """What the scenes have told, and the record of each one's call."""
    result = ktrace("syscalls", "--json", "-f", f"--engine={engine}", "-k", "--lines", "-e", "trace=access", "-o",
                    "/dev/stderr", python(build), SCENES)
    assert result.returncode == 0, result.stderr
    found = [json.loads(line) for line in result.stderr.split("\n") if "/nonexistent/" in line]
    return told(result.stdout), {call["args"]["path"].split("/")[-1]: call for call in found}


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
@pytest.mark.parametrize("build", BUILDS)
def test_each_call_has_the_frames_that_traceback_has(build, engine):
    truths, stacks = calls(build, engine)
    assert len(truths) == 22 and truths.keys() == stacks.keys()
    for name, stack in stacks.items():
        assert (name, python_frames(stack["stack"])) == (name, truths[name])
        # Before 3.11, each Python frame takes several of the C stack.
        too_deep = name == "deepest" and build.split("-")[0] in VERSIONS[:3]
        # 3.9 does not link a generator that passes on an exception to its caller, so `traceback` stops there too.
        cut = name == "thrown" and build.startswith("3.9")
        assert (name, stack["truncated"]) == (name, "more than 1024 frames" if too_deep else UNREAD if cut else None)


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
@pytest.mark.parametrize("build", BUILDS)
def test_the_interpreter_gives_way_and_extensions_stay(build, engine):
    stacks = calls(build, engine)[1]
    direct = outline(stacks["through_builtin"]["stack"])
    assert direct[direct.index("mark"):][:3] == ["mark", "through_builtin", "<module>"]
    names = outline(stacks["through_extension"]["stack"])
    assert [name.split(".")[-1] for name in names[names.index("mark"):names.index("<module>")]] == \
        ["mark", "compare", "_ctypes", "libffi", "libc", "libffi", "_ctypes", "through_extension"]
    assert stacks["plain"]["stack"][-1]["name"] == (None if "stripped" in build else "_start")
    assert not [frame for stack in stacks.values() for frame in stack["stack"] if "EvalFrame" in (frame["name"] or "")]


@contextlib.contextmanager
def held(build, scene, how):
    """The pid of a process that sleeps or spins in a scene, and the frames that it has told."""
    with subprocess.Popen([python(build), SCENES, scene, how], stdout=subprocess.PIPE, text=True) as process:
        try:
            truth = told(process.stdout.readline())[scene]
            if how == "sleep":
                wait_for(lambda: any("nanosleep" in text or "select" in text for text in (
                    path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/wchan"))), "its sleep")
            else:
                began = user_ticks(process.pid)
                wait_for(lambda: user_ticks(process.pid) > began + 1, "its loop")
            yield process.pid, truth
        finally:
            process.kill()


def user_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11])


def marked(stacks):
    """The Python frames of the one stack that is in mark(), from there outwards."""
    [stack] = [stack for stack in stacks if "mark" in outline(stack["user"])]
    assert not stack.get("truncated") and not stack.get("user_truncated")
    return python_frames(stack["user"])[1:]


@pytest.mark.parametrize("how", ["sleep", "spin"])
@pytest.mark.parametrize("build", KINDS)
def test_bt(build, how):
    with held(build, "thread", how) as (pid, truth):
        result = ktrace("bt", "--json", "--user", "--lines", "-p", pid)
    assert marked(records(result.stdout, "backtrace")) == truth


@pytest.mark.parametrize("build", KINDS)
def test_a_thread_that_was_already_waiting(build):
    with held(build, "thread", "sleep") as (pid, truth):
        output = run_stacks("--off-cpu", "--lines", "-D", "0.1", "-p", pid)
    assert marked(records(output, "stack")) == truth


def test_py_spy_agrees():
    with held("debian", "coroutine", "sleep") as (pid, _):
        [thread] = json.loads(run(conda("py-spy=0.4.2") / "bin/py-spy", "dump", "--json", "-p", pid).stdout)
        [trace] = records(ktrace("bt", "--json", "--user", "--lines", pid).stdout, "backtrace")
    assert [[name.split(".")[-1], file, line] for name, file, line in python_frames(trace["user"])] == \
        [[frame["name"], frame["filename"], frame["line"]] for frame in thread["frames"]]


@pytest.mark.parametrize("mode", [["--sample", "499"], ["--wall"]], ids=" ".join)
def test_samples_of_a_program_that_has_ended(mode):
    stacks = records(run_stacks(*mode, "--", DEBIAN, SERVICE), "stack")
    squeezing = [stack for stack in stacks if "deflate" in [frame["name"] for frame in stack["user"]]]
    assert sum(stack["count"] for stack in squeezing) > 50
    assert {(stack["truncated"], *outline(stack["user"])[-7:]) for stack in squeezing} == \
        {(None, "libz", "squeeze", "handle", "serve", "<module>", "libc", "python3")}


def test_a_probe_and_a_leak():
    script = "import ctypes\ndef hoard(): ctypes.CDLL(None).malloc(123457)\nfor _ in range(7): hoard()"
    for mode, weight in (["c:malloc"], None), (["--leaks"], 7 * 123457):
        stacks = records(run_stacks(*mode, "--", DEBIAN, "-c", script, env=private_libc()), "stack")
        ours = [stack for stack in stacks if outline(stack["user"])[1:5] == ["libffi", "_ctypes", "hoard", "<module>"]]
        assert sum(stack["count"] for stack in ours) == 7
        assert not weight or sum(stack["weight"] for stack in ours) == weight


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_python_frames_outlast_native_code_that_cannot_be_unwound(engine, tmp_path):
    source = 'void bare(const char *path) { long r = 21; asm volatile("xor %%ebp, %%ebp; syscall" : "+a"(r) ' \
        ': "D"(path), "S"(0) : "rbp", "rcx", "r11"); }'
    run("gcc", "-xc", "-", "-shared", "-O", "-fno-asynchronous-unwind-tables", "-o", tmp_path / "bare.so", input=source)
    script = f"import ctypes, time\nbare = ctypes.CDLL('{tmp_path}/bare.so').bare\n" \
        "def call(): bare(b'/nonexistent/')\nfor _ in 'abc': call(); time.sleep(0.1)"
    result = ktrace("syscalls", "--json", f"--engine={engine}", "-k", "-e", "trace=access", DEBIAN, "-c", script)
    found = [json.loads(line) for line in result.stderr.split("\n") if "/nonexistent/" in line]
    assert [(outline(call["stack"]), call["truncated"]) for call in found] == \
        3 * [(["bare", "call", "<module>"], "no unwind information or frame pointer")]


def test_the_first_line_of_a_script_while_ktrace_is_stopped(tmp_path):
    """The interpreter is a library that ktrace has yet to hear of."""
    script = f"kill -STOP $PPID; {python('3.12-shared')} {SCENES} plain; kill -CONT $PPID"
    result = ktrace("syscalls", "--json", "-f", "--engine=bpf", "-kk", "-e", "trace=access", "-o", tmp_path / "out",
                    "sh", "-c", script)
    [call] = [json.loads(line) for line in (tmp_path / "out").read_text().split("\n") if "/nonexistent/" in line]
    assert python_frames(call["stack"]) == told(result.stdout)["plain"]


def test_the_same_with_capabilities_in_place_of_root():
    """Only root may open a file by its mapping."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        script = f"kill -STOP $PPID; {DEBIAN} -c 'import os; os.access(\"/nonexistent/\", 0)'; kill -CONT $PPID"
        result = run("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=+bpf,+perfmon",
                     "--ambient-caps=+bpf,+perfmon", shutil.copy(KTRACE, folder), "stacks", "-f", "-U",
                     "t:syscalls:sys_enter_access", "--", "sh", "-c", script, cwd="/")
    if "perf_event_paranoid" in result.stderr:
        pytest.skip("this machine keeps perf buffers for root")
    assert ";<module> (<string>);" in result.stdout, result.stderr


def test_a_greenlet_has_a_stack_of_its_own():
    script = "import greenlet, os\ndef inner(): os.access('/nonexistent/', 0)\ndef outer(): inner()\n" \
        "(lambda: greenlet.greenlet(outer).switch())()"
    result = ktrace("syscalls", "--json", "--engine=bpf", "-k", "-e", "trace=access", DEBIAN, "-c", script)
    [call] = [json.loads(line) for line in result.stderr.split("\n") if "/nonexistent/" in line]
    assert (outline(call["stack"]), call["truncated"]) == (["libc", "inner", "outer", "_greenlet"], None)


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
@pytest.mark.parametrize("build", ["3.12", "3.14"])
def test_trampolines_give_way(build, engine):
    script = "import os\ndef inner(): os.access('/nonexistent/', 0)\ninner()\nos.unlink(f'/tmp/perf-{os.getpid()}.map')"
    result = ktrace("syscalls", "--json", f"--engine={engine}", "-k", "-e", "trace=access", python(build), "-Xperf",
                    "-c", script)
    [call] = [json.loads(line) for line in result.stderr.split("\n") if '"path":"/nonexistent/' in line]
    names = outline(call["stack"])
    # Those of 3.12 keep no frame pointer.
    assert names[names.index("inner"):] == ["inner", "<module>"] + (["libc", "python3"] if build == "3.14" else [])


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
@pytest.mark.parametrize("build", ["3.9", "3.12"])
def test_a_thread_in_two_interpreters_is_marked(build, engine):
    script = "import _xxsubinterpreters as sub\n" \
        "sub.run_string(sub.create(), 'import os; os.access(\"/nonexistent/\", 0)')"
    result = ktrace("syscalls", "--json", f"--engine={engine}", "-k", "-e", "trace=access", python(build), "-c", script)
    [call] = [json.loads(line) for line in result.stderr.split("\n") if '"path":"/nonexistent/' in line]
    assert call["truncated"] == UNREAD


def test_two_long_functions_that_differ_only_in_their_last_line():
    script = "import os\nmade = [compile('x = 1\\n' * 400 + '\\n' * n + 'os.access(\"/nonexistent/\", 0)', " \
        "'f', 'exec') for n in (3, 4)]\nfor each in made: exec(each)"
    result = ktrace("syscalls", "--json", "--engine=bpf", "-kk", "-e", "trace=access", DEBIAN, "-c", script)
    found = [json.loads(line) for line in result.stderr.split("\n") if "/nonexistent/" in line]
    assert [python_frames(call["stack"])[0][2] for call in found] == [404, 405]


def test_text():
    result = ktrace("stacks", "-f", "-U", "--lines", "--sample", "99", "--", DEBIAN, SERVICE)
    assert ";serve (service.py:21);handle (service.py:11);squeeze (service.py:7);deflate" in result.stdout


def test_a_container_whose_interpreter_is_gone_afterwards(tmp_path):
    script = f"mount -t tmpfs none {tmp_path} && cp {DEBIAN} {tmp_path}/app && exec {tmp_path}/app {SERVICE}"
    output = run_stacks("--sample", 99, "--", "unshare", "--mount", "--pid", "--fork", "sh", "-c", script)
    stacks = records(output, "stack")
    assert (None, "libz", "squeeze", "handle", "serve", "<module>", "libc", "app") in \
        [(stack["truncated"], *outline(stack["user"])) for stack in stacks]


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_an_unknown_version_has_native_frames_and_one_note(engine):
    result = ktrace("syscalls", "-f", f"--engine={engine}", "-k", "-e", "trace=access", python("3.15"), SCENES)
    assert result.stderr.count("is not a 64-bit Python 3.8 to 3.14") == 1
    assert "_PyEval_EvalFrameDefault" in result.stderr and "(python_scenes.py)" not in result.stderr


def test_the_layouts_are_those_of_the_headers():
    folder = SCENES.parents[2] / "symbols/runtime/python"
    made = run(folder / "make-layouts",
               *(conda(f"python={version}") / f"include/python{version}" for version in VERSIONS))
    assert made.stdout == (folder / "layouts.inc").read_text()
