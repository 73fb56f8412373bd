"""One session drives several sources, with one scope, one order of time and one status."""
import re

import pytest

from harness import BUILD, run
from harness.strace import ENGINES, background

CODES = [n % 7 for n in range(300)] + [9]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_beside_two_probes(bpf, engine):
    script = "".join(f"(exit {code}); " for code in CODES[:-1]) + f"exit {CODES[-1]}"
    with background("sh", "-c", "while :; do (exit 99); sleep 0.01; done"):
        result = run(BUILD / "test/many_sources", engine, "sh", "-c", script)
    assert result.returncode == CODES[-1], result.stderr[-1000:]

    rows = [(name, int(time), int(code)) for name, time, code in map(str.split, result.stdout.splitlines())]
    assert [int(code) for code in re.findall(r"exit_group\((\d+)", result.stderr)] == CODES
    assert [code for name, _, code in rows if name == "ended"] == CODES
    assert [code for name, _, code in rows if name == "failed"] == [code for code in CODES if code]
    assert [time for _, time, _ in rows] == sorted(time for _, time, _ in rows)
