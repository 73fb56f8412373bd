"""The flame graph as XML, and as a page in headless Chromium."""
import base64
import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import BUILD, run, wait_for

FLAME = Path(os.environ.get("KTRACE_SANITIZED_BUILD", BUILD)) / "test/flame"
SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = "]]></title></metadata><script>window.hacked=1</script><!--\"&amp"
STACKS = f"""\
app;main;parse;malloc 30000
app;main;write;do_syscall_64_[k];write_[k] 20000
app;main;parse;parse;std::vector<int>::at(unsigned long) 24999
app;main;{HOSTILE} 15000
app;main;parse;malloc 10000
app;main;parse;parse;needle 1
"""


def draw(folder, stacks):
    result = run(FLAME, folder / "graph.svg", input=stacks)
    assert result.returncode == 0, result.stderr
    return folder / "graph.svg"


def boxes(path):
    """(tooltip, class, x, y, width) of each box in the picture that needs no script."""
    return [(group.find(f"{SVG}title").text, group.get("class"),
             *(float(group.find(f"{SVG}rect").get(key)) for key in ("x", "y", "width")))
            for group in ElementTree.parse(path).find(f"{SVG}g[@id='boxes']")]


def test_each_box_is_as_wide_as_its_stacks_and_rests_on_its_caller(tmp_path):
    dice = random.Random(2)
    stacks = [(["app", *dice.choices("abc", k=dice.randrange(5))], dice.randrange(5, 20)) for _ in range(200)]
    expected = Counter()
    for frames, count in stacks:
        for depth in range(len(frames) + 1):
            expected[("all", *frames[:depth])] += count

    drawn = boxes(draw(tmp_path, "".join(f"{';'.join(frames)} {count}\n" for frames, count in stacks)))
    found = {}
    for tooltip, _, x, y, width in drawn:
        below = sorted((box for box in drawn if box[3] >= y and box[2] < x + width / 2 < box[2] + box[4]),
                       key=lambda box: -box[3])
        count = found[tuple(box[0].split()[0] for box in below)] = int(re.search(r"\((\d+) calls", tooltip)[1])
        assert width == pytest.approx(1180 * count / expected[("all",)], abs=0.06)
    assert found == expected


def test_kernel_and_user_frames_differ(tmp_path):
    kinds = {tooltip: style[0] for tooltip, style, *_ in boxes(draw(tmp_path, STACKS))}
    assert (kinds["write (20000 calls, 20.00%)"], kinds["write [kernel] (20000 calls, 20.00%)"]) == ("u", "k")


def test_names_stay_text_and_nothing_is_fetched(tmp_path):
    path = draw(tmp_path, f"app;{HOSTILE};\x1b[31m\udcff;\uffff\ufffe;{'é' * 400} 1\n")
    shown = {tooltip.rsplit(" (", 1)[0] for tooltip, *_ in boxes(path)}
    assert shown == {"all", "app", HOSTILE, r"\x1b[31m\xff", r"\xef\xbf\xbf\xef\xbf\xbe", "é" * 400}
    assert len(ElementTree.parse(path).findall(f".//{SVG}script")) == 1
    assert not re.search(r"href|src=|url\(|@import", path.read_text())


def test_no_stacks(tmp_path):
    assert "No stacks were counted." in "".join(ElementTree.parse(draw(tmp_path, "")).getroot().itertext())


@pytest.mark.parametrize("path, why", [("/dev/full", "No space left"), ("/no/such/graph.svg", "No such file")])
def test_a_file_that_cannot_be_written(path, why):
    result = run(FLAME, path, input=STACKS)
    assert (result.returncode, why in result.stderr) == (1, True)


