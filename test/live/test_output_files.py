"""Output files: who may read them, what they may replace, and what happens when they fill."""
import os
import shutil
import stat

import pytest

from harness import KTRACE, ktrace, run
from harness.strace import ENGINES

pytestmark = pytest.mark.usefixtures("bpf")

STRANGER, ASKER = 4242, 4343
# Each writes the file "out".
WRITERS = [["syscalls", "-o", "out", "true"], ["exit", "-o", "out", "--", "true"],
           ["stacks", "-o", "out", "--sample", "99", "--", "true"], ["bt", "-o", "out", os.getpid()]]
PLAIN = ["syscalls", "--engine=ptrace"]


@pytest.mark.parametrize("words", WRITERS, ids=lambda words: words[0])
def test_a_new_file_is_private_and_belongs_to_the_user_of_sudo(words, tmp_path):
    sudo = {**os.environ, "SUDO_UID": str(ASKER), "SUDO_GID": str(ASKER + 1)}
    assert ktrace(*words, cwd=tmp_path, env=sudo, umask=0).returncode == 0
    made = (tmp_path / "out").stat()
    assert (stat.S_IMODE(made.st_mode), made.st_uid, made.st_gid) == (0o600, ASKER, ASKER + 1)


def test_each_tasks_file_is_private(tmp_path):
    ktrace(*PLAIN, "-ff", "-o", "out", "sh", "-c", "/bin/true; :", cwd=tmp_path, umask=0)
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o600] * 2


def test_a_file_that_exists_keeps_its_mode_and_owner(tmp_path):
    (out := tmp_path / "out").write_text("old\n" * 9999)
    out.chmod(0o640)
    ktrace(*PLAIN, "-e", "none", "-o", out, "true", env={**os.environ, "SUDO_UID": str(ASKER)})
    assert (out.read_text(), stat.S_IMODE(out.stat().st_mode), out.stat().st_uid) == \
        ("+++ exited with 0 +++\n", 0o640, 0)


@pytest.mark.parametrize("trap", ["link", "dangling", "folder-link", "chain", "hard-link", "file", "fifo"])
def test_root_writes_through_nothing_that_another_user_planted(trap, tmp_path):
    shared, private = tmp_path / "shared", tmp_path / "private"
    shared.mkdir()
    shared.chmod(0o777)
    private.mkdir()
    (private / "out").write_text("precious")
    out = planted = shared / "out"
    if trap == "hard-link":
        out.hardlink_to(private / "out")
    elif trap == "file":
        out.write_text("precious")
    elif trap == "fifo":
        os.mkfifo(out)
    elif trap == "folder-link":
        (planted := shared / "logs").symlink_to(private)
        out = planted / "out"
    else:
        planted.symlink_to(private / ("new" if trap == "dangling" else "out"))
    if trap == "chain":
        (out := tmp_path / "ours").symlink_to(planted)
    if trap != "hard-link":
        os.lchown(planted, STRANGER, STRANGER)
    result = ktrace(*PLAIN, "-o", out, "echo", "ran")
    assert (result.returncode, result.stdout) == (1, "") and "another user" in result.stderr
    assert [path.read_text() for path in private.iterdir()] == ["precious"]
    assert trap != "file" or out.read_text() == "precious"


@pytest.mark.parametrize("owner", [0, ASKER])
def test_a_link_of_root_or_of_the_user_of_sudo_is_followed(owner, tmp_path):
    (tmp_path / "out").symlink_to("real")
    os.lchown(tmp_path / "out", owner, owner)
    ktrace(*PLAIN, "-o", tmp_path / "out", "true", env={**os.environ, "SUDO_UID": str(ASKER)})
    assert (tmp_path / "real").read_text().endswith("+++ exited with 0 +++\n")


@pytest.mark.parametrize("out", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "-"])
def test_our_own_descriptors_can_be_named(out):
    assert ktrace(*PLAIN, "-e", "none", "-o", out, "true").stdout == "+++ exited with 0 +++\n"


@pytest.mark.parametrize("words", [
    "syscalls -o prog ./prog", "syscalls -A -o ./prog prog", "exit -o link -- ./prog", "syscalls -o ./prog true",
    "syscalls -o script sh script", "syscalls -o data cat data", "stacks -o prog c:malloc -- ./prog"])
def test_the_output_may_not_be_the_program_or_its_input(words, tmp_path):
    shutil.copy("/bin/true", tmp_path / "prog")
    (tmp_path / "link").symlink_to("prog")
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "data").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = ktrace(*words.split(), cwd=tmp_path, env={"PATH": f"{tmp_path}:/usr/bin"})
    assert result.returncode == 2 and "would overwrite" in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("words", [
    "exit -p 4194303", "exit --cgroup /missing", "exit -- missing", "bio -p 4194303", "bio -d missing -- true",
    "stacks missing:malloc -- true", "stacks --json t:no:such -- true", "syscalls ./missing",
    "syscalls --engine=bpf -p 4194303", "syscalls --engine=ptrace -p 4194303", "bt 4194303", "bt --core /missing",
    "bt --text /", "bt --text /missing"])
def test_a_run_that_is_refused_leaves_the_file_as_it_was(words, tmp_path):
    command, *rest = words.split()
    (tmp_path / "old").write_text("precious")
    for name in "old", "new":
        assert ktrace(command, "-o", name, *rest, cwd=tmp_path).returncode
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "precious"}


def test_so_does_one_whose_probes_cannot_be_loaded(tmp_path):
    (out := tmp_path / "out").write_text("precious")
    assert run("prlimit", "--nofile=16", KTRACE, "exit", "-o", out, "--", "true").returncode == 1
    assert out.read_text() == "precious"


@pytest.mark.parametrize("words", [*(f"syscalls --engine={engine} {follow}" for engine in ENGINES
                                     for follow in ("-f", "-ff")), "exit -l"])
def test_a_full_disk_is_reported_once_and_the_run_ends_with_the_program(words, tmp_path):
    job = "for i in $(seq 150); do /bin/true; done; sleep 0.5; echo done"
    script = f"mount -t tmpfs -o size=4k none . && cd $PWD && {KTRACE} {words} -o out -- sh -c '{job}'; echo $?"
    result = run("unshare", "-m", "sh", "-c", script, cwd=tmp_path)
    assert result.stdout == "done\n1\n"
    [message] = result.stderr.splitlines()
    assert "No space left on device" in message


@pytest.mark.parametrize("engine", ENGINES)
def test_a_program_is_not_run_if_its_own_file_cannot_be_made(engine, tmp_path):
    result = ktrace("syscalls", f"--engine={engine}", "-ff", "-o", tmp_path / "none/out", "echo", "ran")
    assert (result.returncode, result.stdout) == (1, "") and "cannot write to" in result.stderr
