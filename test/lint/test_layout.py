"""The rules of docs/architecture.md for what goes where, and what may include what."""
import collections
import graphlib
import re
from pathlib import PurePath

from harness import ROOT

LAYERS = ["core/arch", "bpf", "core/base", "core/os", "symbols", "core/out", "core/event", "core/stack", "cmd"]
SUBCOMMANDS = ["exit", "bio", "stacks", "syscalls", "bt"]
# The one header through which a subcommand uses another's part.
EDGES = {("stacks", "cmd/syscalls/decode/table.h"), ("exit", "cmd/syscalls/recorder.h"),
         ("exit", "bpf/syscalls/history_wanted.bpf.h")}
# What only `stacks` uses, and yet is core: the collector of the kernel's stack map.
CORE_BY_DESIGN = {"core/stack/stackmap"}
FOLDER_MAX = 32

FILES = [str(path.relative_to(ROOT)) for top in ("cmd", "core", "symbols", "bpf")
         for path in (ROOT / top).rglob("*.[ch]")]
ARCH_FOLDERS = dict(re.findall(r"^#define (ARCH_\w+)\(file\)\s+ARCH_PATH\((.*)/ARCH/file\)",
                               (ROOT / "core/arch/arch.h").read_text(), re.M))


def includes(name):
    text = (ROOT / name).read_text()
    return [header for header in re.findall(r'^#include "(.*)"', text, re.M) if header in FILES] + \
        [f"{ARCH_FOLDERS[macro]}/x86_64/{file}"
         for macro, file in re.findall(r"^#include (\w+)\((.*\.h)\)", text, re.M)]


INCLUDES = {name: includes(name) for name in FILES}


def module(name):
    """A header and its C file are one. In bpf/, NAME.h is for both sides and stands alone."""
    return name if name.startswith("bpf/") else name[:-2]


def modules():
    graph = collections.defaultdict(set)
    for name, headers in INCLUDES.items():
        graph[module(name)] |= set(map(module, headers)) - {module(name)}
    return graph


def layer(name):
    [index] = [index for index, folder in enumerate(LAYERS) if name.startswith(folder + "/")]
    return index


def subcommand(name):
    top, folder = PurePath(name).parts[:2]
    return folder if top in ("cmd", "bpf") and folder in SUBCOMMANDS else None


def test_a_layer_includes_only_those_below_it():
    assert [(name, header) for name in FILES for header in INCLUDES[name] if layer(header) > layer(name)] == []


def test_only_a_subcommand_includes_its_own_parts():
    assert {(subcommand(name) or name, header) for name in FILES for header in INCLUDES[name]
            if subcommand(header) not in (None, subcommand(name))} == EDGES


def test_no_modules_include_each_other_in_a_circle():
    graphlib.TopologicalSorter(modules()).prepare()


def test_core_holds_only_what_is_shared():
    graph, users = modules(), collections.defaultdict(set)
    for owner in SUBCOMMANDS:
        pending = [module(name) for name in FILES if subcommand(name) == owner]
        while pending:
            each = pending.pop()
            if owner not in users[each]:
                users[each].add(owner)
                pending += graph[each]
    assert {module(name) for name in FILES if name.startswith("core/") and len(users[module(name)]) == 1} == \
        CORE_BY_DESIGN


def test_no_folder_is_a_heap():
    sizes = collections.Counter(PurePath(name).parent for name in FILES)
    assert {folder: size for folder, size in sizes.items() if size > FOLDER_MAX} == {}
