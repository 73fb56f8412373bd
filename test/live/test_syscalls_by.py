"""-c --by. The truth is what the program did, and the counts of the installed strace."""
import json
import re
import sys

import pytest

from harness import ROOT, records, run
from harness.strace import ENGINES, syscalls

each_engine = pytest.mark.parametrize("engine", ENGINES)


def summary(engine, folder, *words):
    result = syscalls(engine, "-c", "--json", "-o", folder / "report", *words, cwd=folder)
    assert result.returncode == 0, result.stderr
    return result.stdout, records((folder / "report").read_text(), "summary")


@each_engine
def test_files_pipes_and_peers(engine, tmp_path):
    printed, rows = summary(engine, tmp_path, "-f", "--by=file", sys.executable, "-S",
                            ROOT / "test/programs/traffic.py")
    truth = json.loads(printed)
    tcp = f"127.0.0.1:{truth['tcp'][1]}"
    by_file = {row["file"]: row for row in rows if not row["to_file"]}
    assert by_file[f"{tmp_path}/data"]["bytes"] == 1234
    assert [(row["file"], row["to_file"], row["calls"], row["bytes"]) for row in rows if row["to_file"]] == \
        [(f"{tmp_path}/data", f"{tmp_path}/copy", 2, 111)]
    assert by_file[f"{tmp_path}/link"]["calls"] == 1  # it was made; the open counts for what it leads to
    assert (by_file[f"{tmp_path}/missing"]["calls"], by_file[f"{tmp_path}/missing"]["errors"]) == (3, 3)
    assert by_file[truth["pipe"]]["bytes"] == 14 and by_file[truth["pipe"]]["total_ns"] > 100_000_000
    assert {name: row["bytes"] for name, row in by_file.items() if re.match("TCP|UDP|UNIX", name or "")
            and row["bytes"]} == {f"TCP:[*->{tcp}]": 50, f"TCP:[{tcp}->127.0.0.1:*]": 1550,
                                  f"UNIX-STREAM:[*->{tmp_path}/socket]": 50, "UNIX-STREAM:[socket]": 1550,
                                  f"UDP:[*->127.0.0.1:{truth['udp']}]": 200}
    assert [row["total_ns"] for row in rows] == sorted((row["total_ns"] for row in rows), reverse=True)


@each_engine
@pytest.mark.parametrize("by", ["file", "process"])
def test_totals_are_straces(engine, by, tmp_path):
    job = ["dd", "if=/dev/zero", "of=/dev/null", "bs=100", "count=7", "status=none"]
    calls, errors = run("strace", "-c", "-U", "calls,errors", *job).stderr.split()[-3:-1]
    rows = summary(engine, tmp_path, "--by", by, *job)[1]
    assert (sum(row["calls"] for row in rows), sum(row["errors"] for row in rows)) == (int(calls), int(errors))


@each_engine
def test_processes(engine, tmp_path):
    script = "head -c 5000 /dev/zero >/dev/null & echo $!; wait"
    printed, rows = summary(engine, tmp_path, "-f", "--by=process", "-S", "bytes", "-e", "write", "sh", "-c", script)
    assert [(row["comm"], row["bytes"]) for row in rows] == [("head", 5000), ("sh", len(printed))]
    assert rows[0]["pid"] == int(printed)


@each_engine
def test_table_keeps_a_name_on_its_line(engine, tmp_path):
    table = syscalls(engine, "-c", "--by=file", "-U", "calls,bytes", "-e", "write", "sh", "-c", "echo hi >'a\nb'",
                     cwd=tmp_path).stderr
    assert [line.split() for line in table.splitlines()[::2]] == \
        [["calls", "bytes", "file"], ["1", "3", f"{tmp_path}/a\\nb"], ["1", "3", "total"]]


def test_many_files_keep_the_totals_and_the_large_rows(tmp_path):
    script = "echo hello >large; i=0; while [ $i -lt 40000 ]; do test -e no$i; i=$((i + 1)); done"
    rows = summary("bpf", tmp_path, "--by=file", "sh", "-c", script)[1]
    by_file = {row["file"]: row for row in rows}
    plain = summary("bpf", tmp_path, "sh", "-c", script)[1]
    assert len(rows) <= 32769 and by_file["[others]"]["errors"] and by_file[f"{tmp_path}/large"]["bytes"] == 6
    assert sum(row["calls"] for row in rows) == sum(row["calls"] for row in plain)


@pytest.mark.parametrize("words, remedy", [("--by=file", "Add -c"), ("-c -S bytes", "Add --by"),
                                           ("-c --by=fil", "file")])
def test_refusals(words, remedy):
    result = syscalls("auto", *words.split(), "true")
    assert result.returncode and remedy in result.stderr
