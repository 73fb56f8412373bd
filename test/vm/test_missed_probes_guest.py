"""What is said of events whose probe did not run. On 7.3 one can be cut off from its relays at will."""
import pytest

from harness import records
from harness.guest import Guest

# `cut NAME...` stops the relays from reaching those programs. `await FILE` waits for it to exist.
TOOLS = r"""
cut() {
    local name id key
    for name; do
        id=$(bpftool -j prog show name $name | sed 's/^{"id":\([0-9]*\).*/\1/')
        key=$(bpftool map dump name relay_targets | grep -B1 "value.: $id\$" | sed -n 's/.*"key": \(.*\),/\1/p')
        bpftool map delete name relay_targets key $key 0 0 0 || exit
    done
}
await() { until [ -e $1 ]; do sleep 0.05; done; }
"""


@pytest.fixture(scope="module")
def newest():
    yield Guest("7.3")
    Guest.stop_running()


@pytest.mark.parametrize("reads", [1, 20])
def test_completions_are_counted_as_lost(newest, reads):
    """The last ones too, whose addresses are never used again."""
    def trace(options):
        return newest.run(TOOLS + f"""
            mkfifo go
            ktrace bio -d vda {options} -- sh -c ': >ready; read x <go
                dd if=/dev/vda of=/dev/null bs=4k count={reads} iflag=direct status=none' & tracer=$!
            await ready; cut request_ended; echo >go; wait $tracer""")

    [end] = records(trace("--json").stdout, "end")
    assert (end["events"], end["lost"]) == (0, reads)
    assert trace("").stderr.endswith(f"{reads} of {reads} events were lost in total. The kernel did not run the probe "
                                     "as they completed, so a larger buffer cannot help.\n")


def test_what_is_still_in_flight_is_not_lost(newest):
    """With iostats off, a disk looks idle whatever it holds."""
    text = newest.output("""
        modprobe configfs; mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
        disk=/sys/kernel/config/nullb/slow; mkdir $disk
        echo 2 >$disk/irqmode; echo 3000000000 >$disk/completion_nsec; echo 1 >$disk/power
        for iostats in 1 0; do
            echo $iostats >/sys/block/slow/queue/iostats
            start bio --json -d slow --stuck 0.1
            dd if=/dev/slow of=/dev/null bs=4k count=1 iflag=direct status=none & reader=$!
            until grep -q stuck out; do sleep 0.05; done
            stop; wait $reader
        done; rmdir $disk""")
    assert len(records(text, "stuck")) == 2 and not records(text, "bio")
    assert [end["lost"] for end in records(text, "end")] == [0, 0]


def test_a_call_that_returned_unseen_before_its_thread_ended(newest):
    """A bare `= ?` would say that it never did. Without tracefs, calls take the relays."""
    result = newest.run(TOOLS + """
        mkfifo go; exec 3<>go; sysctl -q kernel.perf_event_paranoid=2
        unshare --mount sh -ec 'umount -R /sys/kernel/tracing /sys/kernel/debug
            exec setpriv --bounding-set=-sys_admin ktrace syscalls --engine=bpf -qq -e read -o log \\
                busybox dd bs=7 count=1 of=/dev/null status=none' <go & tracer=$!
        until grep -qs '^read(0' log; do sleep 0.05; done
        cut on_enter on_exit; echo >go; wait $tracer; cat log""")
    assert result.stdout.endswith("= ? <unavailable>\n") and "ktrace: lost 1 calls" in result.stderr
