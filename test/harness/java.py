"""JVMs, the programs that they run in tests, and their frames in one spelling."""
import functools
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from harness import PROGRAMS, ROOT, Record, program, run
from harness.toolchains import conda

DEBIAN = Path("/usr/lib/jvm/java-17-openjdk-amd64")
JNI = f"-I{DEBIAN}/include", f"-I{DEBIAN}/include/linux"
NO_JAVA = "Java frames that could not be read"
# Only for the oracle's sake: getStackTrace() leaves out the frames of lambdas' classes.
SHOW_HIDDEN = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames", "-Dsun.stdout.encoding=UTF-8",
               "-Dstdout.encoding=UTF-8")

Calls = tuple[str, ...]  # each "package.Class.method:line", leaf first; line 0 is none


def jdk(version: int) -> Path:
    return DEBIAN if version == 17 else conda(f"openjdk={version}") / "lib/jvm"


def library() -> str:
    return program("calls_jni.c", "-O1", "-shared", "-fPIC", *JNI)


@functools.cache
def classes() -> Path:
    folder = PROGRAMS / "classes"
    sources = [ROOT / "test/programs" / name for name in ("Calls.java", "Chain.java")]
    subprocess.run([DEBIAN / "bin/javac", "-encoding", "UTF-8", "-d", folder, *sources], check=True)
    return folder


def calls(version: int, *words: str) -> list[str]:
    """The command that runs Calls.java. `words` are the JVM's options and the scenes."""
    options, scenes = ([word for word in words if word.startswith("-") == dash] for dash in (True, False))
    return [f"{jdk(version)}/bin/java", *SHOW_HIDDEN, *options, "-cp", str(classes()), "Calls", library(), *scenes]


def told(output: str) -> list[Calls]:
    """The stacks of the calls of target(), as the program has printed them."""
    return [("Calls.target:0", *line.split()) for line in output.splitlines() if line.startswith("Calls.mark")]


def methods(frames: Iterable[Record]) -> list[Record]:
    """The VM's stubs are its frames too, but have no class."""
    return [frame for frame in frames if frame["language"] == "java" and "." in frame["name"]]


def spelled(frames: Iterable[Record]) -> Calls:
    return tuple(f"{frame['name']}:{frame.get('line') or 0}" for frame in methods(frames))


def jstack(version: int, pid: int) -> dict[str, Calls]:
    """By the thread's name."""
    threads = re.findall(r'^"(.*?)"(.*?)\n\n', run(jdk(version) / "bin/jstack", pid).stdout, re.M | re.S)
    return {name: tuple(f"{method}:{line or 0}" for method, line in re.findall(r"\tat (.*?)\(.*?(?::(\d+))?\)", text))
            for name, text in threads}
