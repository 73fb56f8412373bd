"""--no-idle, --top and --exclude on threads that rest in Python, Go and Java."""
import contextlib
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, records, wait_for
from harness.go import Build, go_build
from harness.java import DEBIAN, jdk
from harness.stacks import run_stacks

pytestmark = pytest.mark.usefixtures("bpf")
SOURCES = ROOT / "test/programs"


def threads(pid):
    """The name and state of each."""
    stats = [(task / "stat").read_text().partition("(")[2].rpartition(") ")
             for task in Path(f"/proc/{pid}/task").iterdir()]
    return [(name, rest[0]) for name, _, rest in stats]


def named(pid, prefix):
    return {name for name, _ in threads(pid) if name.startswith(prefix)}


@contextlib.contextmanager
def at_rest(*argv):
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        wait_for(lambda: {state for _, state in threads(process.pid)} == {"S"}, "the threads to rest")
        yield process.pid


def waits(pid, *options):
    return run_stacks("--off-cpu", "--state", "S", "--min", "50ms", "--per-thread", "-D", 0.1, "-p", pid, *options)


def owners(pid, *options):
    rows = records(waits(pid, "--no-idle", "--top", 99, *options), "function")
    return sorted((row["comm"], row["name"]) for row in rows if row["own"])


@pytest.fixture(scope="module")
def python():
    with at_rest("/usr/bin/python3", SOURCES / "resting.py") as pid:
        yield pid


@pytest.mark.parametrize("half", [[], ["-U"]])
def test_python(python, half):
    assert owners(python, *half) == [("python3", "main")] + \
        [(name, "_WorkItem.run" if name == "stuck_task" else name) for name in sorted(named(python, "stuck_"))]
    assert (len(named(python, "idle_")), len(named(python, "stuck_"))) == (5, 6)


def test_exclude_takes_a_python_function_or_its_file(python):
    left = records(waits(python, "--exclude", "* (queue.py)", "--exclude", "Event.wait"), "stack")
    assert named(python, "") - {stack["comm"] for stack in left} == {"idle_queue", "stuck_put", "idle_event"}


@pytest.mark.parametrize("version, options", [
    (17, ["-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Resting::stuck*"]), (21, [])])
def test_java(tmp_path, version, options):
    """Compiled code waits for a monitor through a stub."""
    subprocess.run([DEBIAN / "bin/javac", "-d", tmp_path, SOURCES / "Resting.java"], check=True)
    with at_rest(jdk(version) / "bin/java", *options, "-cp", tmp_path, "Resting") as pid:
        assert owners(pid) == \
            [("java", "Resting.main")] + [(name, f"Resting.{name}") for name in sorted(named(pid, "stuck_"))]
        assert (len(named(pid, "idle_")), len(named(pid, "stuck_"))) == (6, 4)


@pytest.mark.parametrize("build", [Build("1.19"), Build("1.26", "stripped")], ids=str)
def test_go(build):
    with at_rest(go_build(build, "resting.go")) as pid:
        assert owners(pid) == owners(pid, "-U") == [("resting", "main.main")]
        assert len(threads(pid)) > 3
