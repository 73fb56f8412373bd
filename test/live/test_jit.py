"""Code of a JIT has the names of its perf map. Without one, a hint says how to get it."""
import contextlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ktrace, records, wait_for

pytestmark = pytest.mark.usefixtures("bpf")
# With --always-sparkplug, node compiles each function before its first call.
SCRIPT = """
function ask() { return process.ppid; }
function rest() { require("fs").readSync(0, Buffer.alloc(1)); }
for (let i = 0; i < 3; i++) ask();
console.log(process.pid);
rest();
"""
COMMANDS = {"stacks": ["stacks", "-U", "t:syscalls:sys_enter_getppid"],
            "bpf": ["syscalls", "--engine=bpf", "-k", "-e", "getppid", "-o", "-"],
            "ptrace": ["syscalls", "--engine=ptrace", "-k", "-e", "getppid", "-o", "-"]}


def node(*flags):
    return ["node", "--always-sparkplug", *flags, "-e", SCRIPT]


def hinted(stderr):
    """The flags of the one hint."""
    [flags] = re.findall(r"hint: code that node .* Start it with (.*)\.", stderr)
    return flags.split()


def remove_map(pid):
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_flags_of_the_hint_give_names(tmp_path, command):
    flags = hinted(ktrace(*COMMANDS[command], "--", *node()).stderr)
    result = ktrace(*COMMANDS[command], "--json", "--", *node(*flags), cwd=tmp_path)
    remove_map(re.search(r"/tmp/perf-(\d+)\.map", result.stdout)[1])
    assert re.search(r'"name":"[^"]*ask [^{}]*"language":"jit"', result.stdout) and "perf map" not in result.stderr


@contextlib.contextmanager
def resting(folder, *flags):
    with subprocess.Popen(node(*flags), stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder) as process:
        process.stdout.readline()
        wait_for(lambda: Path(f"/proc/{process.pid}/syscall").read_text().split()[:2] == ["0", "0x0"], "the read")
        yield process.pid
    remove_map(process.pid)


def test_bt(tmp_path):
    with resting(tmp_path) as one, resting(tmp_path) as other:
        flags = hinted(ktrace("bt", "--user", one, other).stderr)
    with resting(tmp_path, *flags) as pid:
        result = ktrace("bt", "--user", "--json", pid)
    [trace] = records(result.stdout, "backtrace")
    assert any("rest " in frame["name"] for frame in trace["user"] if frame["language"] == "jit")
    assert "perf map" not in result.stderr


def test_quiet_drops_the_hint():
    result = ktrace(*COMMANDS["ptrace"], "--quiet=hints", "--", *node())
    assert " > ?()" in result.stdout and "perf map" not in result.stderr


def test_a_trampoline_of_libffi_gets_none():
    result = ktrace(*COMMANDS["stacks"], "--", sys.executable, "-c",
                    "import ctypes, os; ctypes.CFUNCTYPE(ctypes.c_int)(os.getppid)()")
    assert "ffi_call" in result.stdout and "perf map" not in result.stderr
