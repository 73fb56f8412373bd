"""How a trace ends, whatever its reader does, and what becomes of the traced program."""
import pytest

from harness import ktrace

pytestmark = pytest.mark.usefixtures("bpf")


@pytest.mark.parametrize("options", ["--engine=bpf", "--engine=ptrace", "-c"])
def test_the_launched_process_is_reaped_when_it_ends(options):
    script = "for i in $(seq 500); do kill -0 $$ || exec echo gone; sleep 0.02; done & exit 7"
    result = ktrace("syscalls", "-f", options, "-o", "/dev/null", "sh", "-c", script)
    assert (result.returncode, result.stdout) == (7, "gone\n")
