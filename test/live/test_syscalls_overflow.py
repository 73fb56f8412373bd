"""The BPF engine against a reader that cannot keep up: nothing lost, or every loss counted."""
import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import KTRACE, borrow_fd, program, records, wait_for
from harness.numbered import CALL, numbers
from harness.strace import IGNORED

pytestmark = pytest.mark.usefixtures("bpf")

LETTERS = "".join(chr(ord("a") + i % 23) for i in range(60000))
ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


def numbered(*args):
    return [program("numbered.c", "-O1", "-pthread"), *map(str, args)]


def status(path, field):
    with contextlib.suppress(OSError):
        return re.search(rf"^{field}:\t(\S+)", Path(path, "status").read_text(), re.M)[1]


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def tasks(pid):
    return [task for process in (pid, *children(pid)) for task in Path(f"/proc/{process}/task").iterdir()]


def count_held(pid):
    return sum(status(task, "State") == "t" for task in tasks(pid))


def has_ended(pid):
    return status(f"/proc/{pid}", "State") in (None, "Z")


def sockets(pid):
    return [int(fd.name) for fd in Path(f"/proc/{pid}/fd").iterdir() if fd.is_socket()]


def holder_of(tracer, pid):
    holder, = set(children(tracer.pid)) - {pid}
    return holder


@contextlib.contextmanager
def stalled(*args, prefix=(), **options):
    """ktrace, writing to a pipe that nobody reads yet. Gives it and its program's pid."""
    with subprocess.Popen([*prefix, KTRACE, "syscalls", "--engine=bpf", "--buffer-size=256K", *args], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          **options) as tracer:
        pid = int(tracer.stdout.readline())
        pidfd = os.pidfd_open(pid)
        try:
            yield tracer, pid
        finally:
            tracer.kill()
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
            os.close(pidfd)


def check_complete(tracer, threads, calls=None):
    out, trace = tracer.communicate(timeout=120)
    assert (tracer.returncode, out) == (0, "undisturbed\n")
    assert "lost" not in trace
    seen = numbers(trace)
    assert len(seen) == threads
    for got in seen.values():
        assert got == list(range(calls or len(got)))
    return trace


@pytest.mark.parametrize("processes, threads, masked, prefix", [
    (1, 1, [], []), (3, 4, [], []), (1, 40, ["masked"], []), (2, 2, [], ONE_CPU)])
def test_a_stalled_reader_loses_nothing(processes, threads, masked, prefix):
    calls = max(100000 // (processes * threads), 5000)
    with stalled("-f", "--", *numbered(processes, threads, calls, *masked), prefix=prefix) as (tracer, pid):
        wait_for(lambda: count_held(pid) >= processes * threads, "every busy thread to be held")
        trace = check_complete(tracer, processes * threads, calls)
    assert set(re.findall(r"--- (\w+)", trace)) <= {"SIGCHLD"}
    assert "ERESTART" not in trace and "EINTR" not in trace


def test_a_child_that_ends_interrupts_no_thread_of_a_held_parent():
    """The kernel keeps an ignored SIGCHLD for a task under ptrace, and wakes another thread for it."""
    with stalled("-f", "--", *numbered(1, 2, 20000, "forking")) as (tracer, _):
        text = ""
        while block := tracer.stderr.read(32 << 10):
            text += block
            time.sleep(0.005)
        assert tracer.stdout.read() == "undisturbed\n"
    assert "lost" not in text
    assert list(numbers(text).values()) == [list(range(20000))] * 2


def test_an_ignored_signal_interrupts_no_thread_of_a_held_process():
    """As above, for any signal to a process whose leader is under ptrace."""
    with stalled("-f", "--buffer-size=1M", "--", *numbered(1, 2, 20000)) as (tracer, pid):
        text = ""
        while block := tracer.stderr.read(32 << 10):
            text += block
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCHLD)
        assert tracer.stdout.read() == "undisturbed\n"
    assert "lost" not in text


def check_large(tracer, threads, calls):
    trace = check_complete(tracer, threads, calls)
    assert trace.count(f'"{LETTERS}", 60000,') == threads * calls


def test_large_calls_of_many_threads_are_held_back_whole():
    """One call from each is many times the buffer, and a thread cannot be held before it."""
    # Were any earlier call traced, a thread could be held before the barrier that all wait at.
    with stalled("-f", "-s", "60000", "-e", "lseek,pwrite64", "--", *numbered(3, 20, 3, "large")) as (tracer, pid):
        wait_for(lambda: count_held(pid) >= 50 or has_ended(pid), "the threads to be held")
        check_large(tracer, 60, 3)


def test_a_threaded_program_is_stopped_before_the_spill_grows_large():
    script = """if True:
        import os, threading, time
        print(os.getpid(), flush=True)
        threading.Thread(target=time.sleep, args=[999], daemon=True).start()
        null = os.open("/dev/null", os.O_WRONLY)
        for _ in range(100):
            os.write(null, b"x" * 1000000)"""
    with stalled("-s", "all", "-e", "write", "--", sys.executable, "-c", script) as (tracer, pid):
        wait_for(lambda: count_held(pid) or has_ended(pid), "the program to be held")
        assert int(re.search(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1]) < 50e6
        assert tracer.communicate(timeout=120)[1].count('x", 1000000) = 1000000') == 100


