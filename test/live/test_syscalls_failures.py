"""--failures: every real failure, with what it failed on, and none of a search's misses."""
import os
import re
import sys

import pytest

from harness import records
from harness.strace import ENGINES, mishaps, syscalls

each_engine = pytest.mark.parametrize("engine", ENGINES)


def failures(engine, *words, **options):
    """The program's output, and the records other than the loader's."""
    result = syscalls(engine, "--failures", "--json", "-qqq", *words, **options)
    return result.stdout, [row for row in records(result.stderr, "failure") if row["path"] != "/etc/ld.so.preload"]


@each_engine
def test_failures_name_the_missing_file_and_not_the_searches(engine, tmp_path):
    environment = {"PATH": "/missing/bin:/usr/bin", "LD_LIBRARY_PATH": "/missing/lib"}
    script = "cat app.conf; cat ./app.conf; echo > /dev/full"
    words = ["-f", "--failures", "-o", tmp_path / "report", "/bin/sh", "-c", script]
    syscalls(engine, "--json", *words, cwd=tmp_path, env=environment)
    found = [(failure["path"], failure["errno"], failure["count"], failure["calls"])
             for failure in records((tmp_path / "report").read_text(), "failure")
             if failure["path"] != "/etc/ld.so.preload"]
    assert found == [(f"{tmp_path}/app.conf", "ENOENT", 2, ["openat"]), ("/dev/full", "ENOSPC", 1, ["write"])]
    syscalls(engine, *words, cwd=tmp_path, env=environment)
    assert re.search(rf"^ +2 ENOENT +openat +{tmp_path}/app.conf$", (tmp_path / "report").read_text(), re.M)


@each_engine
def test_failures_take_another_suffix_for_a_search_only_in_code(engine, tmp_path):
    (tmp_path / "libz.a").touch()
    (tmp_path / "app.log").touch()
    script = "test -e libz.so; test -e app.conf; test -e libz.a; test -e app.log"
    report = syscalls(engine, "--failures", "sh", "-c", script, cwd=tmp_path).stderr
    assert "app.conf" in report and "libz" not in report


@each_engine
def test_long_list_of_failures_ends_with_the_last_names(engine):
    script = "/bin/true; test -e /no/conf; for n in $(seq 25); do test -e /no/$n/lib; done; test -e /no/locale/x.mo"
    report = syscalls(engine, "-f", "--failures", "/bin/sh", "-c", script, env={"PATH": "/usr/bin"}).stderr
    assert report.splitlines()[-1] == "Last to fail: lib (25 rows), conf."
    assert "/no/locale/x.mo" in report and "attached" not in report and "hint" not in report


@each_engine
def test_failures_without_f_say_that_children_are_missing(engine):
    assert "Add -f" in syscalls(engine, "--failures", "sh", "-c", "/bin/true; :").stderr
    assert "Add -f" not in syscalls(engine, "--failures", "sh", "-c", ":").stderr


@each_engine
def test_failures_without_a_path(engine):
    printed, rows = failures(engine, mishaps(), "pathless")
    blocking, later = printed.split()
    assert [(*row["calls"], row["errno"], row["path"], row["address"], row["fd"]) for row in rows] == [
        ("connect", "ECONNREFUSED", None, blocking, None), ("connect", "ECONNREFUSED", None, later, None),
        ("mmap", "ENOMEM", None, None, None), ("close", "EBADF", None, None, 99), ("write", "EPIPE", None, None, 50)]
    assert re.fullmatch(r"pipe:\[\d+\]", rows[-1]["fd_path"])
    result = syscalls(engine, "--failures", mishaps(), "pathless")
    assert re.search(rf"^ +1 ECONNREFUSED +connect +{result.stdout.split()[1]}$", result.stderr, re.M)
    assert re.search(r"^ +1 EBADF +close +fd 99$", result.stderr, re.M) and "Left out: 100 calls" in result.stderr


@each_engine
def test_a_message_fails_on_its_recipient(engine):
    script = "import sys; from socket import *; sys.stderr = sys.stdout; " \
        "socket(AF_UNIX, SOCK_DGRAM).sendmsg([b'x'], [], 0, '\\0ktrace-nobody')"
    _, rows = failures(engine, sys.executable, "-S", "-c", script)
    assert [(row["errno"], row["address"]) for row in rows if row["calls"] == ["sendmsg"]] == \
        [("ECONNREFUSED", "@ktrace-nobody")]


def blamed(engine, folder, *statements):
    """What each of these fails on."""
    script = "import ctypes; c = ctypes.CDLL(None); " + "; ".join(statements)
    _, rows = failures(engine, "-e", "/rename|^link|mount|sendfile|dup2", sys.executable, "-Sc", script, cwd=folder)
    return [(row["errno"], " ".join(row["pair"] or [row["path"] or str(row["fd"])]).replace(f"{folder}/", ""))
            for row in rows]


