"""Tracers that run side by side merge into one list with sort(1), as docs/json.md shows."""
import pytest

from harness import KTRACE, records, run
from harness.strace import ENGINES, tracer
from harness.merged import ROUNDS, merge, steps_in_json, steps_in_text


def traced_by_both(engine, folder, pause, exit_options, calls_options):
    """In round N a shell fails to enter /N, and then its child exits with N."""
    script = "".join(f"cd /{n}; {pause} (exit {n}); {pause} " for n in ROUNDS) + ":"
    result = run(KTRACE, "exit", "-x", "--label", "exit", "--output", folder / "exit", *exit_options, "--",
                 *tracer(engine), "-f", "-qq", "-e", "chdir", "--signal=none", "--label", "calls",
                 "--output", folder / "calls", *calls_options, "sh", "-c", script)
    assert result.returncode == 0, result.stderr
    return (folder / "exit").read_text() + (folder / "calls").read_text()


@pytest.mark.parametrize("engine", ENGINES)
def test_text(bpf, engine, tmp_path):
    """The time of an exit is given to the millisecond, so the events are further apart than that."""
    text = traced_by_both(engine, tmp_path, "sleep 0.002;", ["-t"], ["-tt", "--whole-lines"])
    assert steps_in_text(text) == [(label, n) for n in ROUNDS for label in ("calls", "exit")], text


@pytest.mark.parametrize("engine", ENGINES)
def test_json(bpf, engine, tmp_path):
    text = traced_by_both(engine, tmp_path, "", ["--json"], ["--json"])
    assert steps_in_json(text) == [(label, n) for n in ROUNDS for label in ("calls", "exit")], text
    ends = [(record["label"], record["type"]) for record in records(merge(text)) if "pid" not in record]
    assert ends == [("exit", "start"), ("calls", "start"), ("calls", "end"), ("exit", "end")]
