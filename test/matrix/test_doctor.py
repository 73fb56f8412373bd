"""What `doctor` says of each kernel, and what `syscalls` does where BPF is refused."""
import re

# What the README promises of each kernel, by the first that has it.
SINCE = {"the BPF engine": (5, 17), "-k with BPF": (6, 1), "user stacks": (6, 1), "user functions": (6, 1),
         "--off-cpu and --wall": (6, 1), "-k": (6, 1), "--last": (6, 1), "--stacks": (6, 1)}
# This depends on how the kernel was configured.
OPTIONAL = {"many kernel functions at once"}


def refusals(doctor):
    return dict(re.findall(r"^  no   (.*?): (.*)", doctor, re.M))


def test_doctor(kernel):
    missing = {what for what, since in SINCE.items() if kernel.version < since}
    doctor = kernel.output("ktrace doctor")
    assert set(refusals(doctor)) - OPTIONAL == missing
    assert re.findall(r"^(\w+): works", doctor, re.M) == ["exit", "bio", "stacks", "syscalls", "bt"]
    assert "  yes  block tracepoints" in doctor and "  yes  the ptrace engine" in doctor


def test_syscalls_without_the_jit(kernel):
    trace, refusal = kernel.output("""
        trap 'sysctl -q net.core.bpf_jit_enable=1' EXIT; sysctl -q net.core.bpf_jit_enable=0
        ktrace syscalls -qq -e sync -o out sync 2>&1 && cat out &&
            ! ktrace syscalls --engine=bpf true 2>&1""").splitlines()
    assert re.fullmatch(r"sync\(\) += 0", trace)
    assert ("bpf_jit_enable=1" if kernel.version >= (5, 17) else "Linux 5.17") in refusal