@each_engine
def test_of_two_files_only_the_one_at_fault_is_named_alone(engine, tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "full/sub").mkdir(parents=True)
    cases = {"c.rename(b'gone', b'b')": ("ENOENT", "gone"),
             "c.rename(b'a', b'no/b')": ("ENOENT", "a no/b"),
             "c.renameat2(-100, b'a', -100, b'c', 2)": ("ENOENT", "a c"),
             "c.rename(b'a', b'full')": ("EISDIR", "full"),
             "c.link(b'a', b'full/sub')": ("EEXIST", "full/sub"),
             "c.rename(b'', b'a')": ("ENOENT", "None"),
             "c.renameat(90, b'a', -100, b'b')": ("EBADF", "90"),
             "c.dup2(91, 1)": ("EBADF", "91"),
             "c.sendfile(c.open(b'a', 0), c.open(b'/dev/zero', 0), None, 1)": ("EBADF", "a /dev/zero")}
    retried = "c.link(b'a', b'late/a'); c.mkdir(b'late', 0o700); c.link(b'a', b'late/a')"
    assert blamed(engine, tmp_path, *cases, retried) == list(cases.values())


@each_engine
def test_the_source_of_a_mount_need_not_be_a_path(engine, tmp_path):
    cases = {"c.mount(b'tmpfs', b'no1', b'tmpfs', 0, None)": "no1",
             "c.mount(b'host:/x', b'no2', b'nfs', 0, None)": "host:/x no2",
             "c.mount(b'tmpfs', b'no3', None, 4096, None)": "tmpfs no3",
             "c.mount(b'/', b'no4', None, 32, None)": "no4"}
    assert blamed(engine, tmp_path, *cases) == [("ENOENT", name) for name in cases.values()]


@each_engine
def test_a_program_without_its_interpreter_is_not_found_by_being_there(engine, tmp_path):
    (tmp_path / "job").write_text("#!/no/interpreter\n")
    (tmp_path / "job").chmod(0o755)
    script = "exec 2>/dev/null; ./job; test -e job; ./late; cp /bin/true late; ./late"
    _, rows = failures(engine, "-f", "sh", "-c", script, cwd=tmp_path)
    assert [(row["path"], row["errno"]) for row in rows if "execve" in row["calls"]] == [(f"{tmp_path}/job", "ENOENT")]


@each_engine
def test_eagain_is_a_failure_where_it_is_a_refusal(engine, tmp_path):
    script = "exec 3<>fifo; dd iflag=nonblock <&3 2>&-; flock lock flock -n lock true"
    os.mkfifo(tmp_path / "fifo")
    _, rows = failures(engine, "-f", "sh", "-c", script, cwd=tmp_path)
    assert [(row["calls"], row["path"]) for row in rows if row["errno"] == "EAGAIN"] == \
        [(["flock"], f"{tmp_path}/lock")]


@pytest.mark.skipif(os.geteuid(), reason="chroot needs root")
@each_engine
def test_a_miss_in_a_chroot_is_not_found_outside_it(engine, tmp_path):
    _, rows = failures(engine, "-f", mishaps(), "jailed", tmp_path)
    assert [(row["path"], row["errno"]) for row in rows] == [(f"{tmp_path}/dev/null", "ENOENT")]


@pytest.mark.skipif(os.geteuid(), reason="mounting needs root")
@each_engine
def test_nor_is_a_miss_in_another_mount_namespace(engine, tmp_path):
    (tmp_path / "conf").touch()
    script = f"unshare -m sh -c 'mount -t tmpfs none {tmp_path}; test -e {tmp_path}/conf'; test -e {tmp_path}/conf"
    _, rows = failures(engine, "-f", "sh", "-c", script)
    assert [row["errno"] for row in rows if row["path"] == f"{tmp_path}/conf"] == ["ENOENT"]


@each_engine
def test_last_to_fail_in_a_parallel_build_is_what_failed_it(engine, tmp_path):
    """The job that succeeds misses its files after the other has failed."""
    (tmp_path / "Makefile").write_text(
        "all: bad good\n"
        "bad: ; @until test -e begun; do sleep 0.05; done; test -e /no/needed.h || { touch failed; exit 1; }\n"
        "good: ; @: >begun; until test -e failed; do sleep 0.05; done; sleep 0.2; "
        "for n in `seq 30`; do ! test -e /no/$$n; done\n")
    result = syscalls(engine, "-f", "--failures", "make", "-j4", cwd=tmp_path, env={"PATH": "/usr/bin"})
    assert result.returncode == 2 and "/no/30" in result.stderr
    assert re.search(r"^Last to fail: needed\.h\b", result.stderr, re.M)
