"""At each limit in the manual: what is just within works, and what is past it is refused, marked or counted.

Tests of a feature that already reach its limit are not repeated: the depth of user stacks, the size of a pattern, of
a line of text, of an ELF section and of a perf map, the BPF engine's capture, and bio's tables.
"""
import os
import re
import shlex
import struct
import sys

import pytest

from harness import KTRACE, ktrace, program, records, run
from harness.stacks import run_stacks
from harness.strace import ENGINES, syscalls


def excess():
    return program("excess.c", "-O0")


@pytest.mark.parametrize("words, within, beyond, named", [
    ("exit --buffer-size={}", "4K", "4095", "from 4K to 1G"),
    ("exit --buffer-size={}", "1G", "1025M", "from 4K to 1G"),
    ("bio --top={}", 1000000, 1000001, "from 1 to 1000000"),
    ("stacks --sample={}", 100000, 100001, "from 1 to 100000"),
    ("syscalls -a {}", 4096, 4097, "up to 4096"),
    ("syscalls --trace='/a{{{}}}|read'", 255, 257, "multiply past 256"),
    ("syscalls --inject=read:error={}", 4095, 4096, "from 1 to 4095"),
    ("syscalls --inject=read:signal={}", 64, 65, "from 1 to 64"),
    ("syscalls --inject=read:error=EIO:when={}", 2**32 - 1, 2**32, "when="),
    ("syscalls --inject=read:poke_exit=@arg2={}", "00" * 1024, "00" * 1025, "up to 1024 bytes"),
], ids=lambda value: str(value)[:32])
def test_the_range_of_an_option(words, within, beyond, named):
    assert ktrace(*shlex.split(words.format(within)), "--help").returncode == 0
    result = ktrace(*shlex.split(words.format(beyond)), "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (2, "") and named in result.stderr


@pytest.mark.parametrize("size, cut", [(16384, False), (16385, True)])
def test_the_arguments_of_an_exit(bpf, size, cut):
    word = "x" * (size - len("true\0\0"))
    (row,) = records(ktrace("exit", "--json", "--", "true", word).stdout, "exit")
    assert row["argv_truncated"] == cut and row["argv"] == ["true", word[:16384 - len("true\0")]]


@pytest.mark.slow
@pytest.mark.parametrize("others, known", [(100, True), (1200, False)])
def test_the_senders_of_signals(bpf, others, known):
    """Each other process is sent every real-time signal, which makes about 30 notes."""
    result = ktrace("exit", "--json", "-x", "--", sys.executable, "-c", f"""if True:
        import os, signal
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        signals = range(signal.SIGRTMIN, signal.SIGRTMAX + 1)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, *signals])
        os.kill(os.getpid(), signal.SIGTERM)
        for _ in range({others}):
            if not os.fork():
                for number in signals:
                    os.kill(os.getpid(), number)
                os._exit(0)
            os.wait()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])""")
    (row,) = records(result.stdout, "exit")
    assert row["signal"] == "SIGTERM" and (row["sender"] or {}).get("pid") == (row["pid"] if known else None)


def assembled(folder, names):
    """A program whose main calls a function of each name, and each of those calls `target`."""
    source = ".text\n" + "".join(
        f".globl {name}\n.type {name},@function\n{name}: .cfi_startproc\n{body}xor %eax,%eax\nret\n.cfi_endproc\n"
        f".size {name},.-{name}\n"
        for name, body in [("target", ""), ("main", "".join(f"call {name}\n" for name in names)),
                           *((name, "call target\n") for name in names)])
    built = run("gcc", "-xassembler", "-", "-Wa,--noexecstack", "-o", folder / "program", input=source)
    assert built.returncode == 0, built.stderr
    return folder / "program"


def test_the_number_of_probes(bpf, tmp_path):
    path = assembled(tmp_path, [f"fn_{i}" for i in range(2048)] + ["fnx"])
    result = ktrace("stacks", f"{path}:fn*", "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (2, "")
    assert "matches 2049 probes, and the limit is 2048" in result.stderr
    assert len(ktrace("stacks", "--list", f"{path}:fn*").stdout.splitlines()) == 2049


@pytest.mark.slow
def test_the_most_probes_all_count(bpf, tmp_path):
    path = assembled(tmp_path, names := [f"fn_{i}" for i in range(2048)])
    stacks = records(run_stacks(f"{path}:fn*", "--", path), "stack")
    assert sorted((stack["user"][0]["name"], stack["count"]) for stack in stacks) == sorted((n, 1) for n in names)


def test_the_length_of_a_name(bpf, tmp_path):
    path = assembled(tmp_path, ["a" * 16383, "b" * 16384])
    stacks = records(run_stacks(f"{path}:target", "--", path), "stack")
    assert {stack["user"][1]["name"] for stack in stacks} == {"a" * 16383, None}


@pytest.mark.parametrize("depth, outermost", [(32, "in32"), (33, None), (40, None)])
def test_the_inlined_calls_at_an_address(bpf, tmp_path, depth, outermost):
    source = "void in0(void) {}\n" + "".join(
        f"static inline __attribute__((always_inline)) void in{i + 1}(void) {{ in{i}(); }}\n" for i in range(depth))
    run("gcc", "-g", "-xc", "-", "-o", tmp_path / "a", input=f"{source}int main(void) {{ in{depth}(); }}")
    (stack,) = records(run_stacks("--lines", f"{tmp_path}/a:in0", "--", tmp_path / "a"), "stack")
    assert [frame["name"] for frame in stack["user"][:34]] == [*(f"in{i}" for i in range(32)), outermost, "main"]


@pytest.mark.parametrize("count, truncated", [(3000, None), (40000, "stack too large to copy")])
def test_the_copy_of_a_new_stack(bpf, count, truncated):
    (stack,) = records(run_stacks(f"{excess()}:target", "--", excess(), "pointers", count), "stack")
    assert [frame["name"] for frame in stack["user"][:2]] == ["target", "pointers"]
    assert stack["truncated"] == truncated


@pytest.mark.slow
def test_the_distinct_stacks_of_an_interval(bpf, tmp_path):
    total = (1 << 20) + 1000
    result = ktrace("stacks", "-fs", "--buffer-size=256M", "--output", tmp_path / "out", f"{excess()}:target", "--",
                    excess(), "stacks", total, timeout=600)
    with (tmp_path / "out").open() as lines:
        counts = [int(line.rsplit(" ", 1)[1]) for line in lines]
    (tmp_path / "out").unlink()
    lost = re.search(rf"(\d+) of {total} events were lost", result.stderr)
    assert len(counts) <= 1 << 20 and lost and sum(counts) + int(lost[1]) == total, result.stderr
    assert "past the limit of 1048576" in result.stderr


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("option, size, shown", [([], 32, 32), ([], 33, 32), (["-s", "all"], 100000, 100000)])
def test_the_length_of_a_string(engine, option, size, shown):
    text = syscalls(engine, *option, "-e", "write", "dd", "if=/dev/zero", "of=/dev/null", f"bs={size}", "count=1",
                    "status=none").stderr
    assert text.startswith('write(1, "' + "\\0" * shown + ('"' if shown == size else '"...') + f", {size})")


@pytest.mark.slow
@pytest.mark.parametrize("size, mark", [((1 << 30) - 1, ""), (1 << 30, "...")])
def test_the_longest_string(tmp_path, size, mark):
    syscalls("ptrace", "-s", "all", "-e", "write", "-o", tmp_path / "out", sys.executable, "-c",
             f"import os; os.write(os.open('/dev/null', os.O_WRONLY), b'x' * {size})")
    text = (tmp_path / "out").read_bytes()
    (tmp_path / "out").unlink()
    shown, tail = text.rindex(b'"') - text.index(b'"') - 1, text[-100:].decode()
    assert shown == (1 << 30) - 1 and f'x"{mark}, {size}) = {size}' in tail


def test_beyond_the_number_of_failures_the_oldest_go(bpf):
    report = syscalls("bpf", "--failures", "-e", "chdir", excess(), "misses", 200007).stderr
    assert re.findall(r"^ +1 ENOENT +chdir +/absent/(\d+)$", report, re.M) == [str(n) for n in range(7, 200007)]
    assert "Last to fail: 200006, 200005," in report and "7 failures are not listed: the limit is 200000" in report


@pytest.mark.parametrize("levels, whole", [(200, True), (300, False)])
def test_the_levels_of_a_path_from_bpf(bpf, tmp_path, levels, whole):
    folder = str(tmp_path) + "/d" * levels
    run("mkdir", "-p", folder)
    text = syscalls("bpf", "-y", "-e", "openat", "cat", "/dev/null", cwd=folder).stderr
    shown = re.search(r'openat\(AT_FDCWD<(.*)>, "/dev/null"', text)[1]
    assert shown == folder if whole else shown.startswith("...") and folder.endswith(shown[3:])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("what, member, most", [("controls", "cmsg_len=", 128), ("netlink", "nlmsg_len=", 16)])
def test_the_size_of_socket_messages(engine, what, member, most):
    def shown(count):
        text = syscalls(engine, "-s", most + 9, *["--buffer-size=16M"] * (engine == "bpf"), "-e", "sendmsg,sendto",
                        excess(), what, count).stderr
        return text.count(member), ", ...], " in text

    assert (shown(most), shown(most + 1)) == ((most, False), (most, True))


def test_a_long_pasted_trace_keeps_every_frame():
    names = [f"function_{i}" for i in range(10000)]
    result = ktrace("bt", "--text", "-", input="Call Trace:\n" + "".join(f" {name}+0x10/0x20\n" for name in names))
    assert result.returncode == 0 and re.findall(r"function_\d+", result.stdout) == names


def test_the_size_of_a_vmlinuz(tmp_path):
    (image := tmp_path / "vmlinuz").write_bytes(bytes(0x1fe) + b"\x55\xaa\0\0HdrS")
    os.truncate(image, 1 << 40)
    result = ktrace("bt", "--text", "-", "--kernel", image, input="Call Trace:\n schedule+0x10/0x20\n")
    assert result.returncode == 1 and "256 MiB" in result.stderr


@pytest.mark.parametrize("size, message", [(1 << 30, "cut short"), ((1 << 30) + 1, "more than 1 GiB")])
def test_the_unpacked_size_of_a_vmlinuz(tmp_path, size, message):
    payload = b"\x1f\x8b" + bytes(10) + struct.pack("<I", size)
    header = (bytes(0x1fe) + b"\x55\xaa\0\0HdrS").ljust(0x24c, b"\0") + struct.pack("<I", len(payload))
    (image := tmp_path / "vmlinuz").write_bytes(header.ljust(5 * 512, b"\0") + payload)
    result = ktrace("bt", "--text", "-", "--kernel", image, input="Call Trace:\n schedule+0x10/0x20\n")
    assert result.returncode == 1 and message in result.stderr


def test_runs_in_quick_succession_leave_room_on_the_tracepoints(bpf):
    """From Linux 7.0 each leaves programs that the kernel frees slowly, and a tracepoint takes 64."""
    result = run("xargs", "-P4", "-n1", KTRACE, "syscalls", "--engine=bpf", "-o/dev/null", "true", input="x\n" * 120)
    assert (result.returncode, result.stderr) == (0, "")
