"""Samples of a stripped Go program reach its entry point from each of its stacks."""
from harness import records
from harness.go import Build, go_build, names


def test_samples_of_go(kernel, record_property):
    path = go_build(Build("1.19", "cgo stripped"))
    command = f"ktrace stacks --json -U --sample 499 -- {path} spin"
    if kernel.version < (6, 1):
        result = kernel.run(command)
        assert result.returncode == 1 and "Linux 6.1" in result.stderr
        record_property("outcome", "refused")
        return
    stacks = records(kernel.output(command), "stack")
    ours = [stack for stack in stacks if "main.spin" in names(stack["user"])]
    assert {(stack["truncated"], *names(stack["user"])[-3:]) for stack in ours} == \
        {(None, "main.main", "runtime.main", "runtime.goexit")}
    assert {"runtime.systemstack", "runtime.cgocallback"} <= {name for stack in ours for name in names(stack["user"])}
