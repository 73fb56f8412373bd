"""The linters and mypy. The two builds hold gcc and clang to no warnings."""
import concurrent.futures
import json
import os
import re
from pathlib import Path

import pytest

from harness import ARM64_BUILD, BUILD, ROOT, run
from harness.java import JNI


def tracked(*patterns):
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns, cwd=ROOT)
    assert listed.returncode == 0, listed.stderr
    return [name for name in listed.stdout.splitlines() if (ROOT / name).is_file()]


def check(*argv, cwd=ROOT):
    result = run(*argv, cwd=cwd, timeout=900)
    return "" if result.returncode == 0 else result.stdout + result.stderr


def check_each(commands):
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        complaints = "".join(pool.map(lambda argv: check(*argv, cwd=BUILD), commands))
    if complaints:
        pytest.fail(complaints, pytrace=False)


def compiled(build):
    return [entry["file"] for entry in json.loads((build / "compile_commands.json").read_text())]


def test_clang_format():
    assert check("clang-format", "--dry-run", "--Werror", *tracked("*.c", "*.h", "*.cc")) == ""


def test_clang_tidy():
    bpf = ["-target", "bpf", "-DARCH=x86_64", "-D__TARGET_ARCH_x86", "-O2", "-g", f"-I{ROOT}", "-idirafter",
           "/usr/include/x86_64-linux-gnu", "-w"]
    sysroot = run(ROOT / "test/tools/fetch-sysroot").stdout.strip()
    target = ["--target=aarch64-linux-gnu", f"--sysroot={sysroot}"]
    arm64 = [f"--extra-arg={flag}" for flag in target]
    bpf_arm64 = ["-target", "bpf", "-DARCH=arm64", "-D__TARGET_ARCH_arm64", "-O2", "-g", f"-I{ROOT}", "-w",
                 f"--sysroot={sysroot}", "-idirafter", f"{sysroot}/usr/include/aarch64-linux-gnu"]
    foreign = {"arm32": ["--target=armv7a-linux-gnueabihf"],
               **dict.fromkeys(("arm64_calls", "arm64_entries", "frames_start"), target)}
    check_each([["clang-tidy", "--quiet", "-p", BUILD, name] for name in compiled(BUILD)] +
               [["clang-tidy", "--quiet", "-p", ARM64_BUILD, *arm64, name]
                for name in set(compiled(ARM64_BUILD)) - set(compiled(BUILD))] +
               [["clang-tidy", "--quiet", ROOT / name, "--", *bpf_arm64]  # these include all its headers
                for name in ("bpf/stacks/stacks_user.bpf.c", "bpf/syscalls/syscalls_stacks.bpf.c")] +
               [["clang-tidy", "--quiet", ROOT / name, "--", *bpf] for name in tracked("bpf/*.c")] +
               [["clang-tidy", "--quiet", ROOT / name, "--", "-w", *foreign.get(Path(name).stem, JNI)]
                for name in tracked("test/programs/*.c")] +
               [["clang-tidy", "--quiet", ROOT / name, "--", "-w", "-D_GNU_SOURCE", "-DARCH=x86_64", f"-I{ROOT}"]
                for name in tracked("test/fuzz/*.c")])


def scripts(interpreter):
    return [name for name in tracked()
            if re.match(rb"#!.*\b(%s)\b" % interpreter, (ROOT / name).read_bytes().split(b"\n")[0])]


def test_shellcheck():
    assert check("shellcheck", *scripts(b"sh|bash"), *tracked("*.bash", "*.sh")) == ""


def test_flake8():
    assert check("flake8", *{*tracked("*.py"), *scripts(b"python3")}) == ""


def test_mypy():
    tools = [name for name in {*tracked("*.py"), *scripts(b"python3")}
             if not re.search(r"(^|/)(test_[^/]*|conftest)\.py$", name)]
    assert check("env", "MYPYPATH=test", "mypy", "--scripts-are-modules", "--explicit-package-bases",
                 f"--cache-dir={BUILD}/mypy", *tools) == ""
