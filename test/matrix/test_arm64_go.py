"""Go's stacks on arm64, judged by what runtime.Callers says of them."""
import pytest

from harness import ARM64_BUILD, records, run
from harness.go import (Build, as_go_sees_it, assert_calls_of_the_runtime, assert_steps_are_whole, but_for_c, callers,
                        go_build, names)

OLD, NEW = Build("1.19", "stripped"), Build("1.26", "cgo stripped")
OTHERS = [Build("1.19", "cgo pie"), Build("1.26", "pie stripped"), Build("1.21", "cgo"), Build("1.23")]
ENGINES = ["ptrace", "bpf"]


def builds(*quick):
    return pytest.mark.parametrize("build", [pytest.param(build, marks=[] if build in quick else [pytest.mark.slow])
                                             for build in (OLD, NEW, *OTHERS)], ids=str)


def traced(guest, command, kind):
    """Its records, and what the program has printed."""
    result = guest.run(f"{command} && cat out")
    assert result.returncode == 0, result.stderr
    return records(result.stdout, kind), result.stderr


def calls(guest, engine, which, command):
    return traced(guest, f"ktrace syscalls --engine={engine} -fk --lines --json -o out -e trace={which} {command}",
                  "syscall")


@pytest.mark.parametrize("engine", ENGINES)
@builds(OLD, NEW)
def test_system_calls(build, engine, arm64):
    found, stderr = calls(arm64, engine, "getppid", go_build(build))
    assert len(found) == (10 if build.has("cgo") else 8)
    assert {call.get("truncated") for call in found} == {None}
    assert [as_go_sees_it(call["stack"]) for call in found] == but_for_c(callers(stderr))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_library(engine, arm64):
    library = go_build(Build("1.19", "cgo library"))
    script = f'import ctypes; ctypes.CDLL("{library}").Marks()'
    found, stderr = calls(arm64, engine, "getppid", f"python3 -Sc '{script}'")
    assert len(found) == 10 and {call.get("truncated") for call in found} == {None}
    assert [as_go_sees_it(call["stack"]) for call in found] == but_for_c(callers(stderr))


@pytest.mark.parametrize("engine", ENGINES)
@builds(OLD, NEW)
def test_the_runtimes_own_calls(build, engine, arm64):
    found, stderr = calls(arm64, engine, "mmap,rt_sigreturn,clone,clone3", f"{go_build(build)} system")
    assert_calls_of_the_runtime(found, stderr)


@builds(NEW)
def test_every_instruction(build, arm64):
    assert run("ninja", "-C", ARM64_BUILD, "test/unwind_oracle", timeout=600).returncode == 0
    result = arm64.run(f"timeout 100 {ARM64_BUILD}/test/unwind_oracle follow {go_build(build)} steps")
    assert_steps_are_whole(records(result.stdout), result.stderr)


@builds(OLD, NEW)
def test_samples(build, arm64):
    command = f"ktrace stacks --json --lines -U --sample 1999 --output out -- {go_build(build)} spin"
    stacks, stderr = traced(arm64, command, "stack")
    ours = [stack for stack in stacks if "main.spin" in names(stack["user"])]
    assert {(stack["truncated"], *as_go_sees_it(stack["user"])) for stack in ours} == {(None, *callers(stderr)[0])}
    cut = [stack for stack in stacks if stack["truncated"] and stack["user"]]
    assert sum(stack["count"] for stack in cut) < 0.01 * sum(stack["count"] for stack in ours)
    assert any("runtime.systemstack" in names(stack["user"]) for stack in ours)


@builds(OLD, NEW)
def test_threads_that_were_already_waiting(build, arm64):
    stacks, stderr = traced(arm64, f"""mkfifo in; exec 5<>in; {go_build(build)} wait <in 5>&- & pid=$!
        until grep -q '^63 0x0 ' /proc/$pid/syscall; do sleep 0.05; done
        ktrace bt --user --json --lines -p $pid >out""", "backtrace")
    assert [as_go_sees_it(stack["user"]) for stack in stacks if "main.mark" in names(stack["user"])] == callers(stderr)
    assert not any(stack.get("user_truncated") for stack in stacks)
