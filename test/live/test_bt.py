"""`ktrace bt` on this machine's kernel, for tasks that the tests start."""
import contextlib
import os
import re
import signal
import subprocess
import xml.dom.minidom
from pathlib import Path

import pytest

from harness import ktrace, program, records, wait_for
from harness.dumps import assert_equals_proc, backtraces, places, proc_stack

WAITS = ("select", "poll", "piperead", "futex", "nanosleep", "wait4", "pipewrite", "epoll", "unixrecv", "vfork",
         "stopped", "zombie")


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def truth(pid):
    return proc_stack(Path(f"/proc/{pid}/stack").read_text())


@contextlib.contextmanager
def park(*words):
    parent = subprocess.Popen([program("park.c", "-O1", "-g", "-w", "-pthread"), *words], stdout=subprocess.PIPE,
                              text=True, start_new_session=True)
    try:
        yield {name: int(pid) for name, pid in map(str.split, parent.stdout)}
    finally:
        os.killpg(parent.pid, signal.SIGKILL)
        parent.wait()


@pytest.fixture(scope="module")
def parked(bpf):
    def settled():
        before = [(state(pid), truth(pid)) for pid in pids.values()]
        return all(letter != "R" and stack for letter, stack in before) and state(pids["vfork"]) == "D" and \
            before == [(state(pid), truth(pid)) for pid in pids.values()]

    with park(*WAITS) as pids:
        wait_for(settled, "the tasks to park")
        yield pids


@pytest.mark.parametrize("method", ["auto", "scan"])
def test_parked_tasks_equal_proc(parked, method):
    traces = backtraces(f"--method={method}", *parked.values())
    assert {trace["comm"]: trace["tid"] for trace in traces} == parked
    for trace in traces:
        assert_equals_proc(trace, truth(trace["tid"]))
        assert trace["state"] == state(trace["tid"])
        assert trace["time"] and trace["user_regs"]["cs"] == "0x33"
        assert [frame["link"] for frame in trace["frames"]].count("top") == 1
        assert "unverified" not in [frame["link"] for frame in trace["frames"]], trace["frames"]


def test_text_is_laid_out_as_crash_does(parked):
    def shape(line):
        return re.sub(r"[0-9a-f]{4,}", lambda digits: "x" * len(digits[0]), line)

    sample = (Path(__file__).parent.parent / "samples/crash-bt-6.1.txt").read_text().splitlines()
    lines = ktrace("bt", parked["select"]).stdout.splitlines()
    assert re.fullmatch(r'PID: [\d ]{7}  TASK: [0-9a-f]{16}  CPU: [\d ]{3}  COMMAND: "select"', lines[0])
    assert shape(lines[1]) == shape(sample[1])
    assert list(map(shape, lines[-7:])) == list(map(shape, sample[-7:]))


def test_explain_gives_a_reason_for_each_dropped_word(parked):
    """A tracepoint's call changes its target whenever anyone attaches to it, so the two readings leave targets out."""
    def steady(reason):
        return "a call" if re.match("calls |left over|follows no call", reason) else reason

    dropped = [(word["slot"][2:], steady(word["reason"])) for trace in backtraces(*parked.values())
               for word in trace["dropped"]]
    text = ktrace("bt", "--explain", *parked.values()).stdout
    lines = re.findall(r"^ -- \[(\w+)\] .* \(dropped: (.+)\)$", text, re.M)
    assert dropped and [(slot, steady(reason)) for slot, reason in lines] == dropped


def test_state_chooses_among_tasks(parked):
    for states, found in ("D,ST", {"vfork", "stopped"}), ("d,st", {"vfork", "stopped"}), ("un,t", {"vfork"}):
        assert {trace["comm"] for trace in backtraces("--state", states, *parked.values())} == found


def test_a_zombie_has_no_stack(parked):
    children = Path(f"/proc/{parked['zombie']}/task/{parked['zombie']}/children")
    wait_for(lambda: state(children.read_text().strip()) == "Z", "the zombie")
    assert ktrace("bt", children.read_text()).stdout.endswith("    (no stack)\n")


def test_user_stack_reaches_main(parked):
    [trace] = backtraces("--user", "--lines", parked["nanosleep"])
    called = [frame["name"] for frame in trace["user"]]
    assert "nanosleep" in called[called.index("waits") - 1]
    assert called.index("waits") < called.index("main") < called.index("_start")
    assert trace["user"][called.index("waits")]["file"].endswith("park.c")
    assert trace["user_truncated"] is None


def test_group_folds_the_threads_of_a_process(bpf, tmp_path):
    with park("many", "40") as pids:
        threads = Path(f"/proc/{pids['many']}/task")
        wait_for(lambda: [state(task.name) for task in threads.iterdir()] == ["S"] * 41, "the threads")
        [group] = backtraces("-p", pids["many"], "--group", "--flamegraph", tmp_path / "graph.svg")
        text = ktrace("bt", "-p", pids["many"], "--group").stdout
        assert sorted(task["tid"] for task in group["tasks"]) == sorted(int(task.name) for task in threads.iterdir())
        assert_equals_proc(group, truth(pids["many"]))
        assert len(backtraces(pids["many"])) == 1
    assert text.startswith("41 tasks in state S: many [") and len(text.splitlines()) == 1 + len(group["frames"])
    titles = [node.firstChild.data for node in xml.dom.minidom.parse(str(tmp_path / "graph.svg"))
              .getElementsByTagName("title")]
    assert any("__schedule" in title and "41" in title for title in titles)


