"""User probes leave the traced program, other processes and the machine as they were."""
import pytest

from harness import program
from harness.guest import Guest


@pytest.mark.parametrize("kernel", ["6.18", pytest.param("7.2", marks=pytest.mark.slow),
                                    pytest.param("7.3", marks=pytest.mark.slow)])
def test_a_long_nop_is_not_turned_into_a_call(kernel):
    """The program checks its red zone and a forked child, and the status is its own."""
    nops = program("nops.c", "-O1")
    output = Guest(kernel).output(f"""
        ktrace stacks -f -r 'u:{nops}:five|joined' -- {nops} && ktrace stacks -f '{nops}:starts_*' -- {nops}""")
    assert [line.partition(";main;")[2] for line in output.splitlines()] == [
        f"check;{name} 100" for name in ("in_five", "in_joined", "starts_five", "starts_jump", "starts_lea",
                                         "starts_loop", "starts_ten")]
