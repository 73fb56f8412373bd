"""Ten minutes of system-wide `stacks` and `exit` beside a build that makes, runs and deletes programs."""
import pytest

from harness import ROOT, records
from harness.guest import Guest

SECONDS = 600
TRACERS = {
    "samples": "stacks --sample 99",
    "intervals": "stacks --sample 99 --interval 10",
    "opens": "stacks t:syscalls:sys_enter_openat",
    "deaths": "exit -k --last 16",
}
# Memory is what the process has written to, and its copies of files.
SCRIPT = f"""
    build() {{
        for ((n = 0; ; n++)); do
            gcc -O2 -DNAME=built_$n {ROOT}/test/programs/brief.c -o m/$n
            for copy in $(seq 10); do cp m/$n m/$n.$copy; m/$n.$copy 80; done
            rm m/*; echo $n >built
        done
    }}
    kib() {{
        {{ awk '/^RssAnon/ {{print $2 * 2}}' /proc/$1/status
           find /proc/$1/fd -lname '/memfd:*' -exec stat -L -c %b {{}} + 2>/dev/null
        }} | awk '{{blocks += $1}} END {{print int(blocks / 2)}}'
    }}
    mkdir m; mount -t tmpfs none m; declare -A tracers
    {"; ".join(f"ktrace {how} --json >/out/{name} & tracers[{name}]=$!" for name, how in TRACERS.items())}
    for name in ${{!tracers[@]}}; do until [ -s /out/$name ]; do sleep 0.5; done; done
    set -m; build & builder=$!; set +m
    for ((SECONDS = 0; SECONDS < {SECONDS}; )); do
        sleep 5
        for name in ${{!tracers[@]}}; do
            echo $name $SECONDS $(ls /proc/${{tracers[$name]}}/fd | wc -l) $(kib ${{tracers[$name]}})
        done
    done
    kill -- -$builder; sleep 1; umount m || exit
    cp built /out; kill -INT ${{tracers[@]}}; wait
"""


@pytest.mark.slow
def test_descriptors_and_memory_stay_flat(request):
    """Stacks are dropped in cycles of two minutes, so the peaks of whole cycles are compared."""
    guest = Guest("6.12", GUEST_MEM="2048")
    request.addfinalizer(Guest.stop_running)
    rows = [line.split() for line in guest.output(SCRIPT, timeout=SECONDS + 300).splitlines()]
    built = int((guest.shared_folder() / "built").read_text())
    peaks = {}
    for name in TRACERS:
        peaks[name] = [[max(int(row[column]) for row in rows if row[0] == name and int(row[1]) // 120 == cycle)
                        for cycle in range(SECONDS // 120)] for column in (2, 3)]
        output = records((guest.shared_folder() / name).read_text())
        named = {frame["name"] for record in output if record["type"] == "stack" for frame in record["user"]}
        print(name, "descriptors and KiB by cycle:", peaks[name], "builds:", built, output[-2:])
        deaths = [record for record in output if record["type"] == "exit" and record["comm"][0].isdigit()]
        assert all(death["last_calls"][-1]["name"] == "exit_group" for death in deaths)
        assert name != "deaths" or sum(not death["truncated"] for death in deaths) > 9 * built
        assert name in ("opens", "deaths") or len({f"built_{n}" for n in range(built)} & named) > built // 2
    for descriptors, memory in peaks.values():
        assert descriptors[-1] <= descriptors[1] + 10
        # What is left is the report itself: a profile keeps meeting new stacks.
        assert memory[-1] <= memory[1] * 1.25
