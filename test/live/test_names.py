"""Names for addresses, against nm, c++filt, addr2line and libdwfl, and on files that misbehave."""
import contextlib
import http.server
import json
import os
import random
import re
import shutil
import struct
import subprocess
import threading
from pathlib import Path

import pytest

from harness import BUILD, KTRACE, program, run

RESOLVE = Path(os.environ.get("KTRACE_SANITIZED_BUILD", BUILD)) / "test/resolve"
RETURN, LINES, MANGLED = 1, 2, 4
LIBC = os.path.realpath("/lib/x86_64-linux-gnu/libc.so.6")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def tool(*argv, **options):
    result = run(*argv, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def ask(*commands, args=(), **options):
    """The replies to these commands; see test/unit/resolve.c."""
    return [json.loads(line) for line in
            tool(RESOLVE, *args, input="".join(f"{line}\n" for line in commands), **options).splitlines()]


def frames(path, addresses, flags=0, **options):
    opened, *replies = ask(f"open {path}", *(f"at {flags} {addr}" for addr in addresses), **options)
    assert opened == 0
    return replies


def names(path, addresses, flags=0, **options):
    return [reply[-1]["name"] for reply in frames(path, addresses, flags, **options)]


def functions(path, *flags):
    """(address, size, name) by nm, which gives the weak byte of data behind USDT probes a function's letter."""
    rows = (line.split(" ", 3) for line in tool("nm", "-S", "--defined-only", *flags, path).splitlines())
    return [(int(row[0], 16), int(row[1], 16), row[3].split("@")[0]) for row in rows
            if len(row) == 4 and row[2] in "TtWi" and row[3] != "_.stapsdt.base"]


def address(path, name, *flags):
    return int(re.search(rf"^(\w+) . {name}(@@.*)?$", tool("nm", *flags, path), re.M)[1], 16)


class Resolver:
    """The same commands, one at a time."""

    def __init__(self, process):
        self.process = process

    def __call__(self, command):
        print(command, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def name(self, addr):
        return self(f"at 0 {addr}")[-1]["name"]


@pytest.fixture
def resolver():
    with subprocess.Popen([RESOLVE], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Resolver(process)
    assert process.returncode == 0


@contextlib.contextmanager
def running(*argv):
    """names.c, with the addresses of `outer` and of its anonymous code."""
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield (process, *(int(word, 16) for word in process.stdout.readline().split()))


@pytest.fixture
def built():
    return program("names.c", "-O2", "-g")


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copy(built, tmp_path)


@pytest.fixture
def stripped(built, copy):
    """A stripped copy, its debug file, and the address of the static function that it now lacks."""
    tool("objcopy", "--only-keep-debug", copy, f"{copy}.full")
    tool("strip", copy)
    return Path(copy), Path(f"{copy}.full"), address(built, "local")


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def debug_path(path):
    return f"usr/lib/debug/.build-id/{build_id(path)[:2]}/{build_id(path)[2:]}.debug"


@pytest.mark.parametrize("path, flags", [(LIBC, ["-D"]), ("/lib32/libc.so.6", ["-D"]), (BUILD / "ktrace", [])])
def test_every_function_has_a_name_that_nm_gives_it(path, flags):
    listed = functions(path, *flags)
    aliases = {}
    for start, _, name in listed:
        aliases.setdefault(start, set()).add(name)
    points = [(start, offset) for start, size, _ in listed for offset in (0, size - 1)]
    assert len(points) > 400
    for (start, offset), (frame,) in zip(points, frames(path, map(sum, points), MANGLED), strict=True):
        assert (frame["name"] in aliases[start], frame["offset"]) == (True, offset), frame


def test_libc_agrees_with_libdwfl_on_where_functions_start():
    start = address(LIBC, "abort", "-D")
    points = random.Random(1).sample(range(start, start + (1 << 20)), 300)
    theirs = tool("eu-addr2line", "-S", "-e", LIBC, *map(hex, points), env={}).splitlines()[::2]
    for (frame,), symbol in zip(frames(LIBC, points), theirs, strict=True):
        if symbol.startswith(("(", "??")):
            assert frame["name"] is None
        else:
            assert frame["name"] and frame["offset"] == int(symbol.partition("+")[2] or "0", 16)


def test_the_alias_that_users_know_wins():
    """libc6-dbg brings in names such as __GI___libc_malloc."""
    known = ["malloc", "free", "calloc", "write", "open", "fopen", "strdup", "pthread_create", "__libc_start_main"]
    assert names(LIBC, [address(LIBC, name, "-D") for name in known]) == known


def test_labels_nesting_gaps_and_missing_sizes(built):
    whole = address(built, "whole")
    assert names(built, range(whole, whole + 8)) == ["whole", "whole", "nested", "whole", None, *["unsized"] * 3]
    assert names(built, [whole + 4, address(built, "outer") + 1], RETURN) == ["whole", "outer"]


@pytest.mark.parametrize("source, compiler, flags", [
    ("names_cpp.cc", "g++", ["-O1", "-g"]),
    ("names_rust.rs", "rustc", ["-O", "-g"]),
    ("names_rust.rs", "rustc", ["-O", "-Csymbol-mangling-version=v0"]),
])
def test_demangling_is_that_of_cxxfilt(source, compiler, flags):
    path = program(source, *flags, compiler=compiler)
    starts = [start for start, _, _ in functions(path)]
    shown = names(path, starts)
    assert shown == tool("c++filt", "-i", *names(path, starts, MANGLED)).splitlines()
    assert any("shop::price" in name for name in shown)


def places(reply):
    return [(frame["file"], frame["line"]) for frame in reply]


def libdwfl_places(path, points):
    text = tool("eu-addr2line", "-a", "-i", "-A", "-e", path, *map(hex, points), env={})
    return [[(file, int(line)) if int(line) else (None, None)
             for file, line in re.findall(r"^([^:\n]*):(\d+)", part, re.M)]
            for part in re.split(r"^0x\w+\n", text, flags=re.M)[1:]]


def code_of(path, *wanted):
    return [addr for start, size, name in functions(path) if any(word in name for word in wanted)
            for addr in range(start, start + size)]


@pytest.mark.parametrize("source, compiler, flags", [
    ("names.c", "gcc", ["-O2", "-g"]),
    ("names.c", "gcc", ["-O2", "-gdwarf-4", "-gz=zlib-gnu", "-m32"]),
    ("names.c", "gcc", ["-O2", "-g", "-gz", "-no-pie"]),
    ("names_cpp.cc", "g++", ["-O1", "-g"]),
])
def test_lines_and_inlined_calls_are_those_of_libdwfl(source, compiler, flags):
    path = program(source, *flags, compiler=compiler)
    points = code_of(path, "outer", "local", "shop")
    replies = frames(path, points, LINES)
    assert list(map(places, replies)) == libdwfl_places(path, points)
    assert max(map(len, replies)) > 1
    assert all([frame["inlined"] for frame in reply] == [True] * (len(reply) - 1) + [False] for reply in replies)


@pytest.mark.parametrize("source, compiler, flags, chain", [
    ("names.c", "gcc", ["-O2", "-g", "-flto"], ["innermost", "inner", "outer"]),
    ("names_cpp.cc", "g++", ["-O1", "-g"], ["shop::note(long)", "shop::price(int)"]),
    ("names_rust.rs", "rustc", ["-O", "-g"],
     ["core::ptr::read_volatile", "names_rust::shop::note", "names_rust::shop::price"]),
])
def test_inlined_calls_are_named(source, compiler, flags, chain):
    path = program(source, *flags, compiler=compiler)
    assert chain in [[frame["name"] for frame in reply]
                     for reply in frames(path, code_of(path, "outer", "price"), LINES)]


def test_lines_without_aranges_are_those_of_addr2line():
    path = program("names.c", "-O2", "-gdwarf-4", compiler="clang")
    points = code_of(path, "local")
    theirs = tool("addr2line", "-i", "-e", path, *map(hex, points))
    ours = [frame["line"] or 0 for reply in frames(path, points, LINES) for frame in reply]
    assert ours == [int(line or 0) for line in re.findall(r":(?:(\d+)|\?)", theirs)]
    assert len(ours) > len(points)


def test_dwarf_shared_by_dwz(built, copy, tmp_path):
    def described(path):
        return [[(frame["name"], frame["line"]) for frame in reply] for reply in frames(path, points, LINES)]

    tool("dwz", "-m", tmp_path / "shared", "-M", "shared", copy, shutil.copy(copy, tmp_path / "other"))
    points = code_of(built, "outer")
    assert described(copy) == described(built)

    (tmp_path / "shared").unlink()
    os.mkfifo(tmp_path / "shared")
    assert set(names(copy, points, LINES)) == {"outer"}


@pytest.mark.parametrize("copy", [[], ["--only-keep-debug"]], ids=["whole", "debug file"])
def test_a_kernel_image_is_slid_to_its_running_address(built, copy, tmp_path):
    """As on arm64, other code comes before .text."""
    tool("objcopy", *copy, built, tmp_path / "vmlinux")
    text = int(re.search(r"\.text +PROGBITS +(\w+)", tool("readelf", "-SW", built))[1], 16)
    slide, points = 0xffffffff9a000000, code_of(built, "outer")
    found, *replies = ask(f"vmlinux {text + slide} {tmp_path}/vmlinux", *(f"at 0 {addr + slide}" for addr in points))
    assert (found, list(map(places, replies))) == (0, libdwfl_places(built, points))


def test_outside_any_symbol_there_is_the_object_and_the_offset(stripped):
    path, _, local = stripped
    (frame,), = frames(path, [local + 1])
    assert (frame["name"], frame["object"], frame["offset"]) == (None, str(path), local + 1)


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("proof", ["build id", "checksum"])
def test_debuglink(stripped, folder, proof):
    path, debug, local = stripped
    if proof == "checksum":
        tool("objcopy", "-R", ".note.gnu.build-id", path)
    tool("objcopy", f"--add-gnu-debuglink={debug}", path)
    (path.parent / folder).mkdir(exist_ok=True)
    debug = debug.rename(path.parent / folder / debug.name)
    *_, frame = frames(path, [local], LINES)[0]
    assert (frame["name"], Path(frame["file"]).name) == ("local", "names.c")

    shutil.copy(program("names.c", "-O2", "-g", "-Wl,--build-id=0x1234"), debug)
    assert names(path, [local]) == [None]


@pytest.mark.parametrize("size, name", [(None, "local"), pytest.param(128 << 20, "local", marks=pytest.mark.slow),
                                        pytest.param((128 << 20) + 1, None, marks=pytest.mark.slow)])
def test_minidebuginfo(stripped, size, name):
    path, debug, local = stripped
    tool("objcopy", "-S", "--keep-symbol=local", debug)
    if size:
        os.truncate(debug, size)
    tool("xz", "-1", debug)
    tool("objcopy", "--add-section", f".gnu_debugdata={debug}.xz", path)
    assert names(path, [local]) == [name]


def test_a_stripped_ifunc_lends_its_name_to_its_implementations(tmp_path):
    anonymous = tmp_path / "libc.so.6"
    anonymous.write_bytes(Path(LIBC).read_bytes().replace(bytes.fromhex(build_id(LIBC)), bytes(20)))
    points = [address(f"/{debug_path(LIBC)}", name) + 9
              for name in ("__strlen_sse2", "__strlen_avx2", "__memchr_evex", "_int_malloc")]
    assert names(anonymous, points) == ["strlen", "strlen", "memchr", None]


def test_debuginfod_is_asked_only_on_request(stripped, tmp_path):
    path, debug, local = stripped
    asked = []

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(debug.read_bytes())

    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
               "DEBUGINFOD_CACHE_PATH": f"{tmp_path}/cache"}
        try:
            assert (names(path, [local], LINES, env=env), asked) == ([None], [])
            assert names(path, [local], LINES, env=env, args=["--debuginfod"]) == ["local"]
            assert tool(KTRACE, "stacks", "--debuginfod", "--list", f"{path}:local", env=env) == f"{path}:local\n"
        finally:
            server.shutdown()
    assert asked == [f"/buildid/{build_id(path)}/debuginfo"]
    assert "DEBUGINFOD_URLS names no server" in run(RESOLVE, "--debuginfod", env={}).stderr


@pytest.mark.parametrize("flags", [["-O2", "-g"], ["-no-pie"], ["-static"], ["-m32"], ["-Wl,-z,noseparate-code"]])
def test_names_outlive_the_process(resolver, flags):
    path = program("names.c", *flags)
    with running(path) as (process, outer, _):
        assert resolver(f"maps {process.pid}") == 0
        vdso = int(re.search(r"^(\w+)-.*\[vdso\]", Path(f"/proc/{process.pid}/maps").read_text(), re.M)[1], 16)
    frame, = resolver(f"at 0 {outer + 1}")
    assert (frame["name"], frame["offset"], frame["object"]) == ("outer", 1, path)
    assert Path(path).read_bytes()[frame["object_offset"] - 1] in (0x55, 0xc7, 0xf3)  # how `outer` may start
    in_vdso = {resolver.name(vdso + offset) or "" for offset in range(0, 8192, 8)}
    assert any("clock_gettime" in name for name in in_vdso)
    assert ("__kernel_vsyscall" in in_vdso) == ("-m32" in flags)


@pytest.mark.parametrize("fate", ["deleted", "replaced", "overwritten", "truncated"])
def test_names_outlive_the_file(resolver, copy, fate):
    with running(copy) as (process, outer, _):
        assert resolver(f"maps {process.pid}") == 0
    if fate in ("deleted", "replaced"):
        os.unlink(copy)
    if fate != "deleted":
        Path(copy).write_bytes(b"" if fate == "truncated" else Path(RESOLVE).read_bytes())
    frame = resolver(f"at {LINES} {outer}")[-1]
    assert frame["name"] == "outer"
    assert frame["file"].endswith("names.c")


def test_a_file_replaced_before_we_looked(resolver, copy):
    with running(copy) as (process, outer, _):
        os.unlink(copy)
        shutil.copy(RESOLVE, copy)
        assert (resolver(f"maps {process.pid}"), resolver.name(outer)) == (0, "outer")


@pytest.mark.parametrize("usurper", [None, "program", "fifo", "device", "loop"])
def test_a_mapping_reported_after_its_process_has_gone(copy, tmp_path, usurper):
    with running(copy) as (process, outer, _):
        *numbers, rest = re.search(r"^(\w+)-(\w+) r-xp (\w+) (\w+):(\w+) (\d+) .*names$",
                                   Path(f"/proc/{process.pid}/maps").read_text(), re.M).groups()
    if usurper:
        os.rename(copy, tmp_path / "aside")
        {"program": lambda: shutil.copy(RESOLVE, copy), "fifo": lambda: os.mkfifo(copy),
         "device": lambda: os.symlink("/dev/zero", copy), "loop": lambda: os.symlink(copy, copy)}[usurper]()
    _, (frame,) = ask(f"add {process.pid} 0x{' 0x'.join(numbers)} {rest} {copy}", f"at 0 {outer}")
    assert (frame["name"], frame["object"]) == (None if usurper else "outer", copy)


@as_root
def test_a_container_has_its_own_program_debug_files_and_perf_map(resolver, tmp_path):
    """The build-id link is absolute, so it must be followed inside the container."""
    root, static = tmp_path / "root", program("names.c", "-static")
    link = root / debug_path(static)
    link.parent.mkdir(parents=True)
    link.symlink_to("/kept")
    shutil.copy(static, root / "kept")
    tool("strip", static, "-o", root / "app")
    (root / "tmp").mkdir()
    with running("unshare", "--mount", "--pid", "--fork", f"--root={root}", "/app") as (process, outer, code):
        (root / "tmp/perf-1.map").write_text(f"{code:x} 10 compiled\n")
        assert resolver(f"maps {tool('pgrep', '-P', process.pid).strip()}") == 0
    assert (resolver.name(outer), resolver.name(code)) == ("outer", "compiled")


@pytest.fixture
def jit(built, resolver):
    """The address of some anonymous code, and the path of the process's perf map."""
    with running(built) as (process, _, code):
        assert resolver(f"maps {process.pid}") == 0
        path = Path(f"/tmp/perf-{process.pid}.map")
        yield code, path
        path.unlink()


def test_a_perf_map_grows_and_later_lines_win(resolver, jit):
    code, path = jit
    old = "JS:*old a.js:1"
    assert resolver.name(code) is None
    path.write_text(f"\ufeff{code:x} 30 {old}\r\nnonsense\r0x{code + 16:X}\t0x8  Lnew;::f \n{code + 64:x} 4 ha")
    assert [resolver.name(code + at) for at in (0, 16, 24, 48, 64)] == [old, "Lnew;::f", old, None, "ha"]
    assert resolver(f"at {RETURN} {code + 48}")[0]["offset"] == 48
    with path.open("a") as file:
        file.write(f"lf\n{'x' * 200000}\n{code + 80:x} 4 last\n")
    assert (resolver.name(code + 80), resolver.name(code + 64)) == ("last", "half")
    path.write_text(f"{code + 96:x} 4 anew\n")
    assert (resolver.name(code + 96), resolver.name(code)) == ("anew", None)


@pytest.mark.parametrize("kind", ["stale", "fifo", "huge", pytest.param("a stranger's", marks=as_root)])
def test_a_perf_map_that_cannot_be_trusted_gives_no_names(resolver, jit, kind):
    code, path = jit
    if kind == "fifo":
        os.mkfifo(path)
    else:
        path.write_text(f"{code:x} 10 wrong\n")
        {"stale": lambda: os.utime(path, (1e9, 1e9)), "huge": lambda: os.truncate(path, 1 << 40),
         "a stranger's": lambda: os.chown(path, 12345, 12345)}[kind]()
    assert resolver.name(code) is None


def test_special_files_are_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "text").write_text("#!/bin/sh\n" * 20)
    paths = [tmp_path / "fifo", "/dev/zero", tmp_path, tmp_path / "text", "/proc/self/status"]
    assert ask(*(f"open {path}" for path in paths), timeout=20) == [-19, -19, -19, -8, -8]


def section_headers(data):
    start, = struct.unpack_from("<Q", data, 0x28)
    count, = struct.unpack_from("<H", data, 0x3c)
    return range(start, start + 64 * count, 64)


def test_huge_sections_are_not_loaded(built, tmp_path):
    """A sparse file makes any size true, and costs its maker nothing."""
    data, outer, commands = Path(built).read_bytes(), address(built, "outer"), []
    for header in section_headers(data)[1:]:
        path = tmp_path / str(header)
        path.write_bytes(data[:header + 32] + struct.pack("<Q", 6 << 30) + data[header + 40:])
        os.truncate(path, 7 << 30)
        commands += [f"open {path}", f"at {LINES} {outer}", f"cfi {outer}"]
    plain = BUILD / "test/resolve"  # a sanitizer reserves terabytes
    with subprocess.Popen([plain], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        replies = list(map(Resolver(process), commands))
        peak = int(re.search(r"VmPeak:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
    assert peak < 100 << 10
    assert [reply[-1]["name"] for reply in replies[1::3]].count(None) == 2  # .symtab and .strtab

    (tmp_path / "countless").write_bytes(data[:0x3c] + bytes(2) + data[0x3e:])
    assert ask(f"open {tmp_path}/countless") == [-8]


def test_damaged_files_do_no_harm(built, tmp_path):
    data, points, dice, commands = Path(built).read_bytes(), code_of(built, "outer")[::8], random.Random(4), []
    headers = section_headers(data)
    for number in range(300):
        damaged = bytearray(data)
        for _ in range(dice.choice([1, 4, 30])):
            low, high = dice.choice([(0, 1024), (headers.start, len(data)), (0x3000, headers.start)])
            damaged[dice.randrange(low, high)] = dice.choice([0, 0xff, dice.randrange(256)])
        (tmp_path / str(number)).write_bytes(damaged[:dice.randrange(len(data))] if number % 10 == 0 else damaged)
        commands += [f"open {tmp_path}/{number}", f"cfi {points[0]}", *(f"at {LINES} {addr}" for addr in points)]
    assert len(ask(*commands)) == len(commands)


@pytest.mark.parametrize("flags", ["-O2", "-m32", "-m32 -fno-pie -no-pie", "-fcf-protection -Wl,-z,ibtplt", None])
def test_plt_stubs_are_named_as_objdump_names_them(flags):
    path = program("names_cpp.cc", "-O0", compiler="g++") if flags is None else program("names.c", *flags.split())
    listing = tool("objdump", "-dC", path)
    stubs = {int(addr, 16): name for addr, name in re.findall(r"^(\w+) <(.*@plt)>:", listing, re.M)}
    assert stubs
    for offset in 0, 7:
        assert names(path, [addr + offset for addr in stubs]) == list(stubs.values())


def test_a_plt_stub_for_an_ifunc_of_the_same_file():
    listing = tool("objdump", "-d", "-j", ".plt", LIBC)
    stub = re.search(rf"^(\w+) <\*ABS\*\+{address(LIBC, 'strlen', '-D'):#x}@plt>:", listing, re.M)[1]
    assert names(LIBC, [int(stub, 16)]) == ["strlen@plt"]
