"""A short, seeded run of each libFuzzer target. `./dev fuzz NAME` is the long one."""
import os
from pathlib import Path

import pytest

from harness import run

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", sorted(path.stem.removeprefix("fuzz_") for path in HERE.glob("fuzz_*.c")))
def test_fuzzer(name, tmp_path):
    build = os.environ.get("KTRACE_SANITIZED_BUILD")
    if not build:
        pytest.skip("no sanitizer build: ./dev test makes one")
    result = run(f"{build}/test/fuzz_{name}", "-seed=1", "-runs=2000", "-close_fd_mask=3", tmp_path,
                 HERE / "seeds" / name, cwd=tmp_path, env={**os.environ, "UBSAN_OPTIONS": "halt_on_error=1"})
    assert result.returncode == 0 and "Done 2000 runs" in result.stderr, result.stderr[-4000:]
