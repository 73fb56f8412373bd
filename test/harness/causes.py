"""Deaths whose first cause `exit` must find, on this machine and in guests. The oracles are siginfo and dmesg."""
import re
import signal

from harness import Record, program, records
from harness.guest import Guest

# The arguments of test/programs/catcher.c.
RESENT = ("fault raise", "fault kill", "fault sigqueue", "fault raise nodefer", "fault raise altstack", "fault abort",
          "fault abort unblock", "fault abort twice", "fault sigkill", "fault return", "fault crash",
          "fault raise thread", "fault abort thread", "overflow abort altstack", "overflow return",
          "guard fault raise", "collector fault abort", "term raise", "term abort", "term kill later",
          "term raise sigwait", "term kill thread", "guard term raise altstack", "fault tgkill thread nodefer",
          "fault exit", "fault exit altstack", "fault exit thread", "collector fault exit", "term exit",
          "term exit later coded", "term exit sigwait coded")
SURVIVED = ("guard abort", "guard raise", "guard abort nodefer", "guard abort longjmp", "guard abort altstack",
            "guard raise longjmp altstack", "collector abort", "collector abort longjmp",
            "worker abort", "guard exit", "guard exit longjmp", "collector exit", "worker exit",
            "guard exit coded", "term kill later exec", "term exit later exec")
# The top byte of addresses of 47 and of 48 bits.
STACK_TOPS = (0x7f, 0xff)


def catcher() -> str:
    return program("catcher.c", "-O1", "-pthread")


def assert_first_cause(mode: str, row: Record, told: str) -> None:
    if mode == "overflow return":  # there is no room for the handler
        assert (row["cause"], row["caught"]) == ("fault", None) and int(row["fault"]["addr"], 16) >> 40 in STACK_TOPS
        return
    assert told, mode
    number, detail = told.split()
    assert row["caught"] == (None if "return" in mode else signal.Signals(int(number)).name), mode
    if "term" in mode:
        cause = "exit" if "exit" in mode else "signal"
        assert (row["cause"], row["sender"]["pid"], row["fault"]) == (cause, int(detail), None), mode
    else:
        assert (row["cause"], row["sender"]) == ("fault", None), mode
        assert (row["fault"]["addr"], row["fault"]["tid"]) == (detail, row["pid"]), mode


def assert_own_doing(row: Record) -> None:
    assert (row["caught"], row["fault"]) == (None, None), row["argv"]
    sender = row["sender"] and row["sender"]["pid"]
    assert (row["cause"], sender) == (("exit", None) if row["code"] else ("signal", row["pid"]))


def check_causes(guest: Guest) -> None:
    runs = "".join(f"timeout -sKILL 10 ./catcher {mode} 2>&1 | sed 's/^/{mode}=/' >>told\n"
                   for mode in RESENT + SURVIVED)
    result = guest.run(f"cp {catcher()} .; ulimit -c 0; start exit --json -x\n{runs}stop; cat told >&2")
    rows, told = records(result.stdout, "exit"), dict(re.findall(r"^([a-z ]+)=(\d.*)", result.stderr, re.M))
    rows = [row for row in rows if row["comm"] == "catcher"]
    assert len(rows) == len(RESENT + SURVIVED), result.stderr
    for mode, row in zip(RESENT + SURVIVED, rows):
        if mode in RESENT:
            assert_first_cause(mode, row, told.get(mode, ""))
        else:
            assert_own_doing(row)


def check_oom_limits(guest: Guest) -> None:
    """Under an ancestor's limit, under its own, with a whole group, and by the machine's killer."""
    result = guest.run("""
        cd /sys/fs/cgroup; mkdir -p pod/box
        for at in . pod; do echo +memory >$at/cgroup.subtree_control; done; cd - >/dev/null
        pod=/sys/fs/cgroup/pod; echo 20M >$pod/memory.max; echo 0 >$pod/memory.swap.max
        inside() { echo $BASHPID >$pod/box/cgroup.procs; exec "$@"; }
        hog() { (inside dd if=/dev/zero of=/dev/null bs=100M count=1); }
        nap() { inside choom -n $1 sleep 100 & until grep -qx sleep /proc/$!/comm; do sleep 0.05; done; }
        dmesg -C
        start exit --json -x --cgroup /pod
        hog
        echo 10M >$pod/box/memory.max; hog
        echo max >$pod/box/memory.max; echo 1 >$pod/memory.oom.group; nap 0; hog; wait $!
        nap 1000; echo f >/proc/sysrq-trigger; wait $!
        dmesg -c | grep oom-kill: >&2; stop; rmdir $pod/box $pod""")
    rows = records(result.stdout, "exit")
    logged = [limit or None for limit in re.findall(r"oom-kill:.*,(?:oom_memcg=([^,]*)|global_oom)", result.stderr)]
    assert logged == ["/pod", "/pod/box", "/pod", None], result.stderr
    assert [(row["cause"], row["oom_cgroup"], row["oom_limit_cgroup"]) for row in rows] == \
        [("oom", "/pod/box", limit) for limit in logged[:3] + logged[2:]]
