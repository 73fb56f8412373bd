"""`bt --waits` on this machine's kernel, for tasks that the tests start."""
import contextlib
import fcntl
import itertools
import os
import re
import signal
import subprocess

import pytest

from harness import KTRACE, ktrace, program, records, run
from harness.stuck import HARMLESS, assert_waits, parse_tasks, stuck

pytestmark = pytest.mark.usefixtures("bpf")


@contextlib.contextmanager
def start(folder, *command, crowd=3):
    """Gives the first process's id, and the tasks by name."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True,
                          env={**os.environ, "CROWD": str(crowd)}) as top:
        try:
            yield top.pid, parse_tasks("".join(itertools.takewhile(str.strip, top.stdout)))
        finally:
            os.killpg(top.pid, signal.SIGKILL)


def waits(*args):
    result = ktrace("bt", "--waits", *args)
    assert result.returncode == 0, result.stderr
    return result.stdout


def waits_inside(tasks):
    """The output of a ktrace in the PID namespace of these tasks, and the tasks with the ids that they have there."""
    def inner(tid):
        with open(f"/proc/{tid}/status") as status:
            return next(int(line.split()[-1]) for line in status if line.startswith("NSpid:"))

    result = run("nsenter", "--pid", "--target", next(iter(tasks.values()))[0]["pid"], "unshare", "--mount-proc",
                 KTRACE, "bt", "--waits", "--json", "--children", 1)
    assert result.returncode == 0, result.stderr
    return result.stdout, {name: [{**task, "pid": inner(task["pid"]), "tid": inner(task["tid"])} for task in namesakes]
                           for name, namesakes in tasks.items()}


def waits_by_name(output):
    return {trace["comm"]: trace["waits_for"] for trace in records(output, "backtrace")}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stuck")
    with start(folder, stuck(), *HARMLESS) as (top, tasks):
        yield folder, top, tasks


def test_each_kind_of_wait(scenes):
    folder, top, tasks = scenes
    assert_waits(waits("--json", "--children", top), tasks, folder, HARMLESS)


@pytest.fixture
def contained():
    command = ("unshare", "--pid", "--fork")
    if run(*command, "--mount-proc", "true").returncode:
        pytest.skip("this machine refuses PID namespaces")
    return (*command, stuck())


def test_in_a_pid_namespace(tmp_path, contained):
    with start(tmp_path, *contained, *HARMLESS) as (top, tasks):
        assert_waits(waits("--json", "--children", top), tasks, tmp_path, HARMLESS)
        assert_waits(*waits_inside(tasks), tmp_path, HARMLESS)


@pytest.mark.parametrize("same_id", [False, True])
def test_a_mutex_that_two_pid_namespaces_share(tmp_path, contained, same_id):
    """The first scene of each run has the id 2, which is all that the mutex says of its owner."""
    with start(tmp_path, *contained, "lender") as (_, lent), \
            start(tmp_path, *contained, *([] if same_id else ["timed"]), "borrower") as (_, tasks):
        output = waits("--json", tasks["borrower"][0]["tid"])
        inside, _ = waits_inside(tasks)
    for text, owner in (output, None if same_id else lent["lender"][0]), (inside, None):
        wait = waits_by_name(text)["borrower"]
        assert (wait["kind"], wait["owner"], records(text, "deadlock")) == ("pthread_mutex", owner, [])


def test_holders_outside_ktraces_pid_namespace_count(tmp_path, contained):
    """This process takes both ends of two pipes, each of which was a deadlock."""
    with start(tmp_path, *contained, "pipes") as (_, tasks), \
            open(f"/proc/{tasks['left-open'][0]['pid']}/fd/1", "r+b", buffering=0), \
            open(f"/proc/{tasks['deaf'][0]['pid']}/fd/1", "r+b", buffering=0):
        output, tasks = waits_inside(tasks)
    found = waits_by_name(output)
    assert (found["left-open"]["kind"], found["left-open"]["owner"]) == ("pipe_read", None)
    assert (found["chatty"]["owner"], found["chatty"]["other_owners"]) == (tasks["deaf"][0], 1)
    assert not records(output, "deadlock")


def test_a_request_that_has_been_woken_holds_no_lock(tmp_path):
    """To give up a part of a lock wakes the first request, though the byte that it wants stays locked."""
    if run("chrt", "--deadline", "-T", 5 * 10**6, "-D", 5 * 10**6, "-P", 4 * 10**9, 0, "true").returncode:
        pytest.skip("this machine refuses SCHED_DEADLINE")
    with open(tmp_path / "queue", "w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 2)
        with start(tmp_path, stuck(), "queue") as (_, tasks):
            fcntl.lockf(file, fcntl.LOCK_UN, 1, 1)
            output = waits("--json", tasks["second"][0]["tid"])
            os.sched_setscheduler(tasks["first"][0]["tid"], os.SCHED_OTHER, os.sched_param(0))  # so that it can die
    assert waits_by_name(output)["second"]["owner"]["pid"] == os.getpid()


def test_a_32_bit_program(tmp_path):
    wanted = ["cycle", "timed", "mutexes", "decoys"]
    with start(tmp_path, program("stuck.c", "-m32", "-w", "-static", "-pthread"), *wanted) as (top, tasks):
        assert_waits(waits("--json", "--children", top), tasks, tmp_path, wanted)


def test_a_chain_leads_through_tasks_that_were_not_chosen(scenes):
    _, _, tasks = scenes
    left, right, queued = (tasks[name][0]["tid"] for name in ("left", "right", "queued"))
    text = re.sub("0x[0-9a-f]+", "ADDR", waits(queued))
    assert text.count("PID: ") == 1
    assert text.splitlines()[1] == f"    waits for pthread mutex ADDR, held by left [{left}]"
    assert text.endswith(f"""
