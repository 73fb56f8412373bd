"""The merged outputs of docs/json.md, with the disk among them."""
import pytest

from harness.merged import ROUNDS, steps_in_json, steps_in_text

JOB = "".join(f"cd /{n}; sleep 0.002; dd if=/dev/vda of=/dev/null skip={n} count=1 iflag=direct; sleep 0.002; "
              f"(exit {n}); sleep 0.002; " for n in ROUNDS)


@pytest.mark.slow
@pytest.mark.parametrize("rows, calls, steps", [("-t", "-tt --whole-lines", steps_in_text),
                                                ("--json", "--json", steps_in_json)], ids=["text", "json"])
def test_three_tracers(vm, rows, calls, steps):
    text = vm.output(f"""
        export TZ=XXX-5:30
        ktrace exit {rows} -x --label exit --output exit.log &
        ktrace bio {rows} -d vda --label bio --output bio.log &
        until [ -s exit.log ] && [ -s bio.log ]; do kill -0 %1 %2 || exit; sleep 0.1; done
        ktrace syscalls {calls} -f -qq -e chdir --signal=none --label calls --output calls.log -- sh -c '{JOB}'
        kill %1 %2; wait
        cat exit.log bio.log calls.log""")
    assert steps(text) == [(label, n) for n in ROUNDS for label in ("calls", "bio", "exit")], text
