"""`syscalls` on arm64, beside the guest's strace. The guest only traces; the lines are compared here."""
import re

import pytest

from harness import ARM64_BUILD, differences, program, records, run
from harness.compare import mismatches
from harness.parity import disparities
from harness.strace import ENGINES, arm32, mask, scenes

TRACERS = {"strace": "strace", **{engine: f"ktrace syscalls --engine={engine}" for engine in ENGINES}}

# `asleep PID NUMBER` waits until the task sleeps in that call.
WAITING = """
asleep() { until grep -q "^$2 " /proc/$1/syscall && grep -q 'State:.S' /proc/$1/status; do sleep 0.05; done; }
mkfifo in said; exec 5<>in 6<>said
"""
READ, EPOLL_PWAIT = 63, 22


def special():
    return program("arm64_calls.c", "-O1", "-w")


def traces(guest, arguments, tracers=tuple(TRACERS), status=0):
    """The text that each of the tracers gives."""
    guest.output("\n".join(f"setarch -R {TRACERS[name]} -o trace {arguments} >/dev/null; [ $? = {status} ] || exit 1\n"
                           f"mv trace /out/trace{at}" for at, name in enumerate(tracers)))
    return [(guest.out / f"trace{at}").read_text(errors="replace") for at in range(len(tracers))]


def assert_same(ours, theirs):
    wrong = mismatches(zip(ours, theirs), differences.ROWS + differences.FAMILIES + differences.OF_ARM64)
    assert not wrong, f"{len(wrong)} of {len(theirs)} lines differ:\n" + "\n".join(wrong[:12])
    assert len(ours) == len(theirs) > 0


@pytest.mark.parametrize("options, rounds", [("", 4), ("-v -x", 1)])
def test_every_row(arm64, options, rounds):
    assert run("ninja", "-C", ARM64_BUILD, "test/every_call", timeout=600).returncode == 0
    texts = traces(arm64, f"{options} {ARM64_BUILD}/test/every_call 1 {rounds} 0 '!exit' '!exit_group'")
    theirs, *others = (text[text.index("\nseccomp("):].split("\n")[2:-1] for text in texts)
    assert len({line.split("(")[0] for line in theirs}) > 300
    for ours in others:
        assert_same(ours, theirs)


SWEEPS = {
    "sockets": "%network",
    "netlink": "sendto,sendmsg,recvfrom",
    "ioctls": "ioctl",
    "commands": "bpf,/io_uring,perf_event_open,keyctl,add_key,request_key,/quotactl,ptrace,seccomp",
}


@pytest.mark.parametrize("name", SWEEPS)
def test_families(arm64, name):
    made_up = program(f"families/{name}.c")
    arm64.output("modprobe netlink_diag")  # by which strace finds a socket's protocol
    for arguments, tracers in ((f"{made_up} 0 8", ["strace", "bpf"]),
                               (f"-v -e inject={SWEEPS[name]}:retval=3 {made_up} 3 8", ["strace", "ptrace"])):
        theirs, ours = traces(arm64, f"-qq -e trace={SWEEPS[name]} {arguments}", tracers)
        assert_same(ours.splitlines(), theirs.splitlines())


