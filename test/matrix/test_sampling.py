"""Each moment of a busy CPU is sampled, or counted as lost."""
import pytest

from harness import records

# It prints its time on the CPU, all but a little of which is in the kernel.
BUSY = "/usr/bin/time -o used -f '%U %S' timeout 1 dd if=/dev/zero of=/dev/null bs=4M"
LIMIT = "sysctl -q kernel.perf_event_max_sample_rate"
THROTTLE = f"trap '{LIMIT}=100000' EXIT; {LIMIT}=250"


def samples(kernel, rate, before, command, cause=None):
    """Those taken and lost, and those that the scheduler's account of the time calls for."""
    *lines, used = kernel.output(f"""
        {before}; ktrace stacks --json -K --sample {rate} -- sh -c "{command}"; tail -1 used""").splitlines()
    [end] = records("\n".join(lines), "end")
    assert not cause or cause in {lost["what"] for lost in records("\n".join(lines), "lost")}
    return end["events"], end["lost"], rate * sum(map(float, used.split()))


def test_sampling_above_the_limit(kernel):
    taken, lost, due = samples(kernel, 1000, THROTTLE, f"{BUSY} || true", "samples that the kernel throttled")
    assert lost > taken and taken + lost == pytest.approx(due, rel=0.35)


def test_sampling_by_bt_above_the_limit(kernel):
    [trace] = records(kernel.output(f"""
        {THROTTLE}; taskset -c 1 sh -c ': >ready; while :; do :; done' &
        until [ -e ready ]; do sleep 0.05; done
        taskset -c 0 ktrace bt --json $!; status=$?; kill $!; exit $status"""), "backtrace")
    assert trace["state"] == "R" and trace["user_regs"]


def test_sampling_beside_another_tool(kernel):
    """Most of the time goes to the other's program, inside which the kernel runs none of ours."""
    if kernel.processor == "arm64":
        pytest.skip("on arm64 a kprobe runs with interrupts off, so no sample falls inside one")
    probe = "start stacks --json -K --attach kprobe read_zero; trap 'stop >/dev/null' EXIT"
    taken, lost, due = samples(kernel, 199, probe, BUSY.replace("4M", "1") + " || true",
                               "samples that fell inside a BPF tool's work")
    assert lost > 0.25 * due and taken + lost == pytest.approx(due, rel=0.35)


def test_sampling_a_cpu_that_returns(kernel):
    state = "/sys/devices/system/cpu/cpu1/online"
    taken, _, due = samples(kernel, 99, ":", f"echo 0 >{state}; echo 1 >{state}; taskset -c 1 {BUSY} || true")
    assert taken > 0.5 * due


def test_sampling_softirqs_of_an_idle_cpu(kernel):
    """Packets that the first CPU sends are steered to the second, which has nothing else to do."""
    if "-rt" in kernel.kernel:
        pytest.skip("this kernel runs softirqs in threads")
    stacks = records(kernel.output("""
        steer=/sys/class/net/lo/queues/rx-0/rps_cpus; trap 'echo 0 >$steer' EXIT; echo 2 >$steer
        taskset -p 1 $BASHPID >/dev/null; start stacks --json -K -c 1 --sample 2999
        exec 4>/dev/udp/127.0.0.1/9
        for burst in {1..20}; do for n in {1..150}; do echo >&4; done 2>/dev/null; sleep 0.02; done; stop"""), "stack")
    idle = [str(stack) for stack in stacks if "do_idle" in str(stack)]
    assert any("net_rx_action" in stack for stack in idle)
    halted = ("safe_halt", "idle_call", "cpu_idle")
    assert not [stack for stack in stacks if stack["kernel"][0]["name"].endswith(halted)]
