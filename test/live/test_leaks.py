"""`ktrace stacks --leaks` on programs whose blocks are known from their source."""
import contextlib
import json
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from harness import Tracer, ktrace, program, records, run, wait_for
from harness.leaks import (GO, HEAP, JEMALLOC, MAPPINGS, OPERATORS, PAGE, THREADS, blocks, churned, go_program, held,
                           leaker, names, private)

pytestmark = pytest.mark.usefixtures("bpf")

WITH_CPP = ("glibc", "glibc-static", "jemalloc", "jemalloc-static")
ALLOCATORS = (*WITH_CPP, "musl", "musl-static")
KEPT = blocks(100, kept=1000)


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@pytest.fixture
def trace(tmp_path):
    """The records and the notes of a run that loses nothing, and in which the program does as it does alone."""
    def trace(*argv, options=(), **variables):
        environment = {**private(), **variables}
        alone = run(*argv, env=environment)
        traced = ktrace("stacks", "--leaks", "--json", "-o", tmp_path / "log", *options, "--", *argv, env=environment)
        assert (traced.returncode, traced.stdout) == (alone.returncode, alone.stdout), traced.stderr
        assert alone.returncode in (0, 3), alone.stderr
        found = records((tmp_path / "log").read_text())
        assert found[-1]["lost"] == 0
        return found, traced.stderr
    return trace


class Stepper(subprocess.Popen):
    """A command that has reached leaker's first `wait`."""

    def __init__(self, *argv):
        super().__init__([str(word) for word in argv], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                         env=private())
        assert self.stdout.readline()

    def step(self):
        """Go on to the next one, or to the end."""
        self.stdin.write(b"\n")
        self.stdout.readline()


def attach(folder, process, *options):
    return Tracer(folder, "stacks", "--leaks", "--json", "-p", process.pid, *options)


def so_far(path):
    return records(path.read_text().rpartition("\n")[0])


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_each_function(trace, allocator):
    found, notes = trace(leaker(allocator), "heap", "mappings")
    expected = {**HEAP, **MAPPINGS}
    if allocator.startswith("musl"):
        # It has no unwind information, so a stack ends in it.
        assert [(stack["weight"], stack["count"]) for stack in found
                if stack["type"] == "stack" and "strdup" in names(stack)] == [expected.pop("strdup")]
    assert (held(found), held(found, state="exited"), notes) == (expected, expected, "")
    # The rest is what the C library makes for itself at the start, and none of the allocator's own mappings.
    assert {names(stack)[0] for stack in found if stack["type"] == "stack" and not held([stack])} <= {
        "malloc", "calloc"}


@pytest.mark.parametrize("allocator", ["glibc", "musl", *slow("glibc-static")])
def test_a_release_whose_return_probes_are_unsafe(trace, allocator):
    found, notes = trace(leaker(allocator), "heap", "mappings",
                         LD_PRELOAD=program("release.c", "-shared", "-fPIC", '-DRELEASE="6.12.0"'))
    expected = {**HEAP, **MAPPINGS}
    if allocator == "musl":
        del expected["strdup"]  # its stack ends in musl
    assert (held(found), notes) == (expected, "")


def test_a_preloaded_allocator(trace):
    leaker("jemalloc")
    found, notes = trace(leaker(), "heap", LD_PRELOAD=str(JEMALLOC))
    assert (held(found), notes) == (HEAP, "")
    assert {stack["user"][0]["object"] for stack in found if held([stack])} == {str(JEMALLOC)}


@pytest.mark.parametrize("allocator", ["glibc", *slow("jemalloc", "musl-static")])
def test_threads_that_free_each_others_blocks(trace, allocator):
    assert held(trace(leaker(allocator), 1000, "threads", "mapping-threads")[0]) == churned(1000)


@pytest.mark.parametrize("allocator", WITH_CPP)
def test_operators_exceptions_jumps_and_a_seccomp_filter(trace, allocator):
    found, notes = trace(leaker(allocator, cpp=True), "operators", "escapes", "filtered")
    assert (held(found), notes) == ({**OPERATORS, **blocks(7, after=301)}, "")


