"""User stacks hold none of the traced programs' files or mounts, and keep their names all the same."""
import collections
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import KTRACE, program, run

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a mount namespace")
TRACERS = {
    "stacks": "stacks -f -U t:syscalls:sys_enter_getppid --output out --",
    "bpf": "syscalls --engine=bpf -f -k -e getppid -o out",
    "ptrace": "syscalls --engine=ptrace -f -k -e getppid -o out",
}


@pytest.fixture(params=TRACERS)
def job(request, bpf, tmp_path):
    """Runs a script beside a small file system, m. Gives its output, and how many stacks each name is in."""
    def traced(script):
        (tmp_path / "m").mkdir()
        (tmp_path / "job").write_text(script)
        result = run("unshare", "-m", "sh", "-c",
                     f"mount -t tmpfs -o size=12m none m && exec {KTRACE} {TRACERS[request.param]} sh -e job",
                     cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        names = collections.Counter()
        for line in (tmp_path / "out").read_text().splitlines():
            for name in re.findall(r"\bvisited\w*", line):
                names[name] += int(line.split()[-1]) if request.param == "stacks" else 1
        return result.stdout, names
    return traced


def test_deleted_programs_free_their_space_and_their_mount(job, tmp_path):
    (tmp_path / "big").write_bytes(Path(program("brief.c", "-O1")).read_bytes() + b"x" * 5_000_000)
    _, names = job("for i in 1 2 3 4 5; do install big m/t; m/t 150; rm m/t; done; umount m")
    assert names == {"visited": 5}


def test_a_root_directory_and_a_debug_file_are_not_held(job, tmp_path):
    path = shutil.copy(program("brief.c", "-O1", "-static"), tmp_path / "t")
    for step in ["--only-keep-debug", path, f"{path}.debug"], ["-S", f"--add-gnu-debuglink={path}.debug", path]:
        assert run("objcopy", *step).returncode == 0
    assert job("cp t t.debug m; rm t t.debug; chroot m /t 150; umount m")[1] == {"visited": 1}


def test_a_program_that_is_overwritten_gets_its_new_names(job):
    """The two have one size and one inode."""
    one, two = (program("brief.c", "-O1", f"-DNAME=visited_{which}") for which in ("one", "two"))
    _, names = job(f"for p in {one} {two} {one}; do cp $p m/t; m/t 150; done")
    assert names == {"visited_one": 2, "visited_two": 1}


def test_descriptors_do_not_grow_with_the_programs_that_have_run(job):
    output, names = job(f"""
        ls /proc/$PPID/fd | wc -l
        for i in $(seq 150); do cp {program("brief.c", "-O1")} m/$i; m/$i; done
        for i in $(seq 20); do sleep 0.1; done
        ls /proc/$PPID/fd | wc -l""")
    before, after = map(int, output.split())
    assert after - before < 50
    assert names == {"visited": 150}
