"""`ktrace bio` on this machine's kernel, scoped to programs of our own, and its command line."""
import os
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, ktrace, records

MIB = 1 << 20


@pytest.fixture
def file(bpf):
    """A path on a disk."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        device = os.stat(folder).st_dev
        if not Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").exists():
            pytest.skip("the build folder is not directly on a block device")
        yield f"{folder}/data"


def test_buffered_and_direct(file):
    result = ktrace("bio", "--json", "--summary", "--", "sh", "-c",
                    'dd if=/dev/zero of="$0" bs=1M count=2 conv=fsync; dd if="$0" of=/dev/null bs=1M iflag=direct',
                    file)
    assert result.returncode == 0, result.stderr
    rows = [row for row in records(result.stdout, "bio") if row["file"] == file]
    assert {(row["comm"], row["op"], row["kind"]) for row in rows} == \
        {("dd", "write", "writeback"), ("dd", "read", "data")}
    assert [(row["read_bytes"], row["write_bytes"]) for row in records(result.stdout, "summary_file")
            if row["file"] == file] == [(2 * MIB, 2 * MIB)]


def test_summary_only(file):
    result = ktrace("bio", "--summary-only", "--top", 1, "--label", "x", "--", "dd", "if=/dev/zero", f"of={file}",
                    "bs=1M", "count=8", "oflag=direct")
    lines = result.stdout.splitlines()
    assert lines[0].startswith("Tracing") and "LAT(ms)" not in result.stdout
    assert [line.split()[2:] for line in lines if file in line] == [[str(8 * MIB), "0", str(8 * MIB), file]]


def test_hint_at_writes_that_are_still_in_the_cache(file):
    result = ktrace("bio", "-l", "--", "sh", "-c", 'echo text >"$0"', file)
    assert (file in result.stdout) != ("Run sync before the trace ends" in result.stderr)


def test_status_is_the_programs(bpf):
    assert ktrace("bio", "--", "sh", "-c", "exit 3").returncode == 3


def test_doctor(bpf):
    assert "  yes  block tracepoints" in ktrace("doctor").stdout


@pytest.mark.parametrize("args, message", [
    (["-d", "nosuch"], "there is no disk 'nosuch'"), (["-d", "/dev/null"], "there is no disk"), (["-d", ""], "no disk"),
    (["-m", "fast"], "--min takes milliseconds"), (["--stuck", "0"], "--stuck takes a positive"),
    (["--top", "0"], "--top takes a count"), (["5x"], "DURATION takes"), (["1", "2"], "second duration"),
    (["dd"], "put -- before it")])
def test_wrong_usage(args, message):
    result = ktrace("bio", *args, "--", "true")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
