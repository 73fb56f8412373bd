"""User probes on kernels with and without uprobe_multi, and on the system's own libc."""
import pytest

from harness import program, records
from harness.probed import CALLS, SALES, library, probed, total


def test_counts(vm):
    patterns = {"probed:many_*": CALLS["many_*"], "u:probed:sale": SALES, "probed:odd_vector": 1}
    script = "".join(f"ktrace stacks -f '{pattern}' --output out -- {probed()} </dev/null >&2 && cat out; echo =\n"
                     for pattern in patterns)
    result = vm.run(f"{script}cat /sys/kernel/tracing/uprobe_events")
    *outputs, left_behind = result.stdout.split("=\n")
    assert (list(map(total, outputs)), left_behind) == (list(patterns.values()), ""), result.stderr
    assert "refused 1 of the 102" in result.stderr


def test_attaching_and_a_main_thread_that_exits(vm):
    output = vm.output(f"""
        mkfifo input
        for program in {probed()} {probed("-DORPHAN=pthread_exit(0)")}; do
            : >ready; $program <input >ready & pid=$!
            sleep 1000 >input & writer=$!
            until [ -s ready ]; do sleep 0.05; done
            start stacks --json -p $pid -r 'probed:plain|many_0'
            kill $writer; finish; echo =
        done""")
    counts = [sum(stack["count"] for stack in records(part, "stack")) for part in output.split("=\n")[:-1]]
    assert counts == [CALLS["plain"] + 4] * 2


def test_the_whole_machine_names_a_process_that_has_gone(vm):
    """Case S1."""
    output = vm.output(f"start stacks --json c:malloc; {program('callers.c', '-O2')} 10; stop")
    stacks = [([frame["name"] for frame in stack["user"]], stack["count"]) for stack in records(output, "stack")]
    assert sum(count for names, count in stacks if names[0] == "malloc" and "mid" in names) == 40


@pytest.mark.slow
def test_two_containers_of_one_image(vm):
    """Their overlays show one inode as two files, and it must get one probe."""
    output = vm.output(f"""
        modprobe overlay; mkfifo input; mkdir image extra top; cp {library()} image
        for n in 1 2; do
            : >ready$n
            unshare -m sh -c 'mount -t overlay -o lowerdir=image:extra none top &&
                LD_LIBRARY_PATH=$PWD/top exec {probed()}' <input >ready$n & pids+=,$!
        done
        sleep 1000 >input & writer=$!
        until [ -s ready1 ] && [ -s ready2 ]; do sleep 0.05; done
        start stacks --json -p ${{pids#,}} probed:plain
        kill $writer; finish""")
    stacks = records(output, "stack")
    assert sum(stack["count"] for stack in stacks) == 2 * CALLS["plain"]
    assert {stack["user"][0]["name"] for stack in stacks} == {"plain"}