DEADLOCK:
  left [{left}] waits for pthread mutex ADDR, held by right [{right}]
  right [{right}] waits for pthread mutex ADDR, held by left [{left}]
    queued [{queued}] waits for pthread mutex ADDR, held by left [{left}]
""")


def test_a_cycle_that_another_thread_can_break_has_a_root(scenes):
    _, _, tasks = scenes
    hopeful = tasks["hopeful"][0]["tid"]
    [root] = records(waits("--json", hopeful), "root")
    [blocked] = root["blocked"]
    assert (root["comm"], blocked["tid"]) == ("threaded", hopeful)
    assert blocked["waits_for"]["file"] in [os.readlink(entry.path) for entry in os.scandir(f"/proc/{hopeful}/fd")]


def test_a_crowd_is_a_few_lines(tmp_path):
    with start(tmp_path, stuck(), "crowd", crowd=200) as (_, tasks):
        holder = tasks["crowd"][0]["pid"]
        text = waits("--group", "--children", holder)
    lines = [re.sub(r": \w+ \[[\d ]+ and 194 more\]$", "", line) for line in text.splitlines() if "#" not in line]
    flock = f"flock on {tmp_path}/crowd, held by crowd [{holder}]"
    groups = {"shell": "a child", "job": flock}
    by_lowest_id = sorted(groups, key=lambda name: min(task["tid"] for task in tasks[name]))  # ids can wrap
    assert lines[:6] == [line for name in by_lowest_id
                         for line in ("200 tasks in state S", f"    waits for {groups[name]}", "")]
    assert re.fullmatch(rf"ROOT: crowd \[{holder}\] in state S, in \w*pause", lines[-3])
    assert lines[-2:] == [f"    200 tasks wait for {flock}", "      200 tasks wait for a child"] and len(lines) == 11


def test_locks_that_keep_changing_hands_are_no_deadlock(tmp_path):
    with start(tmp_path, stuck(), "moving") as (_, tasks):
        outputs = [waits("--json", "-p", tasks["moving"][0]["pid"]) for _ in range(10)]
    assert not any(records(output, "deadlock") for output in outputs)


def test_only_the_option_adds_anything(scenes):
    _, _, tasks = scenes
    queued = tasks["queued"][0]["tid"]
    plain = ktrace("bt", queued).stdout
    assert re.sub(r"    waits for .*\n|\nDEADLOCK:\n(?s:.*)", "", waits(queued)) == plain
    assert "waits_for" not in ktrace("bt", "--json", queued).stdout


def test_its_text_can_be_pasted(scenes):
    _, _, tasks = scenes
    [trace] = records(ktrace("bt", "--json", "--text", "-", input=waits(tasks["queued"][0]["tid"])).stdout, "backtrace")
    assert trace["comm"] == "queued" and trace["complete"]


@pytest.mark.parametrize("args, status, message", [
    (("--waits", "--text", "-"), 2, "running kernel or a dump"),
    (("--cgroup", "/", "--text", "-"), 2, "cannot choose tasks"),
    (("--cgroup", "/no/such/cgroup"), 1, "/no/such/cgroup"),
])
def test_refusals(args, status, message):
    result = ktrace("bt", *args, input="")
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr
