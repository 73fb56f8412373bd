"""What is shipped: the installed tree, the Debian package and the static file."""
import platform
import shutil

import pytest

from harness import BUILD, KTRACE, ROOT, records, run
from harness.debian import bootstrap, run_in, succeed
from harness.dumps import dump
from harness.guest import Guest

SUBCOMMANDS = ["exit", "bio", "stacks", "syscalls", "bt"]

# Each subcommand at work, for a root that has ktrace and busybox.
EXERCISE = """
ktrace exit --json -- busybox sh -c 'exit 3'
ktrace bio --json -- busybox dd if=/dev/vda of=/dev/null bs=4k count=1 iflag=direct
ktrace stacks --json submit_bio -- busybox dd if=/dev/vda of=/dev/null bs=4k count=1 iflag=direct
ktrace syscalls --json --output - --engine=bpf -e sync busybox sync
ktrace syscalls --json --output - --engine=ptrace -e sync busybox sync
ktrace bt --json 2
"""


def check_tree(prefix, zsh_folder):
    for name in SUBCOMMANDS:
        assert (prefix / f"bin/ktrace-{name}").resolve() == prefix / "bin/ktrace"
        assert list(prefix.glob(f"share/man/man1/ktrace-{name}.1*"))
    assert list(prefix.glob("share/doc/ktrace/guide.md*"))
    for completion in ("bash-completion/completions/ktrace-bt", f"zsh/{zsh_folder}/_ktrace",
                       "fish/vendor_completions.d/ktrace.fish"):
        assert (prefix / "share" / completion).is_file()
    assert sum(path.resolve().name == "ktrace" for path in (prefix / "bin").iterdir()) == 1 + len(SUBCOMMANDS)
    assert "Usage: ktrace-bt" in succeed(prefix / "bin/ktrace-bt", "--help")


def test_install(tmp_path):
    succeed("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path)
    check_tree(tmp_path / "usr/local", "site-functions")


@pytest.mark.slow
def test_install_from_a_clone_that_is_then_deleted(tmp_path):
    succeed("git", "clone", f"file://{ROOT}", tmp_path / "clone")
    succeed("meson", "setup", "build", f"--prefix={tmp_path}/prefix", "-Dtests=disabled", cwd=tmp_path / "clone")
    succeed("meson", "install", "-C", tmp_path / "clone/build")
    shutil.rmtree(tmp_path / "clone")
    check_tree(tmp_path / "prefix", "site-functions")


@pytest.fixture(scope="session")
def dist():
    succeed(ROOT / "dev", "package")
    return ROOT / "dist"


@pytest.fixture(scope="session")
def minimal_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("debian") / "root"
    bootstrap(platform.freedesktop_os_release()["VERSION_CODENAME"], root)
    yield root
    shutil.rmtree(root)


def in_fresh_root(minimal_root, root, prepare, script):
    succeed("cp", "-a", minimal_root, root)
    prepare()
    return run_in(root, script)


@pytest.mark.slow
def test_lintian_finds_no_error(dist):
    assert "E: " not in succeed("lintian", *dist.glob("*.deb"))


@pytest.mark.slow
def test_the_package_in_a_fresh_root(bpf, dist, minimal_root, tmp_path):
    root = tmp_path / "root"
    result = in_fresh_root(minimal_root, root, lambda: shutil.copy(*dist.glob("*.deb"), root / "ktrace.deb"), """
        apt-get install -y -qq --no-install-recommends /ktrace.deb >&2
        ktrace-exit --json -- sh -c 'exit 3'""")
    assert [row["code"] for row in records(result.stdout, "exit")] == [3], result.stderr
    check_tree(root / "usr", "vendor-completions")


@pytest.mark.slow
def test_the_first_command_of_the_readme_in_a_fresh_root(bpf, minimal_root, tmp_path):
    root = tmp_path / "root"
    command = next(line for line in (ROOT / "README.md").read_text().splitlines() if "./dev run" in line)
    result = in_fresh_root(minimal_root, root, lambda: succeed("git", "clone", f"file://{ROOT}", root / "ktrace"),
                           f"cd /ktrace; {command}")
    assert (result.returncode, result.stdout.split()[-2:]) == (3, ["code", "3"]), result.stderr[-3000:]


@pytest.fixture
def static_in(dist):
    """A guest that has its processor's static file as /out/ktrace-static."""
    def boot(kernel):
        guest = Guest(kernel)
        path = dist / ("ktrace-static-arm64" if guest.processor == "arm64" else "ktrace-static")
        assert path.stat().st_size < 8 << 20
        shutil.copy(path, guest.shared_folder() / "ktrace-static")
        return guest
    yield boot
    Guest.stop_running()


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["6.1", "6.12", "6.1-arm64"])
def test_the_static_file_in_an_empty_root(static_in, kernel):
    vm = static_in(kernel)
    text = vm.output(f"""
        mkdir -p root/{{bin,proc,sys,dev}}; cp /out/ktrace-static root/bin/ktrace; cp /bin/busybox root/bin/
        cat >root/exercise <<'END'{EXERCISE}END
        unshare --mount sh -c 'for name in proc sys dev; do mount --rbind /$name root/$name; done
            PATH=/bin /usr/sbin/chroot root busybox sh exercise' | cat""")
    assert [row["code"] for row in records(text, "exit")] == [3, 0, 0]  # syscalls reports an exit too
    assert [row["bytes"] for row in records(text, "bio")] == [4096]
    assert [stack["kernel"][0]["name"] for stack in records(text, "stack")] == ["submit_bio"]
    assert [call["name"] for call in records(text, "syscall")] == ["sync", "sync"]
    assert "kthreadd" in [frame["name"] for frame in records(text, "backtrace")[0]["frames"]]


@pytest.mark.slow
def test_either_static_file_reads_the_compressed_dumps_of_both_processors(dist, static_in):
    """The truth is the ELF dump of the same machine. That of arm64 is QEMU's: Debian's makedumpfile refuses ours."""
    x86, arm64 = dump("6.1-kdump"), dump("6.1-arm64")
    pairs = [(x86.converted(flag, "-d31"), x86.core) for flag in ("-c", "-l")]
    pairs.append((arm64.folder / "vmcore.flat", arm64.core))
    guest = static_in("6.1-arm64")
    for compressed, plain in pairs:
        truth = succeed(KTRACE, "bt", "--all", "--core", plain)
        assert succeed(dist / "ktrace-static", "bt", "--all", "--core", compressed) == truth
        assert guest.output(f"TMPDIR=/dev/shm /out/ktrace-static bt --all --core {compressed}") == truth


@pytest.mark.slow
def test_the_static_file_says_what_needs_a_shared_library(dist, tmp_path):
    result = run(dist / "ktrace-static", "stacks", "--debuginfod", "--list", "c:malloc",
                 env={"DEBUGINFOD_URLS": tmp_path.as_uri()})
    assert "malloc" in result.stdout and "cannot fetch debug files" in result.stderr
