import pytest

from harness import ktrace
from harness.guest import KERNELS, Guest


@pytest.fixture(scope="session", params=KERNELS)
def vm(request):
    """Each of the guest kernels, booted once for all the tests that use it."""
    yield Guest(request.param)
    Guest.stop_running()


@pytest.fixture(scope="session")
def bpf():
    """For tests that load BPF on this machine, where they trace only processes of their own."""
    for line in ktrace("doctor").stdout.splitlines():
        if line.startswith(("  no   BPF:", "  no   BTF:")):
            pytest.skip(line.split(": ", 1)[1])


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that CI has no time for")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow: ./dev test --slow runs it")


def pytest_terminal_summary(terminalreporter):
    def count(*outcomes):
        return sum(len(terminalreporter.stats.get(outcome, [])) for outcome in outcomes)

    terminalreporter.config.stash[TOTALS] = \
        f"{count('passed')} passed, {count('failed', 'error')} failed, {count('skipped', 'xfailed')} skipped"


def pytest_unconfigure(config):
    if TOTALS in config.stash:
        print(config.stash[TOTALS])


TOTALS = pytest.StashKey()
