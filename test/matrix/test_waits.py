"""`stacks --wall` on threads that preempt each other. The truth is the kernel's own count of their switches."""
from harness import records
from harness.waits import MS, assert_counts, assert_equal_spans, having, stacks_of, total, under, waiter


def test_stacks_by_time(contended, record_property):
    if contended.version < (6, 1):
        result = contended.run("ktrace stacks --wall -- true")
        assert result.returncode == 1 and "Linux 6.1" in result.stderr
        record_property("outcome", "refused")
        return
    text = contended.output(f"""
        await() {{ until [ $(grep -c ready truth) = $1 ]; do sleep 0.05; done; }}
        : >truth; {waiter()} work 500 >truth & pid=$!; await 1
        began=$(date +%s%N); start stacks --json --wall --wakers --per-thread -p $pid || exit
        nice contention lseek 2 2000000000 & other=$!; trap 'kill $pid $other' EXIT
        kill -USR1 $pid; await 2
        stop && cat truth && echo '{{"type":"run","elapsed":'$(($(date +%s%N) - began))'}}'""")
    stacks, threads = stacks_of(text), records(text, "thread")
    assert len(threads) == 6
    assert_equal_spans(stacks, 500 * MS, records(text, "run")[0]["elapsed"])
    for thread in threads:
        assert_counts(stacks, thread)
    naps = under(stacks, "nap", "sleeping")
    assert total(naps, "count") and {stack["waker"]["context"] for stack in naps} == {"timer"}
    wakers = [stack["waker"] for stack in under(having(stacks, state="sleeping"), "ping")]
    assert wakers and all(under([waker], "pong") and waker["comm"] == "waiter" for waker in wakers)
