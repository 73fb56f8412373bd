"""The commands of docs/guide.md give the output that it shows.

Each section is one test, and runs in one shell. In a "console" block, "# " begins a command, "> " continues it, and
other lines are its output, stderr included. A comment "<!-- test: COMMAND -->" is a command that the reader does not
need, such as a wait. It must print nothing.

In the output, "..." stands for any text, or alone on a line for any lines. Numbers and the width of spaces may differ,
except in what the section's prose quotes in backticks: so quote the values that the reader is told to look at.
"""
import re
from dataclasses import dataclass

import pytest

from harness import ROOT
from harness.guest import Guest

BLOCK = re.compile(r"^```console\n(?s:(.*?))^```$|^<!-- test: (.*) -->$", re.M)
COMMAND = re.compile(r"^# (.*(?:\n> .*)*)\n((?:(?!# ).*\n)*)", re.M)
NUMBER = r"\b(?:0x[0-9a-f]+|[0-9a-f]{12,16}|\d+)\b"
END = "--- end of the command ---\n"


@dataclass
class Section:
    steps: list[tuple[str, str]]  # each command, and the output shown for it
    quoted: list[str]

    def pattern(self, shown: str) -> str:
        exact = "|".join(rf"(?<![\w.]){re.escape(text)}(?![\w.])" for text in self.quoted) or "(?!)"
        parts = {
            "lines": (r"^\.\.\.\n", r"(?:.*\n)*?"),
            "text": (r"\.\.\.", ".*"),
            "exact": (exact, None),
            "number": (NUMBER, "(?:0x)?[0-9a-f]+"),
            "indent": ("^ +", " *"),
            "spaces": (" +", " +"),
            "other": (".", None),
        }
        return re.sub("|".join(f"(?P<{name}>{finds})" for name, (finds, _) in parts.items()),
                      lambda found: parts[str(found.lastgroup)][1] or re.escape(found[0]), shown, flags=re.M)


def parse(text: str) -> Section:
    steps = []
    for block, hidden in BLOCK.findall(text):
        assert hidden or block.startswith("# "), block
        steps += [(hidden, "")] if hidden else \
            [(command.replace("\n> ", "\n"), shown) for command, shown in COMMAND.findall(block)]
    return Section(steps, sorted(re.findall(r"`([^`]+)`", BLOCK.sub("", text)), key=len, reverse=True))


SECTIONS = {text.partition("\n")[0]: parse(text)
            for text in (ROOT / "docs/guide.md").read_text().split("\n## ") if BLOCK.search(text)}


@pytest.fixture(scope="module")
def guest():
    """The kernel that the guide names, with nothing left over from other tests."""
    yield Guest("6.12")
    Guest.stop_running()


@pytest.mark.parametrize("title", SECTIONS)
def test_section(guest, title):
    section = SECTIONS[title]
    script = "".join(f"{command}\nprintf %s '{END}'\n" for command, _ in section.steps)
    *outputs, rest = guest.output(f"exec 2>&1\n{script}").split(END)
    assert (len(outputs), rest) == (len(section.steps), "")
    for (command, shown), output in zip(section.steps, outputs):
        assert re.fullmatch(section.pattern(shown), output), \
            f"# {command}\nThe guide shows:\n{shown}\nIt printed:\n{output}"


@pytest.mark.parametrize("output, matches", [
    ("ls   7 code 2 at 0xff\nend\n", True),
    ("ls 1234 code 2 at 0x0, and more\none\ntwo\nend\n", True),
    ("ls 7 code 3 at 0xff\nend\n", False),
    ("cp 7 code 2 at 0xff\nend\n", False),
    ("ls 7 code 2 at 0xff\n", False),
    ("ls 7 code 2 at 0xff\nend\nan error\n", False),
])
def test_only_the_wildcards_may_differ(output, matches):
    section = parse("```console\n# run\nls 225 code 2 at 0x8...\n...\nend\n```\nIt ends with `code 2`.")
    [(_, shown)] = section.steps
    assert bool(re.fullmatch(section.pattern(shown), output)) == matches
