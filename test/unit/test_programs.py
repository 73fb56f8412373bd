"""Run each cmocka program, as built and under ASan and UBSan."""
import os
from pathlib import Path

import pytest

from harness import BUILD, run

NAMES = sorted(path.stem for path in Path(__file__).parent.rglob("test_*.c"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("build", ["plain", "sanitized"])
def test_unit(name, build):
    folder = BUILD if build == "plain" else os.environ.get("KTRACE_SANITIZED_BUILD")
    if not folder:
        pytest.skip("no sanitizer build: ./dev test makes one")
    result = run(Path(folder) / "test" / name, env={**os.environ, "UBSAN_OPTIONS": "halt_on_error=1"})
    assert result.returncode == 0, result.stdout + result.stderr
    assert "PASSED" in result.stderr
