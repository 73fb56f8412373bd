"""--leaks on each kernel: exact bytes from threads that preempt each other, and no harm to any program."""
from harness import records
from harness.leaks import GO, blocks, churned, go_program, held, leaker


def test_leaks(contended, record_property):
    escapes = f"{leaker('glibc-static', cpp=True)} escapes filtered"
    programs = f"{escapes}; echo $?; {leaker()} 10 threads mapping-threads && {go_program()}"
    result = contended.run(f"""
        nice -n 19 contention lseek 1 2000000000 & rival=$!
        ktrace stacks --leaks --json -o log -- sh -c '{programs}' ; status=$?
        kill $rival; [ $status = 0 ] && echo LOG && cat log || exit $status""")
    if contended.version < (6, 1):
        assert result.returncode == 1 and "Linux 6.1" in result.stderr
        record_property("outcome", "refused")
        return
    printed, _, log = result.stdout.partition("LOG\n")
    assert (result.returncode, printed) == (0, contended.output(programs)), result.stderr
    found = records(log)
    assert found[-1]["lost"] == 0
    assert held(found) == {**blocks(7, after=301), **churned(10), **GO}