@contextlib.contextmanager
def spinning(*words):
    with subprocess.Popen([program("spinner.c", "-O1", "-pthread"), *words], stdout=subprocess.PIPE) as busy:
        try:
            busy.stdout.readline()
            yield busy.pid
        finally:
            busy.kill()


@pytest.mark.parametrize("mode", ["user", "kernel", "deep", "waking"])
def test_busy_threads_have_whole_stacks(bpf, mode):
    """Each is on a CPU, waits for one or naps, and whichever it is, its stack is whole at the first try."""
    with spinning(mode) as pid:
        traces = backtraces("--user", "-p", pid)
    assert len(traces) == 3
    for trace in traces:
        called = [frame["name"] for frame in trace["user"]]
        assert trace["complete"] and trace["user_truncated"] is None, trace
        assert called[called.index("spin") + 1:][:2] == ["descend", "work"]
        assert trace["state"] == "R" or mode == "waking"


def test_one_thread_of_many_comes_with_a_hint(bpf):
    with spinning("waking") as pid:
        one, every = ktrace("bt", pid), ktrace("bt", "-p", pid)
    assert f"has 3 threads. -p {pid} shows" in one.stderr and "hint" not in every.stderr


def test_children(parked):
    parent = parked["zombie"]
    family = {parent, int(Path(f"/proc/{parent}/task/{parent}/children").read_text())}
    assert {trace["tid"] for trace in backtraces("--children", parent)} == family
    assert "--children" in ktrace("bt", "-p", parent).stderr
    with subprocess.Popen(["sh", "-c", "sh -c 'sleep 100 & echo $$ $!; wait'; :"], stdout=subprocess.PIPE,
                          start_new_session=True) as top:
        family = {top.pid, *map(int, top.stdout.readline().split())}
        result = ktrace("bt", "--json", "--children", "-p", top.pid)
        os.killpg(top.pid, signal.SIGKILL)
    assert {trace["tid"] for trace in records(result.stdout, "backtrace")} == family and "hint" not in result.stderr


def test_the_running_kernel_checks_its_own_text(parked):
    """Its every stale word is offered as a frame."""
    explained = ktrace("bt", "--explain", *parked.values()).stdout
    pasted = re.sub(r"^ --(.*) \(dropped: .*", r"#99\1", explained, flags=re.M)
    assert ktrace("bt", "--text", "-", input=pasted).stdout == ktrace("bt", *parked.values()).stdout
    [trace] = backtraces("--text", "-", input=Path(f"/proc/{parked['poll']}/stack").read_text())
    assert places(trace) == truth(parked["poll"]) and trace["frames"][-1]["link"] == "direct"


def test_a_gutted_or_merged_text_is_not_complete(parked):
    poll, futex = (Path(f"/proc/{parked[name]}/stack").read_text().splitlines(True) for name in ("poll", "futex"))

    def complete(*lines):
        return [trace["complete"] for trace in backtraces("--text", "-", input="".join(lines))]

    assert complete(*poll, *futex) == [True, True]
    assert complete(*poll[:1], *futex) == complete(*poll[:-2], poll[-1]) == complete(*poll[:-1]) == [False]
    assert complete(*poll[:1], "...\n", *poll[1:]) == [False]
    logged = [line.replace("[<0>]", "") for line in poll]
    assert (complete("Call Trace:\n", *logged), complete(*logged)) == ([True], [False])
    assert complete("Call Trace:\n", logged[0], "eth0: link modes:\n", *logged[1:]) == [False, False]


def test_a_missing_task_is_named_and_the_rest_shown(parked):
    result = ktrace("bt", "--json", parked["poll"], 2**22 + 1)
    assert (result.returncode, len(records(result.stdout, "backtrace"))) == (1, 1)
    assert f"no task {2**22 + 1}" in result.stderr


@pytest.mark.parametrize("args, message", [
    ("", "name some tasks"),
    ("--all 1", "exclude each other"),
    ("vmcore", "goes with --core"),
    ("--children --all", "goes with a pid"),
    ("--state Q", "not a state"),
    ("--method=guess 1", "auto or scan"),
    ("--text - --all", "cannot choose tasks"),
    ("--core x --user", "needs live tasks"),
    ("--all --group --explain", "exclude each other"),
])
def test_wrong_usage(args, message):
    result = ktrace("bt", *args.split())
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


@pytest.mark.parametrize("option, path, message", [
    ("--core", "/nonexistent", "No such file"),
    ("--core", "/etc", "not a regular file"),
    ("--core", __file__, "not a kernel dump"),
    ("--core", "/bin/true", "not a kernel dump"),
    ("--kernel", __file__, "not an x86-64 or arm64 kernel image"),
    ("--kernel", "/bin/true", "holds no kernel symbols"),
])
def test_the_wrong_kind_of_file(option, path, message):
    result = ktrace("bt", "--text", "-", option, path)
    assert (result.returncode, result.stdout) == (1, "") and message in result.stderr
