"""A traced program on a FUSE mount whose server has fallen silent. No signal ends a wait for it."""
import pytest

from harness import program
from harness.bio import slow_unless

TRACERS = {
    "stacks": "stacks -f -U t:syscalls:sys_enter_clock_nanosleep",
    "uprobe": "stacks -f c:clock_nanosleep",
    "bpf": "syscalls --engine=bpf -k -e clock_nanosleep -o /dev/stdout",
    "ptrace": "syscalls --engine=ptrace -k -e clock_nanosleep -o /dev/stdout",
}


@pytest.mark.parametrize("hangs", ["before", "during"])
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_ends_on_time(vm, request, tracer, hangs):
    slow_unless(request, (vm.kernel, tracer) == ("6.12", "stacks"))
    result = vm.run(f"""
        mkdir nas; {program("mute_server.c")} nas {program("napper.c", "-O1")} & server=$!
        until [ -e nas/t ]; do sleep 0.05; done
        nas/t >ready & pid=$!; trap 'kill -9 $server $pid; umount -l nas' EXIT
        until [ -s ready ]; do sleep 0.05; done
        [ {hangs} = during ] || kill -USR1 $server
        # Through a pipe, which must close although a helper is stuck.
        (ktrace {TRACERS[tracer]} --duration 3 -p $pid; echo "status $?") | cat >out & reader=$!
        until ls -l /proc/$(pgrep -x ktrace)/fd 2>&1 | grep -q memfd:copy || [ {hangs} = before ] ||
            ! kill -0 $reader; do sleep 0.1; done
        sleep 1; kill -USR1 $server
        timeout 30 tail --pid $reader -f /dev/null; cat out""")
    assert result.stdout.endswith("status 0\n"), result.stderr
    assert "clock_nanosleep" in result.stdout
    if hangs == "during":
        assert "nap_once" in result.stdout
    else:
        assert "unreadable file" in result.stdout and result.stderr.count("has not answered") <= 2
