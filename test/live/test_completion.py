"""Completion, by pressing Tab in the real shells."""
import os
import pty
import select
import subprocess

import pytest

from harness import BUILD, ktrace

# Each defines a key, Ctrl-T, that prints the line as it then stands.
SHELLS = {
    "bash": (["bash", "--norc", "-i"],
             """source <(ktrace completion bash); bind -x '"\\C-t": echo "<""<$READLINE_LINE>>"'"""),
    "zsh": (["zsh", "-f", "-i"],
            """autoload -U compinit; compinit -u -D; source <(ktrace completion zsh); """
            """show() { print -r "<""<$BUFFER>>" }; zle -N show; bindkey -e '^T' show"""),
    "fish": (["fish", "--no-config", "-i"],
             """ktrace completion fish | source; bind \\ct 'echo "<""<"(commandline)">>"'"""),
}


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, tmp_path_factory):
    argv, setup = SHELLS[request.param]
    home = tmp_path_factory.mktemp("home")
    (home / "only-file").touch()
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(["setsid", "--ctty", *argv], stdin=theirs, stdout=theirs, stderr=theirs, cwd=home,
                             env={"PATH": f"{BUILD}:/usr/bin:/bin", "TERM": "xterm", "HOME": str(home)})

    def press(keys):
        seen = b""
        os.write(ours, keys.encode())
        while b">>" not in seen.partition(b"<<")[2]:
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096)
        return seen.partition(b"<<")[2].partition(b">>")[0].decode().rstrip()

    press(setup + """; echo "<""<>"">"\r""")
    yield lambda line: press(f"\x15{line}\t\x14")
    shell.kill()
    shell.wait()
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("typed, completed", [
    ("ktrace sta", "ktrace stacks"),
    ("ktrace exit --ut", "ktrace exit --utc"),
    ("ktrace-exit --fai", "ktrace-exit --failed"),
    ("ktrace exit --output only", "ktrace exit --output only-file"),
    ("ktrace stacks --attach=fe", "ktrace stacks --attach=fentry"),
    ("ktrace stacks -K do_group_ex", "ktrace stacks -K do_group_exit"),
    ("ktrace stacks t:syscalls:sys_enter_getppi", "ktrace stacks t:syscalls:sys_enter_getppid"),
    ("ktrace stacks c:malloc_usa", "ktrace stacks c:malloc_usable_size"),
    ("ktrace exit -- sha256s", "ktrace exit -- sha256sum"),
])
def test_tab(complete, typed, completed):
    assert complete(typed) == completed


def test_pids(complete):
    assert complete(f"ktrace exit -p 1,{os.getpid()}").startswith(f"ktrace exit -p 1,{os.getpid()}")
    assert f"1,{os.getpid()}\t" in ktrace("__complete", "ktrace", "exit", "-p", "1,").stdout


def test_a_process_name_stays_text():
    with subprocess.Popen(["sh", "-c", r"printf 'a\n\033[2J$(id)' >/proc/$$/comm; echo; read x"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        lines = ktrace("__complete", "ktrace", "exit", "-p", child.pid).stdout.splitlines()
    assert f"{child.pid}\t" + r"a\n\x1b[2J$(id)" in lines
