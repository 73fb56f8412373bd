"""HotSpot's frames on each kernel, against the JVM's own."""
import pytest

from harness import records
from harness.java import calls, spelled, told


def test_java_frames(kernel, record_property):
    if kernel.processor == "arm64":
        pytest.skip("Java's frames are read only on x86-64")
    command = " ".join(calls(17, "-Drounds=10", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "wait", "jni", "wait"))
    engine = "bpf" if kernel.version >= (6, 1) else "ptrace"
    result = kernel.run(f"""
        mkfifo in; {command} <in >told & java=$!
        exec 3>in
        waited() {{ until [ "$(grep -c Calls.waits told)" = $1 ]; do sleep 0.1; done; }}
        waited 1
        ktrace syscalls --engine={engine} --json -f -k --lines -e trace=getppid -o log -p $java & tracer=$!
        while [ ! -s log ] && kill -0 $tracer 2>/dev/null; do sleep 0.1; done
        printf x >&3; waited 2
        kill $tracer; wait $tracer; kill -9 $java; cat told; echo LOG; cat log""")
    if engine == "ptrace":
        record_property("outcome", "ptrace")
    printed, _, log = result.stdout.partition("LOG\n")
    assert [spelled(call["stack"]) for call in records(log, "syscall")] == told(printed) != []
