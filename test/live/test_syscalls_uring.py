"""io_uring's operations. The truth is the CQEs that the program reaped, and fio's own counts."""
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import KTRACE, Tracer, ktrace, program, records, run, wait_for
from harness.rings import (LINES, NEWER_LINES, RARER_LINES, SCENES, assert_lines, lines_of, operations, reaped, results,
                           ring_user)


@pytest.fixture(autouse=True)
def needs_rings(bpf):
    result = run(ring_user())
    if result.returncode:
        pytest.skip(f"this kernel refuses io_uring: {result.stderr}")


def trace(folder, *words, scenes=SCENES, user=None):
    result = ktrace("syscalls", "--engine=bpf", "-o", "out", *words, user or ring_user(), *scenes.split(), cwd=folder)
    assert (result.returncode, result.stderr) == (0, "")
    return (folder / "out").read_text(), result.stdout


def test_each_operation_is_a_line_like_its_call(tmp_path):
    text, _ = trace(tmp_path, "-y")
    assert_lines(text, LINES)


@pytest.mark.parametrize("scene, lines, since", [("rarer", RARER_LINES, (6, 6)), ("newer", NEWER_LINES, (6, 16))])
def test_other_opcodes(tmp_path, scene, lines, since):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < since:
        pytest.skip("this kernel lacks some of these opcodes, or attributes on tmpfs")
    assert_lines(trace(tmp_path, scenes=scene)[0], lines)


def test_a_new_ring_gives_no_results_to_the_requests_of_a_closed_one(tmp_path):
    calls = operations(trace(tmp_path, "--json", scenes="abandoned")[0])
    assert len(calls) == 200 * 32
    assert {call["errno"] for call in calls if "status" not in call} == {"ECANCELED"}


@pytest.mark.parametrize("words, hints", [("-c", 1), ("-cw", 0)])
def test_a_summary_says_where_their_time_is(tmp_path, words, hints):
    result = ktrace("syscalls", "--engine=bpf", words, "-e", "timeout", ring_user(), "waits", cwd=tmp_path)
    assert result.stderr.count("Add -w") == hints
    assert (float(result.stderr.splitlines()[2].split()[1]) >= 0.06) == (not hints)


