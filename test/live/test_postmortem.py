"""`exit -k` and `--last`. The oracles are the programs' sources, and strace."""
import resource
import shlex

import pytest

from harness import ROOT, Tracer, ktrace, program, records, run, wait_for
from harness.causes import RESENT, SURVIVED, catcher
from harness.deaths import assert_died_in_succumb, assert_last_opens, deaths, names
from harness.strace import background, mask, status_field

pytestmark = pytest.mark.usefixtures("bpf")


def no_core():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def postmortems(executable, modes, *options):
    """The record of a run in each mode."""
    script = "\n".join(f"{executable} {mode}" for mode in modes) + "\ntrue"
    result = ktrace("exit", "--json", "-x", *options, "--", "sh", "-c", script, preexec_fn=no_core)
    assert "ktrace" not in result.stderr
    rows = {" ".join(row["argv"][1:]): row for row in records(result.stdout, "exit")}
    return {mode: rows[mode] for mode in modes}


def test_the_stack_is_that_of_the_thread_that_ended_the_process():
    modes = [f"{how} 0{who}" for how in ("crash", "abort", "exit", "pipe", "pending")
             for who in ("", " worker", " orphan", " crowd", " worker crowd")] + ["killed 0", "killed 0 orphan"]
    for mode, row in postmortems(deaths(), modes, "-k").items():
        assert_died_in_succumb(row)
        assert (row["thread"]["tid"] != row["pid"]) == ("worker" in mode or "orphan" in mode), mode
        assert (names(row)[0] == "succumb") == ("crash" in mode), mode
        assert any("pipe_write" in frame["name"] for frame in row["kernel"]) == ("pipe" in mode), mode
        assert "last_calls" not in row


def test_a_stack_overflow():
    for row in postmortems(deaths(), ["overflow 0", "overflow 0 worker"], "-k").values():
        assert (set(names(row)), row["truncated"]) == ({"recurse"}, "more than 1024 frames")
    assert "    recurse (1024 times)\n" in ktrace("exit", "-k", "--", deaths(), "overflow", preexec_fn=no_core).stdout


def test_the_stack_is_that_of_the_first_fault():
    modes = [mode for mode in RESENT if "term" not in mode]
    for mode, row in postmortems(catcher(), modes, "-k").items():
        assert names(row)[0] == ("recurse" if "overflow" in mode else "main"), mode
        assert row["thread"]["tid"] == row["fault"]["tid"], mode


def test_a_fault_that_was_survived_leaves_no_stack():
    for mode, row in postmortems(catcher(), [mode for mode in SURVIVED if "term" not in mode], "-k").items():
        assert "give_up" in names(row) and "touch_guard" not in names(row), mode


def test_the_last_thread_may_overtake_the_one_that_exits():
    result = ktrace("exit", "--json", "-x", "-k", "--last", 1, "--", program("endings.c", "-pthread"), "together", 300)
    rows = records(result.stdout, "exit")
    assert len(rows) == 300
    for row in rows:
        assert (row["thread"]["tid"], names(row)[1]) == (row["pid"], "exit_together")
        assert [call["name"] for call in row["last_calls"]] == ["exit_group"]


def test_each_thread_has_its_own_under_threaded():
    rows = records(ktrace("exit", "--json", "-T", "-k", "--last", 1, "--", deaths(), "crash", 5, "worker",
                          "patient", preexec_fn=no_core).stdout, "exit")
    leader, worker = sorted(rows, key=lambda row: row["tid"] != row["pid"])
    assert_died_in_succumb(worker)
    assert_last_opens(worker, 5, 1)
    assert "join" in " ".join(names(leader)) and leader["thread"]["tid"] == leader["pid"]


@pytest.mark.parametrize("kept", [1, 32, 1000])
def test_exactly_the_last_calls_are_kept_whatever_their_size(kept):
    modes = [f"crash {made}{who}" for made in (kept, kept + 1, 2 * kept - 1, 2 * kept, 5 * kept + 3)
             for who in ("", " worker crowd")]
    for mode, row in postmortems(deaths(), modes, "--last", kept).items():
        assert_last_opens(row, int(mode.split()[1]), kept)
        assert "user" not in row


def test_a_history_that_is_larger_than_the_buffer():
    [row] = postmortems(deaths(), ["crash 1900"], "--last", 1000, "--buffer-size", "64K").values()
    assert_last_opens(row, 1900, 1000)


@pytest.mark.parametrize("command", ["ls -l /etc/passwd /nonexistent", "env sh -c 'exit 4'", "DEATHS pipe 3"])
def test_the_calls_are_straces(command, tmp_path):
    argv = shlex.split(command.replace("DEATHS", deaths()))
    run("strace", "-qq", "-e", "signal=none", "-o", tmp_path / "theirs", *argv)
    ktrace("exit", "--last", 1000, "-o", tmp_path / "ours", "--", *argv)
    theirs, ours = mask((tmp_path / "theirs").read_text())[1:], (tmp_path / "ours").read_text()
    ours = mask("\n".join(line.removeprefix("    ") for line in ours.splitlines() if line.startswith("    ")))

    def steady(lines):
        by_chance = ("getrandom", "set_tid_address", "getpid", "getppid", "statfs")
        return [line.partition("(")[0] if line.startswith(by_chance) else line for line in lines]

    assert steady(ours) == steady(theirs)


def test_a_process_that_was_blocked_before_tracing_began(tmp_path):
    with background("cat") as cat:
        wait_for(lambda: status_field(cat.pid, "State") == "S", "cat to read")
        with Tracer(tmp_path, "exit", "--json", "-k", "--last", 4, "-p", cat.pid) as tracer:
            cat.kill()
            [row] = records(tracer.wait(), "exit")
    assert [(call["name"], call["args"]["fd"], call["status"]) for call in row["last_calls"]] == \
        [("read", 0, "unfinished")]
    assert "read" in names(row)[0] and row["truncated"] is None


def test_text():
    line = (ROOT / "test/programs/deaths.c").read_text().splitlines().index("\t\t*nowhere = 1;") + 1
    _, row, *rest = ktrace("exit", "--lines", "--last", 1, "--", deaths(), "crash", 1,
                           preexec_fn=no_core).stdout.splitlines()
    thread = f"of thread deaths [{row.split()[1]}]:"
    assert "fault at 0x0" in row and rest[0] == f"  stack {thread}"
    assert rest[1].startswith("    succumb at ") and rest[1].endswith(f"deaths.c:{line}")
    assert rest[-2] == f"  last calls {thread}"
    assert rest[-1] == '    openat(-1, "/nonexistent/x", O_RDONLY|O_CREAT, 001) = -1 ENOENT (No such file or directory)'


@pytest.mark.parametrize("count", ["0", "1001", "many"])
def test_a_count_out_of_range_is_refused(count):
    result = ktrace("exit", "--last", count, "--", "true")
    assert result.returncode == 2 and "from 1 to 1000" in result.stderr
