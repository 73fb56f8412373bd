"""The decoder's own declarations of the kernel's structures, against the installed headers."""
import json
import re

from harness import ROOT, run

DECODER = [path for folder in ("decode", "families") for path in (ROOT / "core/syscalls" / folder).rglob("*.[ch]")]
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


def code(path):
    return re.sub(r'/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', "", path.read_text(), flags=re.S)


def declared(paths):
    return {tag for path in paths for tag in re.findall(r"\b(?:struct|union) (\w+) \{", code(path))}


def test_the_decoder_takes_no_structure_from_the_headers():
    own = declared([*DECODER, *(ROOT / "core").rglob("*.h")])
    used = {tag for path in DECODER for tag in re.findall(r"\b(?:struct|union) (\w+)\b(?!#)", code(path))}
    assert {tag for tag in used - own if not tag.endswith(("_32", "_64"))} == LIBC


def in_one_spelling(members):
    """libc and the kernel both declare these, and gdb may find either."""
    other = {"ipv6mr_interface": "ipv6mr_ifindex", "__pad": "sin_zero"}
    return {other.get(name, name).replace("__in6_u.__", "in6_u."): place for name, place in members.items()}


def test_each_member_lies_where_the_headers_put_it(tmp_path):
    """Headers may add members, and take them out of padding, but never move one."""
    for number, path in enumerate(path for path in DECODER if "syscalls/uapi/" in path.read_text()):
        (tmp_path / f"{number}.c").write_text("\n".join(re.findall(r"^#include .*", path.read_text(), re.M)))
    result = run("gcc", "-g", "-w", "-r", "-D_GNU_SOURCE", "-fno-eliminate-unused-debug-types", f"-I{ROOT}",
                 *tmp_path.glob("*.c"), "-o", tmp_path / "types")
    assert result.returncode == 0, result.stderr
    ours = {tag: re.sub("^uapi_(?=user_cap)", "__", tag).removeprefix("uapi_")
            for tag in declared((ROOT / "core/syscalls/uapi").iterdir())}
    (tmp_path / "measure.py").write_text(f"names = {[*ours, *ours.values()]}{MEASURE}")
    types = json.loads(run("gdb", "-nx", "-batch", "-x", tmp_path / "measure.py", tmp_path / "types").stdout)

    for own, theirs in ours.items():
        (size, members), (their_size, their_members) = types[own], types[theirs]
        assert size <= their_size, own
        for name, place in in_one_spelling(members).items():
            if not re.search("reserved|resv|pad|spare|unused", name):
                assert place == in_one_spelling(their_members).get(name), f"{own}.{name}"
