"""stacks on kernel functions and tracepoints."""
import re

import pytest

from harness import program, records
from harness.bio import slow_unless
from harness.guest import Guest

READS = "dd if=/dev/vda of=/dev/null bs=4k count=5 iflag=direct status=none"
# Three datagrams to a closed port of the guest's own.
PACKETS = "bash -c 'for i in 1 2 3; do echo >/dev/udp/127.0.0.1/9; done'"


def names(frames):
    return [frame["name"] for frame in frames]


@pytest.mark.parametrize("how", ["", "--attach=multi", "--attach=fentry"])
def test_the_function_comes_first_and_then_its_caller(vm, how):
    result = vm.run(f"ktrace stacks --json {how} -K submit_bio -- {READS}")
    if (vm.kernel, how) == ("6.1", "--attach=multi"):
        assert result.returncode == 1 and "CONFIG_FPROBE" in result.stderr
        return
    [stack] = records(result.stdout, "stack")
    assert names(stack["kernel"])[:3] == ["submit_bio", "submit_bio_wait", "__blkdev_direct_IO_simple"]
    assert names(stack["kernel"])[-1] == "entry_SYSCALL_64_after_hwframe"
    assert (stack["count"], stack["kernel"][0]["offset"], stack["user"]) == (5, 0, [])


def test_the_halves_of_a_stack(vm):
    """From glibc 2.41, read() makes its call through helpers."""
    user = r"(  \w*syscall_cancel\w*\n)*  read\n(  .*\n)*    5\n"
    both = vm.output(f"ktrace stacks -d submit_bio -- {READS}")
    assert re.search(r"\n  submit_bio\n(  .*\n)+  entry_SYSCALL_64_after_hwframe\n    --\n" + user, both)
    assert re.search(r"\n\n" + user, vm.output(f"ktrace stacks -U submit_bio -- {READS}"))


def test_addresses_and_offsets_agree_with_kallsyms(vm):
    text = vm.output(f"""
        start stacks -svKTi 5 ip_output; {PACKETS}; stop
        grep -wE 'ip_output|udp_sendmsg' /proc/kallsyms""")
    assert re.search(r"\n\n\d\d:\d\d:\d\d\n  [0-9a-f]{16} ip_output\+0x0\n", text)
    for name in ("ip_output", "udp_sendmsg"):
        addr, offset = re.search(rf"  (\w{{16}}) {name}\+0x(\w+)\n", text).groups()
        assert f"{int(addr, 16) - int(offset, 16):x} T {name}\n" in text


def test_one_process(vm):
    text = vm.output(f"""
        mkfifo go; bash -c 'read <go; echo >/dev/udp/127.0.0.1/9' &
        start stacks --json -K -p $! ip_output; {PACKETS}; echo >go; finish""")
    assert [stack["count"] for stack in records(text, "stack") if "icmp_send" not in str(stack)] == [1]


def test_patterns(vm):
    text = vm.output("""
        ktrace stacks --list -r '^tcp_send.*' | xargs
        grep -o '^tcp_send[^ ]*' /sys/kernel/tracing/available_filter_functions | grep -v cold | sort | xargs
        ktrace stacks -K 'tcp_send*' -- bash -c ': >/dev/tcp/127.0.0.1/9; true' 2>/dev/null""")
    listed, expected, banner, report = text.split("\n", 3)
    assert listed == expected
    assert banner.startswith(f'Tracing {len(expected.split())} functions for "tcp_send*"')
    assert report.endswith("Detaching...\n")


def test_a_wildcard_counts_each_function(vm):
    stacks = records(vm.output(f"ktrace stacks --json -K 'submit_bio*' -- {READS}"), "stack")
    counts = {stack["kernel"][0]["name"]: stack["count"] for stack in stacks}
    assert counts["submit_bio"] == counts["submit_bio_wait"] == counts["submit_bio_noacct"] == 5


def test_one_cpu(vm):
    text = vm.output("ktrace stacks -fKc 1 put_prev_entity -- taskset 2 sleep 0.1")
    assert re.fullmatch(r"(.*;(put_prev|pick_next)_task_fair;put_prev_entity \d+\n)+", text)


def test_frames_in_a_module(vm):
    text = vm.output("ktrace stacks --json -K null_queue_rq -- " + READS.replace("vda", "nullb0"))
    assert {stack["kernel"][0]["object"] for stack in records(text, "stack")} == {"null_blk"}


@pytest.mark.parametrize("prefix", ["", "unshare -m sh -c 'umount -R /sys/kernel/tracing /sys/kernel/debug; \"$@\"' -"],
                         ids=["tracefs", "no tracefs"])
def test_a_tracepoint(vm, prefix):
    stacks = records(vm.output(f"{prefix} ktrace stacks --json -K t:sched:sched_switch -- sleep 0.1"), "stack")
    assert {stack["kernel"][0]["name"] for stack in stacks} == {"__schedule"}
    assert ["__schedule", "schedule", "do_nanosleep"] in [names(stack["kernel"])[:3] for stack in stacks]


def assert_calls_have_the_names_of_tracefs(guest):
    ours, theirs = guest.output("""
        ktrace stacks --list 't:syscalls:*' | xargs
        sed -n 's/^syscalls:/t:&/p' /sys/kernel/tracing/available_events | xargs""").splitlines()
    assert "t:syscalls:sys_enter_read" in theirs.split() and set(theirs.split()) - set(ours.split()) == set()


@pytest.mark.slow
def test_system_calls_have_the_names_of_tracefs(vm):
    assert_calls_have_the_names_of_tracefs(vm)


def test_the_newest_system_calls_have_names():
    assert_calls_have_the_names_of_tracefs(Guest("7.3"))
    Guest.stop_running()


def test_too_many_probes_are_refused(vm):
    result = vm.run("ktrace stacks '*'")
    assert result.returncode == 2 and "the limit is 2048" in result.stderr


def test_a_program_on_a_mount_that_has_hung(vm, request):
    """The same stack, before and after the server falls silent."""
    slow_unless(request, vm.kernel == "6.12")
    result = vm.run(f"""
        mkdir nas; {program("mute_server.c")} nas /bin/sleep & server=$!
        until [ -e nas/sleep ]; do sleep 0.05; done
        nas/sleep 999 & sleeper=$!; trap 'kill -9 $server $sleeper; umount -l nas' EXIT
        until grep -q nanosleep /proc/$sleeper/stack; do sleep 0.05; done
        ktrace bt --json --user $sleeper; kill -USR1 $server; ktrace bt --json --user $sleeper""")
    before, after = (str(record) for record in records(result.stdout) if "nanosleep" in str(record))
    assert "__libc_start_main" in before and "unreadable file" in after
    assert result.stderr.count("/nas/sleep has not answered") == 1


@pytest.mark.slow
def test_without_the_jit_doctor_says_what_then_happens(vm):
    doctor, kernel, user = vm.output(f"""
        trap 'sysctl -q net.core.bpf_jit_enable=1' EXIT; sysctl -q net.core.bpf_jit_enable=0
        ktrace doctor; echo ===; ktrace stacks -f submit_bio -- {READS} 2>&1
        echo ===; ktrace stacks c:malloc -- true 2>&1 || echo refused""").split("===\n")
    assert "exit: works\n" in doctor and "bio: works\n" in doctor and "yes  kernel functions" in doctor
    assert re.search(r"no   user stacks: .*bpf_jit_enable=1\n", doctor) and "no   user functions" in doctor
    assert "kernel stacks only" in kernel and kernel.endswith(";submit_bio 5\n")
    assert user.endswith("bpf_jit_enable=1\nrefused\n")
