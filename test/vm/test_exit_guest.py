from harness import records


def test_arguments(vm):
    result = vm.run("ktrace exit --json -- sh -c 'exit 3' x")
    assert result.returncode == 3, result.stderr
    assert [row["argv"] for row in records(result.stdout, "exit")] == [["sh", "-c", "exit 3", "x"]]
