"""The unwinder against libdwfl's on the same stops, and on stacks whose shape is known."""
import collections
import os

import pytest

from harness import BUILD, KTRACE, ktrace, program, records, run
from harness.stacks import in_order, paths, private_libc, run_stacks, without_libc

ORACLE = BUILD / "test/unwind_oracle"
SHAPES = "repeat deep=150 big aligned signals altstack library clock_loop".split()
# Nothing describes the place where rt_sigreturn, clone and clone3 stop, so libdwfl guesses there.
UNDESCRIBED_CALLS = (15, 56, 435)
slow = pytest.mark.slow
BUILDS = [
    "gcc -O0", "gcc -O2", "gcc -Os -static", "clang -O1", "clang -O3 -no-pie", "rustc -Copt-level=0",
    "rustc -Copt-level=3", "gcc -O2 -g -fno-asynchronous-unwind-tables",
    *(pytest.param(build, marks=slow) for build in (
        "gcc -O1", "gcc -O3 -fcf-protection", "gcc -O2 -fno-omit-frame-pointer", "gcc -O2 -static-pie", "clang -O0",
        "clang -O2", "clang -Oz", "rustc -Copt-level=1", "rustc -Copt-level=s")),
]


def build(how):
    compiler, *flags = how.split()
    if compiler == "rustc":
        return program("frames_rust.rs", *flags, compiler=compiler)
    return program("frames.c", *flags, compiler=compiler)


def agrees(ours, stop):
    """libdwfl gives up at a few frames, such as lazy binding's. Ours must then go on from there."""
    return ours[:len(stop["theirs"])] == stop["theirs"]


@pytest.mark.parametrize("how", BUILDS)
def test_host_unwinder_at_every_instruction(how):
    args = ["2", "trap"] if "rustc" in how else ["trap", *(shape for shape in SHAPES if "deep" not in shape)]
    stops = records(run(ORACLE, "steps", build(how), *args).stdout)
    judged = [stop for stop in stops if stop["theirs_whole"]]
    assert len(judged) > 1000
    # In the few instructions that nothing describes (_fini, a static PLT), both of us can only guess.
    assert len({stop["ours"][0] for stop in judged if not agrees(stop["ours"], stop)}) <= 12
    assert sum(stop["ours"] == stop["theirs"] for stop in judged) > 0.8 * len(judged)
    assert sum(bool(stop["truncated"]) for stop in stops) <= 0.005 * len(stops)


def test_host_unwinder_on_32_bit_code():
    """libdwfl loses its way here, so the proof is that the stacks end at the same return address."""
    stops = records(run(ORACLE, "steps", build("gcc -O2 -m32"), "trap", "aligned", "signals", "altstack").stdout)
    assert sum(not stop["truncated"] and stop["ours"][-1] == stops[0]["ours"][-1] for stop in stops) > 0.98 * len(stops)


def at_every_system_call(folder, *argv):
    """Our stacks and libdwfl's, as the addresses of their native frames."""
    result = ktrace("stacks", "--json", "--output", folder / "ours", "-UPv", "t:raw_syscalls:sys_enter", "--",
                    ORACLE, "calls", *argv)
    assert result.returncode == 0, result.stderr
    stops = records(result.stdout)
    ours = collections.Counter()
    for stack in records((folder / "ours").read_text(), "stack"):
        if stack["pid"] == stops[0]["pid"] and stack["comm"] != ORACLE.name:
            assert not stack["truncated"], stack
            ours[tuple(int(frame["addr"], 16) for frame in stack["user"] if frame["language"] != "python")] += \
                stack["count"]
    assert sum(ours.values()) == len(stops) > 10
    return ours, collections.Counter(tuple(stop["theirs"]) for stop in stops if stop["call"] not in UNDESCRIBED_CALLS)


def check_every_system_call(folder, *argv):
    ours, theirs = at_every_system_call(folder, *argv)
    assert not theirs - ours


@pytest.mark.parametrize("how", BUILDS)
def test_kernel_unwinder_at_every_system_call(bpf, tmp_path, how):
    check_every_system_call(tmp_path, build(how), *(["50"] if "rustc" in how else [*SHAPES, "threads"]))


@pytest.mark.parametrize("argv", [["perl", "-e", "use POSIX; use Socket"], ["git", "version"]])
def test_kernel_unwinder_on_distribution_programs(bpf, tmp_path, argv):
    check_every_system_call(tmp_path, *argv)


def test_kernel_unwinder_around_python(bpf, tmp_path):
    """Only the interpreter's own frames may give way to Python's. Those that stay are libdwfl's, and in its order."""
    python = os.path.realpath("/usr/bin/python3")
    ours, theirs = at_every_system_call(
        tmp_path, python, "-c", f"import json, ssl; open('{tmp_path}/maps', 'w').write(open('/proc/self/maps').read())")
    own = [range(*(int(end, 16) for end in line.split()[0].split("-")))
           for line in (tmp_path / "maps").read_text().splitlines() if line.endswith(python)]

    def outside(stack):
        return tuple(addr for addr in stack if not any(addr in part for part in own))

    assert not collections.Counter(map(outside, theirs.elements())) - collections.Counter(map(outside, ours.elements()))
    for stack in ours:
        assert any(outside(stack) == outside(whole) and in_order(stack, whole) for whole in theirs), stack


def trace(how, *args, **options):
    path = build(how)
    return paths(run_stacks(f"{path}:target", "--", path, *args, **options))


