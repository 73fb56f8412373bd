"""Builds of CPython, and reading what python_scenes.py and ktrace say of its stacks."""
import functools
import json
import shutil
import subprocess
from pathlib import Path

from harness import PROGRAMS, ROOT, Record
from harness.toolchains import conda

SCENES = ROOT / "test/programs/python_scenes.py"
SERVICE = ROOT / "test/programs/service.py"
DEBIAN = "/usr/bin/python3"
VERSIONS = [f"3.{minor}" for minor in range(8, 15)]


@functools.cache
def python(build: str) -> str:
    """"debian", or a version from conda-forge: "3.12", "3.14t" without the GIL, "3.9-stripped" or "3.12-shared"."""
    if build == "debian":
        return DEBIAN
    version, _, kind = build.partition("-")
    prefix = conda(f"python-freethreading={version[:-1]}" if version.endswith("t") else f"python={version}")
    if not kind:
        return str(prefix / "bin/python3")
    path = PROGRAMS / f"python-{build}/bin/python3"
    shutil.rmtree(path.parents[1], ignore_errors=True)
    path.parent.mkdir(parents=True)
    (path.parents[1] / "lib").symlink_to(prefix / "lib")
    if kind == "stripped":
        subprocess.run(["strip", "-o", path, prefix / "bin/python3"], check=True)
    else:
        source = "int Py_BytesMain(int, char **);" \
            "int main(int count, char **args) { return Py_BytesMain(count, args); }"
        subprocess.run(["gcc", "-xc", "-", "-o", path, f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib",
                        f"-lpython{version}"], input=source, text=True, check=True)
    return str(path)


def told(text: str) -> dict[str, list[list[object]]]:
    """By scene, each frame's name, file and line as `traceback` has them."""
    lines = [json.loads(line) for line in text.split("\n") if line.startswith('{"name"')]
    return {line["name"]: line["frames"] for line in lines}


def python_frames(frames: list[Record]) -> list[list[object]]:
    return [[frame["name"], frame["object"], frame.get("line")] for frame in frames if frame["language"] == "python"]


def outline(frames: list[Record]) -> list[str]:
    """Leaf first: each Python function, and the file of each run of native frames."""
    names = [frame["name"] if frame["language"] else Path(frame["object"] or "?").name.split(".")[0]
             for frame in frames]
    return [name for at, name in enumerate(names) if not at or name != names[at - 1] or frames[at]["language"]]
