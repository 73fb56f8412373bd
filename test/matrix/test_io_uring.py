"""Each kind of io_uring operation, whose requests and tracepoints differ from kernel to kernel."""
from harness.rings import LINES, SCENES, assert_lines, ring_user


def test_io_uring_operations(kernel, record_property):
    if kernel.version < (6, 1):
        result = kernel.run(f"ktrace syscalls -o out {ring_user()} waits >/dev/null && cat out")
        assert result.stderr.count("uses io_uring") == 1 and "Linux 6.0" in result.stderr
        assert "io_uring_enter(" in result.stdout
        record_property("outcome", "refused")
        return
    result = kernel.run(f"""
        cd $(mktemp -d); ktrace syscalls -y -o out {ring_user()} {SCENES} >/dev/null && cat out""")
    assert (result.returncode, result.stderr) == (0, "")
    assert_lines(result.stdout, LINES)
