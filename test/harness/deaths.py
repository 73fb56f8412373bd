"""What test/programs/deaths.c does before it dies, by its source."""
from harness import Record, program


def deaths() -> str:
    return program("deaths.c", "-O2", "-g", "-pthread", "-fno-ipa-sra", "-fno-reorder-blocks-and-partition")


def names(row: Record) -> list[str]:
    return [frame["name"] for frame in row["user"]]


def assert_died_in_succumb(row: Record) -> None:
    stack = names(row)
    assert stack[stack.index("succumb") + 1] == "serve" and row["truncated"] is None, row


def assert_last_opens(row: Record, made: int, kept: int) -> None:
    """For the mode "crash", in which the last of `made` opens is the last call."""
    expected = [("openat", "/nonexistent/" + "x" * (i % 50 if i % 7 else i * 613 % 4000), row["thread"]["tid"])
                for i in range(made - kept + 1, made + 1)]
    assert [(call["name"], call["args"]["path"], call["tid"]) for call in row["last_calls"]] == expected
    assert all(call["errno"] and call["duration_ns"] > 0 for call in row["last_calls"])
    assert row["last_calls_truncated"] is None
