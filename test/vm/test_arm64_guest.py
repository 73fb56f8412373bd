"""Each subcommand once, as cross-compiled, on Debian 12 for arm64. `./dev matrix` has the rest."""
import re
import signal

import pytest

from harness import records
from harness.dumps import assert_equals_proc, proc_stack
from harness.guest import Guest


@pytest.fixture(scope="module")
def guest():
    yield Guest("6.1-arm64")
    Guest.stop_running()


def test_exit(guest):
    text, _, status = guest.output("ktrace exit --json -- sh -c 'kill -SEGV $$'; echo $?").rstrip().rpartition("\n")
    [row] = records(text, "exit")
    assert (row["signal"], row["sender"]["pid"]) == (signal.Signals(int(status) - 128).name, row["pid"])
    assert row["argv"] == ["sh", "-c", "kill -SEGV $$"]


def test_bio(guest):
    *text, reads = guest.output("""
        read -r before _ </sys/block/vda/stat
        ktrace bio --json -- dd if=/dev/vda of=/dev/null bs=8k count=5 iflag=direct status=none
        read -r after _ </sys/block/vda/stat; echo $((after - before))""").splitlines()
    rows = [(row["comm"], row["sector"], row["bytes"]) for row in records("\n".join(text), "bio")]
    assert rows == [("dd", 16 * i, 8192) for i in range(int(reads))] and len(rows) == 5


def test_stacks(guest):
    [stack] = records(guest.output("ktrace stacks --json hrtimer_nanosleep -- sleep 0.01"), "stack")
    kernel, user = ([frame["name"] for frame in stack[half]] for half in ("kernel", "user"))
    assert (kernel[0], kernel[-1], stack["count"], stack["truncated"]) == ("hrtimer_nanosleep", "el0t_64_sync", 1, None)
    assert "nanosleep" in user[0] and "__libc_start_main" in user[-2:]


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_syscalls(guest, engine):
    def trace(tracer):
        text = guest.output(f"""
            echo hello >file; touch -d @1 file; setarch -R {tracer} -o log cat file nothing >/dev/null; cat log""")
        return re.sub(r"(?m)^(execve|set_tid_address|getrandom)\(.*", r"\1", text).splitlines()

    theirs = trace("strace")
    assert trace(f"ktrace syscalls --engine={engine}") == theirs and len(theirs) > 30


def test_bt(guest):
    text, _, truth = guest.output("""
        sleep 100 & until grep -q nanosleep /proc/$!/stack; do sleep 0.05; done
        ktrace bt --json $! && echo TRUTH && cat /proc/$!/stack && kill $!""").partition("TRUTH")
    [trace] = records(text, "backtrace")
    assert_equals_proc(trace, proc_stack(truth))
    assert "unverified" not in {frame["link"] for frame in trace["frames"]}
