"""exit on the whole machine, on the older kernels."""
import re

import pytest

from harness import program, records
from harness.causes import check_causes, check_oom_limits
from harness.deaths import assert_last_opens, deaths
from harness.guest import Guest


def test_each_ending_has_one_row_with_the_status_of_wait(vm):
    modes = ["late-exit", "late-fault", "worker-fault", "worker-exec", "raw-exit"]
    result = vm.run(f"""
        cp {program("endings.c", "-pthread")} .; ulimit -c unlimited
        start exit --json
        for mode in {" ".join(modes)}; do ./endings $mode & pid=$!; wait $pid; echo "status $pid $?" >&2; done
        setpriv --reuid=1234 unshare --user --pid --fork sh -c 'exit 3' x
        stop""")
    rows = records(result.stdout, "exit")
    statuses = re.findall(r"status (\d+) (\d+)", result.stderr)
    assert len(statuses) == len(modes)
    for pid, status in statuses:
        [row] = [row for row in rows if row["pid"] == int(pid)]
        expected = (None, "SIGSEGV", True, "fault") if status == "139" else (int(status), None, False, "exit")
        assert (row["code"], row["signal"], row["core"], row["cause"]) == expected
    [contained] = [row for row in rows if row["argv"] == ["sh", "-c", "exit 3", "x"]]
    assert (contained["uid"], contained["ns_pid"], contained["code"]) == (1234, 1, 3)


@pytest.mark.parametrize("form, row", [("", r"^endings .* code 2$"), ("--json", r'"code":2,')])
def test_threads_that_end_at_once_make_one_row(vm, form, row):
    """The two forms use different probes."""
    text = vm.output(f"cp {program('endings.c', '-pthread')} .; ktrace exit {form} -- ./endings together 200")
    assert len(re.findall(row, text, re.M)) == 200


def test_a_thread_without_its_memory_leaves_the_row_to_the_last(vm):
    text = vm.output(f"cp {program('endings.c', '-pthread')} .; ktrace exit --json -x -- ./endings slowly 10")
    assert [row["argv"] for row in records(text, "exit")] == [["./endings", "slowly", "10"]] * 10


def test_the_oom_killer_and_a_sender_in_a_cgroup(vm):
    rows = records(vm.output("""
        root=/sys/fs/cgroup; echo +memory >$root/cgroup.subtree_control; mkdir -p $root/small/inner
        echo 20M >$root/small/memory.max; echo 0 >$root/small/memory.swap.max
        inside() { echo $BASHPID >$root/small/inner/cgroup.procs; exec "$@"; }
        inside sleep 100 & old=$!
        start exit --json --cgroup /small
        (inside dd if=/dev/zero of=/dev/null bs=100M count=1)
        /bin/kill -9 $old; wait $old
        stop"""), "exit")
    hog, old = rows
    assert (hog["comm"], hog["cause"], hog["cgroup"]) == ("dd", "oom", "/small/inner")
    assert hog["oom_cgroup"] == hog["oom_limit_cgroup"] == "/small"  # inner has no controller
    assert (old["argv"], old["cause"], old["sender"]["comm"]) == (["sleep", "100"], "signal", "kill")


def test_the_cgroup_whose_limit_was_reached(vm):
    check_oom_limits(vm)


def test_first_causes(vm):
    check_causes(vm)


def test_inside_a_pid_namespace(vm):
    text = vm.output("""unshare --pid --fork --mount-proc sh -c \
        'sleep 100 & ktrace exit -p $! | { read -r header; kill $!; cat; }'""")
    assert re.fullmatch(r"sleep +2 +1 +2 +[\d.]+ +signal 15 \(TERM\)\n", text)


def test_without_btf(vm):
    result = vm.run("unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; ktrace exit'")
    assert result.returncode == 1 and "CONFIG_DEBUG_INFO_BTF" in result.stderr


def test_a_cpu_that_comes_on_line_later(vm):
    text = vm.output("""
        online=/sys/devices/system/cpu/cpu1/online; echo 0 >$online
        start exit --json -x
        echo 1 >$online
        for i in $(seq 10); do taskset 2 sh -c 'exit 42'; sleep 0.05; done
        stop""")
    seen = [row for row in records(text, "exit") if row["code"] == 42]
    assert seen and len(seen) + records(text, "end")[0]["lost"] == 10


def test_the_last_calls_take_memory_only_for_living_threads(vm):
    text = vm.output(f"""
        mkdir /sys/fs/cgroup/service; cp {deaths()} .; ulimit -c 0
        start exit --json -x --last 100 --cgroup /service
        (echo 0 >/sys/fs/cgroup/service/cgroup.procs; ./deaths crash 300 worker; ./deaths exit 300; true) 2>/dev/null
        for map in threads history_blocks history_wanted; do
            for id in $(awk '/^map_id/ {{ print $2 }}' /proc/$tracer/fdinfo/* | sort -u); do
                bpftool map show id $id | grep -q "name $map " && bpftool -j map dump id $id
            done
        done >/out/maps
        stop; rmdir /sys/fs/cgroup/service""")
    assert_last_opens(records(text, "exit")[0], 300, 100)
    assert (vm.out / "maps").read_text().split() == ["[]"] * 3


def test_the_last_calls_of_a_process_that_is_slow_to_free_its_memory(vm):
    """These kernels give the row before the memory goes, and the calls after it."""
    text = vm.output("""
        cgroup=/sys/fs/cgroup/slow; echo +cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir $cgroup; mkfifo pipe
        start exit --json -x --last 1
        exec 4<>pipe; dd if=/dev/zero of=pipe bs=200M & victim=$!
        head -c1 <&4 >/dev/null
        echo $victim >$cgroup/cgroup.procs; echo 1000 1000000 >$cgroup/cpu.max
        kill -KILL $victim; sleep 3; echo max >$cgroup/cpu.max; wait $victim
        stop; rmdir $cgroup; echo -cpu >/sys/fs/cgroup/cgroup.subtree_control""")
    [row] = [row for row in records(text, "exit") if row["comm"] == "dd"]
    assert (row["last_calls_truncated"], [call["name"] for call in row["last_calls"]]) == (None, ["write"])


@pytest.mark.slow
def test_a_mass_kill_gives_each_process_one_whole_post_mortem(request):
    request.addfinalizer(Guest.stop_running)
    guest = Guest("6.12", GUEST_MEM="3072")
    rows = records(guest.output(f"""
        start exit --json -x -k --last 20
        {deaths()} mass 20 3<&-
        until (($(grep -c SIGKILL out) > 5000)); do sleep 1; done
        stop"""), "exit")
    rows = [row for row in rows if row["comm"] == "deaths"]
    assert len(rows) == len({row["pid"] for row in rows}) == 5001
    assert {(len(row["last_calls"]), row["last_calls_truncated"], row["truncated"]) for row in rows} == \
        {(20, None, None)}
