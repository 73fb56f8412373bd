"""Running a workload of several steps under one `ktrace bio` in a guest, where each start is slow."""
import bisect
import collections
import dataclasses
from datetime import datetime
from typing import NamedTuple

import pytest

from harness import Record, program, records
from harness.guest import Guest

# `step NAME` begins a step, `as NAME COMMAND...` keeps the command's pid, and `note NAME VALUE` a
# value. `await TEXT` waits for it in the output. `undo COMMAND` runs it at the end, latest first.
# `tune FILE VALUE` changes a setting until then. Nothing is written back unless the script asks.
PRELUDE = r"""
set -e
facts=$PWD/facts undone=
step() { printf 'step %s %s\n%s\n' "$1" "$EPOCHREALTIME" "$(</proc/diskstats)" >>$facts; }
note() { echo "note $1 $2" >>$facts; }
as() { local name=$1; shift; "$@" >/dev/null & note $name $!; wait $!; }
await() { until grep -q "$1" ${2:-out}; do sleep 0.1; done; }
undo() { undone="$*; $undone"; }
volume() { dmsetup create $1 --noudevsync --table "$2"; undo dmsetup remove --noudevsync $1; dmsetup mknodes $1; }
in_cgroup() { echo $BASHPID >/sys/fs/cgroup/$1/cgroup.procs; shift; exec "$@"; }
in_flight() { bpftool -j map dump name ios | grep -o '"formatted"' | wc -l; }
dd="dd status=none"
trap 'status=$?; set +e; kill -9 $(jobs -p) 2>/dev/null; eval "$undone"; exit $status' EXIT
tune() { undo "echo $(<$1) >$1"; echo $2 >$1; }
tune /proc/sys/vm/dirty_writeback_centisecs 360000 # 0 would wake the flusher at the first write
"""


class Stats(NamedTuple):
    """The counters of /proc/diskstats, in its order."""
    reads: int
    reads_merged: int
    read_sectors: int
    read_ms: int
    writes: int
    writes_merged: int
    write_sectors: int
    write_ms: int
    in_flight: int
    busy_ms: int
    weighted_ms: int
    discards: int
    discards_merged: int
    discard_sectors: int
    discard_ms: int
    flushes: int
    flush_ms: int


@dataclasses.dataclass
class Step:
    records: list[Record]
    before: dict[str, list[int]]
    after: dict[str, list[int]]

    def rows(self, **wanted: object) -> list[Record]:
        wanted.setdefault("type", "bio")
        return [row for row in self.records if all(row.get(key) == value for key, value in wanted.items())]

    def bytes(self, **wanted: object) -> int:
        return sum(row["bytes"] for row in self.rows(**wanted))

    def stats(self, disk: str) -> Stats:
        return Stats(*(new - old for new, old in zip(self.after[disk], self.before.get(disk, [0] * 17))))

    def check_against_diskstats(self, disk: str, key: str = "disk") -> None:
        """The kernel counts write-zeroes as writes, and so too each request for a flush."""
        groups = {"read": "read", "discard": "discard", "write": "write", "write_zeroes": "write", "flush": "write"}
        ops: collections.Counter[str] = collections.Counter()
        sectors: collections.Counter[str] = collections.Counter()
        for row in self.rows(**{key: disk}):
            if "implied" not in row["flags"]:
                ops[groups[row["op"]]] += 1
                sectors[groups[row["op"]]] += row["bytes"] // 512
        stats = self.stats(disk)
        assert ops.total() > 0
        assert (ops["read"], ops["write"], ops["discard"]) == (stats.reads, stats.writes, stats.discards)
        assert (sectors["read"], sectors["write"], sectors["discard"]) == \
            (stats.read_sectors, stats.write_sectors, stats.discard_sectors)


class Trace:
    """What a script printed, as JSON Lines, and cut into its steps. The last must be `step end`.

    `all` has every record, and `whole` those from the first step to the last."""

    def __init__(self, vm: Guest, script: str, timeout: float = 300) -> None:
        text, facts = vm.output(f"{PRELUDE}{script}\necho FACTS; cat $facts", timeout).split("FACTS\n")
        self.all = Step(records(text), {}, {})
        self.notes: dict[str, str] = {}
        names: list[str] = []
        times: list[float] = []
        stats: list[dict[str, list[int]]] = []
        for words in map(str.split, facts.splitlines()):
            if words[0] == "note":
                self.notes[words[1]] = " ".join(words[2:])
            elif words[0] == "step":
                names.append(words[1])
                times.append(float(words[2]))
                stats.append({})
            else:
                stats[-1][words[2]] = [int(word) for word in words[3:]]
        steps = [Step([], *pair) for pair in zip(stats, stats[1:])]
        for record in self.all.records:
            index = bisect.bisect(times, datetime.fromisoformat(record["time"]).timestamp()) - 1
            if 0 <= index < len(steps):
                steps[index].records.append(record)
        self.whole = Step([record for step in steps for record in step.records], stats[0], stats[-1])
        self.steps = dict(zip(names, steps))

    def __getitem__(self, name: str) -> Step:
        return self.steps[name]

    def pid(self, name: str) -> int:
        return int(self.notes[name])


def slow_unless(request: pytest.FixtureRequest, quick: bool) -> None:
    """For a fixture that CI has time for on only one of the kernels."""
    if not quick and not request.config.getoption("--slow"):
        pytest.skip("slow: ./dev test --slow runs it")


def values(rows: list[Record], *keys: str) -> set[object]:
    """The distinct values that rows have for a key, or for several."""
    return {row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys) for row in rows}


def quiet_ext4(device: str) -> str:
    """Mounts a new one at ./disk. Its timers are off: they would do I/O within five seconds."""
    return f"""
        mkfs.ext4 -qF -b 4096 -E lazy_itable_init=0,nodiscard {device} 32M >&2
        mkdir disk; mount -o commit=300,no_prefetch_block_bitmaps {device} disk; undo umount disk"""


def disk_stacks() -> str:
    return program("disk_stacks.c", "-O1")


def bytes_by_function(stacks: list[Record], truth: str) -> tuple[dict[tuple[str, str], int], ...]:
    """By function and direction: what the stacks have, and what `disk_stacks` has printed."""
    wanted: collections.Counter[tuple[str, str]] = collections.Counter()
    for function, state, size in map(str.split, truth.splitlines()):
        wanted[function, state] += int(size)
    owned = [stack for stack in stacks if not stack["comm"].startswith("[")]
    return {(function, state): sum(stack["weight"] for stack in owned if stack["state"] == state and
                                   function in ([frame["name"] for frame in stack["user"]] or ["none"]))
            for function, state in wanted}, dict(wanted)
