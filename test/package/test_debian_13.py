"""The README's commands and the packages in a fresh Debian 13, and its compilers' work on every kernel."""
import os
import shutil
import sys

import pytest

from harness import ROOT, records, run
from harness.debian import PATIENCE, bootstrap, run_in, succeed
from harness.guest import Guest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("guest")]
FIRST, SECOND = (line.strip() for line in (ROOT / "README.md").read_text().splitlines() if line.startswith("    ./dev"))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    Guest.stop_running()
    folder = tmp_path_factory.mktemp("debian") / "root"
    bootstrap("trixie", folder)
    succeed("git", "clone", f"file://{ROOT}", folder / "ktrace")
    yield folder
    shutil.rmtree(folder)


def check(result):
    assert result.returncode == 0, result.stdout[-5000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def dist(root):
    check(run_in(root, "cd /ktrace; ./dev package"))
    return root / "ktrace/dist"


def test_the_first_command_of_the_readme(bpf, root):
    result = run_in(root, f"cd /ktrace; {FIRST}")
    assert (result.returncode, result.stdout.split()[-2:]) == (3, ["code", "3"]), result.stderr[-3000:]


def test_the_second_command_of_the_readme(root):
    assert " passed, 0 failed" in check(run_in(root, f"cd /ktrace; {SECOND}"))


def test_the_package(bpf, root, dist):
    result = run_in(root, "dpkg -i /ktrace/dist/*.deb >&2; ktrace-exit --json -- sh -c 'exit 3'")
    assert [row["code"] for row in records(result.stdout, "exit")] == [3], result.stderr


def test_every_kernel_loads_the_static_file(dist, tmp_path):
    shutil.copy(dist / "ktrace-static", tmp_path / "ktrace")
    report = check(run(sys.executable, "-m", "pytest", "-q", "-rsfE", "test/matrix", "--kernels", "all",
                       "-k", "test_doctor.py or test_stacks_callers or test_stacks_by_fentry",
                       cwd=ROOT, env={**os.environ, "KTRACE_BUILD": str(tmp_path)}, timeout=PATIENCE))
    if skips := [line for line in report.splitlines() if line.startswith("SKIPPED")]:
        pytest.skip("; ".join(skips))
