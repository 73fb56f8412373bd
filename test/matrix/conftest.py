"""Runs each test on each kernel, one kernel after another, and ends with a table of the outcomes."""
import collections

import pytest

from harness import building_for, matrix
from harness.guest import Guest


def pytest_generate_tests(metafunc):
    """`contended` is a kernel in each of its preemption modes, and `kernel` or `arm64` one in its last."""
    wanted = metafunc.config.getoption("--kernels")
    kernels = matrix.KERNELS if wanted == "all" else wanted.split() if wanted else matrix.IN_CI
    if "contended" in metafunc.fixturenames:
        pairs = [f"{k} {mode}" for k in kernels for mode in matrix.modes(k)] if wanted else matrix.CONTENDED_IN_CI
        metafunc.parametrize("contended", pairs, indirect=True)
    elif "arm64" in metafunc.fixturenames:
        able = [k for k in kernels if k in matrix.ARM64_KERNELS and matrix.version(k) >= (6, 1)]
        left = pytest.param("6.1-arm64", marks=pytest.mark.skip("./dev matrix runs it, on arm64 from Linux 6.1"))
        metafunc.parametrize("arm64", able or [left], indirect=True)
    else:
        metafunc.parametrize("kernel", kernels, indirect=True)


def pytest_collection_modifyitems(items):
    def kernel_of(item):
        params = item.callspec.params
        return (params.get("contended") or params.get("arm64") or params["kernel"]).split()[0]

    places = [at for at, item in enumerate(items) if item.path.parent.name == "matrix"]
    ordered = sorted((items[at] for at in places), key=lambda item: (matrix.version(kernel_of(item)), kernel_of(item)))
    for at, item in zip(places, ordered):
        items[at] = item


@pytest.fixture(scope="session", autouse=True)
def stop_the_last_guest():
    yield
    Guest.stop_running()


def machine_in_mode(request):
    name, _, mode = request.param.partition(" ")
    machine = matrix.machine(name)
    machine.mode = mode or matrix.modes(name)[-1]
    with building_for(machine.processor):
        yield machine


contended, kernel, arm64 = (pytest.fixture(machine_in_mode, name=name) for name in ("contended", "kernel", "arm64"))


def pytest_terminal_summary(terminalreporter):
    """A cell has the worst outcome of all modes. A test notes a refusal that was right as its `outcome`."""
    if not terminalreporter.config.getoption("--kernels"):
        return
    table = collections.defaultdict(dict)
    for outcome, word in (("passed", "yes"), ("skipped", "skipped"), ("failed", "FAILED"), ("error", "FAILED")):
        for report in terminalreporter.stats.get(outcome, []):
            if "matrix/" not in report.nodeid:
                continue
            test, _, where = report.nodeid.rstrip("]").rpartition("::test_")[2].partition("[")
            noted = dict(report.user_properties).get("outcome") if outcome == "passed" else None
            table[report.location[:2], test][max(filter(where.startswith, matrix.KERNELS), key=len)] = noted or word
    kernels = [kernel for kernel in matrix.KERNELS if any(kernel in row for row in table.values())]
    terminalreporter.write_line(f"| | {' | '.join(kernels)} |\n{'|---' * (len(kernels) + 1)}|")
    for (_, test), row in sorted(table.items()):
        terminalreporter.write_line(f"| {test.replace('_', ' ')} | {' | '.join(row.get(k, '') for k in kernels)} |")