def test_nothing_is_lost_if_the_holder_never_gets_its_turn():
    """As on a machine that is too busy to run it in time."""
    with stalled("-s", "all", "--", "sh", "-c", 'echo $$; read go; exec "$@"', "sh",
                 *numbered(1, 1, 100, "large")) as (tracer, pid):
        os.kill(holder_of(tracer, pid), signal.SIGSTOP)
        try:
            print(file=tracer.stdin, flush=True)
            assert int(tracer.stdout.readline()) == pid
            wait_for(lambda: has_ended(pid), "the program to end")
        finally:
            os.kill(holder_of(tracer, pid), signal.SIGCONT)
        check_large(tracer, 1, 100)


def test_a_task_with_a_debugger_loses_nothing():
    with stalled("-s", "60000", "--", "strace", "-D", "-o", "/dev/null",
                 *numbered(1, 1, 100, "large")) as (tracer, pid):
        wait_for(lambda: has_ended(pid), "the program to end")
        check_large(tracer, 1, 100)


def test_a_stopped_ktrace_loses_nothing():
    with stalled("-f", "-e", "trace=lseek", "--", *numbered(1, 2, 0)) as (tracer, pid):
        tracer.send_signal(signal.SIGSTOP)
        wait_for(lambda: count_held(pid) == 2, "both threads to be held")
        tracer.send_signal(signal.SIGCONT)
        check_complete(tracer, 2)


def test_the_mappings_that_stacks_need_count_as_backlog():
    """The kernel writes those to the buffer by itself, whatever calls are selected."""
    script = "echo $$; read go; for i in $(seq 150); do /bin/true; done; cd /"
    with stalled("-f", "-k", "--buffer-size=64K", "-e", "trace=chdir", "-e", "signal=none", "--", "sh", "-c", script,
                 prefix=ONE_CPU) as (tracer, pid):
        tracer.send_signal(signal.SIGSTOP)
        print(file=tracer.stdin, flush=True)
        wait_for(lambda: has_ended(pid) or status(f"/proc/{pid}", "State") == "t" or
                 any(status(f"/proc/{child}", "State") == "t" for child in children(pid)), "a task to be held")
        tracer.send_signal(signal.SIGCONT)
        trace = tracer.communicate(timeout=120)[1]
    assert "lost" not in trace
    assert trace.count("+++ exited with 0 +++") == 152


@pytest.mark.parametrize("holder_too", [False, True])
def test_a_killed_ktrace_leaves_nothing_stopped(holder_too):
    with stalled("-f", "--", *numbered(2, 3, 50000, "masked")) as (tracer, pid):
        wait_for(lambda: count_held(pid) >= 6, "every busy thread to be held")
        holder = holder_of(tracer, pid)
        if holder_too:
            os.kill(holder, signal.SIGKILL)
        tracer.kill()
        assert tracer.stdout.read() == "undisturbed\n"
        wait_for(lambda: has_ended(holder), "the holder to end")


def test_a_ktrace_that_is_slow_to_die_leaves_nothing_stopped():
    """Its sockets are closed only after its probes are gone. Here they are not closed at all."""
    with stalled("--", *numbered(1, 1, 0)) as (tracer, pid), contextlib.ExitStack() as stack:
        wait_for(lambda: count_held(pid), "the program to be held")
        # The program can get this far before ktrace has closed the socket that started it.
        wait_for(lambda: len(sockets(tracer.pid)) == 2, "only the holder's sockets to be left")
        for socket in sockets(tracer.pid):
            stack.callback(os.close, borrow_fd(tracer.pid, socket))
        tracer.kill()
        tracer.stdin.close()
        wait_for(lambda: has_ended(pid), "the program to run to its end")


def test_a_held_program_can_be_killed():
    with stalled("-f", "--", *numbered(1, 3, 0)) as (tracer, pid):
        wait_for(lambda: count_held(pid) == 3, "every thread to be held")
        os.kill(pid, signal.SIGKILL)
        assert tracer.communicate(timeout=120)[1].count("+++ killed by SIGKILL +++") == 3


@pytest.mark.parametrize("stop", [signal.SIGSTOP, signal.SIGTSTP])
def test_job_control_works_on_a_held_program(stop, tmp_path):
    with stalled("-f", "--", *numbered(1, 3, 0), process_group=0) as (tracer, pid):
        wait_for(lambda: count_held(pid) == 3, "every thread to be held")
        os.kill(pid, stop)
        with (tmp_path / "trace").open("w") as file, subprocess.Popen("cat", stdin=tracer.stderr, stdout=file):
            try:
                wait_for(lambda: [status(task, "State") for task in tasks(pid)] == ["T"] * 3, "the stop")
                os.kill(pid, signal.SIGCONT)
                tracer.stdin.close()
                assert tracer.wait(120) == 0
            finally:
                tracer.kill()
    trace = (tmp_path / "trace").read_text()
    assert trace.count(f"--- stopped by {stop.name} ---") == 3
    assert "lost" not in trace
    assert [got == list(range(len(got))) for got in numbers(trace).values()] == [True] * 3