def test_a_libbpf_that_is_later_than_the_build(tmp_path):
    later = program("later_libbpf.c", "-shared", "-fPIC")
    result = ktrace("syscalls", "--engine=bpf", "-o", "out", "-E", "LD_PRELOAD", ring_user(), "files", cwd=tmp_path,
                    env={**os.environ, "LD_PRELOAD": later, "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert (result.returncode, result.stderr) == (0, "")
    assert len(lines_of((tmp_path / "out").read_text())) == len(reaped(result.stdout))


def test_records_and_the_timeline_have_every_cqe(tmp_path):
    text, printed = trace(tmp_path, "--json", "--timeline=timeline")
    calls = operations(text)
    assert results(calls) == reaped(printed)
    [timeout] = [call for call in calls if call["name"] == "timeout"]
    assert timeout["duration_ns"] >= 60_000_000 and timeout["nr"] is None
    assert timeout["io_uring"]["opcode"] == "IORING_OP_TIMEOUT" and timeout["comm"] == "ring_user"
    assert [call["duration_ns"] for call in calls if "IOSQE_CQE_SKIP_SUCCESS" in call["io_uring"]["sqe_flags"]] == \
        [None, None]
    slices = [event for event in json.loads((tmp_path / "timeline").read_text())["traceEvents"]
              if event["ph"] == "X" and "via" in event["args"]]
    assert len(slices) == len(calls)
    assert [round(event["dur"] * 1000) for event in slices if event["name"] == "timeout"] == [timeout["duration_ns"]]


@pytest.mark.parametrize("words, pattern", [
    ("-e trace=openat,timeout", r"^(openat|timeout)\("),
    ("-e trace=%net", r"^(socket|connect|accept4|sendto|recv\w+|shutdown)\("),
    ("-Z", "= -1"),
    ("-P {}/target", "target"),
    ("-P {}/data", r"\bdata\b"),
])
def test_filters(tmp_path, words, pattern):
    wanted = [line.partition("(")[0] for line in LINES if re.search(pattern, line)]
    shown = [line.partition("(")[0] for line in lines_of(trace(tmp_path, *words.format(tmp_path).split())[0])]
    assert sorted(shown) == sorted(wanted)


def test_min_shows_the_slow_and_the_hanging(tmp_path):
    out = tmp_path / "out"
    out.touch()
    with subprocess.Popen([KTRACE, "syscalls", "--json", "--min=50ms", "-o", out, ring_user(), "refused", "server"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tracer:
        wait_for(lambda: '"IORING_OP_READ"' in out.read_text(), "the read that hangs")
        tracer.communicate("x")
    calls = operations(out.read_text())
    assert "read" in [call["name"] for call in records(out.read_text(), "unfinished") if "via" in call]
    assert [call["args"]["buf"] for call in calls if call["name"] in ("read", "recvfrom")][:2] == ["x", "one"]
    assert all(call["duration_ns"] >= 50_000_000 for call in calls)


def test_failures(tmp_path):
    rows = records(trace(tmp_path, "--json", "--failures")[0], "failure")
    found = {(row["errno"], row["calls"][0], row["path"] or (row["address"] or "")[:9]) for row in rows}
    assert found >= {("ENOENT", "openat", "/nonexistent/ring.conf"), ("ENOENT", "openat", "/nonexistent/polled"),
                     ("ECONNREFUSED", "connect", "127.0.0.1")}
    assert "ETIME" not in {row["errno"] for row in rows}


def test_a_32_bit_program(tmp_path):
    text, _ = trace(tmp_path, "-y", scenes="files", user=program("ring_user.c", "-m32", "-O1"))
    assert_lines(text, LINES[:13])


def test_requests_that_were_in_flight_before_the_trace(tmp_path):
    with subprocess.Popen([ring_user(), "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert [server.stdout.readline(), server.stdout.readline()] == ["1 0\n", "ready\n"]
        with Tracer(tmp_path, "syscalls", "--engine=bpf", "--json", "-yo/dev/stdout", "-p", server.pid) as tracer:
            printed = server.communicate("x")[0]
            calls = operations(tracer.wait())
    assert results(calls) == reaped(printed)
    assert [(call["name"], call["args"]["fd"]["fd"], (call["args"]["fd"]["path"] or "")[:4]) for call in calls] == \
        [("read", 0, "pipe"), *[("recvfrom", 4, "sock")] * 3, ("close", 99, "")]


@pytest.mark.parametrize("option", ["--engine=ptrace", "--seccomp-bpf"])
def test_ptrace_says_once_that_it_cannot_see_them(tmp_path, option):
    result = ktrace("syscalls", option, "-f", "-e", "openat", "-o", "out", ring_user(), "files", cwd=tmp_path)
    assert re.fullmatch(r"ktrace: process \d+ uses io_uring.*--engine=bpf.*\n", result.stderr)


@pytest.mark.skipif(not shutil.which("fio"), reason="fio is not installed")
@pytest.mark.parametrize("words, options", [
    ("-c", "--iodepth=32"),
    ("-c --by file", "--iodepth=16 --fixedbufs --registerfiles --sqthread_poll"),
    ("-e pread64,pwrite64", "--iodepth=64 --force_async=3"),
])
def test_fio_counts_the_same(tmp_path, words, options):
    (tmp_path / "data").write_bytes(bytes(8 << 20))
    result = ktrace("syscalls", "--engine=bpf", "-f", "--json", "-o", "out", *words.split(), "fio", "--name=job",
                    "--ioengine=io_uring", "--rw=randrw", "--bs=4k", "--filename=data", "--size=8M", "--thread",
                    "--nonvectored=1", "--output-format=json", *options.split(), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    job, text = json.loads(result.stdout[result.stdout.index("{"):])["jobs"][0], (tmp_path / "out").read_text()
    rows = records(text, "summary")
    if words == "-c":
        assert [row["calls"] for row in rows if row["name"] == "pwrite64"] == [job["write"]["total_ios"]]
    elif rows:
        assert [row["bytes"] for row in rows if row["file"] == f"{tmp_path}/data"] == \
            [job["read"]["io_bytes"] + job["write"]["io_bytes"]]
    else:
        names = [call["name"] for call in operations(text)]
        assert (names.count("pread64"), names.count("pwrite64")) == \
            (job["read"]["total_ios"], job["write"]["total_ios"])