PROGRAMS = {
    "ls": "-v ls -l /usr/share/common-licenses",
    "tar": "-y tar cf out.tar -C /usr/share common-licenses",
    "python3": "/usr/bin/python3 -ISc 'import socket; socket.socketpair()'",
    "sqlite3": "sqlite3 db 'create table t(a); insert into t values(1); drop table t'",
    "ip": "-X verbose ip addr",
    "threads": "-e 'trace=!futex,sched_yield' {scenes} threads",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_parity(arm64, name):
    command = PROGRAMS[name].format(scenes=scenes())
    _, first, second, *ours, last = traces(arm64, f"-f {command}", ["strace"] * 3 + ENGINES + ["strace"])
    for text in ours:
        wrong = disparities(text, [first, second, last])
        assert not wrong, "\n".join(wrong)


def after_start(text):
    """What follows the loader's calls."""
    return [re.sub(r" += ", " = ", line) for line in mask(text[text.rindex("prlimit64("):])[1:]]


@pytest.mark.parametrize("scene, options", [("tagged", ""), ("tagged", "-i -n"), ("register-sets", "")])
def test_what_only_arm64_has(arm64, scene, options):
    theirs, *others = traces(arm64, f"{options} {special()} {scene}")
    for ours in others:
        assert_same(after_start(ours), after_start(theirs))
        if scene == "tagged":
            assert re.search(r'"tagged\\n".*"\\177ELF".*"/nowhere".*PROT_BTI', ours, re.S)


def test_interrupted_calls_keep_their_first_argument(arm64):
    arguments = f"-e signal=SIGALRM,SIGKILL -e trace=prlimit64,read,ppoll,rt_sigreturn {special()} restarts"
    theirs, *others = map(after_start, traces(arm64, arguments, status=137))
    assert others == [theirs, theirs] and sum("ERESTART" in line for line in theirs) == 2


@pytest.mark.parametrize("engine", ENGINES)
def test_attaching_leaves_a_wait_alone(arm64, engine):
    out = arm64.output(f"""{WAITING}
        {special()} wait <in >said & read pid <&6; asleep $pid {EPOLL_PWAIT}
        {TRACERS[engine]} -o trace -p $pid 2>said & read <&6; sleep 0.5; asleep $pid {EPOLL_PWAIT}
        echo >&5; wait; head -1 <&6; cat trace""")
    assert out.startswith("Success\nepoll_pwait(33, [{events=EPOLLIN, data={u32=0, u64=0}}], 1, -1, NULL, 8) = 1\n")


@pytest.mark.parametrize("options", ["", "--seccomp-bpf -e chdir"])
@pytest.mark.parametrize("last, outcome", [("echo >&5", "Success"), ("kill -USR1 $pid", "Interrupted system call"),
                                           ("kill -USR2 $pid", "Interrupted system call")])
def test_only_a_signal_with_a_handler_fails_a_wait(arm64, options, last, outcome):
    assert arm64.output(f"""{WAITING}
        {TRACERS["ptrace"]} -f -o trace {options} {special()} wait <in >said & read pid <&6
        for signal in WINCH CHLD URG; do asleep $pid {EPOLL_PWAIT}; kill -$signal $pid; sleep 0.2; done
        asleep $pid {EPOLL_PWAIT}; {last}; wait; head -1 <&6""") == outcome + "\n"


@pytest.mark.parametrize("injection", ["write:error=ENOSPC", "write:retval=3", "write:error=EIO:syscall=getpid",
                                       "write:poke_enter=@arg2=58", "write:signal=WINCH"])
def test_injection(arm64, injection):
    script = "".join(f"{TRACERS[name]} -o trace -e write -e inject={injection}:when=1 {special()} tagged; cat trace; "
                     "echo NEXT; " for name in ("strace", "ptrace"))
    theirs, ours, _ = arm64.output(script).split("NEXT\n")
    assert mask(re.sub(r"si_pid=\d+", "", ours)) == mask(re.sub(r"si_pid=\d+", "", theirs))


def test_an_injected_eintr_is_not_restarted(arm64):
    out = arm64.output(f"""ktrace syscalls -fo trace --seccomp-bpf -e epoll_pwait \
        -e inject=epoll_pwait:error=EINTR:signal=WINCH {special()} wait </dev/null""", timeout=30)
    assert out.endswith("Interrupted system call\n")


def test_a_shortened_write(arm64):
    assert arm64.output(f"ktrace syscalls -o trace -e inject=write:short=2:when=1 {special()} tagged") == "tatag"


def test_a_programs_own_filter_still_fails_its_call(arm64):
    out = arm64.output(f"ktrace syscalls -fo trace --seccomp-bpf -e chdir {special()} own-filter")
    assert out == "-1 Function not implemented\n"


def test_a_set_takes_the_names_that_straces_does(arm64):
    for name in ("open", "stat64", "read@32", "arch_prctl", "socketcall", "select", "?arch_prctl"):
        ours, theirs = (arm64.run(f"{TRACERS[each]} -e 'trace={name}' true") for each in ("ptrace", "strace"))
        assert bool(ours.returncode) == bool(theirs.returncode), name
    hints = arm64.run("ktrace syscalls -e open,epoll_wait true").stderr
    assert "Try -e trace=open,openat" in hints and "Try -e trace=epoll_wait,epoll_pwait" in hints


REFUSAL = "is a 32-bit ARM program, whose calls ktrace cannot trace"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_32_bit_program_is_not_started_or_attached_to(arm64, engine):
    result = arm64.run(f"{TRACERS[engine]} {arm32()}")
    assert (result.returncode, result.stdout) == (1, "") and REFUSAL in result.stderr
    result = arm64.run(f"""{WAITING}
        {arm32()} <in >said 5>&- & read <&6; {TRACERS[engine]} -p $!; echo $?; exec 5>&-; wait $!; echo $?""")
    assert result.stdout.split() == ["1", "7"] and REFUSAL in result.stderr


@pytest.mark.parametrize("options", ["--engine=ptrace", "--engine=bpf", "--engine=bpf -c",
                                     "--seccomp-bpf -e %process,write"])
def test_a_32_bit_child_runs_untraced(arm64, options):
    result = arm64.run(f"ktrace syscalls -f {options} -o trace sh -c '{arm32()} </dev/null; echo $?'; cat trace")
    assert result.stdout.startswith("ready\n7\n") and result.stderr.count(REFUSAL) == 1
    if "-c" not in options.split():
        child = re.search(rf'^(\d+) +execve\("{arm32()}"', result.stdout, re.M)[1]
        after = re.findall(rf"^{child} +(.*)", result.stdout[result.stdout.rindex("execve("):], re.M)
        assert all(re.match(r"<... execve resumed>\) += 0|\+\+\+ exited with 7", line) for line in after)


def test_last_calls_of_exit(arm64):
    out = arm64.run(f"ktrace exit --last 3 -- sh -c '{arm32()} </dev/null; cat /nowhere'").stdout
    assert "a 32-bit ARM program's calls are not recorded" in out
    assert re.search(r"close\(2\) += 0\n.*exit_group\(1\) += \?", out)


def test_exit_finds_the_fault_that_a_32_bit_program_caught(arm64):
    [row] = records(arm64.run(f"echo f | ktrace exit --json -o log -- {arm32()} >/dev/null; cat log").stdout, "exit")
    assert (row["code"], row["cause"], row["caught"], row["fault"]["addr"]) == (9, "fault", "SIGSEGV", "0x10")