class Page:
    """One tab, driven over the DevTools protocol."""

    def __init__(self, process):
        self.process, self.session, self.calls, self.errors = process, {}, 0, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Runtime.enable")

    def call(self, method, **params):
        self.calls += 1
        self.process.stdin.write(json.dumps({"id": self.calls, "method": method, "params": params,
                                             **self.session}).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            reply = json.loads(bytes(iter(lambda: self.process.stdout.read(1)[0], 0)))
            if reply.get("method") == "Runtime.exceptionThrown":
                self.errors.append(reply)
            if reply.get("id") == self.calls:
                return reply["result"]

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        wait_for(lambda: self.value("location.protocol + document.readyState") == "file:complete", "the page")

    def text(self, element):
        return self.value(f"document.getElementById('{element}').textContent")

    def boxes(self, selector="#boxes g"):
        """By name: the middle of the box, and its width."""
        return dict(self.value(f"""[...document.querySelectorAll('{selector}')].map(each => {{
            const box = (each.querySelector('rect') ?? each).getBoundingClientRect();
            return [each.firstChild.textContent.replace(/ \\([^(]*$/, ''),
                    {{x: box.x + box.width / 2, y: box.y + box.height / 2, width: box.width}}];
        }})"""))

    def mouse(self, box, *events):
        for event in events:
            self.call("Input.dispatchMouseEvent", type=event, x=box["x"], y=box["y"], button="left", clickCount=1)

    def click(self, box):
        self.mouse(box, "mousePressed", "mouseReleased")

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="rawKeyDown", key=key)


@pytest.fixture
def page(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("needs Debian's chromium")
    command = f"""exec timeout 100 chromium --headless --no-sandbox --disable-gpu --remote-debugging-pipe \
        --disable-background-networking --disable-component-update --no-proxy-server \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir={tmp_path}/profile --window-size=1400,700 \
        3<&0 4>&1 >/dev/null 2>&1"""
    with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        tab = Page(process)
        yield tab
        process.terminate()
    assert tab.errors == []


@pytest.mark.slow
def test_zoom_search_and_tooltips_in_chromium(page, tmp_path):
    page.open(draw(tmp_path, STACKS))
    whole = page.boxes()
    assert whole["all"]["width"] == page.value("document.documentElement.clientWidth") - 20
    assert whole["malloc"]["width"] == pytest.approx(0.4 * whole["all"]["width"], abs=0.1)
    assert (page.text("heading"), page.value("window.hacked")) == ("c:<malloc> & co", None)

    page.mouse(whole[HOSTILE], "mouseMoved")
    assert page.text("details") == f"{HOSTILE} (15000 calls, 15.00%)"

    page.click(whole["write"])
    zoomed = page.boxes()
    assert set(zoomed) == {"all", "app", "main", "write", "do_syscall_64 [kernel]", "write [kernel]"}
    assert zoomed["write [kernel]"]["width"] == pytest.approx(whole["all"]["width"], abs=0.1)
    page.click(page.boxes("#reset")["Reset zoom"])
    assert page.boxes() == whole

    # Recursion counts once, and so does what is too thin to be drawn.
    for typed, matched, lit in [("^pa.se", "65000 calls, 65.00%", {"parse"}), ("needle", "1 calls, 0.00%", set()),
                                ("at(unsigned", "24999 calls, 25.00%", {"std::vector<int>::at(unsigned long)"})]:
        page.press("Escape")
        page.press("/")
        page.call("Input.insertText", text=typed)
        assert (page.text("matched"), set(page.boxes(".match"))) == (f"Matched: {matched}", lit)
    (tmp_path / "graph.png").write_bytes(base64.b64decode(page.call("Page.captureScreenshot")["data"]))


@pytest.mark.slow
@pytest.mark.parametrize("mode, state", [("--wall", "sleeping"), ("--leaks", "live")])
def test_the_script_words_weights_as_the_picture_does(page, tmp_path, mode, state):
    for weight in 1, 1023, 1024, 987654, 1 << 20, 600900000, 12345678901:
        path = tmp_path / f"{weight}.svg"
        run(FLAME.with_name("report"), mode, "--flamegraph", path, input=f"1 {weight} {state} 0 0 app;f@kernel;g\n")
        page.open(path)
        wait_for(lambda: page.value("location.href") == path.as_uri() and page.text("reset"), "the script")
        drawn = page.value("[...boxes.children].map(box => [box.firstChild.textContent, box.getAttribute('class')])")
        assert [box for box in sorted(drawn) if not box[0].startswith("all")] == \
            [[tooltip, style] for tooltip, style, *_ in sorted(boxes(path)) if not tooltip.startswith("all")]


@pytest.mark.slow
def test_a_hundred_thousand_stacks_in_chromium(page, tmp_path):
    page.open(draw(tmp_path, "".join(f"app;{';'.join(f'f{digit}' for digit in f'{number:05}' * 4)} 1\n"
                                     for number in range(100000))))
    assert page.value("document.querySelector('#boxes title').textContent") == "all (100000 calls, 100.00%)"
