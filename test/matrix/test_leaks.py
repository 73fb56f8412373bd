"""--leaks on each kernel: exact bytes from threads that preempt each other, and no harm to any program."""
from harness import records
from harness.leaks import GO, blocks, churned, go_program, held, leaker


def test_leaks(contended, record_property):
    escapes = f"{leaker('glibc-static', cpp=True)} escapes filtered"
    programs = f"{escapes}; echo $?; {leaker()} 20 threads mapping-threads && {go_program()}"
    result = contended.run(f"""
        contention lseek 1 2000000000 & rival=$!
        ktrace stacks --leaks --json -o log -- sh -c '{programs}' >traced; status=$?
        kill $rival; [ $status = 0 ] || exit $status
        ({programs}) | diff - traced >&2 && cat log""")
    if contended.version < (6, 1):
        assert result.returncode == 1 and "Linux 6.1" in result.stderr
        record_property("outcome", "refused")
        return
    assert result.returncode == 0, result.stderr
    found = records(result.stdout)
    assert found[-1]["lost"] == 0
    assert held(found) == {**blocks(7, after=301), **churned(20), **GO}
