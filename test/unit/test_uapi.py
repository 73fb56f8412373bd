"""The decoder's own declarations of the kernel's structures and constants, against the newest headers."""
import json
import re

import pytest

from harness import PROCESSOR, ROOT, building_for, run
from harness.compare import strace_words
from harness.uapi import MULTIARCH, compiler, constants, evaluate, headers

# What the decoder passes to libc, and does not decode.
LIBC = {"stat", "timespec", "tm"}

# For gdb: the size of each type, and the place in bits of each of its members.
MEASURE = """
import json
def members(type, start, prefix):
    for field in type.fields():
        inner, name = field.type.strip_typedefs(), prefix + (field.name or "")
        if inner.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            yield from members(inner, start + field.bitpos, name + "." if field.name else name)
        else:
            yield name, (start + field.bitpos, field.bitsize or 8 * inner.sizeof)
found = {}
for name in names:
    for file in gdb.objfiles():
        symbol = file.lookup_static_symbol(name, gdb.SYMBOL_STRUCT_DOMAIN)
        if symbol and symbol.type.sizeof:
            found[name] = (symbol.type.sizeof, dict(members(symbol.type, 0, "")))
print(json.dumps(found))
"""


@pytest.fixture(params=MULTIARCH)
def processor(request):
    with building_for(request.param):
        yield request.param


def uapi():
    return [*(ROOT / "cmd/syscalls/table/uapi").iterdir(), ROOT / "cmd/syscalls" / PROCESSOR.get() / "uapi.h"]


def decoder():
    return [path for folder in ("decode", "table", PROCESSOR.get())
            for path in (ROOT / "cmd/syscalls" / folder).rglob("*.[ch]")
            if path not in uapi() and path.stem != "tracee"]


def code(path):
    return re.sub(r'/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', "", path.read_text(), flags=re.S)


def declared(paths):
    return {tag for path in paths for tag in re.findall(r"\b(?:struct|union) (\w+) \{", code(path))}


def test_the_decoder_takes_no_structure_from_the_headers(processor):
    own = declared([*decoder(), *(path for folder in ("core", "cmd/syscalls", "bpf/syscalls")
                                  for path in (ROOT / folder).rglob("*.h"))])
    used = {tag for path in decoder() for tag in re.findall(r"\b(?:struct|union) (\w+)\b(?!#)", code(path))}
    assert {tag for tag in used - own if not tag.endswith(("_32", "_64"))} == LIBC


def in_one_spelling(members):
    """libc and the kernel both declare these, and gdb may find either."""
    other = {"ipv6mr_interface": "ipv6mr_ifindex", "__pad": "sin_zero"}
    return {other.get(name, name).replace("__in6_u.__", "in6_u."): place for name, place in members.items()}


def test_each_member_lies_where_the_headers_put_it(processor, tmp_path):
    """Headers may add members, and take them out of padding, but never move one."""
    for number, path in enumerate(path for path in decoder() if path.suffix == ".c" and "/uapi" in path.read_text()):
        (tmp_path / f"{number}.c").write_text("\n".join(re.findall(r"^#include .*", path.read_text(), re.M)))
    result = run(*compiler(), "-g", "-shared", "-D_GNU_SOURCE", f"-DARCH={processor}",
                 "-fno-eliminate-unused-debug-types", f"-I{ROOT}", *tmp_path.glob("*.c"), "-o", tmp_path / "types")
    assert result.returncode == 0, result.stderr
    ours = {tag: re.sub("^uapi_(?=user_cap)", "__", tag).removeprefix("uapi_")
            for tag in declared(uapi())}
    (tmp_path / "measure.py").write_text(f"names = {[*ours, *ours.values()]}{MEASURE}")
    types = json.loads(run("gdb", "-nx", "-batch", "-x", tmp_path / "measure.py", tmp_path / "types").stdout)

    for own, theirs in ours.items():
        (size, members), (their_size, their_members) = types[own], types[theirs]
        assert size <= their_size, own
        for name, place in in_one_spelling(members).items():
            if not re.search("reserved|resv|pad|spare|unused", name):
                assert place == in_one_spelling(their_members).get(name), f"{own}.{name}"


# Linux has since reordered these, and they are used only for the kernels that had not.
REORDERED = "IPSTATS_MIB_"
# From the kernel's private headers, and unknown to strace too.
UNCHECKED = re.compile("SMC_CLC_DECL_|IRDAPROTO_|(ZFS|VBOXSF)_SUPER_MAGIC$|MQUEUE_MAGIC$")


def stated_in(text):
    """Each name with its value, which may stand under another name in the same file."""
    local = dict(re.findall(r"^(?:\t|#define )([A-Z_]+)(?: = | \(?)([^,)\n]+)", text, re.M), UINT64_MAX=str(2**64 - 1))
    return [(name, local.get(value, value)) for name, value in
            re.findall(r"\b(?:V|NEWER|NEWER_BIT)\(\s*([A-Z_]\w+),\s*(?:\(uint32_t\))?([^,)]+)", text)]


def test_each_stated_constant_is_the_kernels(processor):
    """The compiler checks N(). A name that only the kernel's private headers have must at least be one of strace's."""
    stated = [pair for path in decoder() if path.suffix == ".c" or path.name == "abi.h"
              for pair in stated_in(code(path))]
    known = constants(name for name, _ in stated)
    public = [(name, value) for name, value in stated if known[name] is not None and not name.startswith(REORDERED)]
    assert len(public) > len(stated) / 2
    assert [(name, value) for name, value in public
            if evaluate(value) not in (known[name], known[name] % 2**32, known[name] % 2**64)] == []
    assert {name for name, _ in stated if known[name] is None and not UNCHECKED.match(name)} <= strace_words()


@pytest.mark.parametrize("numbers, header", [
    ("x86_64/numbers_x86_64.def", "x86_64-linux-gnu/asm/unistd_64.h"),
    ("x86_64/numbers_i386.def", "x86_64-linux-gnu/asm/unistd_32.h"),
    ("arm64/numbers_arm64.def", "aarch64-linux-gnu/asm/unistd_64.h"),
    ("arm64/numbers_arm.def", "arm-linux-gnueabihf/asm/unistd-eabi.h")])
def test_each_call_has_the_kernels_number(numbers, header):
    theirs = set(re.findall(r"#define __NR_(\w+) (?:\(__NR_SYSCALL_BASE \+ )?(\d+)", (headers() / header).read_text()))
    table = (ROOT / "cmd/syscalls" / numbers).read_text().partition("/* Those of the old ABI")[0]
    assert {(name, number) for number, name in re.findall(r"^[A-Z_]+\((\d+), (\w+)", table, re.M)} <= theirs


def test_arm64_has_the_layouts_of_its_headers():
    with building_for("arm64"):
        result = run(compiler()[0], "-fsyntax-only", "-DARCH=arm64", f"-I{ROOT}", "-xc", ROOT / "test/unit/layouts.h")
    assert result.returncode == 0, result.stderr