# Once, each stack goes through a copy. Many times, it goes through the kernel's tables too.
@pytest.mark.parametrize("times", [1, 500])
@pytest.mark.parametrize("how", ["gcc -O2", "gcc -Os -static", "gcc -O2 -m32"])
def test_shapes(bpf, how, times):
    shapes = "big aligned threads signals altstack library forked".split()
    assert without_libc(trace(how, *(f"{shape}={times}" for shape in shapes))) == {
        "target repeat big main": times,
        "target repeat aligned main": times,
        "target repeat worker": 4 * times,
        "target handler interrupt signals main": times,
        "target handler interrupt altstack main": times,
        "target compare library main": times,
        "target repeat forked main": times,
    }


@pytest.mark.parametrize("shape, path", [
    ("big", "target repeat big main"),
    ("altstack", "target handler interrupt altstack main"),
    ("null", "target recover"),
])
def test_hard_stack_as_the_very_first_event(bpf, shape, path):
    (found,) = without_libc(trace("gcc -O2", shape))
    assert found.startswith(path) and found.endswith(f"{shape} main")


def test_depth(bpf):
    assert trace("gcc -O2", "deep=1000", "deep=2000") == {
        "target repeat " + "deep " * 1000 + "main": 100,
        "target repeat " + "deep " * 1022 + "[more than 1024 frames]": 100,
    }


def test_frame_pointers_without_unwind_information(bpf):
    how = "gcc -O2 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables"
    assert trace(how, "deep=2") == {"target repeat deep deep main": 100}


def test_jit_code(bpf):
    path = build("gcc -O2")
    output = run_stacks("-P", f"{path}:target", "--", path, "jit=300", env={**os.environ, "PERF_MAP": "1"})
    os.unlink(f"/tmp/perf-{records(output, 'stack')[0]['pid']}.map")
    assert paths(output) == {"target callback jitted code run_code jit main": 300}


def test_a_chain_of_frame_pointers_that_ends_in_zero_is_complete(bpf):
    assert trace("gcc -O2", "rooted=500") == {"target callback ? ?": 500}


def test_a_stack_that_stops_says_why(bpf):
    assert trace("gcc -O2", "opaque=3") == {"target callback ? [no unwind information or frame pointer]": 3}


@pytest.mark.parametrize("waste", ["-DMEMORY", "-DTIME"])
def test_crafted_unwind_information(bpf, tmp_path, waste):
    """Unchecked, one would take 64 GiB and the other minutes."""
    path = program("frames_hostile.c", "-O2", waste)
    # Not our own wait4(): a child's peak starts at its parent's, and pytest's can be large.
    result = run("/usr/bin/time", "-f%M", KTRACE, "stacks", "--json", "--output", tmp_path / "out", f"{path}:target",
                 "--", path)
    assert result.returncode == 0 and int(result.stderr.split()[-1]) < 512 << 10
    (stack,) = records((tmp_path / "out").read_text(), "stack")
    assert stack["truncated"] and stack["user"][0]["name"] == "target"


@pytest.mark.parametrize("second_room", [400, 200])
def test_libraries_that_take_turns_at_one_address(bpf, second_room):
    """With frames of one size, even the words on the stack are the same."""
    plugins = [program("frames_plugin.c", "-O2", "-shared", "-fPIC", f"-DINNER={name}", f"-DROOM={room}")
               for name, room in (("one", 200), ("two", second_room))]
    assert trace("gcc -O2", "plugins=200", env={**os.environ, "PLUGINS": ":".join(plugins * 3)}) == {
        f"target callback {name} enter plugins main": 600 for name in ("one", "two")}


def test_programs_that_live_a_millisecond(bpf):
    path = build("gcc -O2")
    output = run_stacks(f"{path}:target", "--", "sh", "-c", f"for i in $(seq 100); do {path} repeat; done")
    assert paths(output) == {"target repeat main": 100}


def test_hot_loop_while_ktrace_cannot_run(bpf):
    """With no tables and no reader, equal stacks still share one copy and are counted in the kernel."""
    path = build("gcc -O0")
    output = run_stacks("--buffer-size=64K", f"{path}:target", "--", "sh", "-c",
                        f"kill -STOP $PPID; {path} quiet repeat=20000; kill -CONT $PPID")
    assert paths(output) == {"target repeat main": 20000}


@pytest.mark.parametrize("how", ["gcc -O2", "gcc -O2 -m32"])
def test_samples_in_the_vdso(bpf, how):
    output = run_stacks("-U", "--sample", 5000, "--", build(how), "clock_loop=3000000")
    inside = [stack for stack in records(output, "stack") if stack["user"] and stack["user"][0]["object"] == "[vdso]"]
    assert not any(stack["truncated"] for stack in inside)
    # Not all of them: 32-bit code makes every system call through the vDSO.
    assert any("clock_loop" in [frame["name"] for frame in stack["user"]] for stack in inside)


def test_python_reaches_its_entry_point(bpf):
    """Py_BytesMain gives way to Python's frames, where there are any."""
    stacks = records(run_stacks("c:malloc", "--", "/usr/bin/python3", "-c", "pass", env=private_libc()), "stack")
    assert sum(stack["count"] for stack in stacks) > 500
    for stack in stacks:
        assert not stack["truncated"] and stack["user"][-1]["name"] == "_start"
        assert any(frame["name"] == "Py_BytesMain" or frame["language"] == "python" for frame in stack["user"])
