"""Reading back a known sequence of events from outputs that sort(1) has merged."""
import os
import re

from harness import records, run

ROUNDS = range(1, 6)


def merge(text: str) -> str:
    return run("sort", input=text, env={**os.environ, "LC_ALL": "C"}).stdout


def steps_in_text(text: str) -> list[tuple[str, int]]:
    """The label and the round of each row: a chdir to /N, an exit with code N, or a read of sector N."""
    rows = re.findall(r'^[\d:.]+ +(\w+) .*(?:chdir\("/|  code | R )(\d+)', merge(text), re.M)
    return [(label, int(number)) for label, number in rows]


def steps_in_json(text: str) -> list[tuple[str, int]]:
    steps = []
    for record in records(merge(text)):
        if record["type"] == "syscall":
            steps.append((record["label"], int(record["args"]["path"][1:])))
        elif record["type"] == "bio":
            steps.append((record["label"], record["sector"]))
        elif record["type"] == "exit" and record["code"]:
            steps.append((record["label"], record["code"]))
    return steps