def test_an_attached_program_can_be_held_too():
    with subprocess.Popen(numbered(1, 2, 0), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as target:
        pid = int(target.stdout.readline())
        with subprocess.Popen([KTRACE, "syscalls", "--on-overflow=wait", "--buffer-size=256K", "-f", "-p", str(pid)],
                              stderr=subprocess.PIPE, text=True) as tracer:
            try:
                wait_for(lambda: count_held(pid) == 2, "both threads to be held")
            finally:
                target.stdin.close()
            trace = tracer.communicate(timeout=120)[1]
        assert target.stdout.read() == "undisturbed\n"
    assert "lost" not in trace
    assert [got == list(range(got[0], got[-1] + 1)) for got in numbers(trace).values()] == [True] * 2


def test_drop_never_holds_and_accounts_for_every_call():
    with stalled("--on-overflow=drop", "--json", "-f", "-qq", "-e", "trace=lseek", "-e", "signal=none", "--",
                 *numbered(1, 4, 20000)) as (tracer, pid):
        assert tracer.stdout.readline() == "undisturbed\n"
        trace = tracer.communicate(timeout=120)[1]
    lost = sum(gap["count"] for gap in records(trace, "lost"))
    assert lost > 0
    assert lost + len(records(trace, "syscall")) == 4 * 20000
    assert records(trace, "end")[0]["lost"] == lost


def test_each_gap_is_where_its_calls_were():
    with stalled("--on-overflow=drop", "-e", "trace=lseek", "--", *numbered(1, 1, 0), prefix=ONE_CPU) as (tracer, _):
        expected = gaps = 0
        for line in tracer.stderr:
            if call := CALL.match(line):
                assert int(call[2]) == expected
                expected += 1
            elif gap := re.search(r"lost (\d+) calls", line):
                expected += int(gap[1])
                gaps += 1
            if gaps == 5 and call:
                break
        assert gaps >= 5


@contextlib.contextmanager
def held_beside(kind, *flags):
    """A program whose main thread is held, while another one is in a call of that kind."""
    with stalled("--", program("bystanders.c", "-pthread", *flags), kind) as (tracer, pid):
        wait_for(lambda: status(f"/proc/{pid}", "State") == "t", "the main thread to be held")
        yield tracer, pid


def pester(pid, times):
    for number in range(times):
        os.kill(pid, IGNORED[number % len(IGNORED)])
        time.sleep(0.005)


def test_a_main_thread_sleeps_as_soon_as_the_reader_stalls():
    with held_beside("epoll_wait") as (_, pid):
        ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))
        assert ticks / os.sysconf("SC_CLK_TCK") < 0.3


def test_a_main_thread_takes_no_cpu_behind_a_stalled_reader():
    with held_beside("epoll_wait") as (_, pid):
        before = Path(f"/proc/{pid}/schedstat").read_text()
        pester(pid, 10)
        assert Path(f"/proc/{pid}/schedstat").read_text() == before


@pytest.mark.parametrize("flags", [[], ["-m32"]])
@pytest.mark.parametrize("kind", ["epoll_wait", "sigtimedwait", "recv"])
def test_ignored_signals_neither_fail_a_wait_nor_end_it_early(kind, flags):
    with held_beside(kind, *flags) as (tracer, pid):
        with contextlib.suppress(ProcessLookupError):  # it has then said what disturbed it
            pester(pid, 80)
        tracer.terminate()
        assert tracer.communicate(timeout=120)[0] == "undisturbed\n"


def test_one_signal_for_many_held_programs_fails_no_wait():
    """More threads want a restart at once than there are CPUs for them to wait on."""
    count = 4
    script = f'echo $$; exec 3<&0; for i in $(seq {count}); do "$@" <&3 & done; wait'
    with stalled("-f", "--", "setsid", "sh", "-c", script, "sh",
                 program("bystanders.c", "-pthread"), "epoll_wait") as (tracer, group):
        with open(os.devnull, "w") as null, subprocess.Popen("cat", stdin=tracer.stderr, stdout=null) as reader:
            pids = [int(tracer.stdout.readline()) for _ in range(count)]
            reader.kill()
        wait_for(lambda: all(status(f"/proc/{pid}", "State") == "t" for pid in pids), "the main threads to be held")
        pester(-group, 80)
        tracer.terminate()
        assert tracer.communicate(timeout=120)[0] == "undisturbed\n" * count


def test_a_signal_with_a_handler_is_not_kept_from_a_wait():
    """The kernel gives it to the only thread that can take it, which must then see EINTR."""
    with held_beside("epoll_wait") as (tracer, pid):
        pester(pid, 1)
        os.kill(pid, signal.SIGUSR1)
        assert "Interrupted system call" in tracer.stdout.readline()
