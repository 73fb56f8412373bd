"""stacks on tracepoints, which every kernel has, for programs of our own."""
import re

import pytest

from harness import ktrace, program, records

pytestmark = pytest.mark.usefixtures("bpf")
GETPPID = "t:syscalls:sys_enter_getppid"


def calls(count, *more):
    return program("getppids.c"), count, *more


def test_the_report():
    result = ktrace("stacks", "-KPT", GETPPID, "--", *calls(300))
    assert re.fullmatch(rf'Tracing 1 functions for "{GETPPID}"\.\.\. Hit Ctrl-C to end\.\n\n\d\d:\d\d:\d\d\n'
                        r"(  \w[\w.]*\n)+    getppids \[\d+\]\n    300\n\nDetaching\.\.\.\n", result.stdout)


def test_folded_output_has_only_stacks():
    result = ktrace("stacks", "-fKP", GETPPID, "--", *calls(300))
    assert re.fullmatch(r"getppids;entry_SYSCALL_64\w*(;[\w.]+)+ 300\n", result.stdout)


def test_no_frame_of_the_tracing_shows():
    stacks = records(ktrace("stacks", "--json", "-K", "t:sched:sched_switch", "--", "sleep", "0.01").stdout, "stack")
    assert stacks and {stack["kernel"][0]["name"] for stack in stacks} == {"__schedule"}


@pytest.mark.parametrize("options, counts", [([], [500]), (["-P"], [200, 300])])
def test_processes_merge_unless_split(options, counts):
    result = ktrace("stacks", "--json", "-K", *options, GETPPID, "--", "xargs", "-n1", program("getppids.c"),
                    input="300 200")
    assert [stack["count"] for stack in records(result.stdout, "stack")] == counts


def test_intervals_add_up():
    result = ktrace("stacks", "--json", "-Ki", "0.05", GETPPID, "--", *calls(50000, 20))
    stacks = records(result.stdout, "stack")
    assert len({stack["time"] for stack in stacks}) > 1
    assert sum(stack["count"] for stack in stacks) == records(result.stdout, "end")[0]["events"] == 50000 * 20


@pytest.mark.parametrize("cpu, counts", [(0, [100]), (1, [])])
def test_one_cpu(cpu, counts):
    result = ktrace("stacks", "--json", "-Kc", cpu, GETPPID, "--", "taskset", "1", *calls(100))
    if "-c takes" in result.stderr:
        pytest.skip("there is only one CPU")
    assert [stack["count"] for stack in records(result.stdout, "stack")] == counts


def test_list():
    assert ktrace("stacks", "--list", "t:syscalls:sys_*_getpp*").stdout.split() == \
        [GETPPID, "t:syscalls:sys_exit_getppid"]
    assert ktrace("stacks", "--list", "-r", "do_group_exi.$").stdout == "do_group_exit\n"


def test_a_tracepoint_as_perf_writes_it():
    stacks = records(ktrace("stacks", "--json", "-K", GETPPID.removeprefix("t:"), "--", *calls(30)).stdout, "stack")
    assert [stack["count"] for stack in stacks] == [30]
    assert ktrace("stacks", "--list", "sched:sched_switch").stdout.endswith(":sched_switch\n")


def test_a_flame_graph_takes_the_place_of_the_stacks(tmp_path):
    result = ktrace("stacks", "-K", "--flamegraph", tmp_path / "graph.svg", GETPPID, "--", *calls(30))
    _, _, titles, leaf, *callers, drew, last = result.stdout.splitlines()
    assert (titles.split()[-1], leaf.split()[:4]) == ("FUNCTION", ["100.00", "30", "100.00", "30"]) and len(callers) < 5
    assert (drew, last) == (f"Drew 30 events in {tmp_path}/graph.svg. Open it in a browser.", "Detaching...")


def test_the_file_of_a_flame_graph(tmp_path):
    graph, kept = tmp_path / "graph.svg", tmp_path / "kept"
    kept.write_text("as it was")
    for args in (["--flamegraph", graph, "-o", graph, GETPPID, "--", "true"],
                 ["--flamegraph", kept, "-o", f"{tmp_path}/./kept", GETPPID, "--", "true"],
                 ["--flamegraph", kept, GETPPID, "--", "sh", kept],
                 ["--flamegraph", tmp_path / "no/folder", "-o", kept, GETPPID, "--", "true"],
                 ["--flamegraph", graph, "-o", kept, "t:no:such", "--", "true"]):
        assert ktrace("stacks", "-K", *args).returncode in (1, 2)
        assert (list(tmp_path.iterdir()), kept.read_text()) == ([kept], "as it was")
    assert ktrace("stacks", "-K", "--flamegraph", graph, GETPPID, "--", "true").returncode == 0
    assert graph.stat().st_mode & 0o777 == 0o600


def test_debug_shows_the_program_with_its_source():
    text = ktrace("stacks", "--debug", "-K", GETPPID, "--", "true").stdout
    assert "on_sys_enter:\n" in text and re.search(r"^; \S+:\d+: .*bpf_get_stack\(", text, re.M)


@pytest.mark.parametrize("args, status, words", [
    (["do_group_exti"], 1, "Did you mean 'do_group_exit'?"),
    (["get_current"], 1, "inlined"),
    (["^do_.*"], 1, "add -r"),
    (["-r", "tcp_("], 2, "not a regular expression"),
    (["-r", "((a{99}){99}){99}"], 2, "Simplify it"),
    (["-r", "a?+++++++++$"], 2, "Simplify it"),
    (["x" * 5000], 2, "longer than 4096"),
    (["malloc"], 1, "c:malloc"),
    (["t:sched:sched_swich"], 1, "Did you mean 't:sched:sched_switch'?"),
    (["t:sched"], 2, "t:CATEGORY:EVENT"),
    (["-KU", GETPPID], 2, "exclude each other"),
    (["-K", "c:malloc"], 2, "no kernel stack"),
    (["-c", "9999", GETPPID], 2, "number of a CPU"),
    ([], 2, "say what to count"),
])
def test_refusals(args, status, words):
    result = ktrace("stacks", *args, "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr
