"""Python's frames from the kernel's walk. The truth is what `traceback` says on the same line."""
from harness import records
from harness.pythons import SCENES, python_frames, told


def test_python_frames(kernel, record_property):
    engine = "bpf" if kernel.version >= (6, 1) else "ptrace"
    text = kernel.output(f"""
        ktrace syscalls --json --engine={engine} -k --lines -e trace=access,faccessat -o calls \
            python3 {SCENES} generator &&
            grep /nonexistent/ calls""")
    truth, call = text.splitlines()
    assert python_frames(records(call)[0]["stack"]) == told(truth)["generator"]
    if engine == "ptrace":
        record_property("outcome", "ptrace")


def test_bt_of_running_python(kernel, record_property):
    text = kernel.output(f"""
        : >truth; python3 {SCENES} plain spin >truth & trap "kill $!" EXIT
        until [ -s truth ]; do sleep 0.05; done; sleep 0.2
        cat truth; ktrace bt --json --user --lines $!""")
    truth, _, rest = text.partition("\n")
    [trace] = records(rest, "backtrace")
    if kernel.version >= (6, 1):
        assert python_frames(trace["user"])[1:] == told(truth)["plain"] and not trace["user_truncated"], trace
    else:
        assert not python_frames(trace["user"]) and "Python frames" in trace["user_truncated"]
        record_property("outcome", "marked")
