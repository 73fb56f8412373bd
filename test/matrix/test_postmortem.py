"""`exit -k --last` on a whole machine, and `syscalls --min`, among threads that preempt each other."""
from harness import records
from harness.deaths import assert_died_in_succumb, assert_last_opens, deaths, names
from harness.matrix import COMPLAINT


def test_a_post_mortem(kernel, record_property):
    if kernel.version < (6, 1):
        for option in ("-k", "--last 4"):
            result = kernel.run(f"ktrace exit {option} -- true")
            assert result.returncode == 1 and "Linux 6.1" in result.stderr
        record_property("outcome", "refused")
        return
    result = kernel.run(f"""
        cp {deaths()} .; ulimit -c 0; box=/sys/fs/cgroup/morgue
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        mkdir $box; echo 10M >$box/memory.max; echo 0 >$box/memory.swap.max
        start exit --json -x -k --last 20 || exit
        for mode in "crash 50 worker crowd" "crash 70" "abort 0 worker" "exit 0 orphan" "killed 0"; do
            ./deaths $mode
        done 2>/dev/null
        (echo 0 >$box/cgroup.procs; exec dd if=/dev/zero of=/dev/null bs=100M count=1) 2>/dev/null
        stop; rmdir $box; dmesg -c >&2""")
    complaints = [found.title() for found in COMPLAINT.findall(result.stderr)]
    assert complaints == ["Call Trace:"], result.stderr  # the OOM killer's
    rows = records(result.stdout, "exit")
    crowd, alone, *others = [row for row in rows if row["comm"] == "deaths"]
    assert len(others) == 3, result.stderr
    for row in (crowd, alone, *others):
        assert_died_in_succumb(row)
    assert_last_opens(crowd, 50, 20)
    assert_last_opens(alone, 70, 20)
    [victim] = [row for row in rows if row["cause"] == "oom"]
    assert "read" in names(victim)[0] and "out_of_memory" in [frame["name"] for frame in victim["kernel"]]
    last = victim["last_calls"][-1]
    assert (last["name"], last["args"]["fd"], last["status"]) == ("read", 0, "unfinished")


def test_only_slow_calls(kernel, record_property):
    text = kernel.run("""
        exec 5>lock 6>lock; flock 5
        ktrace syscalls -f --min 1.5 --json -e flock,clock_nanosleep,lseek -o out sh -c \
            'flock 6 & sleep 0.1; contention lseek 2 2000 >/dev/null; wait' &
        until grep -qs unfinished out; do kill -0 $! || exit; sleep 0.1; done
        flock -u 5; wait $! && cat out""").stdout
    [hanging], [call] = records(text, "unfinished"), records(text, "syscall")
    assert hanging["args"] == call["args"] and (call["name"], call["args"]["fd"], call["ret"]) == ("flock", 6, 0)
    record_property("outcome", "yes" if kernel.version >= (6, 1) else "ptrace")
