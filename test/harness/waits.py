"""Reading what `ktrace stacks --off-cpu` and `--wall` have weighed, and holding it against waiter.c's own figures."""
import collections
from collections.abc import Iterable

from harness import Record, program, records

MS = 1_000_000
WAITS = ("sleeping", "io", "blocked", "stopped")


def waiter(*flags: str) -> str:
    return program("waiter.c", "-O2", "-g", "-pthread", *flags)


def stacks_of(text: str) -> list[Record]:
    """Of a run that must have ended and lost nothing."""
    assert records(text, "end")[0]["lost"] == 0, records(text, "lost")
    return records(text, "stack")


def names(stack: Record, half: str = "user") -> list[str]:
    return [frame["name"] for frame in stack[half]]


def under(stacks: Iterable[Record], function: str, *states: str) -> list[Record]:
    return [stack for stack in stacks
            if function in names(stack) + names(stack, "kernel") and (not states or stack["state"] in states)]


def having(stacks: Iterable[Record], **fields: object) -> list[Record]:
    return [stack for stack in stacks if all(stack[key] == value for key, value in fields.items())]


def total(stacks: Iterable[Record], key: str = "weight") -> int:
    return sum(stack[key] for stack in stacks)


def weights_by(stacks: Iterable[Record], key: str) -> "collections.Counter[object]":
    weights: collections.Counter[object] = collections.Counter()
    for stack in stacks:
        weights[stack[key]] += stack["weight"]
    return weights


def assert_equal_spans(stacks: list[Record], at_least: float, at_most: float) -> None:
    """Every thread was there from the start to the end, so each has the length of the run."""
    spans = weights_by(stacks, "tid").values()
    assert at_least * 0.99 <= max(spans) * 0.99 <= min(spans) and max(spans) <= at_most, (at_least, spans, at_most)


def assert_counts(stacks: list[Record], thread: Record) -> None:
    """Each switch is followed by one wait for a CPU. The thread was asleep at both ends of the run."""
    own = having(stacks, tid=thread["tid"])
    assert total(having(own, state="runnable"), "count") == thread["voluntary"] + thread["involuntary"], thread
    waits = sum(total(having(own, state=state), "count") for state in WAITS)
    # The kernel calls a switch voluntary even if the other thread's wake-up has overtaken it.
    fewest = thread["voluntary"] // 2 if thread["name"] in ("ping", "pong", "read_disk") else thread["voluntary"] + 1
    assert fewest <= waits <= thread["voluntary"] + 1, thread
