import os
import signal

import pytest

from harness import ROOT, run
from harness.guest import KERNELS, Guest

# Each probe patches kernel text, which emulated CPUs do not always survive in parallel: see tools/guest.
os.environ.setdefault("GUEST_THREAD", "single")
# A background job or nohup ignores these, and the programs that the tests signal would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session", params=KERNELS)
def vm(request):
    """Each of the guest kernels, booted once for all the tests that use it."""
    yield Guest(request.param)
    Guest.stop_running()


@pytest.fixture(scope="session")
def bpf():
    """For tests that load BPF on this machine, where they trace only processes of their own."""
    # Not `ktrace doctor`: a fault in ktrace must fail these tests, not skip them.
    if "raw_tracepoint is available" not in run("bpftool", "feature", "probe", "kernel").stdout:
        pytest.skip("bpftool cannot load a tracing program here")
    if not os.path.exists("/sys/kernel/btf/vmlinux"):
        pytest.skip("this kernel has no BTF")


def pytest_configure(config):
    """ktrace writes the text of strace 6.1, so a later one is no oracle."""
    if "version 6.1\n" not in run("strace", "-V").stdout:
        fetched = run(ROOT / "test/tools/fetch-kernel", "strace", timeout=600)
        if fetched.returncode:
            raise pytest.UsageError(f"the tests need strace 6.1, which cannot be fetched: {fetched.stderr}")
        os.environ["PATH"] = f"{fetched.stdout.strip()}/usr/bin:{os.environ['PATH']}"


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that CI has no time for")
    parser.addoption("--kernels", help="for test/matrix: their names, or 'all'; by default those of CI")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all that needs a guest. Another file's tests stay together, to share their fixtures."""
    for item in items:
        needs_guest = "vm" in item.fixturenames or "static_in" in item.fixturenames or \
            item.path.parent.name in ("vm", "matrix")
        item.add_marker(pytest.mark.xdist_group("guest" if needs_guest else item.path.stem))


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