def test_a_malloc_of_its_own_that_throws(trace):
    found, notes = trace(leaker("glibc", "-DOWN_MALLOC", cpp=True), "operators", "escapes")
    assert held(found) == {**OPERATORS, **blocks(4, after=301)}
    assert "may leave by a way that cannot be probed safely" in notes


@pytest.mark.parametrize("allocator", ["glibc", *slow("glibc-static", "jemalloc")])
def test_a_signal_handler_that_maps_and_unwinds_inside_malloc(trace, allocator):
    assert held(trace(leaker(allocator, cpp=True), "interrupted")[0]) == blocks(after=301)


@pytest.mark.parametrize("allocator", ["musl", "musl-static"])
def test_a_signal_handler_that_maps_inside_the_malloc_of_musl(trace, allocator):
    assert held(trace(leaker(allocator), "interrupted", "one")[0]) == blocks(malloc=101)


def test_go_with_cgo(trace):
    assert held(trace(go_program())[0]) == GO


def test_no_breakpoint_goes_into_data_or_an_instruction(trace):
    assert held(trace(program("leaker_odd.c", "-O1"))[0]) == {"odd": (501 + 2 * 503, 2)}


@pytest.mark.parametrize("functions, instructions", [(20000, 1), (200, 60000)])
def test_a_file_with_too_many_allocators_is_left_alone(trace, tmp_path, functions, instructions):
    """A symbol's version is no part of its name, so these are all called mallocx."""
    (tmp_path / "many.s").write_text("".join(
        f'.type "mallocx@{n}",@function\n"mallocx@{n}": jmp long\n' for n in range(functions)
    ) + f'long: .fill {instructions},1,0x90\nret\n.section .note.GNU-stack,""\n')
    found, notes = trace(leaker("glibc", str(tmp_path / "many.s")), "one")
    assert held(found) == blocks(malloc=101) and "too large or too odd" in notes


def by_process(found):
    pids = dict.fromkeys(stack["pid"] for stack in found if held([stack]))
    return sorted((held(found, pid=pid) for pid in pids), key=sorted)


@pytest.mark.parametrize("scenes, expected", [
    ("fork one", [blocks(child=2003, malloc=101), blocks(parent=1001)]),
    ("fork mappings exec one", [blocks(malloc=101), blocks(parent=1001)]),
    ("vfork one", [blocks(malloc=101), blocks(2, parent=1001)]),
    ("heap mappings exec one", [blocks(malloc=101)]),
    ("heap mappings thread-exec one", [blocks(malloc=101)]),
])
def test_fork_and_exec(trace, scenes, expected):
    assert by_process(trace(leaker(), *scenes.split(), options=["-P"])[0]) == expected


