"""The files and sections that docs and comments point to exist."""
import re

from harness import ROOT, run

TRACKED = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.splitlines()
PATHS = "\n".join(f"/{name}" for name in TRACKED) + "\n"
PROSE = [name for name in TRACKED if name.endswith((".md", ".scd"))]
SOURCES = [name for name in TRACKED if re.match(r"(cmd|core|symbols|bpf)/.*\.(c|h|def)$", name)]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_links():
    dead = []
    for name in PROSE:
        for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", (ROOT / name).read_text()):
            page = (ROOT / name).parent / file if file else ROOT / name
            if not page.exists() or anchor and anchor not in anchors(page):
                dead.append((name, file, anchor))
    assert dead == []


def test_paths_from_the_top():
    """A name in capitals stands for any."""
    pattern = r"(?<![\w/<.])(?:cmd|core|symbols|bpf|docs|test)/[\w./-]*[\w/]"
    assert [(name, path) for name in PROSE + SOURCES
            for path in re.findall(pattern, (ROOT / name).read_text())
            if not re.search("NAME|ARCH", path) and f"\n/{path}" not in "\n" + PATHS
            and f"/syscalls/{path}" not in PATHS] == []


def test_files_that_the_internals_name():
    assert [(name, path) for name in PROSE if re.match("docs/(internals|architecture)", name)
            for path in re.findall(r"`([\w/.-]+\.(?:c|h|def|inc|py))`", (ROOT / name).read_text())
            if not re.search("[A-Z]", path) and f"/{path.removeprefix('../')}\n" not in PATHS] == []
