"""Samples of a stripped Go program reach its entry point from each of its stacks."""
from harness import records
from harness.go import Build, go_build, names


def test_samples_of_go(kernel):
    path = go_build(Build("1.19", "cgo stripped"))
    stacks = records(kernel.output(f"ktrace stacks --json -U --sample 499 -- {path} spin 2>/dev/null"), "stack")
    ours = [stack for stack in stacks if "main.spin" in names(stack["user"])]
    assert {(stack["truncated"], *names(stack["user"])[-3:]) for stack in ours} == \
        {(None, "main.main", "runtime.main", "runtime.goexit")}
    assert {"runtime.systemstack", "runtime.cgocallback"} <= {name for stack in ours for name in names(stack["user"])}