def test_a_script(trace, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#!/bin/sh\n{leaker()} heap\n{leaker()} mappings\nexit 3\n")
    script.chmod(0o755)
    found, notes = trace(script)
    assert (held(found), notes) == ({**HEAP, **MAPPINGS}, "")


@pytest.mark.parametrize("command", [
    "sh -c '{static} heap; true'",
    "timeout 60 nice -n 1 {static} heap",
    "env LD_PRELOAD={jemalloc} {shared} heap",
    "bash -ec 'LD_PRELOAD={jemalloc} exec \"{shared}\" heap'",
])
def test_an_allocator_behind_a_wrapper_is_foreseen(trace, command):
    leaker("jemalloc")
    command = command.format(static=leaker("glibc-static"), shared=leaker(), jemalloc=JEMALLOC)
    found, notes = trace(*shlex.split(command))
    assert (held(found), notes) == (HEAP, "")


def test_an_allocator_that_turns_up_late_gives_no_false_leaks(tmp_path):
    """Until it has its probes, all that shows of jemalloc is the mappings of its heap."""
    leaker("jemalloc")
    with Stepper("sh", "-c", f"echo; read go; LD_PRELOAD={JEMALLOC} exec {leaker()} keep wait one") as late, \
            Stepper(leaker(), "wait", "before", "wait") as clock, \
            attach(tmp_path, late, "-p", clock.pid, "-i", "0.05") as tracer:
        late.step()
        clock.step()
        wait_for(lambda: "freed" in held(so_far(tracer.out)), "a report from after the exec")
        late.step()
        clock.step()
        found = records(tracer.wait())
    assert held(found)["malloc"] == (101, 1) and held(found).get("kept", (0, 0)) <= KEPT["kept"]
    assert [stack for stack in found if stack["type"] == "stack" and "mmap" in names(stack) and
            "before" not in names(stack)] == []
    assert f"{JEMALLOC} was probed only once it had been loaded" in tracer.err.read_text()


@pytest.fixture(params=["stripped", "go", "32-bit"])
def unfit(request, tmp_path):
    """A program whose allocator cannot be probed, and what is said of it."""
    if request.param == "stripped":
        return leaker("glibc-static", "-s"), "needs its symbols"
    if request.param == "go":
        (tmp_path / "pure.go").write_text("package main\nfunc main() {}\n")
        return go_program(str(tmp_path / "pure.go")), "pure Go"
    (tmp_path / "narrow.s").write_text(".globl _start\n_start: mov $1,%eax; xor %ebx,%ebx; int $0x80\n")
    subprocess.run(["gcc", "-m32", "-static", "-nostdlib", "narrow.s", "-o", "narrow"], cwd=tmp_path, check=True)
    return str(tmp_path / "narrow"), "32-bit"


def test_a_program_that_cannot_be_followed(trace, unfit):
    path, cause = unfit
    refused = ktrace("stacks", "--leaks", "--", path)
    assert (refused.returncode, refused.stdout) == (1, "") and path in refused.stderr and cause in refused.stderr
    assert f"{path} was in use too, and has no allocator" in trace("sh", "-c", f"true; {path}")[1]


@pytest.mark.parametrize("allocator", ["glibc", *slow("jemalloc-static", "musl")])
def test_blocks_from_before_the_attach(tmp_path, allocator):
    with Stepper(leaker(allocator), "before", "wait", "after", "wait") as process, attach(tmp_path, process) as tracer:
        process.step()
        found = records(tracer.stop())
    assert held(found, state="live") == held(found) == blocks(moved=70001, mremap=300 * PAGE)


@pytest.mark.parametrize("options, expected", [
    ([], blocks(parent=1001)),
    (["--children"], blocks(parent=1001, child=2003)),
])
def test_children(tmp_path, options, expected):
    with Stepper(leaker(), "wait", "fork") as process, attach(tmp_path, process, *options) as tracer:
        process.step()
        assert held(records(tracer.wait())) == expected


@pytest.mark.parametrize("state, expected", [("live", KEPT), ("exited", blocks(malloc=101))])
def test_state(tmp_path, state, expected):
    with Stepper("sh", "-c", f"echo; read go; {leaker()} one; exec {leaker()} keep wait") as process, \
            attach(tmp_path, process, "--children", "--state", state) as tracer:
        process.step()
        assert held(records(tracer.stop())) == expected


def test_growth_and_the_total(tmp_path):
    """The first process exits between two reports, and its blocks are neither growth nor gone."""
    script = f"echo; read go; {leaker()} keep wait; exec {leaker()} one wait keep release wait"
    with Stepper("sh", "-c", script) as process, attach(tmp_path, process, "--children", "-i", "0.05") as tracer:
        def grown():
            return held(so_far(tracer.out))

        for expected in (KEPT, {**KEPT, **blocks(malloc=101)}):
            process.step()
            wait_for(lambda: grown() == expected, "the growth")
        with tracer.stopped():  # so that no report falls in the midst of a step
            process.step()
        found = records(tracer.stop())
    assert held(found, state="live") == held(found) == {**blocks(170, kept=1000), **blocks(malloc=101)}
    assert records(tracer.text(), "summary")[-1]["states"] == {"exited": 100 * 1000, "live": 70 * 1000 + 101}


def test_older_goes_by_the_age_at_exit(trace):
    found, _ = trace("sh", "-c", f"{leaker()} one; {leaker()} keep nap heap mappings", options=["--older", "900ms"])
    assert held(found) == KEPT


def test_a_block_keeps_its_age_when_it_is_resized(trace):
    found, _ = trace(leaker(), "resize", "nap", "resize", "one", options=["--older", "900ms"])
    assert held(found) == blocks(grown=55, mremap=MAPPINGS["mremap"][0])


def test_a_block_that_is_always_being_resized_is_always_there(tmp_path):
    with Stepper(leaker(), "wait", "swell") as process, attach(tmp_path, process, "-i", "0.02") as tracer:
        try:
            process.stdin.write(b"\n")
            wait_for(lambda: held(so_far(tracer.out)), "the block")
            time.sleep(0.5)
            found = records(tracer.stop())
        finally:
            process.kill()
    # Had a report missed it, the next would have shown it again, as growth.
    assert held(found) == blocks(moved=70001) and records(tracer.text(), "summary")[0]["weight"] == 70001


def test_a_block_in_the_place_that_a_realloc_is_leaving(trace):
    """With one arena and no caches, a place that one thread frees is the next that any gets."""
    found, _ = trace(leaker(), 5000, "resizing-threads",
                     GLIBC_TUNABLES="glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0")
    assert held(found) == blocks(THREADS * 5000, calloc_small=9)


def test_a_munmap_that_fails_and_a_free_after_vfork(trace):
    assert held(trace(leaker(), "odd-releases")[0]) == blocks(mmap=10001)


def test_older_goes_by_the_age_at_the_report(tmp_path):
    with Stepper(leaker(), "wait", "keep", "wait") as process, \
            attach(tmp_path, process, "--older", "500ms", "-i", "0.05") as tracer:
        began = time.monotonic()
        process.step()
        wait_for(lambda: held(so_far(tracer.out)), "the blocks to age")
        assert time.monotonic() - began >= 0.5
        assert held(records(tracer.stop())) == KEPT


def test_what_finds_no_room_is_counted(tmp_path):
    with Stepper(leaker(), "wait", "keep") as process, attach(tmp_path, process, "--max-blocks", 60) as tracer:
        process.step()
        found = records(tracer.wait())
    assert (held(found), found[-1]["lost"]) == (blocks(60, kept=1000), 40)
    told = ktrace("stacks", "--leaks", "--max-blocks", 60, "--", leaker(), "keep", env=private()).stderr
    assert "40 blocks, of 40000 bytes" in told and "Raise --max-blocks" in told


def blocks_in_table(tracer):
    for info in Path(f"/proc/{tracer.process.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            fields = dict(line.split(":\t", 1) for line in info.read_text().splitlines() if ":\t" in line)
            if fields.get("max_entries") == "12345":
                return len(json.loads(run("bpftool", "-j", "map", "dump", "id", fields["map_id"]).stdout))


def test_ended_programs_leave_the_table(tmp_path):
    scenes = "wait vfork keep wait exec keep wait".split()
    with Stepper(leaker(), *scenes) as process, \
            attach(tmp_path, process, "--children", "--max-blocks", 12345) as tracer:
        process.step()
        assert blocks_in_table(tracer) == 101
        process.step()
        wait_for(lambda: blocks_in_table(tracer) == 101, "the blocks from before the exec to go")


def test_attaching_and_detaching_under_load(tmp_path):
    with Stepper(leaker(), "wait", "100", *["threads"] * 100000) as process:
        process.stdin.write(b"\n")
        try:
            for _ in range(2):
                with attach(tmp_path, process, "-D", "0.1") as tracer:
                    found = held(records(tracer.wait()))
                # Each thread may have one block in hand, and one more is on its way between two.
                assert found.pop("malloc")[1] and sum(count for _, count in found.values()) <= 9
                assert process.poll() is None
        finally:
            process.kill()


def test_a_stack_is_kept_until_its_blocks_are_wanted(tmp_path):
    with Stepper(leaker(), "wait", "keep", "nap") as process, \
            attach(tmp_path, process, "--state", "exited", "-i", "0.05") as tracer:
        process.step()
        assert held(records(tracer.wait())) == KEPT


@pytest.mark.slow
def test_an_old_leak_keeps_its_stack(tmp_path):
    """The ids of user stacks are renewed each minute, and those that are not in use are dropped."""
    with Stepper(leaker(), "wait", "keep", *["nap", "before"] * 130, "wait") as process, \
            attach(tmp_path, process) as tracer:
        process.step()
        assert held(records(tracer.stop()), state="live")["kept"] == KEPT["kept"]
